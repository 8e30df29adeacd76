"""A run folder of format 2, as selearn 0.2.0 wrote it, and one that cannot be written to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from run_helpers import environment, write_config

import selearn
from selearn.analysis.analyse import analyse
from selearn.analysis.within_dataset import holm
from selearn.experiment.storage.run_folder import load_run
from selearn.report.figures.run_charts import plan_charts

FORMAT_2 = Path(__file__).with_name("run_format_2")


def test_a_folder_of_format_2_gives_its_own_results(tmp_path):
    folder = shutil.copytree(FORMAT_2, tmp_path / "study")
    analysis = analyse(load_run(folder))
    for name, column in (("summary", "error"), ("comparison", "p_value"), ("ranks", "mean_rank")):
        written = pd.read_csv(folder / f"{name}.csv")
        assert getattr(analysis, name)[column].tolist() == pytest.approx(written[column].tolist())
    assert [claim.verdict for claim in selearn.check(folder)] == ["holds", "holds"]
    assert {"errors", "critical_difference"} <= {
        each.name for each in plan_charts(load_run(folder), analysis)
    }
    assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in FORMAT_2.iterdir())


def test_the_clean_trials_of_format_2_count_once():
    tests = analyse(load_run(FORMAT_2)).comparison.query("noise > 0 or noise_kind == 'flip'")
    assert tests["p_holm"].tolist() == pytest.approx(holm(tests["p_value"].to_numpy()))


def test_a_folder_of_format_2_can_be_run_again(tmp_path):
    old = load_run(shutil.copytree(FORMAT_2, tmp_path / "study"))
    new = selearn.run(old.info["config"], tmp_path, name="study", jobs=1, progress=False)
    assert load_run(new.folder).info["format_version"] == 3
    assert len(new.trials) == len(old.trials)


def test_a_dry_run_reads_a_folder_that_is_read_only(tmp_path):
    command = [sys.executable, "-m", "selearn", "run", write_config(tmp_path), "--out", tmp_path, "--dry-run"]
    if os.geteuid() == 0:  # root ignores permissions, unless it gives up that right
        if not shutil.which("setpriv"):
            pytest.skip("root can write anywhere")
        command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *command]
    folder = selearn.run(write_config(tmp_path), tmp_path, jobs=1, progress=False).folder
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(0o555)
    said = subprocess.run(
        command, env=environment(), capture_output=True, text=True, timeout=180, check=False
    )
    folder.chmod(0o755)
    assert (said.returncode, said.stdout) == (0, "study: 24 trials, 24 stored, 0 to run.\n"), said.stderr
