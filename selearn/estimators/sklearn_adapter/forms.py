from selearn.estimators.sklearn_adapter.features import *  # noqa: F403  # MOVED
