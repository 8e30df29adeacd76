from selearn.report.tables.run_tables import *  # noqa: F403  # MOVED
