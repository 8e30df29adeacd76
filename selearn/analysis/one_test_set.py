from selearn.analysis.within_dataset import *  # noqa: F403  # MOVED
