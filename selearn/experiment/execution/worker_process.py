from selearn.experiment.execution.workers import *  # noqa: F403  # MOVED
