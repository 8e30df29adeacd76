from selearn.report.notes import *  # noqa: F403  # MOVED
from selearn.report.tables.run_tables import *  # noqa: F403  # MOVED
from selearn.report.tables.text_table import *  # noqa: F403  # MOVED
from selearn.report.units import *  # noqa: F403  # MOVED
