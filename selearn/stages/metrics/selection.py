"""The metrics that a config asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from selearn.errors import InputError, suggest
from selearn.stages.metrics.formulas import (
    ALWAYS,
    BUILT_IN,
    IMPROVEMENT,
    PER_CLASS,
    SUFFIXES,
    per_class_metrics,
)
from selearn.stages.metrics.metric import Evaluation, Metric, MetricColumn, RelativeMetric
from selearn.stages.metrics.user_metric import user_metric

_TAKEN = {  # by the other columns and the figures of a run
    *("seed", "fold", "learner", "size", "complete", "nodes", "n_train", "n_test", "wrong_labels", "bias"),
    *("variance", "n", "partial", "baseline", "error_reduction", "std_reduction", "size_ratio", "wins"),
    *("ties", "losses", "p_value", "p_holm", "datasets", "mean_rank", "fit_seconds", "predict_seconds"),
    *("bias_influence", "balanced_error_reduction", "balanced_comparison", "critical_difference"),
    *("p_friedman", "critical_difference_by_setting", "failed", "left_out"),
    *("errors", "comparison", "ranks", "means", "bias_variance"),
}
_RENAME = "Give the metric another, as in {function: mine.py:score, name: my_score}."


@dataclass(frozen=True, eq=False)
class Metrics:
    """The metrics of one problem."""

    measured: list[Metric]  # in every trial: error, balanced error, and then the others
    relative: list[RelativeMetric]  # derived once all the trials are done
    columns: list[MetricColumn]  # of both kinds, the leading one first
    remarks: list[str]  # what the user should be told as the run starts

    @property
    def names(self) -> list[str]:
        """The column of each value that `measure` returns."""
        return [metric.column.name for metric in self.measured]

    @property
    def needs_probabilities(self) -> bool:
        return any(metric.needs_probabilities for metric in self.measured)

    @property
    def identity(self) -> str | None:
        """What `measure` computes, apart from selearn's own code. None if that cannot be told."""
        if any(metric.identity is None for metric in self.measured):
            return None
        return repr([(metric.column.name, metric.identity) for metric in self.measured])

    def measure(self, evaluation: Evaluation) -> list[float]:
        """A metric that needs probabilities is NaN for a learner that gives none."""
        lacking = evaluation.probabilities is None
        return [
            nan if lacking and metric.needs_probabilities else metric.compute(evaluation)
            for metric in self.measured
        ]

    def derive(self, errors: np.ndarray, noise_free: np.ndarray) -> dict[str, np.ndarray]:
        """The relative metrics, from each trial's error and that of the same trial without noise."""
        return {metric.column.name: metric.compute(errors, noise_free) for metric in self.relative}

    def check_noise_free(self, has_noise_free_trials: bool) -> None:
        if self.relative and not has_noise_free_trials:
            raise InputError(
                f"{self.relative[0].column.name} sets each trial against the same trial without "
                "noise, and this config has none. Add 0 to `noise`, as in `noise: [0, 0.2]`, and to every "
                "rate in `class_noise`.",
                key="metrics",
            )


def make_metrics(
    specs: Sequence[Any], classes: Sequence[Any], folder: Path = Path(), *, weighted: bool = False
) -> Metrics:
    """The metrics that `specs` name, and those that every run has. The first of them leads the reports.

    specs: the entries of a config's `metrics`. A user's file is relative to `folder`.
    weighted: whether the test rows have weights.
    """
    try:
        asked = [_metrics_for(spec, classes, folder, weighted) for spec in specs]
        named = [metric for metrics, _ in asked for metric in metrics]
        chosen = _by_name([*named, *(BUILT_IN[name] for name in ALWAYS)])
    except InputError as error:
        raise InputError(str(error), key="metrics") from None
    requested = {metric.column.name for metric in named}
    # In a fixed order, so that choosing another leading metric changes no trial.
    ordered = [chosen[name] for name in (*ALWAYS, *sorted(chosen.keys() - ALWAYS))]
    return Metrics(
        [metric for metric in ordered if isinstance(metric, Metric)],
        [metric for metric in ordered if isinstance(metric, RelativeMetric)],
        [metric.column._replace(requested=name in requested) for name, metric in chosen.items()],
        [remark for _, remarks in asked for remark in remarks],
    )


def merge_columns(of_problems: Iterable[Metrics]) -> list[MetricColumn]:
    """The columns of a run whose problems may have different classes."""
    columns: dict[str, MetricColumn] = {}
    for metrics in of_problems:
        for column in metrics.columns:
            columns.setdefault(column.name, column)
    return list(columns.values())


def _metrics_for(
    spec: Any, classes: Sequence[Any], folder: Path, weighted: bool
) -> tuple[Sequence[Metric | RelativeMetric], list[str]]:
    """The metrics that one entry of a config stands for, and remarks on them."""
    if isinstance(spec, str):
        if spec in BUILT_IN:
            return [BUILT_IN[spec]], []
        family = spec.partition("_")[0]
        of_classes = per_class_metrics(family, classes) if family in PER_CLASS else []
        if chosen := [metric for metric in of_classes if spec in (family, metric.column.name)]:
            return chosen, []
        if "." not in spec and ":" not in spec:
            names = [metric.column.name for metric in of_classes] or [*BUILT_IN, *PER_CLASS]
            advice = f"{suggest(spec, names)} For one of your own, write file.py:name."
            raise InputError(f"there is no metric {spec!r}. {advice}")
    metric, remarks = user_metric(spec, classes, folder, weighted)
    return [metric], remarks


def _by_name(metrics: Sequence[Metric | RelativeMetric]) -> dict[str, Metric | RelativeMetric]:
    """Without repeats. A user's metric must not take a name that the results have for something else."""
    own = [metric.column.name for metric in metrics if isinstance(metric, Metric) and metric.part]
    names = [metric.column.name for metric in metrics]
    derived = {name + suffix for name in (*names, *_TAKEN) for suffix in SUFFIXES}
    for name in own:
        if names.count(name) > 1 or name in _TAKEN or name in derived or name.endswith(IMPROVEMENT):
            raise InputError(f"the results use the name {name!r} for something else. {_RENAME}")
        if not name.isidentifier():
            raise InputError(f"the name {name!r} is not one word of letters, digits and _. {_RENAME}")
    return {metric.column.name: metric for metric in metrics}
