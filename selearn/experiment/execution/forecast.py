"""How long the pending trials should take, for `--dry-run`."""

from time import perf_counter

import numpy as np

from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.execution.trial import Batch, code_version, run_batch

_SAMPLE_SECONDS, _SAMPLE_PASSES = 2.0, 5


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
