from selearn.stages.streams import *  # noqa: F403  # MOVED
