"""The metrics and other measures of a run. Tables and claims both use these."""

from collections.abc import Iterable, Sequence

import numpy as np

from selearn.analysis.within_dataset import Domain, mean_draws, std_draws
from selearn.errors import InputError
from selearn.experiment.config.claims import SHARES
from selearn.experiment.storage.results import INFO_FILE, Run
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import BALANCED_ERROR, ERROR

Pair = tuple[np.ndarray, np.ndarray]  # the baseline's values, and the challengers'
# Rymon's kind of comparison: a ratio of means, not a mean of ratios. Each has the column that it is made of.
RATIOS = {
    "error_reduction": ERROR.name,
    "std_reduction": ERROR.name,
    "size_ratio": "size",
    "balanced_error_reduction": BALANCED_ERROR.name,
}
_REDUCTIONS = ("error_reduction", "balanced_error_reduction")
SPREAD = Domain(0, is_log=True, is_spread=True)
_DOMAINS = {
    **dict.fromkeys(SHARES, Domain(0, 1)),
    **dict.fromkeys(("size", "nodes", "log_loss", "brier"), Domain(0)),
    **dict.fromkeys(_REDUCTIONS, Domain(-100, is_log=True)),
    "variance": Domain(-1, 1),
    "accuracy": Domain(0, 100),
    "std_reduction": SPREAD._replace(least=-100),
    "size_ratio": Domain(0, is_log=True),
}
_ONE_POINT = dict.fromkeys(SHARES, 0.01) | dict.fromkeys((*_REDUCTIONS, "std_reduction", "accuracy"), 1)


def domain_of(measure: str | MetricColumn) -> Domain:
    """Nothing is known of a user's own metric."""
    return _DOMAINS.get(_family(measure), Domain())


def negligible_difference(measure: str | MetricColumn) -> float | None:
    """One point, for a share or a percentage. What is small in any other measure is for its user to say."""
    return _ONE_POINT.get(_family(measure))


def improvement(metric: MetricColumn, baseline: np.ndarray, challenger: np.ndarray) -> np.ndarray:
    """The difference, with the sign that makes it positive where the challenger is the better."""
    return challenger - baseline if metric.higher_is_better else baseline - challenger


def ratio_draws(measure: str, values: Pair) -> np.ndarray:
    """One of RATIOS, from the values of its column."""
    # Adding 0 * the other's value leaves out the units that only one of the two finished.
    unpaired = 0 * (values[0] + values[1])
    old, new = ((std_draws if measure == "std_reduction" else mean_draws)(side + unpaired) for side in values)
    with np.errstate(divide="ignore", invalid="ignore"):
        return new / old if measure == "size_ratio" else 100 * (old - new) / new


def _family(measure: str | MetricColumn) -> str:
    return measure if isinstance(measure, str) else measure.per_class or measure.name


def metrics_of(run: Run) -> list[MetricColumn]:
    """The leading metric comes first. A run of version 0.1.0 has only the error."""
    try:
        metrics = [MetricColumn(**entry) for entry in run.info.get("metrics", [ERROR._asdict()])]
        names = {metric.name for metric in metrics}
        is_sound = ERROR.name in names and names <= set(run.trials)
    except TypeError:
        is_sound = False
    if not is_sound:
        raise InputError(f"{run.folder} is damaged: the metrics in {INFO_FILE} are not those of its trials.")
    return metrics


def column_of(metric: MetricColumn, statistic: str) -> str:
    """Such as `auc_wins`. The error's statistics have the plain names, whichever metric leads."""
    return statistic if metric.name == ERROR.name else f"{metric.name}_{statistic}"


def families(metrics: Iterable[MetricColumn]) -> list[list[MetricColumn]]:
    """Each metric alone, except that the recalls of all classes go together, and so do their precisions."""
    found: dict[str, list[MetricColumn]] = {}
    for metric in metrics:
        found.setdefault(metric.per_class or metric.name, []).append(metric)
    return list(found.values())


def heading_of(family: Sequence[MetricColumn]) -> str:
    label = f"{family[0].per_class} by class" if len(family) > 1 else family[0].label
    return label[:1].upper() + label[1:]
