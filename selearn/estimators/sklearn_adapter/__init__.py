"""Any other classifier as a learner. Only configs that name one import this package, and scikit-learn."""

from selearn.estimators.sklearn_adapter.building import make_estimator
from selearn.estimators.sklearn_adapter.fitting import AdaptedEstimator

__all__ = ["AdaptedEstimator", "make_estimator"]
