from selearn.estimators.sklearn_adapter.recipe import *  # noqa: F403  # MOVED
