"""The probability that each label of a table is wrong."""

from typing import Any

import numpy as np
import pandas as pd

from selearn.data.encoding import as_table, encode_labels, encode_table
from selearn.data.groups import with_groups
from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.data.trusted import with_trusted
from selearn.errors import InputError
from selearn.learners.registry import make_settings
from selearn.learners.self_tuning.label_noise.review import out_of_fold_probabilities, review_labels
from selearn.learners.settings import SETreeCVSettings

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

    `doubt` is the probability that the label is wrong, and `flagged` marks the rows to check. The frame's
    `attrs` hold `wrong_labels`, its 90% `interval`, `classes` and `noise_matrix`.

    probabilities: out of fold from any model, in place of selearn's own; `X` may then be None. It has a
        column for each class, sorted or by name. A single column stands for the second of two.
    label_noise: "auto", or a known share of wrong labels, or a known matrix[true class, recorded class].
    trusted: True for each row whose label was verified.
    groups: a value for each row, such as its patient. A group's rows do not vouch for each other.
    """
    values = {"categorical_features": categorical_features, "n_jobs": n_jobs, "random_state": random_state}
    settings = make_settings("se_tree_cv", values | {"label_noise": label_noise})
    assert isinstance(settings, SETreeCVSettings)
    table = with_trusted(with_groups(_encoded(X, y, probabilities is None, settings), groups), trusted)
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
    classes = list(table.schema.classes)
    if isinstance(probabilities, pd.DataFrame) and set(probabilities.columns) == set(classes):
        probabilities = probabilities[classes]
    try:
        shares = np.asarray(probabilities, float)
    except (TypeError, ValueError):
        raise InputError("probabilities: they should be a table of numbers.") from None
    if len(classes) == 2 and shares.shape in ((len(table),), (len(table), 1)):
        shares = np.column_stack([1 - shares, shares])
    if shares.shape != (len(table), len(classes)):
        raise InputError(
            f"probabilities: got the shape {shares.shape}, but there are {len(table):,} rows and "
            f"{len(classes)} classes."
        )
    if not ((shares >= 0).all() and (np.abs(shares.sum(axis=1) - 1) <= _ROUNDING).all()):
        raise InputError("probabilities: each row should hold shares from 0 to 1 that sum to 1.")
    return shares
