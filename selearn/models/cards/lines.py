"""A card's bytes as numbered statements, whichever editor saved it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selearn import __version__
from selearn.errors import InputError
from selearn.limits import MAX_CARD_BYTES, check_limit
from selearn.models.cards.syntax import SCORECARD, VERSION, WEIGHTED

Line = tuple[int, str]  # its number from 1, and its text

_HEADING = re.compile(rf"({SCORECARD}|{WEIGHTED}),?\s+format\s+(\d{{1,9}})", re.IGNORECASE)
_SIGN = re.compile(
    rf"^\s*({SCORECARD}|{WEIGHTED}|base points|log odds per point:)", re.IGNORECASE | re.MULTILINE
)
_QUOTED_OR_REMARK = re.compile(r'"[^"]*"|(?<!\S)#(?!\S)')
# What a word processor makes of double quotes, single quotes, and minus signs and spaces.
_TYPOGRAPHY = [
    str.maketrans("“”„‟", '""""'),
    str.maketrans("‘’‚‛", "''''"),
    str.maketrans("−–—‐‑\xa0\u202f", "-----  "),
]
_HEAD_BYTES = 2**16


def is_card(path: Path) -> bool:
    """Also if its first line is damaged, so that the error can name that line."""
    with path.open("rb") as stream:
        return _SIGN.search(_decoded(stream.read(_HEAD_BYTES)).replace("\r", "\n")) is not None


def card_statements(path: Path) -> tuple[bool, list[Line]]:
    """Whether it is a scorecard, and its lines after the heading that are neither blank nor only remarks."""
    check_limit("Bytes in the card", path.stat().st_size, MAX_CARD_BYTES)
    numbered = enumerate(map(str.strip, re.split(r"\r\n|\r|\n", _decoded(path.read_bytes()))), 1)
    (number, first), *lines = [line for line in numbered if line[1] and line[1][0] != "#"]
    with at_line(number):
        if not (heading := _HEADING.fullmatch(without_remark(first))):
            raise InputError(f"a card starts with `{SCORECARD}, format {VERSION}`, or `{WEIGHTED}, ...`.")
        if not 1 <= int(heading[2]) <= VERSION:
            raise InputError(
                f"this card has format {heading[2]}, and selearn {__version__} reads formats 1 to {VERSION}."
                + " Upgrade selearn." * (int(heading[2]) > VERSION)
            )
    return heading[1].lower() == SCORECARD, lines


@contextmanager
def at_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def without_remark(text: str) -> str:
    remark = next((found for found in _QUOTED_OR_REMARK.finditer(text) if found[0] == "#"), None)
    return text if remark is None else text[: remark.start()].rstrip()


def readings(text: str) -> list[str]:
    """As it stands first, since a name may really hold such marks. The last has none of them left."""
    found = [text]
    for table in _TYPOGRAPHY if not text.isascii() else ():
        found += [earlier.translate(table) for earlier in found]
    return [*dict.fromkeys(each for each in found if each != found[-1]), found[-1]]


def _decoded(data: bytes) -> str:
    """Notepad writes UTF-8 with or without a mark, UTF-16, or the Windows code page."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
