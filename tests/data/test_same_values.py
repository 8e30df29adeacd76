"""A value means the same in every format and storage type, in training and predicting."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from selearn import C45Classifier, load_model
from selearn.api.fit import fit
from selearn.api.predict import write_predictions
from selearn.data.reading import read_frame, read_table
from selearn.data.values.stored import widened


def random_table(draw, n_rows):
    start = pd.Timestamp("2022-03-01")
    table = pd.DataFrame(
        {
            "day": start + pd.to_timedelta(draw.integers(0, 400, n_rows), "D"),
            "moment": start + pd.to_timedelta(draw.integers(0, 10**6, n_rows), "s"),
            "wait": pd.to_timedelta(draw.integers(0, 5000, n_rows), "min"),
            "clock": [dt.time(*divmod(int(minute), 60)) for minute in draw.integers(0, 1440, n_rows)],
            "price": draw.integers(0, 40, n_rows) / 20,
            "share": draw.integers(0, 1000, n_rows) / 1000,
            "count": draw.integers(0, 9, n_rows),
            "postcode": draw.choice(["01056", "01080", "10115"], n_rows),
            "member": draw.random(n_rows) < 0.5,
            "colour": draw.choice(["red", "blue", "none"], n_rows),
        }
    )
    for name in ("day", "wait", "price", "colour"):
        table[name] = table[name].mask(draw.random(n_rows) < 0.1)
    return table.assign(y=draw.choice(["u", "v"], n_rows))  # random, so that the tree uses every column


def as_typed(table):
    """As a person in the United States might write it."""
    return table.assign(
        day=table["day"].dt.strftime("%b %d, %Y"),
        moment=table["moment"].dt.strftime("%Y/%m/%d %I:%M:%S %p"),
        share=[f"{share * 100:.1f}%" for share in table["share"]],
        member=table["member"].map({True: "True", False: "False"}),
    )


def as_arrow(table, **types):
    columns = {name: pa.array(table[name]) for name in table}
    for name, kind in types.items():
        if pa.types.is_decimal(kind):
            columns[name] = pa.array([None if x != x else Decimal(str(x)) for x in table[name]])
        columns[name] = columns[name].cast(kind)
    return pa.table(columns)


def as_workbook(table, path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(list(table))
    for row in table.astype(object).itertuples(index=False):
        book.active.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)


NARROW = {
    "day": pa.date32(),
    "moment": pa.timestamp("ms"),
    "wait": pa.duration("s"),
    "clock": pa.time32("ms"),
    "price": pa.float32(),
    "share": pa.float32(),
    "count": pa.uint8(),
    "colour": pa.dictionary(pa.int32(), pa.large_string()),
}
WIDE = {
    "day": pa.timestamp("ns"),
    "moment": pa.timestamp("ns"),
    "wait": pa.duration("ns"),
    "clock": pa.time64("ns"),
    "price": pa.decimal128(9, 4),
    "share": pa.decimal128(20, 6),
    "count": pa.float64(),
    "postcode": pa.string_view(),
    "colour": pa.binary(),
}
WRITERS = {
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "typed.csv.gz": lambda table, path: as_typed(table).to_csv(path, index=False, sep=";", decimal=","),
    "book.xlsx": as_workbook,
    "narrow.parquet": lambda table, path: pq.write_table(as_arrow(table, **NARROW), path),
    "wide.parquet": lambda table, path: pq.write_table(as_arrow(table, **WIDE), path),
}
FRAMES = {
    "frame": lambda table: table,
    "text dates": lambda table: as_typed(table).assign(
        share=table["share"], wait=table["wait"].astype("string")
    ),
    "objects": lambda table: table.astype(object),
    "narrow frame": lambda table: as_arrow(table, **NARROW).to_pandas(),
    "Arrow frame": lambda table: as_arrow(table, **WIDE).to_pandas(types_mapper=pd.ArrowDtype),
}


def predicted(model, data, **options):
    write_predictions(model, data, out := Path(model).with_name("out.csv"), **options)
    return pd.read_csv(out)


@pytest.mark.parametrize("seed", range(2))
def test_any_form_fits_the_same_model_and_gets_the_same_predictions(tmp_path, seed):
    draw = np.random.default_rng(seed)
    train, new = random_table(draw, 200), random_table(draw, 60)
    for name, write in WRITERS.items():
        write(train, tmp_path / name)
        write(new, tmp_path / f"new {name}")
        fit(tmp_path / name, "y", tmp_path / f"{name}.json", learner="tree", folds=0, progress=False)
    for name, convert in FRAMES.items():
        C45Classifier().fit(convert(train).drop(columns="y"), train["y"]).save(tmp_path / f"{name}.json")

    reference = C45Classifier().fit(train.drop(columns="y"), train["y"])
    expected = reference.predict_proba(new)[:, 0]
    assert all(name in str(reference.rules_.to_frame()["rule"].tolist()) for name in list(train)[:7])
    for fitted in [*WRITERS, *FRAMES]:
        model = load_model(path := tmp_path / f"{fitted}.json")
        pd.testing.assert_frame_equal(model.rules_.to_frame(), reference.rules_.to_frame(), obj=fitted)
        for name in WRITERS:
            found = predicted(path, tmp_path / f"new {name}")["probability_u"]
            np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=f"{fitted}, {name}")
        for name, convert in {**FRAMES, "typed frame": as_typed}.items():
            for rows in (slice(None), slice(3)):
                found = model.predict_proba(convert(new)[rows])[:, 0]
                np.testing.assert_array_equal(found, expected[rows], err_msg=f"{fitted}, {name}")


@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_is_read_as_its_file(tmp_path, form):
    table = random_table(np.random.default_rng(0), 50)
    table.to_csv(tmp_path / "table.csv", index=False)
    expected, found = (
        read_table(tmp_path / "table.csv", "y").table(),
        read_frame(FRAMES[form](table), "y").table(),
    )
    assert found.schema == expected.schema
    np.testing.assert_array_equal(found.matrix(), expected.matrix())


@pytest.mark.parametrize("digits", range(1, 7))
def test_float32_gives_back_the_decimal_that_was_stored(digits):
    draw = np.random.default_rng(digits)
    pairs = zip(draw.integers(-(10**digits), 10**digits, 20_000), draw.integers(-12, 2, 20_000), strict=True)
    written = np.array([*(float(f"{whole}e{power}") for whole, power in pairs), np.nan, np.inf])
    np.testing.assert_array_equal(widened(written.astype(np.float32)), written)
    others = draw.standard_normal(1000).astype(np.float32)
    np.testing.assert_array_equal(widened(others).astype(np.float32), others)
