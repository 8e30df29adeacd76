from selearn.data.values.stored import *  # noqa: F403  # MOVED
from selearn.data.values.words import *  # noqa: F403  # MOVED
