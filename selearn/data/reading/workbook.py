"""Excel and OpenDocument workbooks.

A sheet is read as the CSV file saved from it would be, so every cell becomes text. calamine gives the
values. What it does not tell is taken from the XML: number formats, formulas without results, and
OpenDocument's merged cells.
"""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from selearn.data.read_options import ReadOptions
from selearn.data.reading.layout import SAMPLE_ROWS, Expected, find_layout
from selearn.data.reading.source import Source, is_position, loosely, text_batches
from selearn.data.text import counted, examples
from selearn.data.values.numbers import proven_mark
from selearn.data.values.words import number_text
from selearn.errors import InputError, option, suggest
from selearn.limits import MAX_SHEET_CELLS, MAX_WHOLE_FILE_BYTES, check_limit

Cell = tuple[int, int]  # row and column, from 0
Range = tuple[Cell, Cell]  # the first and the last cell

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\br="([A-Z]+)(\d+)")([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*'
    rb"(?:<(?:\w+:)?(v|is)\b[^>]*>([^<]*))?"
)
_STYLED_CELL = rb'<(?:\w+:)?c (?=[^>]*\bs="(%b)")[^>]*\br="([A-Z]+)(\d+)"[^>]*(?<!/)>'
_CELL_WITHOUT_REFERENCE = re.compile(rb'<(?:\w+:)?c(?=[\s/>])(?! [^>]*\br=")')
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Extras(NamedTuple):
    merges: Sequence[Range] = ()
    uncomputed: Sequence[Cell] = ()  # formulas without results
    formats: Sequence[tuple[Range, str]] = ()  # "%", or a code's template such as "00000"
    errors: Sequence[tuple[Range, str]] = ()  # that are stored as the number 0
    knows_formats: bool = True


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
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    _apply(cells, extras.formats, _formatted)
    _apply(cells, extras.errors, lambda _, error: error)
    columns = [_texts(column, options.decimal) for column in list(zip(*cells[top:], strict=True))[margin:]]
    rows = [list(row) for row in zip(*columns, strict=True)]
    blank = next((number for number, row in enumerate(rows) if any(row)), 0)
    lines_above = range(top + blank, top + len(rows))
    layout = find_layout(rows[blank : blank + SAMPLE_ROWS], lines_above, expected, options)
    rows, top = rows[blank + layout.first_data_row :], top + blank + layout.first_data_row
    if n_filled := _fill_merges(rows, extras.merges, top, margin):
        layout.notes.append(f"Gave each cell of {counted(n_filled, 'merged range')} the range's value.")
    if others:
        layout.notes.append(f"Other sheets were not read (see {option('sheet')}): {examples(others)}.")
    batches = text_batches(rows, len(layout.names))
    source = Source(f"sheet {name!r}", layout.names, batches, layout.header, sheet=name, notes=layout.notes)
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


def xlsx_extras(archive: ZipFile, sheet: str) -> Extras:
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return Extras(knows_formats=False)  # xlsb
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(entry for entry in book.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    text = archive.read(str(PurePosixPath("/xl", target)).lstrip("/"))
    if _CELL_WITHOUT_REFERENCE.search(text):
        text = _with_references(text)
    return Extras((), _formulas_without_results(book, text), list(_formatted_cells(archive, text)))


def _with_references(text: bytes) -> bytes:
    """A row or a cell need not say where it is, and then follows the one before it."""
    sheet, row_number = ElementTree.fromstring(text), 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        row_number, column = int(row.get("r", row_number + 1)), -1
        for cell in row.iterfind("{*}c"):
            reference = cell.attrib.setdefault("r", f"{_column_letters(column + 1)}{row_number}")
            column = _column_number(reference.rstrip("0123456789").encode())
    written: bytes = ElementTree.tostring(sheet)
    return written


def _formatted_cells(archive: ZipFile, text: bytes) -> Iterator[tuple[Range, str]]:
    if "xl/styles.xml" not in archive.namelist():
        return
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        item.get("numFmtId", ""): item.get("formatCode", "") for item in styles.iterfind("{*}numFmts/*")
    }
    formats = {
        b"%d" % number: found
        for number, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if (found := _telling_format(codes.get(style.get("numFmtId", ""), "")))
    }
    for style, letters, row in re.findall(_STYLED_CELL % b"|".join(formats), text) if formats else ():
        cell = int(row) - 1, _column_number(letters)
        yield (cell, cell), formats[style]


def _telling_format(code: str) -> str:
    """Empty unless the number format changes what a cell means."""
    code = re.sub(r"\[.*?]", "", code).partition(";")[0]
    if "%" in re.sub(r'".*?"|[\\_*].', "", code):  # a quoted sign is only a caption
        return "%"
    template = re.sub(r'["\\]', "", code)
    return template if re.fullmatch("0[0 -]*0", template) else ""


def _formulas_without_results(book: ElementTree.Element, text: bytes) -> list[Cell]:
    """Libraries that write xlsx compute nothing. They store no result, or 0 and a request to recalculate."""
    if not any(start in text for start in (b"<f>", b"<f ", b":f>", b":f ")):
        return []
    formulas = _FORMULA_CELL.findall(text)
    is_stale = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book.iterfind("{*}calcPr"))
    are_placeholders = is_stale and all(result in (b"", b"0") for *_, result in formulas)
    return [
        (int(row) - 1, _column_number(letters))
        for letters, row, attributes, tag, result in formulas
        if are_placeholders or not (result or tag == b"is" or (tag and b't="str"' in attributes))
    ]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _column_letters(number: int) -> str:
    return "" if number < 0 else _column_letters(number // 26 - 1) + chr(ord("A") + number % 26)


def opendocument_extras(archive: ZipFile, sheet: str) -> Extras:
    text, merges, uncomputed, formats, errors = archive.read("content.xml"), [], [], [], []
    if not re.search(rb'-spanned|:formula=|"percentage"|p>0[\d -]', text):
        return Extras()
    tables = ElementTree.fromstring(text).iter(f"{_TABLE}table")
    top = 0
    for row in next(table for table in tables if table.get(f"{_TABLE}name") == sheet).iter(
        f"{_TABLE}table-row"
    ):
        left = 0
        for cell in row:
            height, width = (_count(cell, f"{side}-spanned") for side in ("rows", "columns"))
            if height * width > 1:
                merges.append(((top, left), (top + height - 1, left + width - 1)))
            last = top + _count(row, "rows-repeated") - 1, left + _count(cell, "columns-repeated") - 1
            shown, is_formula = cell.findtext("{*}p", ""), f"{_TABLE}formula" in cell.attrib
            if is_formula and _VALUE_TYPE not in cell.attrib and not len(cell):
                uncomputed.append((top, left))
            elif is_formula and re.fullmatch(r"#N/A|#\S+[!?]|Err:\d+", shown):
                errors.append((((top, left), last), shown))
            elif cell.get(_VALUE_TYPE) == "percentage":
                formats.append((((top, left), last), "%"))
            elif re.fullmatch(r"0[\d -]*\d", shown):
                formats.append((((top, left), last), re.sub(r"\d", "0", shown)))
            left = last[1] + 1
        top += _count(row, "rows-repeated")
    return Extras(merges, uncomputed, formats, errors)


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
