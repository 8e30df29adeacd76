"""Reading a column as categories, and merging the spellings of each."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from selearn.data.cells import distinct, missing_words
from selearn.data.reading.options import ReadOptions

_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si"}
_ANSWER_LETTERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
_WHOLE_WITH_POINT = re.compile(r"([+-]?\d+)[.,]0+")


class Categories(NamedTuple):
    values: list[str]  # sorted
    codes: np.ndarray  # each cell's position in `values`, or -1 for a gap
    merged: dict[str, str]  # other spellings, and what they were read as
    markers: list[str]  # the spellings of a gap that occur, other than an empty cell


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


def folding(words: Collection[str], keep_case: bool) -> Callable[[str], bool]:
    """Tells whether letter case is to be ignored in a cell, in a column of these words."""
    if keep_case or _case_matters(words):
        return _never
    return bool if {word.lower() for word in words} in _ANSWER_LETTERS else _is_word


def _never(text: str) -> bool:
    return False


def folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")


def _is_word(text: str) -> bool:
    """Short codes differ by case on purpose: the letters a and A, or the genotypes AA, Aa and aa."""
    return len(text) > 2 or text.lower() in _SHORT_WORDS


def _case_matters(words: Iterable[str]) -> bool:
    """Whether two values differ only in a pattern of capitals that no typist makes, as AaBb and AABb."""
    odd: dict[str, str] = {}
    return any(
        odd.setdefault(word.casefold(), word) != word
        for word in words
        if word not in (word.lower(), word.upper(), word.capitalize(), word.title())
    )
