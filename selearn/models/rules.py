"""A set of rules that vote. Every model can be seen as one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from selearn.data.schema import Schema
from selearn.data.text import printable
from selearn.errors import InputError, suggest
from selearn.kernels.cover import ABOVE, AT_MOST, fill_covers
from selearn.models.conditions import (
    NO_SETS,
    CategorySets,
    canonical_conditions,
    condition_masks,
    describe,
    is_on_set,
    join_sets,
    starts_of,
    without_unused_sets,
)
from selearn.models.grammar import ALWAYS, AND, Condition, Rule, quoted
from selearn.models.number_text import confidence_text, count_text, fraction_text
from selearn.models.prediction import Decision, OperatingPoint
from selearn.models.voting import PLURALITY, Softmax, Voting, voting_for

if TYPE_CHECKING:
    import pandas as pd


_SHOWN, _SHOWN_IN_NOTEBOOK = 10, 50
_PER_RULE = ("prediction", "support", "correct", "weight")
_LEAST_WEIGHT = 1e-9  # a rule that covers only prior knowledge still decides where no other rule speaks


@dataclass(eq=False, repr=False)
class RuleSet:
    """Rule i is the conjunction of conditions[members[starts[i]:starts[i + 1]]].

    Each matching rule adds its weight to its class, and `voting` makes an answer of those votes.
    """

    schema: Schema
    conditions: np.ndarray  # CONDITION
    starts: np.ndarray  # int64
    members: np.ndarray  # int32
    prediction: np.ndarray  # int32
    support: np.ndarray  # covered training rows; float64 if rows had weights
    correct: np.ndarray  # covered training rows of the rule's own class
    weight: np.ndarray  # float64
    class_counts: np.ndarray  # in training; they settle ties
    sets: CategorySets = NO_SETS  # what `in` and `not in` conditions point into
    voting: Voting = PLURALITY
    complete: bool = True
    nodes_explored: int = 0
    rows_set_aside: int = 0  # training rows that contradicted prior knowledge
    noise_matrix: np.ndarray | None = None
    _rule_type: ClassVar[type[Rule]] = Rule
    # What a listing calls a rule's class, and that class's share of the rule's training rows.
    class_heading: ClassVar[str] = "prediction"
    share_heading: ClassVar[str] = "confidence"

    def __len__(self) -> int:
        return len(self.prediction)

    def __getitem__(self, position: Any) -> Any:
        """A `Rule`, or for a slice, a list of them."""
        i = range(len(self))[position]
        if isinstance(i, range):
            return [self[each] for each in i]
        members = sorted(self.members[self.starts[i] : self.starts[i + 1]].tolist())
        support = self.support[i].item()
        return self._rule_type(
            tuple(map(self._condition, members)),
            self.schema.classes[self.prediction[i]],
            support,
            self.correct[i].item() / support if support else self._uncounted_confidence,
            float(self.weight[i]),
        )

    def __iter__(self) -> Iterator[Rule]:
        return map(self.__getitem__, range(len(self)))

    def __str__(self) -> str:
        return "\n".join(self._lines(self.leading(), brief=False))

    def __repr__(self) -> str:
        lines = self._lines(self.leading()[:_SHOWN], brief=True) + ["..."] * (len(self) > _SHOWN)
        return "\n  ".join([f"{len(self):,} rules{'' if self.complete else ', partial'}:", *lines])

    def _lines(self, positions: np.ndarray, brief: bool) -> list[str]:
        """Rules whose weights add up mean nothing without those weights and the base."""
        lines = [self[i].spelled(brief) for i in positions]
        if self.is_additive:
            pairs = zip(self.weight[positions].tolist(), lines, strict=True)
            lines = [self.base_text, *(f"{weight:+.4g}  {line}" for weight, line in pairs)]
        return list(map(printable, lines))

    def _repr_html_(self) -> str:
        shown = self.leading_rules(_SHOWN_IN_NOTEBOOK)
        frame = shown.to_frame().drop(columns=list(self.bases))
        frame["rule"] = shown.texts(brief=True, ranges=True)
        title = f"{len(self):,} rules" + f". The leading {len(shown)}" * (len(shown) < len(self))
        # Without these classes, a notebook would typeset whatever lies between two dollar signs.
        start = f'<div class="tex2jax_ignore mathjax_ignore"><p>{title}</p>'
        return f"{start}{frame.to_html(index=False, na_rep='')}{self._html_note()}</div>"

    def _html_note(self) -> str:
        return f"<p>{escape(self.base_text)}</p>" if self.is_additive else ""

    @property
    def base_text(self) -> str:
        bases = zip(self.schema.classes, self.bias.tolist(), strict=True)
        return "Base: " + ", ".join(f"{base + 0.0:+.4g} for {quoted(label)}" for label, base in bases)

    @property
    def bases(self) -> dict[str, float]:
        """The columns that give the base in a table of these rules."""
        if not self.is_additive:
            return {}
        return {
            f"base_{label}": base for label, base in zip(self.schema.classes, self.bias.tolist(), strict=True)
        }

    @property
    def size(self) -> int:
        return len(self)

    @property
    def is_additive(self) -> bool:
        return self.voting.is_additive

    @property
    def positive(self) -> int | None:
        """The class that all the weights are for, which only a scorecard for two classes has."""
        return None

    @property
    def voters(self) -> Sequence["RuleSet"]:
        return [self]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def confidence(self) -> np.ndarray:
        """A rule that covers only prior knowledge is taken as sure. One added to a card has NaN."""
        uncounted = np.full(len(self), self._uncounted_confidence)
        return np.divide(self.correct, self.support, out=uncounted, where=self.support > 0)

    @property
    def _uncounted_confidence(self) -> float:
        return np.nan if self.is_additive else 1.0

    @property
    def lift(self) -> np.ndarray:
        """The share of each rule's class among its training rows, over that class's share among all."""
        expected = self.support * self.class_counts[self.prediction] / (self.class_counts.sum() or 1)
        return np.divide(self.correct, expected, out=np.full(len(self), np.nan), where=expected > 0)

    @cached_property
    def _described(self) -> dict[int, Condition]:
        return {}

    def _condition(self, position: int) -> Condition:
        if position not in self._described:
            self._described[position] = self._describe(*self.conditions[position].item())
        return self._described[position]

    def _describe(self, column: int, operator: int, value: float) -> Condition:
        return describe(self.schema, column, operator, value, self.sets)

    @property
    def bias(self) -> np.ndarray:
        """Each class's score before any vote. Only rules that vote by `Softmax` have one."""
        if not isinstance(self.voting, Softmax):
            raise AttributeError("These rules have no bias.")
        return self.voting.bias

    def with_bias(self, bias: np.ndarray) -> "RuleSet":
        return self.with_voting(Softmax(bias))

    def with_voting(self, voting: Voting) -> "RuleSet":
        return replace(self, voting=voting)

    def with_schema(self, schema: Schema) -> "RuleSet":
        return replace(self, schema=schema)

    def as_rules(self) -> "RuleSet":
        return self

    def leading(self) -> np.ndarray:
        """Positions of the rules, those that cast most votes on the training rows first."""
        return np.lexsort((self.lengths, -np.abs(self.weight) * self.correct))

    def leading_rules(self, most: int) -> "RuleSet":
        return self.take(self.leading()[:most])

    def shown_rules(self, most: int) -> "RuleSet":
        """Those that a summary of the model lists."""
        return self.leading_rules(most)

    def importances(self, criterion: str) -> np.ndarray:
        """Each rule's votes on the training rows, shared evenly among its conditions, for any criterion."""
        votes = np.repeat(np.abs(self.weight) * self.support / np.maximum(self.lengths, 1), self.lengths)
        total = np.bincount(self.conditions["column"][self.members], votes, len(self.schema.columns))
        return total / (total.sum() or 1.0)

    def texts(self, brief: bool = False, ranges: bool = False) -> list[str]:
        """Each rule's conditions. `brief` cuts long sets short; `ranges` joins bounds, as in `3 < x <= 7`."""
        members, conditions = self._sorted_members(), self.conditions.tolist()
        spelled = [self._describe(*each).spelled(brief) + AND for each in conditions]
        pieces = np.array(spelled, object)[members]
        if ranges:
            opening = self._range_openings(members)
            pieces[opening] = [self._condition(member).range_opening for member in members[opening].tolist()]
        parts, bounds = pieces.tolist(), pairwise(self.starts.tolist())
        return ["".join(parts[start:stop]).removesuffix(AND) or ALWAYS for start, stop in bounds]

    def _range_openings(self, members: np.ndarray) -> np.ndarray:
        """The places in `members` of lower bounds that an upper bound on the same column follows."""
        lower, upper = self.conditions[members[:-1]], self.conditions[members[1:]]
        opens = (lower["operator"] == ABOVE) & (upper["operator"] == AT_MOST) & (upper["value"] < np.inf)
        places = np.flatnonzero(opens & (lower["column"] == upper["column"]))
        return places[~np.isin(places + 1, self.starts)]

    def to_frame(self) -> "pd.DataFrame":
        """One row a rule, in the set's own order. Unequal weights add a column, and so does each base."""
        import pandas as pd

        columns = {
            "rule": self.texts(),
            "prediction": pd.Index(self.schema.classes).take(self.prediction),
            "support": self.support,
            "confidence": self.confidence,
            "length": self.lengths,
        }
        has_weights = self.bases or (self.weight != 1).any()
        return pd.DataFrame(columns | ({"weight": self.weight} if has_weights else {}) | self.bases)

    def number_columns(self) -> list[tuple[str, list[str]]]:
        """For a listing: the heading and the cells of each column of numbers."""
        columns = self._count_columns()
        if self.is_additive or (self.weight != 1).any():
            columns.append(("weight", [f"{weight:.3g}" for weight in self.weight.tolist()]))
        return columns

    def _count_columns(self) -> list[tuple[str, list[str]]]:
        return [
            ("support", list(map(count_text, self.support.tolist()))),
            (self.share_heading, list(map(confidence_text, self.confidence.tolist()))),
        ]

    def outcome_text(self, position: int) -> str:
        """For a drawing: the rule's class, its right and total training rows, and any weight."""
        rule = self[position]
        text = f"{quoted(rule.prediction)} ({fraction_text(self.correct[position], rule.support)})"
        return f"{text}, weight {rule.weight:.3g}" if self.is_additive or rule.weight != 1 else text

    def how_rules_decide(self) -> str:
        return self.voting.how_rules_decide(self)

    def threshold_text(self, point: OperatingPoint | None) -> str:
        """The sentence that says from where the positive class is predicted, if there is one."""
        if point is None:
            return ""
        positive = quoted(self.schema.classes[point.positive])
        return f"{positive} is predicted at a probability of {point.threshold:.6g} or more."

    def take(self, positions: np.ndarray) -> "RuleSet":
        """These rules, in this order, with only the conditions that they use."""
        lengths = self.lengths[positions]
        starts = starts_of(lengths)
        shifts = np.repeat(self.starts[positions] - starts[:-1], lengths)
        members = self.members[shifts + np.arange(starts[-1])]
        per_rule: Any = {name: getattr(self, name)[positions] for name in _PER_RULE}
        return replace(self, starts=starts, members=members, **per_rule).trimmed()

    def trimmed(self) -> "RuleSet":
        """Without the conditions and sets that no rule uses."""
        used = np.bincount(self.members, minlength=len(self.conditions)) > 0
        renumbered = (np.cumsum(used, dtype=np.int32) - 1)[self.members]
        conditions, sets = without_unused_sets(self.conditions[used], self.sets)
        return replace(self, conditions=conditions, sets=sets, members=renumbered)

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

    def masks(self, rows: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
        """The `condition_masks` of this set's conditions."""
        return condition_masks(self.conditions, rows, order, self.sets)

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
            covers = np.ascontiguousarray(self.covers(self.masks(part)).view(np.uint8).T)
            for row in range(len(part)):
                yield np.flatnonzero((covers[row >> 3] & (1 << (row & 7))).astype(bool))

    def votes(self, rows: np.ndarray) -> np.ndarray:
        """The weight that each class gets for each row, without the bias."""
        return self.voting.votes(self, rows)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.voting.predict(self.votes, rows, self.class_counts)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return self.voting.predict_proba(self.votes, rows, self.class_counts)

    def divides(self, row: np.ndarray) -> bool:
        return False

    def decision(self, row: np.ndarray) -> Decision:
        """The only rules that are another rule set's fallback are those of prior knowledge."""
        if len(known := next(self.matching(row[None]))):
            return Decision("prior knowledge decides", self[known[0]])
        further = self.voting.decision(row)
        return Decision(further.reason, further.rule)


def join_rules(parts: Sequence[RuleSet]) -> RuleSet:
    """All the rules of these sets, repeats included. Whatever is not per rule comes from the first."""
    n_conditions = np.array([len(part.conditions) for part in parts])
    conditions, offsets = np.concatenate([part.conditions for part in parts]), starts_of(n_conditions)
    first_set = starts_of(np.array([part.sets.n_sets for part in parts]))[:-1].repeat(n_conditions)
    np.add(conditions["value"], first_set, out=conditions["value"], where=is_on_set(conditions))
    conditions, sets, position = canonical_conditions(conditions, join_sets([part.sets for part in parts]))
    per_rule: Any = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_RULE}
    return replace(
        parts[0],
        conditions=conditions,
        sets=sets,
        starts=starts_of(np.concatenate([part.lengths for part in parts])),
        members=np.concatenate([position[offsets[i] :][part.members] for i, part in enumerate(parts)]),
        **per_rule,
    )


def with_resolution(
    rules: RuleSet, resolution: str | Callable[..., Any], attribute_weights: Mapping[str, float] | None = None
) -> RuleSet:
    """The same rules, voting by another resolution criterion. `auto` and `fitted` keep their weights."""
    if resolution == "fitted" and not rules.is_additive:
        raise InputError("'fitted' needs the training rows, so call `fit` again.", "resolution")
    if resolution in ("auto", "fitted"):
        resolved = rules
    else:
        weight = np.ones(len(rules))
        if resolution in ("support", "confidence"):
            weight = np.maximum(rules.support if resolution == "support" else rules.confidence, _LEAST_WEIGHT)
        weight = np.nan_to_num(weight, nan=_LEAST_WEIGHT)
        resolved = replace(rules, weight=weight, voting=voting_for(resolution, rules.voting.fallback))
    if attribute_weights:
        resolved = replace(resolved, weight=resolved.weight * _dependability(rules, attribute_weights))
    return resolved


def check_attribute_weights(names: list[str], attribute_weights: Mapping[str, float] | None) -> None:
    for name in attribute_weights or ():
        if name not in names:
            raise InputError(f"there is no column {name!r}. {suggest(name, names)}", "attribute_weights")


def _dependability(rules: RuleSet, attribute_weights: Mapping[str, float]) -> np.ndarray:
    """For each rule, the product of the weights of the attributes that it tests."""
    check_attribute_weights(rules.schema.names, attribute_weights)
    rule_of = np.repeat(np.arange(len(rules)), rules.lengths)
    column = rules.conditions["column"][rules.members]
    product = np.ones(len(rules))
    for name, weight in attribute_weights.items():
        product[np.unique(rule_of[column == rules.schema.names.index(name)])] *= weight
    return product
