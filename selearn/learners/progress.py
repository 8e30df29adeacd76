from selearn.learners.fitting import *  # noqa: F403  # MOVED
