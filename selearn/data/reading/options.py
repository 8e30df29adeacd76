"""What a user can say about a file, where the reader cannot tell or tells wrongly."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from selearn.data.times import EARLIEST_YEARS
from selearn.errors import InputError

_MOST_HEADER_ROWS = 10
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(kw_only=True)
class ReadOptions:
    """None means that the file decides. A column is given by name, or by position from 1."""

    separator: str | None = None  # one character, "tab" or "space"
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None  # rows above the table
    header_rows: int | None = None  # the names are in the first, and the others are skipped
    sheet: str | int | None = None
    missing: Sequence[str] | None = None  # in place of the usual markers; an empty cell always is
    keep_case: bool = False
    numeric: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    drop: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    day_first: bool | None = None  # whether 01/02/2024 is in February
    earliest_year: int | None = None  # that two digits can stand for: with 1930, 29 is 2029 and 30 is 1930
    group: str | int | None = None  # rows that share a value here stay on one side of every split
    weight: str | int | None = None
    time: str | int | None = None  # puts the rows in order, and stays a feature unless dropped
    clean_target: str | int | None = None  # the true classes, where the target's are noisy
    trusted: str | int | None = None  # yes or no: whether the row's label was verified

    def __post_init__(self) -> None:
        for name in ("missing", "numeric", "categorical", "drop", "keep"):
            if isinstance(value := getattr(self, name), str | int):
                setattr(self, name, [value])
        if self.missing is not None:
            self.missing = [str(marker).strip() for marker in self.missing]
        if self.separator is not None:
            self.separator = _SEPARATOR_WORDS.get(self.separator, self.separator)
            if len(self.separator.encode()) != 1 or self.separator in '"\r\n\0':
                raise InputError(f"separator: got {self.separator!r}; give one character, 'tab' or 'space'.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal: got {self.decimal!r}, but it should be '.' or ','.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"skip_rows: got {self.skip_rows}, but it should be 0 or more.")
        if self.earliest_year is not None and self.earliest_year not in EARLIEST_YEARS:
            raise InputError(f"earliest_year: got {self.earliest_year!r}; give a year such as 1930.")
        if self.header_rows is not None:
            if not 1 <= self.header_rows <= _MOST_HEADER_ROWS or self.header is False:
                raise InputError(
                    f"header_rows: got {self.header_rows}; give 1 to {_MOST_HEADER_ROWS}, for a header."
                )
            self.header = True
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(f"encoding: there is no text encoding {self.encoding!r}.") from None
            self.encoding = codecs.lookup(self.encoding).name
