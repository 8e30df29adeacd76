"""The part of a card that people read, as far as scorecards and other weighted rules share it.

A card is weighted rules as text that a person can read, add up and edit. Whatever follows a lone `#` is
only a remark. storage/card_file.py makes a file of these lines, and reads it back.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.data.text import printable
from selearn.models.grammar import quoted
from selearn.models.number_text import count_text, signed_text
from selearn.models.prediction import OperatingPoint
from selearn.models.rules import RuleSet

VERSION = 2
SCORECARD, WEIGHTED = "selearn scorecard", "selearn weighted rules"

_INVISIBLE = re.compile("[\u2028\u2029\ud800-\udfff\ufeff]")
_WIDEST_RULE = 70  # a longer rule does not push the other rules' remarks to the right


def shown_schema(schema: Schema) -> Schema:
    """With names and values that fit on one line, are harmless in a terminal, and differ as text."""
    columns = tuple(
        replace(
            column,
            name=name,
            categories=column.categories and _shown(column.categories),
            levels=column.levels and _shown(column.levels),
        )
        for column, name in zip(schema.columns, _shown(schema.names), strict=True)
    )
    return Schema(columns, _shown(schema.classes))


def _shown(values: Sequence[Any]) -> tuple[Any, ...]:
    shown: dict[str, Any] = {}
    for value in values:
        text = _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], printable(str(value)))
        while text in shown:
            text += "~"
        shown[text] = value if text == str(value) else text
    return tuple(shown.values())


def heading(kind: str) -> str:
    return f"{kind}, format {VERSION}"


def subject_text(target: str | None) -> str:
    return "the class" if target is None else printable(quoted(target))


def lines_by_class(
    rules: RuleSet, point: OperatingPoint | None, target: str | None, brief: bool
) -> list[str]:
    """What follows the heading where each class has its own total. The rules have a `shown_schema`."""
    classes = list(map(quoted, rules.schema.classes))
    if point is None:
        order = ", ".join(classes[label] for label in np.argsort(-rules.class_counts, kind="stable"))
        decision = f"# The class with the highest total is predicted. A tie goes to the first of: {order}."
    else:
        decision = f"Predict {classes[point.positive]} at a probability of {float(point.threshold)!r} or more"
    subject = subject_text(target)
    bases = zip(classes, rules.bias.tolist(), strict=True)
    return [
        f"# Predicts {subject}. Each class gets its base points and those of its rules that hold.",
        "",
        *(f"Base points for {label}: {signed_text(base)}" for label, base in bases),
        *rule_lines(rules, brief),
        "",
        decision,
    ]


def rule_lines(rules: RuleSet, brief: bool) -> list[str]:
    """If `brief`, long sets are cut short, and cannot be read back."""
    texts, points = rules.texts(brief, ranges=True), list(map(signed_text, rules.weight.tolist()))
    if rules.positive is None:
        classes = list(map(quoted, rules.schema.classes))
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
