from selearn.models.voting import *  # noqa: F403  # MOVED
