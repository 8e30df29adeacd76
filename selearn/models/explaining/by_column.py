"""The full self-tuning model's reasons, summed by column: a row meets hundreds of its rules."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from selearn.data.schema import MISSING, Column
from selearn.data.times import SECOND, duration_text, moment_text
from selearn.kernels.contributions import add_contributions
from selearn.kernels.score_trees import BLOCK_ROWS
from selearn.models.boosted_rules import BoostedRules
from selearn.models.explaining.reasons import NO_RULE
from selearn.models.explaining.sums import BASE, Term, listed, rivals_of, sum_text
from selearn.models.grammar import quoted
from selearn.models.score_trees import parents

if TYPE_CHECKING:
    import pandas as pd

_MOST_COLUMNS = 3  # on each side, in one cell of a spreadsheet
_DIGITS = 2
_LEAST_SHOWN = 0.005


class ColumnReasons:
    """Scores are log odds. The base is the score of a row of which nothing is known."""

    def __init__(self, model: BoostedRules) -> None:
        self._model, self._parents = model, parents(model.trees)
        self._classes = list(map(quoted, model.schema.classes))
        self._text = lru_cache(2**16)(self._spelled)

    def contributions(self, rows: np.ndarray, favoured: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """[row, column]: how far the column raises the favoured class's score over the rival's."""
        model, moved = self._model, np.zeros(rows.shape)
        classes = favoured.astype(np.int64), rivals.astype(np.int64)
        bins, reached = model.binning.bins(rows.T), np.empty(len(rows), np.uint16)
        add_contributions(model.trees, self._parents, bins, *classes, moved, reached)
        return moved

    def frame(self, row: np.ndarray, positive: int | None = None) -> "pd.DataFrame":
        """A class's votes add up to its score. Of two classes only one is scored, by default the rarer."""
        import pandas as pd

        model, schema = self._model, self._model.schema
        favoured = np.argsort(-model.predict_proba(row[None])[0], kind="stable")
        rivals, bases = np.full(len(favoured), -1), model.bias[favoured]
        if len(favoured) == 2:
            favoured = np.array([1 - model.class_counts.argmax() if positive is None else positive])
            rivals, bases = 1 - favoured, model.bias[favoured] - model.bias[1 - favoured]
        moved = self.contributions(np.tile(row, (len(favoured), 1)), favoured, rivals)
        lines: list[tuple[Any, ...]] = []
        for label, base, votes in zip(favoured.tolist(), bases.tolist(), moved, strict=True):
            for i in np.argsort(-np.abs(votes), kind="stable")[: np.count_nonzero(votes)].tolist():
                cell, column = row[i].item(), schema.columns[i]
                lines.append(
                    (self._text(i, cell), schema.classes[label], votes[i], column.name, _value(column, cell))
                )
            lines.append((BASE, schema.classes[label], base, None, None))
        frame = pd.DataFrame(lines, columns=["rule", "prediction", "vote", "column", "value"])
        return frame.assign(value=pd.Series([line[-1] for line in lines], dtype=object))

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        rivals, bias = self._rivals(rows, predicted), np.append(self._model.bias, 0)
        bases, classes, texts = (bias[predicted] - bias[rivals]).tolist(), self._classes, []
        pairs = zip(
            predicted.tolist(), rivals.tolist(), bases, self._strongest(rows, predicted, rivals), strict=True
        )
        for label, rival, base, (raising, lowering, moved) in pairs:
            subject = classes[label] + (f" over {classes[rival]}" if len(classes) > 2 else "")
            text = sum_text(subject, raising, lowering, base, base + moved, _DIGITS)
            text = text if moved or raising else f"{NO_RULE}; {text}"
            texts.append(f"{text} -> {classes[label]}")
        return texts

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> list[str]:
        rivals = self._rivals(rows, labels)
        return [
            f"{listed(raising, _DIGITS)} -> {self._classes[rival]}" if raising and rival >= 0 else ""
            for rival, (raising, _, _) in zip(
                rivals.tolist(), self._strongest(rows, rivals, labels), strict=True
            )
        ]

    def _rivals(self, rows: np.ndarray, favoured: np.ndarray) -> np.ndarray:
        if len(self._classes) == 2:
            return 1 - favoured
        return rivals_of(self._model.votes(rows) + self._model.bias, favoured)

    def _strongest(
        self, rows: np.ndarray, favoured: np.ndarray, rivals: np.ndarray
    ) -> Iterator[tuple[list[Term], list[Term], float]]:
        """By row: the columns that raise its score most, those that lower it most, and the sum of all."""
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            moved = self.contributions(rows[block], favoured[block], rivals[block])
            order = np.argsort(-moved, axis=1, kind="stable")
            raising = self._terms(rows[block], moved, order[:, :_MOST_COLUMNS], 1)
            lowering = self._terms(rows[block], moved, order[:, : -_MOST_COLUMNS - 1 : -1], -1)
            yield from zip(raising, lowering, moved.sum(axis=1).tolist(), strict=True)

    def _terms(self, rows: np.ndarray, moved: np.ndarray, columns: np.ndarray, sign: int) -> list[list[Term]]:
        cells, amounts = (np.take_along_axis(each, columns, axis=1).tolist() for each in (rows, moved))
        return [
            [
                (self._text(i, cell), amount)
                for i, cell, amount in zip(*own, strict=True)
                if sign * amount > _LEAST_SHOWN
            ]
            for own in zip(columns.tolist(), cells, amounts, strict=True)
        ]

    def _spelled(self, position: int, cell: float) -> str:
        column = self._model.schema.columns[position]
        if (value := _value(column, cell)) is None:
            is_new = column.categories is not None and cell != MISSING
            return f"{quoted(column.name)} is {'a new value' if is_new else 'missing'}"
        return f"{quoted(column.name)} = {f'{value:.10g}' if column.kind == 'number' else quoted(value)}"


def _value(column: Column, cell: float) -> Any:
    """None for a missing or an unseen one."""
    if column.categories is not None:
        return column.categories[int(cell) - 1] if MISSING < cell < column.unseen else None
    if cell != cell:
        return None
    if column.time is None or column.kind == "date":
        return column.shown(cell)
    microseconds = round(cell * SECOND)
    if column.kind == "duration":
        return duration_text(microseconds)
    return moment_text(microseconds, with_clock=True, has_zone=column.time.has_zone)
