"""What a run says, and what it leaves in the Python session."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from made_up_runs import made_up_run

import selearn
from selearn.api.compare import compare
from selearn.errors import InputError, as_config_key
from selearn.report.tables.run_tables import label_columns
from selearn.report.units import fixed, places_for

ROWS = pd.DataFrame({"a": np.arange(40) % 7 / 2, "y": ["p"] * 24 + ["q"] * 12 + ["r"] * 4})


class Lazy:
    def fit(self, X, y):
        return self

    def predict(self, X):
        import lazily_imported

        return np.full(len(X), lazily_imported.CLASS)


class Interrupted(Lazy):
    def fit(self, X, y):
        raise KeyboardInterrupt


def run(out, problem=(), jobs=1, **config):
    usual = {"folds": 2, "seeds": 1, "learners": {"mine": Lazy()}}
    problem = {"kind": "table", "data": ROWS, "target": "y"} | dict(problem)
    return selearn.run(usual | {"problem": problem} | config, out, jobs=jobs)


@pytest.fixture
def module_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (path := tmp_path / "lazily_imported.py").write_text("CLASS = 0")
    yield path
    sys.modules.pop("lazily_imported", None)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edit_to_a_module_that_only_the_run_imported_takes_effect(tmp_path, module_file, jobs):
    assert run(tmp_path).summary.error[0] == pytest.approx(0.4)
    assert "lazily_imported" not in sys.modules
    module_file.write_text("CLASS = 1")
    assert run(tmp_path, jobs=jobs).summary.error[0] == pytest.approx(0.7)


def test_an_edit_to_a_module_that_the_user_imported_is_pointed_out(tmp_path, module_file, capsys):
    module = importlib.import_module("lazily_imported")
    module_file.write_text("CLASS = 1  # edited")
    assert run(tmp_path).summary.error[0] == pytest.approx(0.4)
    assert "lazily_imported.py has changed" in capsys.readouterr().err
    importlib.reload(module)
    assert run(tmp_path).summary.error[0] == pytest.approx(0.7)
    assert "has changed" not in capsys.readouterr().err


def test_ctrl_c_says_that_finished_trials_are_kept(tmp_path, capsys):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, learners={"mine": Interrupted()})
    assert "finished trials are kept" in capsys.readouterr().err


def test_a_metric_that_needs_an_argument_says_so(tmp_path):
    with pytest.raises(InputError, match=r"(?s)multiclass.*params: \{average: macro\}") as refusal:
        run(tmp_path, metrics=["sklearn.metrics.f1_score"])
    assert "better" not in str(refusal.value)


def test_a_librarys_name_leads_to_its_classifier(tmp_path):
    with pytest.raises(InputError, match=r"xgboost\.XGBClassifier"):
        compare(tmp_path / "rows.csv", "y", tmp_path, learners="xgboost")


def test_the_readers_messages_name_a_configs_keys(tmp_path):
    with pytest.raises(InputError, match="`group`") as refusal:
        run(tmp_path, {"group": "ward"})
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    ("key", "value", "worded"),
    [
        ("header", False, "`header: false`"),
        ("skip_rows", 1, "`skip_rows: 1`"),
        ("decimal", ",", "`decimal: ','`"),
    ],
)
def test_a_config_words_an_option_as_its_line(key, value, worded):
    assert as_config_key(key, value) == worded


def test_one_large_value_leaves_the_small_ones_their_digits():
    values = pd.Series([27.0, 0.031, 0.044])
    assert fixed(values, places_for(values)) == ["27.000", "0.031", "0.044"]
    assert places_for(pd.Series([270.0, 310.0])) == 1


def test_a_part_is_shown_without_its_folder_unless_that_tells_it_apart():
    kinds = ["pair", "/home/me/mine.py:nz", "/a/both.py:nz", "/b/both.py:nz"]
    shown = label_columns(made_up_run({"noise_kind": kinds}, seeds=1), pd.DataFrame({"noise_kind": kinds}))
    assert shown == [("noise_kind", ["pair", "mine.py:nz", *kinds[2:]])]
