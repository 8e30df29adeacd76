import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale
from stage_tables import AWKWARD_TABLES, blobs

from selearn.data.encoding import encode_table
from selearn.data.groups import stratified_folds
from selearn.errors import InputError
from selearn.learners.fitting import fit_model, make_settings
from selearn.stages.filters.spec import FILTERS, make_filter
from selearn.stages.streams import Stream

TABLE = blobs([150, 200, 100])


def filtered(table, kind, seed=0, **settings):
    return make_filter({"kind": kind, **settings}, Path()).apply(table, seed)


def all_distances(table):
    distances = cdist(scale(table.matrix()), scale(table.matrix()))
    np.fill_diagonal(distances, np.inf)
    return distances


def tree_votes(table, train_rows, depth):
    return fit_model(make_settings("tree", {"max_depth": depth}), table.take(train_rows)).predict(
        table.matrix()
    )


@pytest.mark.parametrize("k", [1, 3, 6])
def test_enn_equals_a_plain_count_of_neighbours(k):
    expected = []
    for label, distances in zip(TABLE.labels, all_distances(TABLE), strict=True):
        counts = Counter(TABLE.labels[distances.argsort()[:k]])
        ((winner, most),) = counts.most_common(1)
        expected.append(winner if most > counts[label] else label)
    is_wrong = expected != TABLE.labels
    removing, relabelling = filtered(TABLE, "enn", k=k), filtered(TABLE, "enn", k=k, action="relabel")
    assert (removing.removed == is_wrong).all() and not removing.relabelled.any()
    assert (removing.table.matrix() == TABLE.matrix()[~is_wrong]).all()
    assert (relabelling.relabelled == is_wrong).all() and not relabelling.removed.any()
    assert relabelling.table.labels.tolist() == expected


@pytest.mark.parametrize(("vote", "needed"), [("majority", 2), ("consensus", 3)])
def test_the_ensemble_equals_plain_cross_validation(vote, needed):
    folds = stratified_folds(TABLE.labels, 4, Stream.FILTER.of(0).permutation(len(TABLE)))
    nearest = np.where(folds[:, None] == folds, np.inf, all_distances(TABLE)).argmin(axis=1)
    against = (TABLE.labels[nearest] != TABLE.labels).astype(int)
    for depth in (2, 5):
        for fold in range(4):
            against += (folds == fold) & (
                tree_votes(TABLE, np.flatnonzero(folds != fold), depth) != TABLE.labels
            )
    learners = ["nearest_neighbour", {"kind": "tree", "max_depth": 2}, {"kind": "tree", "max_depth": 5}]
    result = filtered(TABLE, "ensemble", vote=vote, folds=4, learners=learners)
    assert (result.removed == (against >= needed)).all()


def test_ipf_equals_plain_rounds_of_partitions():
    random, kept, dropped = Stream.FILTER.of(0), np.arange(len(TABLE)), []
    while len(dropped) < 2 or max(dropped[-2:]) >= 0.02 * len(TABLE):
        table = TABLE.take(kept)
        parts = stratified_folds(table.labels, 3, random.permutation(len(table)))
        against = [tree_votes(table, np.flatnonzero(parts == part), 3) != table.labels for part in range(3)]
        is_dropped = (sum(against) >= 2) & np.choose(parts, against)
        dropped.append(is_dropped.sum())
        kept = kept[~is_dropped]
    learner = {"kind": "tree", "max_depth": 3, "random_state": 0}
    result = filtered(TABLE, "ipf", partitions=3, learner=learner, tolerance=0.02, patience=2)
    assert len(dropped) > 2
    assert np.flatnonzero(~result.removed).tolist() == kept.tolist()


@pytest.mark.parametrize("kind", FILTERS)
def test_the_defaults_find_most_flipped_labels_and_few_others(kind):
    table = blobs([400, 400, 400], spread=0.5)
    is_wrong = np.arange(len(table)) % 10 == 0
    flagged = filtered(table.with_labels((table.labels + is_wrong) % 3), kind).flagged
    assert flagged[is_wrong].mean() > 0.9
    assert flagged[~is_wrong].mean() < 0.1


@pytest.mark.parametrize("by", ["groups", "copies"])
def test_rows_that_belong_together_cannot_vouch_for_each_other(by):
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(150), 4)
    features = random.normal(size=(150, 5))[subjects] + (by == "groups") * random.normal(0, 0.001, (600, 5))
    table = encode_table(features, random.integers(2, size=150)[subjects])
    table = replace(table, groups=subjects) if by == "groups" else table
    for learner in ("nearest_neighbour", "tree"):
        assert filtered(table, "ensemble", learners=[learner]).removed.mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("action", ["remove", "relabel"])
@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("name", AWKWARD_TABLES)
@pytest.mark.filterwarnings("error")
def test_an_awkward_table_keeps_its_classes_weights_and_groups(name, kind, action):
    table, chosen = AWKWARD_TABLES[name], make_filter({"kind": kind, "action": action}, Path())
    result = chosen.apply(table, 0)
    assert set(result.table.labels) == set(table.labels)
    for after, before in [(result.table.weights, table.weights), (result.table.groups, table.groups)]:
        assert after is None if before is None else (after == before[~result.removed]).all() and len(after)
    assert result.table.weights is None or result.table.weights.any()
    assert (pickle.loads(pickle.dumps(chosen)).apply(table, 0).flagged == result.flagged).all()


def test_a_class_that_would_lose_every_row_keeps_them_all():
    labels = TABLE.labels.copy()
    labels[labels == 2] = np.where(np.arange(100) < 3, 2, 1)
    result = filtered(TABLE.with_labels(labels), "enn", k=15)
    assert result.removed.any() and not result.removed[labels == 2].any()


def test_only_equal_filters_have_one_identity():
    identity = lambda spec: make_filter(spec, Path()).identity
    assert identity("enn") == identity({"kind": "enn", "k": 3})
    assert identity({"kind": "ipf", "learner": "tree"}) == identity(
        {"kind": "ipf", "learner": {"kind": "tree"}}
    )
    specs = [*FILTERS, {"kind": "enn", "k": 4}, {"kind": "enn", "action": "relabel"}]
    specs += [{"kind": "ensemble", "learners": [{"kind": "tree", "max_depth": depth}]} for depth in (1, 2)]
    assert len(set(map(identity, specs))) == len(specs)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("emn", "kind: .*Did you mean 'enn'"),
        ({"k": 3}, "kind: name the filter"),
        ({"kind": "enn", "folds": 3}, "folds: enn has no such setting"),
        ({"kind": "enn", "k": 0}, "k: got 0, but it should be greater than or equal to 1"),
        ({"kind": "enn", "k": True}, "k: got True"),
        ({"kind": "ensemble", "vote": "all"}, "vote: got 'all', but it should be 'majority' or 'consensus'"),
        ({"kind": "ensemble", "learners": []}, "learners: got "),
        ({"kind": "ensemble", "learners": ["forrest"]}, "learners: .*Did you mean 'forest'"),
        ({"kind": "ipf", "learner": {"kind": "tree", "max_depth": -1}}, "learner: max_depth: got -1"),
        ({"kind": "ipf", "learner": "nearest_neighbour"}, "learner: .* only in the ensemble filter"),
    ],
)
def test_a_wrong_setting_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        make_filter(spec, Path())


def test_checking_noise_and_filters_loads_no_heavy_library():
    script = (
        "import sys, selearn.stages.noise.spec; from selearn.stages.filters.spec import *\n"
        "for kind in FILTERS: make_filter(kind, '.')\n"
        "print({'numba', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
