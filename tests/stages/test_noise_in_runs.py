import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import selearn
from selearn.stages.filters.spec import FILTERS
from selearn.stages.noise.models import NOISE_MODELS

PAGE = (Path(__file__).parents[2] / "docs/noise.md").read_text(encoding="utf-8")


def run(config, tmp_path):
    return selearn.run(config | {"seeds": 1, "folds": 2}, tmp_path, name="study", jobs=1, progress=False)


def test_the_manual_lists_every_kind_and_setting():
    settings = [name for method in FILTERS.values() for name in method.model_fields]
    assert [name for name in (*NOISE_MODELS, *FILTERS, *settings) if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize(
    "text", re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL), ids=lambda text: text[:40]
)
def test_the_manual_s_configs_run(text, tmp_path):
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
