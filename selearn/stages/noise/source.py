from selearn.stages.noise.spec import *  # noqa: F403  # MOVED
