from selearn.report.tables.run_output import *  # noqa: F403  # MOVED
