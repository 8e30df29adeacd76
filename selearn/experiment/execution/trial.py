"""Running trials. This is all that a worker does, and a batch holds all that it needs."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from time import perf_counter

import numpy as np

from selearn.data.table import Table
from selearn.errors import WorkError
from selearn.experiment.planning.learner_spec import Variant
from selearn.learners.fit_cache import FitCache
from selearn.learners.registry import learner_version
from selearn.stages.noise.source import Noise, NoiseSource
from selearn.stages.problems.population import Encoding, Population, Problem
from selearn.stages.splits import Split

UNTESTED = -1
PREDICTION = np.dtype("<i2")
_BLOCK_ROWS = 2**17  # test rows predicted at once, which bounds the memory that a large domain takes


@cache
def code_version() -> str:
    """A digest of all the code that decides a trial's result. numpy may change its random streams."""
    package = Path(__file__).parents[2]
    own = [
        Path(__file__),
        package / "experiment/planning/learner_spec.py",
        package / "estimators/sklearn_adapter.py",
    ]
    digest = hashlib.sha256(f"{learner_version()} {np.__version__.split('.')[:2]}".encode())
    for path in [*own, *sorted((package / "stages").rglob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Group:
    """The trials of one problem and split, numbered by seed, then fold, then noise, then variant."""

    problem: Problem
    split: Split
    noises: list[Noise]
    variants: list[Variant]
    seeds: int
    bias_variance: bool  # every seed has the same target, and predictions are kept

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.seeds, self.split.folds, len(self.noises), len(self.variants)

    def population(self, seed: int, encoding: Encoding = None) -> Population:
        return self.problem.population(0 if self.bias_variance else seed, encoding)


@dataclass(frozen=True, eq=False)
class Batch:
    group: Group
    first: int  # where the group's trials start among the plan's
    trials: np.ndarray  # positions in the plan, ascending
    patience: float  # seconds after which to hand back what is done, and leave the rest
    version: str


@dataclass
class Outcome:
    trials: list[int] = field(default_factory=list)
    measures: list[tuple[float, float, bool, int, int, int]] = field(default_factory=list)
    predictions: list[bytes] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    seconds: float = 0.0
    learner_seconds: float = 0.0  # the part spent fitting and predicting

    @property
    def tried(self) -> int:
        return len(self.trials) + len(self.failures)


class _Fold:
    """One fold's rows in one encoding, made once for all of its noise levels and learners."""

    def __init__(self, population: Population, is_test: np.ndarray, seed: int, fold: int) -> None:
        self.population = population
        self.test_rows = np.flatnonzero(is_test)
        self.truth = population.labels[self.test_rows]
        self._source = NoiseSource(population.take(np.flatnonzero(~is_test)), seed, fold)
        self._noisy: tuple[Noise | None, Table] = None, self._source.train
        self.cache = FitCache()

    def train(self, noise: Noise) -> Table:
        if noise is not self._noisy[0]:
            self._noisy = noise, self._source.noisy_train(noise)
            self.cache = FitCache()
        return self._noisy[1]

    def test_blocks(self, noise: Noise) -> Iterator[np.ndarray]:
        if len(self.test_rows) <= _BLOCK_ROWS and not noise.in_test:
            yield self._clean_test
            return
        for block, start in enumerate(range(0, len(self.test_rows), _BLOCK_ROWS)):
            test = self.population.take(self.test_rows[start : start + _BLOCK_ROWS])
            yield (self._source.noisy_test(test, noise, block) if noise.in_test else test).matrix()

    @cached_property
    def _clean_test(self) -> np.ndarray:
        return self.population.take(self.test_rows).matrix()


def run_batch(batch: Batch) -> Outcome:
    if batch.version != code_version():
        raise WorkError("A worker has another version of selearn or numpy. Install the same ones everywhere.")
    group, outcome, started = batch.group, Outcome(), perf_counter()
    for trial, seed, fold, noise, variant in _set_up(batch):
        train = fold.train(noise)
        before = perf_counter()
        try:
            model = variant.fit(train, seed, fold.cache)
            blocks = [model.predict(rows) for rows in fold.test_blocks(noise)]
            predicted = np.concatenate(blocks) if blocks[1:] else blocks[0]
            error = np.count_nonzero(predicted != fold.truth) / len(predicted)
            measures = error, model.size, model.complete, model.nodes_explored, len(train), len(predicted)
        except Exception as failure:
            outcome.failures[trial] = f"{type(failure).__name__}: {failure}"
        else:
            outcome.trials.append(trial)
            outcome.measures.append(measures)
            if group.bias_variance:
                by_row = np.full(len(fold.population.labels), UNTESTED, dtype=PREDICTION)
                by_row[fold.test_rows] = predicted
                outcome.predictions.append(by_row.tobytes())
        now = perf_counter()
        outcome.learner_seconds += now - before
        outcome.seconds = now - started
        if outcome.seconds > batch.patience:
            break
    return outcome


def _set_up(batch: Batch) -> Iterator[tuple[int, int, _Fold, Noise, Variant]]:
    group = batch.group
    places = np.column_stack([batch.trials, *np.unravel_index(batch.trials - batch.first, group.shape)])
    last_seed = last_fold = None
    folds: dict[Encoding, _Fold] = {}
    for trial, seed, fold, noise, at in places.tolist():
        if seed != last_seed:
            population = group.population(seed)
            test_folds = group.split.test_folds(population.labels, seed)
        if seed != last_seed or fold != last_fold:
            folds, last_seed, last_fold = {}, seed, fold
        variant = group.variants[at]
        if variant.encoding not in folds:
            encoded = population if variant.encoding is None else group.population(seed, variant.encoding)
            folds[variant.encoding] = _Fold(encoded, test_folds == fold, seed, fold)
        yield trial, seed, folds[variant.encoding], group.noises[noise], variant
