from selearn.learners.label_noise.review import *  # noqa: F403  # MOVED
