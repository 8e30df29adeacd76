"""Models from their JSON records. Kernels check no bounds, so every index is checked on the way in."""

import numpy as np

from selearn.data.schema import Schema
from selearn.kernels.cover import EQUAL, IN, IS_MISSING, NOT_EQUAL, NOT_IN
from selearn.kernels.nodes import ABSENT, BY_VALUE, CATEGORY_SET, MISSING_HIGH, MISSING_LOW, REST, THRESHOLD
from selearn.limits import MAX_RULES, check_limit
from selearn.models.base import Model
from selearn.models.category_sets import NO_SETS, CategorySets, starts_of
from selearn.models.conditions import make_conditions
from selearn.models.ensemble import Ensemble
from selearn.models.fractional_tree import FractionalTree
from selearn.models.rules import RuleSet
from selearn.models.scorecard import MOST_POINTS, MOST_SCALE, Points, Scorecard
from selearn.models.storage import boosted
from selearn.models.storage.arrays import Unpacker, require
from selearn.models.storage.contents import checked_observed
from selearn.models.storage.records import TREE_TYPES, Record
from selearn.models.tree import Tree
from selearn.models.voting import ByLength, Delegated, Plurality, Softmax, Voting

_DEEPEST = 5  # an ensemble's rules, the ensemble, its SE-trees, their knowledge, and their primary trees
_INT32, _INT64 = 2**31, 2**62


class ModelReader:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._n_classes = schema, len(schema.classes)
        self._arrays = Unpacker()

    def read(self, record: Record, depth: int = 1) -> Model:
        require(depth <= _DEEPEST, "its models are nested too deeply")
        if record["type"] in TREE_TYPES:
            return self._tree(record)
        if record["type"] == boosted.TYPE:
            return boosted.read_boosted(record, self._schema, self._arrays)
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
        require(not (isinstance(tree, FractionalTree) and on_set.any()), "a J48 tree splits on a set")
        is_whole = (tree.nodes["n_children"][above[joins]] == 2).all() and (threshold[joins] < np.inf).all()
        require(is_whole, "a split that missing values join lacks a side")
        require(
            not (isinstance(tree, FractionalTree) and joins.any()), "a J48 tree has a side for missing values"
        )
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
            return Softmax(bias, fallback)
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
        require(isinstance(voting, Softmax) or (weight >= 0).all(), "its votes are out of range")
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


def _check_links(parent: np.ndarray, branch: np.ndarray) -> None:
    above = parent[1:]
    require(len(parent) and parent[0] == -1, "a tree has no root")
    require(((above >= 0) & (above <= np.arange(len(above)))).all(), "a node comes before its parent")
    eldest = above != parent[:-1]
    require(np.bincount(above[eldest]).max(initial=0) <= 1, "a node's children are not side by side")
    require((eldest | (branch[1:] > branch[:-1])).all(), "a node's branches are out of order")


def _is_index(values: np.ndarray, end: np.ndarray | int) -> np.ndarray:
    return (values >= 0) & (values < end) & (values == np.floor(values))
