"""What calamine does not tell: number formats, formulas without results, and OpenDocument's merged cells."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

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
