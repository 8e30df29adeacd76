from selearn.report.pages.fit_page import *  # noqa: F403  # MOVED
