from selearn.experiment.trials.learners import *  # noqa: F403  # MOVED
