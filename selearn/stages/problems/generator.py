from selearn.stages.sources.generator import *  # noqa: F403  # MOVED
