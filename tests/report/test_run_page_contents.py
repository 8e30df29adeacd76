"""What the report tells a reader who opens it cold, and how it behaves in a real browser."""

import base64
import shlex

import pytest
from browser import Parsed, browser_tab, needs_browser
from click.testing import CliRunner
from made_up_runs import made_up_run

from selearn.analysis.analyse import analyse
from selearn.api.plot import plot
from selearn.api.run import run
from selearn.cli.main import main
from selearn.report.pages import run_page
from selearn.report.pages.run_page import Picture, render_page, section_of, study_sentence

HURTS = {"measure": "error", "where": {"learner": "DT", "noise": 1}, "minus": {"noise": 0}}
STUDY = {
    "question": "Does noise hurt?",
    "paper": "A. Author (2000)",
    "order": 1,
    "problem": {"kind": "dnf", "attributes": 7, "conj": [2, 3], "lits": 2},
    "train_fraction": 0.5,
    "noise": [0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1],
    "seeds": 6,
    "learners": {"DT": {"kind": "tree"}, "SE": {"kind": "se_tree"}},
    "claims": [
        HURTS | {"says": "Noise hurts.", "above": 0},
        HURTS
        | {"says": "Noise helps.", "below": 0, "expect": "fails", "quote": "It helps", "for_each": "conj"},
        HURTS | {"says": "Ours holds.", "above": 0, "set_apart": "our own claims"},
    ],
}


def section(figures=("errors",), name="made_up", **options):
    made_up = made_up_run(**options)
    pictures = [Picture(each, each, b"png", b"pdf", each[-1].isdigit()) for each in figures]
    return section_of(made_up, analyse(made_up), pictures)._replace(name=name)


def text_of(*sections):
    return " ".join(" ".join(Parsed(render_page(list(sections))).texts).split())


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({"noise": [0, 0.4]}, "random DNF formulas, under 0% to 40% random noise, over 12 seeds."),
        ({"problem": {"kind": "table", "path": "/home/me/visits.csv"}, "seeds": 1},
         "the table visits.csv, without added noise, over 1 seed."),
        ({"axes": {"name": list("abcdef")}, "dataset_axis": "name",
          "noise": 0.2, "noise_kind": ["flip", "pair"]},
         "6 data sets, under 20% noise of the kinds flip and pair, over 12 seeds."),
    ],
)  # fmt: skip
def test_a_run_without_a_question_says_what_was_studied(options, ending):
    sentence = study_sentence(made_up_run(**options))
    assert sentence == f"This run compares DT (a decision tree) and SE (a decision tree) on {ending}"
    assert sentence in render_page([section(**options)]).partition("</header>")[0]


def test_runs_follow_their_order_under_their_papers():
    places = {"a": (None, ""), "b": (3, "One"), "c": (2, "Two"), "d": (0, "One"), "e": (None, "")}
    sections = [
        section(name=name, title=f"Run-{name}", question=f"Why {name}?", order=order, paper=paper)
        for name, (order, paper) in reversed(places.items())
    ]
    opening, _, body = render_page(sections).partition("<main>")
    assert "<h1>Why d?</h1>" in opening
    headings = [text for text in Parsed(body).texts if text.startswith(("Run-", "One", "Two", "Further"))]
    assert headings == ["One", "Run-d", "Run-b", "Two", "Run-c", "Further studies", "Run-a", "Run-e"]


@pytest.mark.parametrize(
    ("drawn", "shown"),
    [
        ("errors errors_2 comparison comparison_2 ranks balanced_comparison critical_difference",
         "comparison comparison_2 balanced_comparison errors errors_2 ranks critical_difference"),
        ("critical_difference errors comparison", "critical_difference errors comparison"),
        ("auc errors", "auc errors"),
    ],
)  # fmt: skip
def test_the_main_figure_comes_first(drawn, shown):
    assert [picture.name for picture in section(drawn.split(), paper="One").pictures] == shown.split()
    assert section(drawn.split()).pictures[0].name == drawn.split()[0]


def test_only_the_terms_in_use_are_defined():
    plain, noisy = text_of(section(learners=["one"])), text_of(section(noise=0.4))
    for definition in "about 20% of the labels wrong", "Size ratio The", "Decision tree (DT)", "W/T/L The":
        assert definition in noisy and definition not in plain
    assert "Seed One repetition" in plain and "Unexpected" not in plain


def test_what_is_too_large_is_named_and_left_out(monkeypatch):
    monkeypatch.setattr(run_page, "MOST_SUMMARY_ROWS", 2)
    assert "summary.csv is too large for this page" in text_of(section())
    monkeypatch.setattr(run_page, "MOST_FILE_BYTES", 4)
    monkeypatch.setattr(run_page, "MOST_RUN_BYTES", 7)
    kept = run_page.within_limits({"a": b"12345", "b": b"1234", "c": b"1234", "d": b"123"})
    assert [name for name, file in kept.items() if file.contents] == ["b", "d"]


@pytest.mark.parametrize("path", ["/home/me/my study.yaml", r"C:\me\my study.yaml"])
def test_the_command_names_no_folder_of_this_machine(path):
    made_up = made_up_run()
    made_up.info["source"] = shlex.join([path, "--set", "seeds=3"])
    command = run_page.repeat_command(made_up, more_seeds=1000)
    assert command.text == "selearn run 'my study.yaml' --set seeds=3 --more-seeds 1000"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    run(STUDY, out, name="study", jobs=1, progress=False, more_seeds=8)
    return plot(out)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with browser_tab(tmp_path_factory.mktemp("browser")) as opened:
        yield opened


@needs_browser
@pytest.mark.parametrize("width", [1280, 390])
def test_the_first_screen_has_the_result_and_leads_to_the_failures(report, tab, width):
    tab.open(report, width)
    for selector in "h1", "#papers", "#top img", "#totals", "#failures":
        (box,) = tab.boxes(selector)
        assert 0 < box["height"] < box["bottom"] <= 800 and box["right"] <= width, selector
    assert tab.each("#totals h2, #totals p", "e.innerText")[:2] == [
        "Of 2 claims, 1 holds and 1 fails.",
        "Counted apart, our own claims: 1 holds.",
    ]
    tab.click("#failures a")
    (claim,) = tab.each(":target", "e.innerText")
    for text in "Noise helps.", "It helps", "With 6 seeds: fails", "With 8 seeds: fails", " points [":
        assert text in claim
    tab.click(".top")
    assert tab.boxes("h1")[0]["top"] >= 0


@needs_browser
@pytest.mark.parametrize("width", [1280, 390])
def test_whole_intervals_and_headings_stay_in_view(report, tab, width):
    tab.open(report, width)
    tab.each("details", "e.open = true")
    assert tab.value("document.documentElement.scrollWidth") == width
    assert all(0 <= box["left"] < box["right"] <= width for box in tab.boxes(".interval"))
    tab.value("document.querySelector('tbody').lastElementChild.scrollIntoView({block: 'end'})")
    assert tab.boxes("tbody tr")[0]["bottom"] < 0 <= tab.boxes("thead")[0]["top"] < 400


@needs_browser
def test_a_figure_is_enlarged_and_closed_on_a_phone(report, tab):
    tab.open(report, 390)
    widths = []
    for selector in "#top img", "#top .close":
        tab.click(selector)
        widths.append(tab.boxes("#top img")[0]["width"])
    assert widths[0] > 900 and widths[1] < 390


@needs_browser
def test_print_unfolds_the_tables(report, tab):
    is_shown = "e.checkVisibility()"
    tab.open(report)
    assert not any(tab.each("table", is_shown))
    tab.open(report, width=720, media="print")
    assert all(tab.each("table", is_shown))
    assert all(tab.each(".wide", "e.scrollHeight <= e.clientHeight && e.scrollWidth <= e.clientWidth"))


@needs_browser
def test_files_download_and_the_command_repeats_the_run(report, tab, tmp_path, monkeypatch):
    folder = report.parent / "study"
    tab.open(report)
    for name in "summary.csv", "tables.tex":
        assert tab.download(f"study_{name}", tmp_path).read_bytes() == (folder / name).read_bytes()
    assert tab.download("study_comparison.pdf", tmp_path).read_bytes().startswith(b"%PDF")
    offered = [base64.b64decode(link.partition(",")[2]) for link in tab.each("a[download]", "e.href")]
    assert not any(b"n_train" in contents for contents in offered)  # a column of trials.csv

    tab.download("study.yaml", tmp_path)
    assert tab.each(".command", "e.innerText") == ["selearn run study.yaml --more-seeds 8"]
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(main, ["run", "study.yaml", "--jobs", "1"]).exit_code == 0
    assert (tmp_path / "results/study/trials.csv").read_bytes() == (folder / "trials.csv").read_bytes()
