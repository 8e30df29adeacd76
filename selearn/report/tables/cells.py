"""A run's results as tables of text, which Markdown, LaTeX, the page and the terminal all show."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from selearn.analysis.analyse import on_real_tables
from selearn.experiment.storage.results import Run, with_levels
from selearn.report.failures import FAILURE_RULE, left_out_note
from selearn.report.units import SHARE, Unit, axis_label, axis_value, unit_of, with_unit
from selearn.stages.metrics.built_in import BALANCED_ERROR, ERROR

FEW_SEEDS = 10
FAILED = "failed"
LOSS_PARTS = ("loss", "bias", "variance")
# By `Split.unit`.
_UNITS = {"seeds": "seeds", "periods": "periods", "rows": "test sets", "none": "test sets"}
_INTERVALS = {
    "periods": "A split by time gives every seed the same test rows, so its 95% intervals are over periods.",
    "rows": "A test set gives every seed the same rows, so only the error has a 95% interval and a test, "
    "both over those rows and on the safe side.",
    "none": "One test set of weighted, grouped or consecutive rows gives no intervals or tests, "
    "however many seeds repeat it.",
}
_TESTS = {
    "periods": "the corrected t-test by period",
    "rows": "a conservative McNemar test",
}


class TextTable(NamedTuple):
    title: str
    labels: list[tuple[str, list[str]]]  # columns that name the row: a heading, and its cells
    numbers: list[tuple[str, list[str]]]
    note: str

    @property
    def header(self) -> list[str]:
        return [heading for heading, _ in self.labels + self.numbers]

    @property
    def n_rows(self) -> int:
        return len(self.numbers[0][1])

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(cells for _, cells in self.labels + self.numbers), strict=True))


def cut(table: TextTable, most_rows: int | None) -> TextTable:
    labels, numbers = (
        [(heading, texts[:most_rows]) for heading, texts in columns]
        for columns in (table.labels, table.numbers)
    )
    return noting_cut(table._replace(labels=labels, numbers=numbers), table.n_rows)


def noting_cut(table: TextTable, rows: int) -> TextTable:
    note = f" These are the first {table.n_rows:,} of {rows:,} rows; tables.md has them all."
    return table._replace(note=table.note + note) if table.n_rows < rows else table


def failure_table(run: Run) -> TextTable:
    """Only for a run in which trials failed."""
    points, learners = np.nonzero(run.failed_trials)
    frame = pd.DataFrame(run.positions_of(points), columns=run.axes).assign(learner=learners)
    frame = with_levels(frame, run.levels | {"learner": run.learners})
    counts = [f"{count:,}" for count in run.failed_trials[points, learners].tolist()]
    return TextTable("Failed trials", labels(run, frame), [("failed trials", counts)], FAILURE_RULE)


def marking_failures(frame: pd.DataFrame, texts: list[str], mark: str = FAILED) -> list[str]:
    """A column's cells, with the mark in those rows of the frame that failures leave without a result."""
    if "left_out" in frame:
        has_failed = (frame["left_out"] > 0) & (frame["datasets"] == 0)
    elif "failed" in frame:
        has_failed = frame["failed"] > 0
    else:
        return texts
    return [mark if failed else text for text, failed in zip(texts, has_failed.tolist(), strict=True)]


def _by_learner(
    run: Run, frame: pd.DataFrame, title: str, numbers: list[tuple[str, list[str]]], note: str
) -> TextTable:
    """A table with the frame's rows. One without a result says only that it failed."""
    marked = [
        (heading, marking_failures(frame, texts, "" if at else FAILED))
        for at, (heading, texts) in enumerate(numbers)
    ]
    return TextTable(title, labels(run, frame), marked, note.strip())


def summary_table(run: Run, summary: pd.DataFrame) -> TextTable:
    numbers = [
        ("seeds", fixed(summary["n"], 0)),
        _column(ERROR.label, summary, ERROR.name),
        _column("STD of error", summary, "error_std"),
        _column("size", summary, "size"),
    ]
    if BALANCED_ERROR.name in summary:
        numbers += [_column(BALANCED_ERROR.label, summary, BALANCED_ERROR.name)]
    note = f"Size is the number of leaves or rules. {interval_note(run)}"
    if (summary["partial"] > 0).any():
        shares = [f"{share:.0%}" if not 0 < share < 0.01 else "<1%" for share in summary["partial"].fillna(0)]
        numbers += [("nodes", fixed(summary["nodes"], 0)), ("partial", shares)]
        note += " Partial is the share of trials in which a budget stopped the search."
    return _by_learner(run, summary, "Error and size", numbers, note)


def comparison_table(run: Run, comparison: pd.DataFrame) -> TextTable:
    baseline = run.config.compare[0]
    numbers = [
        _column("error reduction", comparison, "error_reduction"),
        _column("STD reduction", comparison, "std_reduction"),
        _column("size ratio", comparison, "size_ratio", places=2),
        ("W/T/L", record(comparison)),
        ("p (Holm)", p_values(comparison["p_holm"])),
    ]
    units = " or ".join(dict.fromkeys(_UNITS[unit] for unit in run.units))
    note = (
        f"A reduction is 100 × ({baseline} - learner) / learner, and the size ratio is learner / {baseline}. "
        f"{interval_note(run, of_comparison=True)} "
        f"W/T/L counts the {units} that the learner wins, ties and loses. {test_note(run)}"
    )
    return _by_learner(run, comparison, f"Against {baseline}", numbers, note)


def ranks_table(run: Run, ranks: pd.DataFrame) -> TextTable:
    numbers = [
        ("data sets", fixed(ranks["datasets"], 0)),
        ("mean rank", fixed(ranks["mean_rank"], 2)),
        (with_unit("mean error", SHARE), in_unit(ranks[ERROR.name], SHARE)),
        ("W/T/L", record(ranks)),
    ]
    note = f"Rank 1 is the lowest error. W/T/L counts data sets against {run.config.compare[0]}."
    return _by_learner(run, ranks, "Ranks across data sets", numbers, f"{note} {left_out_note(run)}")


def bias_variance_table(run: Run, parts: pd.DataFrame) -> TextTable:
    parts = parts.assign(failed=run.failed_trials.ravel()[: len(parts)])
    numbers = [(with_unit(name, SHARE), in_unit(parts[name], SHARE)) for name in LOSS_PARTS]
    note = "Loss = bias + variance. On a row whose usual prediction is wrong, variance lowers the loss."
    return _by_learner(run, parts, "Bias and variance", numbers, note)


def _column(label: str, frame: pd.DataFrame, name: str, places: int = 1) -> tuple[str, list[str]]:
    return with_unit(label, unit_of(name)), with_interval(frame, name, places)


def interval_note(run: Run, of_comparison: bool = False) -> str:
    notes = _INTERVALS | {"seeds": _seed_interval_note(run, of_comparison)}
    return " ".join(notes[unit] for unit in dict.fromkeys(run.units))


def _seed_interval_note(run: Run, of_comparison: bool) -> str:
    seeds, is_real = run.config.seeds, on_real_tables(run)
    if is_real and of_comparison and (seeds > 1 or run.config.folds):
        return (
            "Brackets are 95% intervals. Those that compare errors or other metrics use the corrected "
            "resampled variance, as the p-values do, and so are about new rows."
        )
    if seeds == 1:
        return "One seed gives no intervals."
    warning = f", too narrow to trust with only {seeds} seeds" if seeds < FEW_SEEDS else ""
    scope = " Each seed shuffles the same rows, so the intervals are about these rows only." * is_real
    return f"Brackets are 95% intervals from a paired jackknife over seeds{warning}.{scope}"


def test_name(run: Run, of_error: bool = True) -> str:
    """Empty if the run has no test."""
    names = _TESTS | {"seeds": "the corrected resampled t-test" if on_real_tables(run) else "a paired t-test"}
    units = [unit for unit in dict.fromkeys(run.units) if unit in names and (of_error or unit != "rows")]
    return " or ".join(names[unit] for unit in units)


def test_note(run: Run) -> str:
    name = test_name(run)
    return name and f"p is from {name} of the errors, with Holm's correction over the whole run."


def labels(run: Run, frame: pd.DataFrame) -> list[tuple[str, list[str]]]:
    names = [name for name in (*run.axes, "learner") if name in frame]
    return [
        (axis_label(run, name), [axis_value(run, name, value) for value in frame[name].tolist()])
        for name in names
    ]


def places_for(values: pd.Series) -> int:
    """Three decimal places, unless a metric's values are too large or too small for that."""
    sizes = values.abs()[values.abs() > 0]
    if sizes.empty:
        return 3

    def for_digits(size: float, digits: int) -> int:
        return digits - 1 - math.floor(math.log10(size))

    largest = sizes.max()
    usual = 3 if 0.01 <= largest < 10 else for_digits(largest, 3)
    # One large value must not round the others to zero.
    return min(max(usual, min(for_digits(sizes.min(), 3), 3), for_digits(sizes.median(), 1), 1), 12)


def places_in(values: pd.Series, unit: Unit) -> int:
    """The decimal places that keep the same digits once the values are in `unit`."""
    return max(places_for(values) - round(math.log10(unit.scale)), 1)


def in_unit(values: pd.Series, unit: Unit, places: int = 1) -> list[str]:
    return fixed(unit.scale * values, places)


def fixed(values: pd.Series, places: int) -> list[str]:
    return ["" if math.isnan(value) else f"{value:z.{places}f}" for value in values.tolist()]


def with_interval(frame: pd.DataFrame, name: str, places: int) -> list[str]:
    """In the unit of the column `name`."""
    values, lows, highs = (
        in_unit(frame[name + suffix], unit_of(name), places) for suffix in ("", "_low", "_high")
    )
    return [
        f"{value} [{low or '-inf'}, {high or 'inf'}]" if low or high else value
        for value, low, high in zip(values, lows, highs, strict=True)
    ]


def record(frame: pd.DataFrame) -> list[str]:
    counts = zip(*(frame[name].tolist() for name in ("wins", "ties", "losses")), strict=True)
    return [f"{wins}/{ties}/{losses}" for wins, ties, losses in counts]


def p_values(values: pd.Series) -> list[str]:
    return ["" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" for p in values.tolist()]
