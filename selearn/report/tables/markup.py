from selearn.report.tables.text_table import *  # noqa: F403  # MOVED
