"""Scoring a model on labelled rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from selearn.analysis.performance import Answers, Performance
from selearn.api.given_model import model_file_of, rows_for, with_target
from selearn.api.threshold import Decision
from selearn.api.validation import blocks, class_shares
from selearn.data.fingerprint import overlap
from selearn.data.held_out import HeldOut, read_held_out
from selearn.data.reading import ReadOptions
from selearn.data.text import printable
from selearn.errors import InputError
from selearn.models.operating_point import OperatingPoint
from selearn.models.storage.model_file import ModelFile
from selearn.report.tables.performance_tables import performance_text


class Scores(Performance):
    """A `Performance` that shows itself, as text or as a notebook's tables."""

    def __repr__(self) -> str:
        return "\n".join([*map(printable, self.notes), performance_text(self)])

    def _repr_html_(self) -> str:
        from selearn.report.pages.notebook import performance_html

        return performance_html(self)


def evaluate(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    positive: Any = None,
    threshold: float | None = None,
    miss_cost: float | None = None,
    **options: Any,
) -> Scores:
    """Score a model on a labelled file or data frame.

    model: a model file or card, the result of `fit`, or one of selearn's fitted classifiers.
    target: the class column, if not the one of training; or, beside a frame or array, the labels themselves.
    threshold, miss_cost: in place of the model's own operating point.
    `options` are `weight`, and those of `read_table` that say how the file is written.
    """
    decision, file = Decision(positive, threshold, miss_cost), model_file_of(model)
    schema, data, read_options = file.model.schema, rows_for(file, data), ReadOptions(**options)
    data, target = with_target(data, target)
    if (target := file.conventions.target if target is None else target) is None:
        raise InputError("The model does not know its class column. Name it with `target`.")
    rows = read_held_out(data, schema, replace(file.conventions, target=str(target)), read_options)
    if read_options.weight is not None and rows.table.weights is None:
        raise InputError(f"`weight`: there is no column {read_options.weight!r}.")
    shares = class_shares(rows.table.labels, rows.table.weights, len(schema.classes))
    label = decision.positive_class(schema.classes, file.positive)
    point = decision.operating_point(label, file.operating_point)
    return score(file, rows, shares, label, point, miss_cost)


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
