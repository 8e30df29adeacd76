from selearn.estimators.sklearn_adapter.members import *  # noqa: F403  # MOVED
