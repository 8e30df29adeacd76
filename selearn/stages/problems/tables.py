from selearn.stages.sources.tables import *  # noqa: F403  # MOVED
