"""Under default settings the commands report an honest error, and lose no file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_commands import command, fit, noisy_table, write


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reported_error(result):
    return float(re.search(r"folds\): (\S+)%", result.stdout)[1])


def random_table(draw, rows, kind):
    cells = {
        "numbers": lambda: draw.normal(size=(rows, 4)).round(3),
        "words": lambda: draw.choice(list("abcd"), (rows, 6)),
        "bits": lambda: draw.integers(2, size=(rows, 12)),
    }[kind]()
    return pd.DataFrame(cells).add_prefix("x").assign(y=draw.choice(["no", "yes"], rows))


@pytest.mark.parametrize("learner", ["se_tree_cv", "forest", "se_tree"])
def test_copies_of_random_labels_do_not_flatter_the_error(learner):
    table = random_table(np.random.default_rng(0), 100, "numbers")
    result = fit(pd.concat([table] * 3), learner)
    assert reported_error(result) > 35
    assert "200 rows are copies of earlier rows" in result.stdout


@pytest.mark.parametrize("kind", ["numbers", "words", "bits"])
@pytest.mark.parametrize("seed", range(4))
def test_copying_rows_never_lowers_the_error_by_more_than_chance(kind, seed):
    draw = np.random.default_rng(seed)
    table = random_table(draw, 300, kind)
    copied = table.iloc[draw.permutation(np.repeat(table.index, draw.integers(1, 3 + seed, 300)))]
    standard_error = 50 * np.sqrt(2.3 / 300)  # of a difference of two errors, one with unequal repeats
    assert reported_error(fit(copied)) > reported_error(fit(table)) - 3 * standard_error


@pytest.mark.parametrize("learner", ["se_tree_cv", "tree"])
def test_repeats_that_chance_explains_are_ordinary_rows(learner):
    bits = np.random.default_rng(0).integers(2, size=(600, 3))
    result = fit(pd.DataFrame(bits).add_prefix("x").assign(y=bits.sum(axis=1) % 2), learner)
    assert reported_error(result) == 0 and "copies" not in result.stdout


@pytest.mark.parametrize(("column", "option"), [("patient_id", ""), ("who", "--group who")])
def test_a_patients_visits_stay_in_one_fold(column, option):
    draw = np.random.default_rng(0)
    visits = random_table(draw, 150, "numbers").assign(**{column: range(150)}).iloc[np.arange(750) // 5]
    result = fit(visits.assign(x0=visits.x0 + draw.normal(0, 0.01, 750)), "forest", option)
    assert reported_error(result) > 35
    assert "150 groups" in result.stdout and f"{column} >" not in result.stdout


def test_one_group_cannot_be_cross_validated():
    assert "one group" in fit(noisy_table().assign(site="a"), options="--group site", status=2).stderr


def test_a_column_that_gives_the_class_away_is_named_and_still_used():
    table = random_table(np.random.default_rng(0), 200, "numbers")
    result = fit(table.assign(refund=table.y.map({"no": 0, "yes": 25})))
    assert reported_error(result) == 0 and "The column 'refund' alone predicts" in result.stdout


def test_weights_decide_the_model_and_its_error():
    result = fit({"x": [1] * 30, "y": ["a", "a", "b"] * 10, "w": [1, 1, 8] * 10}, options="--weight w")
    assert "(5 folds, weighted): 20.0%" in result.stdout and "always" in result.stdout


@pytest.mark.parametrize(
    "line",
    [
        "fit train.csv --target y --learner tree --out test.txt",
        "fit train.csv --target y --learner tree --out m.json --suspects test.txt",
        "predict m.json train.csv --out test.txt",
    ],
)
def test_an_output_replaces_only_an_earlier_output(line):
    fit(noisy_table())
    path = Path("test.txt")
    write(path, noisy_table(seed=1))
    before = path.read_bytes()
    assert "test.txt is not a" in command(line, 2).stderr
    assert path.read_bytes() == before
    command(f"{line} --overwrite")
    earlier = path.read_bytes()
    path.chmod(0o600)
    write("train.csv", noisy_table(seed=2))
    command(line)
    assert path.read_bytes() not in (before, earlier) and path.stat().st_mode & 0o777 == 0o600


def test_a_list_of_suspects_with_the_users_own_column_is_kept():
    fit(noisy_table(), options="--suspects s.csv")
    write("s.csv", pd.read_csv("s.csv").assign(checked="yes"))
    assert "not replaced" in fit(noisy_table(), options="--suspects s.csv", status=2).stderr
    assert "checked" in pd.read_csv("s.csv")


def test_comparisons_of_two_files_of_one_name_are_both_kept():
    for year in (2023, 2024, 2023):
        Path(str(year)).mkdir(exist_ok=True)
        write(f"{year}/data.csv", noisy_table(40, year))
        command(f"compare {year}/data.csv --target y --noise 0 --seeds 1 --folds 2 --jobs 1")
    assert sorted(path.name for path in Path("results").iterdir()) == [
        *(".selearn", "2024_data", "2024_data.yaml", "data", "data.yaml")
    ]
    assert "2023/data.csv" in Path("results/data.yaml").read_text()
    assert all(Path("results", name, "report.html").exists() for name in ("data", "2024_data"))


def test_a_large_table_is_compared_on_one_split_with_a_bounded_se_tree():
    write("large.csv", random_table(np.random.default_rng(0), 21_000, "numbers")[["x0", "x1", "y"]])
    command(
        "compare large.csv --target y --noise 0.1 --noise-kind pair --metric auc --learner j48 --seeds 1 -j 1"
    )
    trials = pd.read_csv("results/large/trials.csv").set_index("learner")
    assert trials.index.is_unique and "j48" in trials.index and trials["auc"].between(0.45, 0.55).all()
    assert trials["n_test"].between(4_100, 4_300).all() and trials.loc["SE-tree", "nodes"] <= 100_000
