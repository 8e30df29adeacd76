from selearn.experiment.planning.sweep import *  # noqa: F403  # MOVED
