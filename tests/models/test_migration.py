"""Models of earlier releases read new rows by today's rules, and answer as they did wherever that can be."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selearn import C45Classifier, InputError, load_model, predict

TABLES = Path(__file__).parents[1] / "fixtures" / "tables_v1"
TIMES = TABLES.with_name("times_v2")
PROBABILITIES = json.loads((TABLES / "probabilities.json").read_text())  # by model, interface and new file
PREDICTIONS = json.loads((TIMES / "predictions.json").read_text())


@pytest.fixture(params=["as it is", "saved again"])
def opened(request, tmp_path):
    def path_of(original):
        if request.param == "as it is":
            return original
        load_model(original).save(tmp_path / "again.json")
        return tmp_path / "again.json"

    return path_of


def frame_of(form):
    path = TABLES / f"table.{form}"
    return pd.read_parquet(path) if form == "parquet" else pd.read_excel(path, engine="openpyxl")


def test_dates_stay_categories_postcodes_numbers_and_classes_text(opened):
    """And 57% stays 57."""
    model = opened(TABLES / "csv.json")
    answers = predict(model, TABLES / "table.csv")
    np.testing.assert_allclose(answers["probability_True"], PROBABILITIES["csv command csv"], atol=6e-5)
    assert not answers.attrs["notes"]
    assert sorted(set(answers["prediction"])) == load_model(model).classes_.tolist() == ["False", "True"]


@pytest.mark.parametrize(
    ("case", "unseen"),
    [
        ("csv command xlsx", ["wait"]),
        ("csv python xlsx", ["signup"]),
        ("csv command parquet", ["wait"]),
        ("csv python parquet", ["signup"]),
        ("xlsx command xlsx", []),
        ("xlsx python xlsx", ["wait", "signup"]),
        ("xlsx command parquet", ["wait", "signup"]),
        ("xlsx python parquet", ["wait", "signup"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*seems to hold fractions")
def test_a_model_of_version_1_differs_only_in_knowing_its_times_in_any_form(opened, case, unseen):
    """0.1.0 took the times of the `unseen` columns for new categories, since their form was another."""
    fitted, _, form = case.split()
    rows = frame_of(form).assign(**dict.fromkeys(unseen, "new"))
    found = load_model(opened(TABLES / f"{fitted}.json")).predict_proba(rows)[:, 1]
    np.testing.assert_allclose(found, PROBABILITIES[case], atol=6e-5)


def test_a_workbook_gives_the_same_answers_apart_from_its_merged_cells(opened):
    answers = predict(opened(TABLES / "xlsx.json"), TABLES / "table.xlsx")
    is_plain = frame_of("xlsx")["site"].notna()
    expected = np.array(PROBABILITIES["xlsx command xlsx"])
    np.testing.assert_allclose(answers["probability_True"][is_plain], expected[is_plain], atol=6e-5)
    assert answers.attrs["notes"] == ["Gave each cell of 8 merged ranges the range's value."]


def test_durations_that_were_learned_as_ticks_must_be_given_so(opened):
    """The file does not say that they were durations, nor in which unit."""
    model, rows = opened(TABLES / "parquet.json"), frame_of("parquet")
    with pytest.raises(InputError, match="'wait', which the model reads as numbers"):
        predict(model, TABLES / "table.parquet")
    answers = predict(model, rows.assign(wait=rows["wait"] // pd.Timedelta(1, "ms")))
    expected = PROBABILITIES["parquet command parquet"]
    np.testing.assert_allclose(answers["probability_True"], expected, atol=6e-5)


def test_a_model_that_takes_57_for_57_percent_warns_of_fractions(opened):
    notes = predict(opened(TABLES / "csv.json"), TABLES / "table.parquet").attrs["notes"]
    assert any("'share' seems to hold fractions" in note for note in notes)


def test_only_a_column_that_was_split_among_fractions_takes_percentages():
    rows = frame_of("xlsx")
    model = load_model(TABLES / "xlsx.json")
    as_text = rows.assign(share=[f"{round(share * 100)}%" for share in rows["share"]])
    np.testing.assert_array_equal(model.predict_proba(as_text), model.predict_proba(rows))
    with pytest.raises(InputError, match="'postcode' is numeric"):
        model.predict(rows.assign(postcode="57%"))


def test_float32_stays_on_its_side_of_a_threshold_of_version_1(tmp_path):
    """0.1.0 split halfway between the exact values of two float32, and a new one may lie just there."""
    tenths = (np.arange(1, 60) / 10).astype(np.float32)
    exact, path = tenths.astype(float)[:, None], tmp_path / "old.json"
    reference = C45Classifier().fit(exact[::2], np.arange(30) % 2)
    reference.save(path)
    content = json.loads(path.read_text())["content"]
    content |= {"feature_names": True, "conventions": {}}
    content["schema"] = {"columns": [{"name": "x", "categories": None}], "classes": [0, 1]}
    digest = hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()
    file = {"format": "selearn model", "version": 1, "sha256": digest, "content": content}
    path.write_text(json.dumps(file))
    expected = reference.predict(exact).tolist()
    assert reference.predict(pd.DataFrame(tenths)).tolist() != expected
    assert load_model(path).predict(pd.DataFrame({"x": tenths})).tolist() == expected


@pytest.mark.parametrize("name", ["years.csv", "durations.csv"])
def test_a_model_of_version_2_still_takes_59_for_2059_and_p3d_for_a_gap(opened, name):
    answers = predict(opened(TIMES / f"{name}.json"), TIMES / name)
    assert answers["prediction"].tolist() == PREDICTIONS[name] and not answers.attrs["notes"]


@pytest.mark.parametrize("name", ["model.json", "card.txt"])
def test_a_model_of_version_2_keeps_its_units_markers_and_decimal_mark(opened, name):
    folder = TABLES.with_name("notation_v2")
    model, expected = opened(folder / name), json.loads((folder / "probabilities.json").read_text())
    by_command = predict(model, folder / "table.csv")["probability_a"]
    by_estimator = load_model(model).predict_proba(pd.read_csv(folder / "table.csv", sep=";"))[:, 0]
    np.testing.assert_allclose([by_command, by_estimator], [expected] * 2, atol=1e-6)


def test_zones_that_version_2_misread_get_a_note(opened):
    """It dropped JST and MSK, and applied CET+01:00 twice."""
    model, rows = opened(TIMES / "zones.csv.json"), pd.read_csv(TIMES / "zones.csv")
    (note,) = predict(model, TIMES / "zones.csv").attrs["notes"]
    assert "'2024-01-06 00:00 JST'" in note and "fit it again" in note
    as_learned = rows["x"].str.replace("JST|MSK", "UTC", regex=True).str.replace("CET+01:00", "+02:00")
    answers = predict(model, rows.assign(x=as_learned))
    assert answers["prediction"].tolist() == PREDICTIONS["zones.csv"] and not answers.attrs["notes"]


def test_a_date_format_that_version_2_passed_over_gets_a_note(opened):
    model = opened(TIMES / "dates.arff.json")
    (note,) = predict(model, TIMES / "dates.arff").attrs["notes"]
    assert "had the day first in training" in note
    as_text = pd.read_csv(TIMES / "dates.arff", skiprows=4, names=["x", "y"])
    assert predict(model, as_text)["prediction"].tolist() == PREDICTIONS["dates.arff"]
