import io
import re
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from click.testing import CliRunner
from made_up_runs import made_up_run
from matplotlib.text import Text
from scipy import stats

import selearn
from selearn.cli.main import main

NOISE = {"noise": [0, 0.2, 0.4]}


def study(axes=NOISE):
    run = made_up_run(
        {"name": list("abcdefgh")} | axes,
        ("DT", "SE", "a rather long name"),
        seeds=5,
        dataset_axis="name",
        metrics=["error"],
        title="The title",
    )
    run.info["told"] = {"SE": ["noise_matrix"]}
    return SimpleNamespace(run=run)


@pytest.fixture
def style(tmp_path):
    path = tmp_path / "journal.mplstyle"
    path.write_text(
        "font.size: 9\nfont.family: serif\nfont.serif: STIXGeneral\nsavefig.bbox: tight\n"
        "axes.prop_cycle: cycler(color=['r', 'g'])\n"
    )
    return path


def texts_of(figure):
    return [text for text in figure.findobj(Text) if text.get_text() and text.get_visible()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("axes", "name", "panel"),
    [(NOISE, "means", None), (NOISE, "critical_difference", None), ({}, "errors", "b")],
)
def test_a_figure_has_the_styles_text_at_the_given_width(style, axes, name, panel):
    before = dict(matplotlib.rcParams.copy())
    figure = selearn.figure(study(axes), name, style=style, width=3.2, title=False, panel=panel)
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf.getvalue())[1]) == pytest.approx(3.2 * 72)
    assert b"STIXGeneral" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()
    assert {text.get_fontsize() for text in texts_of(figure)} == {9}
    shown = " ".join(text.get_text() for text in texts_of(figure))
    assert "SE†" in shown and "† Told more" in shown and "The title" not in shown
    assert len(figure.axes) == 1
    assert dict(matplotlib.rcParams.copy()) == before


def test_one_panel_has_its_own_values_and_the_styles_colours(style):
    results = study()
    figure = selearn.figure(results, "errors", style=style, panel=3)
    (axes,) = figure.axes
    errors = results.run.trials.query("name == 'c' and learner == 'DT'").groupby("noise")["error"].mean()
    np.testing.assert_allclose(axes.lines[0].get_ydata(), 100 * errors)
    assert (axes.get_title("left"), axes.lines[0].get_color(), figure.get_suptitle()) == (
        "c",
        "r",
        "The title",
    )


def test_the_mean_over_data_sets_has_students_interval_over_seeds():
    results = study()
    band = selearn.figure(results, "means").axes[0].collections[0].get_paths()[0].vertices
    seeds = 100 * results.run.trials.query("noise == 0.2 and learner == 'DT'").groupby("seed")["error"].mean()
    expected = stats.ttest_1samp(seeds, 0).confidence_interval()
    np.testing.assert_allclose(np.unique(band[band[:, 0] == 20, 1]), expected)


def test_seeds_that_share_their_test_rows_give_the_mean_no_band():
    results = study()
    results.run.info["units"] = ["rows"]
    assert not selearn.figure(results, "means").axes[0].collections[0].get_paths()


def test_what_a_style_cannot_have_is_said(tmp_path, capsys):
    (tmp_path / "odd.mplstyle").write_text("text.usetex: True\nfont.family: No Such Font\n")
    figure = selearn.figure(study(), "means", style=tmp_path / "odd.mplstyle")
    assert not any(text.get_usetex() for text in texts_of(figure))
    notes = capsys.readouterr().err
    assert "usetex" in notes and "'No Such Font'" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "eror"}, "Did you mean 'errors'"),
        ({"name": "errors", "panel": 9}, "from 1 to 8"),
        ({"style": "absent.mplstyle"}, "neither a file nor a style"),
        ({"style": "bad.mplstyle"}, "no matplotlib style"),
        ({"width": 0}, "in inches"),
    ],
)
def test_bad_choices_are_refused(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.mplstyle").write_text("font.size: big\n")
    with pytest.raises(selearn.InputError, match=message):
        selearn.figure(study(), **options)


def test_a_papers_figures_and_the_reports_leave_each_other_alone(tmp_path, style):
    config = {"problem": {"kind": "dnf", "attributes": 6, "lits": 2}, "learners": {"DT": {"kind": "tree"}}}
    folder = selearn.run(config | {"seeds": 2}, tmp_path, name="small", jobs=1, progress=False).folder
    printed = CliRunner().invoke(main, ["plot", str(folder), "--style", str(style), "--width", "3"]).stdout
    paper = folder / "figures" / "paper"
    assert printed == f"{paper}\n" and not (folder / "report.html").exists()
    styled = (paper / "errors.png").read_bytes()
    selearn.plot(folder)
    assert (paper / "errors.png").read_bytes() == styled != (folder / "figures" / "errors.png").read_bytes()
    selearn.run(config | {"seeds": 3}, tmp_path, name="small", jobs=1, progress=False)
    assert not list(paper.glob("errors.*"))  # they would pass for the new results
