from selearn.cli.runs import *  # noqa: F403  # MOVED
