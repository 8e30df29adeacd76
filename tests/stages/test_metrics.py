import pickle
import sys
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve

from selearn.errors import InputError, WorkError
from selearn.stages.metrics import Evaluation, make_metrics

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
ALL = ["accuracy", "macro_f1", "recall", "precision", "auc", "log_loss", "brier", "calibration_error"]


def evaluation_of(n_classes, present=None, weighted=False, seed=0):
    """Probabilities have ties and zeros, as a tree's do. Only the `present` classes are among the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(present or n_classes, 200)
    counts = rng.integers(4, size=(200, n_classes)) + np.eye(n_classes)[rng.choice(n_classes, 200)]
    counts += 3 * np.eye(n_classes)[truth] * (rng.random((200, 1)) < 0.5)
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    weights = rng.integers(4, size=200) / 2 if weighted else None
    return Evaluation(tuple("abcd")[:n_classes], truth, probabilities.argmax(axis=1), probabilities, weights)


def measured(specs, evaluation, **options):
    metrics = make_metrics(specs, evaluation.classes, **options)
    return dict(zip(metrics.names, metrics.measure(evaluation), strict=True))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "present"), [(2, None), (4, None), (4, [0, 1, 3]), (3, [0, 2])])
def test_each_metric_equals_scikit_learns(n_classes, present, weighted):
    given = evaluation_of(n_classes, present, weighted)
    truth, prediction, probabilities = given.truth, given.prediction, given.probabilities
    labels, weights = list(range(n_classes)), {"sample_weight": given.weights}
    areas = [sklearn.roc_auc_score(truth == at, probabilities[:, at], **weights) for at in present or labels]
    one_hot = np.eye(n_classes)[truth]
    briers = [sklearn.brier_score_loss(one_hot[:, at], probabilities[:, at], **weights) for at in labels]
    expected = {
        "error": sklearn.zero_one_loss(truth, prediction, **weights),
        "accuracy": 100 * sklearn.accuracy_score(truth, prediction, **weights),
        "balanced_error": 1 - sklearn.balanced_accuracy_score(truth, prediction, **weights),
        "macro_f1": sklearn.f1_score(truth, prediction, average="macro", **weights),
        "auc": np.mean(areas),
        "log_loss": sklearn.log_loss(truth, probabilities, labels=labels, **weights),
        "brier": briers[1] if n_classes == 2 else sum(briers),
    }
    if n_classes > 2 and not present:
        expected["auc"] = sklearn.roc_auc_score(truth, probabilities, multi_class="ovr", **weights)
    by_class = sklearn.precision_recall_fscore_support(
        truth, prediction, labels=labels, zero_division=np.nan, **weights
    )
    for name, precision, recall in zip(given.classes, *by_class[:2], strict=True):
        expected |= {f"precision_{name}": precision, f"recall_{name}": recall}

    # The calibration curve takes no weights, so rows are repeated.
    repeats = np.ones(200, int) if given.weights is None else (2 * given.weights).astype(int)
    confidence = probabilities.max(axis=1).repeat(repeats)
    right, sure = calibration_curve((truth == prediction).repeat(repeats), confidence, n_bins=10)
    edges = np.linspace(0, 1, 11)
    sizes = [((low < confidence) & (confidence <= high)).sum() for low, high in pairwise(edges)]
    expected["calibration_error"] = np.average(abs(right - sure), weights=[size for size in sizes if size])
    assert measured(ALL, given) == pytest.approx(expected, nan_ok=True, rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_nan():
    given = Evaluation("abc", np.array([0, 0]), np.array([1, 1]), np.array([[0, 1.0, 0]] * 2))
    found = measured([*ALL, "filter_recall"], given)
    undefined = {name for name, value in found.items() if np.isnan(value)}
    assert undefined == {"auc", "recall_b", "recall_c", "precision_c", "filter_recall"}
    assert found["precision_a"] == 0
    given.probabilities = None
    assert np.isnan(measured(ALL, given)["log_loss"])


def test_a_filters_precision_and_recall_equal_scikit_learns():
    given = evaluation_of(2)
    given.mislabelled, given.flagged = np.random.default_rng(0).random((2, 90)) < [[0.3], [0.5]]
    found = measured(["filter_precision", "filter_recall"], given)
    assert found["filter_precision"] == sklearn.precision_score(given.mislabelled, given.flagged)
    assert found["filter_recall"] == sklearn.recall_score(given.mislabelled, given.flagged)


def test_losses_of_accuracy_on_worked_examples():
    metrics = make_metrics(["rla", "ela"], "ab")
    found = metrics.derive(np.array([0.4, 0.2, 0.5]), np.array([0.2, 0.2, 1]))
    np.testing.assert_allclose(found["rla"], [0.25, 0, np.nan])
    np.testing.assert_allclose(found["ela"], [0.5, 0.25, np.nan])
    with pytest.raises(InputError, match="Add 0 to `noise`"):
        metrics.check_noise_free(False)


def test_the_first_metric_leads_and_the_order_changes_no_trial():
    one, other = make_metrics(["auc", "recall_b"], "ab"), make_metrics(["recall_b", "error", "auc"], "ab")
    assert [column.name for column in one.columns] == ["auc", "recall_b", "error", "balanced_error"]
    assert other.columns[0].name == "recall_b"
    assert one.identity == other.identity != make_metrics(["auc"], "ab").identity


def test_a_class_does_not_take_the_column_of_anothers_interval():
    names = make_metrics(["recall"], ["high", "medium", "medium_high"]).names
    assert names[2:] == ["recall_high", "recall_medium", "recall_medium_high_"]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("spec", "twin", "higher_is_better"),
    [
        ("sklearn.metrics.zero_one_loss", "error", False),
        ("sklearn.metrics.log_loss", "log_loss", False),
        ({"function": sklearn.roc_auc_score, "params": {"multi_class": "ovr"}}, "auc", True),
        ({"function": partial(sklearn.f1_score, average="macro"), "name": "f1"}, "macro_f1", True),
    ],
)
def test_scikit_learns_functions_serve_as_metrics(spec, twin, higher_is_better, n_classes):
    given = evaluation_of(n_classes, weighted=True)
    metrics = make_metrics([spec], given.classes)
    assert metrics.columns[0].higher_is_better == higher_is_better
    assert pickle.loads(pickle.dumps(metrics)).measure(given)[2] == pytest.approx(
        measured([twin], given)[twin]
    )


def test_a_users_metric_gets_labels_and_what_it_asks_for(tmp_path):
    (tmp_path / "costs.py").write_text(
        "def missed(y_true, y_pred):\n"
        "    return ((y_true == 'b') & (y_pred != 'b')).sum()\n"
        "def belief(y_true, probabilities, classes):\n"
        "    return probabilities[y_true[:, None] == classes].mean()\n"
    )
    given, specs = evaluation_of(2), ["costs.py:missed", "costs.py:belief"]
    found = measured(specs, given, folder=tmp_path)
    assert found["missed"] == ((given.truth == 1) & (given.prediction == 0)).sum()
    assert found["belief"] == pytest.approx(given.probabilities[np.arange(200), given.truth].mean())
    remarks = " ".join(make_metrics(specs, "ab", tmp_path, weighted=True).remarks)
    assert (
        "Lower missed" in remarks and "Higher belief" in remarks and "no parameter sample_weight" in remarks
    )


def test_params_are_part_of_a_metrics_identity():
    def identity(beta):
        spec = {"function": "sklearn.metrics.fbeta_score", "params": {"beta": beta}}
        return make_metrics([spec], (0, 1)).identity

    assert identity(1) == identity(1) != identity(2)


def share_of_b(y_true, y_pred):
    return (y_pred == "b").mean()


def test_a_direction_that_cannot_be_measured_must_be_given():
    with pytest.raises(InputError, match=r"share_of_b .*better: higher"):
        make_metrics([share_of_b], "ab")
    assert make_metrics([{"function": share_of_b, "better": "higher"}], "ab").columns[0].higher_is_better


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: sys.exit(0), "sys.exit"),
        (lambda: [0.1, 0.2], "one finite number"),
        (lambda: "0.5", "one finite number"),
        (lambda: None, "returned None"),
        (lambda: np.inf, "returned inf"),
    ],
)
def test_a_metric_that_misbehaves_is_named(answer, message):
    def broken(y_true, y_pred):
        return answer()

    with pytest.raises(InputError, match=message) as at_the_start:
        make_metrics([broken], "ab")
    with pytest.raises(WorkError, match=message) as in_a_trial:
        measured([{"function": broken, "better": "lower"}], evaluation_of(2))
    assert "broken" in str(at_the_start.value) and "broken" in str(in_a_trial.value)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("logloss", "Did you mean 'log_loss'"),
        ("recall_c", "Did you mean 'recall_"),
        (3, "a name or a function"),
        ({"name": "x"}, "needs `function`"),
        ({"function": share_of_b, "beter": "lower"}, "Did you mean 'better'"),
        ({"function": share_of_b, "better": "up"}, "higher or lower"),
        ({"function": share_of_b, "better": "lower", "name": "error"}, "something else"),
        ({"function": share_of_b, "better": "lower", "name": "size_low"}, "something else"),
        ({"function": share_of_b, "better": "lower", "name": "../x"}, "one word"),
    ],
)
def test_a_bad_entry_is_refused(spec, message):
    with pytest.raises(InputError, match=f"^metrics: .*{message}"):
        make_metrics([spec], "ab")
