"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from selearn.data.reading.cells import number_text
from selearn.data.reading.layout import SAMPLE_ROWS, Expected, find_layout
from selearn.data.reading.numbers import proven_mark
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import examples
from selearn.data.reading.source import Source, is_position, loosely, text_batches
from selearn.errors import InputError, suggest
from selearn.limits import MAX_SHEET_CELLS, MAX_WHOLE_FILE_BYTES, check_limit


def open_workbook(path: Path, options: ReadOptions, expected: Expected) -> Source:
    try:
        check_limit(
            "Bytes in the unpacked workbook", _unpacked_size(path), MAX_WHOLE_FILE_BYTES, "Save as CSV."
        )
        with path.open("rb") as stream:  # a stream, so that the content decides and not the file's name
            book = CalamineWorkbook.from_filelike(stream)
        name, *others = _sheets(book, options.sheet, expected)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"This is not a workbook that can be read: {error}. Is it cut, or an archive?"
        ) from None
    last_row, last_column = sheet.end or (0, 0)
    check_limit(
        "Cells in the sheet", last_row * last_column, MAX_SHEET_CELLS, "Is there a stray cell far out?"
    )
    # Rows count from the top of the sheet, and columns from the first that is used.
    margin = sheet.start[1] if sheet.start else 0
    cells = sheet.to_python(skip_empty_area=False)[options.skip_rows or 0 :]
    columns = [_texts(column, options.decimal) for column in list(zip(*cells, strict=True))[margin:]]
    rows = [list(row) for row in zip(*columns, strict=True)]
    rows = rows[next((number for number, row in enumerate(rows) if any(row)), 0) :]
    layout = find_layout(rows[:SAMPLE_ROWS], expected, options.header, may_skip=options.skip_rows is None)
    if others:
        layout.notes.append(f"Other sheets were not read (see --sheet): {examples(others)}.")
    batches = text_batches(rows[layout.first_data_row :], len(layout.names))
    return Source(f"sheet {name!r}", layout.names, batches, layout.header, notes=layout.notes)


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _sheets(book: CalamineWorkbook, wanted: str | int | None, expected: Expected) -> list[str]:
    """The sheet asked for, or else all in use: first those with an expected column, and the larger first."""
    names = book.sheet_names
    if not names:
        raise InputError("The workbook has no sheet.")
    if wanted in names or (wanted is None and len(names) == 1):
        return [str(wanted or names[0])]
    if wanted is not None:
        if is_position(wanted) and 1 <= int(wanted) <= len(names):
            return [names[int(wanted) - 1]]
        raise InputError(f"--sheet: there is no sheet {wanted!r}. {suggest(wanted, names)}")
    columns, promise = {loosely(name) for name in expected.names}, {}
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if cells := sheet.height * sheet.width:
            top = {loosely(_text(cell)) for row in sheet.to_python(nrows=20) for cell in row}
            promise[name] = (len(columns & top), cells)
    return sorted(promise, key=promise.__getitem__, reverse=True) or names[:1]


def _texts(column: tuple[Any, ...], decimal: str | None) -> list[str]:
    """Stored numbers get the decimal mark of those typed as text, lest 1.234 beside "2,5" be thousands."""
    typed = {cell.strip() for cell in column if isinstance(cell, str)}
    if (decimal or proven_mark([text for text in typed if "," in text or "." in text])) != ",":
        return [_text(cell) for cell in column]
    return [_text(cell).replace(".", ",") if isinstance(cell, float) else _text(cell) for cell in column]


def _text(cell: Any) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell)
