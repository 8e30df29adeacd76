"""What a cell's text says: nothing, a number, or a word, perhaps in one of several spellings.

Training and predicting share these tests, so a change here also changes how stored models read new rows.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

import numpy as np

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
_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si"}
_ANSWER_LETTERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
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
