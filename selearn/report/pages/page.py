from selearn.report.pages.run_page import *  # noqa: F403  # MOVED
