from selearn.report.notes import *  # noqa: F403  # MOVED
