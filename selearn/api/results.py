"""A run's last step: analysing its trials and writing its folder."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selearn import __version__
from selearn.analysis.analyse import Analysis, analyse
from selearn.analysis.bias_variance import decompose_run
from selearn.analysis.grid import first_equal_rows
from selearn.data.files import has_digest
from selearn.errors import InputError
from selearn.experiment.columns import FACT_COLUMNS, TIME_COLUMNS
from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.publish import Writer, describe_run, publish
from selearn.experiment.storage.row_files import (
    KeptTrials,
    write_changed_labels,
    write_predictions,
    write_rows,
)
from selearn.experiment.storage.run_folder import (
    BIAS_VARIANCE_FILE,
    CHANGED_LABELS_FILE,
    OUTPUTS_FILE,
    PREDICTIONS_FILE,
    TIMES_FILE,
    TRIALS_FILE,
    Run,
    with_levels,
)
from selearn.experiment.storage.store import STORE_FILE, Store, damaged_store
from selearn.experiment.trials.predictions import Predictions
from selearn.report.plot_files import drawings_in, remove_drawings
from selearn.report.tables.run_output import table_files
from selearn.stages.metrics.formulas import ALWAYS

_LONGEST_REASON = 1000  # characters


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    run: Run
    analysis: Analysis
    _seconds: dict[str, np.ndarray]
    _outputs: dict[str, list[Any]]  # a value, or None, for each row of `trials`
    _digests: dict[str, str]  # of the files that the run wrote

    @property
    def folder(self) -> Path:
        return self.run.folder

    @property
    def trials(self) -> pd.DataFrame:
        return self.run.trials

    @property
    def summary(self) -> pd.DataFrame:
        return self.analysis.summary

    @property
    def comparison(self) -> pd.DataFrame:
        return self.analysis.comparison

    @property
    def ranks(self) -> pd.DataFrame:
        return self.analysis.ranks

    @property
    def pairs(self) -> pd.DataFrame:
        return self.analysis.pairs

    @property
    def bias_variance(self) -> pd.DataFrame | None:
        return self.run.bias_variance

    @property
    def times(self) -> pd.DataFrame:
        """The seconds that each row of `trials` took to fit and to predict."""
        return self.trials[[*self.run.axes, "seed", "fold", "learner"]].assign(**self._seconds)

    @property
    def outputs(self) -> pd.DataFrame:
        """For each row of `trials`, what a search chose and what the learner has in its `outputs_`."""
        return self.trials[[*self.run.axes, "seed", "fold", "learner"]].assign(**self._outputs)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each test row's truth, prediction and probabilities in each trial. Needs `keep_predictions`."""
        return self._read(PREDICTIONS_FILE)

    @cached_property
    def changed_labels(self) -> pd.DataFrame:
        """Each trial's training rows that had a wrong label or were flagged. Needs `keep_predictions`."""
        return self._read(CHANGED_LABELS_FILE)

    def _read(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        if name not in self._digests:
            raise InputError("This run kept no predictions. Run it with `keep_predictions: true`.")
        if not has_digest(path, self._digests[name]):
            raise InputError(f"{path} has changed since this run. Run it again, under a `name` of its own.")
        return pd.read_parquet(path)

    def __repr__(self) -> str:
        return f"<Results of {self.run.name!r}: {len(self.trials):,} trials in {self.folder}>"

    def _repr_html_(self) -> str:
        from selearn.report.pages.notebook import run_html

        return run_html(self.run, self.analysis)


def write_results(
    folder: Path,
    source: str | None,
    ledger: Ledger,
    store: Store,
    timings: dict[str, Any],
    say: Callable[[str], None],
) -> Results:
    """The rows of failed trials are left out, and run.json lists them."""
    plan, config = ledger.plan, ledger.plan.config
    points, learners, trials = plan.rows()
    if ledger.failures:
        points, learners, trials = (each[ledger.done[trials]] for each in (points, learners, trials))
    reasons = _reasons_by_cell(ledger)
    info = describe_run(plan, folder, source, len(trials), timings)
    info |= {"failures": _failures(plan, reasons), "same_trials": _same_trials(plan)}
    levels = info["axes"] | {"learner": list(config.all_learners)}
    labels = {column: plan.sweep.positions(at)[points] for at, column in enumerate(plan.sweep.columns)}
    labels["seed"], labels["fold"] = plan.places(trials)[1:]
    labels["learner"] = learners
    measured = _metric_columns(ledger, trials, reasons)
    measured |= {
        name: ledger.column(name)[trials].astype(kind, copy=False) for name, kind in FACT_COLUMNS.items()
    }
    seconds = {name: ledger.column(name)[trials].round(6) for name in TIME_COLUMNS}

    read, parts = partial(_read_predictions, folder, ledger, store), None
    writers: dict[str, Writer] = {}
    if config.bias_variance:
        parts, by_trial = decompose_run(plan, read, ~np.isin(np.arange(len(plan.cells)), list(reasons)))
        measured |= {name: values[trials] for name, values in by_trial.items()}
        writers[BIAS_VARIANCE_FILE] = partial(write_rows, parts, levels)
        parts = with_levels(parts, levels)
    info["kept"] = {"source": None}
    if config.keep_predictions:
        info["kept"]["source"] = _source_of_predictions(ledger, trials, levels)
        kept = KeptTrials(plan, labels, levels, trials, read)
        writers[PREDICTIONS_FILE] = partial(write_predictions, kept)
        writers[CHANGED_LABELS_FILE] = partial(write_changed_labels, kept)
    if outputs := _output_columns(folder, ledger, store, trials):
        writers[OUTPUTS_FILE] = partial(_write_outputs, labels, levels, outputs)
    rows = pd.DataFrame(labels | measured, copy=False)
    writers[TRIALS_FILE] = partial(write_rows, rows, levels)
    writers[TIMES_FILE] = partial(write_rows, pd.DataFrame(labels | seconds, copy=False), levels)
    frame = with_levels(rows, levels)
    finished = Run(folder.name, folder, config, plan.sweep.columns, levels["learner"], frame, info, parts)
    analysis = analyse(finished)
    for name, text in table_files(finished, analysis).items():
        writers[name] = partial(Path.write_text, data=text, encoding="utf-8", newline="")

    digests = publish(
        folder,
        info,
        writers,
        store,
        drawings_in(folder),
        say,
        on_new_results=partial(remove_drawings, folder),
    )
    return Results(finished, analysis, seconds, outputs, digests)


def _reasons_by_cell(ledger: Ledger) -> dict[int, list[str]]:
    """Why each failed trial failed, in the order of seeds and folds."""
    trials = sorted(ledger.failures)
    cells, _, _ = ledger.plan.places(np.array(trials, dtype=np.int64))
    reasons: dict[int, list[str]] = {}
    for cell, trial in zip(cells.tolist(), trials, strict=True):
        reasons.setdefault(cell, []).append(ledger.failures[trial])
    return reasons


def _failures(plan: Plan, reasons: dict[int, list[str]]) -> list[dict[str, Any]]:
    """For run.json: an entry for each point and learner that has failed trials."""
    levels, learners = plan.sweep.levels, list(plan.config.all_learners)
    positions = {axis: plan.sweep.positions(at) for at, axis in enumerate(levels)}
    return [
        {
            "point": {axis: levels[axis][positions[axis][point]] for axis in levels},
            "learner": learners[learner],
            "trials": len(reasons[cell]),
            "reason": reasons[cell][0][:_LONGEST_REASON],
        }
        for (point, learner), cell in np.ndenumerate(plan.cell_at)
        if cell in reasons
    ]


def _same_trials(plan: Plan) -> dict[str, list[int]]:
    """For run.json: `Run.first_points` of each learner that has the same trials at several points."""
    firsts = {
        name: first_equal_rows(plan.cell_at[:, [at]]) for at, name in enumerate(plan.config.all_learners)
    }
    return {name: own.tolist() for name, own in firsts.items() if (own != np.arange(len(own))).any()}


def _metric_columns(ledger: Ledger, trials: np.ndarray, failed_cells: Iterable[int]) -> dict[str, np.ndarray]:
    """Error and balanced error, and then the other metrics in the config's order."""
    plan, errors = ledger.plan, ledger.column("error")
    metrics = plan.groups[0].metrics  # problems differ only in the columns for their classes
    derived = {}
    if metrics.relative:
        whole = errors.copy()  # so that no mean is taken over only the clean trials that survived
        for cell in failed_cells:
            whole[plan.trials_of(cell)] = np.nan
        derived = metrics.derive(errors[trials], whole[plan.noise_free(trials)])
    names = dict.fromkeys([*ALWAYS, *(column.name for column in plan.metric_columns)])
    return {name: derived[name] if name in derived else ledger.column(name)[trials] for name in names}


def _read_predictions(folder: Path, ledger: Ledger, store: Store, trial: int) -> Predictions:
    return Predictions.from_bytes(_stored(folder, store, int(ledger.checksums[trial])))


def _stored(folder: Path, store: Store, key: int) -> bytes:
    if (data := store.predictions(key)) is None:
        raise damaged_store(folder / STORE_FILE, "it has lost predictions")
    return data


def _source_of_predictions(ledger: Ledger, trials: np.ndarray, levels: dict[str, list[Any]]) -> str:
    """A digest of all that the files of predictions are made from."""
    plan = ledger.plan
    digest = hashlib.sha256(repr((__version__, levels, plan.config.seeds)).encode(errors="backslashreplace"))
    arrays = [plan.cells["key"][plan.cell_at], trials, ledger.checksums[trials]]
    for fixed in filter(None, (group.problem.fixed for group in plan.groups)):
        arrays += [each.row_numbers for each in (fixed, fixed.tested) if each.row_numbers is not None]
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def _output_columns(folder: Path, ledger: Ledger, store: Store, trials: np.ndarray) -> dict[str, list[Any]]:
    keys, places = np.unique(ledger.outputs[trials], return_inverse=True)
    distinct: list[dict[str, Any]] = [
        json.loads(_stored(folder, store, key)) if key else {} for key in keys.tolist()
    ]
    names = sorted({name for outputs in distinct for name in outputs})
    return {name: [distinct[at].get(name) for at in places.tolist()] for name in names}


def _write_outputs(
    labels: dict[str, np.ndarray], levels: dict[str, list[Any]], outputs: dict[str, list[Any]], path: Path
) -> None:
    """A list or a mapping is written as JSON."""
    cells = {
        name: [json.dumps(each) if isinstance(each, list | dict) else each for each in values]
        for name, values in outputs.items()
    }
    frame = pd.DataFrame(labels | dict.fromkeys(cells, np.arange(len(labels["seed"]))))
    write_rows(frame, levels | cells, path)
