"""Rows between the header and the data: units, a survey's second header, and Orange's types and roles."""

import re

from selearn.data.cells import MISSING_NUMBERS, looks_numeric

Row = list[str]
Body = list[list[str]]  # each column's values below the row, without the gaps

_SURVEY_WORDS = {"Response", "Open-Ended Response"}
_ORANGE_TYPE = re.compile(r"(?P<word>continuous|discrete|string|time|text|basket)|[cdst]?|\S+( \S+)+")
_ORANGE_ROLE = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S+)( +|$))*")
_ENOUGH_VALUES = 10  # with fewer, any value may stand alone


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
