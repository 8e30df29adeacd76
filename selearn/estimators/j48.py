from selearn.estimators.trees import *  # noqa: F403  # MOVED
