"""The class column: its labels, and the rows that cannot be learned from."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from selearn.data.cells import distinct, looks_numeric
from selearn.data.reading.categories import Categories, read_categories
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import examples
from selearn.data.reading.source import Source
from selearn.data.reading.stray_rows import HEADER_AGAIN, TOTALS, empty_rows, repeated_headers, totals
from selearn.errors import InputError, option
from selearn.limits import MAX_CLASSES, check_limit

_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_WHOLE = re.compile(r"[+-]?\d+([.,]0*)?")
_FEW_CLASSES = 20


def unusable_rows(
    columns: Sequence[pa.ChunkedArray], source: Source, target: int, classes: Categories
) -> dict[str, np.ndarray]:
    """The positions of the rows to set aside, by reason."""
    codes = classes.codes
    unlabelled = np.flatnonzero(codes < 0)
    empty = empty_rows(columns, unlabelled)
    sums = totals(columns, np.setdiff1d(np.arange(len(codes)), empty, assume_unique=True)[-1:])
    headers = repeated_headers(columns, source, target)
    spelled = f" or {examples(classes.markers)} (see {option('missing')})" if classes.markers else ""
    reasons = {
        "empty": empty,
        HEADER_AGAIN: headers,
        TOTALS: sums,
        f"{source.names[target]!r} is empty{spelled}": np.setdiff1d(
            unlabelled, np.concatenate([empty, headers, sums])
        ),
    }
    return {reason: rows for reason, rows in reasons.items() if len(rows)}


def class_labels(classes: Categories, kept: np.ndarray, name: str, *, trusted: bool) -> np.ndarray:
    """The kept rows' labels, as they will be written back. `trusted`: the user says these are classes."""
    codes = classes.codes[kept]
    used = np.bincount(codes) > 0
    values = [value for value, is_used in zip(classes.values, used, strict=False) if is_used]
    measured = all(map(looks_numeric, values)) and not all(map(_WHOLE.fullmatch, values))
    if len(values) > _FEW_CLASSES and not trusted and (measured or len(values) * 2 > len(codes)):
        raise InputError(
            f"{name!r} is not a class column: it has {len(values):,} different values in {len(codes):,} rows "
            f"({examples(values, 3)}). Choose another {option('target')}, or group its values into classes. "
            f"If they are classes, name the column with {option('categorical')} too."
        )
    check_limit(f"Classes in {name!r}", len(values), MAX_CLASSES, "Is this a class column?")
    codes = (np.cumsum(used) - 1)[codes]
    if all(map(_INTEGER.fullmatch, values)):
        return np.array([int(value) for value in values])[codes]
    if set(values) <= {"True", "False"}:
        return np.array([value == "True" for value in values])[codes]
    return np.array(values, dtype=object).take(codes)


def paired_labels(
    noisy: pa.ChunkedArray, clean: pa.ChunkedArray, clean_name: str, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The labels of both columns, read as one so that a class has the same spelling and type in each."""
    texts = [pa.array(values, pa.string()).take(codes) for values, codes in map(distinct, (noisy, clean))]
    classes = read_categories(pa.chunked_array(texts), options)
    if gaps := np.count_nonzero(classes.codes < 0):
        raise InputError(f"{option('clean_target')}: {clean_name!r} has no value in {gaps:,} of its rows.")
    labels = class_labels(classes, classes.codes >= 0, clean_name, trusted=True)
    return labels[: len(noisy)], labels[len(noisy) :]
