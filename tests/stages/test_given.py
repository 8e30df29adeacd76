"""What learners and filters are told about the noise, and that the others are told nothing."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import selearn
from selearn.api.run import prepare
from selearn.errors import InputError
from selearn.experiment.storage.run_folder import load_run
from selearn.experiment.trials import learners
from selearn.report.tables.run_output import print_run

ALL = ["noise_rate", "noise_matrix", "trusted"]
TRUTH = np.repeat([1, 0, 2], [100, 60, 40])
ROWS = pd.DataFrame({"x": np.arange(200) + 0.5, "y": np.array(["a", "b", "c"])[TRUTH]})


class Witness(BaseEstimator):
    takes_frame = True
    seen: ClassVar[dict] = {}

    def __init__(self, name="it"):
        self.name = name

    def fit(self, X, y, noise_rate=None, noise_matrix=None, trusted=None, **others):
        assert not others
        rows = X.x.to_numpy().astype(int)
        fit = {"rows": rows, "y": y, "rate": noise_rate, "matrix": noise_matrix, "trusted": trusted}
        self.seen.setdefault(self.name, []).append(fit)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)

    def score(self, X, y):
        return 0


@pytest.fixture
def seen():
    yield Witness.seen
    Witness.seen.clear()


def witness(name="it", **keys):
    return {"estimator": Witness, "params": {"name": name}, **keys}


def run(tmp_path, learners, data=ROWS, problem=(), **config):
    problem = {"kind": "table", "data": data, "test_data": ROWS, "target": "y", **dict(problem)}
    config = {
        "problem": problem,
        "learners": learners,
        "seeds": 1,
        "noise": 0.3,
        "noise_kind": "flip",
    } | config
    return selearn.run(config, tmp_path, jobs=1, progress=False)


def counted(fit, rows=slice(None)):
    return pd.crosstab(TRUTH[fit["rows"]][rows], fit["y"][rows], normalize="index").to_numpy()


@pytest.mark.parametrize(
    ("noise", "matrix"),
    [
        ({"noise_kind": "flip"}, [[0.7, 0.15, 0.15], [0.15, 0.7, 0.15], [0.15, 0.15, 0.7]]),
        ({"noise_kind": "random"}, [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]),
        ({"noise_kind": "pair", "class_noise": {"c": 0.1}}, [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.1, 0, 0.9]]),
        ({"noise_kind": "to_majority"}, [[0.7, 0.3, 0], [0, 1, 0], [0, 0.3, 0.7]]),
        (
            {"noise_kind": "transition", "transition": {"rarest": {"commonest": 0.9, "commonest_2": 0.1}}},
            [[1, 0, 0], [0, 1, 0], [0.03, 0.27, 0.7]],
        ),
        ({"noise": 0}, np.eye(3)),
    ],
)
def test_the_matrix_is_the_one_that_drew_the_labels(noise, matrix, tmp_path, seen):
    run(tmp_path, {"it": witness(given=ALL)}, trusted_share=0.1, seeds=12, **noise)
    for fit in seen["it"]:
        assert fit["matrix"] == pytest.approx(np.array(matrix))
        assert fit["rate"] == (fit["y"] != TRUTH[fit["rows"]])[~fit["trusted"]].mean()
    together = {key: np.concatenate([fit[key] for fit in seen["it"]]) for key in ("rows", "y", "trusted")}
    assert counted(together, ~together["trusted"]) == pytest.approx(np.array(matrix), abs=0.05)


def thin_out(X, y, rng):
    return X.x % 3 > 1


@pytest.mark.parametrize("case", ["instance", "filtered", "real"])
def test_where_no_matrix_drew_the_labels_it_is_counted(case, tmp_path, seen):
    learner = witness(given=ALL[:2], filter=thin_out if case == "filtered" else None)
    config = {"noise_kind": "instance"} if case == "instance" else {}
    if case == "real":
        config = {"data": ROWS.assign(y=np.roll(ROWS.y, 9), z=ROWS.y), "problem": {"clean_target": "z"}}
        config["problem"]["test_data"] = config["data"]
    run(tmp_path, {"it": learner}, **config)
    (fit,) = seen["it"]
    assert fit["matrix"] == pytest.approx(counted(fit))
    assert fit["rate"] == (fit["y"] != TRUTH[fit["rows"]]).mean()


def test_the_matrix_has_only_the_classes_that_the_part_sees(tmp_path, seen):
    noise = {
        "noise_kind": "transition",
        "transition": {"a": {"c": 1}, "b": {"c": 1}},
        "class_noise": {"a": 1},
    }
    run(tmp_path, {"it": witness(given="noise_matrix")}, **noise)
    assert seen["it"][0]["matrix"] == pytest.approx(np.array([[0.7, 0.3], [0, 1]]))


def test_clean_rows_that_a_part_does_not_know_count_in_what_it_is_told(tmp_path, seen):
    run(tmp_path, {"it": witness(given=ALL[:2])}, noise=1, noise_kind="pair", trusted_share=0.5)
    (fit,) = seen["it"]
    assert fit["rate"] == 0.5 and fit["matrix"] == pytest.approx(counted(fit))


def test_the_trusted_rows_are_clean_and_the_same_for_every_learner_and_noise(tmp_path, seen):
    both = {name: witness(name, given=["trusted"]) for name in ("one", "two")}
    run(tmp_path, both, noise=[0, 0.4, 1], noise_kind=["flip", "borderline"], trusted_share=0.1)
    fits = seen["one"] + seen["two"]
    (rows,) = {frozenset(fit["rows"][fit["trusted"]]) for fit in fits}
    assert len(fits) == 10 and len(rows) == 20
    assert all((fit["y"] == TRUTH[fit["rows"]])[fit["trusted"]].all() for fit in fits)


def test_a_part_gets_only_what_it_was_given(tmp_path, seen, monkeypatch):
    heard, fitted, fit_model = [], [], learners.fit_model
    monkeypatch.setattr(learners, "fit_model", lambda *given: fitted.append(given) or fit_model(*given))

    def listener(X, y, rng, trusted=None, **others):
        heard.append({*others, *["trusted"] * (trusted is not None)})
        return X.x > 50

    results = run(
        tmp_path,
        {
            "told": witness("told", given=ALL, filter=listener),
            "rate": witness("rate", given=["noise_rate"]),
            "plain": witness("plain"),
            "after": witness("after", filter={"kind": listener, "given": ALL}),
            "tree": {"kind": "tree"},
        },
        trusted_share=0.2,
    )
    got = {
        name: [key for key in ("rate", "matrix", "trusted") if fit[key] is not None]
        for name, (fit,) in seen.items()
    }
    assert got == {"told": ["rate", "matrix", "trusted"], "rate": ["rate"], "plain": [], "after": []}
    assert heard == [set(), set(ALL)]
    assert fitted[0][1].trusted is None
    # Only the filter that was told spares the trusted rows.
    assert seen["told"][0]["rows"].min() == 50 and seen["after"][0]["rows"].min() < 50
    assert load_run(results.folder).told == {"told": ALL, "rate": ["noise_rate"], "after": ALL}
    assert results.run.marked(["tree", "rate"]) == (
        ["tree", "rate†"],
        "† Told more than the noisy labels: rate (noise rate).",
    )


def test_a_row_that_an_untold_filter_relabels_loses_its_mark(tmp_path, seen):
    def relabel(X, y, rng):
        return X.x > 0, y.mask(X.x < 50, "c")

    run(tmp_path, {"it": witness(given=ALL, filter=relabel)}, trusted_share=0.3)
    (fit,) = seen["it"]
    assert fit["trusted"].any() and (fit["y"] == TRUTH[fit["rows"]])[fit["trusted"]].all()


def test_a_part_that_gets_a_tables_own_marks_counts_as_told(tmp_path, seen):
    all_three = {"it": witness(), "tree": {"kind": "tree"}, "enn": {"kind": "tree", "filter": "enn"}}
    results = run(tmp_path, all_three, ROWS.assign(ok=ROWS.x % 10 < 1), {"trusted": "ok"}, trusted_share=0.3)
    assert results.run.told == {"it": ["trusted"], "enn": ["trusted"]}
    assert seen["it"][0]["trusted"].sum() == 20


def test_it_passes_through_a_search_and_a_pipeline(tmp_path, seen):
    search = GridSearchCV(make_pipeline(FunctionTransformer(), Witness()), {}, cv=2)
    run(tmp_path, {"it": {"estimator": search, "given": ALL}}, trusted_share=0.1)
    assert [fit["rate"] for fit in seen["it"]] == [0.3] * 3
    assert all(fit["matrix"].shape == (3, 3) and len(fit["trusted"]) == len(fit["y"]) for fit in seen["it"])


def test_the_self_tuning_learner_takes_it_as_its_label_noise(tmp_path, monkeypatch):
    fitted, fit_model = [], learners.fit_model
    monkeypatch.setattr(learners, "fit_model", lambda *given: fitted.append(given) or fit_model(*given))
    swept = {"kind": "se_tree_cv", "given": [[], ["noise_rate"], ALL]}
    run(tmp_path, {"it": swept}, ROWS[::2], trusted_share=0.1, noise=0.2)
    (plain, _, _), (by_rate, _, _), (by_matrix, _, _) = fitted
    assert plain.label_noise is None and by_rate.label_noise == 0.18
    assert np.diag(by_matrix.label_noise) == pytest.approx(0.8)
    assert [table.trusted is not None for _, table, _ in fitted] == [False, False, True]


def test_what_is_given_and_the_trusted_share_are_in_the_key(tmp_path):
    def key(given=ALL, share=0.1, **of_filter):
        learner = {"kind": "se_tree_cv", "given": given, "filter": {"kind": "suspects", **of_filter}}
        problem = {"kind": "table", "data": ROWS, "target": "y"}
        config = {"problem": problem, "learners": {"it": learner}, "trusted_share": share}
        return prepare(config, tmp_path, {}).plan.cells["key"][0]

    assert key() == key(ALL[::-1])
    assert len({key(), key(ALL[1:]), key(share=0.2), key(remove=0.1), key(remove=0.2)}) == 5


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ({"kind": "tree", "given": ["noise_rate"]}, "it.given: tree has no use for the noise rate"),
        ({"estimator": "sklearn.svm.SVC", "given": ["noise_rate"]}, "it.given: .*cannot take noise_rate"),
        ({"estimator": "sklearn.ensemble.BaggingClassifier", "given": ["noise_rate"]}, "cannot take"),
        (witness(given=["noise_level"]), "cannot be given.*noise_rate"),
        (witness(given=["trusted"]), "trusted_share: .*no row is"),
        ({"kind": "se_tree_cv", "label_noise": 0.1, "given": ["noise_rate"]}, "place of `label_noise`"),
        (witness(filter={"kind": "enn", "given": ["noise_rate"]}), "filter.given: enn has no use"),
        (
            witness(filter={"kind": thin_out, "given": ["noise_rate"]}),
            "filter.given: .*no parameter noise_rate",
        ),
    ],
)
def test_what_a_part_cannot_take_is_refused_before_any_work(learner, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(tmp_path, {"it": learner})
    assert not list(tmp_path.iterdir())


def test_tables_the_terminal_and_the_report_mark_who_was_told(tmp_path, seen, capsys):
    results = run(tmp_path, {"forward": witness(given=["noise_matrix"]), "tree": {"kind": "tree"}})
    print_run(results.run, results.analysis)
    footnote = "† Told more than the noisy labels: forward (noise matrix)."
    tables = (results.folder / "tables.md").read_text(encoding="utf-8")
    for text in (capsys.readouterr().out, tables, results._repr_html_()):
        assert "forward†" in text and "tree†" not in text and footnote in " ".join(text.split())
    assert "Against forward†" in tables
