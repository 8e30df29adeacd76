"""Running configs, for `selearn run` and for Python."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selearn.api.options import Overrides, RunOptions
from selearn.errors import InputError, WorkError, as_config_key, option, options_worded
from selearn.experiment.config.schema import make_config
from selearn.experiment.config.text import find_config, parse_overrides, read_config, with_overrides
from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.execution.rescoring import rescore
from selearn.experiment.execution.runner import estimate_seconds, run_trials
from selearn.experiment.execution.terminal import progress_bar, say
from selearn.experiment.execution.workers import LocalWorkers, count_jobs
from selearn.experiment.planning.plan import Plan
from selearn.experiment.planning.planner import make_plan
from selearn.experiment.planning.sweep import unknown_names
from selearn.experiment.storage.publish import check_folder
from selearn.experiment.storage.run_folder import INFO_FILE, MORE_SEEDS_FOLDER, read_info
from selearn.experiment.storage.store import STORE_FILE, Store, open_store
from selearn.options import FilePath, flag_name, takes
from selearn.stages.user_code import forgetting_local_imports, reload_user_files

if TYPE_CHECKING:
    from selearn.api.results import Results

ConfigSource = str | PathLike[str] | Mapping[str, Any]


class TrialsFailed(WorkError):
    """Unlike a full disk or a lost cluster, a failed trial need not stop other experiments."""

    def __init__(self, message: str, results: "Results | None" = None) -> None:
        super().__init__(message)
        self.results = results  # as they were written; None if no trial finished


@takes(RunOptions)
def run(config: ConfigSource, out: FilePath = "results", *, options: RunOptions) -> "Results":
    """Run the trials of `config` that `out/NAME` does not hold yet, and write the results there.

    `config` is a YAML file, a bundled config's name, or a mapping, which may hold estimators, functions and
    data frames. `set` is such as {"problem.lits": 7} or ["problem.lits=7"].

    If trials fail, the results are written all the same, and the `WorkError` has them as its `results`.
    """
    trials, workers = options.trials, options.workers
    with forgetting_local_imports():
        session = Session(workers.jobs, workers.scheduler, options.progress, trials.fresh)
        # An iterator could be read only once.
        changes = trials.set if isinstance(trials.set, Mapping | str) else list(trials.set)
        experiment = prepare(config, out, changes, options.name)
        larger = None
        if trials.more_seeds is not None:
            larger = prepare_more_seeds(experiment, config, changes, trials.more_seeds)
        results = session.run(experiment)
        if larger:
            session.run(larger)
        return results


class Experiment(NamedTuple):
    """A config that has passed every check."""

    folder: Path
    plan: Plan
    source: str | None  # the arguments of `selearn run` that give it

    @property
    def name(self) -> str:
        is_larger = self.folder.name == MORE_SEEDS_FOLDER
        return f"{self.folder.parent.name}/" * is_larger + self.folder.name

    @property
    def notes(self) -> list[str]:
        unknown = unknown_names(self.plan.config, self.plan.sweep)
        return [f"{self.name}: {note}" for note in (*unknown, *self._replaced_seeds())]

    def _replaced_seeds(self) -> list[str]:
        if self.folder.name != MORE_SEEDS_FOLDER or not (self.folder / INFO_FILE).exists():
            return []
        earlier, seeds = read_info(self.folder).get("config", {}).get("seeds", 0), self.plan.config.seeds
        note = (
            f"this run of {seeds:,} seeds replaces the tables and verdicts of the one with {earlier:,}. "
            f"Its trials stay stored, so {option('more_seeds', earlier)} brings them back."
        )
        return [note] if earlier > seeds else []


class Forecast(NamedTuple):
    trials: int
    stored: int
    seconds: float  # for the rest, on one worker


def prepare(
    config: ConfigSource,
    out: str | PathLike[str],
    overrides: Overrides,
    name: str | None = None,
    workers: LocalWorkers | None = None,
    keeps_wording: bool = False,
) -> Experiment:
    """Messages name options as a config's keys. A caller that has those options too `keeps_wording`."""
    changes = parse_overrides(overrides)
    reload_user_files()
    try:
        path = None if isinstance(config, Mapping) else find_config(config)
        checked = make_config(with_overrides(read_config(path) if path else config, changes))
        if workers and any(learner.get("estimator") is not None for learner in checked.learners.values()):
            workers.import_early("selearn.estimators.sklearn_adapter")
        typed = [key for key in ("path", "test_path") if {"problem", f"problem.{key}"} & changes.keys()]
        with nullcontext() if keeps_wording else options_worded(as_config_key):
            plan = make_plan(checked, path.parent if path else Path(), typed)
    except InputError as error:
        raise InputError(str(error) if isinstance(config, Mapping) else f"{config}: {error}") from None
    if name is None:
        name = path.stem if path else re.sub(r"\W+", "_", checked.title.lower()).strip("_")[:60] or "run"
    if name != Path(name).name or name in ("", ".."):
        raise InputError(f"{name!r} cannot be a folder's name.", "name")
    checked.title = checked.title or name
    folder = Path(out).expanduser() / name
    check_folder(folder, plan)
    return Experiment(folder, plan, None if isinstance(config, Mapping) else run_arguments(config, changes))


def prepare_more_seeds(
    experiment: Experiment, config: ConfigSource, overrides: Overrides, seeds: int
) -> Experiment:
    """`config` and `overrides` are those that gave the experiment."""
    own = experiment.plan.config
    if type(seeds) is not int or seeds <= own.seeds:
        raise InputError(
            f"{experiment.name} has {own.seeds:,} seeds, so more seeds must be a number above that."
        )
    larger = prepare(
        config, experiment.folder, {**parse_overrides(overrides), "seeds": seeds}, MORE_SEEDS_FOLDER
    )
    larger.plan.config.title = f"{own.title}, with {seeds:,} seeds"
    return larger


def run_arguments(
    config: FilePath, changes: Mapping[str, Any] | None = None, out: FilePath | None = None
) -> str:
    """What follows `selearn run` in the command that gives this run, whichever interface is in use."""
    words = [fspath(config)]
    for key, value in (changes or {}).items():
        words += [flag_name("set"), f"{key}={json.dumps(value, ensure_ascii=False)}"]
    if out is not None:
        words += [flag_name("out"), fspath(out)]
    return shlex.join(words)


def forecast(experiment: Experiment, fresh: bool = False) -> Forecast:
    """What a run would do. Nothing is added to its folder."""
    ledger = Ledger(experiment.plan)
    if (experiment.folder / STORE_FILE).exists() and not fresh:
        with open_store(experiment.folder, read_only=True) as store:
            for records in store.records():
                ledger.adopt(records, store.predictions)
    ledger.count_unscored_as_done()
    return Forecast(len(ledger.done), int(ledger.done.sum()), estimate_seconds(ledger))


@dataclass
class Session:
    """Runs experiments one after another. A trial that several of them have is run once."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = True
    fresh: bool = False
    workers: LocalWorkers | None = None  # kept from one experiment to the next; otherwise each starts its own
    _finished: list[Ledger] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.jobs = count_jobs(self.jobs)

    def run(self, experiment: Experiment) -> "Results":
        from selearn.api.results import write_results  # with scipy, for which a refusal should not wait

        folder, plan = experiment.folder, experiment.plan
        started, ledger = perf_counter(), Ledger(plan)
        folder.mkdir(parents=True, exist_ok=True)
        with open_store(folder) as store:
            self._resume(folder, ledger, store)
            for remark in (*plan.remarks, *experiment.notes):
                self._say(remark)
            if rescored := rescore(ledger, store, self._say):
                self._say(
                    f"{experiment.name}: measured {rescored:,} trials anew from their stored predictions."
                )
            stored, pending = int(ledger.done.sum()), len(ledger.pending())
            self._say(f"{experiment.name}: {plan.n_trials:,} trials, {stored:,} of them done before.")
            trial_seconds = self._work(experiment.name, ledger, store) if pending else 0.0
            timings = {
                "trials_run": pending,
                "trials_reused": stored,
                "trial_seconds": round(trial_seconds, 3),
                "seconds": round(perf_counter() - started, 3),
            }
            try:
                if not ledger.done.any():
                    raise TrialsFailed(f"{experiment.name}: {ledger.failure_report()}")
                results = write_results(folder, experiment.source, ledger, store, timings, self._say)
                if ledger.failures:
                    written = f"The tables in {folder} mark where trials failed."
                    raise TrialsFailed(f"{experiment.name}: {ledger.failure_report()}\n{written}", results)
                return results
            finally:
                self._finished.append(ledger)
                if len(single_use := plan.cells["key"][~plan.cells["is_reusable"]]):
                    store.forget(single_use)

    def _resume(self, folder: Path, ledger: Ledger, store: Store) -> None:
        """Enter the trials that the store holds, and those that this session's earlier experiments ran."""
        if self.fresh:  # for good, or resuming this run after Ctrl-C would bring them back
            store.forget(ledger.plan.cells["key"])
        for records in store.records():
            ledger.adopt(records, store.predictions)
        if store.drop_damaged():
            self._say(f"{folder / STORE_FILE} was damaged. The trials that it lost are run again.")
        for earlier in self._finished:
            for records in earlier.records(np.flatnonzero(earlier.done)):
                store.add(ledger.records(ledger.adopt(records, store.predictions)))

    def _work(self, name: str, ledger: Ledger, store: Store) -> float:
        with (
            nullcontext(self.workers) if self.workers else LocalWorkers(self.jobs) as workers,
            progress_bar(name, int(ledger.done.sum()), len(ledger.done), self.progress) as advance,
        ):
            try:
                return run_trials(ledger, store, self.scheduler or workers, advance, self._say)
            except KeyboardInterrupt:
                again = f"without {option('fresh')} " * self.fresh
                self._say(f"{name}: stopped. The finished trials are kept; run it again {again}to go on.")
                raise

    def _say(self, text: str) -> None:
        if self.progress:
            say(text)
