"""Telling columns that name a row from columns that describe it."""

import re

import numpy as np

_ID_NAME = re.compile(
    r"(?i:(.*[ _.\-])?(id|uuid|guid|identifier)|id[ _.\-].*|index|idx|key|#|unnamed: \d+|__index_level_\d+__"
    r"|(row|record|case|serial|sample|s|sl|sr)?[ _.]*(no|nr)\.?|rows?|row[ _.]?names?"
    r"|(row|record|case|serial|sample|sample code)[ _.]?num(ber)?)"
    r"|.*[a-z](Id|ID)"
)
_NAME_NAME = re.compile(r"(.*[ _.\-])?name|.*[a-z]Name", re.IGNORECASE)
_ENOUGH_ROWS = 20  # with fewer, any column may have no repeats by chance


def numeric_identifier(values: np.ndarray, name: str, unnamed_first: bool, header: bool) -> str | None:
    """Why this column of numbers is no feature, if it is none."""
    rows = len(values)
    labelled = _ID_NAME.fullmatch(name) is not None or (unnamed_first and header)
    counts_up = rows > 1 and values[0] in (0, 1) and values[-1] == values[0] + rows - 1
    if counts_up and (labelled or rows >= _ENOUGH_ROWS) and np.all(np.diff(values) == 1):
        return "row numbers"
    if not (labelled or (unnamed_first and rows >= _ENOUGH_ROWS)) or np.any(values != np.floor(values)):
        return None
    if len(np.unique(values)) < 0.9 * rows:
        return None
    # Without a header, only long or ascending numbers in the first column are taken for ids.
    return "ids" if labelled or values.min() >= 10_000 or np.all(np.diff(values) > 0) else None


def text_identifier(n_distinct: int, n_present: int, name: str, unnamed_first: bool) -> str | None:
    """Why this column of text is no feature, if it is none."""
    if unnamed_first or _ID_NAME.fullmatch(name) or _NAME_NAME.fullmatch(name):
        enough = n_present >= _ENOUGH_ROWS or (n_distinct == n_present and n_present > 3)
    else:
        enough = n_present >= _ENOUGH_ROWS
    if enough and n_distinct >= (0.7 if n_present >= 100 else 0.9) * n_present:
        return "ids, names or free text, with few repeats"
    return None
