"""Noise in labels or cells. One draw serves every rate: what is noisy at 20% is noisy, alike, at 30%."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selearn.data.schema import MISSING
from selearn.data.table import Table
from selearn.stages.streams import Stream


@dataclass(frozen=True)
class Noise:
    kind: str = "random"
    rate: float = 0.0
    class_rates: tuple[tuple[int, float], ...] = ()  # classes with a rate of their own
    in_test: bool = False  # only ever cells: test labels stay true

    def simplest(self) -> "Noise":
        """The one spelling of this noise, so that equal trials are run once."""
        if not self.rate and not any(rate for _, rate in self.class_rates):
            return Noise()
        return Noise(self.kind, self.rate, tuple(sorted(self.class_rates)), self.in_test and self.in_cells)

    @property
    def in_cells(self) -> bool:
        return self.kind in ("attribute", "missing")

    def victims(self, order: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The first rows in `order`: round(rate x rows) of each class with its own rate, and of the rest."""
        chosen = []
        for label, rate in self.class_rates:
            is_own = labels[order] == label
            chosen.append(order[is_own][: round(rate * int(is_own.sum()))])
            order = order[~is_own]
        rest = order[: round(self.rate * len(order))]
        return np.concatenate([*chosen, rest]) if chosen else rest


@dataclass(eq=False)
class NoiseSource:
    """The noisy versions of one fold's rows."""

    train: Table
    seed: int
    fold: int

    def noisy_train(self, noise: Noise) -> Table:
        if noise == Noise():
            return self.train
        if noise.in_cells:
            return self._spoil_cells(self.train, noise, Stream.NOISE.of(self.seed, self.fold))
        order, draws = self._label_draws
        labels, n_classes = self.train.labels.copy(), len(self.train.schema.classes)
        rows = noise.victims(order, labels)
        if noise.kind == "random":
            labels[rows] = draws[rows] * n_classes
        else:
            labels[rows] = (labels[rows] + 1 + (draws[rows] * (n_classes - 1)).astype(int)) % n_classes
        return self.train.with_labels(labels)

    def noisy_test(self, test: Table, noise: Noise, block: int) -> Table:
        return self._spoil_cells(test, noise, Stream.TEST_NOISE.of(self.seed, self.fold, block))

    @cached_property
    def _label_draws(self) -> tuple[np.ndarray, np.ndarray]:
        random = Stream.NOISE.of(self.seed, self.fold)
        return random.permutation(len(self.train)), random.random(len(self.train))

    @cached_property
    def _training_values(self) -> list[np.ndarray]:
        return [
            np.unique(cells[~np.isnan(cells) if numeric else cells != MISSING])
            for cells, numeric in zip(self.train.columns, self.train.schema.is_numeric, strict=True)
        ]

    def _spoil_cells(self, table: Table, noise: Noise, random: np.random.Generator) -> Table:
        spoilt = np.array(table.columns, dtype=np.float64)
        for column, cells in enumerate(spoilt):
            order, draws = random.permutation(len(table)), random.random(len(table))
            rows = noise.victims(order, table.labels)
            if noise.kind == "missing":
                cells[rows] = np.nan if table.schema.is_numeric[column] else MISSING
            elif len(values := self._training_values[column]):
                cells[rows] = values[(draws[rows] * len(values)).astype(int)]
        return replace(table, columns=spoilt)
