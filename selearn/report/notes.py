"""The sentences that qualify a run's results: which intervals and tests it has, and which trials failed."""

from collections.abc import Iterable

import numpy as np

from selearn.analysis.grid import Grid, on_real_tables
from selearn.analysis.measures import traits_of
from selearn.analysis.standings import ByDataset, fewest_datasets
from selearn.experiment.storage.run_folder import INFO_FILE, Run
from selearn.report.units import axis_label, axis_value
from selearn.stages.metrics import MetricColumn

FEW_SEEDS = 10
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
_MOST_NAMED = 5
FAILURE_RULE = (
    "Where any of a learner's trials failed, it has no result. "
    f"{INFO_FILE} has the reasons, and the next run tries the failed trials again."
)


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


def test_name(run: Run, metrics: Iterable[MetricColumn]) -> str:
    """Empty if the run has no test for these metrics."""
    counts_rows = all(traits_of(metric).counts_rows for metric in metrics)
    names = _TESTS | {"seeds": "the corrected resampled t-test" if on_real_tables(run) else "a paired t-test"}
    units = [unit for unit in dict.fromkeys(run.units) if unit in names and (counts_rows or unit != "rows")]
    return " or ".join(names[unit] for unit in units)


def test_note(run: Run, metric: MetricColumn) -> str:
    name = test_name(run, [metric])
    return name and f"p is from {name} of the {metric.label}s, with Holm's correction over the whole run."


def too_few_note(learners: int, datasets: int) -> str:
    """Empty if there are enough data sets for a pair to differ."""
    needed = fewest_datasets(learners)
    note = f"With {learners} learners, it takes at least {needed} data sets to tell any two apart."
    return note if datasets < needed else ""


def what_failed(run: Run) -> str:
    """Such as "SVM failed on wine". Empty if nothing did."""
    failed = run.failed_trials > 0
    clauses = [
        f"{name} failed {_places(run, failed[:, at])}".strip()
        for at, name in enumerate(run.learners)
        if failed[:, at].any()
    ]
    return _first_few(clauses, "; ")


def failure_note(run: Run) -> str:
    """Empty if nothing failed."""
    failed = what_failed(run)
    return failed and f"The results are incomplete: {failed}. {FAILURE_RULE}"


def left_out_note(run: Run, overall: bool = False) -> str:
    """What failures take from statistics across data sets: those of each setting, or the `overall` ones."""
    if not run.failed_trials.any():
        return ""
    grid = Grid(run)
    tables = ByDataset(grid)
    is_unranked, is_dropped = tables.left_out(overall)
    sentences = []
    if is_dropped.any():
        dropped = _places(run, np.isin(np.arange(run.n_points), grid.numbers[is_dropped]))
        sentences += [f"Because of failed trials, the results {dropped} are left out for every learner."]
    if names := [run.learners[at] for at, each in zip(tables.learners, is_unranked, strict=True) if each]:
        sentences += [f"A learner is left out where it failed on every data set: {_first_few(names, ', ')}."]
    return " ".join(sentences)


def _places(run: Run, is_chosen: np.ndarray) -> str:
    """These points of the sweep. A data set's name stands for all of its points."""
    if is_chosen.all():
        return "everywhere" if run.axes else ""
    positions = run.positions_of(np.flatnonzero(is_chosen))
    places = []
    if axis := run.dataset_axis:
        datasets, levels = positions[:, run.axes.index(axis)], run.levels[axis]
        whole = np.flatnonzero(np.bincount(datasets) == run.n_points // len(levels))
        places += [f"on {axis_value(run, axis, levels[at])}" for at in whole]
        positions = positions[~np.isin(datasets, whole)]
    places += [_point(run, point) for point in positions.tolist()]
    return _first_few(places, ", ")


def _point(run: Run, positions: list[int]) -> str:
    values = {
        axis: axis_value(run, axis, run.levels[axis][at])
        for axis, at in zip(run.axes, positions, strict=True)
    }
    dataset = f"on {values.pop(run.dataset_axis)} " if run.dataset_axis else ""
    return f"{dataset}at " + " and ".join(f"{axis_label(run, axis)} {text}" for axis, text in values.items())


def _first_few(texts: list[str], separator: str) -> str:
    rest = len(texts) - _MOST_NAMED
    return separator.join(texts[:_MOST_NAMED] + [f"and {rest:,} more"] * (rest > 0))
