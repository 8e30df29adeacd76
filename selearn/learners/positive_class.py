"""Which of two classes a model looks for. It is decided once, from the training table, and then stored."""

from typing import Any

import numpy as np

from selearn.data.schema import Column
from selearn.data.table import Table
from selearn.errors import InputError, suggest


def positive_class(table: Table, wanted: Any = None) -> int | None:
    """The position of `wanted`, or else of the class with fewer rows. None unless there are two classes.

    Weights say how much a row matters and not how rare it is, so only a weight of 0 changes the count.
    """
    classes = Column("class", table.schema.classes)
    if wanted is not None and classes.code(wanted) == classes.unseen:
        raise InputError(
            f"there is no class {wanted!r}. {suggest(wanted, table.schema.classes)}", key="positive"
        )
    if (n_classes := len(table.schema.classes)) != 2:
        if wanted is not None:
            raise InputError(f"that needs two classes, but there are {n_classes}.", key="positive")
        return None
    if wanted is not None:
        return classes.code(wanted) - 1
    labels = table.labels if table.weights is None else table.labels[table.weights > 0]
    first, second = np.bincount(labels, minlength=2)
    return int(second <= first)
