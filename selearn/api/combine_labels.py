"""Combining several raters' labels, and rating the raters. See docs/raters.md."""

import warnings
from typing import Any

import pandas as pd

from selearn.analysis.rater_scores import RaterScores, score_raters
from selearn.data.encoding import as_table
from selearn.data.row_fields import with_row_fields
from selearn.data.table import Table
from selearn.data.vote_frames import table_of_votes, votes_by_column, votes_by_line
from selearn.errors import InputError
from selearn.learners.fitting import make_settings
from selearn.learners.raters import RaterFit, column_probabilities, fit_raters, votes_of


def combine_labels(
    X: Any,
    votes: Any,
    *,
    item: Any = None,
    rater: Any = None,
    answer: Any = None,
    groups: Any = None,
    categorical_features: Any = None,
    probabilities: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Each row's most probable class as `label`, and the probability that it is wrong as `doubt`.

    X: the rows' columns, or None for the votes alone.
    votes: a column for each rater, with gaps, in the order of the rows.
    item, rater, answer: instead, the columns of `votes` if it has a line for each answer. The items are
        then the index of X.
    groups: a value for each row, such as its patient. A group's rows do not vouch for each other.
    probabilities: add a column `p_CLASS` for each class.
    """
    values = {"categorical_features": categorical_features, "random_state": random_state, "n_jobs": n_jobs}
    table, index = rated_table(X, votes, values, (item, rater, answer))
    posterior = _fit(with_row_fields(table, groups=groups), values).posterior
    classes = pd.Index(table.schema.classes)
    columns = {"label": classes.take(posterior.argmax(axis=1)), "doubt": 1 - posterior.max(axis=1)}
    if probabilities:
        columns |= {f"p_{label}": own for label, own in zip(classes, posterior.T, strict=True)}
    return pd.DataFrame(columns).set_axis(index)


def rate_raters(
    X: Any,
    votes: Any,
    *,
    item: Any = None,
    rater: Any = None,
    answer: Any = None,
    groups: Any = None,
    categorical_features: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> RaterScores:
    """A `table` of the raters, and Krippendorff's `alpha`. The arguments are those of `combine_labels`."""
    values = {"categorical_features": categorical_features, "random_state": random_state, "n_jobs": n_jobs}
    table, _ = rated_table(X, votes, values, (item, rater, answer))
    fit = _fit(with_row_fields(table, groups=groups), values)
    return score_raters(votes_of(table), fit.posterior, fit.memberships)


def rated_table(
    X: Any, votes: Any, values: dict[str, Any], names: tuple[Any, Any, Any] = (None, None, None)
) -> tuple[Table, pd.Index]:
    """The table and its rows' index. `values` are settings, and `names` are item, rater and answer."""
    settings: Any = make_settings("se_tree_cv", values)
    if votes is None:
        raise InputError("give a table of the raters' answers.", "votes")
    X = None if X is None else as_table(X)
    index = None if X is None else pd.DataFrame(X, copy=False).index
    if all(name is None for name in names):
        own = votes_by_column(votes)
        if isinstance(X, pd.DataFrame) and isinstance(votes, pd.DataFrame):
            _check_order(X.index, votes.index)
        elif not isinstance(X, pd.DataFrame):
            index = votes.index if isinstance(votes, pd.DataFrame) else pd.RangeIndex(len(own))
    elif any(name is None for name in names):
        raise InputError("For votes with a line for each answer, give all of `item`, `rater` and `answer`.")
    else:
        own, index = votes_by_line(votes, *names, items=index)
    table = table_of_votes(X if X is not None and X.shape[1] else None, own, settings.categorical_features)
    for note in own.oddities(index):
        warnings.warn(note, stacklevel=3)
    return table, index


def _check_order(rows: pd.Index, voted: pd.Index) -> None:
    if len(rows) == len(voted) and not rows.equals(voted) and set(rows) == set(voted):
        raise InputError("X and the votes have the same index in different orders. Pass votes.loc[X.index].")


def _fit(table: Table, values: dict[str, Any]) -> RaterFit:
    return fit_raters(votes_of(table), column_probabilities(table, values["random_state"], values["n_jobs"]))
