"""Cross-validation beside the final fit, on threads: the kernels release the interpreter's lock."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from selearn.data.table import Table
from selearn.learners.progress import listening
from selearn.learners.registry import fit_model
from selearn.learners.settings import Settings
from selearn.models.base import Model
from selearn.models.explaining import Explainer

_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Validation:
    """For each row, the answers of a model that never saw it."""

    folds: int
    predicted: np.ndarray
    guessed: np.ndarray  # the commonest class in that model's training rows
    label_probability: np.ndarray  # of the row's own label
    objections: np.ndarray  # if asked for: the rules that speak against the label


def fit_and_validate(
    table: Table,
    settings: Settings,
    fold_of: np.ndarray | None,
    jobs: int | None = None,
    with_objections: bool = False,
    advance: Callable[[float], None] = lambda count: None,
) -> tuple[Model, Validation | None]:
    """The model of all rows and, given each row's fold, the out-of-fold answers."""
    rows, folds = len(table), 0 if fold_of is None else int(fold_of.max()) + 1
    answers = Validation(
        folds, np.zeros(rows, int), np.zeros(rows, int), np.zeros(rows), np.full(rows, "", object)
    )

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

    def validate(fold: int) -> None:
        train, held_out = table.take(np.flatnonzero(fold_of != fold)), np.flatnonzero(fold_of == fold)
        model = fit_showing_progress(train)
        answers.guessed[held_out] = np.bincount(train.labels, train.weights).argmax()
        explainer = Explainer(model) if with_objections else None
        block = max(1, _BLOCK_CELLS // (len(table.schema.columns) + len(table.schema.classes)))
        for start in range(0, len(held_out), block):
            _answer(model, explainer, table, held_out[start : start + block], answers)

    tasks = [delayed(fit_showing_progress)(table), *(delayed(validate)(fold) for fold in range(folds))]
    models = []
    for result in Parallel(jobs or -1, require="sharedmem", return_as="generator_unordered")(tasks):
        models += [] if result is None else [result]
    return models[0], answers if folds else None


def _answer(
    model: Model, explainer: Explainer | None, table: Table, rows: np.ndarray, into: Validation
) -> None:
    test = table.take(rows)
    cells, own = test.matrix(), (np.arange(len(rows)), test.labels)
    probabilities = model.predict_proba(cells)
    into.predicted[rows] = probabilities.argmax(axis=1)
    into.label_probability[rows] = probabilities[own]
    if explainer is not None:
        into.objections[rows] = explainer.objections(cells, test.labels)
