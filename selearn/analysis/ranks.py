from selearn.analysis.standings import *  # noqa: F403  # MOVED
