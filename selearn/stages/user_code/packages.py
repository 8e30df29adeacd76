from selearn.stages.user_code.modules import *  # noqa: F403  # MOVED
