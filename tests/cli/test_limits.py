"""Input past a limit is refused by name, under caps on memory and time that reading it would break."""

import json
import math
import os
import resource
import subprocess
import sys
import zipfile
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from run_helpers import environment, finish, start, write_config

MANY = list(range(2, 302))
WIDE = {"max_depth": MANY, "min_samples_split": MANY}
TARGETS = {"kind": "dnf", "conj": MANY, "target_seed": MANY}
CLAIM = {"says": "So.", "measure": "size_ratio", "above": 0, "for_each": list(WIDE)}
FOREST = {"kind": "forest", "n_estimators": [*MANY, 100_001], "max_depth": MANY}


ONE_THREAD = environment(OMP_NUM_THREADS="1")  # or address space grows with the machine's cores


@cache
def start_up_seconds():
    """The processor time that this machine needs to import what a command does."""
    code = "import time, selearn.api.fit, selearn.api.run, pandas; print(time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", code], env=ONE_THREAD))


def cap(seconds):
    resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


def refusal(folder, *arguments):
    capped = partial(cap, math.ceil(8 * start_up_seconds()))
    status, errors = finish(start(folder, *arguments, env=ONE_THREAD, preexec_fn=capped))
    assert status == 2, errors
    return errors


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("predictions to keep", {"bias_variance": True, "problem": TARGETS | {"attributes": 13}}),
        (
            "predictions to keep",
            {
                "bias_variance": True,
                "seeds": 18,
                "settings": WIDE,
                "problem": {"kind": "dnf", "attributes": 11},
            },
        ),
        ("Trials: 5,400,000 is past", {"settings": WIDE, "train_fraction": None, "folds": 20}),
        ("cases: 90,000 is past", {"settings": WIDE, "claims": [CLAIM]}),
        ("Points in the sweep: 180,000 is past", {"settings": {"base": [WIDE, WIDE]}}),
        ("n_estimators: got 100001", {"learners": {"forest": FOREST}}),
        ("rules: 100,001 is past", {"settings": WIDE | {"knowledge": "->1\n" * 100_001}}),
        ("conj: got 100001", {"problem": TARGETS | {"conj": [*MANY, 100_001]}}),
        ("25 is past", {"problem": {"kind": "parity", "attributes": 25}, "description": "word " * 200_000}),
    ],
)
def test_a_sweep_is_refused_before_it_is_planned(tmp_path, message, changes):
    assert message in refusal(tmp_path, "run", write_config(tmp_path, **{"seeds": 1, "noise": 0} | changes))


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(30))


@pytest.mark.parametrize(
    ("limit", "text"),
    [("20,000", ALIASES), ("40", "a: " + "[" * 200_000), ("1,048,576", "#" * 2**21)],
    ids=["aliases", "nesting", "size"],
)
def test_a_config_is_refused_before_it_is_built(tmp_path, limit, text):
    (tmp_path / "study.yaml").write_text(text)
    assert f"limit of {limit}" in refusal(tmp_path, "run", "study.yaml")


def huge(path, start="x,y\n"):
    path.write_text(start)
    os.truncate(path, 5 * 2**30)  # a hole, which takes no disk


def wide(path):
    path.write_text("y" + ",x" * 20_000 + "\n" + ("1" + ",2" * 20_000 + "\n") * 100)


def long_line(path):
    path.write_text("x,y\n1," + "a" * 2**21)


def many_classes(path):
    path.write_text("x,y\n" + "".join(f"1,c{i}\n" for i in range(2000)) * 1500)


def packed_workbook(path):
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", "")
        book.filelist[0].file_size = 2**31 - 1


def packed_parquet(path):
    ones = pa.array(np.ones(1_000_000, bool))
    block = pa.table(dict.fromkeys([*map(str, range(500)), "y"], ones))
    pq.write_table(block, path, write_statistics=False)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (huge, "limit of 4,294,967,296"),
        (wide, "Columns: 20,001"),
        (long_line, "Characters in a line"),
        (many_classes, "Classes in the first"),
        (packed_workbook, "unpacked workbook"),
        (packed_parquet, "Cells: 501,000,000"),
    ],
)
def test_a_table_is_refused_before_it_is_read(tmp_path, write, message):
    write(tmp_path / "table")
    assert message in refusal(tmp_path, "fit", "table", "--target", "y", "--out", "model.json")


def test_a_model_file_is_refused_before_it_is_read(tmp_path):
    huge(tmp_path / "model.json", json.dumps({"format": "selearn model"}))
    assert "limit of 2,147,483,648" in refusal(tmp_path, "rules", "model.json")
