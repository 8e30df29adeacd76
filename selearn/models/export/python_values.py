"""From a dict's values to the cells that a model tests. This source is copied into every exported module."""

import math
import re
import struct
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from numbers import Real
from typing import Any

UNSEEN, UNCLEAR = object(), object()
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)  # noqa: UP017 (an exported module may meet an older Python)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d){0,2})?)?", re.ASCII)
_LIKE_A_NUMBER = re.compile(r"(?=.*\d)[-+.,_%\deE ]+|[-+]?inf(inity)?", re.IGNORECASE)


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True


def as_number(value: Any, widens: str) -> float | None:
    """A float32 becomes the short decimal that was stored: 0.35, and not 0.3499999940395355.

    `widens` names the types for which that is so: "none", "float32", or "any" that holds its exact value.
    """
    dtype = str(getattr(value, "dtype", ""))
    if dtype.startswith("timedelta") or not (isinstance(value, (Real, Decimal)) or dtype == "bool"):
        return None
    number = float(value)
    if widens not in ("any", dtype) or not abs(number) < 2**24 or _narrowed(number) != number:
        return number
    scale = 10.0 ** min(math.floor((24 - math.frexp(number)[1]) * math.log10(2)), 22)
    short = round(number * scale) / scale
    return short if _narrowed(short) == number else number


def _narrowed(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]


def as_seconds(value: Any, kind: str, has_zone: bool | None) -> float | None:
    """The length of a duration. A moment counts from 1970, and is in UTC if it has no zone."""
    if kind != "duration":
        if not _ISO.fullmatch(str(value)):  # which is also how dates and times print
            return None
        moment = datetime.fromisoformat(str(value))
        is_plain_date = moment.tzinfo is None and moment.time() == time()
        if has_zone not in (None, moment.tzinfo is not None) and not is_plain_date:
            return None
        value = moment.replace(tzinfo=moment.tzinfo or _EPOCH.tzinfo) - _EPOCH
    elif isinstance(value, time) and value.tzinfo is None:
        value = datetime.combine(datetime.min, value) - datetime.min
    elif type(value).__name__ == "timedelta64":
        value = value.astype("m8[us]").item()
    return value // timedelta(microseconds=1) / 1e6 if isinstance(value, timedelta) else None


def read_number(value: Any, widens: str, gap_numbers: list[float], largest: float | None) -> Any:
    """A missing number is NaN, which fails every comparison."""
    number = math.nan if is_missing(value) else as_number(value, widens)
    if number in gap_numbers:
        return math.nan
    return UNCLEAR if number is None or (largest is not None and abs(number) > largest) else number


def read_time(value: Any, kind: str, has_zone: bool | None = None) -> Any:
    """Days for a date, and otherwise seconds. `has_zone` is what training showed, if that binds."""
    try:
        seconds = math.nan if is_missing(value) else as_seconds(value, kind, has_zone)
    except ValueError:  # no such day
        return UNCLEAR
    return UNCLEAR if seconds is None else seconds // 86_400 if kind == "date" else seconds


def read_category(value: Any, widens: str, tables: dict[str, Any]) -> Any:
    """The category as the model spells it, or None if it is missing."""
    if is_missing(value):
        return None
    number = as_number(value, widens)
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    text = text.strip(" ") if tables["trims"] else text
    is_rounded = number is not None and "." in text and float(text) != number
    if text in tables["exact"] and not is_rounded:
        return tables["exact"][text]
    if number is not None and tables["numbers"]:
        return tables["numbers"].get(number, UNSEEN)
    if text.isascii() and text.lower() in tables["lowered"]:
        return tables["lowered"][text.lower()]
    for kind in ("datetime", "duration"):
        if tables[kind] and (seconds := read_time(value, kind)) is not UNCLEAR:
            return tables[kind].get(seconds, UNSEEN)
    return UNCLEAR if _may_be_a_category(text, tables) else UNSEEN


def _may_be_a_category(text: str, tables: dict[str, Any]) -> bool:
    """Whether selearn itself might take this text for another spelling of one."""
    if tables["needs_ascii"] and not (text.isascii() and text.isprintable()):
        return True
    if (tables["datetime"] or tables["duration"]) and re.search(r"\d", text):
        return True
    if text.isascii() and text.isdigit():
        return float(text) in tables["numbers"]
    return bool(tables["numbers"] and _LIKE_A_NUMBER.fullmatch(text.strip()))


def read_level(value: Any, widens: str, tables: dict[str, Any]) -> Any:
    """The position of an ordered category. An unknown one counts as missing."""
    position = read_category(value, widens, tables)
    return math.nan if position is None or position is UNSEEN else position
