from selearn.stages.sources.targets import *  # noqa: F403  # MOVED
