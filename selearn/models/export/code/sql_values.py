"""From a table's typed values to the cells that a model tests, in steps that all three databases can run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from selearn.data.schema import MISSING
from selearn.data.stored_values import widened
from selearn.models.export.code.inputs import UNCLEAR, Categories, Input
from selearn.models.export.code.sql_text import (
    DIGITS,
    Step,
    as_float,
    number_literal,
    text_list,
    text_literal,
)
from selearn.models.export.code.sql_times import interval_steps, moment_steps

Key = TypeVar("Key", str, float)

UNREAD = "unread"  # a step's field of CASE branches, which find the rows that get no answer
_NAN = text_list(("NaN", "nan", "-nan"))  # in DuckDB and PostgreSQL it is greater than every number
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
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
    if all(column.code(f"{digit}.00") == column.code(digit) for digit in (0, 1)):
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
    """DuckDB reads a file's yes and no as booleans, whatever the model's age, and SQLite's are 1 and 0."""
    answers = replace(known.column, legacy=False).code_of_answer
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
