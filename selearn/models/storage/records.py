"""Each kind of model and of voting as a JSON record, and back.

Kernels check no bounds, so every index is checked on the way in.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import singledispatch
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.errors import InputError
from selearn.kernels.cover import EQUAL, IN, IS_MISSING, NOT_EQUAL, NOT_IN
from selearn.kernels.nodes import ABSENT, BY_VALUE, CATEGORY_SET, MISSING_HIGH, MISSING_LOW, REST, THRESHOLD
from selearn.kernels.score_trees import N_THRESHOLDS, NO_THRESHOLD, TEST, ScoreTrees
from selearn.limits import MAX_RULES, check_limit
from selearn.models.base import Model
from selearn.models.boosted_rules import (
    MAX_CATEGORY_BINS,
    Binning,
    BoostedRules,
    links,
    n_entries,
    parents,
    tree_of_nodes,
)
from selearn.models.conditions import NO_SETS, CategorySets, make_conditions, starts_of
from selearn.models.ensemble import Ensemble
from selearn.models.fractional_tree import FractionalTree
from selearn.models.prediction import Predictor
from selearn.models.rules import RuleSet
from selearn.models.scorecard import MOST_POINTS, MOST_SCALE, Observed, Points, Scorecard
from selearn.models.storage.arrays import Unpacker, pack, require
from selearn.models.tree import Tree
from selearn.models.voting import ByFunction, ByLength, Delegated, Plurality, Softmax, Voting

Record = dict[str, Any]

TREE_TYPES: dict[str, type[Tree]] = {"tree": Tree, "fractional_tree": FractionalTree}
_TREE_FIELDS = ("parent", "branch", "kind", "column", "threshold", "label")
_RULE_FIELDS = ("members", "prediction", "support", "correct", "weight", "class_counts")
_DEEPEST = 5  # an ensemble's rules, the ensemble, its SE-trees, their knowledge, and their primary trees
_UINT16, _INT32, _INT64 = 2**16, 2**31, 2**62


@singledispatch
def model_record(model: Predictor) -> Record:
    raise TypeError(f"A {type(model).__name__} cannot be saved.")


@model_record.register
def _tree_record(tree: Tree) -> Record:
    return {
        "type": {kind: name for name, kind in TREE_TYPES.items()}[type(tree)],
        **{name: pack(tree.nodes[name]) for name in _TREE_FIELDS},
        "counts": pack(tree.counts),
        "sets": _sets_record(tree.sets),
    }


@model_record.register
def _ensemble_record(ensemble: Ensemble) -> Record:
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # zlib takes most of the time, and releases the GIL
        members = list(pool.map(model_record, ensemble.members))
    measured = ensemble.oob_error is not None and not math.isnan(ensemble.oob_error)
    return {
        "type": "ensemble",
        "voting": ensemble.voting,
        "class_counts": pack(ensemble.class_counts),
        "oob_error": ensemble.oob_error if measured else None,
        "members": members,
    }


@model_record.register
def _boosted_record(model: BoostedRules) -> dict[str, Any]:
    trees, edges = model.trees, model.binning.edges
    return {
        "type": "boosted_rules",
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


@model_record.register
def _rules_record(rules: RuleSet) -> Record:
    return {
        "type": "rules",
        "voting": _voting_record(rules.voting),
        "complete": bool(rules.complete),
        "nodes_explored": int(rules.nodes_explored),
        "rows_set_aside": int(rules.rows_set_aside),
        **{name: pack(rules.conditions[name]) for name in ("column", "operator", "value")},
        "sets": _sets_record(rules.sets),
        "length": pack(rules.lengths),
        **{name: pack(getattr(rules, name)) for name in _RULE_FIELDS},
    }


def _sets_record(sets: CategorySets) -> Record | None:
    return {"sizes": pack(sets.sizes), "codes": pack(sets.codes)} if sets.n_sets else None


@singledispatch
def _voting_record(voting: Voting) -> Record:
    raise TypeError(f"Voting by {type(voting).__name__} cannot be saved.")


@_voting_record.register
def _plurality_record(voting: Plurality) -> Record:
    return {"kind": "plurality", "fallback": _optional(voting.fallback)}


@_voting_record.register
def _by_length_record(voting: ByLength) -> Record:
    return {"kind": "longest" if voting.longest else "shortest", "fallback": _optional(voting.fallback)}


@_voting_record.register
def _by_function_record(voting: ByFunction) -> Record:
    raise InputError(
        "a model that calls your function cannot be saved, as model files hold no code. "
        "Fit it with a built-in resolution.",
        key="resolution",
    )


@_voting_record.register
def _softmax_record(voting: Softmax) -> Record:
    return {"kind": "softmax", "bias": pack(voting.bias), "fallback": _optional(voting.fallback)}


@_voting_record.register
def _points_record(voting: Points) -> Record:
    return {
        "kind": "points",
        "bias": pack(voting.bias),
        "fallback": None,
        "scale": float(voting.scale),
        "positive": None if voting.positive is None else int(voting.positive),
        **{name: pack(values) for name, values in voting.observed._asdict().items()},
    }


@_voting_record.register
def _delegated_record(voting: Delegated) -> Record:
    return {"kind": "delegated", "fallback": model_record(voting.model)}


def _optional(model: Predictor | None) -> Record | None:
    return None if model is None else model_record(model)


class ModelReader:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._n_classes = schema, len(schema.classes)
        self._arrays = Unpacker()

    def read(self, record: Record, depth: int = 1) -> Model:
        require(depth <= _DEEPEST, "its models are nested too deeply")
        if record["type"] in TREE_TYPES:
            return self._tree(record)
        if record["type"] == "boosted_rules":
            return _read_boosted(record, self._schema, self._arrays)
        if record["type"] == "ensemble":
            return self._ensemble(record, depth)
        require(record["type"] == "rules", "it holds an unknown type of model")
        return self._rules(record, depth)

    def _class_counts(self, record: Record) -> np.ndarray:
        return self._arrays.counts(record, "class_counts", (self._n_classes,), _INT64)

    def _sets(self, record: Record | None) -> CategorySets:
        if record is None:
            return NO_SETS
        n_codes = int(self._schema.n_codes.max())
        starts = starts_of(self._arrays.integers(record, "sizes", (None,), 0, n_codes + 1))
        codes = self._arrays.integers(record, "codes", (int(starts[-1]),), 0, n_codes)
        not_rising = np.flatnonzero(codes[1:] <= codes[:-1]) + 1
        require(np.isin(not_rising, starts).all(), "a set's categories are out of order")
        return CategorySets(starts, codes)

    def _check_set_tests(self, sets: CategorySets, column: np.ndarray, index: np.ndarray) -> None:
        require(_is_index(index, sets.n_sets).all(), "it tests a set that it does not hold")
        index = index.astype(np.int64)
        filled = sets.sizes[index] > 0
        largest = sets.codes[sets.starts[index[filled] + 1] - 1]
        suits = (largest < self._schema.n_codes[column[filled]]).all()
        require(suits and not self._schema.is_numeric[column].any(), "a set does not suit its column")

    def _tree(self, record: Record) -> Tree:
        schema, integers = self._schema, self._arrays.integers
        parent = integers(record, "parent", (None,), -1, _INT32)
        nodes = parent.shape
        branch = integers(record, "branch", nodes, -1, _INT32)
        kind = integers(record, "kind", nodes, BY_VALUE, MISSING_HIGH + 1)
        column = integers(record, "column", nodes, 0, len(schema.columns))
        label = integers(record, "label", nodes, 0, self._n_classes)
        counts = self._arrays.counts(record, "counts", (*nodes, self._n_classes), _INT32)
        threshold = self._arrays.floats(record, "threshold", nodes)
        _check_links(parent, branch)
        tree = TREE_TYPES[record["type"]].from_links(
            schema, counts, parent, branch, column, threshold, label, kind, self._sets(record["sets"])
        )
        self._check_splits(tree)
        return tree

    def _check_splits(self, tree: Tree) -> None:
        above, branch = tree.nodes["parent"][1:], tree.nodes["branch"][1:]
        kind, column, threshold = (tree.nodes[name][above] for name in ("kind", "column", "threshold"))
        at_threshold, on_set, joins = kind == THRESHOLD, kind == CATEGORY_SET, kind >= MISSING_LOW
        suits = (self._schema.is_numeric[column] == (at_threshold | joins)) & (
            np.isnan(threshold) == (kind == BY_VALUE)
        )
        require(suits.all(), "a split does not suit its column's kind")
        n_branches = np.select(
            [at_threshold, on_set | joins], [ABSENT + 1, REST + 1], self._schema.n_codes[column]
        )
        require(((branch >= 0) & (branch < n_branches)).all(), "a branch has no value in its column")
        require((tree.nodes["n_children"][above[on_set]] == 2).all(), "a split on a set lacks a branch")
        if isinstance(tree, FractionalTree):
            require(not on_set.any(), "a J48 tree splits on a set")
            require(not joins.any(), "a J48 tree has a side for missing values")
        is_whole = (tree.nodes["n_children"][above[joins]] == 2).all() and (threshold[joins] < np.inf).all()
        require(is_whole, "a split that missing values join lacks a side")
        self._check_set_tests(tree.sets, column[on_set], threshold[on_set])

    def _ensemble(self, record: Record, depth: int) -> Ensemble:
        members = [self.read(member, depth + 1) for member in record["members"]]
        require(members, "an ensemble has no members")
        require(isinstance(record["oob_error"], float | None), "oob_error is not a number")
        require(record["voting"] in ("soft", "hard"), "it has an unknown kind of voting")
        class_counts = self._class_counts(record)
        return Ensemble(self._schema, members, class_counts, record["oob_error"], record["voting"])

    def _conditions(self, record: Record, sets: CategorySets) -> np.ndarray:
        schema = self._schema
        column = self._arrays.integers(record, "column", (None,), 0, len(schema.columns))
        operator = self._arrays.integers(record, "operator", column.shape, EQUAL, NOT_IN + 1)
        value = self._arrays.floats(record, "value", column.shape)
        is_equality, on_set = (operator == EQUAL) | (operator == NOT_EQUAL), operator >= IN
        suits = np.where(
            schema.is_numeric[column],
            ~np.isnan(value) & (operator != NOT_EQUAL),
            is_equality & _is_index(value, schema.n_codes[column]),
        )
        require((suits | on_set | (operator == IS_MISSING)).all(), "a condition does not suit its column")
        self._check_set_tests(sets, column[on_set], value[on_set])
        return make_conditions(column, operator, value)

    def _voting(self, record: Record, depth: int) -> Voting:
        kind = record["kind"]
        fallback = None if record["fallback"] is None else self.read(record["fallback"], depth + 1)
        if kind == "points":
            return self._points(record)
        if kind == "softmax":
            bias = self._arrays.floats(record, "bias", (self._n_classes,))
            require(np.isfinite(bias.max()), "its votes are out of range")
            return Softmax(bias, fallback=fallback)
        if kind in ("shortest", "longest"):
            return ByLength(longest=kind == "longest", fallback=fallback)
        if kind == "delegated" and fallback is not None:
            return Delegated(fallback)
        require(kind == "plurality", "it has an unknown kind of voting")
        return Plurality(fallback=fallback)

    def _points(self, record: Record) -> Points:
        arrays, scale, positive = self._arrays, record["scale"], record["positive"]
        require(type(scale) is float and 0 < scale <= MOST_SCALE, "its log odds per point are out of range")
        suits = (type(positive) is int and positive in (0, 1)) if self._n_classes == 2 else positive is None
        require(suits, "its positive class does not suit its classes")
        totals = arrays.integers(record, "totals", (None,), -_INT64, _INT64)
        counts = (arrays.counts(record, name, totals.shape, _INT64) for name in ("rows", "hits"))
        bias, observed = arrays.floats(record, "bias", (self._n_classes,)), checked_observed(totals, *counts)
        return Points(bias, scale=scale, positive=positive, observed=observed)

    def _rules(self, record: Record, depth: int) -> RuleSet:
        arrays, sets = self._arrays, self._sets(record["sets"])
        conditions = self._conditions(record, sets)
        length = arrays.integers(record, "length", (None,), 0, len(conditions) + 1)
        check_limit("Rules", len(length), MAX_RULES)
        starts, rules = starts_of(length), length.shape
        weight, voting = arrays.floats(record, "weight", rules), self._voting(record["voting"], depth)
        with np.errstate(over="ignore"):
            require(np.isfinite(np.abs(weight).sum()), "a rule's weight is not a finite number")
        require(voting.is_additive or (weight >= 0).all(), "its votes are out of range")
        totals = {name: record[name] for name in ("nodes_explored", "rows_set_aside")}
        require(all(type(total) is int for total in totals.values()), "a count is not a whole number")
        found = RuleSet(
            self._schema,
            conditions,
            starts,
            members=arrays.integers(record, "members", (int(starts[-1]),), 0, len(conditions)),
            prediction=arrays.integers(record, "prediction", rules, 0, self._n_classes),
            support=arrays.counts(record, "support", rules, _INT64),
            correct=arrays.counts(record, "correct", rules, _INT64),
            weight=weight,
            class_counts=self._class_counts(record),
            sets=sets,
            voting=voting,
            complete=bool(record["complete"]),
            **totals,
        )
        return _checked_card(Scorecard.of(found, voting)) if isinstance(voting, Points) else found


def _checked_card(card: Scorecard) -> Scorecard:
    points = np.append(card.weight, card.bias)
    require(((np.abs(points) <= MOST_POINTS) & (points == points.round())).all(), "its points are not whole")
    if card.positive is not None:
        is_one_sided = (card.prediction == card.positive).all() and card.bias[1 - card.positive] == 0
        require(is_one_sided, "it has points for another class than its positive one")
    return card


def checked_observed(totals: Any, rows: Any, hits: Any) -> Observed:
    observed = Observed(np.array(totals, np.int64), np.asarray(rows), np.asarray(hits))
    is_sound = (
        observed.totals.ndim == 1
        and all(each.shape == observed.totals.shape and each.dtype.kind in "if" for each in observed)
        and (observed.totals[1:] > observed.totals[:-1]).all()
        and ((observed.rows > 0) & (observed.rows < np.inf) & (observed.hits >= 0)).all()
        and (observed.hits <= observed.rows * (1 + 1e-9)).all()
    )
    require(is_sound, "its table of totals has the wrong form")
    return observed


def _check_links(parent: np.ndarray, branch: np.ndarray) -> None:
    above = parent[1:]
    require(len(parent) and parent[0] == -1, "a tree has no root")
    require(((above >= 0) & (above <= np.arange(len(above)))).all(), "a node comes before its parent")
    eldest = above != parent[:-1]
    require(np.bincount(above[eldest]).max(initial=0) <= 1, "a node's children are not side by side")
    require((eldest | (branch[1:] > branch[:-1])).all(), "a node's branches are out of order")


def _is_index(values: np.ndarray, end: np.ndarray | int) -> np.ndarray:
    return (values >= 0) & (values < end) & (values == np.floor(values))


def _read_boosted(record: dict[str, Any], schema: Schema, arrays: Unpacker) -> BoostedRules:
    n_classes, binning = len(schema.classes), _binning(record, schema, arrays)
    bias = arrays.floats(record, "bias", (n_classes,))
    trees = _score_trees(record, schema, arrays)
    require(np.isfinite(bias).all() and np.isfinite(trees.scores).all(), "a score is not a finite number")
    _check_score_trees(trees, binning)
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


def _score_trees(record: dict[str, Any], schema: Schema, arrays: Unpacker) -> ScoreTrees:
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


def _check_score_trees(trees: ScoreTrees, binning: Binning) -> None:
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
    is_own_parent = parent == np.arange(len(parent))
    is_tree = (parent[found.child] == found.parent).all() and (is_own_parent == is_root).all()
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
