"""Each page on extending selearn has an example that runs as it stands."""

import re
from pathlib import Path

import pytest

import selearn

PAGES = Path(__file__).parents[1] / "docs/extending"


def blocks(page):
    return re.findall(r"```(?:python|yaml)\n(.*?)```", (PAGES / f"{page}.md").read_text("utf-8"), re.DOTALL)


def mean(trials, column, query):
    return trials.query(query)[column].mean()


CHECKS = {
    "learner": lambda t: (
        t.query("noise == 0 and learner != 'majority'").groupby("learner").error.mean().max() < 0.15
    ),
    "problem": lambda t: (
        set(t.n_test) == {20, 80} and mean(t, "error", "learner == 'J48' and noise == 0") < 0.25
    ),
    "noise": lambda t: 0.1 < mean(t, "wrong_labels", "noise > 0 and noise_kind == 'mine.py:hurried'") < 0.3,
    "filter": lambda t: mean(t, "error", "learner == 'cleaned'") < mean(t, "error", "learner == 'plain'"),
    "metric": lambda t: (t.cost >= t.error).all() and (t.cost > t.error).any() and "matthews_corrcoef" in t,
}


@pytest.mark.parametrize("page", CHECKS)
def test_a_pages_files_make_a_run(page, tmp_path):
    for block in blocks(page):
        (tmp_path / block.splitlines()[0].removeprefix("# ")).write_text(block)
    assert CHECKS[page](selearn.run(tmp_path / "study.yaml", tmp_path / "results", jobs=1).trials)


def test_the_notebook_runs_and_a_second_time_reuses_every_trial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # workers have tests of their own
    (code,) = blocks("notebook")
    exec(code, scope := {"__name__": "__main__"})
    assert len(scope["results"].predictions) == 178 * 2 * 2 * 3
    assert (tmp_path / "results/study/report.html").exists()
    exec(code.partition("print(")[0], {"__name__": "__main__"})
    assert "60 trials, 60 of them done before" in capsys.readouterr().err
