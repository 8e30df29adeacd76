"""Seconds from a database's dates, times and intervals, or NULL from anything else.

The databases share no function for these types, so the text in which they all write them is taken apart.
"""

from collections.abc import Iterable

from selearn.models.export.code.sql_text import DIGITS, Step, as_float, number_literal, text_list

_DAYS_BEFORE_MONTH = (306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275)  # in a year that starts in March
_DAYS_BEFORE_1970 = 719_469
_ZONES = ("", "Z", "+00", "+0000", "+00:00", "+00:00:00")
_AFTER_HOURS = [":00", ":00:00", *(":00:00." + "0" * digits for digits in range(1, 10))]
# DuckDB makes a year of every 360 days of a pandas duration, but a year of the calendar has up to 366.
_UNIT_DAYS, _MORE_DAYS_IN_A_YEAR = {"year": 360, "mon": 30, "day": 1}, 6


def moment_steps(text: str, cell: str, as_days: bool = False, has_zone: bool | None = None) -> list[Step]:
    """From ISO 8601 to seconds or whole days from 1970, in UTC if there is a zone.

    `has_zone` says whether a time of day must have a zone, or must have none.
    """
    date, clock, zone, days, seconds = (
        f"{cell}_{part}" for part in ("date", "clock", "zone", "days", "seconds")
    )
    zone_text = f"LTRIM(SUBSTR({text}, 12), '{DIGITS}:.')"
    parted = {
        date: f"SUBSTR({text}, 1, 10)",
        clock: f"REPLACE(SUBSTR(SUBSTR({text}, 1, LENGTH({text}) - LENGTH({zone_text})), 11), 'T', ' ')",
        zone: zone_text,
    }
    is_iso = [
        f"{_shape(date)} = '0000-00-00'",
        f"({clock} || {zone} = '' OR SUBSTR({_shape(clock)}, 1, 3) = ' 00' AND SUBSTR({clock}, 2, 2) < '24'"
        f" AND {_are_minutes(f'SUBSTR({clock}, 4)')})",
        f"REPLACE({_shape(zone)}, '-', '+') IN {text_list(_ZONES)} AND SUBSTR({zone}, 2, 2) < '20'",
    ]
    if has_zone is not None:
        is_iso.append(f"({zone} <> '' OR LTRIM({clock}, ' 0:.') = '')" if has_zone else f"{zone} = ''")
    checked = {f"{cell}_is_iso": f"CASE WHEN {' AND '.join(is_iso)} THEN 1 END"}
    kept = {name: f"CASE WHEN {cell}_is_iso = 1 THEN REPLACE({name}, ':', '') END" for name in parted}

    year, month, day = _whole(date, 1, 4), _whole(date, 6, 2), _whole(date, 9, 2)
    leap_day = f"CASE WHEN {year} % 4 = 0 AND ({year} % 100 > 0 OR {year} % 400 = 0) THEN 1 ELSE 0 END"
    last_day = f"CASE WHEN {month} = 2 THEN 28 + {leap_day} WHEN {month} IN (4, 6, 9, 11) THEN 30 ELSE 31 END"
    is_a_day = f"{year} > 0 AND {day} BETWEEN 1 AND {last_day}"
    before = " ".join(f"WHEN {i} THEN {count}" for i, count in enumerate(_DAYS_BEFORE_MONTH, 1))
    offset = f"{_seconds(f'SUBSTR({zone}, 2)')} * CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
    years, fraction = f"{cell}_years", f"{cell}_fraction"
    numbers = {
        years: f"{year} - CASE WHEN {month} <= 2 THEN 1 ELSE 0 END",
        days: f"CASE WHEN {is_a_day} THEN {day} + CASE {month} {before} END END",
        seconds: f"{_seconds(f'SUBSTR({clock}, 2)')} - {offset}",
        fraction: _microseconds(f"SUBSTR({clock}, 9)"),
    }
    leaps = [f"({years} - {years} % {n}) / {n}" for n in (4, 100, 400)]
    whole_days = f"365 * {years} + {leaps[0]} - {leaps[1]} + {leaps[2]} + {days} - {_DAYS_BEFORE_1970}"
    if as_days:
        value = f"{whole_days} + CASE WHEN {seconds} < 0 THEN -1 WHEN {seconds} >= 86400 THEN 1 ELSE 0 END"
    else:
        value = _in_seconds(f"(CAST({whole_days} AS BIGINT) * 86400 + {seconds}) * 1000000 + {fraction}")
    return [parted, {name: name for name in parted} | checked, kept, numbers, {cell: value}]


def interval_steps(text: str, cell: str, compared: Iterable[float]) -> list[Step]:
    """From text such as `3 days 04:05:06.5`. NULL if the length of a year decides one of the comparisons."""
    counts = {unit: f"{cell}_{unit}s" for unit in _UNIT_DAYS}
    rest = f"LTRIM(SUBSTR({cell}, 2), '{DIGITS}')"
    count = f"SUBSTR({cell}, 1, LENGTH({cell}) - LENGTH({rest}))"
    has_count = f"{count} NOT IN ('+', '-') AND LTRIM({count}, '+-{DIGITS}') = '' AND LENGTH({count}) < 10"
    steps = [{cell: f"REPLACE(REPLACE(NULLIF({text}, '') || ' ', 's ', ' '), 'month', 'mon')"}]
    for unit, name in counts.items():
        has_unit = f"{has_count} AND SUBSTR({rest}, 1, {len(unit) + 2}) = ' {unit} '"
        taken = {
            cell: f"CASE WHEN {has_unit} THEN SUBSTR({rest}, {len(unit) + 3}) ELSE {cell} END",
            name: f"CASE WHEN {has_unit} THEN CAST({count} AS BIGINT) ELSE 0 END",
        }
        steps.append({earlier: earlier for earlier in steps[-1]} | taken)
    minutes = f"RTRIM({rest})"
    seconds = f"ABS(CAST({count} AS BIGINT)) * 3600 + {_whole(minutes, 2, 2)} * 60 + {_whole(minutes, 5, 2)}"
    clock = f"({seconds}) * 1000000 + {_microseconds(f'SUBSTR({minutes}, 8)')}"
    clock = f"({clock}) * CASE WHEN {cell} LIKE '-%' THEN -1 ELSE 1 END"
    clock = f"CASE WHEN {cell} = '' THEN 0 WHEN {has_count} AND {_are_minutes(minutes)} THEN {clock} END"
    days = " + ".join(f"{counts[unit]} * {length}" for unit, length in _UNIT_DAYS.items())
    slack = f"{cell}_slack"
    length = _in_seconds(f"{as_float(days)} * 86400000000 + {clock}")
    steps.append({cell: length, slack: f"{counts['year']} * {_MORE_DAYS_IN_A_YEAR * 86_400}"})
    decided = "".join(
        f" WHEN ABS({number_literal(value)} - {cell} - {slack} / 2) <= ABS({slack} / 2) THEN NULL"
        for value in sorted(compared)
    )
    return [*steps, {cell: f"CASE WHEN {slack} = 0 THEN {cell}{decided} ELSE {cell} END"}]


def _shape(text: str) -> str:
    """With 0 for every digit."""
    for digit in DIGITS[1:]:
        text = f"REPLACE({text}, '{digit}', '0')"
    return text


def _are_minutes(text: str) -> str:
    """Whether it is the rest of a time after its hours, such as `:05:06.5`."""
    below_60 = f"SUBSTR({text}, 2, 1) < '6' AND SUBSTR({text}, 5, 1) < '6'"
    return f"{_shape(text)} IN {text_list(_AFTER_HOURS)} AND {below_60}"


def _seconds(text: str) -> str:
    """Of text such as `040506`, which may stop early."""
    return f"({_whole(text, 1, 2)} * 3600 + {_whole(text, 3, 2)} * 60 + {_whole(text, 5, 2)})"


def _microseconds(decimals: str) -> str:
    return f"CAST(SUBSTR({decimals} || '000000', 1, 6) AS INTEGER)"


def _in_seconds(microseconds: str) -> str:
    """Rounded as the model rounds them."""
    return f"{as_float(microseconds)} / 1000000"


def _whole(text: str, start: int, length: int) -> str:
    """0 where the text has ended."""
    return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS INTEGER)"
