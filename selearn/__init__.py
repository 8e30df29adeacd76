"""Set Enumeration trees, decision trees and forests, and how they behave under noise."""

from importlib import import_module
from typing import Any

from selearn.learners.catalogue import LEARNERS

__version__ = "0.2.0"

# Loaded on first use, so that the command line does not pay for scikit-learn or matplotlib.
_HOMES = {
    "prime_implicants": "learners.se_tree.growth",
    "fit": "api.fit",
    "predict": "api.predict",
    "write_predictions": "api.predict",
    "rules": "api.rules",
    "export_model": "api.rules",
    "evaluate": "api.evaluate",
    "find_suspects": "api.find_suspects",
    "combine_labels": "api.combine_labels",
    "rate_raters": "api.combine_labels",
    "Audit": "api.audit",
    "audit": "api.audit_round",
    "run": "api.run",
    "plot": "api.plot",
    "figure": "api.plot",
    "table": "api.table",
    "check": "api.check",
    "archive": "api.archive",
    "compare": "api.compare",
    "dataset": "api.dataset",
    "read_table": "data.reading",
    "load_model": "estimators.loading",
    "InputError": "errors",
    "WorkError": "errors",
}
_HOMES |= {name: module for learner in LEARNERS.values() for name, module in learner.classes.items()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selearn' has no attribute {name!r}")
    return getattr(import_module(f"selearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
