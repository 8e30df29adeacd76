"""What `selearn fit` says about wrong labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from selearn.models.base import Model

if TYPE_CHECKING:
    from selearn.learners.label_noise.review import LabelReview

_MOST_CONFUSIONS = 3
_MOST_CLASSES = 5
_LEAST_RATE = 0.005
BLIND_SPOTS = (
    "Labels alone cannot tell how many are wrong, so there may be far more, or fewer. Mistakes that follow "
    "the columns look right to any model, and outcomes that are uncertain by nature look wrong. To find "
    "out, have someone check rows with `selearn audit`."
)


def noise_lines(model: Model, review: "LabelReview | None", is_estimated: bool = True) -> list[str]:
    """`is_estimated` is of the model's matrix, and counts only without a review."""
    names = [repr(str(label)) for label in model.schema.classes]
    if review is not None:
        lines = _review_lines(review, names)
    elif model.noise_matrix is not None:
        lines = _matrix_lines(model.noise_matrix, names) + [BLIND_SPOTS] * is_estimated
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
    (low, high), n_rows = review.interval, len(review.labels)
    lines = [f"Wrong labels: perhaps {low:,.0f} to {high:,.0f} of {n_rows:,}. {_flagged_text(review)}"]
    lines += [
        f"  About {review.confusions[true, recorded]:,.0f} labelled {names[recorded]} "
        f"but truly {names[true]} ({review.noise_matrix[true, recorded]:.0%} of that class)"
        for true, recorded in _largest(review.confusions, 0.5)
    ]
    if rare := [name for name, is_judged in zip(names, review.is_judged, strict=True) if not is_judged]:
        listed = ", ".join(rare[:_MOST_CLASSES]) + (", ..." if len(rare) > _MOST_CLASSES else "")
        lines.append(f"Too few rows to judge the labels of: {listed}.")
    if review.is_given:
        return [*lines, "These figures follow from the noise that you gave."]
    if review.n_trusted:
        lines.append(
            f"Trusted rows ({review.n_trusted:,}) are taken as right, and give no count for the others."
        )
    return [*lines, BLIND_SPOTS]


def _flagged_text(review: "LabelReview") -> str:
    count, wrong = review.flagged.sum(), review.doubt[review.flagged].sum()
    if count == 0:
        return "No row stands out enough to be flagged, which does not show that the labels are right."
    if not review.is_given:  # the doubts' level then rests on an assumption
        return f"{'1 row is' if count == 1 else f'{count:,} rows are'} flagged to check first."
    if count == 1:
        return f"1 row is flagged, with a chance of {wrong:.0%} that its label is wrong."
    expected = "fewer than 1" if wrong < 1 else f"about {wrong:,.0f}"
    return f"{count:,} rows are flagged; expect {expected} of them to be wrong."


def _matrix_lines(matrix: np.ndarray, names: Sequence[str]) -> list[str]:
    lines = [
        f"  {matrix[true, recorded]:.0%} of those truly {names[true]} are labelled {names[recorded]}"
        for true, recorded in _largest(matrix - np.diag(matrix.diagonal()), _LEAST_RATE)
    ]
    if not lines:
        return [
            "Wrong labels: the model makes next to no correction, which does not show that there are none."
        ]
    return ["Wrong labels: the model assumes that", *lines]


def _largest(cells: np.ndarray, least: float) -> list[tuple[int, int]]:
    order = np.argsort(-cells, axis=None, kind="stable")[:_MOST_CONFUSIONS]
    return [divmod(int(cell), len(cells)) for cell in order if cells.flat[cell] > least]
