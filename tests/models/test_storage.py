"""A loaded model is the saved one, and a bad file is refused before a kernel sees it."""

import base64
import copy
import dataclasses
import functools
import hashlib
import json
import random
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from awkward_models import awkward_card, thinned

import selearn
from selearn import InputError, load_model
from selearn.models.explaining import Explainer
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.arrays import pack
from selearn.models.storage.model_file import read_model, save_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models_v1"
VERSION_1 = json.loads((FIXTURES.parent / "models_v1_answers.json").read_text())
FIXTURES_2 = FIXTURES.with_name("models_v2")
VERSION_2 = json.loads((FIXTURES.parent / "models_v2_answers.json").read_text())
ESTIMATORS = {
    "id3": lambda: selearn.ID3Classifier(max_depth=2),
    "c45": lambda: selearn.C45Classifier(criterion="gini"),
    "forest": lambda: selearn.RandomForestClassifier(n_estimators=3, random_state=1, oob_score=True),
    "bagged SE-trees": lambda: selearn.BaggingClassifier(
        selearn.SETreeClassifier(max_length=2), n_estimators=2, random_state=1
    ),
    "tiers": lambda: selearn.SETreeClassifier(max_length=2, resolution="most_specific"),
    "partial": lambda: selearn.SETreeClassifier(max_nodes=20),
    "sets": lambda: selearn.C45Classifier(category_split="binary", max_depth=4),
    "j48": selearn.J48Classifier,
    "bagged j48": lambda: selearn.BaggingClassifier(selearn.J48Classifier(), n_estimators=2, random_state=1),
    "class weights": lambda: selearn.C45Classifier(class_weight={3: 0.3, 7: 1.7}),
    "known sets": lambda: selearn.SETreeClassifier(
        max_length=2, knowledge=["colour not in {red, blue} and größe > 1 -> 3"], time_limit=float("inf")
    ),
    "tuned": lambda: selearn.SETreeClassifierCV(max_rules=5),
    "full": selearn.SETreeClassifierCV,
}


def made_up(seed, rows=60):
    draw = np.random.default_rng(seed)
    size = np.where(draw.random(rows) < 0.1, np.nan, draw.normal(size=rows).round(2))
    colour = draw.choice(np.array(["red", "blue", None, f"new{seed}"]), rows)
    X = pd.DataFrame({"größe": size, "colour": colour, "tame": draw.random(rows) < 0.5})
    return X, np.where(draw.random(rows) < 0.2, 9, np.where((size > 0) ^ (colour == "red"), 3, 7))


def assert_same(one, other):
    if dataclasses.is_dataclass(one):
        assert type(one) is type(other)
        for field in dataclasses.fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    elif isinstance(one, np.ndarray):
        for name in one.dtype.names or [...]:
            np.testing.assert_array_equal(one[name], other[name])
    else:
        assert one == other


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_loaded_model_is_the_fitted_one(path, name):
    fitted, new = ESTIMATORS[name]().fit(*made_up(0)), made_up(1)[0]
    fitted.save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)  # strict JSON has no Infinity or NaN
    loaded = load_model(path)
    assert repr(loaded) == repr(fitted)
    assert_same(fitted.model_, loaded.model_)
    np.testing.assert_array_equal(loaded.predict_proba(new.iloc[:, ::-1]), fitted.predict_proba(new))
    np.testing.assert_array_equal(loaded.predict(new), fitted.predict(new), strict=True)
    assert loaded.rules_.to_frame().equals(fitted.rules_.to_frame())


@pytest.mark.parametrize("labels", [[True, False], ["1", "01"], [1.0, 2.0], [2**60, -1]])
def test_labels_keep_their_type_and_arrays_get_no_names(path, labels):
    selearn.C45Classifier().fit([[0], [1]], labels).save(path)
    loaded = load_model(path)
    assert [(type(label), label) for label in loaded.predict([[0], [1]]).tolist()] == [
        (type(x), x) for x in labels
    ]
    assert not hasattr(loaded, "feature_names_in_")


def test_a_users_function_is_refused_and_the_earlier_file_kept(path):
    earlier = (FIXTURES / "tree.json").read_text()
    path.write_text(earlier)
    model = selearn.SETreeClassifier(max_length=2, resolution=lambda rules: rules[0].prediction)
    with pytest.raises(InputError, match="your function cannot be saved"):
        model.fit(*made_up(0)).save(path)
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("model.json", earlier)]


@pytest.mark.parametrize("name", ["tree", "forest", "se_tree", "se_tree_cv"])
def test_files_of_version_1_still_load(name):
    """They were fitted to: yes if the colour is red and the size is above 5."""
    rows = pd.DataFrame({"size": [9, 1, 9], "colour": ["red", "red", "blue"]})
    assert load_model(FIXTURES / f"{name}.json").predict(rows).tolist() == ["yes", "no", "no"]


@pytest.mark.parametrize("name", VERSION_1["answers"])
def test_files_of_version_1_give_the_answers_that_they_gave(path, name):
    """The files and the answers come from selearn 0.1.0."""
    loaded, expected = load_model(FIXTURES / f"{name}.json"), VERSION_1["answers"][name]
    loaded.save(path)
    assert json.loads(path.read_text())["version"] == 3
    for model in (loaded, load_model(path)):
        rows = pd.DataFrame(VERSION_1["rows"])[list(model.feature_names_in_)]
        assert model.predict(rows).tolist() == expected["predictions"]
        # Only the last digit of `exp` may differ between processors.
        tolerance = 1e-14 if name in ("fitted", "few_rules", "se_tree_cv") else 0
        np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], rtol=tolerance)


@pytest.mark.parametrize("name", VERSION_2["answers"])
def test_files_of_version_2_and_cards_of_version_1_give_the_answers_that_they_gave(path, name):
    """The files and the answers come from selearn 0.2.0."""
    load_model(FIXTURES_2 / name).save(path)
    expected = VERSION_2["answers"][name]
    for model in (FIXTURES_2 / name, path):
        answers = selearn.predict(model, pd.DataFrame(VERSION_2["rows"]))
        assert answers.pop("prediction").tolist() == expected["predictions"]
        np.testing.assert_allclose(answers, expected["probabilities"], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "positive"),
    [("threshold.json", 0), ("scorecard.json", 0), ("scorecard.txt", 0), ("cut_off.txt", 1)],
)
def test_an_older_file_keeps_the_positive_class_that_it_named(name, positive):
    assert read_model(FIXTURES_2 / name).positive == positive


@pytest.mark.parametrize(
    "older", [FIXTURES / "tree.json", FIXTURES_2 / "forest.json", FIXTURES_2 / "se_tree_cv.txt"]
)
def test_the_positive_class_of_an_older_file_is_not_guessed(older):
    rows = pd.DataFrame(VERSION_2["rows"]).assign(y=["yes"] * 5 + ["no"])
    assert selearn.evaluate(older, rows, "y").positive is None
    with pytest.raises(InputError, match="Name it with `positive`"):
        selearn.evaluate(older, rows, "y", threshold=0.3)
    assert selearn.evaluate(older, rows, "y", threshold=0.3, positive="yes").positive == 1


@pytest.mark.parametrize("name", ["forest", "shallow_forest", "bagging"])
def test_an_ensemble_of_version_1_says_how_it_was_grown(name):
    settings = load_model(FIXTURES / f"{name}.json").get_params()
    assert [settings[key] for key in ("voting", "category_split", "sampling")] == [
        "hard",
        "multiway",
        "plain",
    ]


def test_a_fitted_rule_set_of_version_1_keeps_its_tree_for_another_resolution():
    rows = pd.DataFrame(VERSION_1["rows"])
    changed = load_model(FIXTURES / "fitted.json").set_params(resolution="most_general")
    assert changed.predict_proba(rows).tolist() == VERSION_1["answers"]["most_general"]["probabilities"]


def test_saving_replaces_only_a_model_and_keeps_its_mode(path):
    model = selearn.C45Classifier().fit([[0], [1]], [0, 1])
    path.write_text('note\n"selearn model"\n')
    with pytest.raises(InputError, match="not a model file"):
        model.save(path)
    assert path.read_text().startswith("note")
    path.write_text((FIXTURES / "tree.json").read_text())
    path.chmod(0o640)
    mode = path.stat().st_mode
    model.save(path)
    assert path.stat().st_mode == mode and load_model(path).n_features_in_ == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: text[:-9], "cut short"),
        (lambda text: "", "empty"),
        (lambda text: text.replace('"red"', '"rose"'), "edited"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "newer format version 4"),
        (lambda text: "a,b\n1,2\n", "not a model file"),
        (lambda text: text[:100] + '":' + "[" * 10**5, "cut short or damaged"),
    ],
)
def test_refusals_give_the_reason(path, change, reason):
    path.write_text(change((FIXTURES / "tree.json").read_text()))
    with pytest.raises(InputError, match=reason):
        load_model(path)


def test_a_file_laid_out_anew_is_not_an_edit(path):
    path.write_text(json.dumps(json.loads((FIXTURES / "tree.json").read_text()), indent=2), newline="\r\n")
    assert_same(read_model(path).model, read_model(FIXTURES / "tree.json").model)


def write_with_checksum(path, file):
    digest = hashlib.sha256(json.dumps(file["content"], separators=(",", ":")).encode()).hexdigest()
    path.write_text(json.dumps(file | {"sha256": digest}))


def unpacked(record):
    return np.frombuffer(zlib.decompress(base64.b64decode(record["data"])), record["type"]).reshape(
        record["shape"]
    )


@pytest.mark.parametrize(
    ("name", "array", "value", "reason"),
    [
        ("tree", "parent", 4, "before its parent"),
        ("tree", "parent", -1, "before its parent"),
        ("tree", "column", 2, "column has a value outside"),
        ("tree", "label", -1, "label has a value outside"),
        ("tree", "branch", 70, "branch has no value"),
        ("se_tree", "members", 99, "members has a value outside"),
        ("se_tree", "prediction", 2, "prediction has a value outside"),
        ("se_tree", "length", 0, "members has the wrong shape"),
        ("se_tree", "value", 50, "does not suit its column"),
        ("se_tree", "weight", np.nan, "not a finite number"),
    ],
)
def test_indices_are_checked_even_under_a_right_checksum(path, name, array, value, reason):
    file = json.loads((FIXTURES / f"{name}.json").read_text())
    model = file["content"]["model"]
    values = unpacked(model[array]).copy()
    values[-1] = value
    model[array] = pack(values)
    write_with_checksum(path, file)
    with pytest.raises(InputError, match=reason):
        read_model(path)


def test_an_array_past_the_limit_is_not_unpacked(path):
    file = json.loads((FIXTURES / "tree.json").read_text())
    file["content"]["model"]["parent"]["shape"] = [10**12]
    write_with_checksum(path, file)
    with pytest.raises(InputError, match="unpacked model"):
        read_model(path)


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize(
    ("name", "place", "value", "reason"),
    [
        ("sets", ["threshold"], 99, "a set that it does not hold"),
        ("sets", ["threshold"], 0.5, "a set that it does not hold"),
        ("sets", ["kind"], 1, "does not suit its column's kind"),
        ("sets", ["sets", "codes"], 99, "codes has a value outside"),
        ("sets", ["sets", "codes"], 1, "out of order"),
        ("sets", ["column"], 2, "a set does not suit its column"),
        ("j48", ["counts"], -0.5, "no count"),
        ("j48", ["counts"], np.inf, "no count"),
    ],
)
def test_the_parts_new_in_version_2_are_checked(path, name, place, value, reason):
    X = pd.DataFrame({"town": np.repeat(list("abcdefgh"), 20), "x": 0.0, "tame": True})
    ESTIMATORS[name]().fit(X, X.town.isin(list("cdgh"))).save(path)
    file = json.loads(path.read_text())
    record = functools.reduce(dict.get, place, file["content"]["model"])
    record.update(pack(np.full(record["shape"], value)))
    write_with_checksum(path, file)
    with pytest.raises(InputError, match=reason):
        read_model(path)


def save_with_extras(path, name):
    """A scorecard, or the full model, with a threshold and a noise matrix."""
    file = awkward_card() if name == "card" else full_model()
    model = dataclasses.replace(file.model, noise_matrix=np.array([[0.9, 0.1], [0.2, 0.8]]))
    save_model(path=path, **file._replace(model=model, operating_point=OperatingPoint(1, 0.25))._asdict())


@functools.cache
def full_model():
    X, y = made_up(0, 200)
    return thinned(selearn.SETreeClassifierCV().fit(X, y == 3)._model_file(), 10)


@pytest.mark.parametrize("name", ["card", "full"])
def test_the_threshold_and_the_noise_matrix_are_kept(path, name):
    save_with_extras(path, name)
    file = read_model(path)
    assert file.operating_point == OperatingPoint(1, 0.25) and file.model.noise_matrix[1, 0] == 0.2


@pytest.mark.parametrize(
    ("name", "place", "value", "reason"),
    [
        ("full", "model column", 3, "column has a value outside"),
        ("full", "model first", 10**6, "no room for its branches"),
        ("full", "model branches", 60_000, "leaves its tree"),
        ("full", "model threshold", 250, "no room|does not suit its column"),
        ("full", "model depths", 0, "depth"),
        ("full", "model classes", 2, "classes has a value outside"),
        ("full", "model n_nodes", 0, "n_nodes has a value outside"),
        ("full", "model edges", 0.5, "bins do not suit"),
        ("full", "model score_bits", 0x7FC00000, "not a finite number"),
        ("full", "model score_bits", 1, "do not form trees"),
        ("full", "model bias", np.inf, "not a finite number"),
        ("card", "model weight", 0.5, "not whole"),
        ("card", "model prediction", 1, "another class"),
        ("card", "model voting bias", np.nan, "not whole"),
        ("card", "model voting totals", 0, "table of totals"),
        ("card", "model voting rows", 0, "table of totals"),
        ("card", "model voting scale", -1.0, "out of range"),
        ("card", "model voting positive", 2, "positive class"),
        ("card", "operating_point positive", -1, "positive class"),
        ("card", "operating_point threshold", 1.5, "not a probability"),
        ("full", "positive", 2, "positive class"),
        ("full", "training_rows", [{"bits": "?"}], "wrong form"),
        ("card", "noise_matrix", [[1.0]], "noise matrix"),
        ("card", "noise_matrix", [[2, -1], [0, 1]], "noise matrix"),
    ],
)
def test_the_records_of_weighted_models_are_checked(path, name, place, value, reason):
    save_with_extras(path, name)
    file, (*keys, last) = json.loads(path.read_text()), place.split()
    holder = functools.reduce(dict.get, keys, file["content"])
    holder[last] = pack(np.full(holder[last]["shape"], value)) if isinstance(holder[last], dict) else value
    write_with_checksum(path, file)
    with pytest.raises(InputError, match=reason):
        read_model(path)


@pytest.mark.parametrize(
    "name", ["tree", "forest", "se_tree", "se_tree_cv", "sets", "known sets", "j48", "card", "full"]
)
def test_fuzzed_files_are_refused_or_work(path, name):
    source = FIXTURES / f"{name}.json"
    if name in ("card", "full"):
        save_with_extras(source := path, name)
    elif not source.exists():
        ESTIMATORS[name]().fit(*made_up(0, 200)).save(source := path)
    original, draw, loaded = json.loads(source.read_text()), random.Random(0), 0
    for _ in range(300):
        file = copy.deepcopy(original)
        holder, key = draw.choice(list(places(file["content"])))
        if isinstance(holder, dict) and "data" in holder and draw.random() < 0.8:
            values = unpacked(holder).astype(float if holder["type"] == "float64" else int)
            values.flat[draw.randrange(values.size)] = draw.choice([-1, 0, 1, 2, 3, 64, 2**31, -(2**40)])
            holder.update(pack(values))
        elif draw.random() < 0.2:
            del holder[key]
        else:
            holder[key] = draw.choice([None, -1, 10**30, 0.5, True, "", "tree", [], {}, [[]], ["a"]])
        write_with_checksum(path, file)
        try:
            model = load_model(path).model_
        except InputError:
            continue
        loaded += 1
        rows = np.repeat([[0.0], [1], [2], [9]], len(model.schema.columns), axis=1)
        assert set(model.predict(rows)) <= set(range(len(model.schema.classes)))
        assert np.isfinite(model.predict_proba(rows)).all()
        assert all(model.as_rules().texts())
        assert name != "full" or all(Explainer(model).explain(rows, model.predict(rows)))
    assert 0 < loaded < 200
