"""The built-in metrics. Each equals scikit-learn's where that has one, and is NaN where it is undefined.

A new one is a function of an `Evaluation`, and an entry in `_METRICS`.
"""

from collections.abc import Sequence
from functools import partial
from math import nan
from typing import Any

import numpy as np

from selearn.stages.metrics.metric import Evaluation, Metric, MetricColumn, RelativeMetric
from selearn.stages.metrics.ranking import Ranking, area_under_curve

CALIBRATION_BINS = 10
_LEAST_PROBABILITY = np.finfo(np.float64).eps


def error(evaluation: Evaluation) -> float:
    missed = sum(evaluation.missed)
    return _ratio(missed, missed + sum(evaluation.hit))


def accuracy(evaluation: Evaluation) -> float:
    return 100 * (1 - error(evaluation))


def balanced_error(evaluation: Evaluation) -> float:
    """The mean error over the classes that the test rows have."""
    pairs = zip(evaluation.hit, evaluation.missed, strict=True)
    errors = [missed / (hit + missed) for hit, missed in pairs if hit or missed]
    return _ratio(sum(errors), len(errors))


def recall(evaluation: Evaluation, label: int) -> float:
    return _ratio(evaluation.hit[label], evaluation.actual[label])


def precision(evaluation: Evaluation, label: int) -> float:
    """Zero for a class that occurs but is never predicted, since leaving it out would flatter the mean."""
    actual, predicted = evaluation.actual[label], evaluation.predicted[label]
    if not predicted:
        return 0.0 if actual else nan
    return evaluation.hit[label] / predicted


def macro_f1(evaluation: Evaluation) -> float:
    """The mean F1 over the classes that occur or are predicted."""
    counts = zip(evaluation.actual, evaluation.predicted, evaluation.hit, strict=True)
    scores = [2 * hit / (actual + predicted) for actual, predicted, hit in counts if actual or predicted]
    return _ratio(sum(scores), len(scores))


def auc(evaluation: Evaluation) -> float:
    """The area under the ROC curve: the mean over the test rows' classes of each against the rest."""
    present = [label for label, weight in enumerate(evaluation.actual) if weight]
    if len(present) < 2:
        return nan
    probabilities, weights = _probabilities(evaluation), evaluation.weights
    # Of two classes, each has the other's area.
    labels = present[1:] if len(evaluation.classes) == 2 else present
    areas = [area_under_curve(probabilities[:, at], evaluation.truth == at, weights) for at in labels]
    return sum(areas) / len(areas)


def log_loss(evaluation: Evaluation) -> float:
    of_truth = _probabilities(evaluation)[np.arange(len(evaluation.truth)), evaluation.truth]
    return _mean(-np.log(of_truth.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)), evaluation)


def brier(evaluation: Evaluation) -> float:
    """The squared error summed over classes. By convention it is halved where there are two."""
    residuals = _probabilities(evaluation).copy()
    residuals[np.arange(len(residuals)), evaluation.truth] -= 1
    return _mean((residuals**2).sum(axis=1), evaluation) / (2 if len(evaluation.classes) == 2 else 1)


def calibration_error(evaluation: Evaluation) -> float:
    """The expected calibration error of the most probable class, in bins of equal width."""
    probabilities, weights = _probabilities(evaluation), _weights(evaluation)
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == evaluation.truth
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidence)
    gaps = np.bincount(bins, weights * (confidence - is_right))
    return _ratio(np.abs(gaps).sum(), weights.sum())


def label_error(evaluation: Evaluation) -> float:
    """The share of the training labels that are wrong, before any filter."""
    return nan if (is_wrong := evaluation.mislabelled) is None else _ratio(is_wrong.sum(), len(is_wrong))


def filter_precision(evaluation: Evaluation) -> float:
    return _share_of(evaluation.flagged, evaluation.mislabelled)


def filter_recall(evaluation: Evaluation) -> float:
    return _share_of(evaluation.mislabelled, evaluation.flagged)


def filter_ap(evaluation: Evaluation) -> float:
    return ranking.average_precision if (ranking := _filter_ranking(evaluation)) else nan


def filter_auc(evaluation: Evaluation) -> float:
    return ranking.auc if (ranking := _filter_ranking(evaluation)) else nan


def relative_loss_of_accuracy(errors: np.ndarray, noise_free: np.ndarray) -> np.ndarray:
    """(A0 - A) / A0, where A is the accuracy, and A0 is the accuracy without noise."""
    return equalised_loss_of_accuracy(errors - noise_free, noise_free)


def equalised_loss_of_accuracy(errors: np.ndarray, noise_free: np.ndarray) -> np.ndarray:
    """(1 - A) / A0, which unlike the relative loss does not favour a learner that is poor to begin with."""
    return errors / np.where(noise_free < 1, 1 - noise_free, nan)


def _filter_ranking(evaluation: Evaluation) -> Ranking | None:
    if evaluation.scores is None or evaluation.mislabelled is None or not len(evaluation.scores):
        return None
    return Ranking.of(evaluation.scores, evaluation.mislabelled, np.ones(len(evaluation.scores)))


def _share_of(rows: np.ndarray | None, marked: np.ndarray | None) -> float:
    if rows is None or marked is None:
        return nan
    return _ratio((rows & marked).sum(), rows.sum())


def _probabilities(evaluation: Evaluation) -> np.ndarray:
    return np.asarray(evaluation.probabilities, dtype=np.float64)


def _weights(evaluation: Evaluation) -> np.ndarray:
    return np.ones(len(evaluation.truth)) if evaluation.weights is None else evaluation.weights


def _mean(values: np.ndarray, evaluation: Evaluation) -> float:
    weights = _weights(evaluation)
    return _ratio((values * weights).sum(), weights.sum())


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else nan


_loss = partial(MetricColumn, higher_is_better=False)
_score = partial(MetricColumn, higher_is_better=True)

_METRICS: list[Metric | RelativeMetric] = [
    Metric(_loss("error", "error"), error),
    Metric(_loss("balanced_error", "balanced error"), balanced_error),
    Metric(_score("accuracy", "accuracy (%)"), accuracy),
    Metric(_score("macro_f1", "macro-F1"), macro_f1),
    Metric(_score("auc", "AUC"), auc, needs_probabilities=True),
    Metric(_loss("log_loss", "log loss"), log_loss, needs_probabilities=True),
    Metric(_loss("brier", "Brier score"), brier, needs_probabilities=True),
    Metric(_loss("calibration_error", "calibration error"), calibration_error, needs_probabilities=True),
    Metric(_loss("label_error", "label error"), label_error),
    Metric(_score("filter_precision", "filter precision"), filter_precision),
    Metric(_score("filter_recall", "filter recall"), filter_recall),
    Metric(_score("filter_ap", "filter average precision"), filter_ap),
    Metric(_score("filter_auc", "filter AUC"), filter_auc),
    RelativeMetric(_loss("rla", "relative loss of accuracy"), relative_loss_of_accuracy),
    RelativeMetric(_loss("ela", "equalised loss of accuracy"), equalised_loss_of_accuracy),
]
BUILT_IN = {metric.column.name: metric for metric in _METRICS}
PER_CLASS = {"recall": recall, "precision": precision}
ALWAYS = ("error", "balanced_error")
ERROR, BALANCED_ERROR = (BUILT_IN[name].column for name in ALWAYS)

IMPROVEMENT = "_improvement"  # after a metric's name: how much better a challenger is than the baseline
# What summary.csv, comparison.csv and ranks.csv add to a metric's name.
SUFFIXES = (
    *("_low", "_high", "_std", IMPROVEMENT, "_wins", "_ties", "_losses"),
    *("_p_value", "_p_holm", "_mean_rank", "_datasets", "_p_friedman", "_critical_difference"),
)


def per_class_metrics(family: str, classes: Sequence[Any]) -> list[Metric]:
    """`recall_CLASS` or `precision_CLASS` for each class."""
    metrics = []
    taken = {f"{value}{suffix}" for value in classes for suffix in SUFFIXES}
    for label, value in enumerate(classes):
        name = f"{family}_{value}"
        # The class "medium_high" must not take the column in which the interval of "medium" ends.
        name += "_" * (str(value) in taken)
        column = _score(name, f"{family} of {value}", per_class=family)
        metrics.append(Metric(column, partial(PER_CLASS[family], label=label)))
    return metrics
