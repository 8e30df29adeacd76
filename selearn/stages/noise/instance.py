from selearn.stages.noise.labels import *  # noqa: F403  # MOVED
