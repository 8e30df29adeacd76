from selearn.experiment.trials.fold import *  # noqa: F403  # MOVED
