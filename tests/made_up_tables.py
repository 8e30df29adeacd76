"""A small table, and ways to save and read it."""

from selearn import read_table

HEADER = ["größe", "town", "smokes", "class"]


ROWS = [
    [
        f"{150 + 1.5 * (i * 7 % 23):g}",
        ["Köln", "Genève", "none"][i % 3],
        ["yes", "no"][i % 2],
        ["cat", "dog"][i % 5 > 1],
    ]
    for i in range(30)
]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = text_of([HEADER, *ROWS])


def assert_clean(reading, names=HEADER[:3]):
    assert list(reading.features) == names
    assert reading.features.to_numpy().tolist() == [
        [float(size), town, smokes] for size, town, smokes, _ in ROWS
    ]
    assert list(reading.labels) == [row[3] for row in ROWS]


def remarks(reading):
    return " ".join(reading.report.remarks())


def one_column(cells, separator=","):
    return text_of([["x", "class"], *([cell, "ab"[i % 2]] for i, cell in enumerate(cells))], separator)


ARFF = """% A comment, with 'quotes'
@RELATION pets and owners

@ATTRIBUTE 'owner age'\tINTEGER [0,99]
@attribute code {1, 2} % a remark
@attribute kind{'big, old', small}
@attribute seen date "yyyy-MM-dd"
@attribute class {yes,no}
@DATA
% another
3.5, 1, 'big, old', 2020-01-01, yes
?,2,small,2020-01-01,no
"""


def read_saved(folder, content, target="class", name="table.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / name, target, **options)
