"""Tables of text as Markdown and LaTeX."""

import re

from selearn.data.text import markdown_safe, printable
from selearn.report.tables.cells import TextTable

PAGE_ROWS = 45
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a line break, these would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
        "±": r"$\pm$",
    }
)
_MINUS = re.compile(r"-(?=[\di])")
LATEX_PREAMBLE = "% Needs \\usepackage{booktabs,longtable}.\n"


def markdown_rows(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def markdown_table(table: TextTable) -> str:
    labels = len(table.labels)
    lines = [
        [markdown_safe(heading) for heading in table.header],
        ["---"] * labels + ["---:"] * len(table.numbers),
        *([*map(markdown_safe, row[:labels]), *row[labels:]] for row in table.rows),
    ]
    body = markdown_rows(lines)
    return f"{body}\n{markdown_safe(table.note)}\n" if table.note else body


def latex_safe(text: str) -> str:
    return printable(text).translate(_LATEX)


def latex_table(table: TextTable, title: str) -> str:
    """A float, or a longtable if it would not fit on a page."""
    labels = len(table.labels)
    columns = "l" * labels + "r" * len(table.numbers)
    caption = f"\\caption{{{latex_safe(f'{title}. {table.title}. {table.note}')}}}"
    head = f"\\toprule\n{' & '.join(map(latex_safe, table.header))} \\\\\n\\midrule\n"
    body = "".join(
        " & ".join([*map(latex_safe, row[:labels]), _latex_numbers(row[labels:])]) + " \\\\\n"
        for row in table.rows
    )
    small = "\\scriptsize\\setlength{\\tabcolsep}{3pt}"
    if body.count("\n") <= PAGE_ROWS:
        tabular = f"\\begin{{tabular}}{{{columns}}}\n{head}{body}\\bottomrule\n\\end{{tabular}}"
        return f"\\begin{{table}}\n\\centering{small}\n{caption}\n{tabular}\n\\end{{table}}\n"
    return (
        f"{{{small}\n\\begin{{longtable}}{{{columns}}}\n{caption} \\\\\n"
        f"{head}\\endfirsthead\n{head}\\endhead\n{body}\\bottomrule\n\\end{{longtable}}}}\n"
    )


def _latex_numbers(cells: tuple[str, ...]) -> str:
    return _MINUS.sub("$-$", " & ".join(cells)).replace("%", r"\%").replace("<", "$<$").replace("±", r"$\pm$")
