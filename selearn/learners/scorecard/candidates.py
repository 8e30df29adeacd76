"""The conditions that a card may use, and the rows that meet them."""

import math
from functools import cache, reduce
from operator import and_

import numpy as np

from selearn.data.table import Table
from selearn.kernels.best_conditions import (
    ABSENT,
    HIGH,
    LOW,
    MAX_BINS,
    MAX_SET,
    Binned,
    Bounds,
    best_conditions,
)  # fmt: skip
from selearn.kernels.cover import ABOVE, AT_MOST, IN, IS_MISSING, NOT_IN
from selearn.learners.scorecard.drafts import Test, Tests, required_signs
from selearn.learners.scorecard.examples import Examples
from selearn.learners.scorecard.settings import SearchSettings
from selearn.learners.thresholds import round_cuts, roundest


class Candidates:
    def __init__(
        self, table: Table, examples: Examples, directions: np.ndarray, min_support: int,
        fine_cut_cost: float, settings: SearchSettings,
    ) -> None:  # fmt: skip
        self.table, self.columns, self.directions = table, examples.columns.tolist(), directions
        self.min_support, self.n_rows = min_support, len(examples.rows)
        min_rows = max(1.0, min_support * examples.n_real / len(table))
        self.bounds = Bounds(settings.ridge, settings.max_step, min_rows, 0)
        self.example_mask = cache(lambda test: test.holds(examples.rows[:, test.column]))
        self.training_bits = cache(
            lambda test: int.from_bytes(np.packbits(test.holds(table.columns[test.column])).data)
        )
        set_cost = settings.set_cost * settings.row_share(len(table))
        self.edges: list[np.ndarray] = []  # thresholds, or the codes of bins 1, 2, ...
        bins = np.zeros((len(self.columns), self.n_rows), np.uint8)
        costs = np.zeros((len(self.columns), MAX_BINS))
        for i, index in enumerate(self.columns):
            column, cells = table.schema.columns[index], examples.rows[:, index]
            real = cells[: examples.n_real]
            if column.categories is None:
                coarse = round_cuts(column, real, settings.n_coarse_cuts)
                edges = np.union1d(coarse, round_cuts(column, real, settings.n_fine_cuts))
                bins[i] = np.where(np.isnan(cells), 0, edges.searchsorted(cells) + 1)
                costs[i, 1 : len(edges) + 1] = fine_cut_cost * ~np.isin(edges, coarse)
            else:
                counts = np.bincount(real.astype(np.intp), minlength=column.unseen + 1)
                edges = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_BINS - 1)]
                lookup = np.zeros(len(counts), np.uint8)
                lookup[edges] = np.arange(1, len(edges) + 1)
                bins[i] = lookup[cells.astype(np.intp)]
                for size in range(1, min(MAX_SET, len(edges)) + 1):
                    costs[i, size] = set_cost * math.log(math.comb(len(edges), size))
            self.edges.append(edges)
        is_numeric = table.schema.is_numeric[self.columns]
        n_bins = np.array([len(edges) + 1 for edges in self.edges]) + is_numeric
        self.binned = Binned(bins, n_bins, is_numeric, costs, directions[self.columns])
        self.position = {column: i for i, column in enumerate(self.columns)}
        self.cost = cache(self._cost)

    def _cost(self, test: Test) -> float:
        """What a less round threshold, or a set picked from among many, must gain beyond any other test."""
        if (i := self.position.get(test.column)) is None or not (test.codes or test.threshold < math.inf):
            return 0.0
        place = min(len(test.codes), MAX_SET) or self.edges[i].searchsorted(test.threshold) + 1
        return float(self.binned.costs[i, place])

    def nearest(self, test: Test) -> Test | None:
        """The candidate that is most like this test, if any is."""
        if (i := self.position.get(test.column)) is None:
            return None
        if len(test.codes) > MAX_SET:
            others = tuple(sorted(set(self.edges[i].tolist()) - set(test.codes)))
            operator = NOT_IN if test.operator == IN else IN
            return Test(test.column, operator, codes=others) if 0 < len(others) <= MAX_SET else None
        if test.threshold == math.inf:
            return test
        coarse = self.edges[i][self.binned.costs[i, 1 : len(self.edges[i]) + 1] == 0]
        cells = self.binned.bins[i]
        below = np.count_nonzero(self.example_mask(test._replace(operator=AT_MOST)))
        ranks = np.bincount(cells, minlength=MAX_BINS)[1:].cumsum()[self.edges[i].searchsorted(coarse)]
        return test._replace(threshold=float(coarse[np.abs(ranks - below).argmin()])) if len(coarse) else None

    def cover(self, tests: Tests) -> np.ndarray:
        """Which examples meet all the tests."""
        return reduce(and_, map(self.example_mask, tests)) if tests else np.ones(self.n_rows, bool)

    def support(self, tests: Tests) -> int:
        return reduce(and_, map(self.training_bits, tests)).bit_count() if tests else len(self.table)

    def tidied(self, tests: Tests) -> Tests:
        """Without the tests that exclude no training row. Empty if the rule is not allowed."""
        support = self.support(tests)
        for test in tests:
            if self.support(others := tuple(each for each in tests if each != test)) == support:
                tests = others
        return (
            tests if support >= self.min_support and len(required_signs(tests, self.directions)) < 2 else ()
        )

    def extensions(self, stem: Tests, derivatives: np.ndarray, n_best: int) -> list[tuple[float, Tests]]:
        """The stem itself and its best extensions by one test, each with the gain that it promises."""
        signs, width = required_signs(stem, self.directions), derivatives.shape[1]
        gains, choices = np.zeros((len(self.columns), 4)), np.zeros((len(self.columns), 4, MAX_SET), np.int64)
        scratch = (
            np.empty((MAX_BINS, width), np.float32),
            np.empty((4, width), np.float32),
            np.empty(MAX_SET, np.int64),
        )
        rows, bounds = np.flatnonzero(self.cover(stem)), self.bounds._replace(sign=sum(signs))
        own_gain = best_conditions(self.binned, rows, derivatives, bounds, *scratch, gains, choices)
        cost = sum(map(self.cost, stem))
        found: list[tuple[float, Tests]] = []
        taken = {test.column for test in stem if test.codes}
        for place in np.argsort(-gains, axis=None, kind="stable").tolist():
            i, slot = divmod(place, 4)
            if gains[i, slot] <= 0 or len(found) == n_best:
                break
            if self.columns[i] not in taken:
                test = self._test(i, slot, choices[i, slot].tolist())
                found.append((gains[i, slot] - cost, tuple(sorted({*stem, test}))))
        return [(own_gain - cost, stem), *found]

    def _test(self, i: int, slot: int, choice: list[int]) -> Test:
        column, edges = self.columns[i], self.edges[i]
        if not self.binned.is_numeric[i]:
            codes = tuple(sorted(int(edges[each - 1]) for each in choice if each))
            return Test(column, IN if slot < 2 else NOT_IN, codes=codes)
        if slot not in (LOW, HIGH):
            return Test(column, IS_MISSING if slot == ABSENT else AT_MOST)
        return Test(column, AT_MOST if slot == LOW else ABOVE, float(edges[choice[0] - 1]))

    def opposite(self, test: Test) -> Test:
        """The test that the other rows with a value meet. Few other categories are named outright."""
        if test.codes:
            named = self.edges[self.position[test.column]].tolist()
            others = tuple(sorted(set(named) - set(test.codes)))
            if test.operator == IN and 0 < len(others) <= min(MAX_SET, len(test.codes) + 1):
                return test._replace(codes=others)
            return test._replace(operator=NOT_IN if test.operator == IN else IN)
        if test.threshold == math.inf:
            return test._replace(operator=AT_MOST if test.operator == IS_MISSING else IS_MISSING)
        return test._replace(operator=AT_MOST if test.operator == ABOVE else ABOVE)

    def rounded(self, tests: Tests) -> Tests:
        """Each threshold becomes the roundest that leaves the rule its training rows."""
        for i, test in enumerate(tests):
            if test.threshold < math.inf:
                cells = self.table.columns[test.column]
                is_met = np.isfinite(cells)
                for other in tests[:i] + tests[i + 1 :]:
                    is_met &= other.holds(self.table.columns[other.column])
                low, high = (
                    cells[is_met & (cells <= test.threshold)],
                    cells[is_met & (cells > test.threshold)],
                )
                if len(low) and len(high):
                    column = self.table.schema.columns[test.column]
                    threshold = roundest(column, float(low.max()), float(high.min()))
                    tests = (*tests[:i], test._replace(threshold=threshold), *tests[i + 1 :])
        return tests
