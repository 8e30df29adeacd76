"""Explanations add up to a weighted model's scores, and say what decides where no rule votes."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from awkward_models import TOWN, awkward_card, awkward_table, scorecard_file
from scipy.special import softmax
from table_commands import command, records

import selearn
from selearn.models.explaining import Explainer
from selearn.models.explaining.sums import ColumnReasons
from selearn.models.storage.model_file import save_model


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def fitted(kind, n_classes):
    X, y = awkward_table(150, n_classes=n_classes)
    if kind == "card":
        save_model(path="card.json", **awkward_card(n_classes)._asdict())
        return selearn.load_model("card.json")
    if kind == "full":
        return selearn.SETreeClassifierCV().fit(X, y)
    return selearn.SETreeClassifier(
        resolution="fitted", max_length=2, max_thresholds=2, significance=0.05
    ).fit(X, y)


def numbers_in(text):
    """Those of the terms, the rest and the base, and then the total."""
    amounts = re.findall(r"(?:\(|the rest |base |total )([+-][\d.]+)", text.split("; not met")[0])
    return list(map(float, amounts))


@pytest.mark.parametrize("kind", ["full", "card", "weighted"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_explanations_add_up_to_the_scores(kind, n_classes):
    model, rows = fitted(kind, n_classes), awkward_table(25, seed=1)[0]
    probabilities, scale = model.predict_proba(rows), getattr(model.model_, "scale", 1)
    for i, text in enumerate(selearn.predict(model, rows, explain=True).explanation):
        votes = model.explain(rows[i : i + 1]).groupby("prediction").vote.sum()
        scores = scale * votes.reindex(model.classes_, fill_value=0)
        np.testing.assert_allclose(softmax(scores), probabilities[i], atol=1e-9)
        *terms, total = numbers_in(text)
        second, first = np.log(np.sort(probabilities[i])[-2:])
        assert sum(terms) == pytest.approx(total)
        assert scale * abs(total) == pytest.approx(first - second, abs=0.0051)


def naive_contributions(model, row, label):
    trees, bins, moved = model.trees, model.binning.bins(row[:, None])[:, 0].tolist(), np.zeros(len(row))
    for tree, root in enumerate(trees.node_starts[:-1]):
        node = root
        while True:
            first, column, last, threshold = trees.tests[node].item()
            entry = first + min(bins[column], last) + (bins[column] > threshold)
            child = root + int(trees.branches[trees.branch_starts[tree] + entry])
            if child == node:
                break
            moved[column] += (trees.scores[child] - trees.scores[node])[trees.classes[tree] == label].sum()
            node = child
    return moved


def test_each_column_gets_the_steps_that_its_tests_caused():
    estimator = fitted("full", 3)
    model, rows = estimator.model_, estimator._rows(awkward_table(4, seed=2)[0])
    found = ColumnReasons(model).contributions(rows, np.array([0, 1, 2, 2]), np.array([1, 2, 0, -1]))
    for row, moved, favoured, rival in zip(rows, found, [0, 1, 2, 2], [1, 2, 0, -1], strict=True):
        expected = naive_contributions(model, row, favoured) - naive_contributions(model, row, rival)
        np.testing.assert_allclose(moved, expected, atol=1e-5)


def test_the_column_that_decided_comes_first_with_the_rows_own_value():
    draw = np.random.default_rng(0)
    X = pd.DataFrame({"student": draw.choice(["Yes", "No"], 600), "balance": draw.integers(2000, size=600)})
    y = np.where(X.balance > 1850, "Yes", "No")
    model, row = selearn.SETreeClassifierCV().fit(X, y), pd.DataFrame({"student": ["No"], "balance": [1987]})
    lines = model.explain(row)
    assert lines.iloc[0][["rule", "prediction", "column", "value"]].tolist() == [
        "balance = 1987",
        "Yes",
        "balance",
        1987,
    ]
    assert lines.rule.iloc[-1] == "base" and lines.vote.iloc[-1] < 0 < lines.vote.sum()
    assert selearn.predict(model, row, explain=True).explanation[0].startswith("for Yes: balance = 1987 (+")
    against_no, against_yes = Explainer(model.model_).objections(
        model._rows(pd.concat([row, row])), np.arange(2)
    )
    assert re.fullmatch(r"balance = 1987 \(\+.*\) -> Yes", against_no) and "balance" not in against_yes


def test_values_are_shown_as_the_table_has_them():
    row = awkward_table(1, seed=3)[0].assign(
        day=pd.Timestamp("2024-01-05"),
        seen=pd.Timestamp("2024-01-05 06:07"),
        wait=pd.Timedelta("26h"),
        level=None,
    )
    shown = set(fitted("full", 2).explain(row.assign(**{TOWN: "Atlantis"})).rule)
    assert {"day = 2024-01-05", "seen = 2024-01-05 06:07:00", "wait = 1 days 02:00:00"} <= shown


def test_a_row_is_also_explained_by_a_common_rule_that_it_fails():
    X = pd.DataFrame({"balance": [10, 20, 30, 2000]})
    file = scorecard_file(X, ["No"] * 3 + ["Yes"], {"balance <= 1500 -> Yes": -6}, [0, 2])
    explainer, rows = Explainer(file.model), X.to_numpy(float)[2:]
    assert explainer.explain(rows, np.arange(2)) == [
        "for Yes: nothing; against: balance <= 1500 (-6); base +2; total -4 -> No",
        "no rule matches; for Yes: nothing; base +2; total +2 -> Yes; not met: balance <= 1500 (-6)",
    ]
    assert explainer.objections(rows, np.zeros(2, int)) == ["", "not met: balance <= 1500 (+6) -> Yes"]


@pytest.mark.parametrize("kind", ["full", "weighted"])
def test_every_listing_shows_the_weights_and_the_base(kind):
    model = fitted(kind, 2)
    rules = model.rules_
    model.save("m.json")
    base, weight = f"{rules.bias[1]:+.4g} for no", rules.weight[rules.leading()[0]]
    for text in (str(rules), repr(rules), model.export_rules()):
        assert base in text and f"{weight:+.4g}  " in text
    for style in ("table", "markdown", "dot"):
        text = " ".join(command(f"rules m.json --format {style} --top 3").stdout.split())
        assert base in text and f"{weight:.3g}" in text
    page = model._repr_mimebundle_()["text/html"]
    assert base in page and "<th>weight</th>" in page
    assert set(rules.to_frame().base_no) == {rules.bias[1]}
    first = records(command("rules m.json --format csv").stdout)[0]
    assert list(first)[:6] == ["rule", "prediction", "support", "confidence", "length", "weight"]
    assert float(first["base_no"]) == pytest.approx(rules.bias[1], abs=1e-6)


def test_a_notebook_shows_users_text_as_text():
    X = pd.DataFrame({"<b>x": ["<script>", "a"]})
    card = scorecard_file(X, ["<i>", "no"], {'"<b>x" = "<script>" -> "<i>"': 2}, [-1, 0]).model
    page = card._repr_html_()
    assert "&lt;script&gt;" in page and "probability" in page and not re.search("<(script|b|i)>", page)
    assert card.to_frame()[["points", "base"]].values.tolist() == [[2, -1]]


def bagged(member):
    return selearn.BaggingClassifier(member, n_estimators=3, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "colour", "start"),
    [
        (selearn.ID3Classifier(), "blue", "no rule matches; the tree has no branch for this value of colour"),
        (selearn.J48Classifier(), None, "colour is missing, so the tree shares the row: 75% to colour = red"),
        (bagged(selearn.J48Classifier()), None, "no rule matches; a value is missing, so each tree shares"),
        (bagged(selearn.ID3Classifier()), "blue", "no rule matches; each member's fallback votes"),
    ],
)
def test_a_row_that_meets_no_rule_is_told_what_decides(estimator, colour, start):
    X = pd.DataFrame({"colour": ["red"] * 30 + ["green"] * 10})
    estimator.fit(X, ["stop"] * 30 + ["go"] * 10)
    rows = pd.DataFrame({"colour": ["red", colour]})
    met, unmet = selearn.predict(estimator, rows, explain=True).explanation
    assert met.startswith("colour = red -> stop")
    assert unmet.startswith(start)
