"""Computing a config's new metrics from the predictions that its stored trials kept, without any fit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from selearn.experiment.execution.ledger import Ledger
from selearn.experiment.storage.store import Store
from selearn.experiment.trials.predictions import Predictions
from selearn.experiment.trials.trial import Group, Outcome
from selearn.stages.metrics import Metrics
from selearn.stages.user_code.part import counting_warnings, warning_report

_BATCH_TRIALS = 2000  # that are stored at once


def rescore(ledger: Ledger, store: Store, say: Callable[[str], None]) -> int:
    """Return how many trials that completed. One whose predictions are lost stays pending."""
    heard, count = Counter[str](), 0
    for group, lacking, trials in ledger.unscored():
        metrics = replace(group.metrics, measured=lacking)
        for batch in np.array_split(trials, ceil(len(trials) / _BATCH_TRIALS)):
            with counting_warnings(heard):
                outcome = _score(group, metrics, batch, ledger.checksums[batch], store)
            store.add(ledger.enter_scores(outcome, metrics.names))
            count += len(outcome.trials)
    if heard:
        say(warning_report(heard))
    return count


def _score(group: Group, metrics: Metrics, trials: np.ndarray, keys: np.ndarray, store: Store) -> Outcome:
    outcome, fixed, classes = Outcome(), group.problem.fixed, group.problem.classes
    weights = None if fixed is None else fixed.tested.weights
    for trial, key in zip(trials.tolist(), keys.tolist(), strict=True):
        if (data := store.predictions(key)) is None:
            continue
        try:
            outcome.values += metrics.measure(Predictions.from_bytes(data).evaluation(classes, weights))
        except (Exception, SystemExit) as error:
            outcome.fail(trial, error)
        else:
            outcome.trials.append(trial)
    return outcome
