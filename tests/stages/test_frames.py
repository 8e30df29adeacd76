import numpy as np
import pandas as pd

from selearn.data.encoding import encode_rows, encode_table
from selearn.data.frames import label_series, rows_to_frame, to_frame
from selearn.data.recoding import Recoding

FRAME = pd.DataFrame(
    {
        "size": [1.5, np.nan, np.inf, -2.0],
        "count": [3, 1, 3, 7],
        "colour": ["red", None, "blue", "red"],
        "paid": [True, False, True, True],
    }
)


def test_a_table_gives_back_the_frame_and_labels_that_it_came_from():
    table = encode_table(FRAME, ["b", "a", "b", "c"])
    pd.testing.assert_frame_equal(to_frame(table), FRAME)
    assert label_series(table).tolist() == ["b", "a", "b", "c"]
    assert label_series(encode_table(FRAME, [True, False, True, True])).dtype == bool


def test_a_categorical_column_has_all_the_categories_and_an_unseen_value_is_missing():
    schema = encode_table(FRAME, [0, 1, 0, 1]).schema
    rows = encode_rows(schema, FRAME.assign(colour=["red", "green", None, "red"]))
    colours = rows_to_frame(schema, rows, categorical=True)["colour"]
    assert colours.cat.categories.tolist() == ["blue", "red"]
    assert colours.cat.codes.tolist() == [1, -1, -1, 1]


def test_recoding_equals_encoding_and_gives_a_new_number_the_nearest_category():
    plain, encoded = encode_table(FRAME, [0, 1, 0, 1]), encode_table(FRAME, [0, 1, 0, 1], "all")
    recoding = Recoding(plain, encoded)
    assert recoding.apply(plain).schema is encoded.schema
    assert (recoding.apply(plain).matrix() == encoded.matrix()).all()
    moved = encode_table(FRAME.assign(count=[-9, 2.1, 5.1, np.nan]), [0, 1, 0, 1])
    counts = to_frame(recoding.apply(moved))["count"]
    np.testing.assert_array_equal(counts, [1, 3, 7, np.nan])
    assert recoding.apply(moved, nearest=False).columns[1].tolist() == [4, 4, 4, 0]
