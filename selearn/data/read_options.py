"""What a user can say about a file, where the reader cannot tell or tells wrongly."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from selearn.errors import InputError, option
from selearn.options import Flag, declare, declared

_MOST_HEADER_ROWS = 10
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_COLUMN = Flag("COLUMN")
_FILE_HEADING = "How the file is written"
_RATERS_HEADING = "Several raters"
RATER_KEYS = ("raters", "item", "rater")


def _of_file(help: str, flag: Flag) -> Any:
    return declare(None, help, flag, heading=_FILE_HEADING)


@dataclass(kw_only=True)
class ReadOptions:
    """None means that the file decides. A column is given by name, or by position from 1."""

    HEADING = "Columns"

    group: str | int | None = declare(
        None, "Rows that share a value in this column, such as a patient, stay in one fold.", _COLUMN
    )
    weight: str | int | None = declare(None, "The column that holds each row's weight.", _COLUMN)
    numeric: Sequence[str | int] = declare((), "Read as numbers, and its text as missing.", _COLUMN)
    categorical: Sequence[str | int] = declare((), "Read as categories.", _COLUMN)
    drop: Sequence[str | int] = declare((), "Leave this column out.", _COLUMN)
    keep: Sequence[str | int] = declare((), "Use this column, although it looks like ids or names.", _COLUMN)
    keep_case: bool = declare(False, "Keep Yes, yes and YES apart.")
    clean_target: str | int | None = declare(
        None, "The column of the true classes, where the target's are noisy.", None
    )
    time: str | int | None = declare(
        None,
        "Test each fold on later rows than it learns from, by this column. It stays a feature.",
        _COLUMN,
        heading="Validation",
    )
    trusted: str | int | None = declare(
        None,
        "A yes/no column that marks the rows whose labels were verified.",
        _COLUMN,
        heading="Wrong labels",
    )

    raters: Sequence[str | int] = declare(
        (),
        "In place of a target, the columns of several raters' answers, such as ann,bo or 'rater_*'.",
        Flag("COLUMNS", repeated=False),
        heading=_RATERS_HEADING,
    )
    item: str | int | None = declare(
        None, "With a line for each answer, the column of what was rated.", _COLUMN, heading=_RATERS_HEADING
    )
    rater: str | int | None = declare(
        None, "With a line for each answer, the column of who gave it.", _COLUMN, heading=_RATERS_HEADING
    )

    separator: str | None = _of_file("Between cells: a character, tab or space.", Flag("CHARACTER"))
    decimal: Literal[".", ","] | None = _of_file("The decimal mark.", Flag())
    encoding: str | None = _of_file("Of the text, if not UTF-8, UTF-16 or cp1252.", Flag("NAME"))
    header: bool | None = _of_file(
        "Whether the first row holds column names.", Flag(names=("--header/--no-header",))
    )
    skip_rows: int | None = _of_file("Lines above the table.", Flag("N", limits=(0, 10**9)))
    day_first: bool | None = _of_file(
        "Whether the day comes first in a date such as 01/02/2024.",
        Flag(names=("--day-first/--month-first",)),
    )
    earliest_year: int | None = _of_file(
        "The first that a two-digit year can stand for: with 1930, 29 is 2029 and 30 is 1930.", Flag("YEAR")
    )
    header_rows: int | None = _of_file(
        "Rows that the header takes. The names are in the first.", Flag("N", limits=(1, _MOST_HEADER_ROWS))
    )
    sheet: str | int | None = _of_file("Of a workbook: its name, or its position from 1.", Flag("NAME"))
    missing: Sequence[str] | None = _of_file(
        "Marks a gap, in place of ?, NA and the like. An empty cell always does.", Flag("TEXT")
    )

    @property
    def has_raters(self) -> bool:
        return bool(self.raters) or self.rater is not None

    def __post_init__(self) -> None:
        from selearn.data.values.times import EARLIEST_YEARS  # for which a command's help should not wait

        if isinstance(self.raters, str):
            self.raters = [name.strip() for name in self.raters.split(",")]
        self.raters = [self.raters] if isinstance(self.raters, int) else list(self.raters)
        if (self.item is None) != (self.rater is None) or (self.raters and self.item is not None):
            raise InputError(
                f"Give {option('raters')} for a column for each rater, or both {option('item')} and "
                f"{option('rater')} for a line for each answer."
            )
        if self.has_raters and self.trusted is not None:
            raise InputError(
                "with several raters, a row has no one label to trust. Give verdicts.", "trusted"
            )
        for name in ("missing", "numeric", "categorical", "drop", "keep"):
            if isinstance(value := getattr(self, name), str | int):
                setattr(self, name, [value])
        if self.missing is not None:
            self.missing = [str(marker).strip() for marker in self.missing]
        if self.separator is not None:
            self.separator = _SEPARATOR_WORDS.get(self.separator, self.separator)
            if len(self.separator.encode()) != 1 or self.separator in '"\r\n\0':
                raise InputError(
                    f"got {self.separator!r}; give one character, 'tab' or 'space'.", key="separator"
                )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"got {self.decimal!r}, but it should be '.' or ','.", key="decimal")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"got {self.skip_rows}, but it should be 0 or more.", key="skip_rows")
        if self.earliest_year is not None and self.earliest_year not in EARLIEST_YEARS:
            raise InputError(f"got {self.earliest_year!r}; give a year such as 1930.", key="earliest_year")
        if self.header_rows is not None:
            if not 1 <= self.header_rows <= _MOST_HEADER_ROWS or self.header is False:
                raise InputError(
                    f"got {self.header_rows}; give 1 to {_MOST_HEADER_ROWS}, for a header.", key="header_rows"
                )
            self.header = True
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(f"there is no text encoding {self.encoding!r}.", key="encoding") from None
            self.encoding = codecs.lookup(self.encoding).name


# All that a file needs whose columns a model already knows.
FILE_KEYS = tuple(each.key for each in declared(ReadOptions) if each.heading == _FILE_HEADING)
