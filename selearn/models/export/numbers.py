from selearn.models.number_text import *  # noqa: F403  # MOVED
