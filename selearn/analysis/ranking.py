from selearn.stages.metrics.ranking import *  # noqa: F403  # MOVED
