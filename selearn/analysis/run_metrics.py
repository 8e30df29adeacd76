from selearn.analysis.measures import *  # noqa: F403  # MOVED
