"""Predicting a file of any length, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from multiprocessing.pool import AsyncResult, ThreadPool
from os import PathLike, cpu_count
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np

from selearn.api.arguments import (
    check_outputs,
    chosen_point,
    chosen_positive,
    model_file_of,
    paths_among,
    rows_for,
)
from selearn.api.options import PredictOptions, WritePredictionsOptions
from selearn.data.csv_writer import csv_header, csv_lines, number_cells, text_cells
from selearn.data.files import Output, check_suffix
from selearn.data.reading.new_rows import NewRows
from selearn.data.values.stored import as_text
from selearn.errors import option
from selearn.models.explaining import Explainer
from selearn.models.prediction import decide
from selearn.options import FilePath, takes

if TYPE_CHECKING:
    import pandas as pd

Batch = tuple[np.ndarray, list[Any]]  # encoded rows, and their id columns

_MOST_ROWS = 2**14  # in one task: little memory, and a short wait after Ctrl-C
_MOST_PROBABILITIES = 2**20
_MOST_THREADS = 4  # one reader cannot feed more


class Predicted(NamedTuple):
    rows: int
    notes: list[str]  # what was skipped, and values that training did not show


class _Job:
    """A model and a table to predict, and the columns that come of it."""

    def __init__(self, model: Any, data: Any, options: PredictOptions) -> None:
        file, explain = model_file_of(model), options.explain
        self.model, self.classes, self.conventions = file.model, file.model.schema.classes, file.conventions
        positive = chosen_positive(options.decision, self.classes, file.positive)
        self.point = chosen_point(options.decision, positive, file.operating_point)
        self.data = rows_for(file, data)
        self.new_rows = NewRows(self.data, self.model.schema, file.conventions, options.reading)
        self.explainer = Explainer(self.model, self.point) if explain else None
        self.id_names = [options.id] if isinstance(options.id, str) else list(options.id)
        own = ["prediction", *(f"probability_{label}" for label in self.classes), *["explanation"] * explain]
        self.names = [f"{name} (file)" if name in own else name for name in self.id_names] + own

    def batches(self) -> Iterator[Batch]:
        step = min(_MOST_ROWS, _MOST_PROBABILITIES // len(self.classes))
        for rows, ids in self.new_rows.with_columns(self.id_names):
            for start in range(0, len(rows), step):
                yield rows[start : start + step], [cells[start : start + step] for cells in ids]

    def answer(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[list[str]]]:
        """The classes, the probabilities and, if asked for, a column of explanations."""
        probabilities = self.model.predict_proba(rows)
        predicted = decide(probabilities, self.point)
        return predicted, probabilities, [self.explainer.explain(rows, predicted)] if self.explainer else []


@takes(PredictOptions)
def predict(model: Any, data: Any, *, options: PredictOptions) -> "pd.DataFrame":
    """Each row's prediction and class probabilities. `attrs["notes"]` says what was odd in the rows.

    model: a model file or card, the result of `fit`, or one of selearn's fitted classifiers.
    data: a file, or a data frame, whose index the result keeps.
    """
    import pandas as pd

    job = _Job(model, data, options)
    labels = pd.Index(job.conventions.python_classes(job.classes))
    parts = []
    for rows, ids in job.batches():
        predicted, probabilities, explanations = job.answer(rows)
        columns = [*(cells.to_pandas().array for cells in ids), labels.take(predicted), *probabilities.T]
        parts.append(pd.DataFrame(dict(enumerate(columns + explanations))).set_axis(job.names, axis=1))
    frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=job.names)
    if isinstance(job.data, pd.DataFrame):
        frame.index = job.data.index.delete(job.new_rows.set_aside)
    frame.attrs["notes"] = job.new_rows.notes
    return frame


@takes(WritePredictionsOptions)
def write_predictions(
    model: Any, data: Any, out: FilePath | BinaryIO, *, options: WritePredictionsOptions
) -> Predicted:
    """As `predict`, but to a CSV file or binary stream, so that the table may be larger than memory."""
    opened: AbstractContextManager[BinaryIO]
    if isinstance(out, str | PathLike):
        check_outputs({"out": Path(out)}, paths_among(model, data))
        check_suffix(Path(out), f"{option('out')}: the predictions are a CSV file", (".csv",))
        output = Output(Path(out), "predictions file", options.overwrite)
        output.check()
        opened = output.open()
    else:
        opened = nullcontext(out)
    job = _Job(model, data, options)
    with opened as stream:
        terminal = stream.isatty()
        labels = text_cells(job.classes, terminal=terminal)

        def lines_of(batch: Batch) -> bytes:
            rows, ids = batch
            predicted, probabilities, explanations = job.answer(rows)
            columns = [
                text_cells(as_text(cells).fill_null("").to_pylist(), terminal=terminal) for cells in ids
            ]
            columns += [labels.take(predicted), *map(number_cells, probabilities.T)]
            return csv_lines(columns + [text_cells(texts, terminal=terminal) for texts in explanations])

        header = csv_header(job.names, terminal=terminal)  # held back until the file has proved readable
        for lines in _in_order(lines_of, job.batches()):
            stream.writelines([header, lines])
            header = b""
        stream.write(header)
    return Predicted(job.new_rows.rows_read, job.new_rows.notes)


def _in_order(work: Callable[[Batch], bytes], batches: Iterable[Batch]) -> Iterator[bytes]:
    """Like `map` on threads, but reading no further ahead than they need, which joblib would."""
    threads = min(cpu_count() or 1, _MOST_THREADS)
    pending: deque[AsyncResult[bytes]] = deque()
    pool = ThreadPool(threads)  # whose threads, unlike an executor's, do not hold up an exit after Ctrl-C
    try:
        for batch in batches:
            pending.append(pool.apply_async(work, [batch]))
            if len(pending) > 2 * threads:
                yield pending.popleft().get()
        while pending:
            yield pending.popleft().get()
    finally:
        pool.terminate()
        pool.join()
