"""Tables of any size and make-up, with a signal to learn and 10% random labels."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification


def make_table(
    n_rows: int,
    n_numeric: int,
    n_categorical: int = 0,
    n_classes: int = 2,
    n_values: int = 6,
    missing: float = 0.0,
) -> tuple[pd.DataFrame, pd.Series]:
    """A categorical column is a numeric one cut into `n_values` bands, which get names in a random order."""
    n_columns, random = n_numeric + n_categorical, np.random.default_rng(0)
    cells, labels = make_classification(
        n_rows,
        n_columns,
        n_informative=min(10, n_columns - 2),
        n_classes=n_classes,
        flip_y=0.1,
        random_state=0,
    )
    columns = {f"n{i}": cells[:, i].round(5) for i in range(n_numeric)}
    for i in range(n_numeric, n_columns):
        names = np.array([f"v{value}" for value in random.permutation(n_values)], dtype=object)
        columns[f"c{i}"] = names[pd.qcut(cells[:, i], n_values, labels=False)]
    frame = pd.DataFrame(columns)
    return frame.mask(random.random(frame.shape) < missing) if missing else frame, pd.Series(
        labels, name="class"
    )
