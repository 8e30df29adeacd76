"""The quick part of experiments/calibration.py: intervals cover as they should, and chance decides little."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_runs import made_up_run

import selearn
from selearn.analysis.analyse import analyse
from selearn.analysis.bias_variance import decompose
from selearn.analysis.claims import judge_claims
from selearn.analysis.within_dataset import Domain, interval, mean_draws
from selearn.experiment.config.claims import Claim
from selearn.experiment.trials.predictions import Predictions

SEEDS = [10, 30, 100]
STUDIES = 2_000


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """One of Rymon's points on many seeds, which stand for all problems."""
    learners = {"DT": {"kind": "tree"}, "SE": {"kind": "se_tree"}}
    config = {"problem": {"kind": "dnf"}, "noise": 0.3, "learners": learners, "seeds": 1_000}
    return selearn.run(config, tmp_path_factory.mktemp("pool"), jobs=1, progress=False)


def studies_from(run, seeds):
    """A run with a point for each study, whose seeds are drawn from those of `run`."""
    learners = len(run.learners)
    drawn = np.random.default_rng(seeds).integers(run.config.seeds, size=STUDIES * seeds)
    trials = run.trials.iloc[(learners * drawn[:, None] + np.arange(learners)).ravel()]
    study, seed = np.divmod(np.arange(len(trials)) // learners, seeds)
    info = run.info | {"axes": {"study": list(range(STUDIES))}}
    return replace(run, axes=["study"], trials=trials.assign(study=study, seed=seed), info=info)


@pytest.mark.parametrize("seeds", SEEDS)
def test_every_interval_in_the_tables_covers(pool, seeds):
    found, coverage = analyse(studies_from(pool.run, seeds)), {}
    for studies, truth in ((found.summary, pool.summary), (found.comparison, pool.comparison)):
        studies, truth = (frame[frame["learner"] == "SE"] for frame in (studies, truth))
        for name in (name for name in truth if f"{name}_low" in truth):
            true = truth[name].item()
            coverage[name] = ((studies[f"{name}_low"] < true) & (true < studies[f"{name}_high"])).mean()
    assert {"error", "error_std", "size", "error_reduction", "std_reduction", "size_ratio"} < coverage.keys()
    assert not {name: share for name, share in coverage.items() if not 0.93 <= share <= 0.97}


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_intervals_of_bias_and_variance_cover(seeds):
    """Rows differ in difficulty, and a training set moves them partly together."""
    rng = np.random.default_rng(seeds)
    difficulty, rows, truth = rng.normal(-0.5, 1, 200), np.arange(200), np.zeros(200, int)

    def study():
        wrong = difficulty + rng.normal(0, 0.15, (seeds, 1)) + rng.normal(size=(seeds, 200)) > 0
        return [Predictions(rows, truth, each.astype(int)) for each in wrong]

    parts = np.array([decompose(study().copy, 200, 2) for _ in range(min(STUDIES, 60_000 // seeds))])
    for values in (parts[..., -1], parts[..., 0] - parts[..., -1]):
        _, low, high = interval(mean_draws(values), seeds, Domain())
        assert 0.93 <= ((low < values.mean()) & (values.mean() < high)).mean() <= 0.97


@pytest.mark.parametrize("seeds", SEEDS)
def test_equal_learners_on_generated_problems_rarely_get_a_verdict(seeds):
    run = studies_from(made_up_run(seeds=2_000), seeds)
    errors = np.random.default_rng(0).beta(4, 12, len(run.trials))
    claim = Claim(says="So.", measure="error_reduction", for_each=["study"], above=0)
    run = replace(
        run, trials=run.trials.assign(error=errors), config=run.config.model_copy(update={"claims": [claim]})
    )
    assert 0.03 <= np.mean([case.low > 0 or case.high <= 0 for case in judge_claims(run)[0].cases]) <= 0.07


def test_tables_with_random_labels_rarely_get_a_verdict(tmp_path):
    rng = np.random.default_rng(0)
    tables = [pd.DataFrame(rng.normal(size=(100, 3)), columns=list("abc")) for _ in range(60)]
    tables = [table.assign(y=rng.integers(2, size=100)) for table in tables]
    learners = {"full": {"kind": "tree"}, "shallow": {"kind": "tree", "max_depth": 2}}
    config = {"problem": {"kind": "table", "data": tables, "target": "y"}, "learners": learners}
    run = selearn.run(config | {"folds": 5, "seeds": 10}, tmp_path, jobs=1, progress=False).run
    claim = {"says": "So.", "measure": "error_improvement", "for_each": run.dataset_axis, "above": 0}
    claims = [Claim(**claim), Claim(**claim, about="these_rows")]
    about_new_rows, about_these_rows = (
        np.mean([case.low > 0 or case.high <= 0 for case in judged.cases])
        for judged in judge_claims(replace(run, config=run.config.model_copy(update={"claims": claims})))
    )
    assert about_new_rows <= 0.07 < 0.2 < about_these_rows
