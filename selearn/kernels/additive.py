"""Backfitting a generalised additive model on binned columns, with empirical Bayes smoothing.

A numeric column's effect is a straight line plus a random walk over its bins, and a categorical column's
effects are independent and normal. Each prior variance comes from a grid. One update takes a Newton step
for one column, averaged over the grid by the evidence, so a column that explains nothing stays near zero.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.compiler import kernel, step
from selearn.kernels.logistic import Logistic, fill_gradients, multiply_odds, sum_by

N_VARIANCES = 8
_BINS_PER_LOG = 16  # a product of so many determinants cannot overflow
_TINY = 1e-6


class Design(NamedTuple):
    bins: np.ndarray  # (columns, rows)
    starts: np.ndarray  # of each column's bins among those of all columns
    is_numeric: np.ndarray
    monotonic: np.ndarray  # 1, -1 or 0 for each column
    position: np.ndarray  # of a numeric bin on the straight line
    spacing: np.ndarray  # the random walk's time from the bin before


class Prior(NamedTuple):
    variances: np.ndarray  # N_VARIANCES, of the random walk or of a category's effect
    slope_variances: np.ndarray
    log_shares: np.ndarray  # (categorical or numeric, variance, slope variance)
    posterior_sums: np.ndarray  # the same shape; what the next `log_shares` are estimated from
    missing_precision: float  # of a missing number's effect around the column's mean


class Workspace(NamedTuple):
    sums: np.ndarray  # (outputs, bins, 2)
    factors: np.ndarray  # float32, by bin
    target: np.ndarray  # by bin
    filtered: np.ndarray  # (numeric bins, 3, variances): the precision, response and position so far
    forms: np.ndarray  # (4, variances)
    posterior: np.ndarray  # (variances, slope variances)
    pools: np.ndarray  # (numeric bins, 3)


@kernel
def backfit(
    design: Design,
    prior: Prior,
    rows: Logistic,
    columns: np.ndarray,
    classes: np.ndarray,
    effects: np.ndarray,
    damping: float,
    max_step: float,
    work: Workspace,
) -> None:
    """Update effects[class, bin] and the rows' odds, for these columns in turn."""
    for column in columns:
        first, stop = design.starts[column], design.starts[column + 1]
        fill_gradients(rows, classes)
        sum_by(design.bins[column], stop - first, rows, work.sums)
        for output in range(len(classes)):
            effect, sums = effects[classes[output]][first:stop], work.sums[output][: stop - first]
            for b in range(len(effect)):  # from here on, the working response times its precision
                sums[b, 1] += _TINY
                sums[b, 0] += sums[b, 1] * effect[b]
            if design.is_numeric[column]:
                _smooth(
                    sums[1:], design.position[first + 1 : stop], design.spacing[first + 1 : stop], prior, work
                )
                _make_monotonic(work.target[1 : stop - first], sums[1:], design.monotonic[column], work.pools)
                _shrink_missing(sums, prior.missing_precision, work.target)
            else:
                _shrink_categories(sums, prior, work)
            longest = _TINY
            for b in range(len(effect)):
                longest = max(longest, abs(work.target[b] - effect[b]))
            for b in range(len(effect)):
                change = min(damping, max_step / longest) * (work.target[b] - effect[b])
                effect[b] += change
                work.factors[b] = math.exp(change)
            multiply_odds(rows.odds[classes[output]], design.bins[column], work.factors)


@step
def _smooth(
    sums: np.ndarray, position: np.ndarray, spacing: np.ndarray, prior: Prior, work: Workspace
) -> None:
    """A Kalman smoother in information form, with the slope integrated out. It fills work.target[1:]."""
    filtered, n_bins = work.filtered, len(sums)
    evidence, determinant, score, information = work.forms[0], work.forms[1], work.forms[2], work.forms[3]
    for v in range(N_VARIANCES):
        evidence[v], determinant[v], score[v], information[v] = 0, 1, 0, 0
        filtered[0, 0, v], filtered[0, 1, v], filtered[0, 2, v] = (
            sums[0, 1],
            sums[0, 0],
            sums[0, 1] * position[0],
        )
    for b in range(1, n_bins):
        for v in range(N_VARIANCES):
            variance = prior.variances[v] * spacing[b]
            precision, response, along = filtered[b - 1, 0, v], filtered[b - 1, 1, v], filtered[b - 1, 2, v]
            kept = 1 / (1 + variance * precision)
            determinant[v] *= kept
            evidence[v] += variance * kept * response * response
            score[v] -= variance * kept * response * along
            information[v] -= variance * kept * along * along
            filtered[b, 0, v] = sums[b, 1] + kept * precision
            filtered[b, 1, v] = sums[b, 0] + kept * response
            filtered[b, 2, v] = sums[b, 1] * position[b] + kept * along
        if b % _BINS_PER_LOG == 0:
            _take_logs(evidence, determinant)
    plain_score = plain_information = 0.0
    for b in range(n_bins):
        plain_score += sums[b, 0] * position[b]
        plain_information += sums[b, 1] * position[b] * position[b]
        work.target[b + 1] = 0
    last = filtered[n_bins - 1]
    for v in range(N_VARIANCES):
        evidence[v] += last[1, v] ** 2 / last[0, v] + math.log(determinant[v] / last[0, v])
        score[v] += plain_score - last[1, v] * last[2, v] / last[0, v]
        information[v] = max(0.0, information[v] + plain_information - last[2, v] ** 2 / last[0, v])
        for s, slope_variance in enumerate(prior.slope_variances):
            spread = 1 + slope_variance * information[v]
            work.posterior[v, s] = evidence[v] + slope_variance * score[v] ** 2 / spread - math.log(spread)
    _normalise(work.posterior, prior, 1)
    for v in range(N_VARIANCES):
        share = slope = 0.0
        for s, slope_variance in enumerate(prior.slope_variances):
            share += work.posterior[v, s]
            slope += work.posterior[v, s] * slope_variance * score[v] / (1 + slope_variance * information[v])
        walk = (last[1, v] * share - slope * last[2, v]) / last[0, v]  # like `slope`, times the share
        for b in range(n_bins - 1, -1, -1) if share > 1e-12 else range(0):
            work.target[b + 1] += walk + slope * position[b]
            if b:
                variance, before = prior.variances[v] * spacing[b], filtered[b - 1]
                walk += variance * (before[1, v] * share - slope * before[2, v])
                walk *= 1 / (1 + variance * before[0, v])


@step
def _shrink_categories(sums: np.ndarray, prior: Prior, work: Workspace) -> None:
    evidence, determinant, precision, level = work.forms[0], work.forms[1], work.forms[2], work.forms[3]
    for v in range(N_VARIANCES):
        evidence[v], determinant[v], precision[v], level[v] = 0, 1, 0, 0
    for b in range(len(sums)):
        for v in range(N_VARIANCES):
            kept = 1 / (1 + prior.variances[v] * sums[b, 1])
            determinant[v] *= kept
            evidence[v] += prior.variances[v] * kept * sums[b, 0] * sums[b, 0]
            precision[v] += kept * sums[b, 1]
            level[v] += kept * sums[b, 0]
        work.target[b] = 0
        if b % _BINS_PER_LOG == 0:
            _take_logs(evidence, determinant)
    for v in range(N_VARIANCES):
        level[v] /= precision[v]
        evidence[v] += level[v] ** 2 * precision[v] + math.log(determinant[v] / precision[v])
        for s in range(len(prior.slope_variances)):
            work.posterior[v, s] = -np.inf if s else evidence[v]
    _normalise(work.posterior, prior, 0)
    for v in range(N_VARIANCES):
        share, variance = work.posterior[v, 0], prior.variances[v]
        for b in range(len(sums) if share > 1e-12 else 0):
            work.target[b] += share * (level[v] + variance * sums[b, 0]) / (1 + variance * sums[b, 1])


@step
def _take_logs(evidence: np.ndarray, determinant: np.ndarray) -> None:
    for v in range(N_VARIANCES):
        if determinant[v] < 1e-100:
            evidence[v] += math.log(determinant[v])
            determinant[v] = 1


@step
def _normalise(posterior: np.ndarray, prior: Prior, kind: int) -> None:
    """From twice the log evidence of each pair of variances to its posterior probability."""
    best, total = -np.inf, 0.0
    for v in range(N_VARIANCES):
        for s in range(posterior.shape[1]):
            posterior[v, s] = posterior[v, s] / 2 + prior.log_shares[kind, v, s]
            best = max(best, posterior[v, s])
    for v in range(N_VARIANCES):
        for s in range(posterior.shape[1]):
            posterior[v, s] = math.exp(posterior[v, s] - best) if posterior[v, s] > best - 7 else 0.0
            total += posterior[v, s]
    for v in range(N_VARIANCES):
        for s in range(posterior.shape[1]):
            posterior[v, s] /= total
            prior.posterior_sums[kind, v, s] += posterior[v, s]


@step
def _shrink_missing(sums: np.ndarray, precision: float, target: np.ndarray) -> None:
    total = weight = 0.0
    for b in range(1, len(sums)):
        total, weight = total + sums[b, 1] * target[b], weight + sums[b, 1]
    target[0] = (sums[0, 0] + precision * total / weight) / (sums[0, 1] + precision)


@step
def _make_monotonic(values: np.ndarray, sums: np.ndarray, direction: int, pools: np.ndarray) -> None:
    """Isotonic regression, by pooling adjacent violators. A pool is its mean, weight and first bin."""
    n_pools = 0
    for b in range(len(values) if direction else 0):
        mean, weight, first = values[b], sums[b, 1], float(b)
        while n_pools and direction * (pools[n_pools - 1, 0] - mean) > 0:
            n_pools -= 1
            earlier = pools[n_pools]
            mean = (mean * weight + earlier[0] * earlier[1]) / (weight + earlier[1])
            weight, first = weight + earlier[1], earlier[2]
        pools[n_pools, 0], pools[n_pools, 1], pools[n_pools, 2] = mean, weight, first
        n_pools += 1
    for pool in range(n_pools):
        for b in range(int(pools[pool, 2]), int(pools[pool + 1, 2]) if pool + 1 < n_pools else len(values)):
            values[b] = pools[pool, 0]


@kernel
def bisect_steps(weights: np.ndarray, totals: np.ndarray, min_gain: float, spans: np.ndarray) -> int:
    """Approximate a step function by a regression tree over its bins, and return the number of nodes.

    weights[b] and totals[b, output] are sums over the bins before b. A row of `spans` is a node's first bin,
    its end, its first child or 0, and its depth. Row 0 is given.
    """
    node, n_nodes = 0, 1
    while node < n_nodes:
        first, stop, best, best_gain = spans[node, 0], spans[node, 1], 0, min_gain
        for cut in range(first + 1, stop):
            low, high, gain = weights[cut] - weights[first], weights[stop] - weights[cut], 0.0
            if not low or not high:
                continue
            for k in range(totals.shape[1]):
                gain += (
                    (totals[cut, k] - totals[first, k]) / low - (totals[stop, k] - totals[cut, k]) / high
                ) ** 2
            if gain * low * high / (low + high) > best_gain:
                best, best_gain = cut, gain * low * high / (low + high)
        spans[node, 2] = n_nodes if best else 0
        if best:
            spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = (
                first,
                best,
                best,
                stop,
            )
            spans[n_nodes, 3] = spans[n_nodes + 1, 3] = spans[node, 3] + 1
            n_nodes += 2
        node += 1
    return n_nodes
