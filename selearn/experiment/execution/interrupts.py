from selearn.experiment.execution.terminal import *  # noqa: F403  # MOVED
