from selearn.report.plot_files import *  # noqa: F403  # MOVED
