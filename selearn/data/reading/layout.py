"""Finding the table in the first rows of a file: what lies above it, its header, and rows below that.

Those rows may hold units, a survey's second header, or Orange's types and roles. Every skipped row that
is not blank gets a note. A row that could be a header or data is refused, with the option that settles it.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from selearn.data.read_options import ReadOptions
from selearn.data.reading.source import loosely
from selearn.data.text import counted, examples
from selearn.data.values.words import MISSING_NUMBERS, looks_numeric, tidy
from selearn.errors import InputError, option

SAMPLE_ROWS = 200
_MOST_ROWS_ABOVE = 60
_MOST_NUMBER_ROWS_ABOVE = 3

Rows = list[list[str]]

Row = list[str]
Body = list[list[str]]  # each column's values below the row, without the gaps

_SURVEY_WORDS = {"Response", "Open-Ended Response"}
_ORANGE_TYPE = re.compile(r"(?P<word>continuous|discrete|string|time|text|basket)|[cdst]?|\S+( \S+)+")
_ORANGE_ROLE = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S+)( +|$))*")
_ENOUGH_VALUES = 10  # with fewer, any value may stand alone


class Expected(NamedTuple):
    """What the caller knows of the table."""

    names: Collection[str] = ()  # a row that holds one of these is the header
    header: bool | None = None  # what to take the first row for, if no row does
    alone: bool = False  # the one name may be the file's only column


class Layout(NamedTuple):
    names: list[str]
    header: bool
    first_data_row: int
    notes: list[str]
    absent_cells: int = 0  # how many of the last columns most rows stop short of
    roles: Mapping[str, set[int]] = {}  # as in Source


def common_width(rows: Rows) -> tuple[int, float]:
    """The number of cells in a row of the table, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(row) and not row[0].startswith("#"))
    widths = widths or Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width] * min(width, 2), width))
    return width, widths[width] / widths.total()


def find_layout(sample: Rows, lines_above: Sequence[int], expected: Expected, options: ReadOptions) -> Layout:
    """`lines_above`: for each row, the value of `skip_rows` that would make it the first."""
    header, may_skip = options.header, options.skip_rows is None
    rows = [[tidy(cell) for cell in row] for row in sample]
    if not any(map(any, rows)):
        raise InputError("The file is empty.")
    width, _ = common_width(rows)
    filled = [number for number, row in enumerate(rows) if any(row)]
    candidates = filled[: _MOST_ROWS_ABOVE if may_skip else 1]
    start = None if header is False else _row_with_names(rows, candidates, width, expected.names)
    if start is not None and (header or not _is_like_the_rest(rows, start, width, expected.names)):
        header = is_surely_header = True
    else:
        is_surely_header = bool(header)
        start = next((number for number in candidates if not _is_title(rows, number, width)), filled[0])
        if header is not False:
            start = _fuller_header(rows, [number for number in candidates if number > start], start, width)
        if header is None:
            header = expected.header
        if header is None:
            others = [row for row in rows[start:] if row != rows[start]]  # joined files repeat their header
            header = len(rows[start]) == width - 1 or _is_header(rows[start], _body(others, 0, width))
        if options.header is not False and expected.header is not False:
            below = [number for number in filled[:_MOST_ROWS_ABOVE] if number > start]
            if (later := _later_header(rows, below, width, expected.names, header)) is not None:
                raise InputError(
                    f"Row {lines_above[later] + 1} ({examples(rows[later])}) looks like the header, but "
                    f"there are other rows above it. Pass {option('skip_rows', lines_above[later])} if it "
                    f"is the header, or {option('header', False)} if it is data."
                )
    above = [" ".join(filter(None, row)) for row in rows[:start] if any(row)]
    notes = [f"Skipped {counted(len(above), 'line')} above the table: {examples(above, 2)}."] if above else []
    if not header:
        return Layout([""] * width, False, start, notes)
    names = _aligned(rows[start], _body(rows, start + 1, width), width, is_surely_header)
    roles, second = {}, rows[start + 1 : start + 3]
    if (
        options.header_rows is None
        and len(second) == 2
        and is_orange_header(second[0], second[1], _body(rows, start + 3, width))
    ):
        first_data_row, roles = start + 3, orange_roles(second[0][:width], second[1][:width])
        notes.append("Took the columns' types and roles from Orange's rows below the header.")
    elif options.header_rows is None:
        first_data_row = _data_start(rows, start + 1, width, expected.header is None, notes)
    else:
        first_data_row = min(start + options.header_rows, len(rows))
        if options.header_rows > 1:
            notes.append(f"Skipped {counted(options.header_rows - 1, 'row')} below the column names.")
    return Layout(names, True, first_data_row, notes, len(names) - width, roles)


def _body(rows: Rows, start: int, width: int) -> list[list[str]]:
    """Each column's values from this row down, without the gaps."""
    whole = [row for row in rows[start : start + SAMPLE_ROWS] if len(row) == width]
    columns = zip(*whole, strict=True) if whole else [()] * width
    return [[cell for cell in column if cell not in MISSING_NUMBERS] for column in columns]


def _row_with_names(rows: Rows, candidates: list[int], width: int, names: Collection[str]) -> int | None:
    wanted = {loosely(name) for name in names}
    best, most = None, (0, False, 0)
    for number in candidates if wanted else ():
        row = rows[number]
        found = (len(wanted.intersection(map(loosely, row))), not any(row[width:]), sum(map(bool, row)))
        if found[0] and len(row) >= width - 1 and found > most:
            best, most = number, found
        if not _is_title(rows, number, width) and (best is not None or sum(map(looks_numeric, row)) > 1):
            break
    return best


def _is_like_the_rest(rows: Rows, number: int, width: int, names: Collection[str]) -> bool:
    """Whether a row that holds an expected name is data, as when a class is given as the target."""
    row, wanted = rows[number], set(map(loosely, names))
    body = _body([other for other in rows[number:] if other != row], 0, width)
    return all(
        cell in values or (loosely(cell) not in wanted and (looks_numeric(cell) or cell in MISSING_NUMBERS))
        for cell, values in zip(row, body, strict=False)
    )


def _later_header(
    rows: Rows, below: list[int], width: int, names: Collection[str], has_header: bool
) -> int | None:
    """A header under rows that pass for a part of the table, such as a row of column numbers."""
    wanted = set(map(loosely, names))
    whole = [number for number in below if len(rows[number]) == width]
    for number in whole if wanted else ():
        if wanted.intersection(map(loosely, rows[number])):
            return None if _is_like_the_rest(rows, number, width, names) else number
    for number in () if has_header else whole[:_MOST_NUMBER_ROWS_ABOVE]:
        row, body = rows[number], _body(rows, number + 1, width)
        if may_be_header(row, body) or is_units(row, body):
            return number
    return None


def _fuller_header(rows: Rows, below: list[int], start: int, width: int) -> int:
    """The header under group headings or "Date: ..." lines, which have gaps; or else `start`."""
    if all(rows[start][1:]) and len(rows[start]) >= width - 1:
        return start
    number = next((number for number in below if sum(map(bool, rows[number])) == width), None)
    if number is None or any(cell in MISSING_NUMBERS or looks_numeric(cell) for cell in rows[number]):
        return start
    columns = list(zip(rows[number], _body(rows, number + 1, width), strict=False))
    over_numbers = any(len(values) > 2 and is_numeric(values) for _, values in columns)
    return number if over_numbers and not any(cell in values for cell, values in columns) else start


def _is_title(rows: Rows, number: int, width: int) -> bool:
    """Whether the row is too sparse to be the header, and too wordy to be data."""
    row = rows[number]
    if row[0].startswith(("#", "%", "```")) and len(row) != width:
        return True
    cells = [cell for cell in row if cell]
    usual = max(sum(map(bool, below)) for below in rows[number : number + _MOST_ROWS_ABOVE])
    if len(cells) * 2 > usual or (len(row) == width and all(map(looks_numeric, cells))):
        return False
    below = rows[number + 1 :]
    return len(row) != width or not any(
        cell and other[position] == cell
        for other in below
        if len(other) == width
        for position, cell in enumerate(row)
    )


def _is_header(row: list[str], body: list[list[str]]) -> bool:
    if len(row) > 2 and [cell for cell in row if cell] in (
        [str(number) for number in range(len(row))],
        [str(number) for number in range(len(row) - 1)],
    ):
        return True  # as pandas names columns that had no names
    word_over_numbers = new_word = number = repeated = 0
    for cell, values in zip(row, body, strict=False):
        if cell in MISSING_NUMBERS or not values:
            continue
        if cell in values:
            repeated += 1
        elif looks_numeric(cell):
            number += 1
        elif is_numeric(values):
            word_over_numbers += 1
        elif len(set(values)) * 2 <= len(values):
            new_word += 1
    words, data = word_over_numbers + new_word, number + repeated
    if not data or words > 2 * data or (word_over_numbers > number + repeated):
        return True
    if not words or (not word_over_numbers and (repeated >= new_word or _fractions(row))):
        return False
    raise InputError(
        f"The first row ({examples(row)}) could be column names or data. Pass {option('header', True)} or "
        f"{option('header', False)}."
    )


def _fractions(row: list[str]) -> bool:
    return any(looks_numeric(cell) and not cell.isdecimal() for cell in row)


def _aligned(names: list[str], body: list[list[str]], width: int, is_surely_header: bool) -> list[str]:
    if names[0] == "#" and len(names) == width + 1:  # numpy writes its header as a comment
        return names[1:]
    if len(names) == width - 1 and not body[-1]:  # every row ends in a separator
        return [*names, ""]
    if len(names) == width - 1 and len(set(body[0])) == len(body[0]):  # R has no name over its row names
        return ["", *names]
    if is_surely_header and any(names[width:]):  # Mechanical Turk's rows stop before Approve and Reject
        width = len(names)
    if len(names) < width or any(names[width:]):
        raise InputError(
            f"The header has {counted(len(names), 'name')}, but most rows have {counted(width, 'cell')}. "
            f"Put quotes around cells that hold the separator, or pass {option('separator')} or "
            f"{option('skip_rows')}."
            + (
                f" If the last columns are just empty, pass {option('header', True)}."
                if len(names) > width
                else ""
            )
        )
    return [names[0].removeprefix("# "), *names[1:width]]


def _data_start(rows: Rows, start: int, width: int, is_training: bool, notes: list[str]) -> int:
    """The first row of data, from the row below the header on."""
    if start + 1 < len(rows) and any(cell.startswith('{"ImportId"') for cell in rows[start + 1]):
        notes.append("Skipped Qualtrics' rows of questions and import ids below the header.")
        return start + 2
    if start >= len(rows) or len(rows[start]) != width:
        return start
    row, body = rows[start], _body(rows, start + 1, width)
    shown = examples([*filter(None, row)])
    if (is_survey := is_survey_header(row, body)) or is_units(row, body):
        notes.append(
            f"Skipped {'a second header' if is_survey else 'a row of units below the header'}: {shown}."
        )
        return start + 1
    if is_training and may_be_header(row, body):
        raise InputError(
            f"The row below the header ({shown}) is unlike the others. Pass {option('header_rows', 2)} if "
            f"it is part of the header, or {option('header_rows', 1)} if it is data."
        )
    return start


def is_numeric(values: list[str]) -> bool:
    return sum(map(looks_numeric, values[:30])) > 0.8 * len(values[:30])


def _filled(row: Row, body: Body) -> list[tuple[str, list[str]]]:
    return [(cell, values) for cell, values in zip(row, body, strict=True) if cell not in MISSING_NUMBERS]


def _is_unlike(row: Row, body: Body) -> bool:
    """Whether the row has no number, and shares no value with the rows below."""
    return not any(looks_numeric(cell) or cell in values for cell, values in _filled(row, body))


def is_units(row: Row, body: Body) -> bool:
    cells = _filled(row, body)
    over_numbers = sum(len(values) > 2 and is_numeric(values) for _, values in cells)
    plain = over_numbers > 1 or all(cell[0] in "([" for cell, _ in cells)  # one bare word may be data
    return plain and over_numbers * 2 > len(cells) and _is_unlike(row, body)


def is_survey_header(row: Row, body: Body) -> bool:
    """Its other cells name the choices of a question, which do recur below."""
    words = [cell for cell, values in _filled(row, body) if cell in _SURVEY_WORDS and cell not in values]
    has_rows = any(len(values) > 2 for values in body)
    return (
        len(words) > 1 or "Open-Ended Response" in words or bool(words and has_rows and _is_unlike(row, body))
    )


def is_orange_header(types: Row, roles: Row, body: Body) -> bool:
    """Orange leaves out the empty cells at the end of these rows."""
    found = [_ORANGE_TYPE.fullmatch(cell) for cell in types]
    if not all(found) or not all(map(_ORANGE_ROLE.fullmatch, roles)):
        return False
    if "class" in roles or any(match and match["word"] for match in found):
        return not any(cell in values for cell, values in zip(types, body, strict=False) if len(cell) > 1)
    pairs = [pair for row in (types, roles) for pair in zip(row, body, strict=False)]
    are_letters = all(len(cell) == 1 for cell in types) and any(len(values) > 2 for values in body)
    return are_letters and not any(cell in values for cell, values in pairs)


def orange_roles(types: Row, roles: Row) -> dict[str, set[int]]:
    """What Orange's two rows say of the columns, by the option that would say the same."""
    marked = [(position, word) for position, cell in enumerate(roles) for word in cell.split()]
    return {
        "drop": {position for position, word in marked if word in ("meta", "m", "ignore", "i")},
        "weight": {position for position, word in marked if word in ("weight", "w")},
        "categorical": {
            position for position, cell in enumerate(types) if cell in ("discrete", "d") or " " in cell
        },
    }


def may_be_header(row: Row, body: Body) -> bool:
    """Whether the row has a new word in every column, and two columns are numbers or keep recurring."""
    telling = sum(
        len(values) >= _ENOUGH_VALUES and (is_numeric(values) or len(set(values)) * 4 <= len(values))
        for _, values in _filled(row, body)
    )
    return telling > 1 and _is_unlike(row, body)
