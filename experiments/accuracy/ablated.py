"""The self-tuning SE-tree with one part left out."""

from dataclasses import replace
from typing import Any, Self
from unittest.mock import patch

from selearn import SETreeClassifierCV
from selearn.learners import se_tree_cv
from selearn.learners.self_tuning.hyperparameters import for_table


class Without:
    """`part` is a field of the hyperparameters: additive, boosting, forest, sampler or label_noise."""

    takes_frame = True

    def __init__(self, part: str | None = None) -> None:
        self.part = part

    def fit(self, X: Any, y: Any) -> Self:
        change: Any = {self.part: 0.0 if self.part == "label_noise" else None} if self.part else {}
        with patch.object(se_tree_cv, "for_table", lambda *shape: replace(for_table(*shape), **change)):
            self.model = SETreeClassifierCV().fit(X, y)
        return self

    def predict(self, X: Any) -> Any:
        return self.model.predict(X)

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(X)
