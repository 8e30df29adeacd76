"""What is special about each measure of a run, declared once for its analysis, claims, tables and figures.

A *measure* is a metric, a fact about the models such as their size, or one of the `RATIOS`. Every metric
takes the same path, which asks `traits_of` where they differ. A user's own metric has the default traits.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selearn.analysis.within_dataset import Domain, mean_draws, std_draws
from selearn.errors import InputError
from selearn.experiment.config.claims import SHARES
from selearn.experiment.storage.run_folder import INFO_FILE, Run
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import IMPROVEMENT

Pair = tuple[np.ndarray, np.ndarray]  # the baseline's values, and the challengers'
ANY_VALUE, SHARE_DOMAIN, SPREAD = Domain(), Domain(0, 1), Domain(0, is_log=True, is_spread=True)


@dataclass(frozen=True)
class Traits:
    domain: Domain = ANY_VALUE
    # The largest difference that is too small to matter: one point of a share or a percentage.
    # What is small in any other measure is for its user to say.
    negligible: float | None = None
    # What a value is multiplied by to be shown as a percentage. None if it is shown as it is.
    to_percent: int | None = None
    # Every run has one standard metric, and reports it in full whichever metric leads. Its columns come
    # first and have the plain names, such as `wins`, and its standard deviation has an interval.
    is_standard: bool = False
    # Whether it is a share of the test rows, so that one test set gives it an interval and a test.
    counts_rows: bool = False
    # The metric of which this is 100 * (1 - value). Claims can then name it although the run lacks it.
    complement_of: str | None = None


class Ratio(NamedTuple):
    """Rymon's kind of comparison: a ratio of two learners' means, and not a mean of ratios.

    A reduction is 100 * (baseline - learner) / learner. Any other ratio is learner / baseline.
    """

    column: str  # of the trials
    label: str
    is_reduction: bool = True
    of_spread: bool = False  # whether it compares standard deviations over seeds in place of means

    @property
    def traits(self) -> Traits:
        domain = Domain(-100 if self.is_reduction else 0, is_log=True, is_spread=self.of_spread)
        return Traits(domain, negligible=1, to_percent=1) if self.is_reduction else Traits(domain)


RATIOS = {
    "error_reduction": Ratio("error", "error reduction"),
    "std_reduction": Ratio("error", "STD reduction", of_spread=True),
    "size_ratio": Ratio("size", "size ratio", is_reduction=False),
    "balanced_error_reduction": Ratio("balanced_error", "balanced-error reduction"),
}
_TRAITS = {
    **dict.fromkeys(SHARES, Traits(SHARE_DOMAIN, negligible=0.01)),  # unless they have an entry below
    **dict.fromkeys(("size", "nodes", "log_loss", "brier"), Traits(Domain(0))),
    **{name: ratio.traits for name, ratio in RATIOS.items()},
    "error": Traits(SHARE_DOMAIN, negligible=0.01, to_percent=100, is_standard=True, counts_rows=True),
    "balanced_error": Traits(SHARE_DOMAIN, negligible=0.01, to_percent=100),
    "label_error": Traits(SHARE_DOMAIN, negligible=0.01, to_percent=100),
    "accuracy": Traits(Domain(0, 100), negligible=1, to_percent=1, complement_of="error"),
    "bias": Traits(SHARE_DOMAIN, negligible=0.01, to_percent=100),
    "variance": Traits(Domain(-1, 1), negligible=0.01, to_percent=100),
}


def traits_of(measure: str | MetricColumn) -> Traits:
    """The recalls of all classes have the same traits, and so have their precisions."""
    name = measure if isinstance(measure, str) else measure.per_class or measure.name
    return _TRAITS.get(name, Traits())


def ratios_of(*columns: str) -> dict[str, Ratio]:
    return {name: ratio for name, ratio in RATIOS.items() if ratio.column in columns}


def derived_from(measure: str) -> str | None:
    """The column of the trials that a ratio or a complement is made of. None for any other measure."""
    return RATIOS[measure].column if measure in RATIOS else traits_of(measure).complement_of


def counted_measures() -> dict[str, str]:
    """The measures whose mean has an interval over the rows of one test set, and the metric behind each."""
    metrics = [name for name, traits in _TRAITS.items() if traits.counts_rows]
    return {
        **{name: name for name in metrics},
        **{name: metric for name in _TRAITS for metric in metrics if _TRAITS[name].complement_of == metric},
        **{name + IMPROVEMENT: name for name in metrics},
    }


def improvement(metric: MetricColumn, baseline: np.ndarray, challenger: np.ndarray) -> np.ndarray:
    """The difference, with the sign that makes it positive where the challenger is the better."""
    return challenger - baseline if metric.higher_is_better else baseline - challenger


def ratio_draws(ratio: Ratio, values: Pair) -> np.ndarray:
    """The jackknife's draws, from the values of the ratio's column."""
    # Adding 0 * the other's value leaves out the units that only one of the two finished.
    unpaired = 0 * (values[0] + values[1])
    draws_of = std_draws if ratio.of_spread else mean_draws
    baseline, learner = (draws_of(side + unpaired) for side in values)
    with np.errstate(divide="ignore", invalid="ignore"):
        return 100 * (baseline - learner) / learner if ratio.is_reduction else learner / baseline


def metrics_of(run: Run) -> list[MetricColumn]:
    """As run.json describes them, with the leading one first. No user's code is loaded for this."""
    try:
        metrics = [MetricColumn(**entry) for entry in run.info["metrics"]]
        is_sound = any(map(is_standard, metrics)) and {metric.name for metric in metrics} <= set(run.trials)
    except TypeError:
        is_sound = False
    if not is_sound:
        raise InputError(f"{run.folder} is damaged: the metrics in {INFO_FILE} are not those of its trials.")
    return metrics


def is_standard(metric: MetricColumn) -> bool:
    return traits_of(metric).is_standard


def column_of(metric: MetricColumn, statistic: str) -> str:
    """Such as `auc_wins`, or `wins` for the standard metric."""
    return statistic if is_standard(metric) else f"{metric.name}_{statistic}"


def families(metrics: Iterable[MetricColumn]) -> list[list[MetricColumn]]:
    """Each metric alone, except that the recalls of all classes go together, and so do their precisions."""
    found: dict[str, list[MetricColumn]] = {}
    for metric in metrics:
        found.setdefault(metric.per_class or metric.name, []).append(metric)
    return list(found.values())


def heading_of(family: Sequence[MetricColumn]) -> str:
    label = f"{family[0].per_class} by class" if len(family) > 1 else family[0].label
    return label[:1].upper() + label[1:]
