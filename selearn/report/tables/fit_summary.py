from selearn.report.tables.model_tables import *  # noqa: F403  # MOVED
from selearn.report.tables.reading_summary import *  # noqa: F403  # MOVED
