"""Choosing the kind of reasons that suits a model, and having them worded."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from selearn.kernels.score_trees import BLOCK_ROWS
from selearn.models.base import Model
from selearn.models.boosted_rules import BoostedRules
from selearn.models.ensemble import Ensemble
from selearn.models.explaining.sums import ColumnReasons, RuleReasons
from selearn.models.explaining.votes import TreeReasons, VoteReasons
from selearn.models.explaining.wording import Reasons, Wording, frame_of, with_base_deciding
from selearn.models.prediction import OperatingPoint, decide
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard
from selearn.models.tree import Tree

if TYPE_CHECKING:
    import pandas as pd

_MOST_TERMS_OF_A_CARD = 12  # on each side, so that a reader can nearly always add up the whole total


class Explainer:
    """A model's reasons for many rows, each short enough for one cell of a spreadsheet."""

    def __init__(self, model: Model, point: OperatingPoint | None = None) -> None:
        self._reasons = _reasons_of(model, model.as_rules)
        self._wording = Wording(model.schema, point, self._reasons.digits)

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        """What speaks for and against each row's predicted class."""
        texts = list(map(self._wording.text, self._reasons.explain(rows, predicted)))
        return self._wording.with_remarks(texts, rows)

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> list[str]:
        """The strongest reasons for another class than each row's label."""
        return list(map(self._wording.text, self._reasons.objections(rows, labels)))


def column_reasons(
    model: BoostedRules, rows: np.ndarray, favoured: np.ndarray, rivals: np.ndarray
) -> list[str]:
    """As `Explainer.objections`, but for classes that the caller has chosen."""
    reasons, wording = ColumnReasons(model), Wording(model.schema, None, ColumnReasons.digits)
    blocks = (slice(start, start + BLOCK_ROWS) for start in range(0, len(rows), BLOCK_ROWS))
    return [
        wording.text(each)
        for at in blocks
        for each in reasons.preferences(rows[at], favoured[at], rivals[at])
    ]


def explanation_frame(
    model: Model,
    row: np.ndarray,
    point: OperatingPoint | None = None,
    positive: int | None = None,
    as_rules: Callable[[], RuleSet] | None = None,
) -> "pd.DataFrame":
    """The reasons for one encoded row, each with its vote. If none votes, the last line says what decides.

    `as_rules` stands in for the model's own method, for a caller that keeps the rules between rows.
    """
    lines, only_base = _reasons_of(model, as_rules or model.as_rules, positive).lines(row)
    if not only_base:
        return frame_of(lines)
    predicted = decide(model.predict_proba(row[None]), point)[0]
    return with_base_deciding(frame_of(lines), model.schema.classes[predicted])


def _reasons_of(model: Model, as_rules: Callable[[], RuleSet], positive: int | None = None) -> Reasons:
    trees = [voter for voter in model.voters if isinstance(voter, Tree)]
    match model:
        case BoostedRules():
            return ColumnReasons(model, positive)
        case Scorecard():
            return RuleReasons(model, digits=0, most_terms=_MOST_TERMS_OF_A_CARD)
        case Tree():
            return TreeReasons(as_rules, model, trees, voting=None)
        case Ensemble() if len(trees) == len(model.members):
            return TreeReasons(as_rules, model, trees, model.voting)
    return RuleReasons(as_rules()) if model.is_additive else VoteReasons(as_rules)
