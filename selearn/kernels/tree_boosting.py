"""Rounds of Newton boosting with histogram trees, each with a vector of class scores in every node.

A tree's shape comes from a sample of the rows, drawn by the size of their gradients (minimal variance
sampling), and from a random subset of the thresholds. Its scores then come from all the training rows.
"""

import math
from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import unsigned
from selearn.kernels.chance import random_below, random_word
from selearn.kernels.compiler import kernel, step
from selearn.kernels.histogram_growth import Growth, Shape, grow
from selearn.kernels.histogram_splits import HIGH, LOW, MISSING_SIDE, N_CODES, POOLED_CODE, Sample, SplitRules
from selearn.kernels.logistic import Logistic, fill_gradients, multiply_odds, sum_by
from selearn.kernels.score_trees import BLOCK_ROWS, NO_THRESHOLD, ScoreTrees, descend


class Columns(NamedTuple):
    bins: np.ndarray  # uint16 (columns, rows)
    n_bins: np.ndarray
    is_numeric: np.ndarray
    monotonic: np.ndarray


class Steps(NamedTuple):
    learning_rate: float
    max_step: float  # of a score, before the learning rate
    ridge: float  # draws a node's scores towards its parent's
    sample_rows: int
    n_thresholds: int  # of each numeric column, for one tree


class Workspace(NamedTuple):
    sample: Sample
    growth: Growth
    code_of: np.ndarray  # uint8 (sampled columns, N_CODES), by bin
    priority: np.ndarray  # float32, by row
    drawn: np.ndarray  # uint32, by row
    reached: np.ndarray  # uint16, by row
    output_of: np.ndarray  # int64, by class
    sums: np.ndarray  # (outputs, nodes, 2)
    steps: np.ndarray  # (nodes, 3): a node's Newton step, and the bounds on it
    factors: np.ndarray  # float32, by node


@kernel
def boost(
    data: Columns,
    labels: np.ndarray,
    rows: Logistic,
    odds: np.ndarray,
    steps: Steps,
    shape: Shape,
    rules: SplitRules,
    columns: np.ndarray,
    gains: np.ndarray,
    trees: ScoreTrees,
    work: Workspace,
) -> None:
    """Grow each tree on its row of `columns`, for its `classes`, and multiply `odds` by it.

    Where `odds` is not `rows.odds`, no tree sees another's work, and they form a random forest.
    """
    for tree in range(len(trees.depths)):
        fill_gradients(rows, trees.classes[tree])
        n_drawn = _draw_rows(rows, steps.sample_rows, work)
        _gather_columns(data, columns[tree], n_drawn, steps.n_thresholds, work)
        n_nodes = grow(work.sample, n_drawn, shape, rules, work.growth, gains[tree])
        _lay_out(data, columns[tree], n_nodes, trees, tree, work)
        for start in range(0, len(labels), BLOCK_ROWS):
            descend(trees, tree, data.bins, start, work.reached[start : start + BLOCK_ROWS])
        _count_rows(labels, trees, tree, work)
        sum_by(work.reached, n_nodes, rows, work.sums)
        scores = trees.scores[trees.node_starts[tree] :]
        for output in range(scores.shape[1]):
            _newton_steps(work.sums[output], n_nodes, steps, work)
            for node in range(n_nodes):
                scores[node, output] = steps.learning_rate * work.steps[node, 0]
                work.factors[node] = math.exp(scores[node, output])
            multiply_odds(odds[trees.classes[tree, output]], work.reached, work.factors)


@step
def _draw_rows(rows: Logistic, wanted: int, work: Workspace) -> int:
    """Draw each row with a chance that follows its priority, and divide its statistics by that chance."""
    priority, statistics, m = work.priority, work.sample.statistics, len(rows.gradients)
    for i in range(len(priority)):
        priority[i] = 0
    for output in range(m):
        gradients, hessians = rows.gradients[output], rows.hessians[output]
        for i in range(len(priority)):
            priority[i] += gradients[i] * gradients[i] + np.float32(0.1) * hessians[i] * hessians[i]
    for i in range(len(priority)):
        priority[i] = np.sqrt(priority[i])
    total, every = 1e-30, 1 + len(priority) // 4096
    for i in range(0, len(priority), every):
        total += priority[i] * every
    scale, n_drawn, state = np.float32(wanted / total), 0, random_word(work.growth.random)
    for i in range(len(priority)):
        state = state * unsigned(6364136223846793005) + unsigned(1442695040888963407)  # Knuth's MMIX
        work.drawn[unsigned(n_drawn)] = i
        n_drawn += np.float32(np.int32(state >> unsigned(40))) * np.float32(2.0**-24) < scale * priority[i]
    # The buffer overflows only if the estimated total was far off. The rows are in random order.
    n_drawn = min(n_drawn, len(statistics))
    for at in range(n_drawn):
        row = work.drawn[at]
        weight = max(np.float32(1), np.float32(1) / (scale * priority[row]))
        for output in range(m):
            statistics[at, output] = weight * rows.gradients[output, row]
            statistics[at, m + output] = weight * rows.hessians[output, row]
    return n_drawn


@step
def _gather_columns(
    data: Columns, columns: np.ndarray, n_drawn: int, n_thresholds: int, work: Workspace
) -> None:
    """Copy the drawn rows' cells side by side. Numeric bins merge into runs, from a random start."""
    sample = work.sample
    for at, column in enumerate(columns):
        code_of, n_bins = work.code_of[at], min(data.n_bins[column], N_CODES)
        run = (n_bins - 3) // n_thresholds + 1 if data.is_numeric[column] and n_bins > 2 else 1
        code, left = 1, 1 + random_below(work.growth.random, run)
        for b in range(1, n_bins):
            code_of[b], left = code, left - 1
            if not left:
                code, left = code + 1, run
        sample.offsets[at + 1] = sample.offsets[at] + code_of[n_bins - 1] + unsigned(1)
        sample.is_numeric[at], sample.monotonic[at] = data.is_numeric[column], data.monotonic[column]
        bins, codes = data.bins[column], sample.codes[:, at]
        for i in range(n_drawn):
            codes[i] = code_of[min(bins[work.drawn[i]], np.uint16(POOLED_CODE))]


@step
def _lay_out(
    data: Columns, columns: np.ndarray, n_nodes: int, trees: ScoreTrees, tree: int, work: Workspace
) -> None:
    """Write the grown tree in terms of the table's own columns and bins."""
    tests, branches = trees.tests[trees.node_starts[tree] :], trees.branches[trees.branch_starts[tree] :]
    n_branches = depth = 0
    for at in range(n_nodes):
        node, test = work.growth.nodes[at], tests[at]
        children, depth = work.growth.children[at], max(depth, node.depth)
        test.first, test.column, test.last, test.threshold = n_branches, 0, 0, NO_THRESHOLD
        branches[n_branches] = at
        if children[LOW]:
            test.column = columns[node.column]
            n_bins = min(data.n_bins[test.column], N_CODES)
            if data.is_numeric[test.column]:
                test.last = test.threshold = 1
                while (
                    test.threshold + 1 < n_bins and work.code_of[node.column, test.threshold + 1] <= node.cut
                ):
                    test.threshold += 1
                for entry, side in enumerate((MISSING_SIDE, LOW, HIGH)):
                    branches[n_branches + entry] = children[side] if children[side] else at
            else:
                test.last = n_bins - 1
                for b in range(1, n_bins):
                    branches[n_branches + b] = children[work.growth.sides[at, b]]
                if n_bins == N_CODES:  # a new category is one more rare one
                    branches[n_branches] = children[HIGH]
        n_branches += 1 + test.last + (test.threshold != NO_THRESHOLD)
    trees.node_starts[tree + 1] = trees.node_starts[tree] + n_nodes
    trees.branch_starts[tree + 1] = trees.branch_starts[tree] + n_branches
    trees.depths[tree] = depth


@step
def _count_rows(labels: np.ndarray, trees: ScoreTrees, tree: int, work: Workspace) -> None:
    counts, classes = trees.counts[trees.node_starts[tree] : trees.node_starts[tree + 1]], trees.classes[tree]
    for label in range(len(work.output_of)):
        work.output_of[label] = len(classes)
    for output in range(len(classes)):
        work.output_of[classes[output]] = output
    for i in range(len(labels)):
        counts[work.reached[i], unsigned(work.output_of[unsigned(labels[i])])] += 1
    for node in range(len(counts) - 1, 0, -1):
        for output in range(counts.shape[1]):
            counts[work.growth.nodes[node].parent, output] += counts[node, output]


@step
def _newton_steps(sums: np.ndarray, n_nodes: int, steps: Steps, work: Workspace) -> None:
    """Each node's step, shrunk towards its parent's. A monotonic split bounds all the steps below it."""
    nodes, found = work.growth.nodes, work.steps
    for node in range(n_nodes - 1, 0, -1):
        sums[nodes[node].parent, 0] += sums[node, 0]
        sums[nodes[node].parent, 1] += sums[node, 1]
    found[0, 0], found[0, 1], found[0, 2] = 0, -steps.max_step, steps.max_step
    for node in range(n_nodes):
        children, own, least, most = (
            work.growth.children[node],
            found[node, 0],
            found[node, 1],
            found[node, 2],
        )
        for side in range(len(children)):
            child = children[side]
            if child:
                newton = (sums[child, 0] + steps.ridge * own) / (sums[child, 1] + steps.ridge)
                found[child, 0], found[child, 1], found[child, 2] = min(max(newton, least), most), least, most
        direction = work.sample.monotonic[nodes[node].column] if children[HIGH] else 0
        if direction:
            lower, upper = children[LOW if direction > 0 else HIGH], children[HIGH if direction > 0 else LOW]
            middle = found[lower, 2] = found[upper, 1] = (found[lower, 0] + found[upper, 0]) / 2
            found[lower, 0], found[upper, 0] = min(found[lower, 0], middle), max(found[upper, 0], middle)
