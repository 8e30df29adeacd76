from selearn.stages.user_code.part import *  # noqa: F403  # MOVED
