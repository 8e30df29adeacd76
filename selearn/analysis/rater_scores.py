"""How good each rater is, and how well the raters agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from selearn.data.votes import Votes

_PRIOR_ROWS = 2.0  # at the mean accuracy, which pool a rater with few answers towards the others
_TAIL = 0.05
_MOST_CONFUSIONS, _LEAST_CONFUSED_ROWS = 2, 2.0


@dataclass(frozen=True, eq=False)
class RaterScores:
    table: pd.DataFrame  # by rater: rows, agreement, accuracy, low, high and confusions
    alpha: float  # Krippendorff's


def score_raters(votes: Votes, posterior: np.ndarray, *other_readings: np.ndarray) -> RaterScores:
    """Each array is (rows, classes), with any verdicts in place.

    The accuracy is a rater's expected share of right answers under the posterior, which allows for shared
    mistakes. The range spans its 90% beta interval and those under the other readings of the votes, such as
    that the raters are independent. It is no confidence interval, as they may share still more mistakes.
    """
    counts = [_right_and_wrong(votes, classes) for classes in (posterior, *other_readings)]
    right, wrong = counts[0]
    columns = {
        "rows": votes.per_rater,
        "agreement": _agreement(votes),
        "accuracy": right / (right + wrong),
        "low": np.min([betaincinv(*each, _TAIL) for each in counts], axis=0),
        "high": np.max([betaincinv(*each, 1 - _TAIL) for each in counts], axis=0),
        "confusions": _usual_confusions(votes, posterior.argmax(axis=1)),
    }
    table = pd.DataFrame(columns, pd.Index(votes.rater_names, name="rater", tupleize_cols=False))
    return RaterScores(table[votes.per_rater > 0], krippendorff_alpha(votes))


def krippendorff_alpha(votes: Votes) -> float:
    """For nominal classes: 1 - the disagreement within rows over that by chance (Krippendorff, 2004).

    It is NaN unless the rows with several raters have two classes between them.
    """
    weights, agreement = _paired_answers(votes)
    totals = np.bincount(votes.answers, weights)
    if np.count_nonzero(totals) < 2:
        return np.nan
    n_values = totals.sum()
    by_chance = (n_values**2 - totals @ totals) / (n_values - 1)
    return float(1 - weights @ (1 - agreement) / by_chance)


def _paired_answers(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's weight, or 0 if its row has no other rater, and the share of the others who gave it."""
    n_others = votes.per_row[votes.rows] - 1
    alike = votes.tally()[votes.rows, votes.answers] - votes.weights
    return votes.weights * (n_others > 0), alike / np.maximum(n_others, 1)


def _agreement(votes: Votes) -> np.ndarray:
    weights, agreement = _paired_answers(votes)
    agreed, paired = (_by_rater(votes, each) for each in (weights * agreement, weights))
    return np.divide(agreed, paired, out=np.full(len(paired), np.nan), where=paired > 0)


def _right_and_wrong(votes: Votes, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parameters of each rater's beta posterior."""
    right = _by_rater(votes, votes.weights * classes[votes.rows, votes.answers])
    mean = (right.sum() + 1) / (votes.per_rater.sum() + 2)
    return right + _PRIOR_ROWS * mean, (votes.per_rater - right).clip(0) + _PRIOR_ROWS * (1 - mean)


def _usual_confusions(votes: Votes, likeliest: np.ndarray) -> list[str]:
    """Each rater's commonest departures from the rows' likeliest classes, such as "cat for dog (12)"."""
    answers = pd.DataFrame({"rater": votes.raters, "said": votes.answers, "true": likeliest[votes.rows]})
    counts = answers[answers["said"] != answers["true"]].value_counts(sort=False).sort_index()
    usual = counts[counts >= _LEAST_CONFUSED_ROWS].sort_values(ascending=False, kind="stable")
    texts: list[list[str]] = [[] for _ in votes.rater_names]
    for (rater, said, true), count in usual.groupby("rater").head(_MOST_CONFUSIONS).items():
        texts[rater].append(f"{votes.classes[said]} for {votes.classes[true]} ({count:,})")
    return list(map("; ".join, texts))


def _by_rater(votes: Votes, values: np.ndarray) -> np.ndarray:
    return np.bincount(votes.raters, values, len(votes.rater_names))
