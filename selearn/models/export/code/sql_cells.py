"""From a database's values to the cells that a model tests, in SQL that needs no particular column types.

Each reader is a list of steps, and each step gives its fields from those of the step before. `cell` names the
result. Times are taken apart as text, since the databases share no function for them.
"""

from collections.abc import Iterable

from selearn.data.schema import MISSING, Column
from selearn.models.export.code.spellings import spellings_of
from selearn.models.export.code.sql_text import as_float, number_literal, text_list, text_literal

Step = dict[str, str]  # from a field's name to its expression

_NOT_NUMBERS = ("", "NaN", "nan", "-nan", "NaT")
_DAYS_BEFORE_MONTH = (306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275)  # in a year that starts in March
_DAYS_BEFORE_1970 = 719_469
_UNIT_SECONDS = {"year": 360 * 86_400, "mon": 30 * 86_400, "day": 86_400}  # as a database splits up days


def cell_steps(column: Column, source: str, cell: str, codes: Iterable[int]) -> list[Step]:
    """The last step has the field `cell`. For a time, `CELL_unread` is 1 if its text was not understood."""
    text = f"CAST({source} AS TEXT)"
    if column.kind in ("categorical", "ordinal"):
        text = f"TRIM({text})" if hasattr(column, "gaps") else text
        return [{cell: text}, {cell: _category(column, cell, codes)}]
    gaps = text_list(sorted({*_NOT_NUMBERS, *getattr(column, "gaps", ()), *getattr(column.time, "gaps", ())}))
    if column.time is None:
        return [{cell: _number(column, source, text, gaps)}]
    present = {cell: f"CASE WHEN TRIM({text}) NOT IN {gaps} THEN TRIM({text}) END"}
    if column.kind == "duration":
        return [present, *_duration(cell)]
    return [present, *_moment(cell, column.time.day_first, is_date=column.kind == "date")]


def _number(column: Column, source: str, text: str, gaps: str) -> str:
    """NaN is greater than every number in DuckDB and PostgreSQL, so it must become NULL."""
    branches, plain = f"WHEN {text} IN {gaps} THEN NULL", text
    if getattr(column, "decimal", ".") == ",":
        plain = (
            f"CASE WHEN {text} LIKE '%,%' THEN REPLACE(REPLACE({text}, '.', ''), ',', '.') ELSE {text} END"
        )
    elif hasattr(column, "decimal"):
        plain = f"REPLACE({text}, ',', '')"
    if unit := getattr(column, "unit", ""):
        shift = "e-2" if unit == "%" and not column.legacy else ""
        plain = f"REPLACE(REPLACE({plain}, ' ', ''), {text_literal(unit)}, '{shift}')"
    if plain != text:
        branches += f" WHEN {text} <> {plain} THEN {as_float(plain)}"
    number = f"CASE {branches} ELSE {as_float(source)} END"
    for marker in getattr(column, "gap_numbers", ()):
        number = f"NULLIF({number}, {number_literal(marker)})"
    return number


def _category(column: Column, cell: str, codes: Iterable[int]) -> str:
    """A category as the model spells it, or a level's position."""
    exact, folded = spellings_of(column, codes, booleans_as_digits=True)  # as SQLite stores them

    def result(code: int) -> str:
        if code == MISSING:
            return "NULL"
        return str(code - 1) if column.categories is None else text_literal(str(column.categories[code - 1]))

    if column.categories is not None and not folded:
        exact = {text: code for text, code in exact.items() if result(code) != text_literal(text)}
    branches = []
    for subject, spelled in ((cell, exact), (f"RTRIM(LOWER({cell}), '.')", folded)):
        by_code: dict[int, list[str]] = {}
        for text, code in spelled.items():
            by_code.setdefault(code, []).append(text)
        branches += [
            f"WHEN {subject} IN {text_list(own)} THEN {result(code)}" for code, own in by_code.items()
        ]
    otherwise = "NULL" if column.categories is None else cell
    return f"CASE {' '.join(branches)} ELSE {otherwise} END" if branches else cell


def _moment(cell: str, day_first: bool | None, is_date: bool) -> list[Step]:
    """A date stays ISO text, which sorts as dates do. A datetime becomes seconds from 1970."""
    steps, unread = [], f"{cell}_unread"
    if day_first is not None:
        day_at, month_at = (1, 4) if day_first else (4, 1)
        is_local = " OR ".join(f"{cell} LIKE '__{mark}__{mark}____%'" for mark in "/.-")
        parts = " || '-' || ".join(
            f"SUBSTR({cell}, {at}, {n})" for at, n in ((7, 4), (month_at, 2), (day_at, 2))
        )
        steps.append({cell: f"CASE WHEN {is_local} THEN {parts} || SUBSTR({cell}, 11) ELSE {cell} END"})
    is_iso = f"{cell} LIKE '____-__-__%' AND LTRIM({cell}, '0123456789-:.+ TZ') = ''"
    is_iso += f" AND (LENGTH({cell}) = 10 OR SUBSTR({cell}, 14, 1) = ':')"
    iso = f"SUBSTR({cell}, 1, 10)" if is_date else cell
    steps.append(
        {
            cell: f"CASE WHEN {is_iso} THEN {iso} END",
            unread: f"CASE WHEN {cell} IS NULL OR {is_iso} THEN 0 ELSE 1 END",
        }
    )
    if is_date:
        return steps
    year, zone, month = f"{cell}_year", f"{cell}_zone", _whole(cell, 6, 2)
    before = " ".join(f"WHEN {i} THEN {days}" for i, days in enumerate(_DAYS_BEFORE_MONTH, 1))
    leap_years = [f"({year} - {year} % {n}) / {n}" for n in (4, 100, 400)]
    days = f"365 * {year} + {leap_years[0]} - {leap_years[1]} + {leap_years[2]}"
    days += f" + CASE {month} {before} END + {_whole(cell, 9, 2)} - {_DAYS_BEFORE_1970}"
    offset = f"({_whole(zone, 2, 2)} * 3600 + {_whole(zone, 4, 2)} * 60)"
    offset += f" * CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
    clock = f"SUBSTR({cell}, 12, LENGTH({cell}) - 11 - LENGTH({zone}))"
    parted = {
        cell: f"{cell} || CASE WHEN LENGTH({cell}) = 10 THEN ' ' ELSE '' END",  # so the clock is empty
        year: f"{_whole(cell, 1, 4)} - CASE WHEN {month} <= 2 THEN 1 ELSE 0 END",
        zone: f"LTRIM(SUBSTR({cell}, 12), '0123456789:.')",
    }
    timed = {cell: cell, year: year, zone: f"REPLACE(TRIM({zone}), ':', '')", f"{cell}_clock": clock}
    seconds = f"{as_float(days)} * 86400 + {_whole(f'{cell}_clock', 1, 2)} * 3600 - {offset}"
    microseconds = f"({seconds}) * 1000000 + {_microseconds(f'SUBSTR({cell}_clock, 3)')}"
    kept = {unread: unread}
    return [*steps, parted | kept, timed | kept, {cell: f"({microseconds}) / 1000000"} | kept]


def _duration(cell: str) -> list[Step]:
    """Seconds, from text such as `3 days 04:05:06.5`."""
    seconds, unread, rest = f"{cell}_seconds", f"{cell}_unread", f"LTRIM({cell}, '+-0123456789')"
    count = as_float(f"SUBSTR({cell}, 1, LENGTH({cell}) - LENGTH({rest}))")
    steps: list[Step] = []
    for unit, length in _UNIT_SECONDS.items():
        has_unit = f"{rest} LIKE ' {unit}%'"
        added = f"CASE WHEN {has_unit} THEN {count} * {length} ELSE 0 END"
        steps.append(
            {
                cell: f"CASE WHEN {has_unit} THEN LTRIM({rest}, ' ,adehmnorsty') ELSE {cell} END",
                seconds: f"{seconds if steps else 0} + {added}",
            }
        )
    hours = f"ABS({count}) * 3600000000 + {_microseconds(rest)}"
    clock = f"({hours}) * CASE WHEN {cell} LIKE '-%' THEN -1 ELSE 1 END"
    has_clock = f"{rest} LIKE ':__%' AND LTRIM({rest}, '0123456789:.') = ''"
    whole = f"({seconds} * 1000000 + {clock}) / 1000000"
    value = f"CASE WHEN {cell} = '' THEN {seconds} WHEN {has_clock} THEN {whole} END"
    is_read = f"{cell} IS NULL OR {cell} = '' OR {has_clock}"
    return [*steps, {cell: value, unread: f"CASE WHEN {is_read} THEN 0 ELSE 1 END"}]


def _microseconds(text: str) -> str:
    """Of text such as `:05:06.5`, which may stop early."""
    fraction = f"CAST(SUBSTR(SUBSTR({text}, 8) || '000000', 1, 6) AS INTEGER)"
    return f"{as_float(f'{_whole(text, 2, 2)} * 60 + {_whole(text, 5, 2)}')} * 1000000 + {fraction}"


def _whole(text: str, start: int, length: int) -> str:
    """0 where the text has ended."""
    return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS INTEGER)"
