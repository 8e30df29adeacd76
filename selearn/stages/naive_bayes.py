from selearn.stages.feature_space import *  # noqa: F403  # MOVED
