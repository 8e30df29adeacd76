from selearn.report.tables.run_output import *  # noqa: F403  # MOVED
from selearn.report.tables.text_table import *  # noqa: F403  # MOVED
