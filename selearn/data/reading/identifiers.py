"""Telling columns that name a row from columns that describe it."""

import re

import numpy as np

_THINGS = (
    "row|record|case|serial|sample|sample code|instance|example|obs|observation|subject|patient|participant"
    "|respondent|student|employee|customer|client|user|member|passenger|account|order|invoice|loan"
)
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1|__index_level_\d+__")  # read back, and saved again
_COUNTER_NAME = re.compile(f"{_THINGS}|day", re.IGNORECASE)
_ID_NAME = re.compile(
    r"(?i:(.*[ _.\-])?(id|uuid|guid|identifier)|(.*[ _.\-])?id[ _.\-].*|index|idx|key|#"
    r"|(row|record|case|serial|sample|s|sl|sr)?[ _.]*(no|nr)\.?|rows?|row[ _.]?names?"
    rf"|({_THINGS})[ _.]?(id|no\.?|nr\.?|num|number))"
    r"|.*[a-z](Id|ID)"
)
_NAME_NAME = re.compile(r"(.*[ _.\-])?name|.*[a-z]Name", re.IGNORECASE)
_ENOUGH_ROWS = 20  # with fewer, any column may have no repeats by chance
_ENOUGH_IN_FIRST = 8  # the first column is where a row's name stands


def is_index_name(name: str) -> bool:
    return _INDEX_NAME.fullmatch(name) is not None


def numeric_identifier(values: np.ndarray, name: str, first: bool, header: bool) -> str | None:
    """Why this column of numbers is no feature, if it is none."""
    rows = len(values)
    labelled = _ID_NAME.fullmatch(name) is not None
    if (labelled or _COUNTER_NAME.fullmatch(name) or rows >= _ENOUGH_ROWS) and _counts_up(
        np.sort(values) if first else values  # the rows may have been sorted or shuffled since
    ):
        return "row numbers"
    if not (labelled or (first and not header and rows >= _ENOUGH_ROWS)) or np.any(
        values != np.floor(values)
    ):
        return None
    if len(np.unique(values)) < 0.9 * rows:
        return None
    # Without a header, only long or ascending numbers in the first column are taken for ids.
    return "ids" if labelled or values.min() >= 10_000 or np.all(np.diff(values) > 0) else None


def _counts_up(values: np.ndarray) -> bool:
    ends_fit = len(values) > 1 and values[0] in (0, 1) and values[-1] == values[0] + len(values) - 1
    return bool(ends_fit and np.all(np.diff(values) == 1))


def text_identifier(n_distinct: int, n_present: int, name: str, first: bool) -> str | None:
    """Why this column of text is no feature, if it is none."""
    labelled = _ID_NAME.fullmatch(name) or _NAME_NAME.fullmatch(name)
    fewest = 4 if labelled else _ENOUGH_IN_FIRST if first else _ENOUGH_ROWS
    enough = n_present >= (fewest if n_distinct == n_present else _ENOUGH_ROWS)
    if enough and n_distinct >= (0.7 if n_present >= 100 else 0.9) * n_present:
        return "ids, names, dates or free text, with few repeats"
    return None
