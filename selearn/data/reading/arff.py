"""Weka's ARFF, and KEEL's dialect of it. Values are separated by commas or spaces, and % starts a remark.

The header's declarations bind: a value that its attribute does not allow is refused, by its line.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from selearn.data.reading.source import BATCH_CELLS, Source, TextFile
from selearn.data.values.times import parse_time
from selearn.errors import InputError
from selearn.limits import MAX_LINE_BYTES, MAX_WHOLE_FILE_BYTES, check_limit

_TOKEN = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|[^\s,{}%'"]+|['"])|%.*""")
_SPECIAL = re.compile(r"""[\s{}%'"]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_GAPS = {"?", "<null>", ""}
_JAVA_DATE = re.compile(r"'([^']*)'|([a-zA-Z])\2*")
_FULL_YEAR = re.compile(r"^\d{4}\D| \d{4}( |$)")
_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"}
_FIELDS |= {"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f"}
_FIELDS |= {"a": "%p", "Z": "%z"}
_FIELDS |= {"yyy": "%Y", "h": "%I", "m": "%M", "s": "%S", "aa": "%p", "D": "%j", "DDD": "%j"}
_FIELDS |= {"E": "%a", "EEE": "%a", "EEEE": "%A", "X": "%z", "XX": "%z", "XXX": "%z"}


class _DateFormat(NamedTuple):
    declared: str  # as Java's SimpleDateFormat takes it
    pattern: str  # as strptime does

    @classmethod
    def of(cls, declared: str) -> "_DateFormat":
        """A field that strptime lacks stays as its letters, which no date matches."""
        translated = lambda found: _FIELDS.get(found[0], found[0] if found[2] else found[1] or "'")
        return cls(declared, _JAVA_DATE.sub(translated, declared.replace("%", "%%")))

    def read(self, text: str) -> str:
        """The date in a form that has only one reading."""
        try:
            moment = datetime.strptime(text, self.pattern)
        except (ValueError, re.error):
            time = parse_time(text)
            if time and not time.is_swappable and _FULL_YEAR.search(text):
                return text
            raise _LineError(
                f"it has a date that cannot be read in its declared format {self.declared!r}. "
                "Write the dates as yyyy-MM-dd HH:mm:ss"
            ) from None
        if "%y" in self.pattern:  # the century is settled as in any other file
            return f"{moment:%d %b %y} {moment.timetz()}"
        return str(moment)


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool = False
    values: dict[str, None] | None = None  # of a nominal attribute, in their order
    date_format: _DateFormat | None = None

    def read(self, token: str) -> Any:
        if token in _GAPS:
            return None
        text = _unquoted(token)
        if self.is_numeric:
            try:
                return float(text)
            except ValueError:
                raise _LineError("it has text for a numeric attribute") from None
        if self.values is not None and text not in self.values:
            raise _LineError("it has a value that its attribute does not declare")
        return self.date_format.read(text) if self.date_format else text

    @property
    def omitted(self) -> Any:
        """The value of a cell that a sparse row leaves out."""
        return 0.0 if self.is_numeric else "0" if self.values is None else next(iter(self.values), None)


class _LineError(Exception):
    pass


class _Lines:
    """The lines that are neither blank nor a remark."""

    def __init__(self, file: TextFile) -> None:
        self._number, self._line = 0, ""
        self.remaining = self._read(file)

    def _read(self, file: TextFile) -> Iterator[str]:
        size = 0
        with file.text() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(16 * MAX_LINE_BYTES), ""), 1):
                self._number, self._line, size = number, line.strip(), size + len(line)
                check_limit("Bytes in an ARFF file", size, MAX_WHOLE_FILE_BYTES, "Save it as CSV.")
                if self._line and self._line[0] != "%":
                    yield self._line

    def refusal(self, error: _LineError) -> InputError:
        return InputError(f"Line {self._number:,} ({self._line[:60]!r}): {error}.")


def open_arff(file: TextFile) -> Source:
    check_limit("Bytes in an ARFF file", file.path.stat().st_size, MAX_WHOLE_FILE_BYTES, "Save it as CSV.")
    lines = _Lines(file)
    try:
        attributes = _attributes(lines.remaining)
    except _LineError as error:
        raise lines.refusal(error) from None
    nominal = frozenset(i for i, attribute in enumerate(attributes) if attribute.values is not None)
    names = [attribute.name for attribute in attributes]
    source = Source("ARFF", names, iter(()), categorical=nominal, declares_values=True)
    source.formatted_dates = frozenset(i for i, attribute in enumerate(attributes) if attribute.date_format)
    source.batches = _batches(lines, attributes, source.weights)
    return source


def _tokens(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token]
    if "'" in tokens or '"' in tokens:
        raise _LineError("a quote is not closed")
    return tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if "\\" not in token:
        return token[1:-1]
    # Java writes a letter beyond 16 bits as two escapes.
    return _ESCAPE.sub(_unescaped, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) == 5 else _CONTROLS.get(code, code)


def _attributes(lines: Iterator[str]) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for line in lines:
        if line.lower().startswith("@data") and attributes:
            return list(attributes.values())
        if line.lower().startswith("@attribute"):
            tokens = _tokens(line)
            while "{" in tokens and "}" not in tokens:
                if (more := next(lines, "@")).startswith("@"):
                    raise _LineError("the list of values above it is not closed")
                tokens += _tokens(more)
            attribute = _attribute(tokens)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise _LineError("an attribute's name is used twice")
    raise _LineError("it is not ARFF, or the file is cut")


def _attribute(tokens: list[str]) -> _Attribute:
    kind = tokens[2].lower() if len(tokens) > 2 else ""
    if not re.match(r"\{|(integer|real|numeric)\b|date|string", kind):
        raise _LineError("the attribute's type is not numeric, nominal, string or date")
    name = _unquoted(tokens[1])
    if kind == "{":
        values = map(_unquoted, tokens[3 : tokens.index("}")])
        return _Attribute(name, values=dict.fromkeys(values))
    if kind == "date" and len(tokens) > 3:
        return _Attribute(name, date_format=_DateFormat.of(_unquoted(tokens[3])))
    return _Attribute(name, is_numeric=not kind.startswith(("date", "string")))


def _batches(
    lines: _Lines, attributes: list[_Attribute], weights: dict[int, float]
) -> Iterator[list[pa.Array]]:
    """Also fills in the `weights` of the rows that have one."""
    types = [pa.float64() if attribute.is_numeric else pa.string() for attribute in attributes]
    omitted = [attribute.omitted for attribute in attributes]

    def row(number: int, line: str) -> list[Any]:
        if _SPECIAL.search(line) or len(tokens := line.split(",")) != len(attributes):
            tokens = _tokens(line)
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                weights[number] = _Attribute("weight", is_numeric=True).read(tokens[-2])
                del tokens[-3:]
        if tokens[:1] == ["{"]:
            return _sparse_row(tokens, attributes, omitted.copy())
        if len(tokens) != len(attributes):
            raise _LineError("it does not have one value for each attribute")
        return list(map(_Attribute.read, attributes, tokens))

    rows = (row(number, line) for number, line in enumerate(lines.remaining))
    try:
        while batch := list(islice(rows, BATCH_CELLS // len(attributes))):
            yield [pa.array(cells, kind) for cells, kind in zip(zip(*batch, strict=True), types, strict=True)]
    except _LineError as error:
        raise lines.refusal(error) from None


def _sparse_row(tokens: list[str], attributes: list[_Attribute], row: list[Any]) -> list[Any]:
    if tokens[-1] != "}" or len(tokens) % 2:
        raise _LineError("it is not a list of positions and values, or the file is cut")
    for position, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not position.isdecimal() or len(position) > 9 or int(position) >= len(row):
            raise _LineError(f"there is no attribute at position {position[:20]}")
        row[int(position)] = attributes[int(position)].read(token)
    return row
