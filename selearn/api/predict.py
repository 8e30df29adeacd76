"""Predicting a file of any length, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.pool import AsyncResult, ThreadPool
from os import PathLike, cpu_count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selearn.api.outputs import OVERWRITE, check_outputs, is_predictions_file, output_stream
from selearn.data.cells import as_text
from selearn.data.files import check_replaceable
from selearn.data.reading import ReadOptions
from selearn.data.reading.new_rows import NewRows
from selearn.models.explaining import Explainer
from selearn.models.storage.model_file import read_model
from selearn.report.tables.csv_text import csv_header, csv_lines, number_cells, text_cells

FilePath = str | PathLike[str]
Batch = tuple[np.ndarray, list[Any]]  # encoded rows, and their id columns

_MOST_ROWS = 2**14  # in one task: little memory, and a short wait after Ctrl-C
_MOST_PROBABILITIES = 2**20
_MOST_THREADS = 4  # one reader cannot feed more


class Predicted(NamedTuple):
    rows: int
    notes: list[str]  # what was skipped, and values that training did not show


def predict(
    model_file: FilePath,
    data: FilePath,
    out: FilePath | None = None,
    *,
    explain: bool = False,
    id: str | Sequence[str] = (),
    overwrite: bool = False,
    **options: Any,
) -> Predicted:
    """Write CSV to `out`, or to standard output: for each row, its prediction and class probabilities.

    id: columns of `data` to copy to the front of each row.
    overwrite: replace `out` even if it is not an earlier file of predictions.
    `options` are those of `read_table` that say how the file is written.
    """
    out = None if out is None else Path(out)
    check_outputs({"--out": out}, [Path(model_file), Path(data)])
    if out is not None and not overwrite:
        check_replaceable(out, is_predictions_file, "predictions file", OVERWRITE)
    model, _, _, conventions, _ = read_model(model_file)
    classes = model.schema.classes
    new_rows = NewRows(Path(data), model.schema, conventions, ReadOptions(**options))
    explainer = Explainer(model) if explain else None
    step = min(_MOST_ROWS, _MOST_PROBABILITIES // len(classes))
    id_names = [id] if isinstance(id, str) else list(id)
    batches = (
        (rows[start : start + step], [cells[start : start + step] for cells in ids])
        for rows, ids in new_rows.with_columns(id_names)
        for start in range(0, len(rows), step)
    )

    with output_stream(out) as stream:
        terminal = stream.isatty()
        labels = text_cells(classes, terminal=terminal)

        def lines_of(batch: Batch) -> bytes:
            rows, ids = batch
            probabilities = model.predict_proba(rows)
            predicted = probabilities.argmax(axis=1)
            columns = [
                text_cells(as_text(cells).fill_null("").to_pylist(), terminal=terminal) for cells in ids
            ]
            columns += [labels.take(predicted), *map(number_cells, probabilities.T)]
            if explainer is not None:
                columns.append(text_cells(explainer.explain(rows, predicted), terminal=terminal))
            return csv_lines(columns)

        names = ["prediction", *(f"probability_{label}" for label in classes), *["explanation"] * explain]
        names[:0] = [f"{name} (file)" if name in names else name for name in id_names]
        header = csv_header(names, terminal=terminal)  # held back until the file has proved readable
        for lines in _in_order(lines_of, batches):
            stream.writelines([header, lines])
            header = b""
        stream.write(header)
    return Predicted(new_rows.rows_read, new_rows.notes)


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
