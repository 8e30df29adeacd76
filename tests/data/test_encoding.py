"""Rows, arrays and frames take short cuts to the cells that the one encoder gives on Arrow."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from selearn.data.column_encoder import ColumnEncoder
from selearn.data.encoding import encode_rows, encode_table
from selearn.data.reading import read_frame
from selearn.data.values.stored import frame_cells
from selearn.errors import InputError


@pytest.mark.parametrize("dtype", ["string[pyarrow]", "string[python]", object, "category"])
@pytest.mark.parametrize("n_repeats", [1, 20, 100])
def test_codes_do_not_depend_on_length_or_type(dtype, n_repeats):
    words = pd.DataFrame({"word": ["b", None, "None", "a"] * n_repeats}, dtype=dtype)
    table = encode_table(words.assign(size=1.0), [0] * len(words))
    assert table.schema.columns[0].categories == ("None", "a", "b")
    assert table.columns[0].tolist() == [3, 0, 1, 2] * n_repeats
    new = pd.DataFrame(
        {"word": ["new", None, "b"] * n_repeats, "size": ["2", "3", None] * n_repeats}, dtype=dtype
    )
    np.testing.assert_array_equal(encode_rows(table.schema, new), [[4, 2], [0, 3], [3, np.nan]] * n_repeats)


@pytest.mark.parametrize("spell", [float, str])
@pytest.mark.parametrize("word", ["?", "<8"])
def test_one_word_does_not_turn_a_measure_into_categories(spell, word):
    X, y = pd.DataFrame({"dose": [*map(spell, range(29)), word]}), [0, 1] * 15
    with pytest.raises(InputError, match=r"'dose' holds numbers, but also .*categorical_features"):
        encode_table(X, y)
    for table in (encode_table(X, y, ["dose"]), encode_table(X.astype("category"), y)):
        assert len(table.schema.columns[0].categories) == 30
    assert len(encode_table(X[-6:], y[-6:]).schema.columns[0].categories) == 6


# By kind of column: its training values, and new values that find all of the encoder's branches.
COLUMNS = {
    "words": (["Yes", "no", "07"], ["Yes", "YES ", "no", "7", "NA", "new", None]),
    "codes": (["01", "02", "10"], [1.0, 10.0, 3.0, -99.0, None]),
    "levels": (pd.Categorical(["low", "high", "low"], ["low", "high"], True), ["high", "LOW", "new", None]),
    "numbers": ([1.5, 20.0, 3.0], [2.5, -99.0, 1e300, None]),
    "whole numbers": ([5, 20, 3], [2, -99, 7]),
    "decimals": ([1.5, 20.0, 3.0], [Decimal("0.35"), Decimal("-99.00"), None]),
    "float32": (np.float32([0.3, 0.35, 7]), np.float32([0.3, 0.35, np.nan])),
    "units": (["1.5 kg", "20 kg", "3 kg"] * 5 + [f"{n} kg" for n in range(12)], ["2.5 kg", "4", "-99", None]),
    "percentages": (["10%", "57%", "3%"], ["57%", "0.2", None]),
    "dates": (["13/01/2024", "14/01/2024", "01/02/2024"], ["02/03/2024", "2024-03-05", None]),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("missing", [None, ["-99"]])
@pytest.mark.filterwarnings("ignore:.*empty in every row")
def test_every_short_cut_gives_the_cells_of_the_encoder(kind, missing):
    trained, new = COLUMNS[kind]
    frame = pd.DataFrame({"x": trained, "y": "a"})
    schema = read_frame(frame, "y", missing=missing, keep="x").table().schema
    for n_repeats in (1, 100):
        rows = pd.DataFrame({"x": pd.concat([pd.Series(new)] * n_repeats, ignore_index=True)})
        expected = ColumnEncoder(schema.columns[0]).encode(frame_cells(rows["x"].array))
        forms = [rows, rows.to_numpy(), rows.astype(object), rows.astype("category")]
        forms.append(pa.table(rows).to_pandas(types_mapper=pd.ArrowDtype))
        for form in forms:
            np.testing.assert_array_equal(encode_rows(schema, form)[:, 0], expected)
    for row, cell in enumerate(expected[: len(new)]):
        np.testing.assert_array_equal(encode_rows(schema, rows[row : row + 1]), [[cell]])


def test_a_table_of_plain_numbers_goes_whole_to_the_same_cells():
    numbers = np.random.default_rng(0).normal(size=(50, 3))
    numbers[::7, 0], numbers[::9, 1] = np.nan, np.inf
    schema = encode_table(numbers, [0] * 50).schema
    pairs = zip(schema.columns, numbers.T, strict=True)
    expected = np.column_stack([ColumnEncoder(column).encode(pa.array(cells)) for column, cells in pairs])
    assert encode_rows(schema, numbers) is numbers
    for form in (numbers, pd.DataFrame(numbers), numbers.astype(str)):
        np.testing.assert_array_equal(encode_rows(schema, form), expected)


@pytest.mark.parametrize("forced", [None, "all"])
def test_a_reading_has_the_table_that_its_frame_would_give(forced):
    columns = {kind: pd.Series(trained[:3]).repeat(9).array for kind, (trained, _) in COLUMNS.items()}
    reading = read_frame(pd.DataFrame(columns).shift(1).assign(y="a"), "y")
    found, expected = reading.table(forced), encode_table(reading.features, reading.labels, forced)
    assert found.schema == expected.schema
    for own, other in zip(found.schema.columns, expected.schema.columns, strict=True):
        assert (own.had_gaps, own.fractions) == (other.had_gaps, other.fractions)
    np.testing.assert_array_equal(found.matrix(), expected.matrix())
