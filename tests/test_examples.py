"""Short programs and configs of the kind that users write, beside those that the manual shows."""

import pytest

import selearn

CONFIGS = {
    "shared settings": """
        title: Does pruning help more as noise grows?
        problem: {kind: dnf, attributes: 10, conj: [5, 20], lits: 5}
        train_fraction: 0.25
        noise: [0, 0.2, 0.4]
        seeds: 30
        learners:
          DT: {kind: tree}
          SE: {kind: se_tree}
        settings: {significance: [null, 0.05]}
        compare: [DT, SE]
    """,
    "several problems": """
        problem:
          - {kind: formula, formula: (a and not b) or (c xor d), irrelevant: 4, label: mine}
          - {kind: monks, number: [1, 3]}
          - {kind: dataset, name: iris}
        folds: 5
        learners: {DT: {kind: tree}, forest: {kind: forest, n_estimators: 10}}
    """,
    "kinds of learner": """
        problem: {kind: dnf, attributes: 8, conj: 6, lits: 3}
        noise: 0.2
        learners:
          SE: {kind: se_tree, policy: [beam, cardinality], max_nodes: [100, null]}
          informed: {kind: se_tree, knowledge: ["x1 = 1 and x2 = 0 and x3 = 1 -> 1"]}
          bagged: {kind: bagging, n_estimators: 5, base: {kind: se_tree, max_length: 3}}
          cleaned: {kind: j48, filter: {kind: enn}}
          SVM: {estimator: sklearn.svm.SVC, params: {C: 1}}
    """,
    "groups kept or not": """
        problem: {kind: dataset, name: vowel}
        keep_groups: [true, false]
        learners: {forest: {kind: forest, n_estimators: 10}}
    """,
    "learning curve": """
        problem: {kind: dataset, name: breast_cancer}
        train_size: [25, 50, 100, 200, 400]
        learners: {DT: {kind: tree}, J48: {kind: j48}}
    """,
}


@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_a_config_runs_and_beats_the_majority_guess(tmp_path, text):
    (tmp_path / "example.yaml").write_text(text)
    summary = selearn.run(tmp_path / "example.yaml", tmp_path, jobs=1, set={"seeds": 1}).summary
    assert summary.error.min() < summary.query("learner == 'majority'").error.max()
