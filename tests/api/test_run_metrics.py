"""Built-in metrics and a user's own, run as a user would."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import yaml
from run_helpers import counts
from sklearn import metrics as sklearn

import selearn
from selearn.api.check import check
from selearn.api.plot import plot
from selearn.errors import InputError
from selearn.experiment.trials.learners import LearnerSpec
from selearn.experiment.trials.predictions import Predictions

STUDY = yaml.safe_load("""
problem: {kind: dataset, name: iris}
noise: [0, 0.2]
folds: 3
seeds: 5
metrics: [auc, recall, ela, sklearn.metrics.matthews_corrcoef]
learners: {tree: {kind: tree}, forest: {kind: forest}}
claims:
  - says: With noise, the forest has the better AUC.
    measure: auc_improvement
    where: {noise: 0.2}
    above: 0
""")
OWN = yaml.safe_load("""
metrics:
  - costs.py:cost                         # a file, relative to the config
  - costs.py:belief
  - sklearn.metrics.cohen_kappa_score     # an importable name
  - {function: sklearn.metrics.fbeta_score, params: {beta: 2, average: macro}, name: f2, better: higher}
""")
COSTS = '''
def cost(y_true, y_pred):
    """Missing a virginica costs five times as much as any other mistake."""
    return ((y_true != y_pred) * (1 + 4 * (y_true == "virginica"))).mean()


def belief(y_true, probabilities, classes):
    """The mean probability of the true class."""
    return probabilities[y_true[:, None] == classes].mean()
'''


def run(folder, config, **options):
    (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return selearn.run(folder / "study.yaml", folder, jobs=1, progress=False, **options)


def test_a_runs_metrics_equal_scikit_learns_on_its_predictions(tmp_path):
    results = run(tmp_path, STUDY | {"keep_predictions": True})
    keys = ["noise", "seed", "fold", "learner"]
    trials = results.trials.set_index(keys).sort_index()
    for key, rows in results.predictions.query("seed == 0").groupby(keys, observed=True):
        truth, prediction = rows["truth"].astype(str), rows["prediction"].astype(str)
        probabilities = rows.filter(like="probability_").to_numpy()
        expected = {
            "auc": sklearn.roc_auc_score(truth, probabilities, multi_class="ovr"),
            "balanced_error": 1 - sklearn.balanced_accuracy_score(truth, prediction),
            "recall_virginica": sklearn.recall_score(truth == "virginica", prediction == "virginica"),
            "matthews_corrcoef": sklearn.matthews_corrcoef(truth, prediction),
        }
        assert trials.loc[key, list(expected)].to_dict() == pytest.approx(expected)
    np.testing.assert_allclose(
        trials.loc[0.2, "ela"], trials.loc[0.2, "error"] / (1 - trials.loc[0, "error"])
    )
    assert [claim.verdict for claim in check(results.folder)] == ["holds"]


def test_a_loss_of_accuracy_needs_trials_without_noise(tmp_path):
    with pytest.raises(InputError, match="Add 0 to `noise`"):
        run(tmp_path, STUDY, set={"noise": 0.2})


def test_plot_and_check_know_a_users_metrics_without_their_code(tmp_path):
    (tmp_path / "costs.py").write_text(COSTS)
    claim = {"says": "The tree beats the guess.", "measure": "cost_improvement", "above": 0}
    changes = {"noise": 0, "learners": {"tree": {"kind": "tree"}}, "compare": ["majority", "tree"]}
    results = run(tmp_path, STUDY | OWN | changes | {"claims": [claim]})
    wins = results.comparison[[f"{name}_wins" for name in ("cost", "belief", "cohen_kappa_score", "f2")]]
    assert wins.to_numpy().tolist() == [[5] * 4]

    (tmp_path / "costs.py").write_text("raise SystemExit('The folder was run.')")
    assert [claim.verdict for claim in check(results.folder)] == ["holds"]
    assert "Higher is better for belief" in plot(results.folder).read_text(encoding="utf-8")
    assert (results.folder / "figures" / "cost.png").exists()


def doubt(X, y, rng):
    return rng.random(len(X)).round(1)


def kept_run(folder, metrics, **changes):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=60), "w": random.random(60) + 0.5})
    config = {
        "problem": {"kind": "table", "data": rows.assign(y=rows.x > 0), "target": "y", "weight": "w"},
        "noise": [0, 0.3],
        "folds": 2,
        "seeds": 2,
        "learners": {
            "ranked": {"kind": "tree", "filter": {"kind": doubt, "remove": 0.1}},
            "edited": {"kind": "tree", "filter": "enn"},
            "no probabilities": {"estimator": "sklearn.linear_model.RidgeClassifier"},
        },
        "keep_predictions": True,
        "metrics": metrics,
    }
    return selearn.run(config | changes, folder, jobs=1, progress=False)


def test_new_metrics_come_from_the_kept_predictions_and_equal_a_fresh_runs(tmp_path, monkeypatch):
    metrics = ["auc", "recall", "brier", "sklearn.metrics.matthews_corrcoef"]
    metrics += ["filter_precision", "filter_recall", "filter_ap", "filter_auc"]
    fresh = kept_run(tmp_path / "fresh", metrics)
    folder = kept_run(tmp_path, ["brier"]).folder
    with monkeypatch.context() as patch:
        patch.setattr(LearnerSpec, "fit", None)
        patch.setattr("selearn.api.results.write_predictions", lambda *_: pytest.fail("written again"))
        later = kept_run(tmp_path, metrics)
        patch.setattr(Predictions, "evaluation", None)  # the new values are stored too
        kept_run(tmp_path, metrics)
    assert counts(folder) == (0, 32) and later.trials["filter_ap"].notna().sum() == 4
    pd.testing.assert_frame_equal(later.trials, fresh.trials)
    pd.testing.assert_frame_equal(later.predictions, fresh.predictions)
    assert set(kept_run(tmp_path, metrics, noise=[0.3]).predictions["noise"]) == {0.3}


def test_a_trial_that_lost_its_predictions_is_fitted_again_for_a_new_metric(tmp_path):
    folder = kept_run(tmp_path, []).folder
    with closing(sqlite3.connect(folder / "trials.sqlite")) as store, store:
        store.execute("DELETE FROM predictions")
    assert kept_run(tmp_path, ["macro_f1"]).trials["macro_f1"].notna().all() and counts(folder) == (32, 0)


def test_a_new_metric_that_raises_fails_its_trials(tmp_path):
    kept_run(tmp_path, [])
    with pytest.raises(selearn.WorkError, match=r"(?s)32 of 32 trials failed.*ZeroDivisionError"):
        kept_run(tmp_path, [{"function": lambda y_true, y_pred: 1 / 0, "better": "lower"}])
