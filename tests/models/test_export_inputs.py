"""Whatever a row holds, an export gives the model's answer or none, and a typed value always gets one."""

import sqlite3
from contextlib import closing, suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from awkward_models import thinned

import selearn
from selearn.api.arguments import model_file_of
from selearn.data.encoding import encode_rows
from selearn.data.read_options import ReadOptions
from selearn.data.reading.new_rows import NewRows
from selearn.models.export.formats import exported

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the model's remarks on odd rows

LEARNERS = {
    "tree": {"learner": "tree"},
    "j48": {"learner": "j48"},
    "forest": {"learner": "forest", "set": {"n_estimators": 3}},
    "bagging": {"learner": "bagging", "set": {"n_estimators": 2}},
    "se_tree": {"learner": "se_tree"},
    "full": {},
    "card": {"max_conditions": 4},
}
ZONE = timezone(timedelta(hours=5, minutes=30))
DRAW = np.random.default_rng(0)
TENTHS = [n / 10 for n in range(-5, 9)]
WHOLE = [5, 15, *range(1230, 1242)]
DAYS = [date(2024, 2, 20) + timedelta(n) for n in range(14)]
MOMENTS = [datetime(1969, 12, 31, 20) + timedelta(seconds=2821.25 * n) for n in range(14)]
ZONED = [moment.replace(microsecond=0, tzinfo=ZONE) for moment in MOMENTS]
LENGTHS = [timedelta(days=9 * n, seconds=1.5 * n) for n in range(-4, 10)]
CLOCKS = [time(n + 8, 30) for n in range(14)]
TOWNS = ["York", "New York", "Zürich", "straße", "北京", "O'Hare"]
ODD_TEXT = [
    *("", " ", "?", "NA", "nan", "n/a", "soon", "inf", "-999", "true", "FALSE", "Yes", "NO.", " no"),
    *("1,5", "(1.50)", "1.50-", "$1234", "5 kg", "1.234", "1,234", "57%", "0.3", "1e1", "−0.2", "1_0"),
    *("1.00", "7", "07", "007", "7.0", "7.50", "7,5", "+8", "７", "9", "10 %", "aA", "AA", "a"),
    *("york", "YORK ", "York.", "New\xa0York", "ZÜRICH", "Zu\u0308rich", "STRASSE", "\tYork", "Leeds"),
    *("2024-02-25", "2024-02-30", "2023-02-29", "2024-13-01", "2024-2-5", "20240225", "25/02/2024"),
    *("2024-02-25T23:30-05:00", "2024-02-25 00:30:00+0530", "2024-02-25 25:00", "2024-02-25 10:61"),
    *("1970-01-01T01:00:00Z", "1970-01-01 01:00 EST", "1970-01-01 01:00:00.5+01", "25 Feb 2024"),
    *("9 days", "-1 days +23:00:00", "1 day, 0:00:00", "P3D", "10:30", "10:30 pm", "1-2 days", "10:75"),
]


class Case(NamedTuple):
    values: list  # typed
    spelling: object = None  # how a CSV file writes each; without it, the model learns from a data frame
    types: tuple = ()  # in which the values may be stored, if not in Arrow's default
    unseen: tuple = ()
    categorical: bool = False
    dtype: object = None  # of the data frame


def decimals(numbers):
    return [Decimal(f"{number:.2f}") for number in numbers]


def noisy_float32(scale):
    return np.sort(DRAW.normal(scale=scale, size=14)).astype(np.float32).tolist()


FLOATS = (pa.float64(), pa.float32(), pa.decimal128(9, 2))
INTEGERS = (pa.int32(), *FLOATS)
CASES = {
    "plain": Case(TENTHS, str, FLOATS, (0.35, 7.0)),
    "decimal comma": Case(TENTHS, lambda x: str(x).replace(".", ","), FLOATS),
    "parentheses": Case(TENTHS, lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}"),
    "trailing minus": Case(TENTHS, lambda x: f"{abs(x):.2f}" + "-" * (x < 0)),
    "percent": Case(TENTHS, "{:.0%}".format, FLOATS[:2]),
    "money": Case(WHOLE, "${:,}.00".format, INTEGERS),
    "unit": Case(WHOLE, "{} kg".format),
    "float32": Case(TENTHS, None, FLOATS, tuple(np.float32(TENTHS).tolist()), dtype="float32"),
    "noisy float32": Case(noisy_float32(10), types=(pa.float32(),), dtype="float32"),
    "large float32": Case(noisy_float32(1e12), types=(pa.float32(),), dtype="float32"),
    "float32 as float64": Case(np.float32(TENTHS).tolist(), unseen=tuple(TENTHS)),
    "neighbouring floats": Case([0.3 + n * 2**-54 for n in range(14)]),
    "decimals": Case(decimals(TENTHS)),
    "iso dates": Case(DAYS, str, (pa.date32(), pa.string())),
    "day first": Case(DAYS, "{:%d/%m/%Y}".format),
    "month names": Case(DAYS, "{:%d %b %Y}".format),
    "moments": Case(MOMENTS, types=(pa.timestamp("us"), pa.timestamp("ns"), pa.string())),
    "zones": Case(ZONED, "{:%d %b %Y %I:%M:%S %p %z}".format),
    "durations": Case(LENGTHS, lambda length: str(pd.Timedelta(length))),
    "times of day": Case(CLOCKS, "{:%I:%M %p}".format),
    "words in a file": Case(TOWNS, str, unseen=("Leeds",)),
    "words": Case(TOWNS, unseen=("york", "Genève", "")),
    "genotypes": Case(["AA", "Aa", "aa"], str),
    "levels": Case(TOWNS, unseen=("Leeds",), dtype=pd.CategoricalDtype(TOWNS, ordered=True)),
    "yes and no": Case([False, True], lambda x: "yes" if x else "no"),
    "booleans": Case([False, True]),
    "booleans in a file": Case([False, True], lambda x: str(x).upper()),
    "padded codes": Case([7, 8, 10, 70], "{:02}".format, INTEGERS, (9,), categorical=True),
    "numbers in a file": Case([7.0, 7.1, 7.5, 8.0], "{:g}".format, FLOATS, (7.25,), categorical=True),
    "numbers": Case([7.0, 7.1, 7.5, 8.0], None, FLOATS, (7.25,), dtype="category"),
    "numbers as text": Case(["7", "7.1", "7.5", "8"], None, (pa.string(), *FLOATS), ("9",)),
    "zero and one": Case([0, 1], None, INTEGERS, (2,), dtype="category"),
    "noisy numbers": Case(noisy_float32(10), None, (pa.float32(),), categorical=True, dtype="float32"),
    "float32 numbers": Case([7.0, 7.1, 7.3, 8.0], None, FLOATS, (7.25,), categorical=True, dtype="float32"),
    "long codes": Case([10**17 + n for n in range(4)], dtype="category"),
    "dates as categories": Case(DAYS[3:7], "{:%d %b %Y}".format, unseen=(DAYS[0],), categorical=True),
}


def fitted(case, learner):
    """Runs of values share a class, and the runs start anywhere, so that thresholds lie on values."""
    draw = np.random.default_rng(list(LEARNERS).index(learner))
    starts = np.sort(draw.choice(range(1, len(case.values)), min(3, len(case.values) - 1), replace=False))
    rows = draw.permutation(np.arange(84) % len(case.values))
    y = np.array(["a", "b"])[np.searchsorted(starts, rows, side="right") % 2]
    values = [case.values[row] for row in rows]
    options = LEARNERS[learner] | {"folds": 0, "keep": ["x"], "categorical": ["x"] * case.categorical}
    if case.spelling:
        pd.DataFrame({"x": map(case.spelling, values), "y": y}).to_csv("train.csv", index=False)
        return model_file_of(selearn.fit("train.csv", "y", **options))
    X = pd.DataFrame({"x": pd.Series(values, dtype=case.dtype)})
    if case.categorical:
        return model_file_of(selearn.fit(X.assign(y=y), "y", **options))
    estimator = {
        "tree": selearn.C45Classifier(),
        "j48": selearn.J48Classifier(),
        "forest": selearn.RandomForestClassifier(n_estimators=3, random_state=0),
        "bagging": selearn.BaggingClassifier(n_estimators=2, random_state=0),
        "se_tree": selearn.SETreeClassifier(),
        "full": selearn.SETreeClassifierCV(),
        "card": selearn.SETreeClassifierCV(max_conditions=4),
    }[learner]
    return model_file_of(estimator.fit(X, y))


def stored(case):
    values = [*case.values, *case.unseen]
    for kind in case.types or [None]:
        own = decimals(map(float, values)) if kind == FLOATS[-1] else values
        cells = pa.array([*own, None])
        yield cells.cast(kind or cells.type, safe=False)


def by_sqlite(query, cells):
    """It has no types for decimals or times."""
    plain = cells.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(cells.type) else cells
    texts = {timedelta: lambda length: str(pd.Timedelta(length))}
    texts |= dict.fromkeys([date, time, datetime, pd.Timestamp], lambda value: value.isoformat())
    rows = [[texts.get(type(value), lambda same: same)(value)] for value in plain.to_pylist()]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data (x)")
        connection.executemany("INSERT INTO data VALUES (?)", rows)
        return [row[:3] if row[0] else None for row in connection.execute(query)]


def by_duckdb(connection, query, cells):
    connection.register("data", pa.table({"x": cells}))
    return [row[:3] if row[0] else None for row in connection.execute(query).fetchall()]


def by_python(source, cells):
    module, answers = {}, []
    exec(source, module)
    for value in cells.to_numpy(zero_copy_only=False) if cells.type == pa.float32() else cells.to_pylist():
        answers.append(None)
        with suppress(ValueError):
            answers[-1] = module["predict"]({"x": value}), *module["predict_proba"]({"x": value}).values()
    return answers


def encoded(file, cells):
    """As the model reads these values."""
    rows = pd.DataFrame({"x": cells.to_pandas(integer_object_nulls=True)})
    if file.conventions.columns:
        return np.concatenate(list(NewRows(rows, file.model.schema, file.conventions, ReadOptions())))
    return encode_rows(file.model.schema, rows)


def encoded_one_by_one(file, cells):
    """By row, without those that the model refuses."""
    rows = {}
    for row in range(len(cells)):
        with suppress(selearn.InputError):
            rows[row] = encoded(file, cells[row : row + 1])[0]
    return rows


def by_model(file, rows):
    shares = file.model.predict_proba(np.array(list(rows.values())))
    return {row: ("ab"[own.argmax()], *own) for row, own in zip(rows, shares, strict=True)}


def agree(answer, expected, export):
    tolerance = 1e-4 if export == "text" else 1e-9  # a card's points are rounded
    return answer and expected and answer[0] == expected[0] and abs(answer[1] - expected[1]) < tolerance


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect(config={"threads": 1}) as opened:
        opened.execute("SET TimeZone = 'America/New_York'")
        yield opened


@pytest.mark.parametrize("name", CASES)
def test_each_row_gets_the_answer_of_the_model_or_none(name, connection, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case, tests_the_column = CASES[name], []
    odd = pa.array([*ODD_TEXT, *map(case.spelling or str, case.values)])
    tables, files = [*stored(case), odd], {learner: fitted(case, learner) for learner in LEARNERS}
    rows = [dict(enumerate(encoded(files["tree"], cells))) for cells in tables[:-1]]
    rows.append(encoded_one_by_one(files["tree"], odd))
    for learner, file in files.items():
        file = thinned(file, 3) if learner == "full" else file
        query, source = exported(file, "sql"), exported(file, "python")
        if 'source."x"' not in query:
            continue
        tests_the_column.append(learner)
        for cells, own_rows in zip(tables, rows, strict=True):
            expected = by_model(file, own_rows)
            found = {"duckdb": by_duckdb(connection, query, cells), "python": by_python(source, cells)}
            if cells.type != pa.float32() or case.dtype == "float32":  # SQLite copies it to a float64
                found["sqlite"] = by_sqlite(query, cells)
            if learner in ("full", "card") and cells is not odd:
                Path("card.txt").write_text(exported(file, "text"), encoding="utf-8")
                card = model_file_of("card.txt")
                found["text"] = list(by_model(card, dict(enumerate(encoded(card, cells)))).values())
            for export, answers in found.items():
                wrong = [
                    (cells[row].as_py(), answer, expected.get(row))
                    for row, answer in enumerate(answers)
                    if not (agree(answer, expected.get(row), export) or (cells is odd and answer is None))
                ]
                assert not wrong, (learner, export, cells.type)
    assert len(tests_the_column) >= 5
