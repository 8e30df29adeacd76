from selearn.data.csv_writer import *  # noqa: F403  # MOVED
