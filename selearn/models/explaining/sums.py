"""The reasons of models whose weights add up to a score: by rule, or summed by column."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np

from selearn.data.schema import MISSING, Column
from selearn.data.values.times import SECOND, duration_text, moment_text
from selearn.kernels.score_trees import BLOCK_ROWS, add_contributions
from selearn.models.boosted_rules import BoostedRules, parents
from selearn.models.explaining.wording import (
    BASE,
    MOST_TERMS,
    NO_RIVAL,
    NOT_MET,
    ColumnLine,
    Lines,
    Objection,
    RuleLine,
    Sum,
    Term,
    rule_lines,
)
from selearn.models.grammar import ALWAYS, AND, quoted
from selearn.models.rules import RuleSet

_FEW_RULES = 200  # up to here many rows meet the same rules, and share their reasons
_LEAST_SHOWN = 0.005  # of a column's amount; a smaller one would print as 0


class RuleReasons:
    """For a scorecard or other weighted rules.

    A row also stands out by failing a rule that most rows meet, so such rules are named too.
    """

    def __init__(self, rules: RuleSet, digits: int = 2, most_terms: int = MOST_TERMS) -> None:
        self._rules, self.digits, self._most_terms = rules, digits, most_terms
        self._is_common = rules.support > rules.class_counts.sum() / 2
        self._text = cache(self._spelled)
        # A row's matching rules are passed to these as bytes, which can be a key.
        n_kept = 2**12 if len(rules) <= _FEW_RULES else 0
        self._shared_sum = lru_cache(n_kept)(self._sum)
        self._shared_objection = lru_cache(n_kept)(self._objection)

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> Iterator[Sum]:
        positive = self._rules.positive
        favoured = predicted if positive is None else np.full(len(rows), positive)
        rivals = self._rivals(rows, favoured)
        return map(self._shared_sum, self._met(rows), favoured.tolist(), rivals, predicted.tolist())

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> Iterator[Objection]:
        return map(self._shared_objection, self._met(rows), labels.tolist(), self._rivals(rows, labels))

    def lines(self, row: np.ndarray) -> Lines:
        """A class's votes, with its base, add up to its score."""
        rules, n_rows = self._rules, self._rules.class_counts.sum().item()
        met = next(rules.matching(row[None]))
        met = met[np.argsort(-np.abs(rules.weight[met]), kind="stable")]
        lines = rule_lines(rules, met, rules.weight[met])
        unmet = self._unmet(met, rules.weight)
        for line in rule_lines(rules, unmet, np.zeros(len(unmet))):
            lines.append(line._replace(rule=f"{NOT_MET}: {line.rule}"))
        for label in range(len(rules.schema.classes)) if rules.positive is None else [rules.positive]:
            share = rules.class_counts[label] / (n_rows or 1)
            lines.append(RuleLine(BASE, rules.schema.classes[label], n_rows, share, 0, rules.bias[label]))
        return Lines(lines, only_base=not len(met))

    def _met(self, rows: np.ndarray) -> Iterator[bytes]:
        return (positions.tobytes() for positions in self._rules.matching(rows))

    def _rivals(self, rows: np.ndarray, favoured: np.ndarray) -> list[int]:
        return _rivals(self._rules.votes(rows) + self._rules.bias, favoured).tolist()

    def _sum(self, packed: bytes, favoured: int, rival: int, predicted: int) -> Sum:
        met, amounts, bias = np.frombuffer(packed, np.intp), self._amounts(favoured, rival), self._rules.bias
        base = float(bias[favoured]) - (0 if rival == NO_RIVAL else float(bias[rival]))
        return Sum(
            favoured,
            rival,
            predicted,
            raising=self._strongest(met, amounts, 1),
            lowering=self._strongest(met, amounts, -1),
            base=base,
            total=base + amounts[met].sum().item(),
            meets_a_rule=len(met) > 0,
            unmet=self._terms(self._unmet(met, amounts), amounts),
        )

    def _objection(self, packed: bytes, label: int, rival: int) -> Objection:
        """To miss a rule that speaks for the label also speaks for the rival."""
        met, amounts = np.frombuffer(packed, np.intp), self._amounts(rival, label)
        unmet = self._strongest(self._unmet(met, np.minimum(amounts, 0)), -amounts, 1)
        terms = self._strongest(met, amounts, 1) + [term._replace(is_met=False) for term in unmet]
        return Objection(rival, sorted(terms, key=lambda term: -term.amount)[:MOST_TERMS])

    def _amounts(self, favoured: int, rival: int) -> np.ndarray:
        """What each rule adds to one class's lead over another."""
        prediction = self._rules.prediction
        return self._rules.weight * ((prediction == favoured) * 1 - (prediction == rival))

    def _strongest(self, positions: np.ndarray, amounts: np.ndarray, sign: int) -> list[Term]:
        own = positions[sign * amounts[positions] > 0]
        return self._terms(own[np.argsort(-sign * amounts[own], kind="stable")[: self._most_terms]], amounts)

    def _terms(self, positions: np.ndarray, amounts: np.ndarray) -> list[Term]:
        return list(map(Term, map(self._text, positions.tolist()), amounts[positions].tolist()))

    def _unmet(self, met: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        is_missed = self._is_common & (amounts != 0)
        is_missed[met] = False
        missed = np.flatnonzero(is_missed)
        return missed[np.argsort(-np.abs(amounts[missed]), kind="stable")[:MOST_TERMS]]

    def _spelled(self, position: int) -> str:
        return AND.join(each.spelled(brief=True) for each in self._rules[position].conditions) or ALWAYS


class ColumnReasons:
    """For the full self-tuning model, where a row meets hundreds of rules.

    Each step down a tree changes the row's scores, which are log odds, and the change is credited to the
    column that was tested. The base is the score of a row of which nothing is known.
    """

    digits = 2

    def __init__(self, model: BoostedRules, positive: int | None = None) -> None:
        """Of two classes, `lines` scores only the `positive` one, which by default is the rarer."""
        self._model, self._positive, self._parents = model, positive, parents(model.trees)
        self._text = lru_cache(2**16)(self._spelled)

    def contributions(self, rows: np.ndarray, favoured: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """[row, column]: how far the column raises the favoured class's score over the rival's."""
        model, moved = self._model, np.zeros(rows.shape)
        classes = favoured.astype(np.int64), rivals.astype(np.int64)
        bins, reached = model.binning.bins(rows.T), np.empty(len(rows), np.uint16)
        add_contributions(model.trees, self._parents, bins, *classes, moved, reached)
        return moved

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> Iterator[Sum]:
        bias = np.append(self._model.bias, 0)  # NO_RIVAL scores 0
        for block, labels, rivals in self._blocks(rows, predicted):
            moved = self.contributions(block, labels, rivals)
            order = np.argsort(-moved, axis=1, kind="stable")
            each = zip(
                labels.tolist(),
                rivals.tolist(),
                self._terms(block, moved, order, 1),
                self._terms(block, moved, order[:, ::-1], -1),
                (bias[labels] - bias[rivals]).tolist(),
                moved.sum(axis=1).tolist(),
                strict=True,
            )
            for label, rival, raising, lowering, base, amount in each:
                yield Sum(
                    label, rival, label, raising, lowering, base, base + amount, bool(amount or raising)
                )

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> Iterator[Objection]:
        for block, own_labels, rivals in self._blocks(rows, labels):
            yield from self.preferences(block, rivals, own_labels)

    def preferences(self, rows: np.ndarray, favoured: np.ndarray, rivals: np.ndarray) -> Iterator[Objection]:
        """For at most BLOCK_ROWS rows: the columns that most favour one class over another."""
        moved = self.contributions(rows, favoured, rivals)
        order = np.argsort(-moved, axis=1, kind="stable")
        return map(Objection, favoured.tolist(), self._terms(rows, moved, order, 1))

    def lines(self, row: np.ndarray) -> Lines:
        """A class's votes, with its base, add up to its score."""
        model, schema = self._model, self._model.schema
        if len(schema.classes) == 2:
            favoured = np.array(
                [1 - model.class_counts.argmax() if self._positive is None else self._positive]
            )
            rivals, bases = 1 - favoured, model.bias[favoured] - model.bias[1 - favoured]
        else:
            favoured = np.argsort(-model.predict_proba(row[None])[0], kind="stable")
            rivals, bases = np.full(len(favoured), NO_RIVAL), model.bias[favoured]
        moved = self.contributions(np.tile(row, (len(favoured), 1)), favoured, rivals)
        lines = []
        for position, base, votes in zip(favoured.tolist(), bases.tolist(), moved, strict=True):
            label = schema.classes[position]
            for i in np.argsort(-np.abs(votes), kind="stable")[: np.count_nonzero(votes)].tolist():
                cell, column = row[i].item(), schema.columns[i]
                lines.append(
                    ColumnLine(self._text(i, cell), label, votes[i], column.name, _value(column, cell))
                )
            lines.append(ColumnLine(BASE, label, base, None, None))
        return Lines(lines, only_base=not moved.any())

    def _rivals(self, rows: np.ndarray, favoured: np.ndarray) -> np.ndarray:
        if len(self._model.bias) == 2:
            return 1 - favoured
        return _rivals(self._model.votes(rows) + self._model.bias, favoured)

    def _blocks(self, rows: np.ndarray, labels: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Some rows at a time, with their labels and those labels' rivals."""
        rivals = self._rivals(rows, labels)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            yield rows[block], labels[block], rivals[block]

    def _terms(
        self, rows: np.ndarray, moved: np.ndarray, order: np.ndarray, sign: int
    ) -> Iterator[list[Term]]:
        """By row: the first few columns in its `order`, if they move its score in this direction."""
        columns = order[:, :MOST_TERMS]
        cells, amounts = (np.take_along_axis(each, columns, axis=1).tolist() for each in (rows, moved))
        for own in zip(columns.tolist(), cells, amounts, strict=True):
            yield [
                Term(self._text(i, cell), amount)
                for i, cell, amount in zip(*own, strict=True)
                if sign * amount > _LEAST_SHOWN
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


def _rivals(scores: np.ndarray, favoured: np.ndarray) -> np.ndarray:
    """For each row, the class with the highest score among the others, if there is another."""
    if scores.shape[1] == 1:
        return np.full(len(scores), NO_RIVAL)
    lowest = np.finfo(float).min
    is_favoured = np.arange(scores.shape[1]) == favoured[:, None]
    return np.where(is_favoured, -np.inf, np.maximum(scores, lowest)).argmax(axis=1)
