"""One row, a short column and a long one each take a path of their own to the same codes."""

import numpy as np
import pandas as pd
import pytest

from selearn.data.encoding import encode_rows, encode_table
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
