import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from run_helpers import SMALL, counts, write_config

import selearn
from selearn.cli.main import main
from selearn.experiment.planning import planner
from selearn.experiment.storage.run_folder import find_runs, load_run
from selearn.experiment.trials import fold, trial
from selearn.learners.fitting import fit_model, make_settings
from selearn.stages.noise.spec import NoiseSource, make_noise
from selearn.stages.sources.targets import Dnf
from selearn.stages.splits import Split


def test_each_row_equals_a_trial_done_by_hand(tmp_path):
    changes = {
        "problem.conj": [2, 5],
        "train_fraction": None,
        "folds": [2, 3],
        "learners.DT.max_depth": [1, 3],
    }
    trials = selearn.run(SMALL, tmp_path, set=changes | {"seeds": 2}).trials
    assert list(trials)[:7] == ["conj", "folds", "max_depth", "noise", "seed", "fold", "learner"]
    assert len(trials.drop_duplicates(list(trials)[:7])) == len(trials) == 2 * (2 + 3) * 2 * 2 * 2 * 3
    for row in trials.itertuples():
        domain = Dnf(attributes=6, conj=row.conj, lits=3).population(row.seed)
        is_test = Split(folds=row.folds).test_folds(domain.labels, row.seed) == row.fold
        train, test = domain.take(np.flatnonzero(~is_test)), domain.take(np.flatnonzero(is_test))
        noise = make_noise({"noise_kind": "random", "noise": row.noise}, train.schema, tmp_path)
        true_labels, train = train.labels, NoiseSource(train, row.seed, row.fold).noisy_train(noise)
        assert row.wrong_labels == np.mean(train.labels != true_labels)
        kinds = {"DT": ("tree", {"max_depth": row.max_depth}), "SE": ("se_tree", {})}
        model = fit_model(make_settings(*kinds.get(row.learner, ("majority", {}))), train)
        assert row.error == np.mean(model.predict(test.matrix()) != test.labels)
        assert (row.size, row.n_train, row.n_test) == (model.size, len(train), len(test))


def test_a_trial_does_not_depend_on_its_place_in_the_sweep(tmp_path):
    config = SMALL | {"learners": {"forest": {"kind": "forest", "n_estimators": 3}}}
    swept = selearn.run(config, tmp_path / "swept", set={"problem.conj": [9, 3]}).trials
    alone = selearn.run(config, tmp_path / "alone", set={"noise": 0.4}).trials
    assert swept.query("conj == 3 and noise == 0.4")[list(alone)].reset_index(drop=True).equals(alone)


def test_test_rows_are_predicted_alike_in_blocks(tmp_path, monkeypatch):
    whole = selearn.run(SMALL, tmp_path / "whole").trials
    monkeypatch.setattr(fold, "_BLOCK_ROWS", 5)
    assert selearn.run(SMALL, tmp_path / "blocks").trials.equals(whole)


def test_a_loaded_run_has_the_configured_values_and_needs_no_data(tmp_path):
    rows = [f"{n % 7},{n % 3},{'no' if n % 7 < 3 else 'yes'}" for n in range(60)]
    for name in ("None", "=1+1"):
        (tmp_path / f"{name}.csv").write_text("\n".join(["a,b,y", *rows]))
    problems = [{"kind": "table", "path": f"{name}.csv", "target": "y"} for name in ("None", "=1+1")]
    learners = {
        "NA": {"kind": "tree", "max_depth": [None, 2], "categorical_features": [None, ["a"]]},
        "1": {"kind": "bagging", "max_samples": [1, 1.0], "n_estimators": 2},
    }
    results = selearn.run(write_config(tmp_path, problem=problems, learners=learners), tmp_path / "out")
    for path in tmp_path.glob("*.csv"):
        path.unlink()
    loaded = load_run(*find_runs(tmp_path / "out"))
    pd.testing.assert_frame_equal(loaded.trials, results.trials)
    assert {name: loaded.trials[name].unique().tolist() for name in [*loaded.axes, "learner"]} == {
        "problem": ["None", "=1+1"],
        "max_depth": [None, 2],
        "categorical_features": [None, "[a]"],
        "max_samples": ["1", "1.0"],
        "noise": [0, 0.4],
        "learner": ["NA", "1", "majority"],
    }
    assert "\n=1+1" not in (loaded.folder / "trials.csv").read_text()
    clean = loaded.trials.query("noise == 0 and learner == 'NA'")
    assert clean.groupby("categorical_features", dropna=False)["size"].max().tolist() == [7, 2]


def test_a_folder_without_its_trials_or_with_half_of_them_says_how_to_mend_it(tmp_path):
    folder = selearn.run(write_config(tmp_path), tmp_path, set={"seeds": 2}).folder
    lines = (folder / "trials.csv").read_text().splitlines()
    (folder / "trials.csv").write_text("\n".join(lines[:5]))
    with pytest.raises(selearn.InputError, match="has 4 rows in place of 12"):
        load_run(folder)
    (folder / "trials.csv").unlink()
    with pytest.raises(selearn.InputError, match=r"selearn run .*study\.yaml --set seeds=2 --out"):
        load_run(folder)


def test_only_new_trials_run(tmp_path):
    def new_trials(**changes):
        return counts(selearn.run(SMALL | changes, tmp_path).folder)[0]

    assert new_trials() == 2 * 4 * 3
    assert (
        new_trials(learners={"rules": {"kind": "se_tree"}, "DT": {"kind": "tree", "criterion": "gain"}}) == 0
    )
    assert new_trials(noise=[0, 0.2, 0.4]) == 4 * 3
    assert new_trials(seeds=5) == 2 * 3
    assert new_trials(settings={"max_depth": 2}) == 2 * 4


def test_a_new_version_of_the_learners_reuses_nothing(tmp_path, monkeypatch):
    selearn.run(SMALL, tmp_path)
    monkeypatch.setattr(trial, "digest_of", lambda files: "next")
    monkeypatch.setattr(planner, "code_version", trial.code_version.__wrapped__)
    assert counts(selearn.run(SMALL, tmp_path).folder) == (24, 0)


def test_an_edited_data_file_reuses_nothing(tmp_path):
    def error_with(label_of):
        (tmp_path / "my.csv").write_text("x,y\n" + "".join(f"{n % 4},{label_of(n)}\n" for n in range(80)))
        config = write_config(tmp_path, problem={"kind": "table", "path": "my.csv", "target": "y"}, noise=0)
        results = selearn.run(config, tmp_path)
        assert counts(results.folder) == (12, 0)
        return results.summary.error[0]

    assert error_with(lambda n: "ab"[n % 2]) == 0
    assert error_with(lambda n: "ab"[n // 4 % 2]) > 0.3


def test_a_name_used_again_describes_the_new_settings_and_keeps_the_rest(tmp_path):
    folder = selearn.run(SMALL | {"bias_variance": True}, tmp_path).folder
    selearn.plot(folder)
    for path in (folder / "notes.txt", folder / "figures" / "mine.png"):
        path.write_text("mine")
    selearn.run(SMALL | {"noise": [0.1, 0.7]}, tmp_path)
    assert set(pd.read_csv(folder / "summary.csv").noise) == {0.1, 0.7}
    assert {
        str(path.relative_to(folder)) for path in folder.rglob("*") if path.suffix not in ("", ".sha256")
    } == {
        *(
            "run.json",
            "environment.json",
            "trials.csv",
            "times.csv",
            "trials.sqlite",
            "summary.csv",
            "comparison.csv",
            "tables.md",
            "tables.tex",
        ),
        *("notes.txt", "figures/mine.png"),
    }
    assert counts(selearn.run(SMALL | {"bias_variance": True}, tmp_path).folder) == (0, 24)


def test_configs_of_one_command_share_their_common_trials(tmp_path):
    configs = [str(write_config(tmp_path, "a")), str(write_config(tmp_path, "b", noise=[0.4, 0.8]))]
    assert CliRunner().invoke(main, ["run", *configs, "--out", str(tmp_path)]).exit_code == 0
    assert counts(tmp_path / "b") == (12, 12)
    assert counts(selearn.run(configs[1], tmp_path).folder) == (0, 24)
    assert selearn.run(configs[1], tmp_path / "alone").trials.equals(load_run(tmp_path / "b").trials)


def test_a_dry_run_counts_and_writes_nothing(tmp_path):
    arguments = ["run", str(write_config(tmp_path)), "--out", str(tmp_path / "out"), "--dry-run"]
    assert "24 trials, 0 stored, 24 to run: about " in CliRunner().invoke(main, arguments).stdout
    assert not (tmp_path / "out").exists()
    folder = selearn.run(tmp_path / "study.yaml", tmp_path / "out", set={"seeds": 1}).folder
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "24 trials, 6 stored, 18 to run" in CliRunner().invoke(main, arguments).stdout
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
