"""Dates, times and durations as text: reading the ordinary spellings, and writing one of them.

A moment is counted in microseconds since 1970 began, in UTC if it has a zone. A time of day is the
duration since midnight. Only the standard library is used here.
"""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = ((moment - _EPOCH) // timedelta(microseconds=1) for moment in (datetime.min, datetime.max))
_TEXT_LENGTHS = range(3, 81)
_MOST_DAYS = 10**8  # more would not fit 64 bits
EARLIEST_YEARS = range(1000, 9901)
POSIX_EARLIEST_YEAR = 1969  # 69 is 1969, and 68 is 2068
_DISPUTED_YEARS = range(30, 69)  # Excel puts these in the 1900s, and POSIX in the 2000s
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
# Hours east of UTC. The American names are those of RFC 2822.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2}
_ZONES |= {"eet": 2, "eest": 3, "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7}
_ZONES |= {"pdt": -7, "pst": -8}
_ZONES |= {"hst": -10, "akst": -9, "akdt": -8, "wat": 1, "cat": 2, "sast": 2, "eat": 3}
_ZONES |= {"msk": 3, "hkt": 8, "sgt": 8, "awst": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"nzst": 12, "nzdt": 13}

_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_WEEKDAY = re.compile(rf"({_WEEKDAYS})[a-z]*\.?,? ")
# Most other text fails this at once.
_OPENING = re.compile(rf"\s*(-?\d+\D|q\d|-?pt?-?\d|({_WEEKDAYS}|{'|'.join(_MONTHS)})\D*\d)", re.IGNORECASE)
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# Compiled on first use, since every command imports this module.
_DATES = [
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    rf"(?P<first>\d\d?)(?P<mark>/)(?P<second>\d\d?)/{_YEAR}",
    r"(?P<first>\d\d?)(?P<mark>[-.]|\. )(?P<second>\d\d?)(?P=mark)(?P<year>\d{4})",
    r"(?P<first>\d\d)(?P<mark>[-.])(?P<second>\d\d)(?P=mark)(?P<year>\d\d)",  # but not the version 1.2.10
    rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}(, ?|[-/ ]){_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}([-/ ]{_DAY})?",
    rf"{_MONTH},?[-/ ](?P<year>\d{{4}})",
    rf"{_MONTH}(-| ?')(?P<year>\d\d)",  # as Excel shows a month
    r"(?P<year>\d{4})[- ]?w(?P<week>\d\d?)(-?(?P<day>[1-7]))?",
    r"(?P<year>(19|20)\d\d)[-/](?P<month>\d\d)",
    r"(?P<month>\d\d)[-/](?P<year>(19|20)\d\d)",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[-/ ](?P<year>\d{4})",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月((?P<day>\d\d?)日)?",
]
_CLOCK = re.compile(r"(\d{1,6})(?::([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?)? ?(?:([ap])\.?m\.?)?", re.ASCII)
_MOMENT = re.compile(
    r"(.*?\d)(?:,? (?:at )?|[t:])(\d\d?(?::[\d:.,]+)?(?: ?[ap]\.?m\.?)?)"
    r" ?(z|utc|msk|[a-z]{1,4}t)?(?:([+-])([01]\d|(?<=[tc].)\d):?([0-5]\d)?)?"
    r"( \([a-z ]+\)|(?<=\d{4}) [a-z]{3,4})?",  # the zone, perhaps again, by name
    re.ASCII,
)
_YEAR_LAST = re.compile(r"(.*[a-z] \d\d?)( \d\d?:.*)( \d{4})")  # as C's ctime writes it
_DURATION = re.compile(r"(-?)(?:(\d{1,9}) days?,? ?\+?)?(.*)", re.ASCII)
_AMOUNT = r"(-?\d+(?:[.,]\d+)?)"
_ISO_DURATION = re.compile(  # years and months have no fixed length
    rf"(-?)p(?=.)(?:0y)?(?:0m)?(?:{_AMOUNT}w)?(?:{_AMOUNT}d)?(?:t(?=.)(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s)?)?",
    re.ASCII,
)
_ISO_UNITS = (7 * DAY, DAY, 3600 * SECOND, 60 * SECOND, SECOND)

TimeKind = Literal["date", "datetime", "duration"]
Doubt = Literal["", "century", "zone"]


class Time(NamedTuple):
    microseconds: int
    is_duration: bool = False
    has_zone: bool = False
    is_swappable: bool = False  # it is spelt like 01/02/2024, where the day or the month may come first
    doubt: Doubt = ""  # what the text leaves open, so that `microseconds` is only a guess


@dataclass(frozen=True)
class TimeScale:
    """A date's cell counts whole days from 1970, a datetime's seconds from 1970, and a duration's seconds."""

    kind: TimeKind
    has_zone: bool = False  # the cells are in UTC

    def cells(self, microseconds: Any) -> Any:
        """For a whole number or an array of them. A date stands for its whole day."""
        return (microseconds // DAY) * 1.0 if self.kind == "date" else microseconds / float(SECOND)

    def text(self, cell: float) -> str:
        """The latest time whose cell is at most this one."""
        if self.kind == "date":
            return moment_text(math.floor(cell) * DAY)
        numerator, denominator = float(cell).as_integer_ratio()
        microseconds = numerator * SECOND // denominator
        # Cells are rounded, so the exact time may lie a few steps to either side.
        steps = [step for step in range(-64, 65) if self.cells(microseconds + step) <= cell]
        microseconds += max(steps, default=0)
        if self.kind == "duration":
            return duration_text(microseconds)
        return moment_text(microseconds, with_clock=True, has_zone=self.has_zone)


def parse_time(text: str, day_first: bool | None = None, earliest_year: int | None = None) -> Time | None:
    """None if the text is no time, or if it takes `day_first` to tell which.

    A two-digit year is one of the hundred from `earliest_year` on.
    """
    if len(text) not in _TEXT_LENGTHS or not _OPENING.match(text):
        return None
    if day_first is None:
        readings = {parse_time(text, order, earliest_year) for order in (True, False)} - {None}
        return readings.pop() if len(readings) == 1 else None
    text = " ".join(text.lower().split())
    if ":" not in text and (found := _date(text, day_first, earliest_year)):
        return found
    return _moment(text, day_first, earliest_year) or _duration(text)


def is_impossible_date(text: str) -> bool:
    """Whether the text opens with a date that no calendar has, such as 2023-02-30 or 0000-00-00."""
    opening = re.split(r" |(?<=\d)t", text.lower())[0]
    return bool(_match_date(opening)) and not (parse_time(opening, True) or parse_time(opening, False))


@cache
def _date_patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.ASCII) for pattern in _DATES]


@lru_cache(1)  # each text is tried with the day first, and then with the month
def _match_date(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(text) for pattern in _date_patterns())), None)


@lru_cache(2**15)
def _date(text: str, day_first: bool, earliest_year: int | None) -> Time | None:
    if weekday := _WEEKDAY.match(text):
        text = text[weekday.end() :]
    if not (found := _match_date(text)):
        return None
    parts = found.groupdict()
    day, month, year = parts.get("day") or "1", parts.get("month", ""), int(parts["year"])
    if "first" in parts:
        day, month = found.group("first", "second") if day_first else found.group("second", "first")
    if "quarter" in parts:
        month = str(3 * int(parts["quarter"]) - 2)
    doubt: Doubt = ""
    if len(parts["year"]) == 2:
        doubt = "century" if earliest_year is None and year in _DISPUTED_YEARS else ""
        earliest_year = earliest_year or POSIX_EARLIEST_YEAR
        year = earliest_year + (year - earliest_year) % 100
    try:
        if "week" in parts:
            named = date.fromisocalendar(year, int(parts["week"]), int(day))
        else:
            named = date(year, _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return None
    return Time((named - _EPOCH.date()).days * DAY, is_swappable="first" in parts, doubt=doubt)


def _moment(text: str, day_first: bool, earliest_year: int | None) -> Time | None:
    if year_last := _YEAR_LAST.fullmatch(text):
        text = "".join(year_last.group(1, 3, 2))
    if not (found := _MOMENT.fullmatch(text)):
        return None
    date_text, clock_text, name, sign, hours, minutes, last_name = found.groups()
    day, clock = _date(date_text, day_first, earliest_year), _clock(clock_text)
    if day is None or clock is None or clock > DAY:
        return None
    offset = int(f"{sign}1") * (int(hours) * 60 + int(minutes or 0)) if sign else None
    doubt = day.doubt
    if offset is not None:
        if _ZONES.get(name) and _ZONES[name] * 60 != offset:  # CET+01:00 says one thing twice, CET+02:00 two
            doubt = "zone"
    elif name := name or (last_name or "").strip(" ()"):
        offset, doubt = _ZONES.get(name, 0) * 60, doubt if name in _ZONES else "zone"
    microseconds = day.microseconds + clock - (offset or 0) * 60 * SECOND
    return Time(microseconds, False, offset is not None, day.is_swappable, doubt)


@lru_cache(2**17)
def _clock(text: str) -> int | None:
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds, fraction, half = found.groups()
    if half and not 1 <= int(hours) <= 12:
        return None
    hours = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    whole = (hours * 60 + int(minutes or 0)) * 60 + int(seconds or 0)
    return whole * SECOND + int((fraction or "")[:6].ljust(6, "0"))


def _duration(text: str) -> Time | None:
    if iso := _ISO_DURATION.fullmatch(text):
        minus, *amounts = iso.groups()
        parts = zip(amounts, _ISO_UNITS, strict=True)
        length = int(sum(Fraction(amount.replace(",", ".")) * unit for amount, unit in parts if amount))
        length = -length if minus else length
    elif found := _DURATION.fullmatch(text):
        minus, days, rest = found.groups()
        clock = (
            0 if days and not rest else _clock(rest) if ":" in rest or rest.endswith((" am", " pm")) else None
        )
        if clock is None:
            return None
        # As Python and pandas write it, the sign belongs to the days: "-1 days +23:00:00" is minus one hour.
        length = int(minus + days) * DAY + clock if days else -clock if minus else clock
    else:
        return None
    return Time(length, is_duration=True) if abs(length) < _MOST_DAYS * DAY else None


def moment_text(microseconds: int, with_clock: bool = False, has_zone: bool = False) -> str:
    """ISO 8601. A midnight is written as its date, unless it has a zone or `with_clock` is set."""
    moment = _EPOCH + timedelta(microseconds=min(max(microseconds, _FIRST), _LAST))
    if microseconds % DAY == 0 and not (with_clock or has_zone):
        return moment.date().isoformat()
    return moment.isoformat(" ") + "+00:00" * has_zone


def duration_text(microseconds: int) -> str:
    """As pandas writes it, but without "0 days"."""
    days, rest = divmod(microseconds, DAY)
    clock = (datetime.min + timedelta(microseconds=rest)).time().isoformat()
    return f"{days} days {'+' * (days < 0)}{clock}" if days else clock
