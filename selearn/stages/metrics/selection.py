"""The metrics that a config asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from selearn.errors import InputError, suggest
from selearn.stages.metrics.built_in import ALWAYS, BUILT_IN, PER_CLASS, per_class_metrics
from selearn.stages.metrics.metric import Evaluation, Metric, MetricColumn, RelativeMetric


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
                f"metrics: {self.relative[0].column.name} sets each trial against the same trial without "
                "noise, and this config has none. Add 0 to `noise`, as in `noise: [0, 0.2]`, and to every "
                "rate in `class_noise`."
            )


def make_metrics(
    specs: Sequence[Any], classes: Sequence[Any], folder: Path = Path(), *, weighted: bool = False
) -> Metrics:
    """The metrics that `specs` name, and those that every run has. The first of them leads the reports.

    specs: the entries of a config's `metrics`. A user's file is relative to `folder`.
    weighted: whether the test rows have weights.
    """
    chosen: dict[str, Metric | RelativeMetric] = {}
    remarks: list[str] = []
    requested: set[str] = set()
    for at, spec in enumerate((*specs, *ALWAYS)):
        for metric in _built_in(spec, classes):
            chosen.setdefault(metric.column.name, metric)
            requested |= {metric.column.name} if at < len(specs) else set()
    # In a fixed order, so that choosing another leading metric changes no trial.
    ordered = [chosen[name] for name in (*ALWAYS, *sorted(chosen.keys() - ALWAYS))]
    return Metrics(
        [metric for metric in ordered if isinstance(metric, Metric)],
        [metric for metric in ordered if isinstance(metric, RelativeMetric)],
        [metric.column._replace(requested=name in requested) for name, metric in chosen.items()],
        remarks,
    )


def merge_columns(of_problems: Iterable[Metrics]) -> list[MetricColumn]:
    """The columns of a run whose problems may have different classes."""
    columns: dict[str, MetricColumn] = {}
    for metrics in of_problems:
        for column in metrics.columns:
            columns.setdefault(column.name, column)
    return list(columns.values())


def _built_in(name: str, classes: Sequence[Any]) -> Sequence[Metric | RelativeMetric]:
    if name in BUILT_IN:
        return [BUILT_IN[name]]
    family = name.partition("_")[0]
    if family not in PER_CLASS:
        raise InputError(f"metrics: there is no metric {name!r}. {suggest(name, [*BUILT_IN, *PER_CLASS])}")
    return per_class_metrics(family, classes)
