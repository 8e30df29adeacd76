from selearn.experiment.trials.trial import *  # noqa: F403  # MOVED
