"""The four split criteria, in one form that can be updated a row at a time.

For a node of n rows, a split's *purity* is the sum over its branches of `branch_purity(S, size)`, where
S is the sum over classes of `cell_term(count)`. Moving a row changes two terms, whatever the classes.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from selearn.kernels.bits import unsigned
from selearn.kernels.compiler import step, step_by_type

CRITERIA = ("gain", "gain_ratio", "gini", "chi_square")
GAIN, GAIN_RATIO, GINI, CHI_SQUARE = range(4)
TIE = 1e-11  # scores this close are equal up to rounding
NO_SPLIT = -1.0  # below every real score


class Scoring(NamedTuple):
    criterion: int
    x_log_x: np.ndarray | None  # x log2 x, for every count that can occur; None if those are too many
    totals: np.ndarray  # the node's rows in each class
    row_weight: float = 1.0  # the count that stands for one row, as fractional weights are scaled up


class NodeStats(NamedTuple):
    size: int
    n_classes: int  # present in the node
    terms: float  # S
    purity: float


def _new_table(largest: int) -> np.ndarray:
    table = np.arange(largest + 1, dtype=np.float64)
    table[1:] *= np.log2(table[1:])
    return table


_FOR_SMALL_TABLES = _new_table(4096)


def x_log_x_table(largest: int) -> np.ndarray:
    return _FOR_SMALL_TABLES if largest < len(_FOR_SMALL_TABLES) else _new_table(largest)


def make_scoring(criterion: str, n_rows: int, n_classes: int) -> Scoring:
    return Scoring(CRITERIA.index(criterion), x_log_x_table(n_rows), np.zeros(n_classes, dtype=np.int64))


def _x_log_x(table: np.ndarray | None, count: int) -> float:
    """Only kernels call this."""
    raise NotImplementedError


def _computed(table: Any, count: Any) -> Any:
    return count * math.log2(max(count, 1))


def _looked_up(table: Any, count: Any) -> Any:
    return table[unsigned(count)]


@step_by_type(_x_log_x)
def _by_table(table: Any, count: Any) -> Any:
    return _computed if isinstance(table, types.NoneType) else _looked_up


@step
def x_log_x(scoring: Scoring, count: int) -> float:
    return _x_log_x(scoring.x_log_x, count)


@step
def cell_term(scoring: Scoring, count: int, label: int) -> float:
    if scoring.criterion <= GAIN_RATIO:
        return x_log_x(scoring, count)
    square = float(count) * count
    return square if scoring.criterion == GINI else square / max(scoring.totals[label], 1)


@step
def branch_purity(scoring: Scoring, terms: float, size: int) -> float:
    if scoring.criterion <= GAIN_RATIO:
        return terms - x_log_x(scoring, size)
    return terms / max(size, 1)


@step
def node_stats(scoring: Scoring) -> NodeStats:
    size, n_classes, terms = 0, 0, 0.0
    for label in range(len(scoring.totals)):
        size += scoring.totals[label]
        n_classes += scoring.totals[label] > 0
        terms += cell_term(scoring, scoring.totals[label], label)
    return NodeStats(size, n_classes, terms, branch_purity(scoring, terms, size))


@step
def entropy(scoring: Scoring, counts: np.ndarray) -> float:
    size, terms = 0, 0.0
    for label in range(len(counts)):
        size += counts[label]
        terms += x_log_x(scoring, counts[label])
    return (x_log_x(scoring, size) - terms) / max(size, 1)


@step
def merit(scoring: Scoring, node: NodeStats, purity: float, size_terms: float) -> float:
    """Ranks splits with the same number of branches. `size_terms` sums x log x over the branch sizes."""
    gained = purity - node.purity
    if scoring.criterion == GAIN_RATIO:
        return gained / (x_log_x(scoring, node.size) - size_terms)
    return gained if scoring.criterion == CHI_SQUARE else gained * (1.0 / node.size)


@step
def score(scoring: Scoring, node: NodeStats, merit: float, n_branches: int) -> float:
    """Ranks any splits of one node. For chi-square, that takes minus the log of the p-value."""
    if merit < TIE:
        return 0.0
    if scoring.criterion != CHI_SQUARE:
        return merit
    statistic = merit * node.size / scoring.row_weight
    return -_log_chi_square_tail(statistic, (n_branches - 1) * (node.n_classes - 1))


@step
def highest_score(scoring: Scoring, node: NodeStats) -> float:
    """What no split of this node can beat: for gain and Gini, the score of pure branches."""
    if scoring.criterion == CHI_SQUARE:
        return math.inf
    if scoring.criterion == GAIN_RATIO:
        return 1.0
    return merit(scoring, node, 0.0 if scoring.criterion == GAIN else float(node.size), 0.0)


@step
def beats(challenger: float, best: float) -> bool:
    return challenger > best + TIE * max(1.0, best)


@step
def _log_chi_square_tail(statistic: float, freedom: int) -> float:
    """log Q(a, x), the regularised upper incomplete gamma function, which stays finite as Q underflows."""
    a, x = freedom / 2, statistic / 2
    if freedom == 1 and x < 500:
        return math.log(math.erfc(math.sqrt(x)))
    log_front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:  # the power series of 1 - Q
        term = total = 1 / a
        while term > total * 1e-16:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(log_front))
    # Legendre's continued fraction, from the inside out; the terms that it needs grow as the root of a.
    tail = 0.0
    for k in range(60 + int(6 * math.sqrt(a)), 0, -1):
        tail = k * (a - k) / (x + 2 * k + 1 - a + tail)
    return log_front - math.log(x + 1 - a + tail)
