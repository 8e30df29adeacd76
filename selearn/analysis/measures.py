"""The measures of one learner and of a pair, as bootstrap draws. Tables and claims both use these."""

import numpy as np

from selearn.analysis.bootstrap import mean_and_std_draws, mean_draws


def learner_draws(error: np.ndarray, size: np.ndarray, resamples: int) -> dict[str, np.ndarray]:
    mean, std = mean_and_std_draws(error, resamples)
    return {"error": mean, "error_std": std, "size": mean_draws(size, resamples)}


def pair_draws(
    error: tuple[np.ndarray, np.ndarray], size: tuple[np.ndarray, np.ndarray], resamples: int
) -> dict[str, np.ndarray]:
    """Rymon's three measures from (baseline, challenger) arrays: ratios of means, not means of ratios."""
    # Adding 0 * the other's error leaves out the seeds that only one of the two finished.
    unpaired = 0 * (error[0] + error[1])
    old, new = (learner_draws(error[side] + unpaired, size[side] + unpaired, resamples) for side in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "error_reduction": 100 * (old["error"] - new["error"]) / new["error"],
            "std_reduction": 100 * (old["error_std"] - new["error_std"]) / new["error_std"],
            "size_ratio": new["size"] / old["size"],
        }
