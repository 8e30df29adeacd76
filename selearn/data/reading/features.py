"""Deciding whether a column holds numbers or categories, and saying what that changed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.data.reading.categories import Categories, read_categories
from selearn.data.reading.numbers import NumberReader, Numbers
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import counted, examples
from selearn.errors import InputError

Kind = Literal["numeric", "categorical"]

_FEW_NUMBERS = 10  # as in 2, 3, 4, 5more: among so few, a word is one more category
_FEW_WORDS = 3  # as "unknown" and "not done": however often they stand, they mark gaps


class Feature(NamedTuple):
    values: np.ndarray | pd.Categorical
    notes: list[str]
    markers: Sequence[str]  # of gaps
    unit: str = ""
    words: tuple[str, ...] = ()  # read as missing


def read_feature(
    cells: pa.ChunkedArray, name: str, kind: Kind | None, reader: NumberReader, options: ReadOptions
) -> Feature:
    notes = []
    if kind == "numeric" or (kind is None and not reader.is_wordy(cells)):
        numbers = reader.read(cells, name)
        if kind == "numeric" or _mostly_numbers(numbers):
            return _numeric(numbers, name)
        if 0 < sum(numbers.words.values()) < np.count_nonzero(numbers.values == numbers.values):
            notes.append(
                f"{name!r} mixes numbers and text ({examples(list(numbers.words))}), and was read as "
                "categories; --numeric reads the text as missing."
            )
    categories = read_categories(cells, options)
    values = pd.Categorical.from_codes(
        categories.codes, pd.Index(categories.values, dtype=object), validate=False
    )
    return Feature(values, notes + spelling_notes(categories, name), categories.markers)


def spelling_notes(categories: Categories, name: str) -> list[str]:
    notes = []
    if pairs := [f"{other!r} as {usual!r}" for other, usual in categories.merged.items()]:
        more = ", ..." if len(pairs) > 4 else ""
        notes.append(f"In {name!r}, read {', '.join(pairs[:4])}{more} (see --keep-case).")
    if "NA" in categories.values:
        notes.append(f"In {name!r}, 'NA' is a value like the others; --missing NA makes it a gap.")
    return notes


def _mostly_numbers(numbers: Numbers) -> bool:
    if not numbers.words and not numbers.unit:
        return True
    present = numbers.values[~np.isnan(numbers.values)]
    words_are_gaps = len(numbers.words) <= _FEW_WORDS or len(present) >= 4 * sum(numbers.words.values())
    return words_are_gaps and len(np.unique(present)) > _FEW_NUMBERS


def _numeric(numbers: Numbers, name: str) -> Feature:
    notes = []
    if numbers.words:
        words = list(numbers.words)
        if np.isnan(numbers.values).all():
            raise InputError(f"--numeric: {name!r} has no numbers, only text such as {examples(words)}.")
        notes.append(
            f"{name!r} is numeric, so text in {counted(sum(numbers.words.values()), 'cell')} was read as "
            f"missing: {examples(words)}; --categorical keeps it."
        )
    if numbers.unit:
        notes.append(f"{name!r} was read as numbers, without the unit {numbers.unit!r}.")
    return Feature(numbers.values, notes, numbers.markers, numbers.unit, tuple(numbers.words))
