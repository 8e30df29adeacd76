"""A set of rules that vote. Every model can be seen as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from selearn.data.schema import Schema
from selearn.data.text import printable
from selearn.kernels.cover import fill_covers, trace_paths
from selearn.models.base import Model
from selearn.models.conditions import (
    ALWAYS,
    Condition,
    condition_masks,
    describe,
    distinct_conditions,
    quoted,
)
from selearn.models.rule_votes import count_votes
from selearn.models.votes import shares, winners, winners_and_silent

if TYPE_CHECKING:
    import pandas as pd


_SHOWN = 10
_PER_RULE = ("prediction", "support", "correct", "weight", "tier")


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    prediction: Any
    support: int  # training rows covered
    confidence: float  # the share of those in the predicted class
    weight: float

    @property
    def length(self) -> int:
        return len(self.conditions)

    @property
    def text(self) -> str:
        return " and ".join(map(str, self.conditions)) or ALWAYS

    def __str__(self) -> str:
        return f"{self.text} -> {quoted(self.prediction)}"


@dataclass(eq=False, repr=False)
class RuleSet(Model):
    """Rule i is the conjunction of conditions[members[starts[i]:starts[i + 1]]].

    Each matching rule adds its weight to its class. With a `bias`, probabilities are the softmax of
    bias + votes. Without, they are shares of the votes, and a row with no vote goes to the `fallback`.
    """

    schema: Schema
    conditions: np.ndarray  # CONDITION
    starts: np.ndarray  # int64
    members: np.ndarray  # int32
    prediction: np.ndarray  # int32
    support: np.ndarray
    correct: np.ndarray  # covered training rows of the rule's own class
    weight: np.ndarray  # float64
    class_counts: np.ndarray  # in training; they settle ties
    bias: np.ndarray | None = None
    tier: np.ndarray | None = None  # if set, only the matching rules of the lowest tier vote
    resolver: Callable[[list[Rule]], Any] | None = None  # if set, it picks the class from the matching rules
    fallback: Model | None = None
    complete: bool = True
    nodes_explored: int = 0
    rows_set_aside: int = 0  # training rows that contradicted prior knowledge

    def __len__(self) -> int:
        return len(self.prediction)

    def __getitem__(self, position: Any) -> Any:
        """A `Rule`, or for a slice, a list of them."""
        i = range(len(self))[position]
        if isinstance(i, range):
            return [self[each] for each in i]
        members = sorted(self.members[self.starts[i] : self.starts[i + 1]].tolist())
        support = int(self.support[i])
        return Rule(
            tuple(map(self._condition, members)),
            self.schema.classes[self.prediction[i]],
            support,
            int(self.correct[i]) / support if support else 1.0,
            float(self.weight[i]),
        )

    def __iter__(self) -> Iterator[Rule]:
        return map(self.__getitem__, range(len(self)))

    def __str__(self) -> str:
        return "\n".join(printable(str(self[i])) for i in self.leading())

    def __repr__(self) -> str:
        lines = [printable(str(self[i])) for i in self.leading()[:_SHOWN]] + ["..."] * (len(self) > _SHOWN)
        return "\n  ".join([f"{len(self):,} rules{'' if self.complete else ', partial'}:", *lines])

    @property
    def size(self) -> int:
        return len(self)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def confidence(self) -> np.ndarray:
        """A rule that covers only prior knowledge is taken as sure."""
        return np.divide(self.correct, self.support, out=np.ones(len(self)), where=self.support > 0)

    @cached_property
    def _described(self) -> dict[int, Condition]:
        return {}

    def _condition(self, position: int) -> Condition:
        if position not in self._described:
            self._described[position] = describe(self.schema, *self.conditions[position].item())
        return self._described[position]

    def as_rules(self) -> "RuleSet":
        return self

    def leading(self) -> np.ndarray:
        """Positions of the rules, those with most say over the training rows first."""
        return np.lexsort((self.lengths, -np.abs(self.weight) * self.correct))

    def importances(self, criterion: str) -> np.ndarray:
        """Each rule's say over the training rows, shared evenly among its conditions, for any criterion."""
        say = np.repeat(np.abs(self.weight) * self.support / np.maximum(self.lengths, 1), self.lengths)
        total = np.bincount(self.conditions["column"][self.members], say, len(self.schema.columns))
        return total / (total.sum() or 1.0)

    def texts(self) -> list[str]:
        words = np.array([str(describe(self.schema, *each)) for each in self.conditions.tolist()], object)
        parts, starts = words[self._sorted_members()].tolist(), self.starts.tolist()
        return [" and ".join(parts[starts[i] : starts[i + 1]]) or ALWAYS for i in range(len(self))]

    def to_frame(self) -> "pd.DataFrame":
        """One row a rule, in the set's own order. Unequal weights add a column."""
        import pandas as pd

        columns = {
            "rule": self.texts(),
            "prediction": pd.Index(self.schema.classes).take(self.prediction),
            "support": self.support,
            "confidence": self.confidence,
            "length": self.lengths,
        }
        return pd.DataFrame(columns | ({"weight": self.weight} if (self.weight != 1).any() else {}))

    def take(self, positions: np.ndarray) -> "RuleSet":
        """These rules, in this order, with only the conditions that they use."""
        lengths = self.lengths[positions]
        starts = starts_of(lengths)
        members = self.members[
            np.repeat(self.starts[positions] - starts[:-1], lengths) + np.arange(starts[-1])
        ]
        per_rule = {
            name: array[positions] for name in _PER_RULE if (array := getattr(self, name)) is not None
        }
        return replace(self, starts=starts, members=members, **per_rule).trimmed()

    def trimmed(self) -> "RuleSet":
        """Without the conditions that no rule uses."""
        used = np.bincount(self.members, minlength=len(self.conditions)) > 0
        renumbered = (np.cumsum(used, dtype=np.int32) - 1)[self.members]
        return replace(self, conditions=self.conditions[used], members=renumbered)

    def _sorted_members(self) -> np.ndarray:
        rule_of = np.repeat(np.arange(len(self)) << 32, self.lengths)
        return np.sort(rule_of | self.members).astype(np.int32)

    def first_equal(self) -> np.ndarray:
        """For each rule, the position of the first with the same conditions and class."""
        packed, starts = self._sorted_members().tobytes(), (self.starts * 4).tolist()
        first: dict[tuple[int, bytes], int] = {}
        keys = (
            (label, packed[starts[i] : starts[i + 1]]) for i, label in enumerate(self.prediction.tolist())
        )
        return np.fromiter((first.setdefault(key, i) for i, key in enumerate(keys)), np.int64, len(self))

    def merged(self) -> "RuleSet":
        """Each rule once, with the sum of its weights."""
        first = self.first_equal()
        summed = replace(self, weight=np.bincount(first, self.weight, len(self)).astype(np.float64))
        return summed.take(np.flatnonzero(first == np.arange(len(self))))

    def covers(self, masks: np.ndarray, positions: np.ndarray | None = None) -> np.ndarray:
        """A bitset for each of these rules, from one for each of `conditions` and a last one of all rows."""
        positions = np.arange(len(self)) if positions is None else positions
        covers = np.empty((len(positions), masks.shape[1]), np.uint64)
        fill_covers(masks, self.starts, self.members, positions, covers)
        return covers

    def matching(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """For each row, the positions of the rules that it meets."""
        block = 64 * max(1, min(64, 2**19 // (len(self) + 1)))
        for start in range(0, len(rows), block):
            part = rows[start : start + block]
            covers = np.ascontiguousarray(
                self.covers(condition_masks(self.conditions, part)).view(np.uint8).T
            )
            for row in range(len(part)):
                yield np.flatnonzero((covers[row >> 3] & (1 << (row & 7))).astype(bool))

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """The weight that each class gets for each row, without the bias."""
        return count_votes(self, rows)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        votes = self.votes(rows)
        if self.bias is not None:
            return winners(votes + self.bias, self.class_counts)
        predicted, silent = winners_and_silent(votes, self.class_counts)
        if self.fallback is not None and silent is not None:
            predicted[silent] = self.fallback.predict(rows[silent])
        return predicted

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        votes = self.votes(rows)
        if self.bias is not None:
            votes += self.bias
            return shares(np.exp(votes - votes.max(axis=1, keepdims=True)), winners(votes, self.class_counts))
        predicted, silent = winners_and_silent(votes, self.class_counts)
        probabilities = shares(votes, predicted)
        if silent is not None:
            if self.fallback is not None:
                probabilities[silent] = self.fallback.predict_proba(rows[silent])
            else:
                prior = self.class_counts[None].astype(np.float64)
                probabilities[silent] = shares(prior, winners(prior, self.class_counts))
        return probabilities


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def join_rules(parts: Sequence[RuleSet]) -> RuleSet:
    """All the rules of these sets, repeats included. Whatever is not per rule comes from the first."""
    conditions, position = distinct_conditions(np.concatenate([part.conditions for part in parts]))
    offsets = starts_of(np.array([len(part.conditions) for part in parts]))
    per_rule: Any = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_RULE[:-1]}
    return replace(
        parts[0],
        conditions=conditions,
        starts=starts_of(np.concatenate([part.lengths for part in parts])),
        members=np.concatenate([position[offsets[i] :][part.members] for i, part in enumerate(parts)]),
        tier=None,
        **per_rule,
    )


def paths(
    parent: np.ndarray, condition_of: np.ndarray, conditions: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `members` for the rules that lead from a tree's root to each node of `ends`."""
    parent, condition_of = parent.astype(np.int32), condition_of.astype(np.int32)
    starts, members = np.zeros(len(ends) + 1, np.int64), np.empty(16 * len(ends), np.int32)
    while trace_paths(parent, condition_of, conditions, ends, starts, members) < len(ends):
        members = np.empty(4 * len(members), np.int32)
    return starts, members[: starts[-1]].copy()
