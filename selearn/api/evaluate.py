"""Scoring a model on labelled rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from selearn.analysis.performance import Answers, Performance
from selearn.api.arguments import chosen_point, chosen_positive, model_file_of, rows_for, with_target
from selearn.api.options import EvaluateOptions
from selearn.api.validation import blocks, class_shares
from selearn.data.fingerprint import overlap
from selearn.data.reading.held_out import HeldOut, read_held_out
from selearn.data.text import printable
from selearn.errors import InputError, option
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.model_file import ModelFile
from selearn.options import takes
from selearn.report.tables.performance_tables import performance_text


class Scores(Performance):
    """A `Performance` that shows itself, as text or as a notebook's tables."""

    def __repr__(self) -> str:
        return "\n".join([*map(printable, self.notes), performance_text(self)])

    def _repr_html_(self) -> str:
        from selearn.report.pages.notebook import performance_html

        return performance_html(self)


@takes(EvaluateOptions)
def evaluate(model: Any, data: Any, target: Any = None, *, options: EvaluateOptions) -> Scores:
    """Score a model on a labelled file or data frame, by default at its own threshold.

    model: a model file or card, the result of `fit`, or one of selearn's fitted classifiers.
    target: the class column, if not the one of training; or, beside a frame or array, the labels themselves.
    """
    file, decision, weight = model_file_of(model), options.decision, options.reading.weight
    schema = file.model.schema
    data, target = with_target(rows_for(file, data), target)
    if (target := file.conventions.target if target is None else target) is None:
        raise InputError(f"The model does not know its class column. Name it with {option('target')}.")
    rows = read_held_out(data, schema, replace(file.conventions, target=str(target)), options.reading)
    if weight is not None and rows.table.weights is None:
        raise InputError(f"there is no column {weight!r}.", "weight")
    positive = chosen_positive(decision, schema.classes, file.positive)
    point = chosen_point(decision, positive, file.operating_point)
    return score(file, rows, class_shares(rows.table), positive, point, decision.miss_cost)


def score(
    file: ModelFile,
    rows: HeldOut,
    shares: np.ndarray,
    positive: int | None,
    point: OperatingPoint | None,
    miss_cost: float | None,
) -> Scores:
    """`shares` are the classes' shares, which the guess goes by."""
    table, cells = rows.table, rows.table.matrix()
    answers = Answers(table.labels, len(shares), np.zeros(len(table), np.int32), point)
    answers.class_shares[0] = shares
    for block in blocks(answers.rows, table.schema):
        answers.record(block, file.model.predict_proba(cells[block]))
    # Rows that are given as a test are taken to be new, unless they are recognised.
    is_found = overlap(file.training_rows, table, rows.classes) == "found"
    return Scores(
        answers,
        rows.classes,
        "test",
        positive,
        table.weights,
        None,
        miss_cost,
        rows.notes,
        "found" if is_found else "none",
    )
