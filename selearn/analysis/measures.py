"""The measures of one learner and of a pair, as bootstrap draws. Tables and claims both use these."""

import numpy as np

from selearn.analysis.bootstrap import mean_and_std_draws, mean_draws
from selearn.stages.metrics import MetricColumn

Draws = dict[str, np.ndarray]
Pair = tuple[np.ndarray, np.ndarray]  # the baseline's values, and the challengers'


def metric_draws(name: str, values: np.ndarray, resamples: int) -> Draws:
    mean, std = mean_and_std_draws(values, resamples)
    return {name: mean, f"{name}_std": std}


def improvement(metric: MetricColumn, baseline: np.ndarray, challenger: np.ndarray) -> np.ndarray:
    """The difference, with the sign that makes it positive where the challenger is the better."""
    return challenger - baseline if metric.higher_is_better else baseline - challenger


def rymon_draws(error: Pair, size: Pair, resamples: int) -> Draws:
    """Rymon's three measures: ratios of means, not means of ratios."""
    # Adding 0 * the other's error leaves out the seeds that only one of the two finished.
    unpaired = 0 * (error[0] + error[1])
    (old, old_std), (new, new_std) = (mean_and_std_draws(side + unpaired, resamples) for side in error)
    old_size, new_size = (mean_draws(side + unpaired, resamples) for side in size)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "error_reduction": 100 * (old - new) / new,
            "std_reduction": 100 * (old_std - new_std) / new_std,
            "size_ratio": new_size / old_size,
        }
