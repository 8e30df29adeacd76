from selearn.data.values.times import *  # noqa: F403  # MOVED
