"""The noisy versions of one fold's rows."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from selearn.data.table import Table
from selearn.stages.noise.models import NOISE_MODELS
from selearn.stages.noise.protocol import Corruption, NoiseModel, Rates
from selearn.stages.streams import Stream


@dataclass(frozen=True)
class Noise:
    """The built-in kinds alone. It goes once the planner uses `spec.make_noise`."""

    kind: str = "random"
    rate: float = 0.0
    class_rates: tuple[tuple[int, float], ...] = ()
    in_test: bool = False

    def simplest(self) -> "Noise":
        if self.is_clean:
            return Noise()
        in_test = self.in_test and self.kind in ("attribute", "missing")
        return Noise(self.kind, self.rate, tuple(sorted(self.class_rates)), in_test)

    @property
    def is_clean(self) -> bool:
        return not self.rate and not any(rate for _, rate in self.class_rates)

    @property
    def model(self) -> NoiseModel:
        return NOISE_MODELS[self.kind]

    @property
    def rates(self) -> Rates:
        return Rates(self.rate, self.class_rates)


@dataclass(eq=False)
class NoiseSource:
    """Keep one for all of a fold's noises and learners: each noise model looks at the rows only once."""

    train: Table
    seed: int
    fold: int
    _corruptions: dict[NoiseModel, Corruption] = field(default_factory=dict, init=False)

    def noisy_train(self, noise: Any) -> Table:
        if noise.is_clean:
            return self.train
        stream = partial(Stream.NOISE.of, self.seed, self.fold)
        return self._corruption(noise.model).apply(self.train, noise.rates, stream)

    def noisy_test(self, test: Table, noise: Any, block: int) -> Table:
        """A block of test rows with noise in its cells. Its labels stay true."""
        stream = partial(Stream.TEST_NOISE.of, self.seed, self.fold, block)
        return replace(test, columns=self._corruption(noise.model).apply(test, noise.rates, stream).columns)

    def _corruption(self, model: NoiseModel) -> Corruption:
        if model not in self._corruptions:
            self._corruptions[model] = model(self.train, Stream.NOISE.of(self.seed, self.fold))
        return self._corruptions[model]
