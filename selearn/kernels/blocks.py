from selearn.kernels.simd import *  # noqa: F403  # MOVED
