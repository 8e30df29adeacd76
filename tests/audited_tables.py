"""A table with a careless clerk, and a reviewer who knows its true classes."""

from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

read_workbook = partial(pd.read_excel, engine="openpyxl")


def claims(n_rows=300, seed=0, classes=("approve", "refuse")):
    """The table, and its true classes by row number. Clerk C gets most labels wrong, and the others few."""
    draw = np.random.default_rng(seed)
    amount, age = draw.integers(0, 100, n_rows), draw.normal(40, 10, n_rows).round(1)
    clerk = draw.choice(["A", "B", "C", "D", "E"], n_rows)
    true = (amount > 65).astype(int)
    is_wrong = draw.random(n_rows) < np.where(clerk == "C", 0.6, 0.03)
    names = np.array(classes, object)
    table = pd.DataFrame({"amount": amount, "age": age, "clerk": clerk, "y": list(names[true ^ is_wrong])})
    return table, pd.Series(names[true], range(1, n_rows + 1))


def sheet(path):
    """A review file's cells, as text."""
    read = read_workbook if Path(path).suffix == ".xlsx" else pd.read_csv
    return read(path, dtype=str, keep_default_na=False)


def answer(path, truth, most=None):
    """Fill in the empty verdicts, or so many of them, and save the file."""
    lines = sheet(path)
    empty = lines.index[lines["verdict"] == ""][:most]
    verdicts = {line: truth[int(lines["row"][line])] for line in empty}
    if Path(path).suffix == ".csv":
        lines.loc[empty, "verdict"] = list(map(str, verdicts.values()))
        lines.to_csv(path, index=False)
        return
    book = openpyxl.load_workbook(path)
    for line, verdict in verdicts.items():
        cell = book["review"].cell(line + 2, lines.columns.get_loc("verdict") + 1, verdict)
        cell.data_type = "s" if isinstance(verdict, str) else cell.data_type
    book.save(path)
