"""The record of the self-tuning learner's trees. Kernels check no bounds, so reading checks every index."""

from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.score_trees import N_THRESHOLDS, NO_THRESHOLD, TEST, ScoreTrees
from selearn.models.binning import MAX_CATEGORY_BINS, Binning
from selearn.models.boosted_rules import BoostedRules
from selearn.models.category_sets import starts_of
from selearn.models.score_trees import links, n_entries, parents, tree_of_nodes
from selearn.models.storage.arrays import Unpacker, pack, require

TYPE = "boosted_rules"
_UINT16, _INT32 = 2**16, 2**31


def boosted_record(model: BoostedRules) -> dict[str, Any]:
    trees, edges = model.trees, model.binning.edges
    return {
        "type": TYPE,
        "complete": bool(model.complete),
        "nodes_explored": int(model.nodes_explored),
        "bias": pack(model.bias),
        "class_counts": pack(model.class_counts),
        "n_edges": pack(np.array([len(own) for own in edges])),
        "edges": pack(np.concatenate(edges).astype(np.float64)),
        "n_nodes": pack(np.diff(trees.node_starts)),
        "n_branches": pack(np.diff(trees.branch_starts)),
        **{name: pack(trees.tests[name]) for name in ("first", "column", "last", "threshold")},
        **{name: pack(getattr(trees, name)) for name in ("depths", "classes", "branches", "counts")},
        "score_bits": pack(trees.scores.view(np.int32)),
    }


def read_boosted(record: dict[str, Any], schema: Schema, arrays: Unpacker) -> BoostedRules:
    n_classes, binning = len(schema.classes), _binning(record, schema, arrays)
    bias = arrays.floats(record, "bias", (n_classes,))
    trees = _trees(record, schema, arrays)
    require(np.isfinite(bias).all() and np.isfinite(trees.scores).all(), "a score is not a finite number")
    _check_links(trees, binning)
    require(type(record["nodes_explored"]) is int, "a count is not a whole number")
    class_counts = arrays.counts(record, "class_counts", (n_classes,), 2**62)
    return BoostedRules(
        schema, binning, trees, bias, class_counts, bool(record["complete"]), record["nodes_explored"]
    )


def _binning(record: dict[str, Any], schema: Schema, arrays: Unpacker) -> Binning:
    starts = starts_of(arrays.integers(record, "n_edges", (len(schema.columns),), 0, MAX_CATEGORY_BINS + 1))
    edges = np.split(arrays.floats(record, "edges", (int(starts[-1]),)), starts[1:-1])
    for column, own in enumerate(edges):
        if schema.is_numeric[column]:
            is_sound = len(own) <= N_THRESHOLDS and np.array_equal(own, np.unique(own))
        else:
            is_sound = len(np.intersect1d(own, np.arange(schema.n_codes[column]))) == len(own)
            edges[column] = own.astype(np.int64) if is_sound else own
        require(is_sound, "a column's bins do not suit it")
    return Binning(schema, edges)


def _trees(record: dict[str, Any], schema: Schema, arrays: Unpacker) -> ScoreTrees:
    integers, n_classes = arrays.integers, len(schema.classes)
    n_nodes = integers(record, "n_nodes", (None,), 1, _UINT16 + 1)
    node_starts = starts_of(n_nodes)
    branch_starts = starts_of(integers(record, "n_branches", n_nodes.shape, 1, _INT32))
    classes = integers(record, "classes", (len(n_nodes), None), 0, n_classes).astype(np.int64)
    nodes, n_outputs = int(node_starts[-1]), classes.shape[1]
    is_distinct = np.diff(np.sort(classes, axis=1), axis=1).all()
    require(
        is_distinct and 0 < n_outputs <= (1 if n_classes == 2 else n_classes),
        "a tree's classes are not distinct",
    )
    ends = {"first": _INT32, "column": len(schema.columns), "last": _UINT16, "threshold": _UINT16}
    fields = {name: integers(record, name, (nodes,), 0, end) for name, end in ends.items()}
    tests = np.empty(nodes, TEST)
    for name, values in fields.items():
        tests[name] = values
    return ScoreTrees(
        node_starts,
        branch_starts,
        integers(record, "depths", n_nodes.shape, 0, N_THRESHOLDS + 2).astype(np.int64),
        classes,
        tests,
        integers(record, "branches", (int(branch_starts[-1]),), 0, _UINT16).astype(np.uint16),
        integers(record, "score_bits", (nodes, n_outputs), -_INT32, _INT32).view(np.float32),
        integers(record, "counts", (nodes, n_outputs + 1), 0, _INT32),
    )


def _check_links(trees: ScoreTrees, binning: Binning) -> None:
    tests, tree, sizes = trees.tests, tree_of_nodes(trees), n_entries(trees.tests)
    is_within = tests["first"] + sizes <= np.diff(trees.branch_starts)[tree]
    require(is_within.all() and sizes.sum() <= len(trees.branches), "a test has no room for its branches")
    found = links(trees)
    require(
        ((found.child > found.parent) & (found.child < trees.node_starts[tree[found.parent] + 1])).all(),
        "a branch leaves its tree",
    )
    parent = parents(trees)
    is_root = np.arange(len(parent)) == trees.node_starts[tree]
    is_tree = (parent[found.child] == found.parent).all() and (
        (parent == np.arange(len(parent))) == is_root
    ).all()
    require(is_tree and not trees.scores[is_root].any(), "its nodes do not form trees")
    level, n_levels = np.zeros(len(parent), np.int64), 0
    while n_levels <= trees.depths.max(initial=0) and (level[~is_root] <= level[parent[~is_root]]).any():
        level, n_levels = np.where(is_root, 0, level[parent] + 1), n_levels + 1
    require((level <= trees.depths[tree]).all(), "a tree has nodes below its depth")
    splits = tests[np.unique(parent[~is_root])]
    suits = np.where(
        binning.schema.is_numeric[splits["column"]],
        (splits["last"] == 1)
        & (splits["threshold"] > 0)
        & (splits["threshold"] < binning.n_bins[splits["column"]]),
        (splits["threshold"] == NO_THRESHOLD) & (splits["last"] < binning.n_bins[splits["column"]]),
    )
    require(suits.all(), "a test does not suit its column")
