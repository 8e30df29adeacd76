"""The order in which other people's code gets rows.

A file is often sorted by its true class, and a generated problem's rows are sorted by their features.
Code that got them in that order could read a row's true label from its neighbours.
"""

from dataclasses import replace

import numpy as np

from selearn.data.table import Table


def shuffled(table: Table, random: np.random.Generator) -> tuple[Table, np.ndarray]:
    """The rows in a random order, and `places`, such that `answers[places]` is in the table's order again.

    Rows that have times come in the order of time, and only those of one time are shuffled.
    """
    order = random.permutation(len(table))
    if table.times is not None:
        order = order[np.argsort(table.times[order], kind="stable")]
    shown = table.take(order)
    if shown.groups is not None:  # their numbers follow the file's order too
        _, first_rows, groups = np.unique(shown.groups, return_index=True, return_inverse=True)
        shown = replace(shown, groups=first_rows.argsort().argsort()[groups])
    return shown, order.argsort()
