"""The reasons of a scorecard, or of other rules whose weights add up."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from selearn.models.explaining.reasons import NO_RULE
from selearn.models.explaining.sums import BASE, Term, listed, rivals_of, sum_text
from selearn.models.grammar import ALWAYS, AND, quoted
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard

if TYPE_CHECKING:
    import pandas as pd

NOT_MET = "not met"
_MOST_RULES, _MOST_RULES_OF_A_CARD = 3, 12  # on each side, in one cell of a spreadsheet
_FEW_RULES = 200  # up to here many rows meet the same rules, and share their text


class RuleReasons:
    """A row also stands out by failing a rule that most rows meet, so such rules are named too."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules, self._classes = rules, list(map(quoted, rules.schema.classes))
        self._positive = getattr(rules, "positive", None)
        self._digits, self._most = (
            (0, _MOST_RULES_OF_A_CARD) if isinstance(rules, Scorecard) else (2, _MOST_RULES)
        )
        self._is_common = rules.support > rules.class_counts.sum() / 2
        self._text = cache(self._spelled)
        n_kept = 2**12 if len(rules) <= _FEW_RULES else 0
        self._sum = lru_cache(n_kept)(self._sum_text)
        self._objection = lru_cache(n_kept)(self._objection_text)

    def frame(self, row: np.ndarray) -> "pd.DataFrame":
        """A class's votes, with its base, add up to its score."""
        import pandas as pd

        rules, size = self._rules, self._rules.class_counts.sum().item()
        met = next(rules.matching(row[None]))
        met, unmet = (
            met[np.argsort(-np.abs(rules.weight[met]), kind="stable")],
            self._unmet(met, rules.weight),
        )
        columns = ["rule", "prediction", "support", "confidence", "length"]
        frame = rules.take(np.append(met, unmet)).to_frame()[columns].assign(vote=0.0)
        frame.loc[: len(met) - 1, "vote"] = rules.weight[met]
        lines = [
            (f"{NOT_MET}: {text}" if i >= len(met) else text, *others)
            for i, (text, *others) in enumerate(frame.itertuples(index=False))
        ]
        for label in range(len(self._classes)) if self._positive is None else [self._positive]:
            share = rules.class_counts[label] / (size or 1)
            lines.append((BASE, rules.schema.classes[label], size, share, 0, rules.bias[label]))
        return pd.DataFrame(lines, columns=frame.columns)

    def explain(self, rows: np.ndarray, predicted: np.ndarray) -> list[str]:
        favoured = predicted if self._positive is None else np.full(len(rows), self._positive)
        each = zip(
            self._rules.matching(rows),
            favoured.tolist(),
            self._rivals(rows, favoured),
            predicted.tolist(),
            strict=True,
        )
        return [self._sum(met.tobytes(), *classes) for met, *classes in each]

    def objections(self, rows: np.ndarray, labels: np.ndarray) -> list[str]:
        each = zip(self._rules.matching(rows), labels.tolist(), self._rivals(rows, labels), strict=True)
        return [self._objection(met.tobytes(), *classes) for met, *classes in each]

    def _objection_text(self, packed: bytes, label: int, rival: int) -> str:
        met, amounts = np.frombuffer(packed, np.intp), self._amounts(rival, label)
        unmet = self._terms(self._unmet(met, np.minimum(amounts, 0)), -amounts, 1)
        terms = self._terms(met, amounts, 1) + [(f"{NOT_MET}: {text}", amount) for text, amount in unmet]
        terms = sorted(terms, key=lambda term: -term[1])[:_MOST_RULES]
        return f"{listed(terms, self._digits)} -> {self._classes[rival]}" if terms and rival >= 0 else ""

    def _rivals(self, rows: np.ndarray, favoured: np.ndarray) -> list[int]:
        return rivals_of(self._rules.votes(rows) + self._rules.bias, favoured).tolist()

    def _amounts(self, favoured: int, rival: int) -> np.ndarray:
        """What each rule adds to one class's lead over another."""
        prediction = self._rules.prediction
        return self._rules.weight * ((prediction == favoured) * 1 - (prediction == rival))

    def _sum_text(self, packed: bytes, favoured: int, rival: int, predicted: int) -> str:
        met, amounts, classes = np.frombuffer(packed, np.intp), self._amounts(favoured, rival), self._classes
        base = float(self._rules.bias[favoured]) - (float(self._rules.bias[rival]) if rival >= 0 else 0)
        subject = classes[favoured] + (f" over {classes[rival]}" if len(classes) > 2 else "")
        sides = self._terms(met, amounts, 1), self._terms(met, amounts, -1)
        text = sum_text(subject, *sides, base, base + amounts[met].sum().item(), self._digits)
        text = text if len(met) else f"{NO_RULE}; {text}"
        unmet = [(self._text(i), amounts[i].item()) for i in self._unmet(met, amounts).tolist()]
        return f"{text} -> {classes[predicted]}" + f"; {NOT_MET}: {listed(unmet, self._digits)}" * bool(unmet)

    def _terms(self, positions: np.ndarray, amounts: np.ndarray, sign: int) -> list[Term]:
        own = positions[sign * amounts[positions] > 0]
        strongest = own[np.argsort(-sign * amounts[own], kind="stable")[: self._most]]
        return [(self._text(i), amounts[i].item()) for i in strongest.tolist()]

    def _unmet(self, met: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        is_missed = self._is_common & (amounts != 0)
        is_missed[met] = False
        missed = np.flatnonzero(is_missed)
        return missed[np.argsort(-np.abs(amounts[missed]), kind="stable")[:_MOST_RULES]]

    def _spelled(self, position: int) -> str:
        return AND.join(each.spelled(brief=True) for each in self._rules[position].conditions) or ALWAYS
