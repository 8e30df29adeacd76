"""Histograms of gradients over a sample of rows, and the best split that they show.

A row's statistics, like a histogram's entry, are its gradients, then its Hessians, then a count, padded to a
multiple of four floats. A split's gain is twice the fall in the second-order approximation of the loss.
"""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.compiler import step
from selearn.kernels.simd import lane_adder

LOW, HIGH, MISSING_SIDE = range(3)
N_CODES = 256
POOLED_CODE = N_CODES - 1  # shared by all the rarest categories


class Sample(NamedTuple):
    """The rows and columns that one tree sees. Code 0 is a missing number, and no category has it."""

    codes: np.ndarray  # uint8 (rows, columns)
    statistics: np.ndarray  # float32 (rows, width)
    offsets: np.ndarray  # uint64: where each column's codes start in a histogram
    is_numeric: np.ndarray
    monotonic: np.ndarray


class SplitRules(NamedTuple):
    n_outputs: int
    ridge: float
    min_leaf_rows: int
    min_category_rows: int  # a rarer category stays with the rest
    category_ridge: float
    category_penalty: float  # the gain that chance gives each category of a sorted column


class Search(NamedTuple):
    """Scratch, all of it."""

    sums: np.ndarray  # float32 (3, width): the low side, the rows to divide, and the node's mean steps
    order: np.ndarray  # int64 (N_CODES)
    keys: np.ndarray  # float32 (N_CODES)


add_four = lane_adder(4)


@step
def fill_histogram(sample: Sample, rows: np.ndarray, histogram: np.ndarray) -> None:
    width, offsets = unsigned(sample.statistics.shape[1]), sample.offsets
    for i in range(offsets[-1] * width):
        histogram[i] = 0
    for row in rows:
        codes = sample.codes[row]
        for lane in range(0, sample.statistics.shape[1], 4):
            start = row * width + unsigned(lane)
            for column in range(len(codes)):
                add_four(
                    histogram,
                    (offsets[column] + codes[column]) * width + unsigned(lane),
                    sample.statistics,
                    start,
                )


@step
def start_search(entries: np.ndarray, rules: SplitRules, search: Search, totals: np.ndarray) -> None:
    """Sum any column's entries into `totals`, and find the node's own steps, from which gains count."""
    for lane in range(len(totals)):
        totals[lane] = 0
    for code in range(len(entries) // len(totals)):
        _add_entry(totals, entries, code)
    for k in range(rules.n_outputs):
        search.sums[2, k] = totals[k] / (totals[rules.n_outputs + k] + np.float32(1e-6))


@step
def best_threshold(
    entries: np.ndarray, totals: np.ndarray, direction: int, rules: SplitRules, search: Search
) -> tuple[float, int]:
    """The gain and the last code of the low side. Missing numbers get a side of their own."""
    low, present, steps = search.sums[0], search.sums[1], search.sums[2]
    width, m = len(totals), rules.n_outputs
    for lane in range(width):
        low[lane], present[lane] = 0, totals[lane] - entries[lane]
    missing_gain, n_codes = _gain(entries, steps, rules), len(entries) // width
    best_gain, best = np.float32(0), 0
    if min(entries[2 * m], present[2 * m]) >= rules.min_leaf_rows:
        best_gain, best = _gain(present, steps, rules), n_codes - 1
    for code in range(1, n_codes - 1):
        if entries[unsigned(code * width + 2 * m)]:
            _add_entry(low, entries, code)
            if present[2 * m] - low[2 * m] < rules.min_leaf_rows:
                break
            if low[2 * m] >= rules.min_leaf_rows:
                gain = _gain_of_both(low, present, steps, rules)
                if gain > best_gain and (
                    not direction or direction * (present[0] * low[m] - low[0] * present[m]) > 0
                ):
                    best_gain, best = gain, code
    after = best + 1
    while after < n_codes and not entries[after * width + 2 * m]:
        after += 1
    return float(best_gain + missing_gain if best else 0.0), (
        best + after - 1
    ) // 2  # the middle of an empty stretch


@step
def best_set(
    entries: np.ndarray, totals: np.ndarray, rules: SplitRules, search: Search
) -> tuple[float, int, int]:
    """The gain, and the stretch of `search.order` that holds the low side's categories."""
    low, steps, width, m = search.sums[0], search.sums[2], len(totals), rules.n_outputs
    n_sorted = _sort_categories(entries, width, rules, search)
    best_gain, first, stop = np.float32(0), 0, 0
    for from_end in range(2):
        for lane in range(width):
            low[lane] = 0
        for taken in range(1, n_sorted + 1):
            _add_entry(low, entries, search.order[n_sorted - taken if from_end else taken - 1])
            if min(low[2 * m], totals[2 * m] - low[2 * m]) >= rules.min_leaf_rows:
                gain = _gain_of_both(low, totals, steps, rules)
                if gain > best_gain:
                    best_gain, first = gain, n_sorted - taken if from_end else 0
                    stop = first + taken
        if low[2 * m] == totals[2 * m]:  # no category is rare, so the other end has the same splits
            break
    return float(best_gain) - rules.category_penalty * max(0, n_sorted - 2), first, stop


@step
def _sort_categories(entries: np.ndarray, width: int, rules: SplitRules, search: Search) -> int:
    """Order the common categories by their step for the output on which they differ most, and count them."""
    order, keys, steps, m = search.order, search.keys, search.sums[2], rules.n_outputs
    n_sorted, output, widest = 0, 0, -1.0
    for code in range(1, min(len(entries) // width, POOLED_CODE)):
        order[n_sorted] = code
        n_sorted += entries[code * width + 2 * m] >= rules.min_category_rows
    for k in range(m if m > 1 and n_sorted > 2 else 0):
        spread = 0.0
        for code in order[:n_sorted]:
            gradient, hessian = entries[code * width + k], entries[code * width + m + k]
            spread += (gradient - hessian * steps[k]) ** 2 / (hessian + rules.category_ridge)
        if spread > widest:
            output, widest = k, spread
    for i in range(n_sorted):
        gradient, hessian = entries[order[i] * width + output], entries[order[i] * width + m + output]
        keys[i] = (gradient - hessian * steps[output]) / (hessian + rules.category_ridge)
    for gap in (23, 7, 1):  # Shell's sort
        for i in range(gap, n_sorted):
            key, code, at = keys[i], order[i], i
            while at >= gap and keys[unsigned(at - gap)] > key:
                keys[unsigned(at)], order[unsigned(at)] = keys[unsigned(at - gap)], order[unsigned(at - gap)]
                at -= gap
            keys[at], order[at] = key, code
    return n_sorted


@step
def _add_entry(sums: np.ndarray, entries: np.ndarray, code: int) -> None:
    for lane in range(0, len(sums), 4):
        add_four(sums, unsigned(lane), entries, unsigned(code * len(sums) + lane))


@step
def _gain(side: np.ndarray, steps: np.ndarray, rules: SplitRules) -> np.float32:
    gain, m = np.float32(0), rules.n_outputs
    for k in range(m):
        gain += _output_gain(side[k], side[m + k], steps[k], np.float32(rules.ridge))
    return gain


@step
def _gain_of_both(low: np.ndarray, whole: np.ndarray, steps: np.ndarray, rules: SplitRules) -> np.float32:
    gain, ridge, m = np.float32(0), np.float32(rules.ridge), unsigned(rules.n_outputs)
    for k in range(m):
        gain += _output_gain(low[k], low[m + k], steps[k], ridge)
        gain += _output_gain(whole[k] - low[k], whole[m + k] - low[m + k], steps[k], ridge)
    return gain


@step
def _output_gain(
    gradient: np.float32, hessian: np.float32, parent_step: np.float32, ridge: np.float32
) -> np.float32:
    left_over = gradient - hessian * parent_step
    return left_over * left_over / (hessian + ridge)
