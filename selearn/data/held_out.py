from selearn.data.reading.held_out import *  # noqa: F403  # MOVED
