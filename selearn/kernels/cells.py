from selearn.kernels.matrix import *  # noqa: F403  # MOVED
