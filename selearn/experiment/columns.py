"""The columns that all results have, and how the value of an axis is spelt in them."""

from typing import Any

import numpy as np

from selearn.data.text import spreadsheet_safe

# The columns of `trials` that follow the metrics. Not every estimator has a size.
FACT_COLUMNS = {
    "size": "float64",
    "complete": "bool",
    "nodes": "int64",
    "n_train": "int64",
    "n_test": "int64",
    "wrong_labels": "float64",
}
TIME_COLUMNS = ("fit_seconds", "predict_seconds")


def cell_text(value: Any) -> str:
    """How an axis value or a learner's name is written in a CSV file."""
    return "" if value is None else spreadsheet_safe(value) if isinstance(value, str) else str(value)


def value_text(value: Any) -> str:
    """An axis value as readers see it."""
    if value is None:
        return "none"
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)
