"""The rows that a scorecard learns from, labelled by the full model.

The full model has already averaged the noise away, and it can label made-up rows too, so it teaches far
more than the training labels alone would. This is knowledge distillation.
"""

from typing import NamedTuple

import numpy as np

from selearn.learners.scorecard.settings import SearchSettings
from selearn.learners.self_tuning.fit_context import FitContext, Stream
from selearn.models.boosted_rules import BoostedRules, column_votes


class Examples(NamedTuple):
    """Real rows, then made-up ones, then blanked ones. The last has no value that training showed."""

    rows: np.ndarray
    weights: np.ndarray  # which sum to 1
    probabilities: np.ndarray  # the teacher's, [class, row]
    n_real: int
    columns: np.ndarray  # those that new conditions may test


def make_examples(context: FitContext, teacher: BoostedRules, settings: SearchSettings) -> Examples:
    random, schema = context.random(Stream.DISTILLATION), context.schema
    n_columns = len(schema.columns)
    max_rows = min(settings.max_rows, settings.max_cells // max(context.n_classes, n_columns // 10))
    real = context.table.take(context.order[:max_rows]).matrix()
    n_real = len(real)
    votes = column_votes(teacher.trees, n_columns)
    columns = np.sort(
        np.argsort(-votes, kind="stable")[: min(settings.max_columns, max(1, np.count_nonzero(votes)))]
    )

    n_made_up = max(0, min(settings.min_rows, max_rows) - n_real)
    first, second = np.arange(n_made_up) % n_real, random.integers(n_real, size=n_made_up)
    # With more columns than rows, chance patterns would still hold in rows so close to the real ones.
    is_wide = n_columns >= min(context.planned_rows, max_rows)
    is_swapped = random.random((n_made_up, n_columns)) < (0.5 if is_wide else settings.swapped_share)
    made_up = np.where(is_swapped, real[second], real[first])

    empty = _empty_row(context)
    sources = np.arange(settings.blank_rows) % n_real
    blanked, which = real[sources], np.resize(columns, len(sources))
    blanked[np.arange(len(sources)), which] = empty[which]

    rows = np.concatenate([real, made_up, blanked, empty[None]])
    own = context.weights[:n_real].astype(np.float64)
    known, blank = np.append(own, own[first]), own[sources]
    weights = np.concatenate(
        [known / known.sum(), settings.blank_weight * blank / blank.sum(), [settings.empty_weight]]
    )
    probabilities = np.ascontiguousarray(teacher.predict_proba(rows).T)
    return Examples(rows, weights / weights.sum(), probabilities, n_real, columns)


def _empty_row(context: FitContext) -> np.ndarray:
    """Unseen categories and missing numbers. Where a gap is itself evidence, the median stands in for it."""
    row = context.schema.n_codes.astype(np.float64)
    for column in context.schema.numeric_columns:
        cells = context.table.columns[column]
        present = cells[~np.isnan(cells)]
        row[column] = np.median(present) if 0 < len(present) < len(cells) else np.nan
    return row
