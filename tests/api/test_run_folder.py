"""The run folder: the store's damage, users' files, and folders of format 1."""

import errno
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from run_helpers import SMALL, counts, write_config

import selearn
from selearn.api import results as results_module
from selearn.api.run import Session
from selearn.cli.main import main
from selearn.experiment.storage.run_folder import load_run

FORMAT_1 = Path(__file__).with_name("run_format_1")


def run(out, config=SMALL, **options):
    return selearn.run(config, out, jobs=1, progress=False, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def is_noticed(store, damaged, config, expected):
    """Whether the run ran trials again or was refused. Its results must be the sound ones either way."""
    store.write_bytes(damaged)
    try:
        run(store.parents[1], config)
    except selearn.InputError as error:
        assert "trials.sqlite" in str(error)
        return True
    assert all((store.parent / name).read_bytes() == sound for name, sound in expected.items())
    return counts(store.parent)[0] > 0


@pytest.mark.parametrize("keep", [False, True])
def test_a_damaged_store_serves_nothing_wrong(tmp_path, keep):
    config = SMALL | {"keep_predictions": keep}
    store = run(tmp_path, config).folder / "trials.sqlite"
    sound = store.read_bytes()
    expected = {name: data for name, data in contents(store.parent).items() if name[:4] in ("tria", "pred")}
    del expected[store.name]
    assert is_noticed(store, sound[:-5000], config, expected)
    for cut in (10, 100):
        is_noticed(store, sound[:-cut], config, expected)
    used = np.flatnonzero(np.frombuffer(sound, np.uint8))
    flips = np.random.default_rng(0).choice(used, 12).tolist()
    flipped = (sound[:at] + bytes([sound[at] ^ 0x10]) + sound[at + 1 :] for at in flips)
    assert sum(is_noticed(store, each, config, expected) for each in flipped) >= 6


def test_a_changed_value_in_the_store_is_reported_and_run_again(tmp_path):
    arguments = ["run", str(write_config(tmp_path)), "--out", str(tmp_path), "-j", "1"]
    CliRunner().invoke(main, arguments)
    before = (tmp_path / "study" / "trials.csv").read_bytes()
    with closing(sqlite3.connect(tmp_path / "study" / "trials.sqlite")) as store, store:
        (records,) = store.execute("SELECT records FROM batches WHERE rowid = 1").fetchone()
        store.execute("UPDATE batches SET records = ? WHERE rowid = 1", [records[:-8] + bytes(8)])
    assert "trials.sqlite was damaged" in CliRunner().invoke(main, arguments).stderr
    assert counts(tmp_path / "study")[0] > 0
    assert (tmp_path / "study" / "trials.csv").read_bytes() == before
    assert "damaged" not in CliRunner().invoke(main, arguments).stderr


def test_another_programs_database_is_left_alone(tmp_path):
    (tmp_path / "run").mkdir()
    with closing(sqlite3.connect(tmp_path / "run" / "trials.sqlite")) as store:
        store.execute("CREATE TABLE patients (name)")
    before = contents(tmp_path / "run")
    with pytest.raises(selearn.InputError, match="not selearn's"):
        run(tmp_path)
    assert contents(tmp_path / "run") == before


def test_fresh_runs_every_trial_again_and_keeps_those_of_other_settings(tmp_path):
    config = write_config(tmp_path)
    run(tmp_path, config, set={"noise": [0, 0.1, 0.4]})
    assert counts(run(tmp_path, config, fresh=True).folder) == (24, 0)
    arguments = ["run", str(config), "--out", str(tmp_path), "--fresh", "-j", "1"]
    assert "0 stored" in CliRunner().invoke(main, [*arguments, "--dry-run"]).stdout
    assert "24 trials, 0 of them done before" in CliRunner().invoke(main, arguments).stderr
    assert counts(run(tmp_path, config, set={"noise": [0, 0.1, 0.4]}).folder) == (0, 36)


def test_resuming_an_interrupted_fresh_run_does_not_bring_old_trials_back(tmp_path, monkeypatch):
    run(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Session, "_say", lambda *_: 1 / 0)
        run(tmp_path, fresh=True)
    assert counts(run(tmp_path).folder) == (24, 0)


@pytest.mark.parametrize("name", ["summary.csv", "trials.csv", "tables.tex", "times.csv", "run.json"])
@pytest.mark.parametrize("is_run", [False, True])
def test_a_users_file_is_never_replaced(tmp_path, name, is_run):
    folder = run(tmp_path).folder if is_run else tmp_path / "run"
    folder.mkdir(exist_ok=True)
    with (folder / name).open("a") as file:
        file.write("my note\n")
    before = contents(folder)
    with pytest.raises(selearn.InputError, match=rf"{name} is (not a result file|damaged)"):
        run(tmp_path, set={"seeds": 5})
    assert contents(folder) == before
    (folder / name).unlink()
    assert len(run(tmp_path, set={"seeds": 5}).trials) == 30


def test_a_file_that_a_run_no_longer_writes_is_removed_only_if_unedited(tmp_path):
    folder = run(tmp_path, set={"bias_variance": True, "keep_predictions": True}).folder
    (folder / "bias_variance.csv").write_text("edited")
    (folder / "ranks.csv").write_text("mine")
    run(tmp_path)
    assert [(folder / name).read_text() for name in ("bias_variance.csv", "ranks.csv")] == ["edited", "mine"]
    assert not list(folder.glob("*.parquet"))


def test_a_file_put_there_during_the_run_is_kept_too(tmp_path, monkeypatch):
    monkeypatch.setattr(Session, "_say", lambda *_: (tmp_path / "run" / "summary.csv").write_text("mine"))
    with pytest.raises(selearn.InputError, match=r"summary\.csv is not a result file"):
        run(tmp_path)
    assert set(contents(tmp_path / "run")) == {"summary.csv", "trials.sqlite"}


@pytest.mark.parametrize("name", ["trials.csv", "summary.csv", "run.json"])
def test_a_run_that_was_killed_while_replacing_its_files_goes_on(tmp_path, monkeypatch, name):
    run(tmp_path)
    rename = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Path, "replace", lambda draft, path: 1 / 0 if path.name == name else rename(draft, path)
        )
        run(tmp_path, set={"seeds": 5})
    assert counts(run(tmp_path, set={"seeds": 6}).folder) == (6, 30)


def test_an_edit_that_leaves_run_json_readable_is_kept(tmp_path):
    path = run(tmp_path).folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"note": "for the paper"}))
    with pytest.raises(selearn.InputError, match=r"run\.json is not a result file"):
        run(tmp_path)


def test_an_input_among_the_outputs_is_refused(tmp_path):
    folder = run(tmp_path).folder
    before = contents(folder)
    with pytest.raises(selearn.InputError, match=r"trials\.csv is this run's input"):
        run(tmp_path, set={"problem": {"kind": "table", "path": folder / "trials.csv", "target": "learner"}})
    assert contents(folder) == before


def test_a_full_disk_names_the_file_and_loses_nothing(tmp_path, monkeypatch):
    folder = run(tmp_path).folder
    before = contents(folder)

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(selearn.WorkError, match=r"trials\.csv: No space"):
        patch.setattr(results_module, "write_rows", fail)
        run(tmp_path, set={"seeds": 5})
    assert contents(folder) | {"trials.sqlite": b""} == before | {"trials.sqlite": b""}
    assert counts(run(tmp_path, set={"seeds": 5}).folder) == (0, 30)


def test_a_folder_of_format_1_plots_and_checks_unchanged(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    assert [claim.verdict for claim in selearn.check(folder)] == ["inconclusive", "holds", "holds"]
    assert selearn.plot(folder).is_file()
    assert (folder / "figures" / "bias_variance.png").is_file()
    run_info = json.loads((folder / "run.json").read_text())
    (tmp_path / "study.yaml").write_text(json.dumps(run_info["config"]))
    dry_run = ["run", str(tmp_path / "study.yaml"), "--out", str(tmp_path), "--dry-run"]
    assert CliRunner().invoke(main, dry_run).exit_code == 0
    assert contents(FORMAT_1).items() <= contents(folder).items()


def test_a_run_of_format_1_is_read_with_todays_columns_and_says_which_are_made_up():
    run = load_run(FORMAT_1)
    assert run.trials.wrong_labels.isna().all()
    assert run.trials.bias_influence.equals(run.trials.bias)
    assert run.caveats.keys() == {"bias", "variance"}
    assert not load_run(FORMAT_1.with_name("run_format_2")).caveats


def test_a_folder_of_format_1_resumes_with_nothing_lost(tmp_path):
    def old_trials(store):
        with closing(sqlite3.connect(store)) as connection:
            return connection.execute("SELECT * FROM trials").fetchall()

    folder = shutil.copytree(FORMAT_1, tmp_path / "study")
    (folder / "tables.md").write_text("edited")
    before, old, stored = contents(folder), load_run(folder), old_trials(folder / "trials.sqlite")
    new = run(tmp_path, old.info["config"], name="study")
    measured = old.trials.drop(columns=["wrong_labels", "bias_influence"])
    pd.testing.assert_frame_equal(new.trials[list(measured)], measured)
    pd.testing.assert_frame_equal(new.bias_variance, old.bias_variance)
    assert new.trials.balanced_error.notna().all()
    assert load_run(folder).info["format_version"] == 3
    del before["trials.sqlite"]
    assert contents(folder / "format_1") == before
    assert old_trials(folder / "trials.sqlite") == stored
    assert len(stored) == 48
    assert counts(run(tmp_path, old.info["config"], name="study", set={"seeds": 9}).folder) == (6, 48)
    assert len(selearn.check(tmp_path)) == len(selearn.check(folder / "format_1")) == 3


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(selearn.InputError, match="format version 4"):
        load_run(tmp_path)
