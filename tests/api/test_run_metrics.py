"""Built-in metrics and a user's own, run as a user would."""

import numpy as np
import pytest
import yaml
from sklearn import metrics as sklearn

import selearn
from selearn.api.check import check
from selearn.api.plot import plot
from selearn.errors import InputError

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
