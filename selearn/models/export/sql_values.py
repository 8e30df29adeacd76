"""Values in the SQL that SQLite, DuckDB and PostgreSQL all read alike.

First come names and literals, then the steps from a table's typed values to the cells that a model tests,
and last those for dates, times and intervals. The databases share no function for these three types, so
the text in which they all write them is taken apart.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import TypeVar

import numpy as np

from selearn.data.schema import MISSING
from selearn.data.values.stored import widened
from selearn.errors import InputError
from selearn.models.export.inputs import UNCLEAR, Categories, Input

Step = dict[str, str]  # one SELECT of a query, from each field's name to its expression

DIGITS = "0123456789"
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts off the rest
_EXACT_DIGITS = 15  # DuckDB reads a number without an exponent as a decimal, and converts so many exactly
Key = TypeVar("Key", str, float)

UNREAD = "unread"  # a step's field of CASE branches, which find the rows that get no answer
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_DAYS_BEFORE_MONTH = (306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275)  # in a year that starts in March
_DAYS_BEFORE_1970 = 719_469
_ZONES = ("", "Z", "+00", "+0000", "+00:00", "+00:00:00")
_AFTER_HOURS = [":00", ":00:00", *(":00:00." + "0" * digits for digits in range(1, 10))]
# DuckDB makes a year of every 360 days of a pandas duration, but a year of the calendar has up to 366.
_UNIT_DAYS, _MORE_DAYS_IN_A_YEAR = {"year": 360, "mon": 30, "day": 1}, 6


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


_NAN = text_list(("NaN", "nan", "-nan"))  # in DuckDB and PostgreSQL it is greater than every number
_PLAIN_ASCII = text_literal("".join(map(chr, range(32, 127))))


def cell_steps(given: Input, source: str, cell: str) -> list[Step]:
    """The last step has the field `cell`."""
    column, text = given.column, f"{cell}_text"
    if column.kind == "number":
        return _number_steps(given, source, cell)
    if column.time is None:
        return _category_steps(given, source, cell)
    if column.kind == "duration":
        steps = interval_steps(_text(source), cell, given.thresholds)
    else:
        steps = moment_steps(_text(source), cell, as_days=column.kind == "date", has_zone=given.has_zone)
    last = {cell: cell, UNREAD: f"WHEN {text} IS NOT NULL AND {cell} IS NULL THEN 1"}
    return [*side_by_side([steps, [{text: _text(source)}]]), last]


def side_by_side(readers: Sequence[list[Step]]) -> list[Step]:
    """A reader that has finished passes its fields on."""
    merged: list[Step] = [{} for _ in range(max(map(len, readers)))]
    for reader in readers:
        finished = {name: name for name in reader[-1] if name != UNREAD}
        for number, step in enumerate(merged):
            for name, value in (reader[number] if number < len(reader) else finished).items():
                step[name] = f"{step[name]}\n        {value}" if name == UNREAD and name in step else value
    return merged


def _text(source: str) -> str:
    return f"CAST({source} AS TEXT)"


def _is_number(source: str, zero: str = "+0") -> str:
    """Whether the value is stored as a number and not as text, which the databases have no common word for.

    SQLite sorts every number before all text, and COALESCE stops it from converting either. The others
    give a literal the type of the column beside it, and a type of numbers writes it back in its own way.
    """
    in_sqlite = f"COALESCE({source}, NULL) < '{zero}' AND {_text(source)} >= '{zero}'"
    literal = _text(f"COALESCE(NULLIF({source}, {source}), '{zero}')")
    return f"({in_sqlite} OR {literal} <> '{zero}')"


def _number(given: Input, source: str, compared: Iterable[float]) -> str:
    """A float32 or a decimal is read through its text, which is the number that was stored.

    A float64 is not, since SQLite writes only 15 of its digits. Nor is a float32 that the model takes as
    it is because it has no short decimal, but that matters only if it is next to a compared number.
    """
    wide = as_float(source)
    if not given.widens:
        return wide
    kept = f"{_text(wide)} = {_text(source)}"
    numbers = np.array([number for number in sorted(compared) if abs(number) < _LARGEST_FLOAT32])
    nearest = numbers.astype(np.float32)
    exact, written = nearest.astype(float), nearest.astype(str).astype(float)
    meant = widened(nearest)
    branches = []
    if given.column.float32:  # also if it was copied to a float64, which is all that SQLite can store
        moves = np.sign(exact - numbers) != np.sign(meant - numbers)
        pairs = dict(zip(exact[moves].tolist(), meant[moves].tolist(), strict=True)).items()
        branches = [f"WHEN {wide} = {number_literal(old)} THEN {number_literal(new)}" for old, new in pairs]
    stays = (meant != written) & (np.sign(exact - numbers) != np.sign(written - numbers))
    if stays.any():
        kept += f" OR {wide} IN ({', '.join(map(number_literal, exact[stays].tolist()))})"
    return f"CASE {' '.join([*branches, f'WHEN {kept} THEN {wide}'])} ELSE {as_float(_text(source))} END"


def _number_steps(given: Input, source: str, cell: str) -> list[Step]:
    number = _number(given, source, {*given.thresholds, *given.gap_numbers})
    for marker in given.gap_numbers:
        number = f"NULLIF({number}, {number_literal(marker)})"
    steps = [
        {
            cell: f"CASE WHEN {_is_number(source)} AND {_text(source)} NOT IN {_NAN} THEN {number} END",
            UNREAD: f"WHEN {source} IS NOT NULL AND NOT {_is_number(source)} THEN 1",
        }
    ]
    if given.largest is not None:
        steps.append({cell: cell, UNREAD: f"WHEN ABS({cell}) > {number_literal(given.largest)} THEN 1"})
    return steps


def _category_steps(given: Input, source: str, cell: str) -> list[Step]:
    """First the value's code, and then its category as the model spells it, or its level's position."""
    known, unseen = given.categories, given.categories.column.unseen
    text, number = f"{cell}_text", f"{cell}_number"
    # Joining it to '' drops a collation of SQLite's that ignores case.
    readers = [[{text: f"TRIM({_text(source)})" if given.is_from_file else f"{_text(source)} || ''"}]]
    branches = [f"WHEN {text} IS NULL THEN {MISSING}"]
    by_text = _lookup(text, known.exact)
    if known.numbers:
        readers.append([{number: _category_number(given, source)}])
        by_number = f"CASE {_lookup(number, known.numbers)} ELSE {unseen} END"
        # The text of a whole number is exact, however long it is.
        is_whole = f"LTRIM({text}, '-{DIGITS}') = ''"
        branches += [
            f"WHEN {number} IS NOT NULL AND {text} IN {_NAN} THEN {MISSING}",
            f"WHEN {number} IS NOT NULL THEN CASE WHEN {is_whole} THEN CASE {by_text} ELSE {by_number} END"
            f" ELSE {by_number} END",
        ]
    branches += [by_text, *_unlisted(known, cell)]
    if known.moments:
        readers.append(moment_steps(_text(source), f"{cell}_moment"))
    if known.durations:
        readers.append(interval_steps(_text(source), f"{cell}_length", known.durations))
    coded = {cell: "CASE " + "\n        ".join(filter(None, branches)) + f"\n        ELSE {unseen} END"}

    if given.column.levels is not None:
        result = f"CASE WHEN {cell} BETWEEN 1 AND {unseen - 1} THEN {cell} - 1 END"
    else:
        names = {code: str((known.column.categories or ())[code - 1]) for code in known.tested}
        other = "(other)"
        while other in names.values():
            other += "'"
        listed = "".join(f" WHEN {code} THEN {text_literal(name)}" for code, name in names.items())
        result = f"CASE {cell} WHEN {MISSING} THEN NULL{listed} ELSE {text_literal(other)} END"
    return [*side_by_side(readers), coded, {cell: result, UNREAD: f"WHEN {cell} = {UNCLEAR} THEN 1"}]


def _category_number(given: Input, source: str) -> str:
    """NULL for text. Categories that are 0 and 1 may be booleans, which PostgreSQL casts to no float."""
    numbers, text = given.categories.numbers, _text(source)
    if not {0, 1} >= {number for number, code in numbers.items() if code != MISSING}:
        return f"CASE WHEN {_is_number(source)} THEN {_number(given, source, numbers)} END"
    number = f"CASE {text} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {as_float(text)} END"
    is_number = f"{text} IN ('0', '1') OR {_is_number(source, zero='0')}"
    column = given.categories.column
    if all(column.new_code(f"{digit}.00") == column.new_code(digit) for digit in (0, 1)):
        is_number += f" OR RTRIM({text}, '0') IN ('0.', '1.')"  # PostgreSQL's decimals look like text here
    return f"CASE WHEN {is_number} THEN {number} END"


def _unlisted(known: Categories, cell: str) -> list[str]:
    """Branches for text that is no category as it stands, but may be another spelling of one."""
    text, unseen = f"{cell}_text", known.column.unseen
    is_bytes = f"REPLACE({text}, '\\x', '') <> {text}"  # as the databases write them
    is_odd = f" OR LTRIM({text}, {_PLAIN_ASCII}) <> ''" * known.needs_ascii
    branches = [
        f"WHEN {is_bytes}{is_odd} THEN {UNCLEAR}",
        _lookup(f"LOWER({text})", _answers(known) | known.lowered),
    ]
    for field, codes in ((f"{cell}_moment", known.moments), (f"{cell}_length", known.durations)):
        if codes:
            branches.append(f"WHEN {field} IS NOT NULL THEN CASE {_lookup(field, codes)} ELSE {unseen} END")
    has_digit = " OR ".join(f"{text} LIKE '%{digit}%'" for digit in DIGITS)
    if known.has_times:
        branches.append(f"WHEN {has_digit} THEN {UNCLEAR}")
    elif known.numbers:
        same = _lookup(as_float(text), dict.fromkeys(known.numbers, UNCLEAR))
        branches += [
            f"WHEN {text} <> '' AND LTRIM({text}, '{DIGITS}') = '' THEN CASE {same} ELSE {unseen} END",
            f"WHEN LTRIM({text}, '{DIGITS}-+.,_%eE ') = '' AND ({has_digit}) THEN {UNCLEAR}",
            f"WHEN LOWER(LTRIM({text}, '+- ')) IN ('inf', 'infinity') THEN {UNCLEAR}",
        ]
    return branches


def _answers(known: Categories) -> dict[str, int]:
    """DuckDB reads a file's yes and no as booleans, and SQLite's are 1 and 0."""
    answers = known.column.code_of_answer
    codes = {str(answer).lower(): code for answer, code in answers.items()}
    if len(answers) == 2:
        codes |= {text: code for answer, code in answers.items() for text in (f"{answer:d}", f"{answer:.1f}")}
    return codes


def _lookup(subject: str, codes: dict[Key, int]) -> str:
    """A CASE branch for each code."""
    literals: dict[int, list[str]] = {}
    for key, code in codes.items():
        literals.setdefault(code, []).append(
            text_literal(key) if isinstance(key, str) else number_literal(key)
        )
    return "\n        ".join(
        f"WHEN {subject} IN ({', '.join(own)}) THEN {code}" for code, own in literals.items()
    )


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
