"""Tables in LaTeX that fit a given width, and need no package but booktabs.

Widths are worked out here, from those of Computer Modern's letters. Most other fonts for text are narrower.
A table gets the largest type in which it fits. If it fits in none, its columns continue below, and rows that
overrun a page continue in another float. Floats, unlike a longtable, also work in two columns.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, product
from math import inf
from typing import NamedTuple

from rich.cells import cell_len

from selearn.data.text import printable
from selearn.report.tables.text_table import TextTable

LATEX_PREAMBLE = "% Needs \\usepackage{booktabs}.\n"
POINTS_PER_INCH = 72.27
PAGE_WIDTH = 345  # points, of LaTeX's article
_WIDEST_COLUMN = 4 * POINTS_PER_INCH  # a wider table spans both columns of a page
_FLOAT_HEIGHT, _CAPTION_LINE, _CAPTION_LETTER = 500, 14.5, 5.5  # points, with room for a 12-point document
_MOST_WAITING_FLOATS = 16
_WIDEST_NUMBER, _WIDEST_WORD = 14, 10  # ems
_LINE_SPACING, _RULES = 1.2, 3  # in ems, and in lines for each tabular
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.lower() if letter.islower() else name.title()}$"


_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a line break, these would be read as its options
    | {letter: _greek_command(letter) for letter in _GREEK}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
        "±": r"$\pm$",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "•": r"$\bullet$",
        "◦": r"$\circ$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
    }
)
_MINUS = re.compile(r"-(?=[\di])")
_ZEROS = str.maketrans("123456789", "0" * 9)
# No letter of 10-point Computer Modern is wider than this, in ems.
_EMS = {
    letter: ems
    for letters, ems in {
        ".,:;'![]|il": 0.28,
        " -fj": 0.34,
        "()Irst": 0.4,
        "cez": 0.45,
        "0123456789/*$?{}\\ago•◦†‡": 0.5,
        "JS_bdhknpquvxy": 0.56,
        "EFLPZ": 0.69,
        "BCRTw": 0.74,
        "ADGHKNOQUVXY&+<=>±×−": 0.79,
        "#%m": 0.84,
    }.items()
    for letter in letters
}
_WIDEST_LETTER = 1.03
BOLD = 1.16  # how much wider bold type is


class _Type(NamedTuple):
    size: int  # points
    stretch: float  # the letters of small type are wider for their size
    padding: float  # points, on each side of a column

    def points(self, ems: float) -> float:
        return ems * self.size * self.stretch


_TYPES = (_Type(9, 1.03, 4), _Type(8, 1.07, 3), _Type(7, 1.16, 2))


class Box(NamedTuple):
    """What is set in one cell."""

    latex: str
    ems: float
    lines: int = 1
    text: str = ""  # if it is plain text, which may be broken into lines


class Tabular(NamedTuple):
    """Rows of boxes, of which the first few in each row name it."""

    labels: int
    header: Sequence[Box]
    body: Sequence[Sequence[Box]]
    groups: Sequence[Sequence[Box]] = ()  # headings above the header, where equal neighbours are joined
    ruled: Collection[int] = ()  # the rows with a rule above them. If there are any, labels are not repeated


def latex_safe(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES))


@lru_cache(maxsize=4096)
def ems_of(text: str) -> float:
    return sum(_EMS.get(letter) or _WIDEST_LETTER * cell_len(letter) for letter in text)


@lru_cache(maxsize=4096)
def text_box(text: str) -> Box:
    return Box(latex_safe(text), ems_of(printable(text)), text=printable(text))


def number_box(text: str) -> Box:
    text = _MINUS.sub("−", text)
    latex = text.replace("−", "$-$").replace("%", r"\%").replace("<", "$<$").replace("±", r"$\pm$")
    return Box(latex, ems_of(text.translate(_ZEROS)), text=text)


def raw_box(latex: str) -> Box:
    """LaTeX that a user asked for. A command is taken to be one wide letter."""
    letters = re.sub(r"\\[A-Za-z]+", "M", re.sub(r"\\(math|text)[a-z]*", "", latex))
    return Box(f"{{{latex}}}", ems_of(re.sub(r"[${}^_]", "", letters)) + 0.5)


def stacked(lines: Sequence[Box], side: str, anchor: str = "t") -> Box:
    inner = r" \\ ".join(line.latex for line in lines)
    latex = f"\\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{inner}\\end{{tabular}}"
    return Box(latex, max(line.ems for line in lines), len(lines))


def prose(text: str) -> str:
    """For a caption, in which even the longest name must be able to break."""
    pieces = re.split(r"(\S{18})(?=\S)", text)
    return "".join(latex_safe(piece) + r"\penalty5000{}" * (at % 2) for at, piece in enumerate(pieces))


def latex_table(table: TextTable, title: str) -> list[str]:
    labels = len(table.labels)
    body = [[*map(text_box, row[:labels]), *map(number_box, row[labels:])] for row in table.rows]
    tabular = Tabular(labels, list(map(text_box, table.header)), body)
    return floats([tabular], prose(f"{title}. {table.title}. {table.note}"), PAGE_WIDTH)


def latex_file(tables: Sequence[str]) -> str:
    """A file of floats. LaTeX can hold only so many of them back, so now and then it must place them."""
    return LATEX_PREAMBLE + "".join(
        "\n" + "\\clearpage\n" * (at > 0 and at % _MOST_WAITING_FLOATS == 0) + text
        for at, text in enumerate(tables)
    )


def floats(forms: Sequence[Tabular], caption: str, width: float, label: str = "") -> list[str]:
    """The first of these forms of a table that fits whole, or else the last one in parts."""
    tabular, font = _fitted(forms, width)
    line = _LINE_SPACING * font.size
    pages = _pages(tabular, font, width, caption_lines=1 + _CAPTION_LETTER * len(caption) // width)
    kind = "table*" if width > _WIDEST_COLUMN else "table"
    first = f"\\caption{{{caption}}}" + f"\\label{{{label}}}" * bool(label)
    later = "\\addtocounter{table}{-1}\\caption[]{Continued.}"
    setting = (
        f"\\fontsize{{{font.size}}}{{{line:g}}}\\selectfont\\setlength{{\\tabcolsep}}{{{font.padding}pt}}"
    )
    return [
        f"\\begin{{{kind}}}\n\\centering\n{later if at else first}\n\\smallskip{setting}\n"
        + "\\par\\medskip\n".join(page)
        + f"\\end{{{kind}}}\n"
        for at, page in enumerate(pages)
    ]


def _pages(tabular: Tabular, font: _Type, width: float, caption_lines: float) -> list[list[str]]:
    """The tabulars of each float. A float ends between two blocks of rows, if there is such a place."""
    widths, line = _widths(tabular, font), _LINE_SPACING * font.size
    room = _FLOAT_HEIGHT - _CAPTION_LINE * caption_lines
    blocks = [
        at for at in tabular.ruled if tabular.labels > 1 and tabular.body[at][0] != tabular.body[at - 1][0]
    ]
    pages: list[list[str]] = [[]]
    for columns in _parts(widths, tabular.labels, width + 2 * font.padding):
        head, head_lines = _head(tabular, columns, widths, font)
        heights = [line * max(row[at].lines for at in columns) for row in tabular.body]
        for at in tabular.ruled:
            heights[at] += line / 2
        start = 0
        while start < len(heights) or not pages[0]:
            room -= line * (head_lines + _RULES)
            if pages[-1] and sum(heights[start:]) > room:
                pages.append([])
                room = _FLOAT_HEIGHT - _CAPTION_LINE - line * (head_lines + _RULES)
            stop = start
            while stop < len(heights) and (stop == start or heights[stop] <= room):
                room, stop = room - heights[stop], stop + 1
            if stop < len(heights):
                stop = max((at for at in blocks if start < at <= stop), default=stop)
                room = 0
            pages[-1].append(head + _body(tabular, columns, range(start, stop)))
            start = stop
    return pages


def _fitted(forms: Sequence[Tabular], width: float) -> tuple[Tabular, _Type]:
    for form, longest_name in product(map(_with_short_numbers, forms), (inf, 8)):
        tabular = _with_short_names(form, longest_name)
        for font in _TYPES:
            if sum(_widths(tabular, font)) <= width + 2 * font.padding:  # the outer edges have no padding
                return tabular, font
    # Names are broken until they leave room for a column of numbers, and take no more than their share.
    for longest_name in (20, 14, 10, 7, 5, 3):
        tabular = _with_short_names(form, longest_name)
        widths = _widths(tabular, font)
        if sum(widths[: form.labels]) <= min(0.6 * width, width - max(widths[form.labels :])):
            break
    return tabular, font


def _with_short_numbers(tabular: Tabular) -> Tabular:
    """From a few seeds, the bound of a ratio can have dozens of digits."""
    labels = tabular.labels
    body = [
        [
            *row[:labels],
            *(
                box if box.ems <= _WIDEST_NUMBER else _broken(box, _WIDEST_NUMBER, "r")
                for box in row[labels:]
            ),
        ]
        for row in tabular.body
    ]
    return tabular._replace(body=body)


def _with_short_names(tabular: Tabular, ems: float) -> Tabular:
    """The names of rows are broken at this width, and a heading if it is much wider than its column."""
    labels = tabular.labels
    body = [[*(_broken(box, ems, "l") for box in row[:labels]), *row[labels:]] for row in tabular.body]
    header = []
    for at, heading in enumerate(tabular.header):
        cells = max((row[at].ems for row in body), default=0)
        room = max(cells, min(max(_longest_word(heading), heading.ems / 3), ems, _WIDEST_WORD))
        header.append(_broken(heading, room, "l" if at < labels else "r", "b"))
    return tabular._replace(header=header, body=body)


def _longest_word(box: Box) -> float:
    if not box.text:
        return box.ems
    return min(max(ems_of(word.rstrip()) for word in _words(box.text)), _WIDEST_WORD)


def _words(text: str) -> list[str]:
    return re.findall(r"[^ _]+[ _]?|[ _]", text)


@lru_cache(maxsize=4096)
def _broken(box: Box, ems: float, side: str, anchor: str = "t") -> Box:
    """In lines of at most this width, broken between words where that is enough."""
    if box.ems <= ems or not box.text:
        return box
    lines = [""]
    for word in _words(box.text):
        for piece in [word] if ems_of(word.rstrip()) <= ems else word:
            if lines[-1] and ems_of((lines[-1] + piece).rstrip()) > ems:
                lines.append("")
            lines[-1] += piece
    return stacked([text_box(line.strip()) for line in lines], side, anchor)


def _widths(tabular: Tabular, font: _Type) -> list[float]:
    """Of each column with its padding, in points."""
    ems = [max(box.ems for box in column) for column in zip(tabular.header, *tabular.body, strict=True)]
    for headings in tabular.groups:  # a part of the table may have only one column of a group
        ems = list(map(max, ems, map(_longest_word, headings)))
    return [font.points(each) + 2 * font.padding for each in ems]


def _parts(widths: list[float], labels: int, width: float) -> Iterator[list[int]]:
    """The columns of each part. All parts have the labels."""
    part = list(range(labels))
    for column in range(labels, len(widths)):
        if len(part) > labels and sum(widths[at] for at in (*part, column)) > width:
            yield part
            part = list(range(labels))
        part.append(column)
    yield part


def _head(tabular: Tabular, columns: list[int], widths: list[float], font: _Type) -> tuple[str, int]:
    """The start of a tabular, and the number of its lines."""
    labels = tabular.labels
    text = f"\\begin{{tabular}}{{@{{}}{'l' * labels}{'r' * (len(columns) - labels)}@{{}}}}\n\\toprule\n"
    lines = max(tabular.header[at].lines for at in columns)
    for depth, headings in enumerate(tabular.groups, start=1):
        cells, rules, boxes = [""] * labels, "", []
        paths = list(zip(*tabular.groups[:depth], strict=True))
        for _, group in groupby(columns[labels:], key=paths.__getitem__):
            span = list(group)
            room = (sum(widths[at] for at in span) - 2 * font.padding) / font.points(1)
            boxes.append(_broken(headings[span[0]], room, "c", "b"))
            edges = "@{}" * (span[0] == columns[0]) + "c" + "@{}" * (span[-1] == columns[-1])
            cells.append(f"\\multicolumn{{{len(span)}}}{{{edges}}}{{{boxes[-1].latex}}}")
            rules += f"\\cmidrule(l){{{columns.index(span[0]) + 1}-{columns.index(span[-1]) + 1}}}"
        text += f"{' & '.join(cells)} \\\\\n{rules}\n"
        lines += 1 + max(box.lines for box in boxes)
    return f"{text}{' & '.join(tabular.header[at].latex for at in columns)} \\\\\n\\midrule\n", lines


def _body(tabular: Tabular, columns: list[int], rows: range) -> str:
    """These rows, and the end of the tabular."""
    text = ""
    for at in rows:
        row, is_first = tabular.body[at], at == rows.start
        cells = [row[column].latex for column in columns]
        for column in range(tabular.labels - 1 if tabular.ruled and not is_first else 0):
            if row[: column + 1] == tabular.body[at - 1][: column + 1]:
                cells[column] = ""
        text += "\\midrule\n" * (at in tabular.ruled and not is_first) + " & ".join(cells) + " \\\\\n"
    return f"{text}\\bottomrule\n\\end{{tabular}}\n"
