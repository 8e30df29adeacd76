"""Models as JSON records. model_reader.py reads them back."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from selearn.errors import InputError
from selearn.models.boosted_rules import BoostedRules
from selearn.models.category_sets import CategorySets
from selearn.models.ensemble import Ensemble
from selearn.models.fractional_tree import FractionalTree
from selearn.models.predictor import Predictor
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Points
from selearn.models.storage.arrays import pack
from selearn.models.storage.boosted import boosted_record
from selearn.models.tree import Tree
from selearn.models.voting import ByFunction, ByLength, Delegated, Softmax, Voting

Record = dict[str, Any]

TREE_TYPES: dict[str, type[Tree]] = {"tree": Tree, "fractional_tree": FractionalTree}
_TREE_FIELDS = ("parent", "branch", "kind", "column", "threshold", "label")
_RULE_FIELDS = ("members", "prediction", "support", "correct", "weight", "class_counts")


def model_record(model: Predictor) -> Record:
    if isinstance(model, Tree):
        return _tree_record(model)
    if isinstance(model, Ensemble):
        return _ensemble_record(model)
    if isinstance(model, BoostedRules):
        return boosted_record(model)
    if isinstance(model, RuleSet):
        return _rules_record(model)
    raise TypeError(f"A {type(model).__name__} cannot be saved.")


def _tree_record(tree: Tree) -> Record:
    return {
        "type": {kind: name for name, kind in TREE_TYPES.items()}[type(tree)],
        **{name: pack(tree.nodes[name]) for name in _TREE_FIELDS},
        "counts": pack(tree.counts),
        "sets": _sets_record(tree.sets),
    }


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


def _voting_record(voting: Voting) -> Record:
    if isinstance(voting, ByFunction):
        raise InputError(
            "resolution: a model that calls your function cannot be saved, as model files hold no code. "
            "Fit it with a built-in resolution."
        )
    if isinstance(voting, Delegated):
        return {"kind": "delegated", "fallback": model_record(voting.model)}
    if isinstance(voting, Points):
        observed = {name: pack(values) for name, values in voting.observed._asdict().items()}
        positive = None if voting.positive is None else int(voting.positive)
        card = {"scale": float(voting.scale), "positive": positive, **observed}
        return {"kind": "points", "bias": pack(voting.bias), "fallback": None, **card}
    if isinstance(voting, Softmax):
        return {"kind": "softmax", "bias": pack(voting.bias), "fallback": _optional(voting.spare_fallback)}
    kind = "plurality"
    if isinstance(voting, ByLength):
        kind = "longest" if voting.longest else "shortest"
    return {"kind": kind, "fallback": _optional(voting.fallback)}


def _optional(model: Predictor | None) -> Record | None:
    return None if model is None else model_record(model)
