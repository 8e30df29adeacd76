import numpy as np
import pytest
from made_up_runs import made_up_run

from selearn.analysis.analyse import analyse
from selearn.report.figures.drawing import draw, render
from selearn.report.figures.panels import MOST_PAGES
from selearn.report.figures.run_charts import plan_charts

NOISE = {"noise": [0, 0.5, 1]}


def charts_of(run):
    return {chart.name: chart for chart in plan_charts(run, analyse(run))}


def test_rymons_three_panels_show_the_comparison():
    run = made_up_run({"conj": [5, 20]} | NOISE)
    comparison = analyse(run).comparison
    figure = draw(charts_of(run)["comparison"], "Title")
    for axes, measure in zip(figure.axes, ("error_reduction", "std_reduction", "size_ratio"), strict=True):
        curves = [line for line in axes.lines if len(line.get_xdata()) == 3]
        assert [list(line.get_xdata()) for line in curves] == [[0, 50, 100]] * 2
        np.testing.assert_allclose(np.ravel([line.get_ydata() for line in curves]), comparison[measure])
        band = axes.collections[1].get_paths()[0].vertices[:, 1]
        assert band.max() == comparison[f"{measure}_high"][3:].max()
        # Readable in grey.
        assert curves[0].get_marker() != curves[1].get_marker()
        assert curves[0].get_linestyle() != curves[1].get_linestyle()
    assert [text.get_text() for text in figure.legends[0].texts] == ["conj = 5", "conj = 20"]


def test_a_panel_spans_the_sweep_where_its_ratio_is_undefined():
    chart = charts_of(made_up_run(NOISE))["comparison"]
    series = chart.lines[0].series
    gaps = np.array([np.nan, 1, np.nan])
    series[0] = series[0]._replace(y=gaps, low=gaps, high=gaps)
    assert draw(chart, "Title").axes[0].get_xlim() == pytest.approx((-5, 105))


def test_an_interval_whose_neighbours_have_none_gets_a_bar():
    chart = charts_of(made_up_run({"noise": [0, 0.1, 0.2, 0.3]}))["comparison"]
    series = chart.lines[0].series
    series[0] = series[0]._replace(low=np.array([1, np.nan, 1, 1]), high=np.array([3, np.nan, 3, 3]))
    _, bars = draw(chart, "Title").axes[0].collections
    assert [bar.tolist() for bar in bars.get_segments()] == [[[0, 1], [0, 3]]]


def test_errors_stand_beside_the_majority_guess():
    run = made_up_run({"conj": [5, 20]} | NOISE)
    summary, panels = analyse(run).summary, charts_of(run)["errors"].lines
    assert [panel.title for panel in panels] == ["conj = 5", "conj = 20"]
    assert panels[1].y_label == "error (%)"
    assert [series.label for series in panels[1].series] == ["DT", "SE", "majority"]
    assert (
        panels[1].series[2].y.tolist()
        == (100 * summary.query("conj == 20 and learner == 'majority'")["error"]).tolist()
    )


def test_reported_values_stand_beside_the_measured():
    reported = [
        {"learner": "SE", "accuracy": 94.9, "where": {"folds": 10}},
        {"learner": "DT", "accuracy": 90},
    ]
    run = made_up_run({"folds": [5, 10]}, reported=reported, plot={"y": "accuracy"})
    (chart,) = charts_of(run).values()
    found = [[dot.reported for dot in panel.dots[:2]] for panel in chart.dots]
    np.testing.assert_equal(found, [[90, np.nan], [90, 94.9]])
    dot = chart.dots[0].dots[0]
    assert dot.low < dot.value == pytest.approx(100 - 100 * analyse(run).summary["error"][0])


@pytest.mark.parametrize(("axis", "measure"), [("max_nodes", "nodes"), ("max_rules", "size")])
def test_a_budget_is_drawn_as_what_it_bought(axis, measure):
    def trial(learner, _, point):
        if learner == "SE":
            return {measure: (point[axis] or 500) // 2, "complete": point[axis] is None}
        return {"error": 0.3, "size": 7}

    (panel,) = charts_of(made_up_run({axis: [100, 10, None]}, trial=trial))[f"error_by_{measure}"].lines
    tree, se_tree, guess = panel.series
    assert se_tree.x.tolist() == [5, 50, 250]
    assert se_tree.partial.tolist() == [True, True, False]
    assert guess.level and tree.level == (measure == "nodes") and len(tree.x) == 1


def no_size(*_):
    return {"size": np.nan}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"learners": ["only"], "seeds": 1}, {"errors"}),
        ({"axes": NOISE, "learners": ["only"], "seeds": 1}, {"errors"}),
        ({"axes": {"criterion": ["gain", "gini"]}}, {"errors"}),
        ({"axes": {"criterion": ["gain", "gini"]}, "plot": {"x": "criterion"}}, {"errors", "comparison"}),
        ({"axes": {"depth": [1, 3, None]}, "trial": no_size, "plot": {"against": "size"}},
         {"errors", "error_by_size", "comparison"}),
        ({"axes": {"name": ["a", "b"]} | NOISE, "dataset_axis": "name"},
         {"errors", "comparison", "ranks", "critical_difference", "critical_difference_by_setting"}),
        ({"axes": NOISE, "learners": list("abcdefghij")},
         {"errors", "errors_2", "comparison", "comparison_2"}),
    ],
)  # fmt: skip
def test_any_sweep_is_drawn(options, names):
    charts = charts_of(made_up_run(**options))
    assert set(charts) == names
    for chart in charts.values():
        draw(chart, "Title").draw_without_rendering()


def test_a_huge_sweep_is_cut_and_says_so():
    charts = charts_of(made_up_run({"a": list(range(10)), "b": list(range(10)), "noise": [0, 1]}, seeds=2))
    assert len(charts) == 2 * MOST_PAGES
    assert all("too large" in chart.caption for chart in charts.values())


@pytest.mark.filterwarnings("error")
def test_files_have_no_date_and_names_stay_text():
    names = [r"$\nosuch{x$", "_hidden", "größe\x1b"]
    chart = charts_of(made_up_run(NOISE, names))["errors"]
    files = render(chart, "$a^$")
    assert files == render(chart, "$a^$")
    assert files["png"].startswith(b"\x89PNG") and files["pdf"].startswith(b"%PDF")
    assert b"Date" not in files["pdf"] and b"/Type3" not in files["pdf"]
    assert [text.get_text() for text in draw(chart, "").legends[0].texts][:2] == names[:2]


@pytest.mark.parametrize("values", [[10.0**power for power in range(-5, 6)], list(range(2, 60, 5))])
def test_a_logarithmic_axis_has_ticks_at_any_range(values):
    figure = draw(charts_of(made_up_run({"C": values}, seeds=2))["comparison"], "Title")
    figure.draw_without_rendering()
    assert figure.axes[0].get_xscale() == "log"
    ticks = [float(f"{tick:.12g}") for tick in figure.axes[0].get_xticks()]  # processors round powers apart
    assert sum(values[0] <= tick <= values[-1] for tick in ticks) >= 3
