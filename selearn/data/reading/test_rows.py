from selearn.data.reading.labelled_rows import *  # noqa: F403  # MOVED
