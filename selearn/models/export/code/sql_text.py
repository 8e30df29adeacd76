"""Names and literals that SQLite, DuckDB and PostgreSQL all read alike."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

from selearn.errors import InputError

Step = dict[str, str]  # one SELECT of a query, from each field's name to its expression

DIGITS = "0123456789"
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts off the rest
_EXACT_DIGITS = 15  # DuckDB reads a number without an exponent as a decimal, and converts so many exactly


def quoted_name(name: str) -> str:
    return '"' + _writable(name).replace('"', '""') + '"'


def name_key(name: str) -> bytes:
    """Equal for names that one of the databases takes for each other."""
    return _writable(name).encode()[:_LONGEST_NAME].decode(errors="ignore").encode().lower()


def text_literal(text: str) -> str:
    return "'" + _writable(text).replace("'", "''") + "'"


def text_list(texts: Iterable[str]) -> str:
    return f"({', '.join(map(text_literal, texts))})"


def as_float(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


@lru_cache(2**16)
def number_literal(number: float, is_compared: bool = False) -> str:
    if abs(number) < 2**31 and number == int(number):
        return str(int(number))
    text = repr(float(number))
    # SQLite rounds twice as it reads, so it may misread a text that lies almost halfway between two floats.
    if abs(Fraction(text) - Fraction(number)) > 0.49 * math.ulp(number):
        return f"{number:.17e}"
    return text if "e" in text or (is_compared and len(text) <= _EXACT_DIGITS) else f"{text}e0"


def _writable(text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InputError(f"SQL cannot hold the text {text[:60]!r}. Use the format python.")
    return text
