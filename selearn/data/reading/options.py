from selearn.data.read_options import *  # noqa: F403  # MOVED
