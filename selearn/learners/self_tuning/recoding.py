"""A study's table as its randomised trees see it, and their branches in the table's own terms."""

from dataclasses import replace

import numpy as np

from selearn.data.schema import Column, Schema
from selearn.kernels.cover import AT_MOST, EQUAL, NOT_EQUAL
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.models.conditions import make_conditions

_MOST_FLAGS, _MOST_FLAG_CELLS = 1024, 2**25
_IS, _IS_NOT = 1, 2  # a flag's codes


class Recoding:
    """A branch for each category would scatter the rows, so each common one becomes a yes-or-no *flag*.

    If `binned`, each number becomes the count of the study's thresholds that lie below it.
    """

    def __init__(self, context: FitContext, binned: bool) -> None:
        table, conditions = context.table, context.conditions
        flags = conditions[conditions["operator"] == NOT_EQUAL]
        if len(flags) > min(_MOST_FLAGS, _MOST_FLAG_CELLS // len(table)):
            flags = flags[:0]
        is_flagged = [table.columns[column] == code for column, _, code in flags.tolist()]
        n_flagged = np.bincount(flags["column"], [*map(np.sum, is_flagged)], len(table.columns))
        kept = np.flatnonzero(n_flagged * 2 < len(table))
        self._flags, self._sources = flags, np.append(kept, flags["column"])
        at_most = conditions[(conditions["operator"] == AT_MOST) & (conditions["value"] < np.inf)]
        starts = at_most["column"].searchsorted(np.arange(1, len(table.columns)))
        thresholds = np.split(at_most["value"].copy(), starts)
        self._cuts = {column: thresholds[column] for column in table.schema.numeric_columns if binned}
        columns = [table.schema.columns[column] for column in kept]
        columns += [Column("", (_IS, _IS_NOT))] * len(flags)
        cells = [self._binned(column, table.columns[column]) for column in kept.tolist()]
        cells += [np.where(flagged, np.uint8(_IS), np.uint8(_IS_NOT)) for flagged in is_flagged]
        self.table = replace(table, schema=Schema(tuple(columns), table.schema.classes), columns=cells)

    def _binned(self, column: int, cells: np.ndarray) -> np.ndarray:
        if column not in self._cuts:
            return cells
        return np.where(np.isnan(cells), np.nan, self._cuts[column].searchsorted(cells)).astype(np.float32)

    def original(self, conditions: np.ndarray) -> np.ndarray:
        """Conditions on the study's own columns that the same rows meet."""
        column, operator, value = (conditions[name].copy() for name in ("column", "operator", "value"))
        flag = column - (len(self._sources) - len(self._flags))
        on_flag, column = flag >= 0, self._sources[column]
        if self._cuts:
            split = np.flatnonzero((operator != EQUAL) & (value < np.inf))
            pairs = zip(column[split].tolist(), value[split].astype(int).tolist(), strict=True)
            value[split] = [self._cuts[each][place] for each, place in pairs]
        operator[on_flag & (value == _IS_NOT)] = NOT_EQUAL
        value[on_flag] = self._flags["value"][flag[on_flag]]
        return make_conditions(column, operator, value)
