from itertools import pairwise

import numpy as np
import pytest

from selearn.data.schema import MISSING, Column, Schema
from selearn.data.table import Table
from selearn.stages.noise.source import Noise, NoiseSource

SCHEMA = Schema((Column("size"), Column("colour", ("blue", "green", "red"))), ("a", "b", "c"))


@pytest.fixture
def source():
    rows = np.arange(3000)
    return NoiseSource(Table(SCHEMA, [rows / 10, rows % 2 + 1], (rows % 3).astype(np.int32)), seed=1, fold=0)


def test_flipping_changes_exactly_that_share_and_evenly(source):
    shift = (source.noisy_train(Noise("flip", 0.4)).labels - source.train.labels) % 3
    assert np.count_nonzero(shift) == 1200
    assert np.bincount(shift)[1] == pytest.approx(600, abs=60)


def test_a_random_class_is_sometimes_the_right_one(source):
    wrong = source.noisy_train(Noise("random", 0.6)).labels != source.train.labels
    assert wrong.mean() == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("kind", ["random", "flip", "attribute", "missing"])
def test_more_noise_keeps_what_less_noise_did(source, kind):
    def cells(rate):
        table = source.noisy_train(Noise(kind, rate))
        return np.nan_to_num(np.column_stack([table.matrix(), table.labels]), nan=-1)

    clean = cells(0)
    for less, more in pairwise(map(cells, (0.1, 0.2, 0.7))):
        changed = less != clean
        assert (more[changed] == less[changed]).all()
        assert (more != clean).sum() > changed.sum() > 0
    assert (cells(0) == clean).all()


def test_a_class_can_have_a_rate_of_its_own(source):
    wrong = source.noisy_train(Noise("flip", 0.1, ((0, 0.5), (1, 0.0)))).labels != source.train.labels
    assert np.bincount(source.train.labels[wrong]).tolist() == [500, 0, 100]


def test_missing_noise_empties_that_share_of_each_column(source):
    table = source.noisy_train(Noise("missing", 0.25))
    assert np.isnan(table.columns[0]).sum() == (table.columns[1] == MISSING).sum() == 750
    assert (table.labels == source.train.labels).all()


def test_attribute_noise_draws_only_values_that_training_has(source):
    test = Table(SCHEMA, [np.full(50, -7.0), np.full(50, 3)], np.zeros(50, np.int32))
    sizes, colours = source.noisy_test(test, Noise("attribute", 1.0, in_test=True), 0).columns
    assert set(sizes) <= set(source.train.columns[0])
    assert set(colours) == {1, 2}
