"""The probability that each label of a table is wrong."""

from typing import Any

import numpy as np
import pandas as pd

from selearn.data.encoding import as_table, encode_labels, encode_table
from selearn.data.row_fields import with_row_fields
from selearn.data.schema import Schema, class_column
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.learners.fitting import make_settings
from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels
from selearn.learners.settings import SETreeCVSettings
from selearn.report.tables.noise_summary import BLIND_SPOTS

_ROUNDING = 0.02  # by which a row of probabilities may miss 1


def find_suspects(
    X: Any,
    y: Any,
    probabilities: Any = None,
    *,
    label_noise: Any = "auto",
    trusted: Any = None,
    groups: Any = None,
    categorical_features: Any = None,
    n_jobs: int | None = None,
    random_state: int | None = None,
) -> pd.DataFrame:
    """A frame in the rows' order: `label`, `prediction`, `doubt` and `flagged`.

    `doubt` is the probability that the label is wrong, as far as labels alone can tell, and
    `flagged` marks the rows to check first. The frame's `attrs` hold `classes`, `noise_matrix`, a range for
    the number of wrong labels as `interval`, the doubts' sum as `wrong_labels`, and `notes`. Labels alone
    cannot tell that number, so low doubts do not show that the labels are right.

    probabilities: out of fold from any model, in place of selearn's own; `X` may then be None. A frame's
        columns are named after the classes, and an array's are in sorted order. A single column stands for
        the class that it is named after, or else for the second of two.
    label_noise: "auto", or a known share of wrong labels, or a known matrix[true class, recorded class].
    trusted: True for each row whose label was verified.
    groups: a value for each row, such as its patient. A group's rows do not vouch for each other.
    """
    values = {"categorical_features": categorical_features, "n_jobs": n_jobs, "random_state": random_state}
    settings = make_settings("se_tree_cv", values | {"label_noise": label_noise})
    assert isinstance(settings, SETreeCVSettings)
    table = with_row_fields(_encoded(X, y, probabilities is None, settings), groups=groups, trusted=trusted)
    if probabilities is None:
        probabilities = out_of_fold_probabilities(table, settings.random_state, settings.n_jobs)
    else:
        probabilities = _checked(probabilities, table)
    review = review_labels(table, probabilities, settings.label_noise)
    classes = pd.Index(table.schema.classes)
    frame = pd.DataFrame(
        {
            "label": classes.take(review.labels),
            "prediction": classes.take(review.prediction),
            "doubt": review.doubt,
            "flagged": review.flagged,
        },
        index=next((each.index for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)), None),
    )
    # Lists, since pandas compares the attrs of frames that it joins.
    frame.attrs = {
        "wrong_labels": float(review.doubt.sum()),
        "interval": review.interval,
        "classes": list(table.schema.classes),
        "noise_matrix": review.noise_matrix.tolist(),
        "notes": [BLIND_SPOTS],
    }
    return frame


def _encoded(X: Any, y: Any, needs_features: bool, settings: SETreeCVSettings) -> Table:
    if y is None or (X is None and needs_features):
        raise InputError("find_suspects needs the labels `y`, and either `X` or `probabilities`.")
    if not isinstance(y, pd.Series):
        y = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if X is None:
        labels, classes = encode_labels(y)
        table = Table(Schema((), classes), [], labels)
    else:
        table = encode_table(as_table(X), y, settings.categorical_features)
    if not len(table):
        raise InputError("find_suspects got no rows.")
    return table


def _checked(probabilities: Any, table: Table) -> np.ndarray:
    classes, names = table.schema.classes, _column_names(probabilities)
    try:
        shares = np.asarray(probabilities, float)
    except (TypeError, ValueError):
        raise InputError("probabilities: they should be a table of numbers.") from None
    if len(classes) == 2 and shares.shape in ((len(table),), (len(table), 1)):
        is_first = names is not None and _class_named(names[0], classes) == 0
        shares = np.column_stack([shares, 1 - shares] if is_first else [1 - shares, shares])
    elif names is not None and shares.shape == (len(table), len(classes)):
        shares = shares[:, _columns_of(classes, names)]
    if shares.shape != (len(table), len(classes)):
        raise InputError(
            f"probabilities: got the shape {shares.shape}, but there are {len(table):,} rows and "
            f"{len(classes)} classes."
        )
    if not ((shares >= 0).all() and (np.abs(shares.sum(axis=1) - 1) <= _ROUNDING).all()):
        raise InputError("probabilities: each row should hold shares from 0 to 1 that sum to 1.")
    return shares


def _column_names(probabilities: Any) -> list[Any] | None:
    """Of a series, an Arrow table or a data frame. An array has none."""
    if isinstance(probabilities, pd.Series):
        return [probabilities.name] if isinstance(probabilities.name, str) else None
    names = getattr(probabilities, "column_names", getattr(probabilities, "columns", None))
    # pandas numbers the columns of a frame that was given no names.
    is_unnamed = isinstance(names, pd.RangeIndex) and names.equals(pd.RangeIndex(len(names)))
    return None if names is None or is_unnamed else list(names)


def _class_named(name: Any, classes: tuple[Any, ...]) -> int | None:
    """As `positive` names a class, or as `predict` names its column."""
    column = class_column(classes)
    codes = column.new_code(name), column.new_code(str(name).removeprefix("probability_"))
    return next((code - 1 for code in codes if 1 <= code <= len(classes)), None)


def _columns_of(classes: tuple[Any, ...], names: list[Any]) -> list[int]:
    named = [_class_named(name, classes) for name in names]
    if absent := [label for at, label in enumerate(classes) if at not in named]:
        raise InputError(
            f"probabilities: no column is named after the class {absent[0]!r}. The columns are {names[:10]}. "
            "Rename them, or pass an array with the classes in sorted order."
        )
    return [named.index(at) for at in range(len(classes))]
