from selearn.kernels.score_trees import *  # noqa: F403  # MOVED
