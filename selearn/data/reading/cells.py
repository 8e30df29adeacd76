"""What a cell's text says: nothing, a number, or a word."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# "-" and "n/a" are answers when they stand among words. Among numbers they are gaps.
MISSING_WORDS = frozenset({"", "?", "NA", "NaN", "nan", "NULL", "<NA>", "<null>", "\\N", "#N/A"})
MISSING_NUMBERS = MISSING_WORDS | {
    *("na", "N/A", "n/a", "n.a.", "NAN", "null", "-", "--", "–", "—", "."),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
}
_NUMBER = re.compile(r"[+\-−]?[$€£¥]? ?(\d[\d., ']*|[.,]\d+)([eE][+-]?\d+)? ?[%$€£]?|[+-]?(?i:inf|infinity)")
_REGION_CODE = re.compile("[A-Z]{2}")


def tidy(text: str) -> str:
    """Remove the differences that nobody can see."""
    if text.isascii():
        return text.strip(" \t\r\n\0").replace("\r\n", "\n")
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
    return text.strip("\0\ufeff\u200b").strip().replace("\r\n", "\n")


def looks_numeric(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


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


def distinct(cells: pa.Array | pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The column's tidy values in order of appearance, and each cell's position among them."""
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    spell = number_text if pa.types.is_floating(cells.type) else str
    positions: dict[str, int] = {}
    merged = [
        positions.setdefault("" if value is None else tidy(spell(value)), len(positions))
        for value in coded.dictionary.to_pylist()
    ]
    return list(positions), np.array(merged, dtype=np.int32)[coded.indices.to_numpy()]
