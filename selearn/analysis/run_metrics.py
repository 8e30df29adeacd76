"""The metrics of a finished run, as its run.json describes them. No user's code is loaded for this."""

from collections.abc import Iterable, Sequence

from selearn.errors import InputError
from selearn.experiment.storage.results import INFO_FILE, Run
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.built_in import ERROR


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
