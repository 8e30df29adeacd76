from selearn.experiment.trials.problems import *  # noqa: F403  # MOVED
