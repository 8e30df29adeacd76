"""CSV, TSV and space-separated text.

Every cell stays text. A line below the header becomes a row, is skipped with a note, or is refused by its
number. Only a blank line is passed over in silence.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from selearn.data.read_options import ReadOptions
from selearn.data.reading.layout import SAMPLE_ROWS, Expected, Layout, common_width, find_layout
from selearn.data.reading.source import Source, TextFile, loosely, text_batches
from selearn.data.text import counted, examples
from selearn.errors import InputError, option
from selearn.limits import MAX_LINE_BYTES, check_limit

_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_NO_SEPARATOR = "\x1f"
_SAMPLE_CHARACTERS = 2 * MAX_LINE_BYTES
_ENOUGH_CHARACTERS, _ENOUGH_LINES = 2**18, 16  # of a wide table, whose many cells make up for few rows
_BLOCK_BYTES, _BLOCK_COLUMNS = 2**22, 512  # wider tables get more: each column of a block costs Python calls
_NO_DATA = re.compile(r"\s*(#(\s|#|$)|```|\x1a|$)")  # a comment, a code fence, an end mark, or nothing
_PADDED_NUMBERS = re.compile(r"\d  +-?\d")
_DECIMAL_COMMA_HALVES = re.compile(r"\d,\d")
_QUOTED_CELL = re.compile(r'(?<![^\n\t;,| ])"(?:[^"]|"")*"(?![^\n\t;,| ])')
_LIBSVM_LINE = re.compile(r"[-+\d.,eE]*(\s+(qid|\d+):[-+\d.eE]+)*")
_CLOCK_TIME = re.compile(r"[012]?\d:[0-5]\d")


def open_delimited(file: TextFile, options: ReadOptions, expected: Expected) -> Source:
    skipped = options.skip_rows or 0
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARACTERS))
    lines = _first_lines(file, skipped)
    # In a lone column, a space or a comma is part of the value.
    alone = expected.alone and loosely(lines[0].strip().strip('"')) in map(loosely, expected.names)
    if options.separator is None and _is_libsvm(lines):
        raise InputError(
            "This is a LIBSVM (svmlight) file, which is not supported. "
            "Open it with sklearn.datasets.load_svmlight_file, and save it as CSV."
        )
    separator = options.separator or (_NO_SEPARATOR if alone else _separator(lines, expected.names))
    if any('\\"' in line for line in lines):
        _check_no_escaped_quote(file, separator, skipped)
    ends, sample = zip(*_records(lines, separator), strict=True)
    lines_above = [skipped + end for end in (0, *ends)]
    layout = find_layout(list(sample), lines_above, expected, options)
    skipped = lines_above[layout.first_data_row]
    if layout.absent_cells:
        layout.notes.append(_absent_cells_note(layout, separator))

    form = f"{_SEPARATORS.get(separator, repr(separator))}-separated text"
    if not file.encoding.startswith("utf"):
        layout.notes.append(
            f"The text was read as {file.encoding}; if letters look wrong, pass {option('encoding')}."
        )
    source = Source(form, layout.names, iter(()), layout.header, separator=separator, notes=layout.notes)
    source.roles = layout.roles
    source.is_compressed = file.compression is not None
    # pyarrow is many times faster, but knows no runs of spaces, no space before a quote and no short rows.
    if separator == " " or layout.absent_cells or any(f'{separator} "' in line for line in lines):
        rows = _whole_rows(file, separator, skipped, source, layout.absent_cells)
        batches = text_batches(rows, len(source.names))
    else:
        batches = _plain_batches(file, separator, skipped, source)
    source.batches = _rightly_quoted(batches, file, separator, skipped)
    return source


def _absent_cells_note(layout: Layout, separator: str) -> str:
    absent = examples(layout.names[-layout.absent_cells :])
    note = (
        f"Most rows end before {absent} in the header. If a name holds the separator, put quotes around it."
    )
    if separator == " ":  # more likely a name of two words than an empty column
        raise InputError(note)
    return note


def _lines(file: TextFile, skipped: int) -> Iterator[str]:
    with file.text() as stream:
        for line in islice(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), ""), skipped, None):
            check_limit("Characters in a line", len(line), MAX_LINE_BYTES)
            yield line


def _first_lines(file: TextFile, skipped: int) -> list[str]:
    lines, size, longest = [], 0, 0
    for line in _lines(file, skipped):
        lines.append(line)
        size, longest = size + len(line), max(longest, len(line))
        enough = min(max(_ENOUGH_CHARACTERS, _ENOUGH_LINES * longest), _SAMPLE_CHARACTERS)
        if size > enough or len(lines) > SAMPLE_ROWS:
            break
    if not any(map(str.strip, lines)):
        raise InputError("The file has nothing below the skipped rows." if skipped else "The file is empty.")
    if lines[0].count("\0") > 1 or lines[0].lstrip().startswith(
        ("%PDF", "<!DOCTYPE", "<html", "<?xml", '{"', "[{")
    ):
        raise InputError("This is not delimited text, a workbook, ARFF or Parquet. Save it as one of these.")
    return lines


def _is_libsvm(lines: list[str]) -> bool:
    """Whether the lines are a class and then index:value pairs, which are not all times of day."""
    lines = [line.partition("#")[0].rstrip() for line in lines]
    return all(map(_LIBSVM_LINE.fullmatch, lines)) and any(
        ":" in word and not _CLOCK_TIME.fullmatch(word) for line in lines for word in line.split()
    )


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number, and its cells."""
    if separator == " ":  # R's write.table puts a backslash before a quote
        lines = (line.replace("\t", " ").replace('\\"', '""').strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _separator(lines: list[str], names: Collection[str]) -> str:
    """The separator that sets an expected name apart, and cuts the most rows into equally many cells."""
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1] if declared[1].isascii() else ","
    scores, shows_name, wanted = {}, {}, set(map(loosely, names))
    unquoted = _QUOTED_CELL.sub('""', "".join(lines)).split("\n")
    for separator in _SEPARATORS:
        if any(separator in line.strip() for line in unquoted):
            rows = [row for _, row in _records(lines, separator)]
            width, share = common_width(rows)
            # Spaces also stand inside values, so they must do clearly better than any real separator.
            if width > 1 and (separator != " " or share > 0.5):
                scores[separator] = share - 0.3 * (separator == " ")
                shows_name[separator] = separator != " " and any(
                    len(row) >= width and wanted.intersection(map(loosely, row)) for row in rows
                )
    best = max(scores, key=lambda separator: (shows_name[separator], scores[separator]), default=",")
    if best == "," and scores.get(" ", 0) + 0.3 >= scores.get(",", 2) and _commas_are_decimal(lines):
        return " "
    return " " if best == "\t" and _tabs_only_align(lines) else best


def _tabs_only_align(lines: list[str]) -> bool:
    """Whether tabs are mere white space: doubled here and there, or mixed with runs of spaces."""
    (tab_width, tab_share), (width, share) = (
        common_width([row for _, row in _records(lines, separator)]) for separator in "\t "
    )
    padded = sum(_PADDED_NUMBERS.search(line) is not None for line in lines) * 2 > len(lines)
    return share == 1 and (tab_share < 1 if width == tab_width else padded)


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether commas stand only between digits, in words that have at most one."""
    words = [word for line in lines[1:] for word in line.split() if "," in word]
    return all(word.count(",") == 1 and _DECIMAL_COMMA_HALVES.search(word) for word in words)


def _plain_batches(file: TextFile, separator: str, skipped: int, source: Source) -> Iterator[list[pa.Array]]:
    names = [str(position) for position in range(len(source.names))]
    comments: list[str] = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not _holds_no_data(row.text, separator):
            return "error"
        comments.append(row.text)
        return "skip"

    if not any(islice(_lines(file, skipped), 1)):
        return
    try:
        with pyarrow.csv.open_csv(
            file.binary(),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=skipped,
                encoding=file.encoding,
                block_size=_BLOCK_BYTES * max(len(names), _BLOCK_COLUMNS) // _BLOCK_COLUMNS,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=len(names) > 1,  # in a lone column, an empty line is an empty cell
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ) as reader:
            yield from (batch.columns for batch in reader)
    except pa.ArrowInvalid as error:
        for _ in _whole_rows(file, separator, skipped, source):
            pass  # raises at the faulty line, whose number pyarrow does not know
        raise InputError(f"The rows could not be told apart. Is a quote left open? ({error})") from None
    _note_comments(comments, separator, source)


def _whole_rows(
    file: TextFile, separator: str, skipped: int, source: Source, absent_cells: int = 0
) -> Iterator[list[str]]:
    width, comments, previous = len(source.names), [], 0
    for line, row in _records(_lines(file, skipped), separator):
        if len(row) == width:
            yield row
        elif _holds_no_data(text := separator.join(row), separator):
            comments.append(text)
        elif width - absent_cells <= len(row) < width:
            yield row + [""] * (width - len(row))
        else:
            _check_no_escaped_quote(file, separator, skipped)
            raise InputError(
                f"Line {skipped + previous + 1:,} ({text[:60]!r}) has {counted(len(row), 'cell')}, but the "
                f"table has {counted(width, 'column')}. Mend or delete the line, or pass "
                f"{option('separator')} if this is not {source.form}."
            )
        previous = line
    _note_comments(comments, separator, source)


def _holds_no_data(line: str, separator: str) -> bool:
    return _NO_DATA.match(line) is not None or not line.replace(separator, "").strip()


def _note_comments(lines: list[str], separator: str, source: Source) -> None:
    if lines := [line for line in lines if line.replace(separator, "").strip()]:
        source.notes.append(f"Skipped {counted(len(lines), 'comment line')}: {examples(lines, 2)}.")


def _check_no_escaped_quote(file: TextFile, separator: str, skipped: int) -> None:
    """Refuse a row with a backslash before a quote, unless it is valid CSV, as a path may be."""
    if separator == " ":  # see _records
        return
    record: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(file, skipped):
            record.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        record.clear()
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            for number, line in enumerate(record, skipped + reader.line_num - len(record) + 1):
                if '\\"' in line:
                    raise InputError(
                        f"Line {number:,} has a backslash before a quote ({line.strip()[:60]!r}), but CSV "
                        'doubles a quote inside a cell. Replace each \\" with "", or open the file with '
                        "pandas.read_csv and its escapechar, and save it again."
                    ) from None


def _rightly_quoted(
    batches: Iterator[list[pa.Array]], file: TextFile, separator: str, skipped: int
) -> Iterator[list[pa.Array]]:
    """Refuse quotes that would change a cell unseen, or make it take in whole rows."""
    are_escapes_checked = False
    for batch in batches:
        for cells in batch:
            text = b"" if (stored := cells.buffers()[2]) is None else stored.to_pybytes()
            if not are_escapes_checked and b"\\" in text and b'"' in text:
                _check_no_escaped_quote(file, separator, skipped)
                are_escapes_checked = True
            if b"\n" in text:
                for cell in cells.to_pylist():
                    if cell and "\n" in cell and _holds_a_row(cell, separator, len(batch)):
                        raise InputError(
                            f"A quote before {cell[:40]!r} is not closed on its line, and takes in the rows "
                            "below. Close it or remove it."
                        )
        yield batch


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    return separator != " " and cell.count(separator) in {
        breaks * (width - 1) for breaks in (cell.count("\n"), cell.rstrip().count("\n")) if breaks
    }
