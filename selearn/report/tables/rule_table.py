from selearn.report.tables.model_tables import *  # noqa: F403  # MOVED
