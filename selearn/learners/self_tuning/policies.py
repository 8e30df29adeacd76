"""The self-tuning learner's parts, each alone, as policies of the SE-tree."""

import math
import time
from collections.abc import Callable
from functools import partial

from selearn.data.table import Table
from selearn.learners.self_tuning.blending import blend
from selearn.learners.self_tuning.fit_context import Bounds, FitContext
from selearn.learners.settings import SETreeSettings
from selearn.models.rules import RuleSet


def _fit_policy(name: str, table: Table, settings: SETreeSettings) -> RuleSet:
    bounds = Bounds(
        max_length=settings.max_length or Bounds.max_length,
        min_support=settings.min_support or 1,
        max_thresholds=settings.max_thresholds,
        max_nodes=math.inf if settings.max_nodes is None else settings.max_nodes,
        deadline=math.inf if settings.time_limit is None else time.monotonic() + settings.time_limit,
    )
    return blend(FitContext(table, settings.random_state, bounds), **{name: True})


POLICIES: dict[str, Callable[[Table, SETreeSettings], RuleSet]] = {
    name: partial(_fit_policy, name) for name in ("boosting", "bagging", "sampling")
}
