from selearn.models.conditions import *  # noqa: F403  # MOVED
