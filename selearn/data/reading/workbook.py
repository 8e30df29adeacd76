"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from selearn.data.cells import number_text
from selearn.data.reading.layout import SAMPLE_ROWS, Expected, find_layout
from selearn.data.reading.numbers import proven_mark
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import counted, examples
from selearn.data.reading.source import Source, is_position, loosely, text_batches
from selearn.data.reading.workbook_xml import Extras, Range, opendocument_extras, xlsx_extras
from selearn.errors import InputError, option, suggest
from selearn.limits import MAX_SHEET_CELLS, MAX_WHOLE_FILE_BYTES, check_limit


def open_workbook(path: Path, options: ReadOptions, expected: Expected) -> Source:
    try:
        check_limit(
            "Bytes in the unpacked workbook", _unpacked_size(path), MAX_WHOLE_FILE_BYTES, "Save as CSV."
        )
        with path.open("rb") as stream:  # a stream, so that the content decides and not the file's name
            book = CalamineWorkbook.from_filelike(stream)
        name, *others = _sheets(book, options.sheet, expected)
        sheet, extras = _load(path, book, name)
    except (CalamineError, zipfile.BadZipFile, ParseError, KeyError, StopIteration) as error:
        raise InputError(
            f"This is not a workbook that can be read: {error}. Is it cut, or an archive?"
        ) from None
    last_row, last_column = sheet.end or (0, 0)
    check_limit(
        "Cells in the sheet", last_row * last_column, MAX_SHEET_CELLS, "Is there a stray cell far out?"
    )
    # Rows count from the top of the sheet, and columns from the first that is used.
    top, margin = options.skip_rows or 0, sheet.start[1] if sheet.start else 0
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=not expected.legacy)
    if not expected.legacy:
        _apply(cells, extras.formats, _formatted)
        _apply(cells, extras.errors, lambda _, error: error)
    columns = [_texts(column, options.decimal) for column in list(zip(*cells[top:], strict=True))[margin:]]
    rows = [list(row) for row in zip(*columns, strict=True)]
    blank = next((number for number, row in enumerate(rows) if any(row)), 0)
    lines_above = range(top + blank, top + len(rows))
    layout = find_layout(rows[blank : blank + SAMPLE_ROWS], lines_above, expected, options)
    rows, top = rows[blank + layout.first_data_row :], top + blank + layout.first_data_row
    if not expected.legacy and (n_filled := _fill_merges(rows, extras.merges, top, margin)):
        layout.notes.append(f"Gave each cell of {counted(n_filled, 'merged range')} the range's value.")
    if others:
        layout.notes.append(f"Other sheets were not read (see {option('sheet')}): {examples(others)}.")
    batches = text_batches(rows, len(layout.names))
    source = Source(f"sheet {name!r}", layout.names, batches, layout.header, notes=layout.notes)
    source.roles, source.hides_percentages = layout.roles, not extras.knows_formats
    for row, column in extras.uncomputed:
        if row >= top:
            source.uncomputed.setdefault(column - margin, []).append(row - top)
    return source


def _load(path: Path, book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, Extras]:
    extras = Extras(knows_formats=False)  # xls
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "content.xml" in archive.namelist():
                return book.get_sheet_by_name(name, load_merged_cells=False), opendocument_extras(
                    archive, name
                )
            extras = xlsx_extras(archive, name)
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    return sheet, extras._replace(merges=sheet.merged_cell_ranges)


class _Percentage(float):
    """A fraction that the sheet shows as a percentage."""


def _apply(
    cells: list[list[Any]], ranges: Sequence[tuple[Range, str]], change: Callable[[Any, str], Any]
) -> None:
    for ((top, left), (bottom, right)), text in ranges:
        for row in cells[top : bottom + 1]:
            row[left : right + 1] = [change(cell, text) for cell in row[left : right + 1]]


def _formatted(cell: Any, template: str) -> Any:
    """Percentages and codes with leading zeros are read as they are shown, as from the sheet's CSV file."""
    if type(cell) not in (int, float):
        return cell
    if template == "%":
        return _Percentage(cell)
    digits = _text(cell).zfill(width := template.count("0"))
    return (
        template.replace("0", "{}").format(*digits) if digits.isdecimal() and len(digits) == width else cell
    )


def _fill_merges(rows: list[list[str]], merges: Sequence[Range], top: int, margin: int) -> int:
    """Only a range's first cell holds its value. `rows` start at row `top` and column `margin`."""
    n_filled, budget = 0, sum(map(len, rows[:1])) * len(rows)
    for (first_row, left), (last_row, right) in merges:
        block = rows[first_row - top : last_row - top + 1] if first_row >= top else []
        if not block or not 0 <= left - margin < len(block[0]) or not (value := block[0][left - margin]):
            continue
        if right > left and sum(map(bool, block[0])) == 1:  # a heading or a footnote across the table
            continue
        left, stop = left - margin, min(right - margin + 1, len(block[0]))
        if (budget := budget - len(block) * (stop - left)) < 0:
            raise InputError("The sheet's merged ranges overlap.")
        for row in block:
            row[left:stop] = [value] * (stop - left)
        n_filled += 1
    return n_filled


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _sheets(book: CalamineWorkbook, wanted: str | int | None, expected: Expected) -> list[str]:
    """The sheet asked for, or else all in use: the visible first, then by expected columns, then by size."""
    names = book.sheet_names
    if not names:
        raise InputError("The workbook has no sheet.")
    if wanted in names or (wanted is None and len(names) == 1):
        return [str(wanted or names[0])]
    if wanted is not None:
        if is_position(wanted) and 1 <= int(wanted) <= len(names):
            return [names[int(wanted) - 1]]
        raise InputError(f"{option('sheet')}: there is no sheet {wanted!r}. {suggest(wanted, names)}")
    columns, promise = {loosely(name) for name in expected.names}, {}
    hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if cells := sheet.height * sheet.width:
            top = {loosely(_text(cell)) for row in sheet.to_python(nrows=20) for cell in row}
            promise[name] = (name not in hidden, len(columns & top), cells)
    ranked = sorted(promise, key=promise.__getitem__, reverse=True) or names[:1]
    if ranked[0] in hidden or (columns and promise and not promise[ranked[0]][1]):
        for name in hidden.intersection(promise):
            if promise[name][1] or not columns:
                raise InputError(
                    f"The table seems to be on the hidden sheet {name!r}. Name a sheet with "
                    f"{option('sheet')}."
                )
    return ranked


def _texts(column: tuple[Any, ...], decimal: str | None) -> list[str]:
    """Stored numbers get the decimal mark of those typed as text, lest 1.234 beside "2,5" be thousands."""
    typed = {cell.strip() for cell in column if isinstance(cell, str)}
    if (decimal or proven_mark([text for text in typed if "," in text or "." in text])) != ",":
        return [_text(cell) for cell in column]
    return [_text(cell).replace(".", ",") if isinstance(cell, float) else _text(cell) for cell in column]


def _text(cell: Any) -> str:
    if type(cell) is _Percentage:
        return f"{Decimal(repr(cell)).scaleb(2):f}%"
    return number_text(cell) if isinstance(cell, float) else str(cell)
