"""Running a plan's pending trials, here or on a cluster, and storing each batch as it comes back."""

import pickle
from collections import Counter
from collections.abc import Callable

from selearn.experiment.execution.cluster import run_on_dask
from selearn.experiment.execution.dispatcher import Dispatcher
from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.execution.sending import find_parts
from selearn.experiment.execution.trial import Group, Outcome
from selearn.experiment.execution.workers import LocalWorkers, run_here
from selearn.experiment.planning.learner_spec import all_settings
from selearn.experiment.storage.store import Store
from selearn.learners.registry import LEARNERS, kind_of
from selearn.stages.user_code import CannotSend
from selearn.stages.user_code.hearing import warning_report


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
        store.add(ledger.enter(outcome), outcome.predictions)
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
