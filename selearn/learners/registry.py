from selearn.learners.catalogue import *  # noqa: F403  # MOVED
from selearn.learners.fitting import *  # noqa: F403  # MOVED
