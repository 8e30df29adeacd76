"""What `selearn fit` says about wrong labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from selearn.models.base import Model

if TYPE_CHECKING:
    from selearn.learners.self_tuning.label_noise.review import LabelReview

_MOST_CONFUSIONS = 3
_MOST_CLASSES = 5
_LEAST_RATE = 0.005
_UPPER_BOUND = (
    "This estimate is an upper bound, since labels alone cannot tell a wrong label from an outcome that is "
    "uncertain by nature."
)


def noise_lines(model: Model, review: "LabelReview | None", is_estimated: bool = True) -> list[str]:
    """`is_estimated` is of the model's matrix, and counts only without a review."""
    names = [repr(str(label)) for label in model.schema.classes]
    if review is not None:
        lines = _review_lines(review, names)
    elif model.noise_matrix is not None:
        lines = _matrix_lines(model.noise_matrix, names) + [_UPPER_BOUND] * is_estimated
    else:
        return []
    if model.noise_matrix is not None:
        lines.append(
            "The model predicts the true class. Any scores here are against the recorded labels, so they "
            "count a corrected label as a mistake."
        )
    return lines


def _review_lines(review: "LabelReview", names: Sequence[str]) -> list[str]:
    if not review.is_judged.any():
        return ["Wrong labels: no estimate, since there are too few rows in the classes."]
    count, (low, high), n_rows = review.confusions.sum(), review.interval, len(review.labels)
    lines = [
        f"Wrong labels: an estimated {count:,.0f} of {n_rows:,} ({count / n_rows:.1%}), with a 90% interval "
        f"of {low:,.0f} to {high:,.0f}. {_flagged_text(review)}"
    ]
    lines += [
        f"  About {review.confusions[true, recorded]:,.0f} labelled {names[recorded]} "
        f"but truly {names[true]} ({review.noise_matrix[true, recorded]:.0%} of that class)"
        for true, recorded in _largest(review.confusions, 0.5)
    ]
    if rare := [name for name, is_judged in zip(names, review.is_judged, strict=True) if not is_judged]:
        listed = ", ".join(rare[:_MOST_CLASSES]) + (", ..." if len(rare) > _MOST_CLASSES else "")
        lines.append(f"Too few rows for an estimate, so taken as recorded: {listed}.")
    if review.is_given:
        return [*lines, "These figures follow from the noise that you gave."]
    if review.is_anchored:
        return [*lines, f"The estimate is anchored by {review.n_trusted:,} trusted rows."]
    if review.n_trusted:
        lines.append("The trusted rows are too few, or too uneven among the classes, to anchor the estimate.")
    return [*lines, _UPPER_BOUND]


def _flagged_text(review: "LabelReview") -> str:
    count, wrong = review.flagged.sum(), review.doubt[review.flagged].sum()
    if count == 0:
        return "No row is flagged."
    if count == 1:
        return f"1 row is flagged, with a chance of {wrong:.0%} that its label is wrong."
    expected = "fewer than 1" if wrong < 1 else f"about {wrong:,.0f}"
    return f"{count:,} rows are flagged; expect {expected} of them to be wrong."


def _matrix_lines(matrix: np.ndarray, names: Sequence[str]) -> list[str]:
    lines = [
        f"  {matrix[true, recorded]:.0%} of those truly {names[true]} are labelled {names[recorded]}"
        for true, recorded in _largest(matrix - np.diag(matrix.diagonal()), _LEAST_RATE)
    ]
    return ["Wrong labels:", *lines] if lines else ["Wrong labels: next to none."]


def _largest(cells: np.ndarray, least: float) -> list[tuple[int, int]]:
    order = np.argsort(-cells, axis=None, kind="stable")[:_MOST_CONFUSIONS]
    return [divmod(int(cell), len(cells)) for cell in order if cells.flat[cell] > least]
