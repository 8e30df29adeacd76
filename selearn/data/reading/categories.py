"""Reading a column as categories, and matching new cells to a model's categories."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from selearn.data.reading.cells import distinct, missing_words, tidy
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import Conventions
from selearn.data.schema import MISSING, Column, Schema

_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si"}
_ANSWER_LETTERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
_WHOLE_WITH_POINT = re.compile(r"([+-]?\d+)[.,]0+")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)")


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
    return Categories(values, recoded[codes], merged, sorted(text for text in texts if text and text in gaps))


def _keys(words: list[str], keep_case: bool) -> list[str]:
    """Equal for spellings of one value: Yes, YES and "yes.", or 1 and 1.0."""
    words = [whole[1] if (whole := _WHOLE_WITH_POINT.fullmatch(word)) else word for word in words]
    folds = _folding(words, keep_case)
    return [_folded(word) if folds(word) else word for word in words]


def _folding(words: Collection[str], keep_case: bool) -> Callable[[str], bool]:
    """Tells whether letter case is to be ignored in a cell, in a column of these words."""
    if keep_case or _case_matters(words):
        return _never
    return bool if {word.lower() for word in words} in _ANSWER_LETTERS else _is_word


def _never(text: str) -> bool:
    return False


def _folded(word: str) -> str:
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


@dataclass(frozen=True)
class FileColumn(Column):
    """Finds the category that a cell names, in another letter case too, or if a spreadsheet made 07 a 7."""

    keep_case: bool = False
    gaps: Collection[str] = ()

    def code(self, value: Any) -> int:
        text = tidy(str(value))
        found = self._exact.get(text) or self._loose.get(self._key(text))
        return found or (MISSING if text in self.gaps else self.unseen)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {tidy(str(category)): code for category, code in self.code_of.items()}

    @cached_property
    def _loose(self) -> dict[Any, int | None]:
        codes: dict[Any, int | None] = {}
        for text, code in self._exact.items():
            key = self._key(text)
            codes[key] = None if key in codes else code
        return codes

    @cached_property
    def _folds(self) -> Callable[[str], bool]:
        return _folding(self._exact, self.keep_case)

    def _key(self, text: str) -> Any:
        if _NUMBER.fullmatch(text):
            return Decimal(text.replace(",", "."))
        return _folded(text) if self._folds(text) else text


def as_trained(schema: Schema, conventions: Conventions, more_gaps: Sequence[str] = ()) -> Schema:
    """The schema, with categories matched as they were in the training file."""

    def matching(column: Column) -> Column:
        if column.categories is None:
            return column
        gaps = {*missing_words(list(map(str, column.categories)), conventions.missing), *more_gaps}
        return FileColumn(column.name, column.categories, conventions.keep_case, gaps)

    return Schema(tuple(map(matching, schema.columns)), schema.classes)
