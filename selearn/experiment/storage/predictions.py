from selearn.experiment.trials.predictions import *  # noqa: F403  # MOVED
