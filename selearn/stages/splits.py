"""Splits into training and test rows: at random, by group, by time, or by a fixed test file."""

from dataclasses import dataclass, replace

import numpy as np

from selearn.data.groups import held_out_groups, stratified_folds
from selearn.errors import InputError
from selearn.stages.sources.population import Population
from selearn.stages.streams import Stream

_NEVER_TESTED = -1
_PLAIN = "or set `keep_groups: false` to split rows one by one"


@dataclass(frozen=True)
class Split:
    """One random hold-out split if there is a `train_fraction`, and otherwise stratified folds."""

    train_fraction: float | None = None
    folds: int = 1
    train_size: int | float | None = None  # how many of a fold's training rows to use, or what share
    keep_groups: bool = True
    trusted_share: float | None = None  # of a fold's training rows, which stay clean

    def deal(self, population: Population, seed: int) -> "Folds":
        return Folds(self, population, seed, self.assign(population, seed))

    def assign(self, population: Population, seed: int) -> np.ndarray:
        """The fold in which each row is a test row, or -1 if it never is."""
        labels, groups, has_truth = population.labels, self.groups_of(population), population.has_truth
        if has_truth is None:
            return self.test_folds(labels, seed, groups)
        # The rows or groups that can be scored are dealt by themselves, so that every fold gets its share.
        is_scored = has_truth if groups is None else np.isin(groups, groups[has_truth])
        assigned = np.empty(len(labels), np.int32)
        for rows in filter(np.any, (is_scored, ~is_scored)):
            own_groups = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
            assigned[rows] = self.test_folds(labels[rows], seed, own_groups)
        return assigned

    def rows(
        self, population: Population, assigned: np.ndarray, seed: int, fold: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A fold's training rows in `population`, and its test rows in `population.tested`.

        A row that no rater has labelled never trains.
        """
        train, test = self._sides(population, assigned, fold)
        if (votes := population.table.votes) is not None:
            train = train[votes.per_row[train] > 0]
        if self.train_size is not None:
            size = self.train_size
            count = size if isinstance(size, int) else max(1, round(size * len(train)))
            order = _stratified_order(population.labels[train], Stream.SUBSET.of(seed, fold))
            train = train[np.sort(order[:count])]
        return train, test

    def check(self, population: Population) -> int:
        """Refuse rows that cannot be split in this way. Return the fewest training rows of seed 0's folds."""
        groups = self.groups_of(population)
        if groups is not None and (count := groups.max() + 1) < max(self.folds, 2):
            key = "folds" if self.train_fraction is None else "train_fraction"
            raise InputError(
                f"the rows form only {count:,} group{'s' * int(count > 1)}, and each of the "
                f"{max(self.folds, 2):,} parts needs one. Use fewer folds or a finer `group`, {_PLAIN}.",
                key=key,
            )
        assigned = self.assign(population, 0)
        return len(assigned) - int(np.bincount(assigned[assigned != _NEVER_TESTED], minlength=1).max())

    def check_gaps(self, population: Population) -> int:
        """Refuse a fold that has no row to score, or none with votes. Return the fewest training rows."""
        has_truth, folds = population.tested.has_truth, replace(self, train_size=None).deal(population, 0)
        fewest = len(population.labels)
        for fold in range(self.folds):
            train, test = folds.rows(fold)
            if has_truth is not None and not has_truth[test].any():
                raise InputError(
                    f"a fold has no test row with a clean label, as only {has_truth.sum():,} of the "
                    f"{len(has_truth):,} rows have one. Use fewer folds or a lower `train_fraction`, "
                    "or give more rows a clean label.",
                    key="problem.clean_target",
                )
            if not (fewest := min(fewest, len(train))):
                raise InputError("a fold has no training row with a label. Label more rows.", key="problem")
        return fewest

    def unit(self, population: Population | None) -> str:
        """What counts as one more piece of evidence about new rows: "seeds", "periods", "rows" or "none"."""
        return "seeds"

    def remarks(self, population: Population) -> list[str]:
        return []

    def groups_of(self, population: Population) -> np.ndarray | None:
        return population.table.groups if self.keep_groups else None

    def test_folds(self, labels: np.ndarray, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
        order = Stream.SPLIT.of(seed).permutation(len(labels))
        if self.train_fraction is None:
            return stratified_folds(labels, self.folds, order, groups)
        folds = np.zeros(len(labels), dtype=np.int32)
        if groups is None:
            folds[order[: round(self.train_fraction * len(labels))]] = _NEVER_TESTED
        else:
            folds[~held_out_groups(groups, 1 - self.train_fraction, order)] = _NEVER_TESTED
        return folds

    def _sides(self, population: Population, assigned: np.ndarray, fold: int) -> tuple[np.ndarray, ...]:
        is_test = assigned == fold
        return np.flatnonzero(~is_test), np.flatnonzero(is_test)


@dataclass(frozen=True, eq=False)
class Folds:
    """A population's rows as one seed deals them. A run's trials and `fit` both validate on these."""

    split: Split
    population: Population
    seed: int
    of_rows: np.ndarray  # the fold that tests each row, or -1

    def __len__(self) -> int:
        return self.split.folds

    def rows(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The fold's training rows and its test rows."""
        return self.split.rows(self.population, self.of_rows, self.seed, fold)


class TimeSplit(Split):
    """Every training row is earlier than every test row, and rows of one time stay together.

    The rows are cut into `folds` + 1 periods. Each but the first is tested after training on those before it.
    """

    def assign(self, population: Population, seed: int) -> np.ndarray:
        _, moment, sizes = np.unique(
            np.asarray(population.table.times), return_inverse=True, return_counts=True
        )
        if len(sizes) <= self.folds:
            raise InputError(
                f"{self.folds + 1:,} periods need as many different times, "
                f"but the column has {len(sizes):,}. Use fewer folds, or a finer time.",
                key="problem.time",
            )
        equal_shares = np.arange(1, self.folds + 1) / (self.folds + 1)
        wanted = len(moment) * (equal_shares if self.train_fraction is None else np.r_[self.train_fraction])
        # A period ends at the time whose running count of rows is nearest, and keeps at least one time.
        ends, turn = sizes.cumsum(), np.arange(self.folds)
        nearest = np.searchsorted((ends[:-1] + ends[1:]) / 2, wanted)
        lasts = turn + np.minimum(np.maximum.accumulate(nearest - turn), len(sizes) - self.folds - 1)
        return np.searchsorted(lasts, moment) - 1

    def check(self, population: Population) -> int:
        assigned = self.assign(population, 0)
        fewest = min(len(self._sides(population, assigned, fold)[0]) for fold in range(self.folds))
        if not fewest:
            raise InputError(
                "every group of a training period has rows in the test period too, which leaves nothing to "
                "train on. To predict the future of known groups, set `keep_groups: false`.",
                key="problem.time",
            )
        return fewest

    def unit(self, population: Population | None) -> str:
        return "periods" if self.folds > 1 else "none"  # the rows of one period are not independent

    def remarks(self, population: Population) -> list[str]:
        if self.groups_of(population) is None:
            return []
        assigned = self.assign(population, 0)
        earlier = sum(np.count_nonzero(assigned < fold) for fold in range(self.folds))
        kept = sum(len(self._sides(population, assigned, fold)[0]) for fold in range(self.folds))
        if kept == earlier:
            return []
        share = f"{1 - kept / earlier:.0%}" if kept <= 0.99 * earlier else "under 1%"
        return [
            f"The split by time drops {share} of the training rows, "
            "since their groups have rows in the test period too. To keep them, and predict the future of "
            "known groups, set `keep_groups: false`."
        ]

    def _sides(self, population: Population, assigned: np.ndarray, fold: int) -> tuple[np.ndarray, ...]:
        train, test = np.flatnonzero(assigned < fold), np.flatnonzero(assigned == fold)
        if (groups := self.groups_of(population)) is not None:
            train = train[~np.isin(groups[train], groups[test])]
        return train, test


class FixedSplit(Split):
    """The population trains, and its own test table tests."""

    def assign(self, population: Population, seed: int) -> np.ndarray:
        return np.full(len(population.labels), _NEVER_TESTED)

    def check(self, population: Population) -> int:
        return len(population.labels)

    def unit(self, population: Population | None) -> str:
        """Test rows can be counted only if they are independent and weigh the same."""
        assert population is not None
        ties = population.tested.weights, self.groups_of(population), population.table.times
        return "rows" if all(each is None for each in ties) else "none"

    def _sides(self, population: Population, assigned: np.ndarray, fold: int) -> tuple[np.ndarray, ...]:
        return np.arange(len(assigned)), np.arange(len(population.tested.labels))


def _stratified_order(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random order whose every beginning has the classes in about their shares."""
    order = random.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    counts = np.bincount(labels)
    rank_in_class = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    return order[np.argsort((rank_in_class + 0.5) / np.repeat(counts, counts), kind="stable")]
