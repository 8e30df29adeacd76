"""Exploring the SE-tree node by node, in the order of a policy."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from selearn.errors import InputError
from selearn.kernels import exploration
from selearn.kernels.cover import AT_MOST
from selearn.kernels.criteria import make_scoring
from selearn.kernels.exploration import (
    N_EVALUATED,
    N_QUEUED,
    N_RANKED,
    N_STORED,
    NONE,
    OPEN,
    RULE,
    SE_NODE,
    Frontier,
)
from selearn.learners.se_tree.search import RuleSearch, SearchSpace
from selearn.models.conditions import describe, paths
from selearn.models.grammar import Condition
from selearn.models.rules import RuleSet

_STATES = ("open", "expanded", "rule", "dead end")


class SearchNode(NamedTuple):
    """A node of the SE-tree, as a user's policy and `explored_nodes` see it."""

    conditions: tuple[Condition, ...]  # from the root down
    prediction: Any  # its commonest class
    support: int
    confidence: float
    entropy: float  # in bits
    view: tuple[str, ...]  # the splits that may extend it, best first
    state: str

    @property
    def length(self) -> int:
        return len(self.conditions)


class Explorer(RuleSearch):
    def __init__(
        self, space: SearchSpace, criterion: str, policy: str | Callable[[SearchNode], float], beam_width: int
    ) -> None:
        super().__init__(space)
        self.policy, self.status = policy, exploration.PAUSED
        table, conditions = space.table, space.bitsets.conditions
        n_classes, n_words = len(table.schema.classes), len(space.bitsets.training)
        opens_split = (conditions["operator"] == AT_MOST) | (np.diff(conditions["column"], prepend=-1) != 0)
        split_starts = np.append(np.flatnonzero(opens_split), len(conditions))
        n_splits = len(split_starts) - 1
        nodes, progress = np.zeros(1, SE_NODE), np.array([1, 0, n_splits, 0])
        labels = np.flatnonzero(np.diff(space.bitsets.class_starts))
        counts = table.class_counts
        root = nodes[0]
        root["parent"], root["view_stop"], root["support"], root["correct"] = (
            -1,
            n_splits,
            len(table),
            counts.max(),
        )
        root["label"] = labels[counts[labels].argmax()]
        if len(labels) == 1:
            root["state"] = RULE if len(table) >= space.min_support else exploration.DEAD_END
        rankings = np.arange(n_splits, dtype=np.int32)
        self.search = exploration.Search(
            split_starts, space.max_length, space.min_support, nodes, rankings, progress
        )
        by_depth = policy in ("beam", "cardinality")
        heaps = np.full(space.max_length if by_depth else 1, NONE)
        self.frontier = Frontier(heaps, np.zeros(2, np.int64), beam_width if policy == "beam" else 2**62)
        self.scoring = make_scoring(criterion, len(table), n_classes)
        shares = counts[counts > 0] / len(table)
        root["entropy"] = shares @ np.log2(1 / shares)
        self.scratch = exploration.Scratch(
            path=np.empty(space.max_length, np.int32),
            cover=np.empty((2, n_words), np.uint64),
            near=np.empty((2, n_words), np.uint64),
            counts=np.empty((2, n_classes), np.int64),
            possible=np.empty(n_classes, bool),
            scores=np.empty(n_splits),
            places=np.empty(n_splits, np.int64),
        )
        self._words: tuple[list[Condition], list[str]] | None = None

    @property
    def nodes_explored(self) -> int:
        return int(self.search.progress[N_EVALUATED])

    @property
    def finished(self) -> bool:
        return self.status == exploration.FINISHED

    @property
    def n_rules(self) -> int:
        return int(self.search.progress[N_STORED])

    def advance(self, max_nodes: int) -> bool:
        search, effort = self.search, self.space.nodes_per_call
        for array, used in ((search.nodes, N_STORED), (search.rankings, N_RANKED)):
            if (needed := int(search.progress[used] + search.split_starts[-1])) > len(array):
                array.resize(needed * 3 // 2 + 1024, refcheck=False)  # in place: no view outlives a call
        if callable(self.policy):
            self._ask_policy(self.policy)
            effort = 1
        self.status = exploration.explore(
            self.space.bitsets, search, self.frontier, self.scoring, self.scratch, max_nodes, effort
        )
        return self.status != exploration.OUT_OF_BUDGET

    def _ask_policy(self, policy: Callable[[SearchNode], float]) -> None:
        nodes, progress = self.search.nodes, self.search.progress
        for at in range(progress[N_QUEUED], progress[N_STORED]):
            if nodes["state"][at] == OPEN:
                score = policy(self.node(at))
                if not isinstance(score, Real | np.bool_) or math.isnan(score):
                    raise InputError(f"the function returned {score!r}, which is not a number.", key="policy")
                nodes["key"][at] = -float(score)

    def node(self, at: int) -> SearchNode:
        described, split_names = self._words = self._words or self._describe()
        nodes, path = self.search.nodes, []
        node = dict(zip(SE_NODE.names or (), nodes[at].item(), strict=True))
        while at > 0:
            path.append(described[nodes["condition"][at]])
            at = nodes["parent"][at]
        view = self.search.rankings[node["view_start"] : node["view_stop"]].tolist()
        return SearchNode(
            conditions=tuple(reversed(path)),
            prediction=self.space.table.schema.classes[node["label"]],
            support=node["support"],
            confidence=node["correct"] / node["support"] if node["support"] else 1.0,
            entropy=node["entropy"],
            view=tuple(split_names[split] for split in view),
            state=_STATES[node["state"]],
        )

    def _describe(self) -> tuple[list[Condition], list[str]]:
        described = [describe(self.space.table.schema, *c) for c in self.space.bitsets.conditions.tolist()]
        firsts = (described[start] for start in self.search.split_starts[:-1])
        return described, [
            first.column if first.operator in ("=", "is missing") else str(first) for first in firsts
        ]

    def rules(self) -> RuleSet:
        nodes = self.search.nodes[: self.n_rules]
        ends = np.flatnonzero(nodes["state"] == RULE)
        starts, members = paths(nodes["parent"], nodes["condition"], self.space.bitsets.conditions, ends)
        support = nodes["support"][ends].astype(np.int64)
        return self.space.rules(starts, members, nodes["label"][ends], support, support)
