from selearn.report.figures.fonts import *  # noqa: F403  # MOVED
