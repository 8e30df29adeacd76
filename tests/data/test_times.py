"""Dates, times, durations and ordered categories are ordered columns that print as what they are."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up_tables import one_column, remarks
from table_commands import classes, command, every_learner, fit, rules, write

from selearn import C45Classifier, ID3Classifier, InputError, load_model, read_table
from selearn.data.encoding import encode_rows, encode_table
from selearn.data.frames import to_frame

DAYS = pd.Series(pd.date_range("2023-08-20", periods=40))
AFTER = ["early"] * 18 + ["late"] * 22  # from 7 September


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%d-%b-%y"),
        *(
            "%d%b%Y",
            "%d %B %Y",
            "%B %d, %Y",
            "%A, %B %dth, %Y",
            "%Y年%m月%d日",
            "%Y-%m-%d 00:00:00.000000000",
        ),
        *("%Y-%m-%dT%H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M", "%d%b%Y:%H:%M:%S"),
        *("%a %b %d %H:%M:%S %Y", "%G-W%V-%u"),
    ],
)
def test_spellings_in_files_and_frames(read, spelling):
    moments = DAYS + pd.to_timedelta(np.arange(40) * 35 * ("%M" in spelling), "min")
    texts = [*moments.dt.strftime(spelling), "n/a"]
    reading = read(one_column(texts, ";"))
    assert reading.features["x"].tolist() == [*moments, pd.NaT]
    table = encode_table(pd.DataFrame({"x": texts}), reading.labels)
    np.testing.assert_array_equal(table.matrix(), reading.table().matrix())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2023-09", pd.Timestamp("2023-09-01")),
        ("Sep 2023", pd.Timestamp("2023-09-01")),
        ("2023Q3", pd.Timestamp("2023-07-01")),
        ("9999-12-31", pd.Timestamp("9999-12-31")),
        ("2023-09-06T12:00:00+02:00", pd.Timestamp("2023-09-06 10:00Z")),
        ("Wed, 06 Sep 2023 12:00:00 -0130", pd.Timestamp("2023-09-06 13:30Z")),
        ("Sep-23", pd.Timestamp("2023-09-01")),
        ("2023-W36", pd.Timestamp("2023-09-04")),
        ("2020W537", pd.Timestamp("2021-01-03")),
        ("2023-09-06 00:00:00 EST", pd.Timestamp("2023-09-06 05:00Z")),
        ("2023-09-06 09:00 JST", pd.Timestamp("2023-09-06 00:00Z")),
        ("2023-09-06 09:00 (JST)", pd.Timestamp("2023-09-06 00:00Z")),
        ("2024-01-06 11:00 AEDT", pd.Timestamp("2024-01-06 00:00Z")),
        ("2024-01-06 11:00 CET+01:00", pd.Timestamp("2024-01-06 10:00Z")),
        ("2023-09-06 2:30 PM IST+05:30", pd.Timestamp("2023-09-06 09:00Z")),
        ("2023-09-06 14:30 UTC+2", pd.Timestamp("2023-09-06 12:30Z")),
        ("2023-09-06 14:30:00 +0200 CEST", pd.Timestamp("2023-09-06 12:30Z")),
        ("Wed Sep 06 00:00:00 2023", pd.Timestamp("2023-09-06")),
        ("Wed Sep  6 12:00:00 PDT 2023", pd.Timestamp("2023-09-06 19:00Z")),
        ("Wed Sep 06 12:00:00 +0100 2023", pd.Timestamp("2023-09-06 11:00Z")),
        ("Wed, 06 Sep 2023 12:00:00 GMT", pd.Timestamp("2023-09-06 12:00Z")),
        ("Wed, 6 Sep 2023 12:00 -0400 (EDT)", pd.Timestamp("2023-09-06 16:00Z")),
        (
            "Wed Sep 06 2023 12:00:00 GMT+0200 (Central European Summer Time)",
            pd.Timestamp("2023-09-06 10:00Z"),
        ),
        ("12:05 AM", pd.Timedelta("5min")),
        ("9:30", pd.Timedelta("570min")),
        ("25:00:01.5", pd.Timedelta("90001.5s")),
        ("3 days", pd.Timedelta(days=3)),
        ("1 day, 2:00:00", pd.Timedelta("26h")),
        ("-1 days +23:00:00", pd.Timedelta("-1h")),
        ("PT1H30M", pd.Timedelta("90min")),
        ("P3D", pd.Timedelta(days=3)),
        ("P2W", pd.Timedelta(days=14)),
        ("PT1.5H", pd.Timedelta("90min")),
        ("-P1DT0,5S", -pd.Timedelta("86400.5s")),
        ("P-1DT23H", pd.Timedelta("-1h")),
        ("P0Y0M3DT0H0M0S", pd.Timedelta(days=3)),
    ],
)
def test_single_values(read, text, value):
    assert read(one_column([text] * 2, ";")).features["x"].tolist() == [value] * 2


@pytest.mark.parametrize(
    "values",
    [["1.2.10", "1.3.11"], ["May", "June"], ["10-12", "13-15"], ["2011-12", "2012-13"], ["2:1", "0:0"]],
)
def test_what_is_no_time(read, values):
    assert list(read(one_column(values * 3)).features["x"]) == values * 3


@every_learner
def test_rules_show_dates_and_new_dates_fall_on_their_side(learner):
    fit({"signup": list(DAYS) * 2, "y": AFTER * 2}, learner, "--folds 0")
    assert all(re.search(r"signup (<=|>) \"?2023-0[89]-\d\d\b", row["rule"]) for row in rules())
    new = {"signup": ["2020-01-01", "1 Jan 2030"]}
    assert classes(new) == load_model("m.json").predict(pd.DataFrame(new)).tolist() == ["early", "late"]


def test_a_date_stands_for_its_whole_day():
    fit({"signup": DAYS, "y": AFTER}, options="--folds 0")
    assert all("2023-09-06" in row["rule"] for row in rules())
    assert classes({"signup": ["2023-09-06 23:59", "2023-09-07 00:00"]}) == ["early", "late"]


@pytest.mark.parametrize("unit", ["D", "s", "us"])
@pytest.mark.parametrize("start", ["1969-12-31", "2023-09-06", "2023-09-06 00:00Z", None])
def test_a_printed_threshold_decides_as_the_model_does(unit, start):
    draw = np.random.default_rng(0)
    values = pd.Series(draw.integers(-50, 50, 200).astype(f"m8[{unit}]").astype("m8[us]"))
    values = values + pd.Timestamp(start) if start else values
    table = encode_table(values.to_frame("x"), [0] * 200)
    (column,), (cells,) = table.schema.columns, table.columns
    assert to_frame(table)["x"].tolist() == values.tolist()
    for threshold in [*cells[:20], *np.nextafter(cells[:20], -np.inf), *(cells[:20] + cells[20:40]) / 2]:
        text = column.shown(threshold)
        shown = pd.Timestamp(text, tz=values.dt.tz) if start else pd.Timedelta(text)
        assert (values <= shown).tolist() == (cells <= threshold).tolist()
        assert (cells <= column.number(text)).tolist() == (cells <= threshold).tolist()


@pytest.mark.parametrize(
    "spelling", ["%m/%d/%Y %I:%M:%S %p", "%d %b %Y %H:%M:%S +0200", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_a_long_column_is_read_as_each_of_its_cells(spelling):
    seconds = np.random.default_rng(0).integers(0, 10**9, 1500)
    texts = [*pd.to_datetime(seconds, unit="s").strftime(spelling), "2020-01-01", "?", None]
    for cut in (1500, None):
        table = encode_table(pd.DataFrame({"x": texts[:cut]}), [0] * len(texts[:cut]))
        expected = [*map(table.schema.columns[0].number, texts[:-2]), np.nan, np.nan]
        np.testing.assert_array_equal(table.columns[0], expected[:cut])


def test_day_and_month_are_asked_about_and_remembered():
    table = {"day": ["01/02/2024", "02/01/2024", "03/01/2024"], "y": ["feb", "jan", "jan"]}
    assert "--day-first or --month-first" in fit(table, status=2).stderr
    with pytest.raises(InputError, match=r"'01/02/2024' could have the day or the month first.*to_datetime"):
        C45Classifier().fit(pd.DataFrame(table)[["day"]], table["y"])
    fit(table, options="--day-first --folds 0")
    new = {"day": ["05/01/2024", "01/05/2024"]}
    assert classes(new) == load_model("m.json").predict(pd.DataFrame(new)).tolist() == ["jan", "feb"]
    assert classes(new, "--month-first") == ["feb", "jan"]
    write("new.csv", {"day": ["01/13/2024"]})
    assert "'01/13/2024' has the month first" in command("predict m.json new.csv", 2).stderr


def test_a_model_of_iso_dates_does_not_guess_the_order():
    fit({"signup": DAYS, "y": AFTER}, options="--folds 0")
    assert classes({"signup": ["01/10/2023", "25/08/2023"]}) == ["late", "early"]
    write("new.csv", {"signup": ["01/10/2023"]})
    assert "--day-first" in command("predict m.json new.csv", 2).stderr


def test_text_among_dates(read):
    texts = [*DAYS.astype(str), "never", "2023-02-30"]
    assert "text in 2 cells was read as missing" in remarks(read(one_column(texts)))
    fit({"signup": texts, "y": [*AFTER, "none", "none"]}, options="--folds 0")
    assert classes({"signup": ["2023-02-30", "not yet"]}) == ["none", "none"]
    assert "such as 'not yet'" in command("predict m.json new.csv").stderr
    write("new.csv", {"signup": [45175]})
    assert "'signup' is a date in the model, but holds '45175'" in command("predict m.json new.csv", 2).stderr


def test_a_moment_is_the_same_in_any_zone():
    moments = pd.Series(pd.date_range("2023-10-28 12:00", periods=40, freq="h", tz="Europe/Berlin"))
    fit({"at": moments, "y": AFTER}, options="--folds 0")  # the offset changes on the way
    model, elsewhere = load_model("m.json"), moments.dt.tz_convert("Asia/Tokyo").to_frame("at")
    assert classes(elsewhere) == model.predict(elsewhere).tolist() == AFTER
    assert all("+00:00" in row["rule"] for row in rules())
    with pytest.raises(InputError, match="'at' has no time zone"):
        model.predict(moments.dt.tz_localize(None).to_frame("at"))


def test_periods_are_their_first_days(read):
    frame = pd.DataFrame({"x": pd.PeriodIndex(["2023-09", None, "1969-01"], freq="M"), "class": list("aba")})
    reading = read(frame.to_parquet())
    assert reading.features["x"].tolist() == [pd.Timestamp("2023-09-01"), pd.NaT, pd.Timestamp("1969-01-01")]
    np.testing.assert_array_equal(
        encode_table(frame[["x"]], frame["class"]).matrix(), reading.table().matrix()
    )


def test_dates_as_categories_match_in_any_type():
    labels = ["a", "b"] * 20
    for model in (ID3Classifier(), C45Classifier(categorical_features=["x"])):
        model.fit(DAYS.to_frame("x"), labels)
        assert model.model_.schema.columns[0].categories[0] == "2023-08-20"
        for values in (DAYS.astype("M8[ns]"), DAYS.dt.date, DAYS.dt.strftime("%d %b %Y")):
            assert model.predict(values.to_frame("x")).tolist() == labels
    fit({"x": DAYS.dt.strftime("%d %b %Y"), "y": labels}, options="--categorical x --folds 0")
    assert classes({"x": DAYS}) == labels


@pytest.mark.parametrize("levels", [["small", "medium", "large", "huge"], [2, 10, 30, 100]])
def test_ordered_categories(levels):
    sizes = pd.Categorical([levels[0], levels[1], levels[3]] * 4, levels, ordered=True)
    frame = pd.DataFrame({"size": sizes, "y": ["a", "b", "b"] * 4})
    frame.to_parquet("train.parquet")
    command("fit train.parquet --target y --out m.json --learner tree --folds 0")
    assert {row["rule"] for row in rules()} == {f"size <= {levels[0]}", f"size > {levels[0]}"}
    model = C45Classifier().fit(frame[["size"]], frame["y"])
    assert set(model.rules_.to_frame()["rule"]) == {row["rule"] for row in rules()}
    model.save("m.json")
    new = pd.DataFrame({"size": levels})
    assert classes(new) == model.predict(new).tolist() == ["a", "b", "b", "b"]
    backwards = new.astype(pd.CategoricalDtype(levels[::-1], ordered=True))
    assert encode_rows(model.model_.schema, backwards).ravel().tolist() == [0, 1, 2, 3]
    Path("new.csv").write_text("size\ntiny\n")
    assert "such as 'tiny'" in command("predict m.json new.csv").stderr
    assert ID3Classifier().fit(frame[["size"]], frame["y"]).model_.schema.columns[0].kind == "categorical"


@pytest.mark.parametrize("spelling", ["15/03/{}", "15-Mar-{}", "03/15/{} 10:30", "Mar-{}"])
def test_the_century_is_asked_about_and_remembered(spelling):
    table = {"born": [spelling.format(year) for year in range(40, 100)], "y": ["old"] * 20 + ["young"] * 40}
    assert re.search(r"'born'.*two-digit year.*--earliest-year", fit(table, status=2).stderr, re.DOTALL)
    with pytest.raises(InputError, match=r"two-digit year.*to_datetime"):
        C45Classifier().fit(pd.DataFrame(table)[["born"]], table["y"])
    born = read_table("train.csv", "y", earliest_year=1930).features["born"]
    assert born.dt.year.tolist() == list(range(1940, 2000))
    fit(table, options="--earliest-year 1930 --folds 0")
    new = {"born": [spelling.format(year) for year in (31, 59, 60, 29)]}
    expected = ["old", "old", "young", "young"]
    assert classes(new) == load_model("m.json").predict(pd.DataFrame(new)).tolist() == expected
    assert classes(new, "--earliest-year 1920") == ["old", "old", "young", "old"]


def test_a_short_year_that_may_come_first_is_asked_about(read):
    table = one_column(DAYS.dt.strftime("%y/%m/%d"))
    with pytest.raises(InputError, match=r"'23/08/20' could have the year first.*`day_first=True`"):
        read(table)
    year_ends = read(one_column([f"31/12/{year}" for year in range(10, 20)]), day_first=True)
    assert year_ends.features["x"].dt.year.tolist() == list(range(2010, 2020))


def test_new_rows_are_asked_about_their_century():
    fit({"signup": DAYS, "y": AFTER}, options="--folds 0")
    assert classes({"signup": ["15/03/99", "15/03/25"]}) == ["early", "late"]
    write("new.csv", {"signup": ["15/03/45"]})
    assert "--earliest-year" in command("predict m.json new.csv", 2).stderr
    assert classes({"signup": ["15/03/45"]}, "--earliest-year 2000") == ["late"]


@pytest.mark.parametrize("rows", [30, 1500])
@pytest.mark.parametrize(
    ("usual", "odd", "cause"),
    [
        ("2023-09-06 10:{:02} UTC", "2023-09-06 10:00 IST", "time zone that is unknown"),
        ("2023-09-06 10:{:02} UTC", "2023-09-06 10:00 (India Standard Time)", "time zone that is unknown"),
        ("2023-09-06 10:{:02} UTC", "2023-09-06 10:00 CET+02:00", "disagrees with its offset"),
        ("2023-09-06 10:{:02} UTC", "2023-09-06 10:00 Asia/Tokyo", "not in a form"),
        ("2023-09-06 10:{:02}+02:00", "2023-09-06 10:00", "has none"),
        ("1:{:02}:00", "59:30", "hours or minutes"),
        ("P{}D", "P1M", "not in a form"),
        ("19{:02}-01-15", "before 1900", "not in a form"),
    ],
)
def test_a_time_is_not_read_in_part_or_dropped(read, usual, odd, cause, rows):
    texts = [*(usual.format(row % 30) for row in range(rows)), odd]
    with pytest.raises(InputError, match=f"'x'.*{cause}") as refusal:
        read(one_column(texts))
    assert odd[:30] in str(refusal.value)
    with pytest.raises(InputError, match=f"'x'.*{cause}"):
        encode_table(pd.DataFrame({"x": texts}), [0] * len(texts))
    assert odd in list(read(one_column(texts), categorical="x").features["x"])


def test_words_among_a_frames_dates_are_warned_of():
    with pytest.warns(UserWarning, match="'x' has text such as 'never'"):
        encode_table(pd.DataFrame({"x": [*DAYS.astype(str), "never"]}), [0] * 41)


def arff_of(declared, value):
    return f'@relation r\n@attribute x date "{declared}"\n@attribute class {{a}}\n@data\n"{value}",a\n'


@pytest.mark.parametrize(
    ("declared", "value", "moment"),
    [
        ("yy/MM/dd h:mm a", "24/01/02 3:05 PM", "2024-01-02 15:05"),
        ("EEE, d/M/yyyy H:m:s", "Tue, 2/1/2024 3:5:7", "2024-01-02 03:05:07"),
        ("yyyy-DDD", "2024-032", "2024-02-01"),
        ("yy-MM-dd'T'HH:mmXXX", "24-01-02T10:00+02:00", "2024-01-02 08:00Z"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Tue Jan 02 09:00:00 JST 2024", "2024-01-02 00:00Z"),
    ],
)
def test_arff_dates_have_their_declared_format(read, declared, value, moment):
    assert read(arff_of(declared, value)).features["x"].tolist() == [pd.Timestamp(moment)]


@pytest.mark.parametrize(
    ("declared", "value", "cause"),
    [
        ("yy/MM/dd kk:mm", "24/01/02 10:00", "declared format 'yy/MM/dd kk:mm'"),
        ("yy/MM/dd", "24/13/02", "declared format"),
        ("yy/MM/dd", "45/01/02", "`earliest_year=1930`"),
    ],
)
def test_arff_dates_that_are_not_settled(read, declared, value, cause):
    with pytest.raises(InputError, match=cause):
        read(arff_of(declared, value))
