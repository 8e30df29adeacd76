"""Any model's class and probabilities as formulas, which repeat its own arithmetic step by step."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from selearn.data.schema import MISSING, Column, Schema
from selearn.errors import InputError
from selearn.kernels.cover import (
    ABOVE,
    ABOVE_OR_MISSING,
    AT_MOST,
    AT_MOST_OR_MISSING,
    EQUAL,
    IN,
    IS_MISSING,
    NOT_EQUAL,
    NOT_IN,
)
from selearn.kernels.nodes import ABSENT, BY_VALUE, HIGH, LOW, THRESHOLD
from selearn.kernels.score_trees import UNKNOWN_BIN
from selearn.limits import MAX_EXPORT_TERMS, check_limit
from selearn.models.base import Model
from selearn.models.boosted_rules import BoostedRules, links, parents
from selearn.models.conditions import CategorySets
from selearn.models.ensemble import Ensemble
from selearn.models.export.expressions import (
    Arithmetic,
    Call,
    Comparison,
    Junction,
    Named,
    Test,
    Value,
    all_of,
    choice,
    first_largest,
    largest,
    summed,
    when,
)
from selearn.models.fractional_tree import TIE, FractionalTree
from selearn.models.grammar import Condition
from selearn.models.prediction import OperatingPoint, Predictor
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Points
from selearn.models.tree import Tree
from selearn.models.voting import ByFunction, Delegated, Plurality, Softmax, shares

_NEXT_FLOAT = 1.2e-16  # x + x * this rounds to the next float above x
_LEAST_EXPONENT = -600  # PostgreSQL takes an underflow for an error
_NEVER = -1e300  # the score of a class that training lacked
_TRUE, _FALSE = Junction("and", ()), Junction("or", ())
_HUGE = 1.79e308  # SQL has no literal for infinity


class Answer(NamedTuple):
    label: Value  # a position in the classes
    probabilities: Sequence[Value]
    total_points: Value | None = None  # of a scorecard for two classes


def answer_of(model: Model, point: OperatingPoint | None) -> Answer:
    advice = "Fit a smaller model, such as one with fewer or shallower trees, or with `max_conditions`."
    check_limit("Terms in the exported model", _n_terms(model), MAX_EXPORT_TERMS, advice)
    return _answer(model, point)


def _answer(model: Predictor, point: OperatingPoint | None = None) -> Answer:
    match model:
        case BoostedRules():
            return _softmax(_boosted_votes(model), Softmax(model.bias), model.class_counts, point)
        case RuleSet(voting=Softmax() as voting):
            return _softmax(_rule_votes(model), voting, model.class_counts, point)
        case RuleSet(voting=Delegated(model=deciding)):
            answer = _answer(deciding)
        case RuleSet(voting=ByFunction()):
            reason = "a model that calls your function cannot be exported. Choose a built-in resolution."
            raise InputError(reason, key="resolution")
        case RuleSet(voting=Plurality()):
            answer = _plurality(model)
        case FractionalTree():
            answer = _fractional_tree(model)
        case Tree():
            answer = _tree(model)
        case Ensemble():
            answer = _ensemble(model)
        case _:
            raise TypeError(f"A {type(model).__name__} cannot be exported.")
    if point is None:
        return answer
    reaches = Comparison(answer.probabilities[point.positive], ">=", point.threshold)
    return answer._replace(label=Named("class", when(reaches, point.positive, 1 - point.positive)))


def _n_terms(model: Predictor | None) -> int:
    """Roughly, without building them."""
    match model:
        case FractionalTree():
            return int(model.rules_to(np.arange(len(model.nodes))).lengths @ (model.counts > 0).sum(axis=1))
        case Tree():
            return int(np.count_nonzero(model.counts))
        case Ensemble():
            return sum(map(_n_terms, model.members))
        case BoostedRules():
            return model.trees.scores.size
        case RuleSet(voting=Delegated(model=deciding)):
            return _n_terms(deciding)
        case RuleSet():
            return len(model.members) + (0 if model.is_additive else _n_terms(model.voting.fallback))
    return 0


def _winner(votes: Sequence[Value], class_counts: np.ndarray) -> Named:
    """As `winners`: a tie goes to the commonest class, then to the first."""
    order = np.argsort(-class_counts, kind="stable").tolist()
    return Named("class", first_largest([votes[label] for label in order], order))


def _shares(votes: Sequence[Value], label: Value) -> list[Value]:
    """As `shares`, which raises the probability of a predicted class that only ties."""
    total = summed("total", votes)
    has_votes, n_classes = Comparison(total, ">", 0), len(votes)
    plain = [Named("share", when(has_votes, Arithmetic("/", (own, total)), 1 / n_classes)) for own in votes]
    first, most = Named("first", first_largest(plain, range(n_classes))), largest(plain)
    raised = Arithmetic("+", (most, Arithmetic("*", (most, _NEXT_FLOAT))))
    probabilities: list[Value] = []
    for i, own in enumerate(plain):
        if_predicted = when(Comparison(first, "=", i), own, raised)
        probabilities.append(Named("probability", when(Comparison(label, "=", i), if_predicted, own)))
    return probabilities


def _tree(tree: Tree) -> Answer:
    formulas, labels = _TreeFormulas(tree), tree.nodes["label"]
    probabilities = [Named("probability", formulas.at_stop(own)) for own in shares(tree.counts, labels).T]
    return Answer(Named("class", formulas.at_stop(labels)), probabilities)


def _fractional_tree(tree: FractionalTree) -> Answer:
    formulas = _FractionalFormulas(tree)
    label, pairs = Named("class", formulas.label), zip(formulas.mixed, tree.class_shares.T, strict=True)
    votes = [Named("share", when(formulas.is_divided, mixed, formulas.at_stop(own))) for mixed, own in pairs]
    return Answer(label, _shares(votes, label))


def _ensemble(ensemble: Ensemble) -> Answer:
    classes, is_hard = range(len(ensemble.schema.classes)), ensemble.voting == "hard"
    cast: list[Sequence[Value]] = []
    for member in ensemble.members:
        if type(member) is Tree:  # its votes go straight into the sums, and take no columns of their own
            cast.append(list(map(_TreeFormulas(member).at_stop, _node_votes(member, ensemble).T)))
        elif is_hard:
            label = _answer(member).label
            cast.append([when(Comparison(label, "=", i), 1) for i in classes])
        else:
            cast.append(_answer(member).probabilities)
    votes = [summed("votes", [own[i] for own in cast], is_hard) for i in classes]
    label = _winner(votes, ensemble.class_counts)
    return Answer(label, _shares(votes, label))


def _node_votes(tree: Tree, ensemble: Ensemble) -> np.ndarray:
    """votes[node, class], rounded as the ensemble rounds them."""
    labels, counts = tree.nodes["label"], tree.counts
    whole = labels[:, None] == np.arange(counts.shape[1])
    if ensemble.voting == "hard":
        return whole.astype(np.int64)
    if not ensemble.is_packed:
        return shares(counts, labels)
    is_mixed = (counts * ~whole).any(axis=1, keepdims=True)
    return np.where(is_mixed, counts * (1 / np.maximum(counts.sum(axis=1, keepdims=True), 1)), whole)


def _rule_votes(rules: RuleSet) -> list[Value]:
    tests = _column_tests(rules.schema, rules.conditions, rules.sets)
    members, starts = rules.members.tolist(), rules.starts.tolist()
    voters = np.flatnonzero(rules.weight)
    met = {i: all_of(tests[j] for j in sorted(members[starts[i] : starts[i + 1]])) for i in voters.tolist()}
    if (ranks := rules.voting.tiers(rules)) is not None:
        tiers = ranks.tolist()
        ranked = [(met[i], tiers[i]) for i in sorted(met, key=tiers.__getitem__)]
        lowest = Named("length", choice(ranked, 0))
        met = {i: all_of([Comparison(lowest, "=", tiers[i]), test]) for i, test in met.items()}
    terms: list[list[Value]] = [[] for _ in rules.schema.classes]
    for i, test in met.items():
        terms[rules.prediction[i]].append(when(test, rules.weight[i].item()))
    are_whole = not (rules.weight % 1).any() and np.abs(rules.weight).sum() < 2**30
    return [summed("votes", own, are_whole) for own in terms]


def _plurality(rules: RuleSet) -> Answer:
    votes, fallback = _rule_votes(rules), rules.voting.fallback
    label = _winner(votes, rules.class_counts)
    if fallback is None:
        commonest = rules.class_counts.argmax(axis=0, keepdims=True)
        spare = Answer(commonest.item(), shares(rules.class_counts[None] * 1.0, commonest)[0].tolist())
    else:
        spare = _answer(fallback)
    has_votes = Comparison(summed("total", votes), ">", 0)
    pairs = zip(_shares(votes, label), spare.probabilities, strict=True)
    probabilities = [Named("probability", when(has_votes, *pair)) for pair in pairs]
    return Answer(Named("class", when(has_votes, label, spare.label)), probabilities)


def _boosted_votes(model: BoostedRules) -> list[Value]:
    trees, parent, found = model.trees, parents(model.trees), links(model.trees)
    conditions, sets = model.branch_conditions(parent)
    is_child = parent != np.arange(len(parent))
    children = np.flatnonzero(is_child)
    tests = dict(zip(children.tolist(), _column_tests(model.schema, conditions[children], sets), strict=True))
    # The child that takes missing and unseen values is tried last, since its test only excludes the others.
    takes_rest = np.isin(children, found.child[found.entry == UNKNOWN_BIN])
    ways: dict[int, list[tuple[Test, int]]] = {}
    for child in children[np.argsort(takes_rest, kind="stable")].tolist():
        ways.setdefault(int(parent[child]), []).append((tests[child], child))
    terms: list[list[Value]] = [[] for _ in model.schema.classes]
    for output, scores in enumerate(trees.scores.T):
        below: list[Value] = scores.tolist()
        for node in sorted(ways, reverse=True):
            below[node] = choice([(test, below[child]) for test, child in ways[node]], below[node])
        for root, label in zip(trees.node_starts.tolist(), trees.classes[:, output].tolist(), strict=False):
            terms[label].append(below[root])
    return [summed("votes", own) for own in terms]


def _softmax(
    votes: Sequence[Value], voting: Softmax, class_counts: np.ndarray, point: OperatingPoint | None
) -> Answer:
    """The class never depends on `exp`, whose last digit differs between libraries."""
    pairs = zip(votes, np.maximum(voting.bias, _NEVER).tolist(), strict=True)
    scores = [Named("score", Arithmetic("+", pair)) for pair in pairs]
    points = voting if isinstance(voting, Points) else None
    if point is None:
        label = _winner(scores, class_counts)
    else:
        lead = Arithmetic("-", (scores[point.positive], scores[1 - point.positive]))
        least = voting.least_lead(point, class_counts)
        reaches = Comparison(lead, ">=", math.ceil(least) if points else least)
        label = Named("class", when(reaches, point.positive, 1 - point.positive))
    most, odds = largest(scores), []
    for score in scores:
        exponent = Arithmetic("*", (points.scale if points else 1, Arithmetic("-", (score, most))))
        odds.append(Named("odds", when(Comparison(exponent, ">", _LEAST_EXPONENT), Call("exp", exponent))))
    total, positive = summed("total", odds), points.positive if points else None
    probabilities = [Arithmetic("/", (own, total)) for own in odds]
    return Answer(label, probabilities, None if positive is None else scores[positive])


class _Way(NamedTuple):
    """A way out of a split."""

    test: Test
    child: int = 0  # 0 if the row stops at the split
    is_missing: bool = False  # whether it stops because its value is missing


class _TreeFormulas:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._tests = [_TRUE, *_column_tests(tree.schema, tree.branch_conditions(), tree.sets)]
        self._children = [
            range(first, first + n) for first, n in tree.nodes[["first_child", "n_children"]].tolist()
        ]

    def at_stop(self, values: np.ndarray) -> Value:
        """The value of the node where the row stops."""
        return self._walk(values.tolist(), values.tolist())

    def _walk(self, at_node: Sequence[Value], if_missing: Sequence[Value]) -> Value:
        """The largest branch comes last and needs no nesting, so choices nest at most log2(nodes) deep."""
        below = list(at_node)
        for node, (others, heaviest) in self._splits.items():
            branches = [
                (test, below[child] if child else (if_missing if is_missing else at_node)[node])
                for test, child, is_missing in others
            ]
            below[node] = choice(branches, below[heaviest] if heaviest else at_node[node])
        return below[0]

    @cached_property
    def _splits(self) -> dict[int, tuple[list[_Way], int]]:
        """From the last split to the root: the other ways out of it, and its largest child. 0 is no child."""
        sizes, splits = [1] * len(self._children), {}
        for node in np.flatnonzero(~self._tree.is_leaf)[::-1].tolist():
            children = self._children[node]
            sizes[node] += sum(sizes[child] for child in children)
            heaviest = max(reversed(children), key=sizes.__getitem__)
            missing, rest = self._stops(node)
            if sizes[heaviest] == 1 and rest:  # which spares a list of all the categories
                heaviest, rest = 0, []
            others = [_Way(self._tests[child], child) for child in children if child != heaviest]
            stops = [_Way(test, is_missing=True) for test in missing] + [_Way(test) for test in rest]
            splits[node] = others + stops, heaviest
        return splits

    def _stops(self, node: int) -> tuple[list[Test], list[Test]]:
        """Tests for the rows that have no branch: those with a missing value, and the others."""
        threshold, position, kind = self._tree.nodes[["threshold", "column", "kind"]][node].item()
        column, children = self._tree.schema.columns[position], self._children[node]
        branches = self._tree.nodes["branch"][children.start : children.stop].tolist()
        if kind not in (BY_VALUE, THRESHOLD):  # every value has a branch
            return [], []
        has_branch_for_missing = (MISSING if kind == BY_VALUE else ABSENT) in branches
        missing: list[Test] = [] if has_branch_for_missing else [Condition(column.name, "is missing")]
        if kind == BY_VALUE:
            return missing, [_among(column, sorted({MISSING, *branches}), is_negated=True)]
        sides = {LOW: Condition(column.name, "<=", threshold), HIGH: Condition(column.name, ">", threshold)}
        if threshold == np.inf:
            sides = {LOW: Condition(column.name, "is present")}
        return missing, [test for branch, test in sides.items() if branch not in branches]


class _FractionalFormulas(_TreeFormulas):
    """For the rows that a J48 tree divides among its branches."""

    _tree: FractionalTree

    @cached_property
    def is_divided(self) -> Test:
        n_nodes = len(self._children)
        return Comparison(Named("divided", self._walk([0] * n_nodes, [1] * n_nodes)), "=", 1)

    @cached_property
    def mixed(self) -> list[Value]:
        """By class: the sum over a row's destinations of its share there, times the class's share there."""
        tree, columns = self._tree, self._tree.nodes["column"].tolist()
        terms: list[list[Value]] = [[] for _ in tree.schema.classes]
        pending: list[tuple[int, tuple[Value, ...]]] = [(0, (Call("float", 1),))]
        while pending:
            node, path = pending.pop()
            for child in self._children[node]:
                is_missing = Condition(tree.schema.columns[columns[node]].name, "is missing")
                ways = [(is_missing, tree.branch_shares[child].item()), (self._tests[child], 1)]
                pending.append((child, (*path, choice(ways, 0))))
            ends = [path]
            if self._children[node]:
                ends = [(*path, when(test, 1)) for test in self._stops(node)[1]]
            for end in ends:
                for label in np.flatnonzero(tree.class_shares[node]).tolist():
                    product = Arithmetic("*", (*end, tree.class_shares[node, label].item()))
                    terms[label].append(when(self.is_divided, product))
        return [summed("share", own) for own in terms]

    @cached_property
    def label(self) -> Value:
        least = Arithmetic("*", (largest(self.mixed), 1 - TIE))
        branches = [(Comparison(share, ">=", least), label) for label, share in enumerate(self.mixed)]
        return when(
            self.is_divided, choice(branches, len(branches) - 1), self.at_stop(self._tree.nodes["label"])
        )


def _column_tests(schema: Schema, conditions: np.ndarray, sets: CategorySets) -> list[Test]:
    """Coded conditions as tests. Unlike `describe`, this keeps every threshold as its encoded number."""
    listed = conditions.tolist()
    tests = {condition: _test(schema, sets, *condition) for condition in set(listed)}
    return [tests[condition] for condition in listed]


def _among(column: Column, codes: Iterable[int], is_negated: bool) -> Condition:
    categories = column.categories or ()
    values = tuple(None if code == MISSING else categories[code - 1] for code in codes)
    return Condition(column.name, "not in" if is_negated else "in", values)


def _test(schema: Schema, sets: CategorySets, column: int, operator: int, value: float) -> Test:
    name = schema.columns[column].name
    if operator == IS_MISSING:
        return Condition(name, "is missing") if schema.is_numeric[column] else _FALSE
    if operator in (AT_MOST_OR_MISSING, ABOVE_OR_MISSING):
        bound = _test(schema, sets, column, ABOVE if operator == ABOVE_OR_MISSING else AT_MOST, value)
        return Junction("or", (bound, Condition(name, "is missing")))
    if not schema.is_numeric[column]:
        codes = sets.codes_of(int(value)).tolist() if operator in (IN, NOT_IN) else [int(value)]
        return _among(schema.columns[column], codes, operator in (NOT_EQUAL, NOT_IN))
    if operator == EQUAL and math.isinf(value):
        return Condition(name, ">" if value > 0 else "<", math.copysign(_HUGE, value))
    if operator == EQUAL:
        return Condition(name, "=", value)
    if value == math.inf:
        return _FALSE if operator == ABOVE else Condition(name, "is present")
    value = max(value, -_HUGE)
    following = math.nextafter(value, math.inf)
    if len(repr(following)) + 2 < len(repr(value)):  # x < 3 rather than x <= 2.9999999999999996
        return Condition(name, ">=" if operator == ABOVE else "<", following)
    return Condition(name, ">" if operator == ABOVE else "<=", value)
