from selearn.report.tables.verdicts import *  # noqa: F403  # MOVED
