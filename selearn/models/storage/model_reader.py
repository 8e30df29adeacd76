from selearn.models.storage.records import *  # noqa: F403  # MOVED
