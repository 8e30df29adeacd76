"""The noise matrix and each row's true class, from probabilities that never saw the row.

Several hypotheses are fitted, no noise among them, and averaged by their posterior probabilities.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from selearn.learners.label_noise.link import Hypothesis, Link, Rows, fit_link, hypotheses, normal_scores

FEWEST_ROWS = 10  # a class with fewer has no estimate, and its labels are taken as they are
INTERVAL = 0.9

_FITTED_CELLS = 100_000  # rows times classes; enough for a handful of rates
_FITTED_ROWS_PER_CLASS = 50  # however many classes there are
_BLOCK_CELLS = 200_000
_LEAST_WEIGHT = 1e-4  # a hypothesis with less is dropped, unless the rows could not be ranked without it
_START_RATE = 0.15
_DECISIVE = 15.0  # log odds, against no noise and against uniform noise
_MAX_TRUSTED_SKEW = 4.0  # between the classes' shares of trusted rows, in a fair sample
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 100) for i in range(100)])
# The priors of `_noise_probability`, tuned on the development tables.
_NOISE_SHARE, _NATURE_SHARE_PER_ERROR, _WORST_RATE_SHAPE = 0.15, 0.35, (4, 10)
_MAX_BELIEF = 0.98  # so that no class is ever taken as certain


@dataclass(frozen=True, eq=False)
class NoiseEstimate:
    """`matrix`, `posterior` and the share of wrong labels take all that could be noise as noise.

    `cautious_posterior` allows that some of it is uncertainty by nature. Predictions are made from that.
    """

    matrix: np.ndarray  # [true class, recorded class]
    posterior: np.ndarray  # [true class, row], given the row and its label
    cautious_posterior: np.ndarray
    wrong_share: float
    interval: tuple[float, float]
    is_judged: np.ndarray  # by class: whether it has enough rows


@dataclass(frozen=True, eq=False)
class _Explanation:
    link: Link
    log_weight: float
    wrong_share: float
    variance: float  # of that share
    belief: float  # that its matrix is noise, and not nature
    is_natural: bool = False  # the matrix holds for trusted rows too, so it is no noise


def estimate_noise(
    probabilities: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    trusted: np.ndarray | None = None,
    given: np.ndarray | None = None,
    may_anchor: bool = True,
) -> NoiseEstimate:
    """From out-of-fold probabilities[class, row]. `weights` should sum to the number of independent rows.

    may_anchor: let trusted rows that look like a fair sample decide between noise and nature.
    """
    n_classes, n_rows = probabilities.shape
    trusted = np.zeros(n_rows, bool) if trusted is None else trusted
    is_judged = np.bincount(labels[weights > 0], minlength=n_classes) >= FEWEST_ROWS
    if given is not None or is_judged.sum() < 2:
        is_judged[:] = given is not None
    matrix = np.eye(n_classes)
    posteriors = np.zeros((2, n_classes, n_rows), np.float32)
    posteriors[:, labels, np.arange(n_rows)] = 1
    if not is_judged.any():
        return NoiseEstimate(matrix, posteriors[0], posteriors[1], 0, (0, 0), is_judged)

    classes, judged = np.flatnonzero(is_judged), np.flatnonzero(is_judged[labels])
    shares = probabilities if is_judged.all() else probabilities[np.ix_(classes, judged)]
    rows = Rows(
        normal_scores(shares), (is_judged.cumsum() - 1)[labels[judged]], weights[judged], trusted[judged]
    )
    is_anchored = may_anchor and given is None and _is_fair_sample(rows)
    if given is None:
        rows, explanations = _estimated(rows, shares, is_anchored)
    else:
        explanations = [_given(_sample(rows), given)]
    log_weights = np.array([each.log_weight for each in explanations])
    chances = np.exp(log_weights - log_weights.max())
    kept = np.flatnonzero(chances >= min(_LEAST_WEIGHT, chances[1:].max(initial=0)))
    explanations, chances = [explanations[i] for i in kept], chances[kept] / chances[kept].sum()

    identity, step = np.eye(len(classes)), math.ceil(_BLOCK_CELLS / len(classes))
    for chance, each in zip(chances, explanations, strict=True):
        if each.is_natural or not each.wrong_share:
            continue
        shares = chance * np.array([1, each.belief])[:, None, None]
        matrix[classes[:, None], classes] += chance * (each.link.matrix - identity)
        for start in range(0, len(judged), step):
            block = rows.take(slice(start, start + step))
            change = each.link.posterior(block) - identity.take(block.labels, axis=1)
            posteriors[:, classes[:, None], judged[start : start + step]] += shares * change
    np.clip(posteriors, 0, 1, out=posteriors)
    wrong_share = weights @ (1 - posteriors[0, labels, np.arange(n_rows)]) / weights.sum()
    return NoiseEstimate(
        matrix.clip(0, 1), posteriors[0], posteriors[1], float(wrong_share),
        _interval(explanations, chances, wrong_share), is_judged,
    )  # fmt: skip


def _is_fair_sample(rows: Rows) -> bool:
    """Trusted rows can stand for the others only if they were not picked by their class."""
    n_classes = len(rows.features)
    totals = np.bincount(rows.labels, minlength=n_classes)
    found, expected = np.bincount(rows.labels[rows.exact], minlength=n_classes), totals * rows.exact.mean()
    is_skewed = (found + 3 < expected / _MAX_TRUSTED_SKEW) | ((found == totals) & (found < len(rows.exact)))
    return bool(found.sum() >= FEWEST_ROWS and (rows.exact.all() or not is_skewed.any()))


def _sample(rows: Rows) -> Rows:
    """Enough rows to fit on, at random. Trusted rows are scarce, so they may fill half of the places."""
    n_classes, n_rows = rows.features.shape
    size = max(_FITTED_CELLS // n_classes, _FITTED_ROWS_PER_CLASS * n_classes)
    if n_rows <= size:
        return rows
    order = np.random.default_rng(0).permutation(n_rows)
    is_first = rows.exact[order] & (rows.exact[order].cumsum() <= size // 2)
    return rows.take(np.concatenate([order[is_first], order[~is_first]])[:size])


def _without_rates(rows: Rows, matrix: np.ndarray) -> Link:
    n_classes = len(matrix)
    totals = np.bincount(rows.labels, rows.weights, n_classes) + 0.5
    start = np.append(np.ones(n_classes), np.log(totals / totals.sum()))
    return fit_link(rows, matrix, np.zeros((0, n_classes, n_classes)), start)


def _given(rows: Rows, matrix: np.ndarray) -> _Explanation:
    no_patterns = np.zeros((0, *matrix.shape))
    return replace(_explanation(rows, _without_rates(rows, matrix), no_patterns, 0), belief=1)


def _estimated(rows: Rows, probabilities: np.ndarray, is_anchored: bool) -> tuple[Rows, list[_Explanation]]:
    """The explanations, and the rows with the features that they are for."""
    sample_of = lambda rows: _sample(rows._replace(exact=rows.exact & is_anchored))
    candidates = hypotheses(sample := sample_of(rows))
    found = _explanations(sample, candidates, is_anchored)
    best = max(found, key=lambda each: each.log_weight)
    if len(probabilities) > 2 and best.log_weight > max(each.log_weight for each in found[:2]) + _DECISIVE:
        # One-way noise raises a class's rank among the rows of another. Undo that, and fit again.
        rows = rows._replace(features=normal_scores(np.linalg.inv(best.link.matrix.T) @ probabilities))
        winner = candidates[(found.index(best) - 1) // (1 + is_anchored)]
        found = _explanations(sample_of(rows), [winner], is_anchored)
    return rows, found


def _explanations(rows: Rows, candidates: list[Hypothesis], is_anchored: bool) -> list[_Explanation]:
    """First that no label is wrong, and then one for each candidate, or two if trusted rows anchor them."""
    identity = np.eye(len(rows.features))
    clean = _without_rates(rows, identity)
    found = [_Explanation(clean, clean.log_evidence, 0, 0, 0)]
    for patterns, log_prior in candidates:
        rate = _START_RATE / -patterns.sum(axis=0).diagonal().min()
        start = np.append(1.5 * clean.point, np.full(len(patterns), np.log(rate)))
        noise = _explanation(rows, fit_link(rows, identity, patterns, start), patterns, log_prior)
        if not is_anchored:
            found.append(noise)
            continue
        # The trusted rows decide between noise and nature, and the belief is only the prior.
        nature = fit_link(rows._replace(exact=rows.exact & False), identity, patterns, noise.link.point)
        belief = min(max(noise.belief, 0.1), 0.9)
        found.append(replace(noise, log_weight=noise.log_weight + np.log(belief), belief=1))
        found.append(
            _Explanation(nature, nature.log_evidence + log_prior + np.log(1 - belief), 0, 0, 0, True)
        )
    return found


def _explanation(rows: Rows, link: Link, patterns: np.ndarray, log_prior: float) -> _Explanation:
    weights, shares = rows.weights / rows.weights.sum(), link.probabilities(rows.features)
    doubt = 1 - link.posterior(rows)[rows.labels, np.arange(len(weights))]
    by_rate = -patterns.diagonal(axis1=1, axis2=2) @ (shares @ (weights * ~rows.exact))
    variance = by_rate @ link.rate_covariance @ by_rate + weights @ (doubt * (1 - doubt)) / rows.weights.sum()
    wrong_share, error = float(weights @ doubt), weights @ (1 - shares.max(axis=0))
    belief = _noise_probability(wrong_share, 1 - link.matrix.diagonal().min(), error)
    return _Explanation(link, link.log_evidence + log_prior, wrong_share, variance, belief)


def _noise_probability(share: float, worst_rate: float, error: float) -> float:
    """That what a matrix describes is wrong labels, and not outcomes that are uncertain by nature.

    Both give the labels the same likelihood, so the odds are those of their priors. Under noise, the `share`
    of rows that the matrix moves is exponential, and the `worst_rate` at which a class loses rows has a beta
    distribution that fades towards one half. Under nature any rate is as likely, and the share's mean is in
    proportion to the `error` that remains, since classes that overlap anyway overlap everywhere.
    """
    (a, b), natural_share = _WORST_RATE_SHAPE, _NATURE_SHARE_PER_ERROR * (error + 1e-4)
    rate_density = worst_rate ** (a - 1) * (1 - worst_rate) ** (b - 1) * a * math.comb(a + b - 1, a)
    noise = math.exp(-share / _NOISE_SHARE) / _NOISE_SHARE * rate_density
    nature = math.exp(-share / natural_share) / natural_share
    return _MAX_BELIEF * noise / (noise + nature)


def _interval(explanations: list[_Explanation], chances: np.ndarray, mean: float) -> tuple[float, float]:
    """The central part of a mixture of normal distributions, scaled from the fitted rows to all rows."""
    draws = np.array([each.wrong_share + np.sqrt(each.variance) * _QUANTILES for each in explanations])
    draws *= mean / (chances @ draws.mean(axis=1) + 1e-12)
    tails = [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2]
    low, high = np.quantile(
        draws.ravel(), tails, weights=chances.repeat(len(_QUANTILES)), method="inverted_cdf"
    )
    return float(np.clip(low, 0, mean)), float(np.clip(high, mean, 1))
