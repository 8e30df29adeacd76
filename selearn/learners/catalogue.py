"""The registry of built-in learners. Configs, the command line, model files and `selearn.<Class>` read it.

To add a learner, write its fit function in a module of its own, its settings in settings.py and its class in
estimators/, and enter them in `LEARNERS`. They are entered by name and imported on first use, so that
`--help` does not wait for pydantic, nor a config's check for numba, nor a run for scikit-learn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Learner:
    summary: str  # a noun phrase, for help and reports
    settings_name: str  # of a class in settings.py
    fit_path: str  # "module:function" in learners/. It takes a table, settings and a cache, and gives a model
    class_path: str  # "module:Class" in estimators/
    other_class_paths: tuple[str, ...] = ()  # of classes that only preset some settings

    @cached_property
    def settings(self) -> Any:
        return resolve_name(f"selearn.learners.settings:{self.settings_name}")

    @cached_property
    def fit(self) -> Callable[..., Any]:
        return resolve_name(f"selearn.learners.{self.fit_path}")

    @property
    def module(self) -> str:
        return self.fit_path.partition(":")[0]

    @property
    def takes_weights(self) -> bool:
        return self.settings._takes_weights

    @property
    def classes(self) -> dict[str, str]:
        """The module of each of its classes, within selearn, by name. The first is the usual one."""
        paths = (path.split(":") for path in (self.class_path, *self.other_class_paths))
        return {name: f"estimators.{module}" for module, name in paths}


LEARNERS = {
    "tree": Learner(
        "a decision tree",
        "TreeSettings",
        "trees.decision_tree:fit_tree",
        "trees:C45Classifier",
        ("trees:ID3Classifier",),
    ),
    "j48": Learner("a C4.5 tree", "J48Settings", "trees.j48:fit_j48", "trees:J48Classifier"),
    "se_tree": Learner(
        "an SE-tree", "SETreeSettings", "se_tree.growth:fit_se_tree", "se_trees:SETreeClassifier"
    ),
    "se_tree_cv": Learner(
        "a self-tuning SE-tree",
        "SETreeCVSettings",
        "se_tree_cv:fit_se_tree_cv",
        "se_trees:SETreeClassifierCV",
    ),
    "bagging": Learner(
        "a bagged ensemble", "BaggingSettings", "trees.ensemble:fit_bagging", "ensembles:BaggingClassifier"
    ),
    "forest": Learner(
        "a random forest", "ForestSettings", "trees.ensemble:fit_forest", "ensembles:RandomForestClassifier"
    ),
    "majority": Learner(
        "the commonest class", "MajoritySettings", "trees.decision_tree:fit_majority", "trees:C45Classifier"
    ),
}
