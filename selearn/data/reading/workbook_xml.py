"""What calamine does not tell about a sheet: formulas without results, and OpenDocument's merged cells."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

Cell = tuple[int, int]  # row and column, from 0
Range = tuple[Cell, Cell]  # the first and the last cell

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\br="([A-Z]+)(\d+)")([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*'
    rb"(?:<(?:\w+:)?(v|is)\b[^>]*>([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def formulas_without_results(archive: ZipFile, sheet: str) -> list[Cell]:
    """Libraries that write xlsx compute nothing. They store no result, or 0 and a request to recalculate."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return []
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(entry for entry in book.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    text = archive.read(str(PurePosixPath("/xl", target)).lstrip("/"))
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


def opendocument_merges(archive: ZipFile, sheet: str) -> Iterator[Range]:
    text = archive.read("content.xml")
    if b"-spanned" not in text:
        return
    tables = ElementTree.fromstring(text).iter(f"{_TABLE}table")
    top = 0
    for row in next(table for table in tables if table.get(f"{_TABLE}name") == sheet).iter(
        f"{_TABLE}table-row"
    ):
        left = 0
        for cell in row:
            height, width = (_count(cell, f"{side}-spanned") for side in ("rows", "columns"))
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
