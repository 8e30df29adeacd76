"""Where an audit's wrong labels are: the values and ranges of columns that hold more than their share.

The share of wrong labels among the checked rows says little, since rows are checked where they look wrong.
So the finds in a slice are compared with all of its rows. If every row is wrong with the same chance p, the
finds among n rows are at most binomial(n, p), however the rows were picked. For p, a feature gets the upper
end of the audit's interval for the whole table. A column that the ranking never saw cannot have steered the
checks, so it gets the share of all rows that were found wrong. Bonferroni's correction allows for the number
of slices that could have been named.
"""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from selearn.analysis.audit_sampling import Checks, Estimate
from selearn.data.schema import MISSING, Column
from selearn.data.table import Table
from selearn.models.grammar import AND, Condition

_FALSE_ALARMS = 0.05  # the interval's upper end may fail as often, which makes one audit in ten at most
_RANGES = 16  # of equally many rows, from which a numeric column's slices are joined
_MOST_SLICES = 5
_MOST_VALUES = 200  # of a column whose rates are listed
_FEWEST_SAMPLED = 10  # rows of a slice, below which one or two verdicts would decide its rate


class Slice(NamedTuple):
    rule: str
    rows: int
    checked: int
    found: int  # wrong labels
    rate: Estimate  # the share of its rows whose labels are wrong, found or not; NaN if too few were sampled


class _Candidate(NamedTuple):
    p_value: float
    column: int
    first: int  # of the bins that it joins
    last: int
    conditions: tuple[Condition, ...]


class _Bins:
    """A column as a few whole numbers, of which 0 is for missing values."""

    def __init__(self, column: Column, cells: np.ndarray, may_be_codes: bool) -> None:
        """`may_be_codes`: a few whole numbers are then taken one by one, as the numbers of clerks."""
        if may_be_codes and column.kind == "number":
            values = np.unique(cells[~np.isnan(cells)])
            if len(values) <= _MOST_VALUES and not (values % 1).any():
                column = Column(column.name, tuple(map(int, values)))
                cells = np.where(np.isnan(cells), MISSING, values.searchsorted(cells) + 1)
        self._column = column
        if column.categories is not None:
            self.of_rows, self.count = cells.astype(np.intp), column.unseen
            return
        is_gap = np.isnan(cells)
        present, self._edges = cells[~is_gap], np.empty(0)
        if len(present):
            edges = np.unique(np.quantile(present, np.arange(1, _RANGES) / _RANGES, method="lower"))
            self._edges = edges[edges < present.max()]
        self.of_rows, self.count = (
            np.where(is_gap, 0, self._edges.searchsorted(cells) + 1),
            len(self._edges) + 2,
        )

    def spans(self) -> np.ndarray:
        """The first and last bin of each slice: a single bin, or a range of numbers."""
        single = [(at, at) for at in range(self.count)]
        is_numeric = self._column.categories is None
        return np.array(single + (list(combinations(range(1, self.count), 2)) if is_numeric else []))

    def conditions(self, first: int, last: int) -> tuple[Condition, ...]:
        column = self._column
        if first == MISSING:
            return (Condition(column.name, "is missing"),)
        if column.categories is not None:
            return (Condition(column.name, "=", column.categories[first - 1]),)
        bounds = [(">", self._edges[first - 2])] if first > 1 else []
        bounds += [("<=", self._edges[last - 1])] if last <= len(self._edges) else []
        shown = tuple(Condition(column.name, sign, column.shown(float(edge))) for sign, edge in bounds)
        return shown or (Condition(column.name, "is present"),)


def find_slices(
    table: Table,
    checks: Checks,
    is_checked: np.ndarray,
    is_wrong: np.ndarray,
    doubt: np.ndarray,
    unseen: Collection[str] = (),
) -> list[Slice]:
    """The slices that chance does not explain, clearest first. Earlier ones' finds count for no other.

    is_wrong: False for a row without a verdict.
    unseen: the table's columns that the ranking did not use.
    """
    is_find = is_wrong & (checks.batch > 0)  # whoever checked rows unasked may have picked them by a column
    if table.groups is not None:  # the rows of a group may go wrong together, so they count as one find
        finds = np.flatnonzero(is_find)
        is_find = np.isin(np.arange(len(table)), finds[np.unique(table.groups[finds], return_index=True)[1]])
    most_wrong = is_wrong.sum() + checks.count(doubt, is_wrong, is_checked).high
    chances = [(is_find.sum() if name in unseen else most_wrong) / len(table) for name in table.schema.names]
    is_left, slices = np.ones(len(table), bool), list[Slice]()
    while is_find.any() and len(slices) < _MOST_SLICES:
        best = min(_candidates(table, is_left, is_find, chances, unseen), default=None)
        if best is None or best.p_value > _FALSE_ALARMS:
            break
        column = table.schema.columns[best.column]
        bins = _Bins(column, table.columns[best.column], column.name in unseen).of_rows
        is_inside = (best.first <= bins) & (bins <= best.last)
        rule = AND.join(map(str, best.conditions))
        slices.append(_described(rule, is_inside, checks, is_checked, is_wrong, doubt))
        is_left, is_find = is_left & ~is_inside, is_find & ~is_inside
    return slices


def rates_by(
    table: Table, name: str, checks: Checks, is_checked: np.ndarray, is_wrong: np.ndarray, doubt: np.ndarray
) -> list[Slice]:
    """Each of a column's commonest values, or ranges, with its finds, and with no allowance for searching."""
    position = table.schema.names.index(name)
    bins = _Bins(table.schema.columns[position], table.columns[position], True)
    sizes = np.bincount(bins.of_rows)
    listed = np.argsort(-sizes, kind="stable")[: min(_MOST_VALUES, np.count_nonzero(sizes))]
    evidence: tuple[Any, ...] = checks, is_checked, is_wrong, doubt
    return [
        _described(AND.join(map(str, bins.conditions(at, at))), bins.of_rows == at, *evidence)
        for at in sorted(listed.tolist())
    ]


def _candidates(
    table: Table, is_left: np.ndarray, is_find: np.ndarray, chances: list[float], unseen: Collection[str]
) -> Iterator[_Candidate]:
    """Each column's most telling slice. The unseen columns share half of the false alarms."""
    n_unseen = sum(name in unseen for name in table.schema.names)
    n_kinds = 1 + (0 < n_unseen < len(chances))
    for position, column in enumerate(table.schema.columns):
        bins = _Bins(column, table.columns[position], column.name in unseen)
        first, last = bins.spans().T
        rows, finds = (
            np.append(0, np.bincount(bins.of_rows[chosen], minlength=bins.count).cumsum())
            for chosen in (is_left, is_find)
        )
        n_rows, n_finds = rows[last + 1] - rows[first], finds[last + 1] - finds[first]
        p_values = bdtrc(n_finds - 1, n_rows, min(1.0, chances[position]))
        n_columns = n_unseen if column.name in unseen else len(chances) - n_unseen
        best = int(np.lexsort((-n_finds / np.maximum(n_rows, 1), p_values))[0])
        corrected = p_values[best] * max(1, np.count_nonzero(n_rows)) * n_columns * n_kinds
        span = int(first[best]), int(last[best])
        yield _Candidate(corrected, position, *span, bins.conditions(*span))


def _described(
    rule: str,
    is_inside: np.ndarray,
    checks: Checks,
    is_checked: np.ndarray,
    is_wrong: np.ndarray,
    doubt: np.ndarray,
) -> Slice:
    n_rows, n_found = int(is_inside.sum()), int(is_wrong[is_inside].sum())
    left = checks.count(doubt, is_wrong, is_checked, is_inside)
    rate = Estimate(*((n_found + count) / n_rows for count in left))
    n_sampled = np.count_nonzero(is_inside & is_checked & ~np.isnan(checks.stands_for))
    if n_sampled < _FEWEST_SAMPLED and not is_checked[is_inside].all():
        rate = Estimate(np.nan, np.nan, np.nan)
    return Slice(rule, n_rows, int(is_checked[is_inside].sum()), n_found, rate)
