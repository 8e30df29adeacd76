"""The ways in which a database or a dict may spell a category, such as 1 for True, or 7.0 for 07."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from selearn.data.cells import tidy
from selearn.data.reading.file_columns import FileColumn
from selearn.data.schema import MISSING, Column, reading
from selearn.data.times import Time, duration_text, moment_text, parse_time
from selearn.errors import InputError
from selearn.models.export.code.expressions import Among, ColumnTest


class Spellings(NamedTuple):
    """From text to a code, which is that of a missing value for a gap."""

    exact: dict[str, int]
    folded: dict[str, int]  # in lower case and without a last full stop, for text that `exact` lacks


def tested_codes(tests: Iterable[ColumnTest]) -> dict[int, set[int]]:
    """By column. Any other category decides as an unseen one does."""
    codes: dict[int, set[int]] = {}
    for test in tests:
        codes.setdefault(test.column, set()).update(test.codes if isinstance(test, Among) else ())
    return codes


def spellings_of(column: Column, codes: Iterable[int], booleans_as_digits: bool = False) -> Spellings:
    """For these codes of a categorical column, or for every level of an ordered one."""
    if column.levels is not None:
        column, codes = column.unordered, range(1, column.unordered.unseen)
    values, is_from_file = dict(enumerate(column.categories or (), 1)), isinstance(column, FileColumn)
    texts = {code: tidy(str(value)) if is_from_file else str(value) for code, value in values.items()}
    taken, wanted = Counter(texts.values()), sorted(set(codes) - {MISSING})
    if twins := [texts[code] for code in wanted if taken[texts[code]] > 1]:
        raise InputError(
            f"{column.name!r} has two categories that are both written {twins[0]!r}, such as a number and "
            "its text, and an export cannot tell them apart. Convert the column to one type, and fit again."
        )
    exact, folded = {texts[code]: code for code in wanted}, dict[str, int]()
    for code in wanted:
        forms = list(_other_forms(values[code]))
        for answer in (each for each, own in column.code_of_answer.items() if own == code):
            with_digits = booleans_as_digits and len(column.code_of_answer) == 2
            forms += [form for form in _other_forms(answer) if with_digits or form[1].isalpha()]
        for value, text in forms:
            if text not in taken and column.code(value) == code:
                exact.setdefault(text, code)
        cased = (texts[code].lower(), texts[code].upper(), texts[code].title())
        if is_from_file and any(text != texts[code] and column.code(text) == code for text in cased):
            # SQLite lowers only the letters of ASCII.
            lowered = [text.encode().lower().decode() for text in cased] + [texts[code].lower()]
            folded |= {text.removesuffix("."): code for text in lowered}
    # A category that is not tested must not be taken for one that differs from it only in case.
    exact |= {text: code for code, text in texts.items() if text.lower().removesuffix(".") in folded}
    gaps = sorted(gap for gap in getattr(column, "gaps", ()) if column.code(gap) == MISSING)
    return Spellings(dict.fromkeys(gaps, MISSING) | exact, folded)


def _other_forms(category: Any) -> Iterator[tuple[Any, str]]:
    """Values that mean the same, each with a text that a database or Python gives for it."""
    value = reading(category)
    if isinstance(value, str) and (time := parse_time(value)):
        yield from ((text, text) for text in _time_texts(time))
    if isinstance(value, str) or value != value:
        return
    if value in (0, 1):
        word = str(bool(value))
        yield from ((bool(value), text) for text in (word, word.lower(), word.upper()))
    if isinstance(value, bool):
        yield from ((value, text) for text in (str(int(value)), str(float(value))))
    elif abs(value) < 2**63 and value == int(value):
        yield from ((value, text) for text in (str(int(value)), f"{int(value)}.0"))
    else:
        yield from ((value, text) for text in (repr(value), f"{value:.15g}"))  # SQLite shows 15 digits


def _time_texts(time: Time) -> list[str]:
    if time.is_duration:
        text, length = duration_text(time.microseconds), timedelta(microseconds=time.microseconds)
        return [
            text,
            f"0 days {text}",
            str(length),
            str(length).replace(",", ""),
            text.replace("1 days", "1 day"),
        ]
    text = moment_text(time.microseconds, with_clock=True)
    texts = [
        text,
        text.replace(" ", "T"),
        text.rstrip("0") if "." in text else moment_text(time.microseconds),
    ]
    return [text + zone for text in texts for zone in (("+00:00", "+00", "Z") if time.has_zone else ("",))]
