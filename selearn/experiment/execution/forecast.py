from selearn.experiment.execution.runner import *  # noqa: F403  # MOVED
