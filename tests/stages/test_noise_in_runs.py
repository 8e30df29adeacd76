import numpy as np
import pandas as pd
import pytest
import yaml

import selearn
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
