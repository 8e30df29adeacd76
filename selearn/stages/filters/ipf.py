from selearn.stages.filters.built_in import *  # noqa: F403  # MOVED
