"""Exported SQL and Python give the model's own answer for every row."""

import ast
import sqlite3
import sys
from functools import cache, reduce
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from awkward_models import NUMBER, awkward_card, awkward_table, thinned
from table_commands import command, fit, predict

import selearn
from selearn import InputError, export_model
from selearn.data.encoding import encode_rows
from selearn.models.export.formats import exported
from selearn.models.prediction import OperatingPoint, decide

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models_v1"
SE_TREE = {"max_length": 2, "max_thresholds": 2, "primary_tree": selearn.C45Classifier(max_depth=3)}
ESTIMATORS = {
    "by value": selearn.C45Classifier(),
    "sets": selearn.C45Classifier(category_split="binary", class_weight="balanced"),
    "one leaf": selearn.C45Classifier(max_depth=0),
    "j48": selearn.J48Classifier(),
    "soft forest": selearn.RandomForestClassifier(n_estimators=4, random_state=0),
    "hard forest": selearn.RandomForestClassifier(n_estimators=4, voting="hard", random_state=0),
    "bagged j48": selearn.BaggingClassifier(selearn.J48Classifier(), n_estimators=2, random_state=0),
    "bagged rules": selearn.BaggingClassifier(
        selearn.SETreeClassifier(**SE_TREE), n_estimators=2, random_state=0
    ),
    **{
        resolution: selearn.SETreeClassifier(resolution=resolution, significance=0.05, **SE_TREE)
        for resolution in ("vote", "support", "confidence", "most_general", "most_specific", "fitted")
    },
    "around j48": selearn.SETreeClassifier(primary_tree=selearn.J48Classifier(), max_nodes=0),
    "knowledge": selearn.SETreeClassifier(knowledge=["level = low and member = False -> no"], **SE_TREE),
    "full": selearn.SETreeClassifierCV(),
}


@cache
def fitted(name, n_classes=2):
    file = ESTIMATORS[name].fit(*awkward_table(150, n_classes=n_classes))._model_file()
    return thinned(file, 50) if name == "full" else file


def in_sqlite(query, rows, table="data"):
    """It has no types for times, so they are stored as text."""
    times = {name: rows[name].map(str, na_action="ignore") for name in rows if rows[name].dtype.kind in "mM"}
    connection = sqlite3.connect(":memory:")
    rows.assign(**times).to_sql(table, connection, index=False)
    answers = pd.read_sql(query, connection)
    connection.close()
    return answers


def in_duckdb(query, rows, table="data"):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register(table, rows)
        return connection.execute(query).df()


def in_python(source, rows):
    module = {}
    exec(source, module)
    records = rows.to_dict("records")
    answers = pd.DataFrame(map(module["predict_proba"], records)).add_prefix("probability_")
    return answers.assign(prediction=list(map(module["predict"], records)))


def assert_exports_agree(file, rows, databases=(in_sqlite, in_duckdb)):
    model, cells = file.model, encode_rows(file.model.schema, rows)
    probabilities, classes = model.predict_proba(cells), model.schema.classes
    expected = [classes[label] for label in decide(probabilities, file.operating_point)]
    query = exported(file, "sql")
    for answers in (in_python(exported(file, "python"), rows), *(run(query, rows) for run in databases)):
        assert answers.prediction.tolist() == expected
        found = answers[[f"probability_{label}" for label in classes]].to_numpy(float)
        np.testing.assert_allclose(found, probabilities, atol=1e-12)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_kind_of_model(name):
    assert_exports_agree(fitted(name), awkward_table(seed=1)[0])


@pytest.mark.parametrize("name", ["j48", "soft forest", "hard forest", "confidence", "fitted"])
def test_many_classes(name):
    assert_exports_agree(fitted(name, 7), awkward_table(seed=1)[0], [in_sqlite])


def test_the_votes_of_many_classes_are_added_in_one_order():
    """Any other order would round differently, and could break a tie the other way."""
    file, rows = fitted("bagged j48", 9), awkward_table(seed=1)[0]
    expected = file.model.predict_proba(encode_rows(file.model.schema, rows))
    assert in_python(exported(file, "python"), rows).iloc[:, :9].to_numpy().tolist() == expected.tolist()


def test_the_full_model_for_three_classes():
    assert_exports_agree(fitted("full", 3), awkward_table(100, seed=1)[0], [in_sqlite])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scorecards_and_their_ties(n_classes):
    file, rows = awkward_card(n_classes), awkward_table(seed=1)[0]
    totals = file.model.totals(encode_rows(file.model.schema, rows))
    assert (np.sort(totals)[:, -1] == np.sort(totals)[:, -2]).any()
    assert_exports_agree(file, rows)
    if n_classes == 2:
        assert in_sqlite(exported(file, "sql"), rows).total_points.tolist() == totals[:, 0].tolist()


@pytest.mark.parametrize("name", ["by value", "j48", "soft forest", "vote", "fitted", "card"])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_threshold_that_some_rows_meet_exactly(name, positive):
    file, rows = awkward_card() if name == "card" else fitted(name), awkward_table(100, seed=1)[0]
    found = np.unique(file.model.predict_proba(encode_rows(file.model.schema, rows))[:, positive])
    point = OperatingPoint(positive, found[len(found) // 3].item())
    assert_exports_agree(file._replace(operating_point=point), rows, [in_sqlite])


@pytest.mark.parametrize("name", ["tree", "forest", "se_tree", "se_tree_cv"])
def test_files_of_version_1(name):
    rows = pd.DataFrame({"size": [9, 1, 9, None, 9], "colour": ["red", "red", "blue", None, "new"]})
    assert_exports_agree(selearn.load_model(FIXTURES / f"{name}.json")._model_file(), rows, [in_sqlite])


def test_deep_and_bushy_trees_and_long_sums_stay_within_the_limits_of_sqlite():
    chain = pd.DataFrame({"x": np.arange(1200)})
    bits = pd.DataFrame(np.arange(2**11)[:, None] >> np.arange(11) & 1).add_prefix("bit")
    for X, y in ((chain, chain.x % 2), (bits, bits.sum(axis=1) % 2)):
        tree = selearn.C45Classifier().fit(X, y)
        assert tree.model_.size == len(X)
        assert_exports_agree(tree._model_file(), X[::20], [in_sqlite])
    many = selearn.RandomForestClassifier(n_estimators=1100, max_depth=1, random_state=0)
    assert_exports_agree(many.fit(bits[:50], bits.bit0[:50])._model_file(), bits[:20], [in_sqlite])


def test_moments_with_zones_and_extreme_numbers():
    moments = pd.Series(pd.date_range("1969-12-31 20:00", periods=12, freq="47min", tz="Asia/Kolkata"))
    numbers = [-np.inf, -1e308, -5e-324, 0, 5e-324, 0.1, 0.1 + 2**-56, 0.3, 0.1 + 0.2, 2.0**62, 1e308, np.inf]
    for cells in (moments, numbers):
        X = pd.DataFrame({"x": cells})
        tree = selearn.C45Classifier().fit(X, np.arange(12) % 2)
        assert_exports_agree(tree._model_file(), X)


def test_times_and_numbers_as_categories():
    X, y = awkward_table(40)
    for name in (NUMBER, "day", "seen"):
        assert_exports_agree(selearn.ID3Classifier().fit(X[[name]], y)._model_file(), X)


def test_a_model_from_a_file_takes_typed_values_and_that_files_categories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = np.random.default_rng(0)
    pick = lambda *values: draw.choice(values, 400)
    rows = pd.DataFrame(
        {
            "answer": pick("Yes", "Yes", "YES", " no", "no", "?"),
            "code": pick("07", "08", "x9"),
            "flag": pick("TRUE", "FALSE"),
            "rate": pick(*(f"{n}%" for n in range(50, 70)), "n/a"),
            "price": pick(*(f"${n},000.50" for n in range(1, 20))),
            "age": pick(*map(str, range(20, 40)), "-999"),
            "day": pick(*(f"{n:02}/03/2024" for n in range(1, 29))),
        }
    )
    fit(rows.assign(y=pick("a", "b")), options="--folds 0 --missing=-999 --missing ? --missing n/a")
    expected = [row["prediction"] for row in predict(rows)]
    query, source = (command(f"rules m.json --format {style}").stdout for style in ("sql", "python"))
    typed = rows.assign(
        rate=rows.rate.replace("n/a", "nan%").str.rstrip("%").astype(float) / 100,
        price=rows.price.str.replace("[$,]", "", regex=True).astype(float),
        age=rows.age.astype(int),
        day=pd.to_datetime(rows.day, dayfirst=True),
    )
    for table in (typed, typed.assign(flag=rows.flag == "TRUE")):
        for answers in (in_sqlite(query, table), in_duckdb(query, table), in_python(source, table)):
            assert answers.prediction.tolist() == expected
    for run in (in_sqlite, in_duckdb):
        assert run(query, rows).prediction.isna().all()


def test_the_table_and_its_ids_are_chosen_and_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"x": [1, 9], "k'ey": [7, 8], "prediction": ["p", "q"]})
    selearn.C45Classifier().fit(rows[["x"]], [False, True]).save("m.json")
    query = command("""rules m.json --format sql --table 'my "rows"' --id "k'ey" --id prediction""").stdout
    assert query.startswith("SELECT")
    answers = in_sqlite(query, rows, 'my "rows"')
    assert answers.iloc[:, :3].to_dict("list") == {
        "k'ey": [7, 8],
        "prediction (table)": ["p", "q"],
        "prediction": [0, 1],
    }
    assert in_sqlite(export_model("m.json", "sql", table="main.t"), rows, "t").prediction.tolist() == [0, 1]
    for options, reason in (("python --table t", "belong to the format sql"), ("sql --top 1", "whole model")):
        assert reason in command(f"rules m.json --format {options}", 2).stderr


def test_what_cannot_be_read_is_never_guessed():
    file, rows = awkward_card(), awkward_table(3, seed=1)[0]
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        in_sqlite(exported(file, "sql"), rows.drop(columns=NUMBER))
    rows["day"] = ["2024-01-05", "soon", None]
    for run in (in_sqlite, in_duckdb):
        assert run(exported(file, "sql"), rows).prediction.isna().tolist() == [False, True, False]
    with pytest.raises(ValueError, match=r"'day' needs a date, .* but holds 'soon'"):
        in_python(exported(file, "python"), rows)


def test_nan_is_missing_in_duckdb():
    tree = selearn.C45Classifier().fit(pd.DataFrame({"x": [1, 9, np.nan]}), ["low", "high", "gap"])
    query = export_model(tree, "sql")
    assert duckdb.sql(f"WITH data AS (SELECT 'NaN'::DOUBLE AS x) {query}").fetchall()[0][0] == "gap"


def test_the_module_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(exported(awkward_card(), "python"))))
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert names and names <= sys.stdlib_module_names


def test_refusals_give_the_reason(monkeypatch):
    X, y = pd.DataFrame({"x": ["a\0", "b"]}), [0, 1]
    with pytest.raises(InputError, match="SQL cannot hold"):
        export_model(selearn.C45Classifier().fit(X, y), "sql")
    with pytest.raises(InputError, match="your function cannot be exported"):
        export_model(selearn.SETreeClassifier(resolution=lambda rules: 0).fit(X, y), "python")
    with pytest.raises(InputError, match="both written '1'"):
        export_model(selearn.C45Classifier().fit(X.assign(x=[1, "1"]), y), "sql")
    monkeypatch.setattr("selearn.models.export.formulas.MAX_EXPORT_TERMS", 10)
    with pytest.raises(InputError, match=r"past the limit of 10\. Fit a smaller model"):
        exported(fitted("soft forest"), "sql")


@pytest.mark.parametrize("words", [("yes", "no"), ("Y", "N"), ("t", "f"), ("TRUE", "FALSE")])
def test_a_boolean_finds_the_category_that_it_was_read_from(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"plan": words * 10, "y": ["a", "b"] * 10})
    rows.to_csv("t.csv", index=False)
    booleans = pd.DataFrame({"plan": [True, False]})
    from_file = selearn.fit("t.csv", "y", learner="tree", folds=0)
    for model in (from_file, selearn.C45Classifier().fit(rows[["plan"]], rows.y)):
        query, source = (selearn.export_model(model, each) for each in ("sql", "python"))
        exports = in_duckdb(query, booleans), in_sqlite(query, booleans), in_python(source, booleans)
        for answers in (selearn.predict(model, booleans), *exports):
            assert answers.prediction.tolist() == ["a", "b"]


@pytest.mark.parametrize("classes", [["AA", "Aa", "aa"], ["é" * 30 + end for end in "abc"]])
def test_classes_that_a_database_would_confuse_get_numbered_columns(classes):
    rows = pd.DataFrame({"x": [1, 2, 3]})
    query = export_model(selearn.C45Classifier().fit(rows, classes), "sql")
    names = [f"probability_{number}_{label}" for number, label in enumerate(classes, 1)]
    picked = f"SELECT {', '.join(names)} FROM ({query}) AS scores"
    for run in (in_sqlite, in_duckdb):
        assert run(picked, rows).to_numpy().tolist() == np.eye(3).tolist()
    assert len({name.encode()[:63].lower() for name in names}) == 3


@pytest.mark.parametrize("names", [["T", "t"], ["n" * 63 + "a", "n" * 63 + "b"]])
def test_columns_that_a_database_would_confuse_are_refused(names):
    rows = pd.DataFrame({names[0]: [0, 0], names[1]: [0, 1]})
    both, one = (selearn.C45Classifier().fit(X, ["a", "b"]) for X in (rows, rows[names[1:]]))
    for model, ids in ((both, []), (one, names[:1])):
        with pytest.raises(InputError, match=f"{names[1]!r} and {names[0]!r} for one"):
            export_model(model, "sql", id=ids)
    assert in_python(export_model(both, "python"), rows).prediction.tolist() == ["a", "b"]


def test_an_id_is_never_taken_for_a_result():
    rows = pd.DataFrame({"x": [1, 9], "Prediction": ["p", "q"]})
    query = export_model(selearn.C45Classifier().fit(rows[["x"]], ["a", "b"]), "sql", id=["Prediction"] * 2)
    for run in (in_sqlite, in_duckdb):
        assert run(f"SELECT prediction FROM ({query}) AS scores", rows).iloc[:, 0].tolist() == ["a", "b"]


@pytest.mark.parametrize("spelling", ["{} Jan 2023", "1/{}/2023"])
def test_the_header_names_the_type_that_each_column_needs(spelling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit({"day": map(spelling.format, range(1, 29)), "y": ["a"] * 14 + ["b"] * 14}, options="--keep day")
    needed = "a date, or ISO text such as 2024-01-31"
    assert f'--   "day": {needed}' in command("rules m.json --format sql").stdout.split("FROM")[0]
    assert f"'day': '{needed}'" in command("rules m.json --format python").stdout.split("def ")[0]


def test_the_length_of_a_year_is_never_guessed():
    rows = pd.DataFrame({"x": pd.to_timedelta([3610, 3640], "D")})
    query = export_model(selearn.C45Classifier().fit(rows, ["short", "long"]), "sql")
    expected = {"10 years": None, "9 years": "short", "11 years": "long", "3652 days": "long"}
    for interval, label in expected.items():
        (answer,) = duckdb.sql(f"WITH data AS (SELECT INTERVAL '{interval}' AS x) {query}").fetchall()
        assert answer[0] == label


def test_a_query_takes_booleans_for_yes_and_no():
    file = selearn.C45Classifier().fit(pd.DataFrame({"plan": ["yes", "no"]}), ["a", "b"])._model_file()
    answers = in_duckdb(exported(file, "sql"), pd.DataFrame({"plan": [True, False]}))
    assert answers.prediction.tolist() == ["a", "b"]


@pytest.mark.parametrize("dtypes", [["float32"], ["float32", "category"]])
@pytest.mark.parametrize("origin", ["estimator", "frame", "parquet"])
def test_float32_keeps_its_class_however_it_travels(origin, dtypes, tmp_path):
    """`to_dict`, `to_numpy` and SQLite all turn the float32 0.3 into 0.30000001192092896."""
    X = pd.DataFrame({"x": reduce(pd.Series.astype, dtypes, pd.Series(np.arange(1, 13).repeat(6) / 10))})
    y = ["ab"[row // 6 % 2] for row in range(len(X))]
    X.assign(y=y).to_parquet(tmp_path / "t.parquet")
    if origin == "estimator":
        selearn.J48Classifier().fit(X, y).save(tmp_path / "m.json")
    else:
        data = X.assign(y=y) if origin == "frame" else tmp_path / "t.parquet"
        selearn.fit(data, "y", tmp_path / "m.json", learner="j48", folds=0)
    model, narrow, wide = selearn.load_model(tmp_path / "m.json"), X.astype("float32"), X.astype(float)
    expected = model.predict(X).tolist()
    assert len(set(expected)) == 2
    query, source = model.export("sql"), model.export("python")
    for rows in (narrow, wide):
        assert model.predict(rows).tolist() == expected
        assert model.predict(rows[::6]).tolist() == expected[::6]
        by_command = selearn.predict(tmp_path / "m.json", rows)
        for answers in (by_command, in_sqlite(query, rows), in_duckdb(query, rows), in_python(source, rows)):
            assert answers.prediction.tolist() == expected


def test_a_model_from_an_array_takes_float32_as_it_is():
    X = (np.arange(1, 13, dtype=np.float32).repeat(6) / 10)[:, None]
    model = selearn.J48Classifier().fit(X, X[:, 0] > 0.75)
    assert (
        in_duckdb(model.export("sql"), pd.DataFrame({"x0": X[:, 0]})).prediction.tolist()
        == model.predict(X).tolist()
    )


def test_text_among_numbers_gets_null(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit({"x": [0.5, 2.5] * 10, "y": ["a", "b"] * 10}, options="--folds 0")
    rows = pd.DataFrame({"x": ["1,5", "(1.50)", "1.50-", "$1234", "5 kg"]})
    for run in (in_sqlite, in_duckdb):
        assert run(export_model("m.json", "sql"), rows).isna().all(axis=None)
