"""A scorecard's table of totals, as text. It is short, and yet has a line for every possible total."""

import math

import numpy as np

from selearn.models.cards.syntax import least_total
from selearn.models.conditions import condition_masks
from selearn.models.export.numbers import count_text, percent_text
from selearn.models.operating_point import OperatingPoint
from selearn.models.scorecard import Scorecard

Span = tuple[int, int]  # the lowest and highest total of a line

_MOST_OUTCOMES = 5_000
_MOST_RULES = 100  # beyond these, working out the possible totals would be slow
_MOST_LISTED = 1_000_000  # totals; only hand-edited points can span more
_SURE = math.log(99)  # the totals beyond these log odds share a line at each end
_TO = " to "


def totals_columns(
    card: Scorecard, point: OperatingPoint | None, most_lines: int = 20
) -> dict[str, list[str]]:
    """The cells under each heading. With more than two classes, the lines go by the winner's lead."""
    totals, rows, hits = card.voting.observed
    if card.positive is None:
        spans = _spans(totals, 0, math.inf, most_lines) if len(totals) else []
        columns = {"lead": [_between(*map(str, span)) for span in spans]} if spans else {}
    else:
        cut_off = least_total(card.voting, card.class_counts, point)
        spans = _spans(np.union1d(totals, _possible_totals(card)), cut_off, _SURE / card.scale, most_lines)
        columns = {
            "total": [_between(*map(str, span)) for span in spans],
            "probability": [_between(*map(percent_text, card.probability(np.array(span)))) for span in spans],
        }
    if len(totals):
        within = [(low <= totals) & (totals <= high) for low, high in spans]
        counts = [(rows[own].sum().item(), hits[own].sum().item()) for own in within]
        columns["training rows"] = [count_text(size) for size, _ in counts]
        columns["observed"] = [percent_text(hit / size) if size else "" for size, hit in counts]
    return columns


def totals_note(card: Scorecard, columns: dict[str, list[str]]) -> str:
    if not any(_TO in cell for cell in columns.get("total", ())):
        return ""
    return f"Within a range, a total's exact probability is 1 / (1 + exp(-{float(card.scale)!r} * total))."


def _between(low: str, high: str) -> str:
    return low if low == high else low + _TO + high


def _spans(totals: np.ndarray, cut_off: int, reach: float, most_lines: int) -> list[Span]:
    """Ascending totals, each alone if few, or else in equal ranges, of which one starts at the cut-off."""
    line = np.arange(len(totals))
    if len(totals) > most_lines:
        reach = max(reach, abs(cut_off) + 1)
        steps = np.floor(totals.clip(-reach, reach)) - cut_off
        line = steps // math.ceil((np.ptp(steps) + 1) / (most_lines - 1))
    parts = np.split(totals, np.flatnonzero(np.diff(line)) + 1)
    return [(int(part[0]), int(part[-1])) for part in parts]


def _possible_totals(card: Scorecard) -> np.ndarray:
    """Every total that a row can have. For an intricate card, every one between the extremes."""
    base, points = int(card.base_points[card.positive]), card.points
    outcomes = {frozenset(range(len(card)))}  # the sets of rules that one row can meet
    for column in np.unique(card.conditions["column"]).tolist():
        if len(outcomes) > _MOST_OUTCOMES or len(card) > _MOST_RULES:
            low, high = base + points.clip(max=0).sum(), base + points.clip(min=0).sum()
            return np.unique(np.linspace(low, high, min(high - low + 1, _MOST_LISTED)).round()).astype(
                np.int64
            )
        outcomes = {met - failed for failed in _ways_to_fail(card, column) for met in outcomes}
    return np.array([base + points[list(met)].sum() for met in outcomes])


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
