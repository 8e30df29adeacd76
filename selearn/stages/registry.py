from selearn.stages.user_code.resolving import *  # noqa: F403  # MOVED
