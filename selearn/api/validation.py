"""Cross-validation beside the final fit, on threads: the kernels release the interpreter's lock."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from joblib import Parallel, delayed

from selearn.analysis.performance import Answers
from selearn.analysis.recurrence import leading_rules
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.data.weights import in_observations
from selearn.learners.progress import listening
from selearn.learners.registry import fit_model
from selearn.learners.settings import Settings
from selearn.models.base import Model
from selearn.models.explaining import Explainer
from selearn.models.operating_point import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.voting import PLURALITY

_BLOCK_CELLS = 2**22
_MOST_FOLD_RULES = 2_000


@dataclass(frozen=True, eq=False)
class Validation:
    """For each row, the answers of a model that never saw it. All but `answers` are kept only if asked."""

    answers: Answers
    objections: np.ndarray  # the rules that speak against each row's label
    probabilities: np.ndarray | None  # float32 (rows, classes)
    rules: list[RuleSet] = field(default_factory=list)  # the leading ones of each fold's model


def fit_and_validate(
    table: Table,
    settings: Settings,
    fold_of: np.ndarray | None,
    jobs: int | None = None,
    with_objections: bool = False,
    advance: Callable[[float], None] = lambda count: None,
    *,
    training_rows: Callable[[int], np.ndarray] | None = None,
    point: OperatingPoint | None = None,
    with_probabilities: bool = False,
    with_rules: bool = False,
) -> tuple[Model, Validation | None]:
    """The model of all rows and, given each row's fold, the out-of-fold answers.

    training_rows: those of a fold, if not all the other folds' rows.
    """
    table = in_observations(table)  # here, so that each fold's learner is set up as the final one is
    n_classes = len(table.schema.classes)

    def fit_showing_progress(rows: Table) -> Model:
        done = 0.0

        def listen(share: float) -> None:
            nonlocal done
            advance(share - done)
            done = share

        with listening(listen):
            model = fit_model(settings, rows)
        listen(1.0)
        return model

    if fold_of is None:
        return fit_showing_progress(table), None
    answers = Answers(table.labels, n_classes, fold_of, point)
    matrix = np.zeros((len(table), n_classes), np.float32) if with_probabilities else None
    validation = Validation(answers, np.full(len(table), "", object), matrix)

    def answer(model: Model, explainer: Explainer | None, rows: np.ndarray) -> None:
        cells = table.take(rows).matrix()
        probabilities = model.predict_proba(cells)
        answers.record(rows, probabilities)
        if matrix is not None:
            matrix[rows] = probabilities
        if explainer is not None:
            validation.objections[rows] = explainer.objections(cells, table.labels[rows])

    def validate(fold: int) -> None:
        train = table.take(training_rows(fold) if training_rows else np.flatnonzero(fold_of != fold))
        model = fit_showing_progress(train)
        answers.class_shares[fold] = class_shares(train.labels, train.weights, n_classes)
        explainer = Explainer(model) if with_objections else None
        for rows in blocks(np.flatnonzero(fold_of == fold), table.schema):
            answer(model, explainer, rows)
        if with_rules:  # without their voting, which may hold the whole model
            validation.rules.append(leading_rules(model, _MOST_FOLD_RULES).with_voting(PLURALITY))

    tasks = [delayed(fit_showing_progress)(table), *map(delayed(validate), range(answers.folds))]
    models = []
    for result in Parallel(jobs or -1, require="sharedmem", return_as="generator_unordered")(tasks):
        models += [] if result is None else [result]
    return models[0], validation


def blocks(rows: np.ndarray, schema: Schema) -> Iterator[np.ndarray]:
    """Parts whose cells and probabilities take little memory."""
    size = max(1, _BLOCK_CELLS // (len(schema.columns) + len(schema.classes)))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def class_shares(labels: np.ndarray, weights: np.ndarray | None, n_classes: int) -> np.ndarray:
    counts = np.bincount(labels, weights, n_classes)[:n_classes]
    return counts / (counts.sum() or 1)
