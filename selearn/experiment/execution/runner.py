"""Running a plan's pending trials, here or on a cluster, or forecasting how long that will take."""

import pickle
from collections import Counter
from collections.abc import Callable
from time import perf_counter

import numpy as np

from selearn.experiment.execution.cluster import run_on_dask
from selearn.experiment.execution.dispatcher import Dispatcher
from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.execution.workers import LocalWorkers, run_here
from selearn.experiment.storage.store import Store
from selearn.experiment.trials.learners import all_settings
from selearn.experiment.trials.trial import Batch, Group, Outcome, code_version, find_parts, run_batch
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import kind_of
from selearn.stages.user_code import CannotSend
from selearn.stages.user_code.part import warning_report

_SAMPLE_SECONDS, _SAMPLE_PASSES = 2.0, 5


def run_trials(
    ledger: Ledger,
    store: Store,
    workers: LocalWorkers | str,
    advance: Callable[[int], None],
    say: Callable[[str], None],
) -> float:
    """`workers` may be the address of a Dask scheduler. Return the seconds that the workers spent."""
    heard = Counter[str]()

    def record(outcome: Outcome) -> None:
        store.add(ledger.enter(outcome), [*outcome.predictions, *outcome.outputs.values()])
        heard.update(outcome.warnings)
        advance(outcome.tried)

    dispatcher = Dispatcher(ledger.plan, ledger.pending(), record)
    _dispatch(dispatcher, workers, say)
    if heard:
        say(warning_report(heard))
    return dispatcher.trial_seconds


def _dispatch(dispatcher: Dispatcher, workers: LocalWorkers | str, say: Callable[[str], None]) -> None:
    if not isinstance(workers, str) and workers.count == 1:
        run_here(dispatcher)
        return
    parts = find_parts(dispatcher.groups)
    try:
        pickle.dumps(parts)
    except CannotSend as refusal:
        if isinstance(workers, str):
            raise
        say(f"{refusal} Until then, the trials run one at a time.")
        run_here(dispatcher)
    else:
        if isinstance(workers, str):
            run_on_dask(dispatcher, workers, say)
        else:  # other people's code may crash its process, or be deaf to Ctrl-C for minutes
            workers.run(dispatcher, _learner_modules(dispatcher.groups), apart=bool(parts))


def _learner_modules(groups: list[Group]) -> list[str]:
    learners = {learner for group in groups for learner in group.learners}
    kinds = {kind_of(settings) for learner in learners for settings in all_settings(learner)}
    return sorted({f"selearn.learners.{LEARNERS[kind].module}" for kind in kinds - {"majority"}})


def estimate_seconds(ledger: Ledger) -> float:
    """One worker's time for the pending trials, from timing a few of each learner. Nothing is stored."""
    plan, pending = ledger.plan, ledger.pending()
    random = np.random.default_rng(0)
    strata = []  # a group, a learner, and their pending trials
    for at, trials in enumerate(np.split(pending, np.searchsorted(pending, plan.starts[1:-1]))):
        learners = (trials - plan.starts[at]) % len(plan.groups[at].learners)
        order = np.argsort(learners, kind="stable")
        found, firsts = np.unique(learners[order], return_index=True)
        strata += [(at, *pair) for pair in zip(found, np.split(trials[order], firsts[1:]), strict=False)]

    timings: dict[int, list[float]] = {}
    warm: set[str] = set()
    spent = 0.0
    for stratum in np.tile(random.permutation(len(strata)), _SAMPLE_PASSES).tolist():
        at, learner, trials = strata[stratum]
        kind = plan.groups[at].learners[learner].kind
        if spent > _SAMPLE_SECONDS and kind in warm:
            continue
        batch = Batch(plan.groups[at], plan.starts[at], random.choice(trials, 1), 0, code_version())
        if kind not in warm:  # the first fit of a kind imports and compiles
            run_batch(batch)
            warm.add(kind)
        started = perf_counter()
        timings.setdefault(stratum, []).append(run_batch(batch).learner_seconds)
        spent += perf_counter() - started

    kinds = [plan.groups[at].learners[learner].kind for at, learner, _ in strata]
    means = {stratum: np.mean(found) for stratum, found in timings.items()}
    usual = {kind: np.mean([mean for at, mean in means.items() if kinds[at] == kind]) for kind in warm}
    return float(sum(len(each[2]) * means.get(at, usual[kinds[at]]) for at, each in enumerate(strata)))
