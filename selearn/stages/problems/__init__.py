from selearn.stages.sources.population import *  # noqa: F403  # MOVED
