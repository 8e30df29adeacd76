from selearn.analysis.claims import *  # noqa: F403  # MOVED
