"""Checking the weights of rows."""

from typing import Any

import numpy as np

from selearn.errors import InputError


def check_weights(values: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    """The weights as float64. `name` says where they came from, such as "sample_weight"."""
    try:
        weights = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name}: weights must be numbers, with none missing.") from None
    if weights.ndim != 1 or n_rows not in (None, len(weights)):
        rows = "row" if n_rows is None else f"of {n_rows:,} rows"
        raise InputError(f"{name}: give one weight for each {rows}, not the shape {weights.shape}.")
    faults = {"missing": np.isnan(weights), "infinite": np.isinf(weights), "negative": weights < 0}
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(
                f"{name}: weight number {is_faulty.argmax() + 1:,} is {fault}. "
                "Each weight must be a finite number, 0 or more."
            )
    if not weights.any():
        raise InputError(f"{name}: all weights are zero. At least one weight must be above zero.")
    return weights
