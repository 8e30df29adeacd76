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


def table_with_codes(
    n_rows: int, n_codes: int, n_classes: int, signal: float
) -> tuple[pd.DataFrame, pd.Series]:
    """Six numbers and two text columns. Each of the codes moves the classes' log odds by `signal`."""
    random = np.random.default_rng(0)
    numbers, kind = random.normal(size=(n_rows, 6)), random.integers(12, size=n_rows)
    code = (random.random(n_rows) ** 2 * n_codes).astype(int)  # some are common, and many are rare
    logits = numbers[:, :4] @ random.normal(size=(4, n_classes)) + random.normal(size=(12, n_classes))[kind]
    logits += signal * random.normal(size=(n_codes, n_classes))[code] + random.gumbel(size=logits.shape)
    frame = pd.DataFrame(numbers.round(4)).add_prefix("n")
    names = np.array([f"v{value}" for value in random.permutation(n_codes)], dtype=object)
    return frame.assign(kind=names[kind], code=names[code]), pd.Series(logits.argmax(axis=1), name="class")
