"""The file in which a reviewer gives verdicts: reading it, checking it against its table, and adding rows.

No verdict may be lost. So the new file is drafted beside the old one and read back, the old one is copied,
and the draft takes its place in one step, unless the reviewer has saved in the meantime.
"""

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selearn.data.csv_writer import csv_lines, text_cells
from selearn.data.files import RECORDS_FOLDER, drafting
from selearn.data.read_options import ReadOptions
from selearn.data.reading.formats import opened
from selearn.data.reading.layout import Expected
from selearn.data.reading.source import Source, loosely
from selearn.data.review_keys import Key, Plan, parse_key
from selearn.data.text import spreadsheet_safe
from selearn.data.values.stored import as_text
from selearn.data.values.words import tidy
from selearn.data.verdicts import UNSURE
from selearn.data.whole_table import TEXT_SUFFIXES, TableDigest, separator_for
from selearn.errors import InputError, WorkError, option

ROW, LABEL, SUGGESTION, VERDICT, REASONS = "row", "label", "suggestion", "verdict", "reasons"
BATCH, KEY = "batch", "key"
# The table's own columns stand between these. With `row` and `key` at the ends, no part sorts unnoticed.
FIRST_COLUMNS, LAST_COLUMNS = (ROW, LABEL, SUGGESTION, VERDICT, REASONS), (BATCH, KEY)

_GROUPED_DIGITS = re.compile(r"\d{1,3}([,.' ]\d{3}){1,2}", re.ASCII)
_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?([eE]\+?0?\d)?")
_WITHOUT_KEYS = f"Or delete the column `{KEY}`: the verdicts are then kept, but the count starts afresh."

Edits = dict[tuple[int, int], Any]  # by line and column, from 0. Line -1 is the header


class Entry(NamedTuple):
    """What a line of the file says about a row of the table."""

    line: int
    row: int  # from 1
    verdict: str  # empty if there is none yet
    label: str
    key: Key | None


@dataclass
class ReviewFile:
    path: Path
    contents: bytes = b""  # as they were read; empty if there is no file yet
    source: Source = field(default_factory=lambda: Source("", [], iter(())))
    lines: list[list[str]] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    @property
    def keys(self) -> dict[int, Key]:
        return {entry.row: entry.key for entry in self.entries if entry.key}

    @property
    def plan(self) -> Plan:
        return next((entry.key.plan for entry in self.entries if entry.key), Plan())

    @property
    def verdicts(self) -> dict[int, str]:
        """By row, for every row that is listed."""
        given = {entry.row: entry.verdict for entry in self.entries if entry.verdict}
        return {entry.row: given.get(entry.row, "") for entry in self.entries}

    @property
    def is_workbook(self) -> bool:
        return self.source.separator is None if self.contents else self.path.suffix.lower() == ".xlsx"

    def check_table(self, digests: np.ndarray) -> None:
        """Refuse a table that is not the one which the audit was about. `digests` are its rows'."""
        keys, now = self.keys, TableDigest.of(digests)
        if not keys or (then := next(iter(keys.values())).table) == now:
            return
        changed = [row for row in sorted(keys) if row > len(digests) or digests[row - 1] != keys[row].digest]
        if (row := now.changed_row(then)) is not None:
            what = f"Row {row} has changed"
        elif len(changed) == len(keys) > 1:
            what = f"Row {changed[0]} and all other listed rows differ, as with another target or column"
        elif changed:
            what = f"Row {changed[0]} is the first of {len(changed):,} listed rows that differ"
        else:
            what = "Rows that are not listed in it differ"
        size = (
            "" if now.n_rows == then.n_rows else f", and there are {now.n_rows:,} rows, not {then.n_rows:,}"
        )
        raise InputError(
            f"This is not the table that {self.path} was written for. {what}{size}. Verdicts "
            "find their rows by number, so give the table as it was."
        )

    def check_extensible(self) -> None:
        """Whether rows can be added, before any work."""
        suffix = self.path.suffix.lower()
        if not self.contents and suffix not in (".xlsx", *TEXT_SUFFIXES):
            raise InputError(f"{self.path} must end in .xlsx or .csv.", "review")
        if self.contents and self.is_workbook and b"xl/workbook.xml" not in self.contents:
            raise InputError(
                f"rows can be added only to .xlsx and CSV files. Save {self.path} as one of those, or pass "
                f"{option('rows', 0)} to read its verdicts.",
                "review",
            )

    def extend(self, rows: Mapping[int, Mapping[str, Any]], classes: Sequence[Any]) -> Path | None:
        """Give these rows their cells, by column. Returns where the earlier file, if any, is kept."""
        names, edits = self._edits(rows)
        with drafting(self.path) as draft:
            with draft.open("wb") as stream:
                stream.write(
                    self._as_workbook(names, edits, classes) if self.is_workbook else self._as_text(edits)
                )
                stream.flush()
                os.fsync(stream.fileno())
            self._check_draft(draft, rows)
            copy = self._keep_copy() if self.contents else None
            if _contents_of(self.path) != self.contents:
                raise WorkError(
                    f"{self.path} was saved while selearn was working, so it was left alone. Run this again."
                )
            if self.path.exists():
                shutil.copymode(self.path, draft)
            draft.replace(self.path.resolve())
        return copy

    def _column(self, name: str) -> int | None:
        position = self.source.named(name)
        return self.source.named(spreadsheet_safe(name)) if position is None else position

    def _edits(self, rows: Mapping[int, Mapping[str, Any]]) -> tuple[dict[int, str], Edits]:
        """Also selearn's columns by position. Of a cell that holds something, only a key is replaced."""
        names: dict[int, str] = {}
        edits: Edits = {}
        width, is_begun = len(self.source.names), bool(self.keys)
        for name in max(rows.values(), key=len):
            if (position := self._column(name)) is not None:
                names[position] = name
            elif not is_begun:  # later, a column that is absent is one that the reviewer did not want
                names[width], edits[-1, width] = name, name
                width += 1
        lines_of: dict[int, list[int]] = {}
        for entry in self.entries:
            lines_of.setdefault(entry.row, []).append(entry.line)
        new_rows = [row for row in rows if row not in lines_of]
        lines_of |= {row: [line] for line, row in enumerate(new_rows, len(self.lines))}
        for row, cells in rows.items():
            for line in lines_of[row]:
                old = self.lines[line] if line < len(self.lines) else []
                for position, name in names.items():
                    if name in cells and (name == KEY or position >= len(old) or not old[position]):
                        edits[line, position] = cells[name]
        return names, edits

    def _as_text(self, edits: Edits) -> bytes:
        height, width = (max(place[axis] for place in edits) + 1 for axis in (0, 1))
        old = [self.source.written_names, *self.lines]
        grid = np.full((max(height + 1, len(old)), max(width, len(old[0]))), "", object)
        grid[: len(old), : len(old[0])] = old
        for (line, position), value in edits.items():
            grid[line + 1, position] = value
        separator = separator_for(self.path.suffix.lower(), self.source.separator)
        text = csv_lines([text_cells(column) for column in grid.T], separator)
        return text if text.isascii() else b"\xef\xbb\xbf" + text  # by this mark, Excel knows UTF-8

    def _as_workbook(self, names: dict[int, str], edits: Edits, classes: Sequence[Any]) -> bytes:
        from selearn.data.workbook_writer import ReviewSheet

        positions = {name: position for position, name in names.items()}
        sheet = ReviewSheet(self.contents, self.source.sheet, (ROW, VERDICT), positions[ROW])
        # Saving drops the results of formulas, so the cells that selearn reads must not be formulas.
        sheet.keep_results([positions[ROW], positions[VERDICT]], self.lines)
        sheet.write(edits)
        n_lines = max(len(self.lines), 1 + max(line for line, _ in edits))
        verdicts = self.verdicts
        open_lines = (entry.line for entry in self.entries if not verdicts[entry.row])
        sheet.freeze(positions[VERDICT])
        sheet.ask(positions[VERDICT], n_lines, [*classes, UNSURE], next(open_lines, len(self.lines)))
        sheet.fade(positions[KEY])
        return sheet.contents()

    def _check_draft(self, draft: Path, rows: Mapping[int, Any]) -> None:
        try:
            is_whole = read_review(draft).verdicts == dict.fromkeys(rows, "") | self.verdicts
        except InputError:
            is_whole = False
        if not is_whole:
            raise WorkError(
                f"Rows could not be added to {self.path} without harm, so it was left as it is. "
                "Save its sheet as CSV, and go on with that file."
            )

    def _keep_copy(self) -> Path:
        """It also has what rewriting may drop, such as charts, or lines above the header of a CSV file."""
        name = f"{self.path.stem}.{hashlib.sha256(self.contents).hexdigest()[:8]}{self.path.suffix}"
        copy = self.path.parent / RECORDS_FOLDER / name
        copy.parent.mkdir(exist_ok=True)
        with drafting(copy) as draft:
            draft.touch()
            shutil.copymode(self.path, draft)
            draft.write_bytes(self.contents)
            draft.replace(copy)
        return copy


def read_review(path: Path) -> ReviewFile:
    """A file that does not exist is an audit that has not begun."""
    if not (contents := _contents_of(path)):
        return ReviewFile(path)
    with opened(path, ReadOptions(header_rows=1), Expected([ROW, VERDICT, KEY])) as source:
        for name in (ROW, VERDICT, KEY):
            if sum(loosely(written) == name for written in source.written_names) > 1:
                raise InputError(f"Several columns are named `{name}`. Rename the ones that you added.")
        row, verdict = source.named(ROW), source.named(VERDICT)
        if row is None or verdict is None:
            raise InputError(
                f"This is not a review file, which has the columns `{ROW}` and `{VERDICT}`, so it is left as "
                "it is. To start an audit, name a new file."
            )
        lines = [
            list(line)
            for batch in source.batches
            for line in zip(*(as_text(cells).fill_null("").to_pylist() for cells in batch), strict=True)
        ]
        source.check_computed([row, verdict], range(len(lines)))
        while lines and not any(lines[-1]):
            lines.pop()
        entries = _entries(source, lines)
        _check_complete(entries)
    return ReviewFile(path, contents, source, lines, entries)


def value_heading(name: str) -> str:
    """Of one of the table's own columns."""
    return f"{name} (table)" if loosely(name) in FIRST_COLUMNS + LAST_COLUMNS else name


def _contents_of(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _entries(source: Source, lines: list[list[str]]) -> list[Entry]:
    positions = [source.named(name) for name in (ROW, VERDICT, LABEL, KEY)]
    entries = []
    for line, cells in enumerate(lines):
        number, verdict, label, text = ("" if at is None else tidy(cells[at]) for at in positions)
        row, key = _row_number(number), parse_key(text)
        if row is None and key is None:
            if verdict and loosely(verdict) != VERDICT:  # joined files repeat their header
                raise InputError(
                    f"The verdict {verdict!r} is on a line whose `{ROW}` is {number!r}, not a number."
                )
            continue  # an empty line, or a remark
        if text and key is None:
            raise InputError(f"The `{KEY}` of row {row} is damaged. Restore it from a copy. {_WITHOUT_KEYS}")
        if key is not None and row is None:
            raise InputError(f"The `{ROW}` of row {key.row} was changed to {number!r}. Put its number back.")
        if key is not None and key.row != row:
            raise InputError(
                f"Row {row} has the `{KEY}` of row {key.row}. If only some columns were sorted, "
                "verdicts may stand beside the wrong rows. Undo that, or go back to an earlier copy."
            )
        assert row is not None
        entries.append(Entry(line, row, verdict, label, key))
    return entries


def _row_number(text: str) -> int | None:
    if _GROUPED_DIGITS.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
    return int(number) if number is not None and number.is_integer() else None


def _check_complete(entries: list[Entry]) -> None:
    """The count is valid only with all the rows that were asked about, each with one answer."""
    verdicts: dict[int, str] = {}
    for entry in entries:
        if entry.verdict and loosely(verdicts.setdefault(entry.row, entry.verdict)) != loosely(entry.verdict):
            raise InputError(
                f"Row {entry.row} has two verdicts: {verdicts[entry.row]!r} and {entry.verdict!r}."
            )
    if not (keys := [entry.key for entry in entries if entry.key]):
        return
    ((edition, _),) = Counter(key.edition for key in keys).most_common(1)
    if stray := next((key for key in keys if key.edition != edition), None):
        raise InputError(
            f"Row {stray.row} comes from another round or audit than most rows. To join two copies, take the "
            "latest, and paste only verdicts into it."
        )
    if absent := sorted({key.next_row for key in keys} - {key.row for key in keys}):
        raise InputError(
            f"Row {absent[0]}, and perhaps others, was deleted or has lost its `{KEY}`. The count needs "
            f"every row that was asked about, answered or not, so restore it from a copy. {_WITHOUT_KEYS}"
        )
