"""Writing Excel workbooks in which users' text stays text: a whole table, and the sheet of a review."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from io import BytesIO
from typing import Any, BinaryIO

import pyarrow as pa
from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.formatting.formatting import ConditionalFormattingList
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.views import Selection

from selearn.data.reading.source import loosely
from selearn.data.text import printable, spreadsheet_safe
from selearn.data.values.stored import as_text
from selearn.data.values.words import number_text
from selearn.errors import InputError

MOST_ROWS, MOST_COLUMNS = 2**20 - 1, 2**14  # below a header

_PLAIN_NUMBER = re.compile(r"-?[\d.]{1,24}(e[+-]\d\d)?", re.ASCII)
_LARGEST_EXACT = 1e15  # Excel keeps 15 digits
_NARROWEST, _WIDEST = 8, 60
_MOST_FROZEN = 5
_GUIDE = "how to review"
_INSTRUCTIONS = (
    "How to review",
    "Check each row whose verdict is yellow, and choose its true class, also if the label is right.",
    'If you cannot tell, choose "unsure". You may type a class that is not in the list.',
    "Give easy and hard rows the same care. Some are a random sample, which tells how many labels are wrong.",
    "The suggestion and its reasons come from a model, and are often wrong. Go by your own evidence.",
    "You may sort, filter, and add columns and notes. Do not delete rows, or change row, label or key.",
)
_HEADER_FILL = PatternFill("solid", fgColor="FFE8EDF2")
_OPEN_FILL = PatternFill(bgColor="FFFFF2B3")


def write_workbook(stream: BinaryIO, header: list[str] | None, columns: Sequence[pa.Array]) -> None:
    if len(columns[0]) > MOST_ROWS or len(columns) > MOST_COLUMNS:
        raise InputError("The table is too large for a workbook. Name a .csv or .parquet file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("table")
    if header is not None:
        sheet.append([_put(WriteOnlyCell(sheet), name) for name in header])
    for line in zip(*(as_text(cells).fill_null("").to_pylist() for cells in columns), strict=True):
        sheet.append([_put(WriteOnlyCell(sheet), text) for text in line])
    book.save(stream)


class ReviewSheet:
    """A sheet that is edited in place, so the reviewer's colours, comments, columns and other sheets stay.

    Lines count from 0 below the header, and columns from 0 at the header's first.
    """

    def __init__(self, contents: bytes, name: str | None, headings: Sequence[str], first_at: int) -> None:
        """The header is the first line with these `headings`, the first of which is in column `first_at`."""
        self._top = self._left = 1
        if not contents:
            self._book = Workbook()
            self._sheet = self._book.active
            self._sheet.title = "review"
            return
        with warnings.catch_warnings(action="ignore"):  # about what it drops, of which a copy is kept
            self._book = load_workbook(BytesIO(contents), rich_text=True)
        self._sheet = self._book[name]
        for top, values in enumerate(self._sheet.iter_rows(values_only=True), 1):
            texts = [loosely(str(value)) for value in values]
            if set(headings) <= set(texts):
                self._top, self._left = top, texts.index(headings[0]) + 1 - first_at
                break

    def keep_results(self, columns: Collection[int], lines: list[list[str]]) -> None:
        """Replace the formulas in these columns by their results, which `lines` hold."""
        for line, texts in enumerate(lines):
            for column in columns:
                if (cell := self._cell(line, column)).data_type == "f":
                    _put(cell, texts[column])

    def write(self, edits: Mapping[tuple[int, int], Any]) -> None:
        widths = {column: _NARROWEST for line, column in edits if line < 0}  # of the new columns
        for (line, column), value in edits.items():
            cell = _put(self._cell(line, column), str(value))
            if cell.data_type == "n":
                cell.alignment = Alignment(horizontal="left")  # under its heading
            if line < 0:
                cell.font, cell.fill = Font(name="Calibri", size=11, bold=True), _HEADER_FILL
            if column in widths:  # a heading needs room for the filter's button
                wanted = len(str(value)) + (5 if line < 0 else 2)
                widths[column] = max(widths[column], wanted if cell.data_type == "s" else min(wanted, 12))
        for column, width in widths.items():
            self._sheet.column_dimensions[self._letter(column)].width = min(width, _WIDEST)

    def ask(self, column: int, n_lines: int, answers: Sequence[Any], first_open: int) -> None:
        """Offer the answers in this column, mark its empty cells, and put the cursor on the first of them."""
        sheet, first, last = self._sheet, self._cell(0, column), self._cell(n_lines - 1, column)
        cells = f"{first.coordinate}:{last.coordinate}"
        # Without an error message, any other text may be typed too.
        choices = DataValidation("list", self._listed(answers), allow_blank=True, showErrorMessage=False)
        choices.add(cells)
        rules = sheet.data_validations
        rules.dataValidation = [each for each in rules.dataValidation if _GUIDE not in str(each.formula1)]
        if not any(first.coordinate in each.sqref for each in rules.dataValidation):  # the reviewer's own
            rules.append(choices)
        self._mark_empty(cells, first.coordinate)
        dimensions = sheet.column_dimensions[self._letter(column)]
        dimensions.width = max(dimensions.width, min(_WIDEST, 4 + max(len(str(each)) for each in answers)))
        self._filter_to(last.row)
        cursor, view = self._cell(first_open, column), sheet.sheet_view
        for selection in view.selection:
            selection.activeCell = selection.sqref = cursor.coordinate
        if view.pane is not None and view.pane.ySplit:
            scrolled = get_column_letter(int(view.pane.xSplit or 0) + 1)
            view.pane.topLeftCell = f"{scrolled}{max(cursor.row - 2, int(view.pane.ySplit) + 1)}"

    def freeze(self, last_column: int) -> None:
        """Keep the header in view, and the columns up to this one if they are few."""
        if (view := self._sheet.sheet_view).pane is None:
            view.selection = [Selection()]
            n_frozen = self._left + last_column if last_column < _MOST_FROZEN else 0
            self._sheet.freeze_panes = f"{get_column_letter(n_frozen + 1)}{self._top + 1}"

    def fade(self, column: int) -> None:
        self._sheet.column_dimensions[self._letter(column)].width = _NARROWEST
        for (cell,) in self._sheet.iter_rows(self._top + 1, None, self._left + column, self._left + column):
            cell.font, cell.alignment = Font(color="FF999999", size=8), Alignment(horizontal="fill")

    def contents(self) -> bytes:
        stream = BytesIO()
        self._book.save(stream)
        return stream.getvalue()

    def _cell(self, line: int, column: int) -> Cell:
        return self._sheet.cell(self._top + 1 + line, self._left + column)

    def _letter(self, column: int) -> str:
        return get_column_letter(self._left + column)

    def _listed(self, answers: Sequence[Any]) -> str:
        """The answers' range, on another sheet. A list in the rule must be short, and have no commas."""
        if _GUIDE not in self._book:
            guide = self._book.create_sheet(_GUIDE)
            guide["A1"] = "verdicts"
            for row, text in enumerate(_INSTRUCTIONS, 1):
                guide.cell(row, 3, text)
            guide["A1"].font = guide["C1"].font = Font(name="Calibri", size=11, bold=True)
            guide.column_dimensions["A"].width, guide.column_dimensions["C"].width = 24, 105
        for row, answer in enumerate(answers, 2):
            _put(self._book[_GUIDE].cell(row, 1), str(answer))
        return f"'{_GUIDE}'!$A$2:$A${len(answers) + 1}"

    def _mark_empty(self, cells: str, first: str) -> None:
        earlier, self._sheet.conditional_formatting = (
            self._sheet.conditional_formatting,
            ConditionalFormattingList(),
        )
        for group in earlier:
            for rule in group.rules:
                if not any(formula.startswith("LEN(TRIM(") for formula in rule.formula):
                    self._sheet.conditional_formatting.add(str(group.sqref), rule)
        self._sheet.conditional_formatting.add(cells, FormulaRule([f"LEN(TRIM({first}))=0"], fill=_OPEN_FILL))

    def _filter_to(self, last_row: int) -> None:
        """A range that the reviewer made a table has its own filter, and Excel allows no second one."""
        sheet = self._sheet
        for table in sheet.tables.values():
            if (bounds := CellRange(table.ref)).min_row == self._top:
                bounds.max_row = last_row
                table.ref = bounds.coord
                if table.autoFilter is not None:
                    table.autoFilter.ref = bounds.coord
                return
        right = max(cell.column for cell in sheet[self._top] if cell.value is not None)
        sheet.auto_filter.ref = CellRange(None, self._left, self._top, right, last_row).coord


def _put(cell: Cell, text: str) -> Cell:
    """As a number if that is read back as the same text, so that 007 and long ids stay as they are."""
    is_number = bool(_PLAIN_NUMBER.fullmatch(text)) and text.count(".") < 2 and text.strip("-.")[:1].isdigit()
    if is_number and abs(float(text)) < _LARGEST_EXACT and number_text(float(text)) == text:
        cell.value = float(text)
    elif text:
        cell.value = printable(text, keep="\n\t").replace("\ufffe", "").replace("\uffff", "")
        cell.data_type = "s"  # or else openpyxl takes =1+1 for a formula, and #N/A for an error
        if spreadsheet_safe(text) != text:
            cell.quotePrefix = True  # so that it is still text after an edit
    else:
        cell.value = None
    return cell
