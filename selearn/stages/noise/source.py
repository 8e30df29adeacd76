"""The noisy versions of one fold's rows."""

from dataclasses import dataclass, field, replace
from functools import partial

from selearn.data.table import Table
from selearn.stages.noise.protocol import Corruption, NoiseModel
from selearn.stages.noise.spec import Noise
from selearn.stages.streams import Stream


@dataclass(eq=False)
class NoiseSource:
    """Keep one for all of a fold's noises and learners: each noise model looks at the rows only once."""

    train: Table
    seed: int
    fold: int
    _corruptions: dict[NoiseModel, Corruption] = field(default_factory=dict, init=False)

    def noisy_train(self, noise: Noise) -> Table:
        if noise.is_clean:
            return self.train
        stream = partial(Stream.NOISE.of, self.seed, self.fold)
        return self._corruption(noise.model).apply(self.train, noise.rates, stream)

    def noisy_test(self, test: Table, noise: Noise, block: int) -> Table:
        """A block of test rows with noise in its cells. Its labels stay true. No row is spared."""
        stream = partial(Stream.TEST_NOISE.of, self.seed, self.fold, block)
        noisy = self._corruption(noise.model).apply(replace(test, trusted=None), noise.rates, stream)
        return replace(test, columns=noisy.columns)

    def _corruption(self, model: NoiseModel) -> Corruption:
        if model not in self._corruptions:
            self._corruptions[model] = model(self.train, Stream.NOISE.of(self.seed, self.fold))
        return self._corruptions[model]
