from selearn.stages.noise.features import *  # noqa: F403  # MOVED
