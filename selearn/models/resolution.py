from selearn.models.rules import *  # noqa: F403  # MOVED
