from selearn.api.arguments import *  # noqa: F403  # MOVED
