"""Reading a column as numbers, in any of the ways that people write them.

Each cell becomes a number, a known gap, or a word that the caller must answer for. A number that could
have a decimal mark or a thousands mark is refused, unless the column or its file settles which.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.values.stored import Cells, as_text, chunks_of, distinct, is_time
from selearn.data.values.words import MISSING_NUMBERS
from selearn.errors import InputError, option

_SAMPLE = 100
_NO_ROWS = np.empty(0, np.intp)
_PADDED_SHARE = 0.05  # of two-digit codes; fewer, such as an age of 07, are slips
_GROUPS = {".": "[, ']", ",": "[. ']"}  # what may stand between thousands, by decimal mark
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?"
        r"|[+-]?(?i:inf|infinity)",
        re.ASCII,
    )
    for mark, group in _GROUPS.items()
}
_PLAIN = {".": r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$", ",": r"^[+-]?(\d+,?\d*|,\d+)([eE][+-]?\d+)?$"}
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNIT = re.compile(
    r"([+-]?)([$€£¥]?) ?([+-]?[\d.,][\d., ']*?)( ?[%$€£¥]| ?°[CF]?| [^\W\d][\w/]{0,11}|[a-z]{1,3})?"
)


class Numbers(NamedTuple):
    values: np.ndarray  # float64; NaN for gaps and words
    words: dict[str, int]  # the text that is neither a number nor a gap, and how often it stands
    unit: str = ""  # such as "$" or "kg"
    markers: tuple[str, ...] = ()  # the spellings of a gap that occur, other than an empty cell
    bare_rows: np.ndarray = _NO_ROWS  # if there is a unit: the rows without it
    padded: str = ""  # an example, if these are codes with leading zeros


class NumberReader:
    """Reads the columns of one file, which share a decimal mark."""

    def __init__(
        self,
        columns: Sequence[Cells],
        separator: str | None = None,
        decimal: str | None = None,
        missing: Sequence[str] | None = None,
        usual: str | None = None,
    ) -> None:
        """`decimal` is the mark for certain, and `usual` the one to assume if the columns give no sign."""
        self._columns, self._separator, self._given, self._usual = columns, separator, decimal, usual
        self._proven: dict[str, str] = {}  # by column: the mark that an earlier batch showed
        self._missing = MISSING_NUMBERS if missing is None else frozenset({"", *missing})
        self._missing_values = marker_numbers(missing or ())

    @cached_property
    def file_mark(self) -> str | None:
        if self._given:
            return self._given
        written = [column for column in self._columns if pa.types.is_string(column.type)]
        return proven_mark([text for column in written for text in _sample(column)]) or self._usual

    def is_wordy(self, cells: Cells) -> bool:
        """A quick way to tell most columns of text: their first cells have words and no numbers."""
        if not pa.types.is_string(cells.type):
            return False
        for count in (3, 10 * _SAMPLE):
            values = set(distinct(cells[:count])[0]) - self._missing
            if any(_NUMBER["."].fullmatch(value) or _WITH_UNIT.fullmatch(_plain(value)) for value in values):
                return False
        return bool(values)

    def read(self, cells: Cells, name: str, unit: str | None = None, as_fractions: bool = True) -> Numbers:
        """With `unit` None, a unit is dropped if it is the column's only one.

        `as_fractions` makes 0.57 of 57%. Otherwise the sign is dropped like any other unit.
        """
        numbers = self._read(as_text(cells) if is_time(cells) else cells, name, unit, as_fractions)
        if unit is None and not numbers.unit and pa.types.is_string(cells.type):
            numbers = numbers._replace(padded=_padded_code(cells, numbers.values))
        if self._missing_values:
            gaps = np.isin(numbers.values, self._missing_values)
            return numbers._replace(values=np.where(gaps, np.nan, numbers.values))
        return numbers

    def _read(self, cells: Cells, name: str, unit: str | None, as_fractions: bool) -> Numbers:
        if not pa.types.is_string(cells.type):
            return Numbers(_floats(cells), {})
        mark = self._given or self._proven.get(name) or self._mark_of(cells, name)
        if mark == ".":
            try:
                _floats(cells[:_SAMPLE])  # a cast that fails is slow, so fail early
                return Numbers(_floats(cells), {})
            except pa.ArrowInvalid:
                pass
        cells = pc.utf8_trim_whitespace(cells)
        plain = pc.fill_null(pc.match_substring_regex(cells, _PLAIN[mark]), False)
        digits = pc.if_else(plain, cells, None)
        values = _floats(digits if mark == "." else pc.replace_substring(digits, ",", ".")).copy()
        odd = ~plain.to_numpy(zero_copy_only=False)
        if not odd.any():
            return Numbers(values, {})
        texts, codes = distinct(cells.filter(pc.invert(plain)))
        parts = [
            (np.nan, None) if text in self._missing else parse_number(text, mark, as_fractions)
            for text in texts
        ]
        if unit is None:
            units = {found for _, found in parts if found}
            # Among bare numbers, "5 more" is a category and not a measure.
            measured = np.array([bool(found) for _, found in parts])[codes].sum() * 2 > np.sum(~odd)
            unit = units.pop() if (len(units) == 1 and measured) or units == {"%"} else ""
        values[odd] = np.array([number if found in ("", unit) else np.nan for number, found in parts])[codes]
        words = {
            text: count
            for text, (_, found), count in zip(texts, parts, np.bincount(codes).tolist(), strict=True)
            if found not in ("", unit) and text not in self._missing
        }
        markers = tuple(text for text in texts if text and text in self._missing)
        if not unit:
            return Numbers(values, words, unit, markers)
        is_bare = ~odd
        is_bare[odd] = np.array([found == "" for _, found in parts])[codes]
        return Numbers(values, words, unit, markers, np.flatnonzero(is_bare))

    def _mark_of(self, cells: Cells, name: str) -> str:
        """The column's own evidence decides, then the other columns', then the custom of the format."""
        if mark := proven_mark(_sample(cells[:5])):  # as a rule, and it saves time in wide tables
            return self._proven.setdefault(name, mark)
        texts = _sample(cells)
        if len(cells) > _SAMPLE and self._separator != "," and all(map(str.isdecimal, texts)):
            texts += _sample(cells.filter(pc.match_substring_regex(cells, "[.,]")))
        if mark := proven_mark(texts):
            return self._proven.setdefault(name, mark)
        doubtful = next(filter(_TWO_WAYS.fullmatch, texts), None)
        if doubtful is None or ("." in doubtful and self._separator in (",", None)):
            return "."
        if self.file_mark is not None:
            return self.file_mark
        hundreds = any(map(str.isdecimal, texts))
        if hundreds and self._separator == ",":
            return "."
        # As a decimal mark, it keeps the values' order, unless plain hundreds stand among them.
        if not hundreds and ("." in doubtful or self._separator == ";"):
            return "." if "." in doubtful else ","
        raise InputError(
            f"In column {name!r}, {doubtful!r} could have a decimal mark or a thousands mark. Pass "
            f"{option('decimal', '.')} or {option('decimal', ',')} to say which mark the file uses for "
            "decimals."
        )


def marker_numbers(markers: Sequence[str]) -> list[float]:
    """The markers of a gap that are numbers, such as -99."""
    texts = (marker.replace(",", ".") for marker in markers)
    return [float(text) for text in texts if re.match(_PLAIN["."], text)]


def largest_fraction(largest: float) -> float:
    """The largest bare number that is taken for a fraction, beside percentages of up to `largest`."""
    return min(10 * largest or 1, max(1, 2 * largest))


def check_fractions(bare: np.ndarray, largest: float, name: str) -> None:
    """Beside percentages, a bare number is a fraction, as spreadsheets store them. Refuse 57 for 57%.

    `largest` is the largest percentage known, as a fraction. Without its sign, it is 100 times that.
    """
    if len(faulty := bare[np.abs(bare) > largest_fraction(largest)]):
        raise InputError(
            f"{name!r} holds percentages, but has the bare number {faulty[0]:g}. "
            f"Write {faulty[0]:g}% or {faulty[0] / 100:g} if that is meant, or else {faulty[0] * 100:g}%."
        )


def _padded_code(cells: Cells, values: np.ndarray) -> str:
    """A cell such as 01056, if the column holds whole numbers and such zeros are part of them."""
    if not len(values) or np.any(values[:_SAMPLE] > np.floor(values[:_SAMPLE])):
        return ""
    if any(text and text[0].isspace() for text in cells[:2].to_pylist()):
        cells = pc.utf8_ltrim_whitespace(cells)
    rows = np.flatnonzero(np.concatenate([_starts_with_zero(chunk) for chunk in chunks_of(cells)]))
    rows = rows[values[rows] >= 1]
    if not len(rows) or np.any(values > np.floor(values)) or np.any(values < 0):
        return ""
    example = cells[int(rows[0])].as_py().strip()
    is_usual = len(example) > 2 or len(rows) >= _PADDED_SHARE * len(values)
    return example if example.isdecimal() and is_usual else ""


def _starts_with_zero(cells: pa.Array) -> np.ndarray:
    """Lone digits may be passed over. Arrow's own test would add a fifth to the time for reading numbers."""
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    if starts[-1] - starts[0] <= len(cells) - cells.null_count and np.diff(starts).max(initial=0) <= 1:
        return np.zeros(len(cells), bool)
    return np.frombuffer(text, np.uint8).take(starts[:-1], mode="clip") == ord("0")


def _floats(cells: Cells) -> np.ndarray:
    return pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")


def mark_shown_by(cells: Cells) -> str | None:
    """The decimal mark that the first cells of a column of text prove, if they prove one."""
    return proven_mark(_sample(cells))


def _sample(cells: Cells) -> list[str]:
    """The first cells that bear on the decimal mark, without their units."""
    texts = (
        _plain(text.strip().removesuffix("-"))
        for text in set(cells[:_SAMPLE].to_pylist())
        if text and len(text) > 1
    )
    bare = (found[3] if (found := _WITH_UNIT.fullmatch(text)) else text for text in texts)
    return sorted(text for text in bare if "." in text or "," in text or len(text) == 3)


def proven_mark(texts: list[str]) -> str | None:
    """The mark under which more of these are numbers, if there is one."""
    points, commas = (sum(_NUMBER[mark].fullmatch(text) is not None for text in texts) for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def parse_number(text: str, mark: str, as_fractions: bool = True) -> tuple[float, str | None]:
    """The number and its unit, which is None if this is no number."""
    text, unit = _plain(text), ""
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative
        text = f"-{text[1:-1]}"
    elif text.endswith("-") and text[-2:-1].isdecimal() and mark in text:  # and their programs
        text = f"-{text[:-1]}"
    if not _NUMBER[mark].fullmatch(text):
        found = _WITH_UNIT.fullmatch(text)
        if not found or not _NUMBER[mark].fullmatch(text := found[1] + found[3]):
            return np.nan, None
        unit = (found[2] + (found[4] or "")).strip()
    text = re.sub(_GROUPS[mark], "", text).replace(",", ".")
    # Shifting the digits gives exactly the number that a spreadsheet stores, which dividing does not.
    return float(f"{text}e-2" if unit == "%" and as_fractions else text), unit
