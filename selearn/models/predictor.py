from selearn.models.prediction import *  # noqa: F403  # MOVED
