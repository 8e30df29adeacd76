"""The cross-validation of `fit`. Folds are stratified or by time, and keep groups and copies together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from selearn.analysis.performance import Answers
from selearn.api.options import FitOptions
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.data.weights import in_observations, lists_classes_apart, written_out
from selearn.errors import InputError, option
from selearn.learners.fitting import fit_model, listening
from selearn.learners.row_weights import class_totals
from selearn.learners.settings import Settings
from selearn.models.base import Model
from selearn.models.explaining import Explainer
from selearn.models.prediction import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.voting import PLURALITY
from selearn.stages.sources.population import Population
from selearn.stages.splits import Folds, Split, TimeSplit

_FOLDS = 5
_BLOCK_CELLS = 2**22
_MOST_FOLD_RULES = 2_000


class Extras(NamedTuple):
    """Which parts of a `Validation` to keep beside the answers."""

    objections: bool
    probabilities: bool
    rules: bool


@dataclass(frozen=True, eq=False)
class Validation:
    """For each row, the answers of a model that never saw it. All but `answers` are kept only if asked."""

    answers: Answers
    objections: np.ndarray  # the rules that speak against each row's label
    probabilities: np.ndarray | None  # float32 (rows, classes)
    rules: list[RuleSet] = field(default_factory=list)  # the leading ones of each fold's model


def fold_count(options: FitOptions) -> int:
    """How many folds the options ask for, which may be 0."""
    folds, by_time = options.validation.folds, options.reading.time is not None
    if by_time and options.wrong_labels.suspects:
        raise InputError(
            f"{option('suspects')} needs every row held out once, "
            f"but {option('time')} never tests the earliest rows."
        )
    if options.validation.known_groups and not by_time:
        raise InputError(f"{option('known_groups')} is for validation by {option('time')}.")
    are_needed = by_time or bool(options.wrong_labels.suspects)
    if folds is None:
        test_suffices = options.validation.test is not None and not options.report and not are_needed
        return 0 if test_suffices else _FOLDS
    least = 1 if by_time else 2
    if not isinstance(folds, int | np.integer) or (folds < least and (folds or are_needed)):
        raise InputError(
            f"got {folds}; give {least} or more{'' if are_needed else ', or 0 for none'}.", "folds"
        )
    return folds


def cases_to_split(table: Table) -> Table | None:
    """A table of counts written out, or None if the rows can be split as they are.

    To hold out a row of counts would leave only the other classes' rows of its case to learn from.
    """
    if table.repeats is None or table.groups is not None:
        return None
    listed = table.take(np.flatnonzero(table.repeats))
    return written_out(listed) if table.repeats.max() > 1 and lists_classes_apart(listed) else None


def deal_folds(
    table: Table, groups: np.ndarray | None, times: np.ndarray | None, wanted: int, seed: int
) -> Folds | None:
    """As many as are wanted, or as the rows allow. None for a table of one row."""
    split: Split
    if times is not None:
        if (count := min(wanted, len(np.unique(times)) - 1)) == 0:
            raise InputError("all rows have the same time, so there are no later rows to test on.", "time")
        split = TimeSplit(folds=count)
    elif (n_groups := len(table) if groups is None else int(groups.max()) + 1) > 1:
        split = Split(folds=min(wanted, n_groups))
    elif groups is None:
        return None
    else:
        raise InputError(
            f"all rows are in one group, which is too few to hold any out. Pass {option('folds', 0)}.",
            "folds",
        )
    folds = split.deal(Population.of(replace(table, groups=groups, times=times)), seed)
    if times is not None and any(len(folds.rows(fold)[0]) == 0 for fold in range(len(folds))):
        raise InputError(
            "every group or copied row of a training period occurs in the test period too, which leaves "
            "nothing to train on. To predict the future of known groups, "
            f"pass {option('known_groups', True)}.",
            "time",
        )
    return folds


def fit_and_validate(
    table: Table,
    settings: Settings,
    folds: Folds | None,
    point: OperatingPoint | None,
    extras: Extras,
    jobs: int | None,
    advance: Callable[[float], None],
) -> tuple[Model, Validation | None]:
    """The model of all rows, and the out-of-fold answers. `advance` is told of progress, in fits.

    The fits run on threads, since the kernels release the interpreter's lock.
    """
    table = in_observations(table)  # here, so that each fold's learner is set up as the final one is
    if folds is None:
        return _fit_showing_progress(settings, table, advance), None
    n_classes = len(table.schema.classes)
    validation = Validation(
        Answers(table.labels, n_classes, folds.of_rows, point),
        np.full(len(table), "", object),
        np.zeros((len(table), n_classes), np.float32) if extras.probabilities else None,
    )

    def validate(fold: int) -> None:
        train_rows, test_rows = folds.rows(fold)
        train = table.take(train_rows)
        model = _fit_showing_progress(settings, train, advance)
        validation.answers.class_shares[fold] = class_shares(train)
        _record(validation, model, table, test_rows, extras)

    tasks = [delayed(_fit_showing_progress)(settings, table, advance)]
    tasks += map(delayed(validate), range(validation.answers.folds))
    results = Parallel(jobs or -1, require="sharedmem", return_as="generator_unordered")(tasks)
    [final_model] = [result for result in results if result is not None]
    return final_model, validation


def _fit_showing_progress(settings: Settings, table: Table, advance: Callable[[float], None]) -> Model:
    done = 0.0

    def listen(share: float) -> None:
        nonlocal done
        advance(share - done)
        done = share

    with listening(listen):
        model = fit_model(settings, table)
    listen(1.0)
    return model


def _record(
    validation: Validation, model: Model, table: Table, test_rows: np.ndarray, extras: Extras
) -> None:
    explainer = Explainer(model) if extras.objections else None
    for rows in blocks(test_rows, table.schema):
        cells = table.take(rows).matrix()
        probabilities = model.predict_proba(cells)
        validation.answers.record(rows, probabilities)
        if validation.probabilities is not None:
            validation.probabilities[rows] = probabilities
        if explainer is not None:
            validation.objections[rows] = explainer.objections(cells, table.labels[rows])
    if extras.rules:  # without their voting, which may hold the whole model
        validation.rules.append(model.leading_rules(_MOST_FOLD_RULES).with_voting(PLURALITY))


def blocks(rows: np.ndarray, schema: Schema) -> Iterator[np.ndarray]:
    """Parts whose cells and probabilities take little memory."""
    size = max(1, _BLOCK_CELLS // (len(schema.columns) + len(schema.classes)))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def class_shares(table: Table) -> np.ndarray:
    """Of the schema's classes, among the rows that have one of those."""
    totals = class_totals(table)[: len(table.schema.classes)]
    return totals / (totals.sum() or 1)
