from selearn.models.boosted_rules import *  # noqa: F403  # MOVED
