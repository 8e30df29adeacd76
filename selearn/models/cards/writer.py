"""The part of a card that people read. Whatever follows a lone `#` is only a remark."""

import numpy as np

from selearn.data.text import printable
from selearn.models.cards.syntax import SCORECARD, VERSION, WEIGHTED, least_total, shown_schema
from selearn.models.cards.totals import totals_columns, totals_note
from selearn.models.export.numbers import count_text, signed_text
from selearn.models.grammar import quoted
from selearn.models.operating_point import OperatingPoint
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard

_WIDEST_RULE = 70  # a longer rule does not push the other rules' remarks to the right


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
    return lines if card is None else [*lines, *_probabilities(card, classes, point)]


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


def _probabilities(card: Scorecard, classes: list[str], point: OperatingPoint | None) -> list[str]:
    columns, lines = totals_columns(card, point), ["", f"Log odds per point: {float(card.scale)!r}"]
    if card.positive is None:
        lines.append("# Each class's probability is in proportion to exp(log odds per point * its total).")
        names = {"lead": "lead over the next class", "observed": "predicted right"}
    else:
        names = {"observed": f"share {classes[card.positive]}"}
    table = [[names.get(name, name), *cells] for name, cells in columns.items()]
    widths = [max(map(len, column)) for column in table]
    lines += [
        ("# " + "  ".join(map(str.rjust, cells, widths))).rstrip() for cells in zip(*table, strict=True)
    ]
    if note := totals_note(card, columns):
        lines.append(f"# {note}")
    if "observed" not in columns:
        lines.append("# No training rows have been counted for these rules and points.")
    return lines
