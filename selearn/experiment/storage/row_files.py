"""The long files of a run, written a block at a time: CSV with a line for each trial, and Parquet with a line
for each prediction.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.data.csv_writer import csv_header, csv_lines, exact_cells, quoted_cells
from selearn.experiment.columns import cell_text
from selearn.experiment.planning.plan import Plan
from selearn.experiment.trials.predictions import Predictions
from selearn.stages.sources.population import NO_TRUTH, Population

_BLOCK_ROWS = 2**16
_BLOCK_CELLS = 2**21
Columns = dict[str, np.ndarray]


def write_rows(frame: pd.DataFrame, levels: Mapping[str, Sequence[Any]], path: Path) -> None:
    """Write a frame whose `levels` columns hold positions in those levels. NaN is an empty cell."""
    texts = {name: quoted_cells(map(cell_text, values)) for name, values in levels.items()}
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    with path.open("wb") as file:
        file.write(csv_header(columns))
        for start in range(0, len(frame), _BLOCK_ROWS):
            block = {name: values[start : start + _BLOCK_ROWS] for name, values in columns.items()}
            cells = [
                texts[name].take(values) if name in texts else exact_cells(values, whole=name == "size")
                for name, values in block.items()
            ]
            file.write(csv_lines(cells))


class KeptTrials(NamedTuple):
    plan: Plan
    labels: Columns  # each row of the results: its axes, seed, fold and learner, with positions for `levels`
    levels: Mapping[str, Sequence[Any]]
    trials: np.ndarray  # each row's trial
    read: Callable[[int], Predictions]  # a trial's predictions


def write_predictions(kept: KeptTrials, path: Path) -> None:
    classes, places = _classes(kept.plan)
    names = [f"probability_{value}" for value in classes]

    def columns(group: int, trial: Predictions) -> Columns:
        fixed, place = kept.plan.groups[group].problem.fixed, places[group]
        probabilities = np.full((len(classes), len(trial.rows)), np.nan)
        if len(trial.probabilities):
            probabilities[place] = trial.probabilities.reshape(len(trial.rows), -1).T
        return {
            "row": _row_numbers(fixed and fixed.tested, trial.rows),
            "truth": place[trial.truth],
            "prediction": place[trial.prediction],
            **dict(zip(names, probabilities, strict=True)),
        }

    _write_parquet(kept, columns, {"truth": classes, "prediction": classes}, path)


def write_changed_labels(kept: KeptTrials, path: Path) -> None:
    classes, places = _classes(kept.plan)

    def columns(group: int, trial: Predictions) -> Columns:
        return {
            "row": _row_numbers(kept.plan.groups[group].problem.fixed, trial.changed_rows),
            "truth": np.where(
                trial.changed_truth == NO_TRUTH, len(classes), places[group][trial.changed_truth]
            ),
            "label": places[group][trial.changed_label],
            "flagged": trial.changed_flagged.copy(),  # a view would keep all of the trial's bytes in memory
        }

    _write_parquet(kept, columns, {"truth": [*classes, None], "label": classes}, path)


def _classes(plan: Plan) -> tuple[list[Any], list[np.ndarray]]:
    """The classes of all the problems, and where each group's are among them. Two that read alike are one."""
    by_text: dict[str, tuple[int, Any]] = {}
    places = [
        np.array(
            [by_text.setdefault(str(value), (len(by_text), value))[0] for value in group.problem.classes]
        )
        for group in plan.groups
    ]
    return [value for _, value in by_text.values()], places


def _row_numbers(population: Population | None, rows: np.ndarray) -> np.ndarray:
    is_plain = population is None or population.row_numbers is None
    return (rows if is_plain else population.row_numbers[rows]).astype(np.int64)  # type: ignore[union-attr,index]


def _write_parquet(
    kept: KeptTrials,
    columns: Callable[[int, Predictions], Columns],
    levels: Mapping[str, Sequence[Any]],
    path: Path,
) -> None:
    from pyarrow import parquet  # which most runs do without

    values = {name: _arrow_values(own) for name, own in {**kept.levels, **levels}.items()}
    tables = (
        pa.table({
            name: values[name].take(cells) if name in values else pa.array(cells, from_pandas=True)
            for name, cells in block.items()
        })
        for block in _blocks(kept, columns)
    )  # fmt: skip
    first = next(tables)
    with path.open("wb") as file, parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _blocks(kept: KeptTrials, columns: Callable[[int, Predictions], Columns]) -> Iterator[Columns]:
    parts: list[Columns] = []
    n_cells, groups = 0, kept.plan.group_of(kept.trials)
    for at, trial in enumerate(kept.trials):
        parts.append(part := columns(groups[at], kept.read(trial)))
        # A short trial counts as 100 rows, for what its arrays take beside their cells.
        n_cells += max(len(part["row"]), 100) * (len(part) + len(kept.labels))
        if n_cells > _BLOCK_CELLS or at + 1 == len(kept.trials):
            own, sizes = slice(at + 1 - len(parts), at + 1), [len(each["row"]) for each in parts]
            labels = {name: np.repeat(cells[own], sizes) for name, cells in kept.labels.items()}
            yield labels | {name: np.concatenate([each[name] for each in parts]) for name in part}
            parts, n_cells = [], 0


def _arrow_values(values: Sequence[Any]) -> pa.Array:
    """A Parquet column has one type, so values of mixed types become text."""
    types = {type(value) for value in values if value is not None}
    is_uniform = types <= {int, float} or types == {bool}
    if is_uniform and all(abs(value or 0) < 2**53 for value in values):
        return pa.array(values)
    return pa.array([value if value is None else str(value) for value in values], pa.large_string())
