from selearn.experiment.columns import *  # noqa: F403  # MOVED
from selearn.experiment.storage.run_folder import *  # noqa: F403  # MOVED
