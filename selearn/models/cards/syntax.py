"""What writing and reading a card share: its headings, its spelling of names, and its fingerprints."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.data.text import printable
from selearn.models.grammar import Condition
from selearn.models.operating_point import OperatingPoint
from selearn.models.scorecard import Points

VERSION = 2
SCORECARD, WEIGHTED = "selearn scorecard", "selearn weighted rules"

_INVISIBLE = re.compile("[\u2028\u2029\ud800-\udfff\ufeff]")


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


def rule_key(conditions: Sequence[Condition], label: int) -> str:
    """The same for a rule whose points, place or spacing has changed, since its support has not."""
    return _digest([sorted(map(repr, conditions)), label])


def card_key(rule_keys: Sequence[str], points: Sequence[float], base: np.ndarray) -> str:
    """The same as long as every row keeps its total."""
    return _digest([sorted(zip(rule_keys, map(float, points), strict=True)), (base + 0.0).tolist()])


def _digest(content: Any) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:12]


def least_total(voting: Points, class_counts: np.ndarray, point: OperatingPoint | None) -> int:
    """The total from which a scorecard for two classes predicts its positive one."""
    assert voting.positive is not None
    if point is None:
        return 0 if class_counts.argmax() == voting.positive else 1
    least = math.ceil(voting.least_lead(point, class_counts))
    return least if point.positive == voting.positive else 1 - least
