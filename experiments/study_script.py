"""The joblib loop over scikit-learn's tree and forest that `selearn run` is timed against.

study_script.py DATA.csv SEEDS OUT_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

NOISE = [0, 0.2, 0.4]
LEARNERS = {"tree": DecisionTreeClassifier, "forest": RandomForestClassifier}


def trial(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, **point: object) -> dict:
    is_flipped = np.random.default_rng(point["seed"]).random(len(train)) < point["noise"]
    model = LEARNERS[point["learner"]](random_state=point["seed"]).fit(X[train], y[train] ^ is_flipped)
    return point | {"error": np.mean(model.predict(X[test]) != y[test])}


def main(data: str, seeds: str, out: str) -> None:
    frame = pd.read_csv(data)
    y, X = frame.pop("target").to_numpy(), frame.to_numpy()
    rows = Parallel(n_jobs=-1)(
        delayed(trial)(X, y, train, test, seed=seed, fold=fold, noise=noise, learner=learner)
        for seed in range(int(seeds))
        for fold, (train, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y))
        for noise in NOISE
        for learner in LEARNERS
    )
    Path(out).mkdir(parents=True)
    pd.DataFrame(rows).to_csv(Path(out, "trials.csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
