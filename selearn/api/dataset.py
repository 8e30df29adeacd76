"""A public data set as one table."""

import pandas as pd

from selearn.data.csv_writer import csv_header, csv_lines, exact_cells, text_cells
from selearn.problems.datasets import dataset_credit, load_clean_labels, load_dataset


def dataset(name: str) -> pd.DataFrame:
    """The columns of a data set that `selearn datasets` lists, and then its labels.

    If it also has labels from a better source, as `nwtco` does, those come last, and are no feature.
    `attrs["credit"]` says whose data it is.
    """
    frame = pd.concat([*load_dataset(name), load_clean_labels(name)], axis=1)
    frame.attrs["credit"] = dataset_credit(name)
    return frame


def as_csv(frame: pd.DataFrame) -> bytes:
    cells = [
        exact_cells(column.to_numpy()) if column.dtype.kind in "if" else text_cells(column.fillna(""))
        for _, column in frame.items()
    ]
    return csv_header(frame) + csv_lines(cells)
