"""Judging a model, and setting its threshold, on the command line and in Python."""

import functools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import MARKUP, Parsed, needs_browser, opened_safely
from sklearn.metrics import log_loss, roc_auc_score
from table_commands import classes, command, fit, noisy_table, predict, write

import selearn

SHALLOW = "--set max_depth=2"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def claims(rows=1500, seed=0):
    """A rare class that is never the likelier one, although `risk` tells much about it."""
    draw = np.random.default_rng(seed)
    risk = draw.integers(0, 4, rows)
    is_claim = draw.random(rows) < np.array([0.01, 0.02, 0.05, 0.3])[risk]
    return pd.DataFrame({"risk": risk, "y": np.where(is_claim, "claim", "none")})


def figure(printed, name):
    return float(re.search(rf"^{name} +([\d.]+)", printed, re.MULTILINE)[1])


def test_a_model_that_only_ranks_is_not_called_useless():
    done = fit(claims())
    assert re.search(r"Cross-validated error \(5 folds\): (\S+)%\. Majority guess: \1%\.\n", done.stdout)
    assert "no better" not in done.stdout and "ranks the rows better than chance" in done.stdout
    assert figure(done.stdout, "AUC") > 0.75 and figure(done.stdout, "lift in the top tenth") > 2.5
    assert "--miss-cost" in done.stderr


@pytest.mark.parametrize("labels", ["ab", "aaaaaaab", "abcde"])
def test_random_labels_are_no_better_than_the_guess(labels):
    for seed in range(3):
        draw = np.random.default_rng(seed)
        assert (
            "no better than that guess"
            in fit({"x": draw.random(300), "y": draw.choice([*labels], 300)}).stdout
        )


@pytest.mark.parametrize("learner", ["tree", "forest", "se_tree_cv"])
def test_the_threshold_is_saved_and_used_everywhere(learner):
    table, new = claims(), pd.DataFrame({"risk": [0, 3]})
    printed = fit(table, learner, "--miss-cost 7 --folds 2").stdout
    assert "'claim' if its probability is 0.125 or more" in printed
    assert float(re.search(r"^claim +\d+ +(\S+)%", printed, re.MULTILINE)[1]) > 60
    selearn.load_model("m.json").save("m.json")
    model = selearn.load_model("m.json")
    assert model.threshold_ == 0.125
    assert classes(new) == list(model.predict(new)) == ["none", "claim"]
    assert list(selearn.predict(model, new)["prediction"]) == ["none", "claim"]
    assert classes(new, "--threshold 0.9") == ["none", "none"]
    error = 1 - model.score(table[["risk"]], table["y"])
    assert f"(1,500 rows): {error:.1%}." in command("evaluate m.json train.csv").stdout
    assert model.fit(table[["risk"]], table["y"]).threshold_ is None


def test_the_positive_class_may_be_the_common_one():
    fit(claims().replace({"claim": 1, "none": 0}), options="--positive 0 --threshold 0.9")
    assert classes({"risk": [0, 3]}) == ["0", "1"]


@pytest.mark.parametrize("learner", ["tree", "forest", "se_tree", "se_tree_cv"])
@pytest.mark.parametrize(("options", "positive"), [("", "claim"), ("--positive none", "none")])
def test_every_model_remembers_its_positive_class(learner, options, positive):
    fit(table := claims(300), learner, f"--folds 0 {options}")
    write("test.csv", pd.concat([table[table["y"] == positive][:9], table[table["y"] != positive][:3]]))
    selearn.load_model("m.json").save("again.json")
    models = ["m.json", "again.json"]
    if learner == "se_tree_cv":
        write("card.txt", command("rules m.json --format text").stdout)
        models.append("card.txt")
    for model in models:
        printed = command(f"evaluate {model} test.csv --threshold 0.3").stdout
        assert f"predicted '{positive}' if its probability is 0.3" in printed
        answers = selearn.predict(model, "test.csv", threshold=0.3)
        assert (answers["prediction"] == positive).equals(answers[f"probability_{positive}"] >= 0.3)


@pytest.mark.parametrize(
    ("model", "positive"),
    [
        (selearn.C45Classifier(class_weight={"claim": 50, "none": 1}), "claim"),
        (selearn.SETreeClassifier(), "claim"),
        (selearn.SETreeClassifierCV(positive="none"), "none"),
    ],
)
def test_an_estimator_remembers_its_positive_class(model, positive):
    table = claims(300)
    model.fit(table[["risk"]], table["y"]).save("m.json")
    test = pd.concat([table[table["y"] == positive][:9], table[table["y"] != positive][:3]])
    for each in model, "m.json":
        scores = selearn.evaluate(each, test, "y", threshold=0.3)
        assert scores.classes[scores.positive] == positive


@pytest.mark.parametrize("factor", [10, 10.5, 40])
def test_the_positive_class_is_the_rarer_by_rows_under_any_weights(factor):
    X, y = pd.DataFrame({"x": np.arange(200)}), np.where(np.arange(200) < 20, "yes", "no")
    weights = np.where(y == "yes", factor, 1)
    by_class = selearn.SETreeClassifierCV(max_rules=2, class_weight={"yes": factor, "no": 1}).fit(X, y)
    by_row = selearn.SETreeClassifierCV(max_rules=2).fit(X, y, weights)
    fitted = selearn.fit(X.assign(w=weights), y, weight="w", max_rules=2, folds=0)
    assert by_class.model_.positive == by_row.model_.positive == fitted.model.positive == 1


def random_labels(rows=100, seed=2):
    """So many columns that a card finds rules, which hold on these rows alone."""
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(draw.normal(size=(rows, 150))).add_prefix("x")
    return table.assign(town=draw.choice(["Bath", "York"], rows), y=draw.choice(["no", "yes"], rows))


@functools.cache
def card_of_random_labels():
    return selearn.fit(random_labels(), "y", max_conditions=10, folds=0)


AGAIN = {
    "as they were": lambda rows: rows,
    "reordered": lambda rows: rows.iloc[::-1, ::-1],
    "saved with fewer digits": lambda rows: rows.to_csv(index=False, float_format="%.4f", sep=";"),
    "some": lambda rows: rows[40:90],
    "with new rows": lambda rows: pd.concat([rows, random_labels(seed=1)]),
    "with a new column": lambda rows: rows.assign(more=np.arange(len(rows)) % 7),
}


@pytest.mark.parametrize("change", AGAIN)
def test_a_cards_own_training_rows_give_no_verdict(change):
    card = selearn.export_model(card_of_random_labels(), "text")
    write("card.txt", card.replace("\n\nPredict", "\n  +1  x0 > 1\n\nPredict"))
    write("again.csv", AGAIN[change](random_labels()))
    fitted = selearn.fit("again.csv", "y", from_card="card.txt", folds=2, report="r.html")
    assert fitted.scores.verdict is selearn.evaluate("card.txt", "again.csv").verdict is None
    for text in repr(fitted), Path("r.html").read_text(), command("evaluate card.txt again.csv").stdout:
        assert "Error on rows that are not held out" in text
        assert not re.search("Cross-validated|Out of fold|Test error|better than", text)


def test_new_rows_give_a_verdict_and_the_next_card_knows_both_tables():
    card_of_random_labels().save("first.json")
    second = selearn.fit(random_labels(seed=1), "y", from_card="first.json", folds=2, test=random_labels())
    assert second.validation.verdict in ("no better", "unclear") and second.test.verdict is None
    for seed, expected in [(2, "found"), (1, "found"), (0, "none")]:
        assert selearn.evaluate(second, random_labels(seed=seed)).overlap == expected


def test_rules_of_unknown_origin_give_no_verdict_from_cross_validation():
    card, table = selearn.export_model(card_of_random_labels(), "text"), random_labels()
    write("card.txt", re.sub(r"Training rows:.*", "", card))
    rules = [str(rule) for rule in card_of_random_labels().rules]
    for start in {"from_card": "card.txt"}, {"set": {"start_rules": rules}}:
        fitted = selearn.fit(table, "y", folds=2, test=random_labels(seed=1), **start)
        assert fitted.validation.verdict is None and fitted.test.verdict is not None
        assert "may not be held out" in repr(fitted.validation)


def test_a_card_does_not_vouch_for_the_labels_that_it_was_learned_from():
    fitted = selearn.fit(random_labels(), "y", from_card=card_of_random_labels(), folds=2, suspects="s.csv")
    assert np.mean(fitted.review.prediction != fitted.review.labels) > 0.35 > fitted.scores.error


def test_the_card_of_an_estimator_knows_its_rows():
    table = random_labels()
    model = selearn.SETreeClassifierCV(max_conditions=4).fit(table.drop(columns="y"), table["y"])
    write("card.txt", model.export("text"))
    assert "that are not held out" in fit(table, "se_tree_cv", "--from card.txt --folds 2 --drop town").stdout


def test_the_training_file_is_no_test_file():
    assert "Error on rows that are not held out" in fit(random_labels(), options="--test train.csv").stdout


def test_evaluate_agrees_with_scikit_learn_and_with_fit_on_a_test_file():
    write("test.csv", test := claims(400, seed=1))
    printed = fit(claims(), options="--test test.csv").stdout
    probability = selearn.load_model("m.json").predict_proba(test[["risk"]])[:, 0]
    assert "Cross-validated" not in printed
    for text in printed, command("evaluate m.json test.csv").stdout:
        assert figure(text, "AUC") == round(roc_auc_score(test["y"] == "claim", probability), 3)
        assert figure(text, "log loss") == round(log_loss(test["y"] == "claim", probability), 3)
    alone = Path("m.json").read_bytes()
    assert "Cross-validated" in fit(claims(), options="--test test.csv --folds 2").stdout
    fit(claims())
    assert Path("m.json").read_bytes() == alone


def test_new_classes_are_errors_and_are_named():
    fit({"x": [1, 9] * 5, "y": ["low", "high"] * 5})
    write("test.csv", "x,y,w\n1,LOW,1\n9,high,1\n9,huge,6\n1,low,2\n5,,1\n")
    printed = command("evaluate m.json test.csv").stdout
    assert "'huge', so 1 row counts as an error" in printed and "1 row without a label" in printed
    assert "(4 rows): 25.0%" in printed
    assert "weighted): 60.0%" in command("evaluate m.json test.csv --weight w").stdout
    write("test.csv", "x,y\n1,odd\n")
    assert "(1 row): 100.0%" in command("evaluate m.json test.csv").stdout


def test_validation_by_time_never_learns_from_the_future():
    days = np.random.default_rng(0).permutation(600)
    dates = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    table = {"day": dates, "y": days // 100 % 2}  # each period contradicts the last
    assert figure(fit(table).stdout, "error") < 5
    printed = fit(table, options="--time day").stdout
    assert "Error on later rows (5 periods, 500 rows): 100.0%" in printed


def test_a_class_that_grows_commoner_with_time_is_no_skill():
    grows = np.random.default_rng(0).random(3000) < np.linspace(0, 0.45, 3000)
    printed = fit({"t": range(3000), "x": 1, "y": grows}, "majority", "--time t").stdout
    assert figure(printed, "AUC") > 0.6 and "no better than that guess" in printed


def test_groups_stay_apart_in_time_unless_they_are_known():
    table = noisy_table(120).assign(who=np.arange(120) % 6, t=np.arange(120) // 6)
    assert "pass --known-groups." in fit(table, options="--time t --group who", status=2).stderr
    assert "later rows" in fit(table, options="--time t --group who --known-groups").stdout


def test_ids_come_first_and_as_they_were_written():
    fit(noisy_table(), options="--folds 0")
    rows = predict("size,ref,colour,prediction\n9,007,red,=1+1\n", "--id ref --id prediction")
    assert list(rows[0].items())[:3] == [
        ("ref", "007"),
        ("prediction (file)", "'=1+1"),
        ("prediction", "hit"),
    ]
    assert "Did you mean 'ref'" in command("predict m.json new.csv --id reff", 2).stderr


def test_a_monotonic_direction_is_for_the_positive_class():
    table = claims(400)
    for direction, rises in ("up", True), ("down", False):
        fit(table, "se_tree_cv", f"--monotonic risk={direction} --folds 0")
        low, high = (float(row["probability_claim"]) for row in predict({"risk": [0, 3]}))
        assert (high > low) == rises


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--threshold 20", "--threshold: got 20.0"),
        ("--threshold nan", "above 0 and below 1"),
        ("--miss-cost 0", "--miss-cost: got 0.0"),
        ("--threshold 0.2 --miss-cost 3", "only one"),
        ("--positive hitt", "Did you mean 'hit'"),
        ("--target size --threshold 0.2", "--threshold needs two classes"),
        ("--time colour", "no date, time or number"),
        ("--time size --suspects s.csv", "--suspects needs every row"),
        ("--time size --folds 0", "1 or more"),
        ("--known-groups", "--time"),
        ("--test absent.csv", "--test: "),
        ("--test mine.html --report mine.html --overwrite", "input file"),
        ("--report mine.html", "pass --overwrite."),
        ("--report page.pdf", "end in .html"),
        ("--monotonic size=up", "--monotonic is for the learner se_tree_cv"),
        ("--learner se_tree_cv --monotonic size=left", "up or down"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, cause):
    write("mine.html", "<p>Mine</p>")
    assert cause in fit(noisy_table(), options=options, status=2).stderr
    assert sorted(map(str, Path().iterdir())) == ["mine.html", "train.csv"]
    assert Path("mine.html").read_text() == "<p>Mine</p>"


def test_python_returns_objects_and_prints_nothing(capfd):
    table, new = claims(), claims(300, seed=1).set_axis(range(900, 600, -1))
    fitted = selearn.fit(table[["risk"]], table["y"], learner="tree", threshold=0.2, test=new, folds=3)
    answers = selearn.predict(fitted, new, id="risk", explain=True)
    assert list(answers) == ["risk", "prediction", "probability_claim", "probability_none", "explanation"]
    error = (answers["prediction"] != new["y"]).mean()
    assert error == fitted.test.error == selearn.evaluate(fitted, new).error
    assert fitted.validation.rows == 1500 and fitted.scores.by_class.loc["claim", "recall"] > 0.6
    with pytest.raises(selearn.InputError, match=r"^miss_cost: [^-]*$"):
        selearn.evaluate(fitted, new, miss_cost=0)
    assert capfd.readouterr() == ("", "") and not list(Path().iterdir())


def test_python_takes_an_estimator_with_arrays():
    X, y = np.arange(40.0).reshape(20, 2), np.arange(20) > 6
    model = selearn.C45Classifier().fit(X, y)
    assert selearn.evaluate(model, X, y).error == 0
    assert selearn.predict(model, X)["prediction"].tolist() == y.tolist()
    with pytest.raises(selearn.InputError, match="Name it with `target`"):
        selearn.evaluate(model, X)


def test_a_report_is_replaced_only_while_it_is_as_written():
    fit(noisy_table(), options="--report r.html")
    fit(noisy_table(), options="--report r.html --folds 0")
    assert "was not validated" in Path("r.html").read_text()
    write("r.html", Path("r.html").read_text().replace("</h1>", ", for the board</h1>"))
    fit(noisy_table(), options="--report r.html", status=2)
    fit(noisy_table(), options="--report r.html --overwrite")
    assert "for the board" not in Path("r.html").read_text()


def test_a_report_tells_rules_that_recur_from_accidents():
    def similar_folds(table):
        fit(table, options=f"{SHALLOW} --report r.html")
        return [
            int(text[0])
            for text in Parsed(Path("r.html").read_text()).texts
            if re.fullmatch(r"\d of 5", text)
        ][1::2]

    assert set(similar_folds(noisy_table())) == {5}
    draw = np.random.default_rng(0)
    accidents = pd.DataFrame(draw.random((200, 30))).add_prefix("x").assign(y=draw.integers(0, 2, 200))
    assert np.mean(similar_folds(accidents)) < 2


@pytest.mark.parametrize("n_classes", [1, 2, 40])
def test_a_report_has_its_plots_for_any_number_of_classes(n_classes):
    fit(
        {"x": np.arange(400), "z": np.arange(400) % 50, "y": np.arange(400) % 50 % n_classes},
        options="--report r.html",
    )
    page = Path("r.html").read_text()
    assert page.count("<figure>") == (4 if n_classes > 1 else 0)
    assert not re.search(r"\b(nan|inf)\b", page)


def marked_table():
    table = noisy_table().replace({"red": MARKUP, "hit": MARKUP})
    return table.rename(columns={"size": f"size{MARKUP}", "y": f"y{MARKUP}"})


@needs_browser
def test_in_a_browser_the_report_requests_nothing_and_markup_stays_text(tmp_path):
    selearn.fit(marked_table(), 3, learner="tree", threshold=0.4, report="r.html")
    shown = opened_safely(Path("r.html").read_bytes(), tmp_path)
    assert {"svg", "polyline", "table"} <= shown.tags and "img" not in shown.tags
    assert sum(MARKUP in text for text in shown.texts) >= 10


def test_a_notebook_shows_tables_in_which_markup_stays_text():
    table = marked_table()
    fitted = selearn.fit(table, 3, "m.json", learner="tree", folds=2)
    config = {"problem": {"kind": "table", "data": table, "target": 3}, "seeds": 1, "folds": 2}
    results = selearn.run(config | {"learners": {MARKUP: {"kind": "tree"}}}, name="n", jobs=1, progress=False)
    for each in fitted, selearn.evaluate(fitted, table), results:
        shown = Parsed(each._repr_html_())
        assert "table" in shown.tags and not shown.tags & {"b", "img", "script"}
        assert MARKUP in shown.texts


def test_a_list_of_suspects_from_an_earlier_release_is_replaced_only_on_request():
    write("s.csv", "row,label,prediction,doubt,rules_against\n1,hit,miss,0.9,\n")
    fit(noisy_table(), options="--suspects s.csv", status=2)
    assert "Wrong labels" in fit(noisy_table(), options="--suspects s.csv --overwrite").stdout
    assert pd.read_csv("s.csv")["flagged"].dtype == bool


def test_a_card_is_shown_scored_and_taken_further():
    table = claims().assign(age=np.random.default_rng(1).integers(18, 80, 1500))
    fit(table, "se_tree_cv", "--max-conditions 1 --miss-cost 7 --folds 2 --report r.html")
    page = Parsed(Path("r.html").read_text()).texts
    assert any(text.startswith("Scorecard for 'claim'") for text in page)
    assert "From total points to probability" in page
    write("card.txt", command("rules m.json --format text").stdout)
    of_card, of_model = (selearn.evaluate(model, "train.csv") for model in ("card.txt", "m.json"))
    assert of_card.summary.equals(of_model.summary) and of_card.by_class.loc["claim", "recall"] > 0.6
    write("card.txt", Path("card.txt").read_text().replace("\n\nPredict", "\n  +1  age > 70\n\nPredict"))
    printed = fit(table, "se_tree_cv", "--from card.txt --folds 2").stdout
    assert "age > 70" in printed and "Error on rows that are not held out" in printed
