"""How well one model did on rows that it never saw, and whether that is more than chance."""

from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import Any, Literal

import numpy as np
import pandas as pd

from selearn.data.fingerprint import Overlap
from selearn.models.prediction import OperatingPoint, decide
from selearn.stages.metrics import Evaluation, formulas
from selearn.stages.metrics.ranking import Ranking

# "better": its error is lower than the guess's. "ranks": only its AUC is above chance.
# "unclear": its error is lower by no more than chance explains. "trivial": the guess is never wrong.
Verdict = Literal["better", "ranks", "unclear", "no better", "trivial"]
Method = Literal["folds", "time", "test"]

TOP_SHARE = 0.1
# With two tests at two standard errors, random labels would pass too often.
_STANDARD_ERRORS = 3.0
_MOST_PROBABILITIES = 2**20


class Answers:
    """A model's answers on rows that it never saw, in memory that does not grow with rows times classes.

    Every row keeps its prediction and the probability of its own label. The other classes' probabilities are
    kept for all rows if they fit, and else for a random sample.
    """

    def __init__(
        self, truth: np.ndarray, n_classes: int, fold_of: np.ndarray, point: OperatingPoint | None = None
    ) -> None:
        """`truth` is `n_classes` or more for a class that the model lacks. Fold -1 is never answered."""
        self.truth, self.fold_of, self.point = truth, fold_of, point
        self.folds = int(fold_of.max()) + 1
        self.rows = np.flatnonzero(fold_of >= 0)
        self.predicted = np.zeros(len(truth), np.int32)
        self.label_probability = np.zeros(len(truth))
        self.class_shares = np.zeros((self.folds, n_classes))  # by fold: what a guess goes by
        self.sample = self.rows
        if n_classes > 2 and len(self.rows) > (most := _MOST_PROBABILITIES // n_classes):
            self.sample = np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))
        self.probabilities = np.zeros((len(self.sample), n_classes))

    def record(self, rows: np.ndarray, probabilities: np.ndarray) -> None:
        self.predicted[rows] = decide(probabilities, self.point)
        known = np.flatnonzero(self.truth[rows] < probabilities.shape[1])
        self.label_probability[rows[known]] = probabilities[known, self.truth[rows[known]]]
        places = self.sample.searchsorted(rows)
        is_sampled = self.sample.take(places, mode="clip") == rows
        self.probabilities[places[is_sampled]] = probabilities[is_sampled]

    def ranking(self, label: int, members: np.ndarray, weights: np.ndarray) -> Ranking:
        """`members`, which are all the rows of one class, against the sample's rows of the other classes."""
        is_other = self.truth[self.sample] != label
        others = self.sample[is_other]
        stands_for = (len(self.rows) - len(members)) / max(len(others), 1)
        return Ranking.of(
            np.concatenate([self.label_probability[members], self.probabilities[is_other, label]]),
            np.arange(len(members) + len(others)) < len(members),
            np.concatenate([weights[members], weights[others] * stands_for]),
        )


@dataclass(eq=False, repr=False)
class Performance:
    """All figures use the rows' weights, if they have any. An undefined figure is NaN."""

    answers: Answers
    classes: tuple[Any, ...]  # the model's, and then those that training never showed
    method: Method
    positive: int | None = None  # of two classes, the one that is looked for
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    miss_cost: float | None = None
    notes: list[str] = field(default_factory=list)
    overlap: Overlap = "none"  # of these rows with those that the model's rules were learned from

    @property
    def rows(self) -> int:
        return len(self.answers.rows)

    @property
    def threshold(self) -> float | None:
        return None if self.answers.point is None else self.answers.point.threshold

    @property
    def error(self) -> float:
        return formulas.error(self._model)

    @property
    def balanced_error(self) -> float:
        return formulas.balanced_error(self._model)

    @property
    def auc(self) -> float:
        """With more than two classes, the mean of each class against the rest."""
        return _mean(self._ranked[self._judged, 0])

    @property
    def lift(self) -> float:
        """In the tenth of the rows that is likeliest to be positive; with more classes, the mean."""
        return _mean(self._ranked[self._judged, 1])

    @property
    def log_loss(self) -> float:
        return self._log_loss(self.answers.label_probability[self.answers.rows])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each metric. The column `guess` knows only how common each class is."""
        answers, guess, truth = self.answers, self._guess, self._model.truth
        shares = np.pad(answers.class_shares, [(0, 0), (0, len(self.classes) - self._n_known)])
        figures = {
            "error": (self.error, formulas.error(guess)),
            "balanced_error": (self.balanced_error, formulas.balanced_error(guess)),
            "auc": (self.auc, 0.5),
            "log_loss": (self.log_loss, self._log_loss(shares[answers.fold_of[answers.rows], truth])),
            "lift": (self.lift, 1.0),
        }
        if self.miss_cost is not None and self.positive is not None:
            costs = np.ones(len(self.classes))
            costs[self.positive] = self.miss_cost
            own, total = float(costs @ self._model.missed), costs * self._model.actual
            cheapest_constant = total.sum() - total[:2].max()
            figures["cost"] = (own / sum(guess.actual), cheapest_constant / sum(guess.actual))
        return pd.DataFrame.from_dict(figures, orient="index", columns=["model", "guess"])

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's rows, recall and precision, and its AUC and lift against the rest."""
        labels = range(len(self.classes))
        columns = {
            "rows": list(map(len, self._members)),
            "recall": [formulas.recall(self._model, label) for label in labels],
            "precision": [formulas.precision(self._model, label) for label in labels],
            "auc": self._ranked[:, 0],
            "lift": self._ranked[:, 1],
        }
        return pd.DataFrame(columns, index=pd.Index(self.classes, name="class"))

    @property
    def confusion(self) -> pd.DataFrame:
        """The number of rows of each actual class that were given each class."""
        size = len(self.classes)
        counts = np.bincount(self._model.truth * size + self._model.prediction, minlength=size**2)
        actual, predicted = (pd.Index(self.classes, name=name) for name in ("actual", "predicted"))
        return pd.DataFrame(counts.reshape(size, size), actual, predicted, copy=False)

    @cached_property
    def verdict(self) -> Verdict | None:
        """None if the rows were not held out, or may not have been."""
        if self.overlap != "none":
            return None
        guess_error = formulas.error(self._guess)
        if not guess_error:
            return "trivial"
        # On a handful of rows no test succeeds, but halving the error is still not "no better".
        if self.error <= guess_error / 2 or self._error_is_lower():
            return "better"
        if self._ranks_above_chance():
            return "ranks"
        return "unclear" if self.error < guess_error else "no better"

    def false_alarm_rate(self, label: int) -> float:
        """The share of the other classes' rows that were given this class."""
        counts = self._model
        return (counts.predicted[label] - counts.hit[label]) / (sum(counts.actual) - counts.actual[label])

    def ranking(self, label: int) -> Ranking:
        return self.answers.ranking(label, self._members[label], self._row_weights)

    @property
    def _n_known(self) -> int:
        return self.answers.class_shares.shape[1]

    @property
    def _judged(self) -> list[int]:
        return list(range(self._n_known)) if self.positive is None else [self.positive]

    @cached_property
    def _row_weights(self) -> np.ndarray:
        return np.ones(len(self.answers.truth)) if self.weights is None else self.weights

    @cached_property
    def _members(self) -> list[np.ndarray]:
        """The answered rows of each class."""
        truth = self._model.truth
        ends = np.bincount(truth, minlength=len(self.classes)).cumsum()
        return np.split(self.answers.rows[truth.argsort(kind="stable")], ends[:-1])

    @cached_property
    def _ranked(self) -> np.ndarray:
        """The AUC and the lift of each class."""
        figures = np.full((len(self.classes), 2), nan)
        for label in range(self._n_known):
            ranking = self.ranking(label)
            figures[label] = ranking.auc, ranking.lift(TOP_SHARE)
        return figures

    @cached_property
    def _model(self) -> Evaluation:
        return self._evaluation(self.answers.predicted)

    @cached_property
    def _guess(self) -> Evaluation:
        return self._evaluation(self.answers.class_shares.argmax(axis=1)[self.answers.fold_of])

    def _evaluation(self, predicted: np.ndarray) -> Evaluation:
        rows = self.answers.rows
        return Evaluation(
            self.classes, self.answers.truth[rows], predicted[rows], None, self._row_weights[rows]
        )

    def _log_loss(self, of_truth: np.ndarray) -> float:
        """Log loss needs no other class's probability, so each row's own class is passed as the only one."""
        own = np.zeros(len(of_truth), np.int32)
        return formulas.log_loss(Evaluation([0], own, own, of_truth[:, None], self._model.weights))

    def _by_group(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Weighted sums over the independent units, which are the groups if there are any."""
        values = values * self._row_weights[rows]
        return values if self.groups is None else np.bincount(self.groups[rows], values)

    def _error_is_lower(self) -> bool:
        """McNemar's test against the guess."""
        truth = self._model.truth
        gains = (self._model.prediction == truth).astype(float) - (self._guess.prediction == truth)
        gains = self._by_group(self.answers.rows, gains)
        return bool(gains.sum() > _STANDARD_ERRORS * np.sqrt(gains @ gains))

    def _ranks_above_chance(self) -> bool:
        """The Mann-Whitney test, on Kish's effective number of rows."""
        labels = [label for label in self._judged if not np.isnan(self._ranked[label, 0])]
        if not labels:
            return False
        answers, variance, chance = self.answers, 0.0, 0.0
        for label in labels:
            is_member = answers.truth[answers.sample] == label
            for rows in (self._members[label], answers.sample[~is_member]):
                sizes = self._by_group(rows, np.ones(len(rows)))
                variance += (sizes @ sizes) / sizes.sum() ** 2 / 12
            # Where the class grows commoner with time, knowing only the fold already ranks the rows.
            shares = answers.class_shares[answers.fold_of[answers.sample], label]
            by_fold = Ranking.of(shares, is_member, self._row_weights[answers.sample])
            chance += np.fmax(0.5, by_fold.auc) if self.method == "time" else 0.5
        count = len(labels)
        variance *= count / max(count - 1, 1)  # the classes' areas are not independent
        return bool(self.auc > (chance + _STANDARD_ERRORS * np.sqrt(variance)) / count)


def _mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else nan
