"""`selearn plot` and `selearn check` on real runs, and the report in a real browser."""

import os
import re
import shutil
import signal
import time
import weakref
from pathlib import Path

import pytest
from browser import MARKUP, needs_browser, opened_safely
from click.testing import CliRunner

from selearn.api.plot import plot
from selearn.api.run import run
from selearn.cli.main import main

GROWS = {
    "says": "Noise hurts.",
    "measure": "error",
    "where": {"learner": "DT", "noise": 1},
    "minus": {"noise": 0},
}
SMALL = {
    "problem": {"kind": "dnf", "attributes": 7, "conj": 2, "lits": 2},
    "train_fraction": 0.5,
    "noise": [0, 1],
    "seeds": 6,
    "learners": {"DT": {"kind": "tree"}},
    "claims": [GROWS | {"above": 0}],
}


def selearn(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def small_run(out, name="study", **changes):
    return run(SMALL | changes, out, name=name, jobs=1, progress=False).folder


def test_plot_covers_every_run_and_keeps_the_users_files(tmp_path):
    first = small_run(tmp_path, "first", assumptions=["The moon is round."])
    second = small_run(tmp_path, "second", bias_variance=True, noise=0.2)
    (first / "figures").mkdir()
    (first / "figures" / "mine.png").write_text("earlier")
    done = selearn("plot", tmp_path)
    assert (done.exit_code, done.stdout) == (0, f"{tmp_path / 'report.html'}\n")
    assert sorted(os.listdir(first / "figures")) == [".selearn", "errors.pdf", "errors.png", "mine.png"]
    assert (second / "figures" / "bias_variance.pdf").exists()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 4  # the main figure also opens the page
    for text in "Noise hurts.", "The moon is round.", "Bias and variance", "train_fraction: 0.5", "numba":
        assert text in page


def test_check_exits_1_only_on_an_unexpected_verdict(tmp_path):
    small_run(tmp_path, "known", claims=[GROWS | {"above": 0}, GROWS | {"below": 0, "expect": "fails"}])
    done = selearn("check", tmp_path, "--format", "markdown")
    assert done.exit_code == 0
    assert re.findall(r"\*\*(.*)\*\*", done.stdout) == ["holds", "fails"]
    small_run(tmp_path, "surprise", claims=[GROWS | {"below": 0}])
    done = selearn("check", tmp_path)
    assert done.exit_code == 1
    assert "FAILS (EXPECTED: HOLDS): Noise hurts." in done.stdout and "1 of 3, in surprise" in done.stderr


def test_a_copy_of_a_run_goes_by_its_own_name(tmp_path):
    shutil.copytree(small_run(tmp_path, "study"), tmp_path / "before")
    assert re.findall("^(before|study)", selearn("check", tmp_path).stdout, re.MULTILINE) == [
        "before",
        "study",
    ]


def test_check_notices_a_tree_in_place_of_the_se_tree(tmp_path):
    assert selearn("run", "vary_conj", "--out", tmp_path).exit_code == 0
    assert selearn("check", tmp_path).exit_code == 0
    assert selearn("run", "vary_conj", "--out", tmp_path, "--set", "learners.SE.kind=tree").exit_code == 0
    assert selearn("check", tmp_path).exit_code == 1


@pytest.mark.parametrize("command", ["plot", "check"])
def test_results_without_trials_as_in_a_fresh_clone(tmp_path, command):
    assert selearn(command, tmp_path).exit_code == 2
    (small_run(tmp_path, "cloned") / "trials.csv").unlink()
    done = selearn(command, tmp_path)
    assert done.exit_code == 2 and "selearn run" in done.stderr
    small_run(tmp_path, "fresh")
    done = selearn(command, tmp_path)
    assert done.exit_code == 0 and "no trials.csv: cloned" in done.stderr


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def ctrl_c_in_a_callback():
    weakref.finalize(set(), ctrl_c)
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        time.sleep(0.01)


def ctrl_c_as_another_error():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ValueError("Invalid bounding box") from None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("press", [ctrl_c, ctrl_c_in_a_callback, ctrl_c_as_another_error])
def test_ctrl_c_stops_plot_wherever_it_strikes_and_leaves_no_half_file(tmp_path, monkeypatch, press):
    def write_half(path, contents):
        path.write_text("half")
        press()
        went_on.append(path)

    folder, went_on = small_run(tmp_path), []
    monkeypatch.setattr(Path, "write_bytes", write_half)
    done = selearn("plot", folder)
    assert (done.exit_code, done.stderr.strip()) == (1, "Aborted!")
    assert not went_on and not any(map(Path.is_file, (folder / "figures").rglob("*")))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@needs_browser
def test_in_a_browser_nothing_is_requested_and_markup_stays_text(tmp_path):
    learners = {"DT": {"kind": "tree"}, MARKUP: {"kind": "tree"}}
    claims = [GROWS | {"above": 0, "says": MARKUP, "note": MARKUP}]
    small_run(
        tmp_path, title=MARKUP, description=MARKUP, assumptions=[MARKUP], learners=learners, claims=claims
    )
    shown = opened_safely(plot(tmp_path).read_bytes(), tmp_path)
    assert shown.texts.count(MARKUP) >= 6
