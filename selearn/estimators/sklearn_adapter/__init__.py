"""Any other classifier as a learner. Only configs that name one import this package, and scikit-learn."""

from selearn.estimators.sklearn_adapter.building import make_estimator
from selearn.estimators.sklearn_adapter.fitting import AdaptedEstimator

__all__ = ["AdaptedEstimator", "make_estimator"]


def check_estimator(name: str, params: dict) -> str:
    return str(make_estimator(name, params, ".").identity)


def FittedEstimator(name: str, params: dict, table: object, seed: int) -> object:
    return make_estimator(name, params, ".").fit(table, seed)  # type: ignore[arg-type]
