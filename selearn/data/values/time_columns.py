"""Columns of dates, times and durations, from files and data frames alike, in training and predicting.

A column has one order of day and month. What its text leaves open, such as that order, a century or a
zone, is refused. The faster readers must give what `_read_texts` gives.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.values.stored import Cells, chunks_of, distinct, is_time
from selearn.data.values.times import DAY, Doubt, Time, TimeKind, TimeScale, is_impossible_date, parse_time
from selearn.data.values.words import MISSING_NUMBERS, looks_numeric, states_amount, words_are_gaps
from selearn.errors import InputError, option

_DIGIT = re.compile(r"\d")
_SAMPLE = 1000
_DATE_AND_CLOCK = r"^(?P<date>[^:]*\d)[ T](?P<clock>\d\d?:.*)$"
_NOT_A_TIME = np.iinfo(np.int64).min  # numpy's NaT
_TWO_PARTS, _THREE_PARTS = re.compile(r"(2[5-9]|[3-5]\d):\d\d"), re.compile(r"\d+:\d\d:[\d.,]+")
_SHORT_YEAR_FIRST = re.compile(r"(?P<year>\d\d)[-/.](0?[1-9]|1[0-2])[-/.](?P<day>0[1-9]|[12]\d|3[01])(?!\d)")
_FEW_YEARS = 4
_IN_A_FRAME = "In a data frame, convert the column with pandas.to_datetime."


class Spelling(NamedTuple):
    """What is known of how a column's times are written. The fields are those of `parse_time`."""

    day_first: bool | None = None
    earliest_year: int | None = None


class Times(NamedTuple):
    values: np.ndarray  # datetime64[us] or timedelta64[us]; NaT for gaps and words
    has_zone: bool
    words: dict[str, int]  # the text that is neither a time nor a gap, and how often it stands
    markers: tuple[str, ...] = ()  # the spellings of a gap that occur, other than an empty cell
    spelling: Spelling = Spelling()  # as given, or as the text shows
    doubt: str = ""  # why the values are not settled, and what settles them

    def scale(self) -> TimeScale:
        kind: TimeKind = "duration"
        if self.values.dtype.kind == "M":
            has_clock = np.any(self.values[~np.isnat(self.values)].view(np.int64) % DAY)
            kind = "datetime" if has_clock else "date"
        return TimeScale(kind, self.has_zone)

    def cells(self, scale: TimeScale) -> np.ndarray:
        return np.where(np.isnat(self.values), np.nan, scale.cells(self.values.view(np.int64)))


def may_be_times(values: Sequence[object]) -> bool:
    """A quick look at a column's distinct values, which rules out most text."""
    spread = values[:: len(values) // _SAMPLE + 1]
    with_digits = (value for value in spread if isinstance(value, str) and _DIGIT.search(value))
    return any(map(_is_time, islice(with_digits, 10)))


def _sample(cells: Cells) -> list[str]:
    """The distinct texts among cells from all over the column."""
    step = (len(cells) - cells.null_count) // _SAMPLE + 1
    parts = [chunk.drop_null()[::step] for chunk in chunks_of(cells)]
    return pa.chunked_array(parts, cells.type).unique().to_pylist()


def training_times(
    cells: Cells,
    name: str,
    day_first: bool | None = None,
    earliest_year: int | None = None,
    missing: Collection[str] | None = None,
) -> Times | None:
    """The column's times, or None if it holds something else."""
    if pa.types.is_string(cells.type):
        if not may_be_times(_sample(cells)):
            return None
    elif not is_time(cells):
        return None
    times = _read(cells, Spelling(day_first, earliest_year), MISSING_NUMBERS if missing is None else missing)
    if times.words:
        has_bare_numbers = times.values.dtype.kind == "m" and any(map(looks_numeric, times.words))
        if has_bare_numbers or not words_are_gaps(times.values[~np.isnat(times.values)], times.words):
            return None
    if unread := [word for word in times.words if states_amount(word) and not is_impossible_date(word)]:
        raise InputError(
            f"Column {name!r} holds dates or times, but {unread[0][:40]!r} is not in a form that can be "
            f"read like the others. Mend such cells, name their text with {option('missing')}, or pass "
            f"{option('categorical')}. In a data frame, convert the column, or name it in "
            "`categorical_features`."
        )
    return _settled(times, name)


def new_times(
    cells: Cells, name: str, scale: TimeScale, spelling: Spelling, missing: Collection[str]
) -> Times:
    """The times of a column that training has shown to be on this scale."""
    times = _settled(_read(cells, spelling, missing, is_duration=scale.kind == "duration"), name)
    if word := next(filter(states_amount, times.words), None):
        raise InputError(
            f"{name!r} is a {scale.kind} in the model, but holds {word[:40]!r}. "
            f"Mend the cell, or name the text with {option('missing')}."
        )
    return times


@lru_cache(2**12)
def _is_time(text: str) -> bool:
    return bool(_DIGIT.search(text) and (parse_time(text, True) or parse_time(text, False)))


def _settled(times: Times, name: str) -> Times:
    if times.doubt:
        raise InputError(f"In column {name!r}, {times.doubt}")
    return times


def _read(
    cells: Cells, spelling: Spelling, missing: Collection[str], is_duration: bool | None = None
) -> Times:
    """With `is_duration` None, the commoner of moments and durations is read, and the other is words."""
    if pa.types.is_string(cells.type) and not is_duration and not any(map(_is_time, missing)):
        cells = _cast_if_iso(cells)
        if not is_time(cells) and (times := _read_in_parts(cells, spelling, missing)):
            return times
    if is_time(cells) and is_duration in (None, pa.types.is_duration(cells.type)):
        has_zone = getattr(cells.type, "tz", None) is not None
        return Times(cells.to_numpy(zero_copy_only=False), has_zone, {}, (), spelling)
    return _read_texts(cells, spelling, missing, is_duration)


def _read_texts(
    cells: Cells, spelling: Spelling, missing: Collection[str], is_duration: bool | None
) -> Times:
    texts, codes = distinct(cells)
    parsed, day_first, doubt = _parsed(["" if text in missing else text for text in texts], spelling)
    if is_duration is None:
        is_duration = sum(1 if time.is_duration else -1 for time in parsed if time) > 0
    parsed = [time if time and time.is_duration == is_duration else None for time in parsed]
    if doubt:
        doubt = f"{doubt}. {_say_the_order()}"
    else:
        doubt = _other_doubt(texts, parsed, is_order_given=spelling.day_first is not None)
    microseconds = np.array([time.microseconds if time else _NOT_A_TIME for time in parsed], np.int64)
    counts = np.bincount(codes).tolist()
    others = {text: n for text, time, n in zip(texts, parsed, counts, strict=True) if text and not time}
    return Times(
        microseconds.view("m8[us]" if is_duration else "M8[us]")[codes],
        any(time.has_zone for time in parsed if time),
        {text: count for text, count in others.items() if text not in missing},
        tuple(text for text in others if text in missing),
        spelling._replace(day_first=day_first),
        doubt,
    )


def _other_doubt(texts: list[str], parsed: list[Time | None], is_order_given: bool) -> str:
    """What is open in these times, apart from the order of day and month."""
    times = {text: time for text, time in zip(texts, parsed, strict=True) if time}
    if not is_order_given and _may_open_with_years(times):
        return (
            f"{next(iter(times))!r} could have the year first. If it has, write years with four digits. "
            f"If not: {_say_the_order()}"
        )
    for text, time in times.items():
        if time.doubt:
            return f"{text!r} {_advice_on(time.doubt)}"
    zoned = next((text for text, time in times.items() if time.has_zone), None)
    with_clock = (text for text, time in times.items() if time.microseconds % DAY)
    if zoned and (local := next((text for text in with_clock if not times[text].has_zone), None)):
        return (
            f"{zoned!r} has a time zone and {local!r} has none. Give every time its offset, such as +02:00."
        )
    short = next(filter(_TWO_PARTS.fullmatch, times), None)
    if short and (full := next(filter(_THREE_PARTS.fullmatch, times), None)):
        return f"{short!r} could be hours or minutes, beside {full!r}. Write all as hours:minutes:seconds."
    return ""


def _say_the_order() -> str:
    return f"Pass {option('day_first', True)} or {option('day_first', False)}. {_IN_A_FRAME}"


def _advice_on(doubt: Doubt) -> str:
    if doubt == "century":
        return (
            "has a two-digit year that could be in the 1900s or the 2000s. "
            f"Pass {option('earliest_year', 1930)}, or whichever year the dates start from. {_IN_A_FRAME}"
        )
    return (
        "has a time zone that is unknown, has several meanings, or disagrees with its offset. "
        f"Write the offset alone, as in +05:30, or pass {option('categorical')}."
    )


def _cast_if_iso(cells: Cells) -> Cells:
    """Arrow reads ISO 8601 a hundred times faster."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:_SAMPLE].cast(pa.timestamp("us", zone))  # a cast that fails is slow, so fail early
            return cells.cast(pa.timestamp("us", zone))
    return cells


def _may_open_with_years(texts: Collection[str]) -> bool:
    """Whether these are like 24/01/15 and 24/01/16, where the last part varies as days do."""
    dates = list(takewhile(bool, map(_SHORT_YEAR_FIRST.match, texts)))
    years, days = ({date[part] for date in dates if date} for part in ("year", "day"))
    return len(dates) == len(texts) and len(days) > max(len(years), _FEW_YEARS)


def _read_in_parts(cells: Cells, spelling: Spelling, missing: Collection[str]) -> Times | None:
    """Moments seldom repeat, but their dates and their clock times do. None if that is no help here."""
    if len(cells) <= _SAMPLE or pc.extract_regex(cells[:_SAMPLE], _DATE_AND_CLOCK).null_count > _SAMPLE / 2:
        return None
    parts = pc.extract_regex(cells, _DATE_AND_CLOCK)
    dates = _read_texts(pc.coalesce(pc.struct_field(parts, "date"), cells), spelling, missing, False)
    if dates.doubt or any(map(_DIGIT.search, dates.words)):
        return None
    on_first_day = pc.utf8_replace_slice(
        pc.struct_field(parts, "clock").fill_null("00:00"), 0, 0, "1970-01-01 "
    )
    clocks = _read_texts(on_first_day, spelling, (), False)
    if clocks.words or clocks.doubt or dates.has_zone:
        return None
    values = dates.values + clocks.values.view("m8[us]")
    return dates._replace(values=values, has_zone=dates.has_zone or clocks.has_zone)


def _parsed(texts: list[str], spelling: Spelling) -> tuple[list[Time | None], bool | None, str]:
    """Each text's time, whether the day comes first, and any doubt about that."""
    given, earliest_year = spelling
    by_day = [parse_time(text, True, earliest_year) for text in texts]
    by_month = [
        time if time and not time.is_swappable else parse_time(text, False, earliest_year)
        for text, time in zip(texts, by_day, strict=True)
    ]
    proof: dict[bool | None, str] = {}  # a text that needs the day first, the month first, or is open to both
    for text, one, other in zip(texts, by_day, by_month, strict=True):
        if one != other:
            proof.setdefault(None if one and other else bool(one), text)
    either = [one or other for one, other in zip(by_day, by_month, strict=True)]
    if True in proof and False in proof:
        return either, None, f"{proof[True]!r} has the day first and {proof[False]!r} the month; mend one"
    if given is not None and (not given) in proof:
        first, wanted = ("month", "day") if given else ("day", "month")
        return either, None, f"{proof[not given]!r} has the {first} first, where the {wanted} is expected"
    day_first = True if True in proof else False if False in proof else given
    if day_first is None and None in proof:
        return either, None, f"{proof[None]!r} could have the day or the month first"
    return by_day if day_first else by_month, day_first, ""
