from selearn.stages.metrics.formulas import *  # noqa: F403  # MOVED
