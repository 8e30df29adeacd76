"""What a cell's text says: nothing, a number, or a word."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.times import duration_text, moment_text

Cells: TypeAlias = pa.Array | pa.ChunkedArray

# As Excel and LibreOffice show them, also in the languages that translate them in a CSV file.
SPREADSHEET_ERRORS = frozenset(
    {
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
        *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#GETTING_DATA"),
        *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!"),
        *("#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!", "#¿NOMBRE?"),
        *("Err:502", "Err:504", "Err:508", "Err:511", "Err:522"),
    }
)
# "-" and "n/a" are answers when they stand among words. Among numbers they are gaps.
MISSING_WORDS = frozenset({"", "?", "NA", "NaN", "nan", "NULL", "<NA>", "<null>", "\\N"}) | SPREADSHEET_ERRORS
MISSING_NUMBERS = MISSING_WORDS | {"na", "N/A", "n/a", "n.a.", "NAN", "null", "-", "--", "–", "—", "."}
_NUMBER = re.compile(r"[+\-−]?[$€£¥]? ?(\d[\d., ']*|[.,]\d+)([eE][+-]?\d+)? ?[%$€£]?|[+-]?(?i:inf|infinity)")
_AMOUNT = re.compile(
    r"\d|^[<>≤≥][^>]*$|\b(above|below|over|under|more|less|high|low|trace|negative|positive|bdl|tntc)\b",
    re.IGNORECASE,
)
_REGION_CODE = re.compile("[A-Z]{2}")
_FEW_NUMBERS = 10  # as in 2, 3, 4, 5more: among so few, a word is one more category
_FEW_WORDS = 3  # as "unknown" and "not done": however often they stand, they mark gaps


def tidy(text: str) -> str:
    """Remove the differences that nobody can see."""
    if text.isascii():
        return text.strip(" \t\r\n\0").replace("\r\n", "\n")
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
    return text.strip("\0\ufeff\u200b").strip().replace("\r\n", "\n")


def looks_numeric(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def states_amount(text: str) -> bool:
    """Whether text among numbers or times tells how much, as <8 and 110+ do, so that it is no gap."""
    return _AMOUNT.search(text) is not None


def number_text(number: float) -> str:
    return "" if number != number else repr(number).removesuffix(".0")


def missing_words(values: Collection[str], markers: Collection[str] | None) -> frozenset[str]:
    """The spellings of a gap in a column of these words."""
    if markers is not None:
        return frozenset({"", *markers})
    others = [value for value in values if value not in MISSING_NUMBERS]
    if len(others) > 1 and all(map(looks_numeric, others)):
        return MISSING_NUMBERS
    are_regions = all(map(_REGION_CODE.fullmatch, others)) and not {"NO", "OK"} >= set(others)
    if are_regions:
        return MISSING_WORDS - {"NA"}  # Namibia, or North America
    return MISSING_WORDS


def words_are_gaps(values: np.ndarray, words: dict[str, int]) -> bool:
    """Whether a column of these numbers or times, and of words with these counts, is a measure with gaps."""
    few_words = len(words) <= _FEW_WORDS or len(values) >= 4 * sum(words.values())
    return few_words and len(np.unique(values)) > _FEW_NUMBERS


def is_time(cells: Cells) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type)


def chunks_of(cells: Cells) -> list[pa.Array]:
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def as_text(cells: Cells) -> Cells:
    if not is_time(cells) and not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    texts, codes = distinct(cells)
    return pa.array([text or None for text in texts], pa.string()).take(codes)


def distinct(cells: Cells) -> tuple[list[str], np.ndarray]:
    """The column's tidy values in order of appearance, and each cell's position among them."""
    spell: Callable[[Any], str] = number_text if pa.types.is_floating(cells.type) else str
    if is_time(cells):
        is_duration = pa.types.is_duration(cells.type)
        spell = duration_text if is_duration else partial(moment_text, has_zone=cells.type.tz is not None)
        cells = cells.cast(pa.int64())
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    positions: dict[str, int] = {}
    merged = [
        positions.setdefault("" if value is None else tidy(spell(value)), len(positions))
        for value in coded.dictionary.to_pylist()
    ]
    codes = coded.indices.to_numpy()
    return list(positions), codes if len(positions) == len(merged) else np.array(merged, np.int32).take(codes)
