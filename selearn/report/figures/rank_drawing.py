from selearn.report.figures.drawing import *  # noqa: F403  # MOVED
