"""One fold's rows on their way to the learners. What several learners share is made once.

Noise and filters see the plain encoding, so that every learner gets the same noisy rows.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selearn.data.table import Table
from selearn.learners.fitting import FitCache
from selearn.stages.filters.spec import Filter
from selearn.stages.noise.spec import Noise, NoiseSource
from selearn.stages.sources.population import Encoding, Population
from selearn.stages.streams import Stream, shuffled

_BLOCK_ROWS = 2**17  # test rows predicted at once, which bounds the memory that a large domain takes


class FoldRows(NamedTuple):
    """Positions in the population, with what scoring needs to know of them."""

    train: np.ndarray
    test: np.ndarray
    classes: tuple[Any, ...]
    train_truth: np.ndarray
    test_truth: np.ndarray
    test_weights: np.ndarray | None


class TrainingLabels(NamedTuple):
    """What happened to each of a fold's training rows, before any was removed."""

    given: np.ndarray  # after the noise
    is_wrong: np.ndarray
    wrong_share: float
    flagged: np.ndarray | None = None  # removed or relabelled by the filter


class Training(NamedTuple):
    table: Table
    labels: TrainingLabels
    cache: FitCache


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
    ) -> None:
        self.population, self.seed, self.number = population, seed, number
        tested = population.tested
        self.rows = FoldRows(
            train=train_rows,
            test=test_rows,
            classes=population.classes,
            train_truth=population.truth[train_rows],
            test_truth=tested.truth[test_rows],
            test_weights=None if tested.weights is None else tested.weights[test_rows],
        )
        train = population.take(train_rows)
        self._source = NoiseSource(train if keep_groups else replace(train, groups=None), seed, number)
        self._noise: Noise | None = None
        self._trainings: dict[tuple[object, Encoding], Training] = {}  # of that noise, by filter and encoding
        self._clean_tests: dict[tuple[Encoding, bool], BlockToPredict] = {}

    def training(self, noise: Noise, row_filter: Filter | None, encoding: Encoding) -> Training:
        if noise is not self._noise:
            self._noise, self._trainings = noise, {}
        key = None if row_filter is None else row_filter.identity or id(row_filter), encoding
        if key not in self._trainings:
            self._trainings[key] = self._make_training(noise, row_filter, encoding)
        return self._trainings[key]

    def test_blocks(self, noise: Noise, encoding: Encoding, shuffle: bool) -> Iterator[BlockToPredict]:
        if len(self.rows.test) <= _BLOCK_ROWS and not noise.in_test:
            if (encoding, shuffle) not in self._clean_tests:
                self._clean_tests[encoding, shuffle] = self._test_block(noise, encoding, shuffle, 0)
            yield self._clean_tests[encoding, shuffle]
        else:
            for block, _ in enumerate(self.rows.test[::_BLOCK_ROWS]):
                yield self._test_block(noise, encoding, shuffle, block)

    def _make_training(self, noise: Noise, row_filter: Filter | None, encoding: Encoding) -> Training:
        if encoding is not None:
            plain = self.training(noise, row_filter, None)
            return Training(self.population.recode(plain.table, encoding), plain.labels, FitCache())
        if row_filter is not None:
            noisy = self.training(noise, None, None)
            filtered = row_filter.apply(noisy.table, self.seed)
            return Training(filtered.table, noisy.labels._replace(flagged=filtered.flagged), FitCache())
        table = self._source.noisy_train(noise)
        is_wrong = table.labels != self.rows.train_truth
        share = int(np.count_nonzero(is_wrong)) / len(is_wrong)
        return Training(table, TrainingLabels(table.labels, is_wrong, share), FitCache())

    def _test_block(self, noise: Noise, encoding: Encoding, shuffle: bool, block: int) -> BlockToPredict:
        test = self.population.tested.take(self.rows.test[block * _BLOCK_ROWS : (block + 1) * _BLOCK_ROWS])
        if noise.in_test:
            test = self._source.noisy_test(test, noise, block)
        test = self.population.recode(test, encoding, nearest=noise.in_test)
        if not shuffle:
            return BlockToPredict(test.matrix(), slice(None))
        shown, places = shuffled(test, Stream.TEST_ORDER.of(self.seed, self.number, block))
        return BlockToPredict(shown.matrix(), places)
