from selearn.report.figures.panels import *  # noqa: F403  # MOVED
