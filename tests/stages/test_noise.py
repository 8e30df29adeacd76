import pickle
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from stage_tables import AWKWARD_TABLES, blobs

from selearn.data.encoding import encode_table
from selearn.data.schema import MISSING, Column, Schema
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.stages.feature_space import FeatureSpace, NaiveBayes
from selearn.stages.noise.spec import CELL_KINDS, NO_NOISE, NOISE_MODELS, NoiseSource, check_noise, make_noise
from selearn.stages.streams import Stream

SCHEMA = Schema((Column("size"), Column("colour", ("blue", "green", "red"))), ("a", "b", "c"))
ROWS = np.arange(3000)
EVEN = Table(SCHEMA, [ROWS / 10, ROWS % 2 + 1], (ROWS % 3).astype(np.int32))
BLOBS = blobs([1500, 3000, 500])


def noise_for(table, kind, rate, **values):
    classes = table.schema.classes
    values = {"noise_kind": kind, "noise": rate, "transition": {classes[0]: {classes[-1]: 1}}} | values
    return make_noise(values, table.schema, Path())


def noisy(table, kind, rate, seed=1, **values):
    return NoiseSource(table, seed, 0).noisy_train(noise_for(table, kind, rate, **values))


def cells_and_labels(table):
    return np.nan_to_num(np.column_stack([table.matrix(), table.labels]), nan=-1)


@pytest.mark.parametrize(
    ("kind", "values", "shares"),
    [
        ("random", {}, [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]),
        ("flip", {}, [[0.7, 0.15, 0.15], [0.15, 0.7, 0.15], [0.15, 0.15, 0.7]]),
        ("pair", {}, [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]]),
        ("to_majority", {}, [[0.7, 0.3, 0], [0, 1, 0], [0, 0.3, 0.7]]),
        (
            "transition",
            {"transition": {"a": {"b": 0.25, "c": 0.75}, "c": {"a": 0.5, "c": 0.5}}},
            [[0.7, 0.075, 0.225], [0, 1, 0], [0.15, 0, 0.85]],
        ),
        ("pair", {"class_noise": {"a": 0.5, "c": 0}}, [[0.5, 0.5, 0], [0, 0.7, 0.3], [0, 0, 1]]),
    ],
)
def test_measured_transition_shares_match_the_definition(kind, values, shares):
    table = blobs([30_000, 40_000, 20_000])
    counts = np.bincount(table.labels * 3 + noisy(table, kind, 0.3, **values).labels, minlength=9).reshape(
        3, 3
    )
    assert counts / table.class_counts[:, None] == pytest.approx(np.array(shares), abs=0.01)
    assert ((counts == 0) == (np.array(shares) == 0)).all()


@pytest.mark.parametrize(
    ("kind", "n_eligible"),
    [("to_majority", 2000), ("transition", 1500)]
    + [(kind, 5000) for kind in ("flip", "pair", "borderline", "instance", "annotator")],
)
def test_exactly_that_share_of_the_eligible_rows_is_made_wrong(kind, n_eligible):
    for rate in (0.1, 0.8, 1):
        assert np.count_nonzero(noisy(BLOBS, kind, rate).labels != BLOBS.labels) == round(rate * n_eligible)


# The raters' majority can move between wrong classes, so test_raters.py follows their single answers.
@pytest.mark.parametrize("kind", [kind for kind in NOISE_MODELS if kind != "raters"])
def test_more_noise_keeps_what_less_noise_did(kind):
    clean = cells_and_labels(BLOBS)
    for less, more in pairwise(cells_and_labels(noisy(BLOBS, kind, rate)) for rate in (0.1, 0.2, 0.7)):
        changed = less != clean
        assert (more[changed] == less[changed]).all()
        assert (more != clean).sum() > changed.sum() > 0
    assert (cells_and_labels(BLOBS) == clean).all()


@pytest.mark.parametrize("kind", NOISE_MODELS)
@pytest.mark.parametrize("name", AWKWARD_TABLES)
@pytest.mark.filterwarnings("error")
def test_every_kind_takes_awkward_tables_and_gives_any_worker_the_same_noise(kind, name):
    table = AWKWARD_TABLES[name]
    if (kind, name) == ("gaussian", "generated"):
        with pytest.raises(InputError, match=r"would change nothing, since .* no numeric column"):
            noise_for(table, kind, 0.5)
        return
    noise = noise_for(table, kind, 0.5)
    first = NoiseSource(table, 3, 1).noisy_train(noise)
    second = NoiseSource(table, 3, 1).noisy_train(pickle.loads(pickle.dumps(noise)))
    assert (cells_and_labels(first) == cells_and_labels(second)).all()
    assert (first.weights is table.weights) and (first.groups is table.groups)
    assert set(first.labels) <= set(range(len(table.schema.classes)))
    assert first.labels is table.labels if kind in CELL_KINDS else first.columns is table.columns


def test_the_draws_of_the_first_four_kinds_never_change():
    """The papers' results rest on them. These are the values of 0.1.0."""
    table = EVEN.take(np.arange(12))
    assert noisy(table, "random", 0.5).labels.tolist() == [1, 0, 0, 0, 1, 2, 0, 1, 1, 0, 2, 2]
    assert noisy(table, "flip", 0.5, class_noise={"b": 1}).labels.tolist() == [
        2,
        2,
        0,
        0,
        0,
        2,
        0,
        2,
        0,
        0,
        0,
        0,
    ]
    assert noisy(table, "missing", 0.5).columns[1].tolist() == [0, 2, 0, 2, 1, 0, 0, 0, 1, 2, 0, 2]
    assert (noisy(table, "attribute", 0.5).columns[0] * 10).round().tolist() == [
        6,
        0,
        2,
        3,
        7,
        5,
        6,
        7,
        5,
        9,
        9,
        11,
    ]


def test_a_noise_model_looks_at_a_fold_once_for_all_rates(monkeypatch):
    calls = []
    monkeypatch.setitem(
        NOISE_MODELS, "counted", lambda *given: calls.append(1) or NOISE_MODELS["borderline"](*given)
    )
    source = NoiseSource(EVEN, 0, 0)
    for kind, rate in [("counted", 0.1), ("flip", 0.1), ("counted", 0.2)]:
        source.noisy_train(noise_for(EVEN, kind, rate))
    assert len(calls) == 1


def test_borderline_hits_the_highest_ratios_with_the_nearest_other_class():
    table = blobs([200, 300, 100])
    distances = cdist(scale(table.matrix()), scale(table.matrix()))
    np.fill_diagonal(distances, np.inf)
    same = table.labels[:, None] == table.labels
    own, other = np.where(same, distances, np.inf), np.where(same, np.inf, distances)
    hit, expected = np.argsort(-own.min(axis=1) / other.min(axis=1))[:150], table.labels.copy()
    expected[hit] = table.labels[other.argmin(axis=1)][hit]
    assert (noisy(table, "borderline", 0.25).labels == expected).all()


def test_borderline_breaks_ties_by_the_seed_and_not_by_the_order_of_rows():
    table = encode_table(np.zeros((900, 1)), np.repeat([0, 1, 2], 300))
    hit = [np.flatnonzero(noisy(table, "borderline", 0.2, seed).labels != table.labels) for seed in (0, 1)]
    assert set(hit[0]) != set(hit[1])
    assert hit[0].mean() == pytest.approx(450, abs=70)


def test_instance_noise_follows_linear_functions_of_the_features():
    random = np.random.default_rng(0)
    features = random.normal(size=(8000, 6))
    table = encode_table(features, random.integers(3, size=8000))
    fitted = lambda rows, target: LogisticRegression().fit(features[rows], target[rows])
    hit = noisy(table, "instance", 0.03).labels != table.labels
    assert np.linalg.norm(fitted(slice(None), hit).coef_) == pytest.approx(2, abs=0.4)
    labels = noisy(table, "instance", 1).labels
    assert (
        fitted(table.labels == 0, labels).score(features[table.labels == 0], labels[table.labels == 0]) > 0.7
    )


def test_the_annotator_s_most_confident_mistakes_come_first():
    order = Stream.NOISE.of(1, 0).permutation(len(BLOBS))
    examples = np.concatenate([order[BLOBS.labels[order] == label][:5] for label in range(3)])
    space = FeatureSpace.of(BLOBS)
    model = NaiveBayes(space.take(examples), BLOBS.labels[examples])
    scores = np.array([score for _, score in model.scores(space)])
    confidence = scores.max(axis=0) - scores[BLOBS.labels, np.arange(len(BLOBS))]
    labels = noisy(BLOBS, "annotator", 0.02).labels
    hit = labels != BLOBS.labels
    assert confidence[hit].min() >= confidence[~hit].max() > 0
    assert (labels[hit] == model.predict(space)[hit]).all()


def test_naive_bayes_is_the_textbook_model():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=60)
    numbers, codes = random.normal(labels, 1, (2, 60)), random.integers(1, 4, size=(1, 60))
    space = FeatureSpace(numbers, codes)
    means = np.array([numbers[:, labels == label].mean(axis=1) for label in range(3)])
    variances = (((numbers.T - means[labels]) ** 2).sum(axis=0) + 1) / 61
    expected = []
    for label in range(3):
        own = labels == label
        chances = np.array([(own[codes[0] == code].sum() + 1) / (own.sum() + 3) for code in codes[0]])
        expected.append(
            np.log(own.sum() * chances) - ((numbers.T - means[label]) ** 2 / variances).sum(1) / 2
        )
    scores = np.array([score for _, score in NaiveBayes(space, labels).scores(space)])
    assert scores - scores[0] == pytest.approx(expected - expected[0])


def test_missing_noise_empties_that_share_of_each_column():
    table = noisy(EVEN, "missing", 0.25)
    assert np.isnan(table.columns[0]).sum() == (table.columns[1] == MISSING).sum() == 750


def test_gaussian_noise_moves_that_share_of_the_finite_numbers_by_their_deviation():
    sizes = np.where(ROWS < 1000, np.array([np.nan, np.inf])[ROWS % 2], ROWS * 1.0)
    table = noisy(replace(EVEN, columns=[sizes, EVEN.columns[1]]), "gaussian", 0.6)
    np.testing.assert_array_equal(table.columns[0][:1000], sizes[:1000])
    assert (table.columns[1] == EVEN.columns[1]).all()
    moves = (table.columns[0][1000:] - sizes[1000:]) / sizes[1000:].std()
    assert np.count_nonzero(moves) == 1200
    assert (moves[moves != 0].mean(), moves[moves != 0].std()) == pytest.approx((0, 1), abs=0.1)


def test_noise_in_test_cells_comes_from_the_training_values():
    test, source = (
        Table(SCHEMA, [np.full(900, -7.0), np.full(900, 3)], np.zeros(900, np.int32)),
        NoiseSource(EVEN, 1, 0),
    )
    sizes, colours = source.noisy_test(test, noise_for(EVEN, "attribute", 1, noisy_test=True), 0).columns
    assert set(sizes) <= set(EVEN.columns[0])
    assert set(colours) == {1, 2}
    sizes, _ = source.noisy_test(test, noise_for(EVEN, "gaussian", 1, noisy_test=True), 0).columns
    assert sizes.std() == pytest.approx(EVEN.columns[0].std(), rel=0.1)


def test_only_equal_noises_have_one_identity():
    assert all(noise_for(EVEN, kind, 0, class_noise={"a": 0}) is NO_NOISE for kind in NOISE_MODELS)
    assert noise_for(EVEN, "flip", 1, noisy_test=True).identity == noise_for(EVEN, "flip", 1.0).identity
    noises = [noise_for(EVEN, kind, rate) for kind in NOISE_MODELS for rate in (0.1, 0.2)]
    noises.append(noise_for(EVEN, "missing", 0.1, noisy_test=True))
    noises.append(noise_for(EVEN, "flip", 0.1, class_noise={"a": 0}))
    noises.append(noise_for(EVEN, "transition", 0.1, transition={"a": {"b": 1}}))
    assert len({noise.identity for noise in noises}) == len(noises)


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("boderline", {}, "noise_kind: .*Did you mean 'borderline'"),
        ("flip", {"class_noise": {"d": 0.1}}, "class_noise.d: the problem has no such class"),
        ("transition", {"transition": None}, "transition: .* needs the shares"),
        ("transition", {"transition": {"a": "b"}}, "transition.a: got 'b'. Write"),
        ("transition", {"transition": {"d": {"a": 1}}}, "transition.d: the problem has no such class"),
        ("transition", {"transition": {"a": {"d": 1}}}, "transition.a.d: the problem has no such class"),
        ("transition", {"transition": {"a": {"b": 0.3}}}, "transition.a: the shares add up to 0.3, not 1"),
        ("transition", {"transition": {"a": {"b": 2, "c": -1}}}, "transition.a.b: got 2"),
        ("transition", {"transition": {"a": {"b": np.nan}}}, "transition.a.b: got nan"),
    ],
)
def test_a_wrong_key_is_named(kind, values, message):
    with pytest.raises(InputError, match=message):
        noise_for(EVEN, kind, 0.1, **values)


def test_a_key_that_no_kind_of_the_sweep_uses_is_refused():
    check_noise(["flip", "gaussian", "transition"], True, {"a": {"b": 1}})
    check_noise(["mine.py:blur"], True, None)
    with pytest.raises(InputError, match="noisy_test: test labels stay true"):
        check_noise(["flip", "pair"], True, None)
    with pytest.raises(InputError, match="transition: only"):
        check_noise(["flip"], False, {"a": {"b": 1}})
