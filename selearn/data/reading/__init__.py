"""Reading a user's table: delimited text, workbooks, ARFF and Parquet.

reading = read_table("loans.csv", target="repaid")      # further keywords: see ReadOptions
table = reading.table()
reading.report.remarks()                                # what was left out, set aside or changed
"""

from os import PathLike
from pathlib import Path
from typing import Any

from selearn.data.read_options import ReadOptions
from selearn.data.reading.results import Conventions, Reading, ReadReport
from selearn.options import takes

__all__ = ["Conventions", "ReadOptions", "ReadReport", "Reading", "read_frame", "read_table"]


@takes(ReadOptions)
def read_table(
    path: str | PathLike[str], target: str | int | None = None, *, options: ReadOptions
) -> Reading:
    """Read a table to learn from. `target` is a column's name, or its position from 1.

    With several raters, the reading has their `votes`, and its labels are the plurality's.

    A bad or ambiguous file raises InputError.
    """
    from selearn.data.reading.training import read_training_table  # loads pandas and pyarrow

    return read_training_table(Path(path), target, options)


@takes(ReadOptions)
def read_frame(frame: Any, target: str | int | None = None, *, options: ReadOptions) -> Reading:
    """Read a data frame as `read_table` would read a file of the same table."""
    from selearn.data.reading.formats import open_frame
    from selearn.data.reading.training import read_source

    return read_source(open_frame(frame), target, options)
