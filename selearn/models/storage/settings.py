from selearn.models.storage.contents import *  # noqa: F403  # MOVED
