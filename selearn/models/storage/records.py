"""Models as JSON records, and back. Kernels check no bounds, so every index is checked on the way in."""

import math
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.errors import InputError
from selearn.kernels.cover import EQUAL, IN, IS_MISSING, NOT_EQUAL, NOT_IN
from selearn.kernels.nodes import ABSENT
from selearn.limits import MAX_RULES, check_limit
from selearn.models.base import Model
from selearn.models.category_sets import NO_SETS, CategorySets, starts_of
from selearn.models.conditions import make_conditions
from selearn.models.ensemble import Ensemble
from selearn.models.explaining import fallback_of
from selearn.models.rules import RuleSet
from selearn.models.storage.arrays import Unpacker, pack, require
from selearn.models.tree import Tree
from selearn.models.voting import ByFunction, ByLength, Plurality, Softmax, Voting

Record = dict[str, Any]

_TREE_FIELDS = ("parent", "branch", "column", "threshold", "label")
_RULE_FIELDS = ("members", "prediction", "support", "correct", "weight", "class_counts")
_DEEPEST = 4  # an ensemble's rules, the ensemble, its SE-trees, and their primary trees
_INT32, _INT64 = 2**31, 2**62


def model_record(model: Model) -> Record:
    if isinstance(model, Tree):
        links = {name: pack(model.nodes[name]) for name in _TREE_FIELDS}
        return {"type": "tree", **links, "counts": pack(model.counts)}
    if isinstance(model, Ensemble):
        measured = model.oob_error is not None and not math.isnan(model.oob_error)
        return {
            "type": "ensemble",
            "class_counts": pack(model.class_counts),
            "oob_error": model.oob_error if measured else None,
            "members": [model_record(member) for member in model.members],
        }
    if not isinstance(model, RuleSet):
        raise TypeError(f"A {type(model).__name__} cannot be saved.")
    if isinstance(model.voting, ByFunction):
        raise InputError(
            "resolution: a model that calls your function cannot be saved, as model files hold no code. "
            "Fit it with a built-in resolution."
        )
    return {
        "type": "rules",
        "complete": bool(model.complete),
        "nodes_explored": int(model.nodes_explored),
        "rows_set_aside": int(model.rows_set_aside),
        **{name: pack(model.conditions[name]) for name in ("column", "operator", "value")},
        **_sets_record(model.sets),
        "length": pack(model.lengths),
        **{name: pack(getattr(model, name)) for name in _RULE_FIELDS},
        **_voting_record(model),
    }


def _sets_record(sets: CategorySets) -> Record:
    return {"set_sizes": pack(sets.sizes), "set_codes": pack(sets.codes)} if sets.n_sets else {}


def _voting_record(rules: RuleSet) -> Record:
    voting, record = rules.voting, {}
    fallback: Any = voting.spare_fallback if isinstance(voting, Softmax) else fallback_of(rules)
    if isinstance(voting, Softmax):
        record["bias"] = pack(voting.bias)
    if isinstance(voting, ByLength):
        record["tier"] = pack(voting.tiers(rules.lengths))
    return record | {"fallback": None if fallback is None else model_record(fallback)}


class ModelReader:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._n_classes = schema, len(schema.classes)
        self._arrays = Unpacker()

    def read(self, record: Record, depth: int = 1) -> Model:
        require(depth <= _DEEPEST, "its models are nested too deeply")
        if record["type"] == "tree":
            return self._tree(record)
        if record["type"] == "ensemble":
            return self._ensemble(record, depth)
        require(record["type"] == "rules", "it holds an unknown type of model")
        return self._rules(record, depth)

    def _class_counts(self, record: Record) -> np.ndarray:
        return self._arrays.integers(record, "class_counts", (self._n_classes,), 0, _INT64)

    def _tree(self, record: Record) -> Tree:
        schema, integers = self._schema, self._arrays.integers
        parent = integers(record, "parent", (None,), -1, _INT32)
        nodes = parent.shape
        branch = integers(record, "branch", nodes, -1, _INT32)
        column = integers(record, "column", nodes, 0, len(schema.columns))
        label = integers(record, "label", nodes, 0, self._n_classes)
        counts = integers(record, "counts", (*nodes, self._n_classes), 0, _INT32)
        threshold = self._arrays.floats(record, "threshold", nodes)

        above, branches = parent[1:], branch[1:]
        require(len(parent) and parent[0] == -1, "a tree has no root")
        require(((above >= 0) & (above <= np.arange(len(above)))).all(), "a node comes before its parent")
        eldest = above != parent[:-1]
        require(np.bincount(above[eldest]).max(initial=0) <= 1, "a node's children are not side by side")
        require((eldest | (branches > branch[:-1])).all(), "a node's branches are out of order")
        tested = column[above]
        numeric = schema.is_numeric[tested]
        require((numeric != np.isnan(threshold[above])).all(), "a split does not suit its column's kind")
        n_branches = np.where(numeric, ABSENT + 1, schema.n_codes[tested])
        require(((branches >= 0) & (branches < n_branches)).all(), "a branch has no value in its column")
        return Tree.from_links(schema, counts, parent, branch, column, threshold, label)

    def _ensemble(self, record: Record, depth: int) -> Ensemble:
        members = [self.read(member, depth + 1) for member in record["members"]]
        require(members, "an ensemble has no members")
        require(isinstance(record["oob_error"], float | None), "oob_error is not a number")
        return Ensemble(self._schema, members, self._class_counts(record), record["oob_error"])

    def _sets(self, record: Record) -> CategorySets:
        if "set_sizes" not in record:
            return NO_SETS
        starts = starts_of(self._arrays.integers(record, "set_sizes", (None,), 0, _INT32))
        end = int(self._schema.n_codes.max())
        return CategorySets(starts, self._arrays.integers(record, "set_codes", (int(starts[-1]),), 0, end))

    def _conditions(self, record: Record, sets: CategorySets) -> np.ndarray:
        schema = self._schema
        column = self._arrays.integers(record, "column", (None,), 0, len(schema.columns))
        operator = self._arrays.integers(record, "operator", column.shape, EQUAL, NOT_IN + 1)
        value = self._arrays.floats(record, "value", column.shape)
        end = np.where(operator >= IN, sets.n_sets, schema.n_codes[column])
        is_code = (value >= 0) & (value < end) & (value == np.floor(value))
        suits = np.where(
            schema.is_numeric[column],
            ~np.isnan(value) & (operator < NOT_EQUAL),
            is_code & ((operator == EQUAL) | (operator >= NOT_EQUAL)),
        )
        require((suits | (operator == IS_MISSING)).all(), "a condition does not suit its column")
        return make_conditions(column, operator, value)

    def _rules(self, record: Record, depth: int) -> RuleSet:
        integers, floats = self._arrays.integers, self._arrays.floats
        sets = self._sets(record)
        conditions = self._conditions(record, sets)
        length = integers(record, "length", (None,), 0, len(conditions) + 1)
        check_limit("Rules", len(length), MAX_RULES)
        starts, rules = starts_of(length.astype(np.int64)), length.shape
        weight = floats(record, "weight", rules)
        bias = floats(record, "bias", (self._n_classes,)) if "bias" in record else None
        with np.errstate(over="ignore"):
            require(np.isfinite(np.abs(weight).sum()), "a rule's weight is not a finite number")
        require(
            (weight >= 0).all() if bias is None else np.isfinite(bias.max()), "its votes are out of range"
        )
        totals = {name: record[name] for name in ("nodes_explored", "rows_set_aside")}
        require(all(type(total) is int for total in totals.values()), "a count is not a whole number")
        fallback = None if record["fallback"] is None else self.read(record["fallback"], depth + 1)
        voting: Voting = Plurality(fallback=fallback) if bias is None else Softmax(bias, fallback)
        if "tier" in record:
            tiers = integers(record, "tier", rules, -_INT64, _INT64)
            voting = ByLength(longest=bool((tiers < 0).any()), fallback=fallback)
        return RuleSet(
            self._schema,
            conditions,
            starts,
            members=integers(record, "members", (int(starts[-1]),), 0, len(conditions)),
            prediction=integers(record, "prediction", rules, 0, self._n_classes),
            support=integers(record, "support", rules, 0, _INT64),
            correct=integers(record, "correct", rules, 0, _INT64),
            weight=weight,
            class_counts=self._class_counts(record),
            sets=sets,
            voting=voting,
            complete=bool(record["complete"]),
            **totals,
        )
