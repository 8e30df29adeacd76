"""Sentences on the trials of a run that failed, and on what its results leave out because of them."""

import numpy as np

from selearn.analysis.by_dataset import ByDataset
from selearn.analysis.grid import Grid
from selearn.experiment.storage.results import INFO_FILE, Run
from selearn.report.units import axis_label, axis_value

_MOST_NAMED = 5
FAILURE_RULE = (
    "Where any of a learner's trials failed, it has no result. "
    f"{INFO_FILE} has the reasons, and the next run tries the failed trials again."
)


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
