"""One fold's rows on their way to the learners. What several learners share is made once.

Noise and filters see the plain encoding, so that every learner gets the same noisy rows.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import nan
from typing import Any, NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.learners.fitting import FitCache
from selearn.stages.combining import combined
from selearn.stages.filters.spec import Filter
from selearn.stages.given import Truth
from selearn.stages.noise.spec import Noise, NoiseSource
from selearn.stages.sources.population import NO_TRUTH, Encoding, Population
from selearn.stages.streams import Stream, shuffled

_BLOCK_ROWS = 2**17  # test rows predicted at once, which bounds the memory that a large domain takes


class FoldRows(NamedTuple):
    """Positions in the population, with what scoring needs to know of them."""

    train: np.ndarray
    test: np.ndarray  # those of the held-out rows that can be scored
    classes: tuple[Any, ...]
    train_truth: np.ndarray
    test_truth: np.ndarray
    test_weights: np.ndarray | None
    n_held_out: int
    train_has_truth: np.ndarray | None  # None if every row has


class TrainingLabels(NamedTuple):
    """What happened to each of a fold's training rows, before any was removed."""

    given: np.ndarray  # after the noise, and after any votes were combined
    is_wrong: np.ndarray  # false for a row without a clean label
    wrong_share: float  # of the rows with a clean label
    flagged: np.ndarray | None = None  # removed or relabelled by the filter
    scores: np.ndarray | None = None  # the filter's

    def of_rows(self, rows: np.ndarray | None) -> "TrainingLabels":
        """None stands for all the rows."""
        if rows is None:
            return self
        arrays = {name: own for name, own in self._asdict().items() if isinstance(own, np.ndarray)}
        return self._replace(**{name: own[rows] for name, own in arrays.items()})


class Training(NamedTuple):
    table: Table
    labels: TrainingLabels
    cache: FitCache
    truth: Truth  # of the rows in `table`


class BlockToPredict(NamedTuple):
    cells: np.ndarray  # (rows, columns)
    places: np.ndarray | slice  # `answers[places]` is in the order of the fold's test rows


class Fold:
    def __init__(
        self,
        population: Population,
        train_rows: np.ndarray,
        test_rows: np.ndarray,
        seed: int,
        number: int,
        keep_groups: bool,
        trusted_share: float | None,
    ) -> None:
        self.population, self.seed, self.number = population, seed, number
        tested, n_held_out = population.tested, len(test_rows)
        if tested.has_truth is not None:
            test_rows = test_rows[tested.has_truth[test_rows]]
        self.rows = FoldRows(
            train=train_rows,
            test=test_rows,
            classes=population.classes,
            train_truth=population.truth[train_rows],
            test_truth=tested.truth[test_rows],
            test_weights=None if tested.weights is None else tested.weights[test_rows],
            n_held_out=n_held_out,
            train_has_truth=None if population.has_truth is None else population.has_truth[train_rows],
        )
        train = population.take(train_rows)
        self._own_marks, self._hides_marks = train.trusted, bool(trusted_share)
        if trusted_share:
            train = _with_trusted(
                train, self.rows.train_truth, trusted_share, Stream.TRUSTED.of(seed, number)
            )
        self._source = NoiseSource(train if keep_groups else replace(train, groups=None), seed, number)
        self._noise: Noise | None = None
        self._trainings: dict[tuple[str, object, Encoding], Training] = {}  # of that noise
        self._clean_tests: dict[tuple[Encoding, bool], BlockToPredict] = {}

    def training(
        self, noise: Noise, combiner: str, row_filter: Filter | None, encoding: Encoding
    ) -> Training:
        if noise is not self._noise:
            self._noise, self._trainings = noise, {}
        key = combiner, None if row_filter is None else row_filter.identity or id(row_filter), encoding
        if key not in self._trainings:
            self._trainings[key] = self._make_training(noise, combiner, row_filter, encoding)
        return self._trainings[key]

    def test_blocks(self, noise: Noise, encoding: Encoding, shuffle: bool) -> Iterator[BlockToPredict]:
        if len(self.rows.test) <= _BLOCK_ROWS and not noise.in_test:
            if (encoding, shuffle) not in self._clean_tests:
                self._clean_tests[encoding, shuffle] = self._test_block(noise, encoding, shuffle, 0)
            yield self._clean_tests[encoding, shuffle]
        else:
            for block, _ in enumerate(self.rows.test[::_BLOCK_ROWS]):
                yield self._test_block(noise, encoding, shuffle, block)

    def _make_training(
        self, noise: Noise, combiner: str, row_filter: Filter | None, encoding: Encoding
    ) -> Training:
        if encoding is not None:
            plain = self.training(noise, combiner, row_filter, None)
            return Training(
                self.population.recode(plain.table, encoding), plain.labels, FitCache(), plain.truth
            )
        if row_filter is not None:
            return self._filtered(self.training(noise, combiner, None, None), row_filter)
        table = self._source.noisy_train(noise)
        drawn_by = partial(self._source.matrix, noise, self.rows.train_truth)
        truth = Truth(self.rows.train_truth, self._source.train.trusted, drawn_by)
        if self._hides_marks:
            table = replace(table, trusted=self._own_marks)
        if table.votes is not None:
            table = combined(table, combiner, self.seed, truth.trusted)
        is_wrong, n_judged = table.labels != self.rows.train_truth, len(table)
        if (has_truth := self.rows.train_has_truth) is not None:
            is_wrong, n_judged = is_wrong & has_truth, int(has_truth.sum())
        share = int(np.count_nonzero(is_wrong)) / n_judged if n_judged else nan
        return Training(table, TrainingLabels(table.labels, is_wrong, share), FitCache(), truth)

    def _filtered(self, noisy: Training, row_filter: Filter) -> Training:
        shown, told = noisy.truth.tell(noisy.table, row_filter.given)
        filtered = row_filter.apply(shown, self.seed, told)
        # What the filter was told is not passed on to the learner.
        marks = None if self._own_marks is None else self._own_marks[~filtered.removed]
        labels = noisy.labels._replace(flagged=filtered.flagged, scores=filtered.scores)
        truth = noisy.truth.after_filter(filtered.removed, filtered.relabelled)
        return Training(replace(filtered.table, trusted=marks), labels, FitCache(), truth)

    def _test_block(self, noise: Noise, encoding: Encoding, shuffle: bool, block: int) -> BlockToPredict:
        test = self.population.tested.take(self.rows.test[block * _BLOCK_ROWS : (block + 1) * _BLOCK_ROWS])
        if noise.in_test:
            test = self._source.noisy_test(test, noise, block)
        test = self.population.recode(test, encoding, nearest=noise.in_test)
        if not shuffle:
            return BlockToPredict(test.matrix(), slice(None))
        shown, places = shuffled(test, Stream.TEST_ORDER.of(self.seed, self.number, block))
        return BlockToPredict(shown.matrix(), places)


def _with_trusted(train: Table, truth: np.ndarray, share: float, random: np.random.Generator) -> Table:
    """A random share of the rows get their true label, and a mark. A larger share includes a smaller one."""
    order = random.permutation(len(train))
    # `clean_target` may have gaps, and a class that no label has.
    order = order[(truth[order] != NO_TRUTH) & (truth[order] < len(train.schema.classes))]
    trusted = np.zeros(len(train), bool) if train.trusted is None else train.trusted.copy()
    trusted[order[: round(share * len(train))]] = True
    return replace(
        train.with_labels(np.where(trusted & (truth != NO_TRUTH), truth, train.labels)), trusted=trusted
    )
