"""Any model's class and probabilities as formulas, which repeat its own arithmetic step by step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selearn.errors import InputError
from selearn.kernels.score_trees import UNKNOWN_BIN
from selearn.limits import MAX_EXPORT_TERMS, check_limit
from selearn.models.base import Model
from selearn.models.boosted_rules import BoostedRules, links, parents
from selearn.models.ensemble import Ensemble
from selearn.models.export.code.column_tests import column_tests
from selearn.models.export.code.expressions import (
    Arithmetic,
    Call,
    Comparison,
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
from selearn.models.export.code.tree_formulas import FractionalFormulas, TreeFormulas
from selearn.models.fractional_tree import FractionalTree
from selearn.models.prediction import OperatingPoint, Predictor
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Points, Scorecard
from selearn.models.tree import Tree
from selearn.models.voting import ByFunction, ByLength, Delegated, Softmax, shares

_NEXT_FLOAT = 1.2e-16  # x + x * this rounds to the next float above x
_LEAST_EXPONENT = -600  # PostgreSQL takes an underflow for an error
_NEVER = -1e300  # the score of a class that training lacked


class Answer(NamedTuple):
    label: Value  # a position in the classes
    probabilities: Sequence[Value]
    total_points: Value | None = None  # of a scorecard for two classes


def answer_of(model: Model, point: OperatingPoint | None) -> Answer:
    advice = "Fit a smaller model, such as one with fewer or shallower trees, or with `max_conditions`."
    check_limit("Terms in the exported model", _n_terms(model), MAX_EXPORT_TERMS, advice)
    return _answer(model, point)


def _answer(model: Predictor, point: OperatingPoint | None = None) -> Answer:
    if isinstance(model, BoostedRules):
        return _softmax(_boosted_votes(model), Softmax(model.bias), model.class_counts, point)
    if isinstance(model, RuleSet) and isinstance(model.voting, Softmax):
        answer = _softmax(_rule_votes(model), model.voting, model.class_counts, point)
        return answer if isinstance(model, Scorecard) else answer._replace(total_points=None)
    if isinstance(model, Tree):
        answer = _fractional_tree(model) if isinstance(model, FractionalTree) else _tree(model)
    elif isinstance(model, Ensemble):
        answer = _ensemble(model)
    else:
        assert isinstance(model, RuleSet)
        answer = _answer(model.voting.model) if isinstance(model.voting, Delegated) else _plurality(model)
    if point is None:
        return answer
    reaches = Comparison(answer.probabilities[point.positive], ">=", point.threshold)
    return answer._replace(label=Named("class", when(reaches, point.positive, 1 - point.positive)))


def _n_terms(model: Predictor | None) -> int:
    """Roughly, without building them."""
    if isinstance(model, FractionalTree):
        return int(model.rules_to(np.arange(len(model.nodes))).lengths @ (model.counts > 0).sum(axis=1))
    if isinstance(model, Tree):
        return int(np.count_nonzero(model.counts))
    if isinstance(model, Ensemble):
        return sum(map(_n_terms, model.members))
    if isinstance(model, BoostedRules):
        return model.trees.scores.size
    if not isinstance(model, RuleSet):
        return 0
    if isinstance(model.voting, Delegated):
        return _n_terms(model.voting.model)
    return len(model.members) + _n_terms(None if model.is_additive else model.voting.fallback)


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
    ties = (
        (Comparison(label, "=", i), choice([(Comparison(first, "=", i), own)], raised), own)
        for i, own in enumerate(plain)
    )
    return [Named("probability", when(*tie)) for tie in ties]


def _tree(tree: Tree) -> Answer:
    formulas, labels = TreeFormulas(tree), tree.nodes["label"]
    probabilities = [Named("probability", formulas.at_stop(own)) for own in shares(tree.counts, labels).T]
    return Answer(Named("class", formulas.at_stop(labels)), probabilities)


def _fractional_tree(tree: FractionalTree) -> Answer:
    formulas = FractionalFormulas(tree)
    label, pairs = Named("class", formulas.label), zip(formulas.mixed, tree.class_shares.T, strict=True)
    votes = [Named("share", when(formulas.is_divided, mixed, formulas.at_stop(own))) for mixed, own in pairs]
    return Answer(label, _shares(votes, label))


def _ensemble(ensemble: Ensemble) -> Answer:
    classes, is_hard = range(len(ensemble.schema.classes)), ensemble.voting == "hard"
    cast: list[Sequence[Value]] = []
    for member in ensemble.members:
        if type(member) is Tree:  # its votes go straight into the sums, and take no columns of their own
            cast.append(list(map(TreeFormulas(member).at_stop, _node_votes(member, ensemble).T)))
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
    tests = column_tests(rules.schema, rules.conditions, rules.sets)
    members, starts = rules.members.tolist(), rules.starts.tolist()
    voters = np.flatnonzero(rules.weight)
    met = {i: all_of(tests[j] for j in sorted(members[starts[i] : starts[i + 1]])) for i in voters.tolist()}
    if isinstance(rules.voting, ByLength):
        tiers = rules.voting.tiers(rules).tolist()
        ranked = [(met[i], tiers[i]) for i in sorted(met, key=tiers.__getitem__)]
        lowest = Named("length", choice(ranked, 0))
        met = {i: all_of([Comparison(lowest, "=", tiers[i]), test]) for i, test in met.items()}
    terms: list[list[Value]] = [[] for _ in rules.schema.classes]
    for i, test in met.items():
        terms[rules.prediction[i]].append(when(test, rules.weight[i].item()))
    are_whole = not (rules.weight % 1).any() and np.abs(rules.weight).sum() < 2**30
    return [summed("votes", own, are_whole) for own in terms]


def _plurality(rules: RuleSet) -> Answer:
    if isinstance(rules.voting, ByFunction):
        raise InputError(
            "resolution: a model that calls your function cannot be exported. Choose a built-in resolution."
        )
    votes, fallback = _rule_votes(rules), getattr(rules.voting, "fallback", None)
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
    tests = dict(zip(children.tolist(), column_tests(model.schema, conditions[children], sets), strict=True))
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
    is_points = isinstance(voting, Points)
    if point is None:
        label = _winner(scores, class_counts)
    else:
        lead = Arithmetic("-", (scores[point.positive], scores[1 - point.positive]))
        least = voting.least_lead(point, class_counts)
        reaches = Comparison(lead, ">=", math.ceil(least) if is_points else least)
        label = Named("class", when(reaches, point.positive, 1 - point.positive))
    most, odds = largest(scores), []
    for score in scores:
        exponent = Arithmetic("*", (getattr(voting, "scale", 1), Arithmetic("-", (score, most))))
        odds.append(Named("odds", when(Comparison(exponent, ">", _LEAST_EXPONENT), Call("exp", exponent))))
    total, positive = summed("total", odds), getattr(voting, "positive", None)
    probabilities = [Arithmetic("/", (own, total)) for own in odds]
    return Answer(label, probabilities, None if positive is None else scores[positive])
