"""The part of a card that people read. Whatever follows a lone `#` is only a remark."""

import numpy as np

from selearn.data.text import printable
from selearn.models.cards.syntax import SCORECARD, VERSION, WEIGHTED, least_total, shown_schema
from selearn.models.conditions import condition_masks
from selearn.models.export.numbers import count_text, percent_text, signed_text
from selearn.models.grammar import quoted
from selearn.models.operating_point import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard

_WIDEST_RULE = 70  # a longer rule does not push the other rules' remarks to the right
_MOST_TOTALS = 60
_MOST_OUTCOMES = 5_000
_MOST_RULES = 100  # beyond these, working out the possible totals would be slow


def card_lines(
    rules: RuleSet, point: OperatingPoint | None = None, target: str | None = None, brief: bool = False
) -> list[str]:
    """For rules that vote by `Softmax`. If `brief`, long sets are cut short, and cannot be read back."""
    rules = rules.with_schema(shown_schema(rules.schema))
    classes = list(map(quoted, rules.schema.classes))
    card = rules if isinstance(rules, Scorecard) else None
    positive = None if card is None else card.positive
    subject = "the class" if target is None else printable(quoted(target))
    lines = [f"{WEIGHTED if card is None else SCORECARD}, format {VERSION}"]
    if positive is None:
        lines += [
            f"# Predicts {subject}. Each class gets its base points and those of its rules that hold.",
            "",
        ]
        bases = zip(classes, rules.bias.tolist(), strict=True)
        lines += [f"Base points for {label}: {signed_text(base)}" for label, base in bases]
    else:
        lines += [
            f"# Predicts whether {subject} is {classes[positive]}. Add the points of every rule that holds.",
            "",
        ]
        lines.append(f"Base points: {signed_text(rules.bias[positive].item())}")
    lines += [*_rule_lines(rules, classes, positive is None, brief), "", *_decision(rules, classes, point)]
    return lines if card is None else [*lines, *_probabilities(card, classes)]


def _rule_lines(rules: RuleSet, classes: list[str], with_class: bool, brief: bool) -> list[str]:
    texts, points = rules.texts(brief, ranges=True), list(map(signed_text, rules.weight.tolist()))
    if with_class:
        texts = [f"{text} -> {classes[label]}" for text, label in zip(texts, rules.prediction, strict=True)]
    points_width = max([4, *map(len, points)])
    width = max((len(text) for text in texts if len(text) <= _WIDEST_RULE), default=0)
    remarks = (
        f"support {count_text(support)}" + (f", lift {lift:.2f}" if lift == lift else "")
        if support
        else "not counted on the training rows"
        for support, lift in zip(rules.support.tolist(), rules.lift.tolist(), strict=True)
    )
    return [
        f"{own:>{points_width}}  {text:<{width}}  # {remark}"
        for own, text, remark in zip(points, texts, remarks, strict=True)
    ]


def _decision(rules: RuleSet, classes: list[str], point: OperatingPoint | None) -> list[str]:
    if isinstance(rules, Scorecard) and rules.positive is not None:
        least = least_total(rules.voting, rules.class_counts, point)
        otherwise = f"# Otherwise predict {classes[1 - rules.positive]}."
        if point is not None:
            otherwise += (
                f" The threshold is a probability of {point.threshold:.6g} for {classes[point.positive]}."
            )
        return [f"Predict {classes[rules.positive]} at a total of {least} or more", otherwise]
    if point is not None:
        return [f"Predict {classes[point.positive]} at a probability of {float(point.threshold)!r} or more"]
    order = ", ".join(classes[label] for label in np.argsort(-rules.class_counts, kind="stable"))
    return [f"# The class with the highest total is predicted. A tie goes to the first of: {order}."]


def _probabilities(card: Scorecard, classes: list[str]) -> list[str]:
    totals, rows, hits = (each.tolist() for each in card.voting.observed)
    counted = {
        total: [count_text(size), percent_text(hit / size)]
        for total, size, hit in zip(totals, rows, hits, strict=True)
    }
    lines = ["", f"Log odds per point: {float(card.scale)!r}"]
    if card.positive is None:
        lines.append("# Each class's probability is in proportion to exp(log odds per point * its total).")
        table = [["lead over the next class", "training rows", "predicted right"]] * bool(counted)
        table += [[str(total), *cells] for total, cells in counted.items()]
    else:
        listed, absent = sorted({*totals, *_possible_totals(card)}), ["0", ""] * bool(counted)
        table = [
            ["total", "probability", *["training rows", f"share {classes[card.positive]}"] * bool(counted)]
        ]
        table += [
            [str(total), percent_text(probability), *counted.get(total, absent)]
            for total, probability in zip(listed, card.probability(np.array(listed)).tolist(), strict=True)
        ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines += [("# " + "  ".join(map(str.rjust, cells, widths))).rstrip() for cells in table]
    return lines if counted else [*lines, "# No training rows have been counted for these rules and points."]


def _possible_totals(card: Scorecard) -> list[int]:
    """Every total that a row can have, if few. Otherwise the observed ones serve, or evenly spaced ones."""
    base, points = int(card.base_points[card.positive]), card.points
    outcomes = {frozenset(range(len(card)))}  # the sets of rules that one row can meet
    for column in np.unique(card.conditions["column"]).tolist():
        if len(outcomes) > _MOST_OUTCOMES or len(card) > _MOST_RULES:
            break
        outcomes = {met - failed for failed in _ways_to_fail(card, column) for met in outcomes}
    else:
        if len(totals := {base + int(points[list(met)].sum()) for met in outcomes}) <= _MOST_TOTALS:
            return list(totals)
    if len(card.voting.observed.totals):
        return []
    ends = base + points.clip(max=0).sum(), base + points.clip(min=0).sum()
    return np.linspace(*ends, _MOST_TOTALS // 2).round().astype(int).tolist()


def _ways_to_fail(card: Scorecard, column: int) -> set[frozenset[int]]:
    """For each kind of value in the column, the rules that it rules out."""
    is_own = card.conditions["column"] == column
    own, thresholds = card.conditions[is_own], np.unique(card.conditions["value"][is_own])
    cells = np.arange(card.schema.n_codes[column] + 1.0)
    if card.schema.is_numeric[column]:
        cells = np.concatenate([thresholds, np.nextafter(thresholds, np.inf), [np.nan]])
    own["column"] = 0
    masks = condition_masks(own, cells[:, None], sets=card.sets)[:-1]
    holds = np.unpackbits(masks.view(np.uint8), axis=1, count=len(cells), bitorder="little")
    rule_of, fails = np.arange(len(card)).repeat(card.lengths), np.zeros(len(is_own), bool)
    ways = set()
    for outcome in np.unique(holds.T, axis=0):
        fails[is_own] = outcome == 0
        ways.add(frozenset(rule_of[fails[card.members]].tolist()))
    return ways
