import io

import pandas as pd
from made_up_runs import made_up_run
from pdflatex import complaints, needs_pdflatex

from selearn.analysis.analyse import analyse
from selearn.report.tables.run_output import MOST_ROWS, print_run, table_files

AWKWARD = ["=1+1", "<b>x</b>", "$x$ & 50%_{a}^~\\", "[red]", "a|b", "größe", "\x1b[2Jgone"]


def files_of(run):
    return table_files(run, analyse(run))


def awkward_run(seeds=3):
    axes = {"name": AWKWARD, "noise": [0, 1]}
    return made_up_run(axes, AWKWARD[:4], seeds=seeds, dataset_axis="name", title=" ".join(AWKWARD))


def test_csv_files_hold_the_frames():
    run = made_up_run({"significance": [None, 0.05], "noise": [0, 0.1]})
    analysis, files = analyse(run), files_of(run)
    for name, frame in ("summary.csv", analysis.summary), ("comparison.csv", analysis.comparison):
        read = pd.read_csv(io.StringIO(files[name]))
        pd.testing.assert_frame_equal(read.iloc[:, 1:], frame.iloc[:, 1:], check_dtype=False, rtol=1e-9)
    assert files["summary.csv"].splitlines()[1].startswith(",0,DT,12,")
    assert "ranks.csv" not in files


def test_markdown_and_latex_show_values_with_intervals():
    run = made_up_run()
    row = analyse(run).summary.iloc[0]
    cell = f"{100 * row['error']:.1f} [{100 * row['error_low']:.1f}, {100 * row['error_high']:.1f}]"
    assert f"| DT | 12 | {cell} |" in files_of(run)["tables.md"]
    assert f"DT & 12 & {cell} &" in files_of(run)["tables.tex"]


def test_a_quantity_has_one_unit_and_an_axis_its_label():
    run = made_up_run(
        {"conj": [5], "train_size": [50, 0.5], "noise": [0.3]},
        trial=lambda learner, *_: {"error": 0.1, "balanced_error": 0.25 if learner == "SE" else 0.4},
        metrics=["error", "balanced_error"],
        plot={"labels": {"conj": "conjunctions"}},
    )
    text = files_of(run)["tables.md"]
    assert (
        "| conjunctions | train_size | noise | learner | seeds | error (%) | STD of error (points) |"
        in text.replace("\\", "")
    )
    assert "| 5 | 50 | 30% | DT | 12 | 10.0 " in text and "| 5 | 50% | 30% | DT | 12 | 10.0 " in text
    assert "## Balanced error (%)" in text and "| 30% | 40.0 ± 0.0 | 25.0 ± 0.0 |" in text
    assert "improvement on DT (points)" in text and "| 30% | 15.0 [15.0, 15.0]" in text


def test_notes_say_what_the_intervals_of_a_real_table_are_about():
    own, against = files_of(made_up_run(problem={"kind": "table"}))["tables.md"].split("## Against")
    assert "these rows only" in own and "new rows" not in own and "about new rows" in against
    generated = files_of(made_up_run())["tables.md"]
    assert "jackknife" in generated and "rows" not in generated and "too narrow" not in generated


def test_users_text_stays_text(capsys):
    run = awkward_run()
    files = files_of(run)
    for name in "summary.csv", "comparison.csv", "ranks.csv":
        assert "'=1+1" in files[name]
        assert "=1+1" not in files[name].replace("'=1+1", "")
    assert r"\<b>x\</b>" in files["tables.md"] and r"a\|b" in files["tables.md"]
    assert r"\$x\$ \& 50\%\_\{a\}" in files["tables.tex"] and "\n{[}red{]} &" in files["tables.tex"]
    print_run(run, analyse(run))
    shown = capsys.readouterr().out
    assert "[red]" in shown
    assert "\x1b" not in shown + files["tables.md"] + files["tables.tex"]


@needs_pdflatex
def test_latex_compiles_and_fits_the_page(tmp_path):
    names = ["a learner whose name goes on and on, for more than a line of a page can hold", "W" * 60, "α"]
    wide = made_up_run(
        {"name": AWKWARD, "a_setting_with_a_long_name": names[:2], "noise": [0, 1]},
        [*AWKWARD[:4], *names],
        seeds=3,
        dataset_axis="name",
        metrics=["error", "auc"],
    )
    tables = files_of(awkward_run())["tables.tex"] + files_of(wide)["tables.tex"]
    assert "Continued." in tables and "\\clearpage" in tables
    assert complaints(tmp_path, tables) == []


def test_partial_models_show_in_every_table(capsys):
    run = made_up_run(trial=lambda learner, seed, _: {"complete": learner != "SE" or seed >= 3, "error": 0.2})
    files = files_of(run)
    assert pd.read_csv(io.StringIO(files["summary.csv"]))["partial"].tolist() == [0, 0.25, 0]
    assert "| 25% |" in files["tables.md"] and r"& 25\%" in files["tables.tex"]
    print_run(run, analyse(run))
    assert capsys.readouterr().out.splitlines()[3].split()[:3] == ["20.0%", "20.0%*", "20.0%"]
    assert "partial" not in files_of(made_up_run())["tables.md"].lower()


def test_the_terminal_cuts_a_long_table_and_says_so(capsys):
    run = made_up_run({"a": list(range(200))}, seeds=2)
    print_run(run, analyse(run))
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) < MOST_ROWS + 12
    assert "of 200 rows" in " ".join(shown.split()) and "too narrow" in " ".join(shown.split())


def test_one_learner_has_nothing_to_compare():
    files = files_of(made_up_run(learners=["DT"]))
    assert len(files["comparison.csv"].splitlines()) == 1
    assert "Against" not in files["tables.md"]


def test_no_formula_follows_a_semicolon_where_a_spreadsheet_splits_there():
    summary = files_of(made_up_run(learners=("DT", "a;=1+1")))["summary.csv"]
    assert summary.splitlines()[2].startswith('"a;=1+1",12,')
