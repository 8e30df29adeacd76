from selearn.data.reading.results import *  # noqa: F403  # MOVED
from selearn.data.text import *  # noqa: F403  # MOVED
