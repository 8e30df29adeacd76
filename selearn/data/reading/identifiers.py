"""Telling columns that name a row, or its subject, from columns that describe it.

Only a column's name and values are judged, and never the classes.
"""

import re
from collections.abc import Sequence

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
_PEOPLE = "subject|patient|participant|respondent|speaker|student|employee|customer|client|user|member|person"
_PERSONAL_TEXT = "(full |screen )?name|e ?mail( address)?"
_PERSONAL_KEY = re.compile(
    rf"(.* )?(mrn|ssn|usubjid|ptid|(nhs|passport|phone|social security) (no|number)"
    rf"|({_PEOPLE}) ?(code|key|ref|{_PERSONAL_TEXT}))"
)
_SUBJECT = re.compile(rf"(.* )?({_PEOPLE}|subj|pat|household|account)|{_PERSONAL_TEXT}|")
_ATTRIBUTE = re.compile(
    r"(.* )?(region|country|state|province|county|city|district|zone|type|kind|category|class|status|level"
    r"|grade|code|source|channel|method|reason|language|currency|colou?r|brand|genre|department|product)"
)
_KEY_WORD = re.compile(r"(.*?) ?\b(?:id|uuid|guid|identifier)|id (.*)")
_NUMBERED = re.compile(rf"((?:.* )?(?:{_THINGS}|{_PEOPLE}|subj)) ?(?:id|no|nr|nbr|num|number)")
_NAME_NAME = re.compile(r"(.*[ _.\-])?name|.*[a-z]Name", re.IGNORECASE)
_ENOUGH_ROWS = 20  # with fewer, any column may have no repeats by chance
_ENOUGH_NAMED = 4  # under a name such as "id"
_FEWEST_SUBJECTS = 5  # one for each of the usual folds
_MANY_VALUES = 20  # more than a coded attribute tends to have
_ENOUGH_IN_FIRST = 8  # the first column is where a row's name stands
_SENTENCE_WORDS, _SENTENCE_BYTES = 4, 30  # bytes, for scripts that have no spaces


def is_index_name(name: str) -> bool:
    return _INDEX_NAME.fullmatch(name) is not None


def numeric_identifier(values: np.ndarray, name: str, first: bool, header: bool) -> str | None:
    """Why this column of numbers is no feature, if it is none."""
    labelled = _ID_NAME.fullmatch(name) or id_subject(name) not in (None, _words(name))
    may_count = labelled or _COUNTER_NAME.fullmatch(name) or len(values) >= _ENOUGH_ROWS
    places = np.flatnonzero(~np.isnan(values)) if np.isnan(values.max()) else None
    n_gaps = 0 if places is None else len(values) - len(places)
    values = values if places is None else values[places]
    rows = len(values)
    if may_count and rows > max(1, 9 * n_gaps) and _counts_up(values, places, n_gaps, in_any_order=first):
        return "row numbers"
    may_be_id = labelled or (first and not header and rows >= _ENOUGH_ROWS)
    if not may_be_id or np.any(values != np.floor(values)):
        return None
    if len(np.unique(values)) < 0.9 * rows or (n_gaps and rows < _ENOUGH_NAMED):
        return None
    # Without a header, only long or ascending numbers in the first column are taken for ids.
    return "ids" if labelled or values.min() >= 10_000 or np.all(np.diff(values) > 0) else None


def _counts_up(values: np.ndarray, places: np.ndarray | None, n_gaps: int, in_any_order: bool) -> bool:
    """Whether the values count the rows from 0 or 1. With gaps, `places` has each value's row."""
    if not in_any_order:
        first, last = (0, len(values) - 1) if places is None else places[[0, -1]]
        ends_fit = values[0] - first in (0, 1) and values[-1] - values[0] == last - first
        return bool(ends_fit and np.all(np.diff(values) == (1 if places is None else np.diff(places))))
    lowest, highest = values.min(), values.max()
    if lowest not in range(2 + n_gaps) or not len(values) - 1 <= highest - lowest < len(values) + n_gaps:
        return False
    steps = np.diff(np.sort(values))  # the rows may have been sorted or shuffled since they were numbered
    return bool(np.all((steps >= 1) & (steps == np.floor(steps))))


def group_rank(name: str, n_distinct: int, n_present: int, is_text: bool = True) -> tuple[bool, int] | None:
    """None unless the column names subjects that recur. Of several such, the highest groups the rows.

    `patient_id` names subjects however few they are. `clinic_id` does if it has many values for the table's
    size, and is otherwise a coded attribute, as `region_id` always is.
    """
    thing = id_subject(name)
    if thing is None or n_distinct == n_present or _ATTRIBUTE.fullmatch(thing):
        return None
    if not is_text and re.fullmatch(_PERSONAL_TEXT, thing):  # such as a count of emails
        return None
    is_subject = _SUBJECT.fullmatch(thing) is not None
    if is_subject and thing != _words(name):
        enough = n_distinct >= _FEWEST_SUBJECTS
    else:
        enough = n_distinct > _MANY_VALUES and (is_subject or n_distinct**2 >= n_present)
    return (is_subject, n_present - n_distinct) if enough else None


def id_subject(name: str) -> str | None:
    """What a column of this name identifies: "patient" for PatientID, "" for a bare id, or else None."""
    words = _words(name)
    if found := _KEY_WORD.fullmatch(words) or _NUMBERED.fullmatch(words):
        return next(group for group in found.groups() if group is not None)
    if _PERSONAL_KEY.fullmatch(words):
        return "person"
    return words if re.fullmatch(f"{_PEOPLE}|{_PERSONAL_TEXT}", words) else None


def _words(name: str) -> str:
    return re.sub(r"[ _.\-]+|(?<=[a-z])(?=[A-Z])", " ", name.replace("#", " no ")).strip().lower()


def text_identifier(n_distinct: int, n_present: int, name: str, first: bool) -> str | None:
    """Why this column of text is no feature, if it is none."""
    labelled = _ID_NAME.fullmatch(name) or _NAME_NAME.fullmatch(name)
    fewest = _ENOUGH_NAMED if labelled else _ENOUGH_IN_FIRST if first else _ENOUGH_ROWS
    enough = n_present >= (fewest if n_distinct == n_present else _ENOUGH_ROWS)
    if enough and n_distinct >= (0.7 if n_present >= 100 else 0.9) * n_present:
        return "ids, names or free text, with few repeats"
    return None


def is_free_text(values: Sequence[str], n_rows: int) -> bool:
    """Whether a column's distinct values are sentences, and too many to be the answers to one question."""
    if len(values) <= _MANY_VALUES or len(values) ** 2 < n_rows:
        return False
    sample = values[:: len(values) // 1000 + 1]
    text = " ".join(sample)
    n_words, n_bytes = len(text.split()), len(text.encode())
    return n_words >= _SENTENCE_WORDS * len(sample) or n_bytes >= _SENTENCE_BYTES * len(sample)
