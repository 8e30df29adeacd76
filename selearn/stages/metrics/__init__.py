"""Metrics: the numbers that say how well a trial went."""

from selearn.stages.metrics.metric import Evaluation, Metric, MetricColumn
from selearn.stages.metrics.selection import Metrics, make_metrics, merge_columns

__all__ = ["Evaluation", "Metric", "MetricColumn", "Metrics", "make_metrics", "merge_columns"]
