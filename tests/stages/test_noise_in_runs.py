import numpy as np
import pandas as pd
import pytest
import yaml

import selearn
from selearn.errors import InputError
from selearn.report.pages.run_page import study_sentence
from selearn.stages.noise.spec import NOISE_MODELS


def run(config, tmp_path):
    return selearn.run(config | {"seeds": 1, "folds": 2}, tmp_path, name="study", jobs=1, progress=False)


CONFIGS = {
    "kinds and a filter": """
        problem: {kind: dataset, name: breast_cancer}
        noise: [0, 0.2]
        noise_kind: [flip, borderline, annotator]
        metrics: [error, filter_precision, filter_recall]
        seeds: 3
        learners:
          J48: {kind: j48}
          cleaned: {kind: j48, filter: {kind: enn, k: 5}}
    """,
    "class_noise": """
        problem: {kind: dataset, name: iris}
        noise_kind: flip
        class_noise: {setosa: [0, 0.2, 0.4]}
        learners: {DT: {kind: tree, max_depth: 4}}
    """,
    "transition": """
        problem: {kind: dataset, name: iris}
        noise: 0.2
        noise_kind: transition
        transition:
          versicolor: {virginica: 0.75, setosa: 0.25}
          virginica: {versicolor: 1}
        learners: {DT: {kind: tree}}
    """,
}


@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_each_way_to_ask_for_noise_makes_labels_wrong(text, tmp_path):
    assert run(yaml.safe_load(text), tmp_path).trials["wrong_labels"].max() > 0.1


def test_every_learner_gets_the_same_noise_whatever_its_encoding_and_test_labels_stay_true(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "rooms": random.integers(6, size=120),
            "area": random.choice([np.nan, np.inf, *random.normal(size=50)], 120),
            "street": random.choice(["high", "low", None], 120),
        }
    )
    frame["price"] = np.array(["cheap", "fair", "steep"])[frame["rooms"] // 2]
    learners = {"plain": {"kind": "tree"}, "coded": {"kind": "tree", "categorical_features": ["rooms"]}}
    config = {
        "problem": {"kind": "table", "data": frame, "target": "price"},
        "noise": 0.3,
        "noise_kind": list(NOISE_MODELS),
        "transition": {"cheap": {"fair": 1}},
        "noisy_test": True,
        "keep_predictions": True,
        "learners": learners,
    }
    results = run(config, tmp_path)
    changed, predictions = results.changed_labels, results.predictions
    plain, coded = (
        changed[changed["learner"] == name].drop(columns="learner").reset_index(drop=True)
        for name in learners
    )
    pd.testing.assert_frame_equal(plain, coded)
    assert set(NOISE_MODELS) - set(plain["noise_kind"]) == {"attribute", "missing", "gaussian"}
    assert predictions["truth"].tolist() == frame["price"][predictions["row"]].tolist()


def to_class(X, y, rate, rng, label):
    return y.mask(rng.random(len(y)) < rate, label)


IRIS = {"problem": {"kind": "dataset", "name": "iris"}, "learners": {"DT": {"kind": "tree"}}, "noise": 1}


def test_a_noise_models_params_reach_it_and_can_be_swept(tmp_path):
    kinds = ["flip", {"kind": to_class, "params": {"label": ["setosa", "virginica"]}}]
    results = run(IRIS | {"noise_kind": kinds, "keep_predictions": True}, tmp_path)
    given = results.changed_labels.groupby("noise_kind", sort=False)["label"].agg(set)
    assert given.tolist() == [{"setosa", "versicolor", "virginica"}, {"setosa"}, {"virginica"}]
    assert "flip and to_class" in study_sentence(results.run)


def test_one_setting_names_the_classes_of_several_tables_by_rank(tmp_path):
    problems = [
        {
            "kind": "table",
            "data": pd.DataFrame({"x": np.arange(40) + 0.5, "y": np.repeat(list(names), [8, 20, 12])}),
        }
        | {"target": "y", "label": names}
        for names in ("abc", "zyx")
    ]
    noise = {"noise_kind": "transition", "transition": {"rarest": {"commonest": 1}}}
    changed = run(IRIS | noise | {"problem": problems, "keep_predictions": True}, tmp_path).changed_labels
    assert set(changed["truth"] + changed["label"]) == {"ab", "zy"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise_kind": {"kind": "flip", "params": {"a": 1}}}, "noise_kind.params: flip noise has no params"),
        ({"noise_kind": {"kind": to_class, "label": "setosa"}}, "noise_kind.label: .*under `params`"),
        ({"noise_kind": to_class}, "missing a required argument: 'label'"),
        ({"class_noise": {"commonest_4": 0.1}}, "only 3 classes"),
        ({"class_noise": {"commonest_3": 0.1, "rarest": 0.2}}, "both the class 'virginica'"),
        ({"class_noise": {"rarest": 0.1}, "problem": {"kind": "dnf"}}, "change their ranks with the seed"),
    ],
)
def test_wrong_params_and_ranks_are_refused(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(IRIS | changes, tmp_path)
