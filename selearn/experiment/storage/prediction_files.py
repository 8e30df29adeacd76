from selearn.experiment.storage.row_files import *  # noqa: F403  # MOVED
