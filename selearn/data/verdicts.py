"""What a reviewer's verdict means: a class of the table, a new class, no answer, or a slip."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from selearn.data.schema import class_column, reading
from selearn.data.text import examples
from selearn.data.values.words import MISSING_NUMBERS
from selearn.errors import InputError, option

UNSURE = "unsure"
# What reviewers write to judge a label. None of these names a true class, unless the table has it.
_JUDGEMENTS = frozenset(
    {"ok", "okay", "correct", "right", "agree", "same", "keep", "wrong", "incorrect", "disagree"}
    | {"yes", "no", "y", "n", "x", "true", "false", "skip", "unknown", "don't know"}
)


class VerdictReader:
    def __init__(self, classes: tuple[Any, ...], new_classes: Iterable[Any] = ()) -> None:
        """`new_classes` are taken as such even if they look like slips."""
        self._classes, self._column = classes, class_column(classes)
        self._new = {str(each).casefold(): str(each) for each in new_classes}

    def known_class(self, verdict: Any) -> Any:
        """The table's class that this spells, perhaps as a spreadsheet has changed it, or else None."""
        for spelling in verdict, str(verdict).removeprefix("'"):  # which keeps =a from being a formula
            if 0 < (code := self._column.new_code(spelling)) < self._column.unseen:
                return self._classes[code - 1]
        return None

    def class_of(self, verdict: Any, row: Any) -> Any:
        """None for no answer. A class that no label has is a new one, unless it looks like a slip."""
        if (known := self.known_class(verdict)) is not None:
            return known
        text, classes = str(verdict).strip(), self._classes
        if text.casefold() in ("", "?", UNSURE):
            return None
        if text.casefold() not in self._new:
            self._check_no_slip(text, row)
        text = self._new.setdefault(text.casefold(), text)  # in whichever letter case it came first
        if isinstance(classes[0], str):
            return text
        if isinstance(number := reading(text), str | bool) or number % 1 or isinstance(classes[0], bool):
            raise InputError(f"Row {row} has the verdict {text!r}, but the classes are {list(classes)[:10]}.")
        return int(number)

    def _check_no_slip(self, text: str, row: Any) -> None:
        spellings = {str(each).casefold(): str(each) for each in (*self._classes, UNSURE)}
        word = text.casefold()
        begun = [each for each in spellings if each.startswith(word)]
        if close := get_close_matches(word, spellings, n=1) or begun:
            advice = f"Did you mean {spellings[close[0]]!r}?"
        elif word in _JUDGEMENTS or text in MISSING_NUMBERS:
            advice = (
                f"Give the true class, also if the label is right: {examples([*spellings.values()], 10)}."
            )
        else:
            return
        raise InputError(
            f"Row {row} has the verdict {text!r}, which is no class. {advice} "
            f"If it is a new class, name it with {option('new_classes')}."
        )
