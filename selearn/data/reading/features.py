"""Deciding whether a column holds numbers, times or categories, and reporting what that changed.

This is decided once, and the `Column` records all that new rows need to be read alike. Text that is read
as missing or as another spelling gets a note, and text that states an amount is never lost unasked.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.data.frame_columns import number_column, ordinal_column, time_column
from selearn.data.read_options import ReadOptions
from selearn.data.reading.identifiers import id_subject, is_free_text
from selearn.data.schema import Column, Notation
from selearn.data.text import counted, examples
from selearn.data.values.numbers import NumberReader, Numbers, check_fractions
from selearn.data.values.stored import distinct, is_time
from selearn.data.values.time_columns import Times, training_times
from selearn.data.values.words import folded, folding, missing_words, states_amount, tidy, words_are_gaps
from selearn.errors import InputError, option

Kind = Literal["numeric", "categorical", "date", "time", "ordered"]

_SYMBOLS = {"", "%", "$", "€", "£", "¥"}  # a spreadsheet stores the bare number, and shows these beside it
_MULTIPLIER = re.compile(r"[$€£¥]?(k|mn|mm|bn|thousand|million|billion)|[$€£¥][mb]", re.IGNORECASE)
_BOUND = re.compile(r"[<>≤≥]=? ?-?[\d.,]+")  # however many there are, they belong to a measure
_DAYS = {"day", "days"}

_WHOLE_WITH_POINT = re.compile(r"([+-]?\d+)[.,]0+")


class Categories(NamedTuple):
    values: list[str]  # sorted
    codes: np.ndarray  # each cell's position in `values`, or -1 for a gap
    merged: dict[str, str]  # other spellings, and what they were read as
    markers: list[str]  # the spellings of a gap that occur, other than an empty cell


class Feature(NamedTuple):
    kind: Kind
    column: Column
    cells: np.ndarray  # as learners take them
    values: Any  # as a data frame holds them: float64, a Categorical, or a pandas array of times
    notes: Sequence[str] = ()
    markers: Sequence[str] = ()  # of gaps


def read_feature(
    cells: pa.ChunkedArray, name: str, kind: Kind | None, reader: NumberReader, options: ReadOptions
) -> Feature:
    """`kind` is "numeric" or "categorical" where the user or the format says so."""
    numbers, notes = None, []
    if not is_time(cells) and (kind == "numeric" or (kind is None and not reader.is_wordy(cells))):
        numbers = reader.read(cells, name)
        if kind == "numeric" and (not numbers.words or not np.isnan(numbers.values).all()):
            return _numeric(numbers, name)
        if numbers.padded:
            notes.append(
                f"{name!r} has leading zeros ({numbers.padded!r}), so it is categorical (see "
                f"{option('numeric')})."
            )
        elif id_subject(name) is not None and any(map(states_amount, numbers.words)):
            kind, numbers = "categorical", None  # ids such as 536365 and C536379
        elif numbers.unit not in _DAYS and _mostly_numbers(numbers):
            return _numeric(_checked(numbers, name), name)
    if kind != "categorical" and (
        times := training_times(cells, name, options.day_first, options.earliest_year, options.missing)
    ):
        return _timed(times, name)
    if numbers is not None and not numbers.padded:
        if kind == "numeric":
            words = examples(list(numbers.words))
            raise InputError(f"{option('numeric')}: {name!r} has no numbers, only text such as {words}.")
        if _mostly_numbers(numbers):
            return _numeric(_checked(numbers, name), name)
        if 0 < sum(numbers.words.values()) < np.count_nonzero(numbers.values == numbers.values):
            notes.append(
                f"{name!r} mixes numbers and text ({examples(list(numbers.words))}), and was read as "
                f"categories; {option('numeric')} reads the text as missing."
            )
    categories = read_categories(cells, options)
    if is_free_text(categories.values, len(cells)):
        notes.append(
            f"{name!r} looks like free text. Each of its {len(categories.values):,} texts is one category, "
            f"and the words in them are not used (see {option('drop')})."
        )
    values = pd.Categorical.from_codes(
        categories.codes, pd.Index(categories.values, dtype=object), validate=False
    )
    codes = (categories.codes + 1).astype(np.min_scalar_type(len(categories.values) + 1))
    column = Column(name, tuple(categories.values), had_gaps=not codes.all())
    notes += spelling_notes(categories, name)
    return Feature("categorical", column, codes, values, notes, categories.markers)


def read_categories(cells: pa.Array | pa.ChunkedArray, options: ReadOptions) -> Categories:
    texts, codes = distinct(cells)
    gaps = missing_words(texts, options.missing)
    counts = dict(zip(texts, np.bincount(codes).tolist(), strict=True))
    words = [text for text in texts if text not in gaps]
    groups: dict[str, list[str]] = {}
    for word, key in zip(words, _keys(words, options.keep_case), strict=True):
        groups.setdefault(key, []).append(word)
    merged = {}
    for group in groups.values():
        if len(group) > 1:
            commonest = max(sorted(group), key=counts.__getitem__)
            merged.update({word: commonest for word in group if word != commonest})
    values = sorted(word for word in words if word not in merged)
    position = {value: code for code, value in enumerate(values)}
    recoded = np.array([position.get(merged.get(text, text), -1) for text in texts], dtype=np.int32)
    return Categories(
        values, recoded.take(codes), merged, sorted(text for text in texts if text and text in gaps)
    )


def _keys(words: list[str], keep_case: bool) -> list[str]:
    """Equal for spellings of one value: Yes, YES and "yes.", or 1 and 1.0."""
    words = [whole[1] if (whole := _WHOLE_WITH_POINT.fullmatch(word)) else word for word in words]
    folds = folding(words, keep_case)
    return [folded(word) if folds(word) else word for word in words]


def read_ordered(cells: pa.ChunkedArray, name: str, levels: Sequence[str]) -> Feature:
    """Categories whose order the format declares."""
    position = {level: i for i, level in enumerate(dict.fromkeys(filter(None, map(tidy, levels))))}
    texts, codes = distinct(cells)
    codes = np.array([position.get(text, -1) for text in texts])[codes]
    values = pd.Categorical.from_codes(codes, pd.Index(position, object), ordered=True)
    return Feature("ordered", *ordinal_column(name, tuple(position), codes), values)


def spelling_notes(categories: Categories, name: str) -> list[str]:
    notes = []
    if pairs := [f"{other!r} as {usual!r}" for other, usual in categories.merged.items()]:
        more = ", ..." if len(pairs) > 4 else ""
        notes.append(f"In {name!r}, read {', '.join(pairs[:4])}{more} (see {option('keep_case', True)}).")
    if "NA" in categories.values:
        notes.append(
            f"In {name!r}, 'NA' is a value like the others; {option('missing', 'NA')} makes it a gap."
        )
    return notes


def _mostly_numbers(numbers: Numbers) -> bool:
    if not numbers.words and numbers.unit in _SYMBOLS:
        return True
    others = {word: count for word, count in numbers.words.items() if not _BOUND.fullmatch(word)}
    return words_are_gaps(numbers.values[~np.isnan(numbers.values)], others)


def _checked(numbers: Numbers, name: str) -> Numbers:
    """Refuse to lose an amount, or its scale, unless the user asked for numbers."""
    if amounts := list(filter(states_amount, numbers.words)):
        raise InputError(
            f"Column {name!r} holds numbers, but also {examples(amounts)}, which cannot be read as such. "
            f"Replace those cells with numbers, or pass {option('categorical')} to read the column as "
            f"categories, or {option('numeric')} to read them as missing."
        )
    bare = numbers.values[numbers.bare_rows]
    if _MULTIPLIER.fullmatch(numbers.unit) and len(bare := bare[np.abs(bare) > 0]):
        raise InputError(
            f"Column {name!r} has numbers with {numbers.unit!r} and others without, such as {bare[0]:g}. "
            f"Write them all alike, or pass {option('numeric')} if they are all on one scale."
        )
    return numbers


def _numeric(numbers: Numbers, name: str) -> Feature:
    notes = _word_notes(name, "is numeric", numbers.words)
    notation = Notation(words=tuple(numbers.words))
    if numbers.unit == "%":
        largest = np.abs(np.delete(numbers.values, numbers.bare_rows))
        check_fractions(numbers.values[numbers.bare_rows], np.fmax.reduce(largest, initial=0), name)
        notes.append(f"{name!r} holds percentages, which were read as fractions: 50% is 0.5.")
        finite = numbers.values[np.isfinite(numbers.values)]
        notation = replace(notation, largest_percentage=float(np.abs(finite).max(initial=0)))
    elif numbers.unit:
        notes.append(f"{name!r} was read as numbers, without the unit {numbers.unit!r}.")
        notation = replace(notation, unit=numbers.unit)
    column, cells = number_column(name, numbers.values)
    return Feature(
        "numeric", replace(column, notation=notation), cells, numbers.values, notes, numbers.markers
    )


def _timed(times: Times, name: str) -> Feature:
    column, cells = time_column(name, times)
    values = pd.array(times.values)
    notes = _word_notes(name, f"is a {column.kind}", times.words)
    if times.has_zone:
        values = values.tz_localize("UTC")
        notes.append(f"{name!r} has time zones, and is shown in UTC.")
    return Feature(
        "time" if column.kind == "duration" else "date", column, cells, values, notes, times.markers
    )


def _word_notes(name: str, what: str, words: dict[str, int]) -> list[str]:
    if not words:
        return []
    return [
        f"{name!r} {what}, so text in {counted(sum(words.values()), 'cell')} was read as "
        f"missing: {examples(list(words))}; {option('categorical')} keeps it."
    ]
