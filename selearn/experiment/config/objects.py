from selearn.experiment.config.schema import *  # noqa: F403  # MOVED
