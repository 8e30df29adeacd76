"""Choosing the kind of reasons that suits a model."""

from typing import TYPE_CHECKING

import numpy as np

from selearn.models.base import Model
from selearn.models.boosted_rules import BoostedRules
from selearn.models.explaining.by_column import ColumnReasons
from selearn.models.explaining.by_rule import RuleReasons
from selearn.models.explaining.reasons import NO_RULE, VotingReasons, voting_frame
from selearn.models.grammar import quoted
from selearn.models.operating_point import OperatingPoint, decide
from selearn.models.rules import RuleSet
from selearn.models.voting import Softmax

if TYPE_CHECKING:
    import pandas as pd


def explanation_frame(
    model: Model, row: np.ndarray, point: OperatingPoint | None = None, positive: int | None = None
) -> "pd.DataFrame":
    """The reasons for one encoded row, each with its vote. If none votes, the last line says what decides."""
    import pandas as pd

    if isinstance(model, BoostedRules):
        frame = ColumnReasons(model).frame(row, positive)
        has_reasons = frame["column"].notna().any()
    elif isinstance((rules := model.as_rules()).voting, Softmax):
        frame, has_reasons = RuleReasons(rules).frame(row), len(next(rules.matching(row[None]))) > 0
    else:
        return voting_frame(rules, row)
    if has_reasons:
        return frame
    label = model.schema.classes[decide(model.predict_proba(row[None]), point)[0]]
    last = {"rule": f"{NO_RULE}; the base decides", "prediction": label, "vote": 0.0, "length": 0}
    return pd.DataFrame([*frame.to_dict("records"), last], columns=frame.columns)


class Explainer:
    """A model's reasons for many rows, each short enough for one cell of a spreadsheet."""

    def __init__(self, model: Model, point: OperatingPoint | None = None) -> None:
        self._schema, self._point = model.schema, point
        self._reasons: ColumnReasons | RuleReasons | VotingReasons
        if isinstance(model, BoostedRules):
            self._reasons = ColumnReasons(model)
        elif isinstance(model, RuleSet) and isinstance(model.voting, Softmax):
            self._reasons = RuleReasons(model)
        else:
            self._reasons = VotingReasons(model, point)

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        """What speaks for and against each row's predicted class."""
        schema, texts = self._schema, self._reasons.explain(rows, predicted)
        if (point := self._point) is not None:
            threshold = (
                f"; the threshold for {quoted(schema.classes[point.positive])} is {point.threshold:.6g}"
            )
            texts = [text + threshold for text in texts]
        for row, column in np.argwhere(rows == np.where(schema.is_numeric, np.nan, schema.n_codes)).tolist():
            texts[row] += f"; {quoted(schema.names[column])} has a value not seen in training"
        return texts

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> list[str]:
        """The strongest reasons for another class than each row's label."""
        return self._reasons.objections(rows, labels)
