"""fit, predict, rules and compare, as a user runs them."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_commands import classes, command, fit, noisy_table, predict, records, write

import selearn


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_model_from_python_serves_the_commands():
    X = pd.DataFrame({"flag": [True, False, True], "code": pd.Categorical([1, 1, 2])})
    selearn.C45Classifier().fit(X, [3, 7, 9]).save("m.json")
    assert classes("code,flag\n1,TRUE\n1,false\n2.0,True\n") == ["3", "7", "9"]
    assert predict("code,flag\n") == []


def test_a_model_from_the_command_reads_categories_alike_in_python():
    fit({"colour": ["red", "blue", "blue", "?"] * 3, "y": ["hot", "cold", "cold", "none"] * 3})
    new, expected = pd.DataFrame({"colour": ["RED", " red", "?", "green"]}), ["hot", "hot", "none", "cold"]
    assert classes(new) == expected == list(selearn.load_model("m.json").predict(new))
    selearn.load_model("m.json").save("again.json")
    again = pickle.loads(pickle.dumps(selearn.load_model("again.json")))
    assert list(again.predict(pd.concat([new] * 100))) == expected * 100


def test_the_error_is_measured_on_rows_that_the_model_never_saw():
    draw = np.random.default_rng(0)
    printed = fit({"x": draw.random(400), "y": draw.permutation(["a"] * 240 + ["b"] * 160)}).stdout
    error = float(re.search(r"\(5 folds\): (\S+)%\. Majority guess: 40\.0%", printed)[1])
    matrix = np.array(re.findall(r"^[ab] +(\d+) +(\d+)$", printed, re.MULTILINE), dtype=int)
    assert 40 < error < 60
    assert matrix.sum(axis=1).tolist() == [240, 160]
    assert 100 - matrix.trace() / 4 == pytest.approx(error, abs=0.051)


def test_many_classes_list_their_commonest_confusions():
    printed = fit({"x": [*range(20)] * 5 + [0], "y": [*range(20)] * 5 + [7]}).stdout
    assert re.search(r"commonest mistakes\n.*\n.*\n7 +0 +1\n\n", printed)


@pytest.mark.parametrize("learner", ["forest", "se_tree_cv"])
def test_suspects_lead_with_the_flipped_rows(learner):
    table = noisy_table(400).assign(id=lambda rows: "p" + rows.index.astype(str))
    flipped = table.index[(table["size"] > 12) & (table["y"] == "hit")][[0, 5, 10]]
    table.loc[flipped, "y"], table.loc[1, "y"] = "miss", None
    assert "Set aside 1 row" in fit(table, learner, "--suspects s.csv").stdout
    suspects = records(Path("s.csv").read_text())
    assert len(suspects) == 399
    assert {(row["row"], row["id"]) for row in suspects[:3]} == {(str(i + 1), f"p{i}") for i in flipped}
    assert all(
        "-> hit" in row["rules_against"] and "-> miss" not in row["rules_against"] for row in suspects[:3]
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit train.csv --target y --out ./train.csv", "never replaced"),
        ("fit train.csv --target y --out link.csv", "never replaced"),
        ("fit train.csv --target y --out n.json --suspects train.csv", "never replaced"),
        ("fit train.csv --target y --out n.json --suspects n.json", "both name"),
        ("predict m.json train.csv --out train.csv", "never replaced"),
        ("predict m.json train.csv --out m.json", "never replaced"),
        ("predict train.csv m.json", "not a model file"),
        ("fit train.csv --target y --out nowhere/n.json", "no folder"),
        ("fit train.csv --target y --out .", "a folder"),
        ("fit absent.csv --target y --out n.json", "no such file"),
        ("fit train.csv --target y --out n.json --learner forrest", "Did you mean 'forest'"),
        ("fit train.csv --target y --out n.json --learner tree --set max_dept=2", "Did you mean 'max_depth'"),
        ("fit train.csv --target y --out n.json --learner tree --max-rules 3", "se_tree_cv"),
        ("fit train.csv --target y --out n.json --folds 1", "2 or more"),
        ("compare train.csv --target y --noise 20%", "shares from 0 to 1"),
        ("compare train.csv --target y --noise 30", "0.3 for 30%"),
        ("compare train.csv --target z", "no column 'z'"),
    ],
)
def test_bad_input_is_refused_and_no_file_changes(line, cause):
    fit(noisy_table(), options="--folds 0")
    Path("link.csv").symlink_to("train.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert cause in command(line, 2).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_compare_is_a_run_whose_config_can_be_edited():
    write("my pets.csv", noisy_table(60).rename(columns={"y": "$y$"}))
    line = "compare 'my pets.csv' --target '$y$' --noise 0,0.3 --seeds 1 --folds 2 --jobs 1 --drop colour"
    assert "tuned SE-tree" in command(line).stdout
    summary = pd.read_csv("results/my_pets/summary.csv")
    assert set(summary["noise"]) == {0, 0.3} and summary["learner"].nunique() == 6
    assert Path("results/my_pets/report.html").exists() and any(Path("results/my_pets").rglob("*.png"))
    config = Path("results/my_pets.yaml")
    config.write_text(edited := config.read_text().replace("seeds: 1", "seeds: 2"))
    assert "48 trials, 24 of them done before" in command(f"run {config} --jobs 1").stderr
    assert "was edited" in command(line, 2).stderr
    assert config.read_text() == edited


def test_the_commands_load_neither_scikit_learn_nor_matplotlib():
    write("train.csv", noisy_table())
    script = """if True:
        import sys
        from selearn.cli.main import main
        main("fit train.csv --target y --out m.json".split(), standalone_mode=False)
        main("predict m.json train.csv --explain".split(), standalone_mode=False)
        main("rules m.json".split(), standalone_mode=False)
        main("evaluate m.json train.csv".split(), standalone_mode=False)
        sys.exit(str({"sklearn", "matplotlib"} & set(sys.modules) or "neither"))"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert finished.stderr.endswith("neither\n"), finished.stderr
