"""Which files the commands replace, and which names they take."""

import hashlib
import shutil
from pathlib import Path

import pandas as pd
import pytest
from table_commands import command, fit, noisy_table, write

import selearn
from selearn.api.fitted import FitFiles

FIT = "fit train.csv --target y --learner tree --folds 2"
LINES = {
    "n.json": f"{FIT} --out n.json",
    "s.csv": f"{FIT} --out n.json --suspects s.csv",
    "r.html": f"{FIT} --out n.json --report r.html",
    "p.csv": "predict m.json train.csv --out p.csv",
}
OLD_MODEL = Path(__file__).parents[1] / "fixtures" / "models_v1" / "tree.json"


@pytest.fixture(autouse=True)
def beside_a_model(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    fit(noisy_table(60), options="--folds 0")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def edit(name, old, new):
    before = Path(name).read_bytes()
    assert old in before
    Path(name).write_bytes(before.replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("s.csv", b",miss,", b",hit,"),
        ("p.csv", b"\nmiss,", b"\nhit,"),
        ("p.csv", b"prediction,", b"notes,prediction,"),
        ("n.json", b'"version"', b'"note": "approved", "version"'),
        ("n.json", b'"colour"', b'"color"'),
    ],
)
def test_an_edited_output_is_kept_until_overwrite_is_given(name, old, new):
    command(LINES[name])
    edit(name, old, new)
    before = files()
    assert "--overwrite" in command(LINES[name], 2).stderr
    assert files() == before
    command(f"{LINES[name]} --overwrite")
    assert files() != before
    command(LINES[name])


@pytest.mark.parametrize("name", LINES)
def test_an_unedited_output_is_replaced_in_a_copy_of_its_folder(name, monkeypatch):
    command(LINES[name])
    before = Path(name).read_bytes()
    monkeypatch.chdir(shutil.copytree(".", "../copy", copy_function=shutil.copyfile))
    write("train.csv", noisy_table(70, seed=1))
    command(LINES[name])
    assert Path(name).read_bytes() != before


def test_a_copy_under_another_name_is_the_users():
    command(LINES["p.csv"])
    shutil.copy("p.csv", "january.csv")
    command("predict m.json train.csv --out january.csv", 2)


def test_one_kind_of_output_does_not_replace_another():
    command(LINES["s.csv"])
    assert "s.csv is not a predictions file" in command("predict m.json train.csv --out s.csv", 2).stderr


def test_an_edit_made_during_the_fit_is_kept(monkeypatch):
    command(LINES["s.csv"])
    write_files = FitFiles.write

    def edit_and_write(*arguments):
        edit("s.csv", b"\n", b"\nmy verdict\n")
        write_files(*arguments)

    monkeypatch.setattr(FitFiles, "write", edit_and_write)
    assert "s.csv" in command(LINES["s.csv"], 2).stderr
    assert "my verdict" in Path("s.csv").read_text()


def test_a_model_of_an_earlier_release_is_replaced_only_while_unedited():
    model = selearn.C45Classifier().fit([[0], [1]], ["a", "b"])
    for name in "old.json", "edited.json":
        shutil.copy(OLD_MODEL, name)
    edit("edited.json", b'"written_by"', b'"checked_by":"me","written_by"')
    model.save("old.json")
    assert Path("old.json").read_bytes() != OLD_MODEL.read_bytes()
    with pytest.raises(selearn.InputError, match="overwrite=True"):
        model.save("edited.json")


def test_the_config_of_an_earlier_comparison_is_replaced_only_while_unedited():
    line = "compare train.csv --target y --noise 0 --seeds 1 --folds 2 --jobs 1 --name old --out ."
    mark = "# Written by `selearn compare`, which replaces this file only while it is unedited: "
    marked = f"{mark}{hashlib.sha256(b'seeds: 3').hexdigest()[:8]}\nseeds: 3"
    write("old.yaml", marked.replace("seeds: 3", "seeds: 4"))
    command(line, 2)
    write("old.yaml", marked)
    command(line)
    assert "seeds: 1" in Path("old.yaml").read_text()


@pytest.mark.parametrize(
    "suffix", [".xlsx", ".XLS", ".tsv", ".parquet", ".csv.gz", ".json.gz", ".pkl", ".7z"]
)
def test_a_name_that_promises_another_format_is_refused_before_the_table_is_read(suffix):
    name, absent = f"result{suffix}", "fit absent.csv --target y"
    before = files()
    for line, expected in [
        (f"{absent} --out {name}", ".json"),
        (f"{absent} --out n.json --suspects {name} --overwrite", ".csv"),
        (f"{absent} --out n.json --report {name}", ".html"),
        (f"predict m.json absent.csv --out {name}", ".csv"),
    ]:
        assert f"must end in {expected}" in command(line, 2).stderr
    with pytest.raises(selearn.InputError, match=r"must end in \.json"):
        selearn.load_model("m.json").save(name)
    assert files() == before


def test_a_table_and_a_model_do_not_take_each_others_names():
    command(f"{FIT} --out n.csv", 2)
    command("predict m.json train.csv --out p.json", 2)


@pytest.mark.parametrize("name", ["result", "result.txt", "RESULT.CSV", "result_0.5", "result.v2"])
def test_a_name_that_promises_no_other_format_gets_plain_csv(name):
    command(f"predict m.json train.csv --out {name}")
    assert Path(name).read_text() == command("predict m.json train.csv").stdout
    assert len(pd.read_csv(name)) == 60
