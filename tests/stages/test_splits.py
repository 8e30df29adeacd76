import numpy as np

from selearn.stages.splits import Split


def test_a_hold_out_split_trains_on_the_rounded_share():
    first, second = (Split(train_fraction=0.05).test_folds(np.zeros(1024, int), seed) for seed in (0, 1))
    assert (first == -1).sum() == 51
    assert (first == 0).sum() == 973
    assert (first != second).any()


def test_folds_are_even_in_size_and_in_every_class():
    labels = np.random.default_rng(0).choice(3, 203, p=[0.7, 0.28, 0.02])
    folds = Split(folds=5).test_folds(labels, 0)
    for rows in (folds, *(folds[labels == label] for label in range(3))):
        assert np.ptp(np.bincount(rows, minlength=5)) <= 1
