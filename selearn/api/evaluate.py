"""Scoring a model on labelled rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selearn.analysis.answers import Answers
from selearn.analysis.performance import Performance
from selearn.api.given_model import model_file_of, rows_for, with_target
from selearn.api.threshold import Decision
from selearn.api.validation import blocks, class_shares
from selearn.data.fingerprint import overlap
from selearn.data.reading import Conventions, ReadOptions
from selearn.data.reading.read_report import counted, examples
from selearn.data.reading.test_rows import read_test_rows
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.data.text import printable
from selearn.errors import InputError
from selearn.limits import MAX_CLASSES, check_limit
from selearn.models.operating_point import OperatingPoint
from selearn.models.storage.model_file import ModelFile
from selearn.report.tables.performance_tables import performance_text
from selearn.stages.problems.tables import label_positions


class Scores(Performance):
    """A `Performance` that shows itself, as text or as a notebook's tables."""

    def __repr__(self) -> str:
        return "\n".join([*map(printable, self.notes), performance_text(self)])

    def _repr_html_(self) -> str:
        from selearn.report.pages.notebook import performance_html

        return performance_html(self)


class HeldOut(NamedTuple):
    table: Table  # a label past the schema's classes is one that training never showed
    classes: tuple[Any, ...]
    notes: list[str]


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


def read_held_out(data: Any, schema: Schema, conventions: Conventions, options: ReadOptions) -> HeldOut:
    rows = read_test_rows(data, schema, conventions, options)
    labels, classes = label_positions(rows.labels, schema.classes)
    check_limit(f"Classes in {conventions.target!r}", len(classes), MAX_CLASSES, "Is this a class column?")
    notes, n_known = list(rows.notes), len(schema.classes)
    if new := [str(label) for label in classes[n_known:]]:
        count = int(np.sum(labels >= n_known))
        notes.append(
            f"Training never showed the class{'es' * (len(new) > 1)} {examples(new, 10)}, "
            f"so {counted(count, 'row')} count{'s as an error' if count == 1 else ' as errors'}."
        )
    return HeldOut(Table(schema, rows.cells.T, labels, rows.weights), classes, notes)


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
