"""The wording of a score as a sum: what speaks for a class, what speaks against it, and the base."""

from collections.abc import Sequence

import numpy as np

Term = tuple[str, float]  # a rule or a column's value, and what it adds

BASE = "base"


def rivals_of(scores: np.ndarray, favoured: np.ndarray) -> np.ndarray:
    """For each row, the class with the highest score among the others, or -1 if there is no other."""
    if scores.shape[1] == 1:
        return np.full(len(scores), -1)
    lowest = np.finfo(float).min
    is_favoured = np.arange(scores.shape[1]) == favoured[:, None]
    return np.where(is_favoured, -np.inf, np.maximum(scores, lowest)).argmax(axis=1)


def listed(terms: Sequence[Term], digits: int) -> str:
    return ", ".join([f"{text} ({amount:+.{digits}f})" for text, amount in terms])


def sum_text(
    subject: str, raising: Sequence[Term], lowering: Sequence[Term], base: float, total: float, digits: int
) -> str:
    """The printed numbers add up exactly, because `the rest` also takes up their rounding."""
    parts = [f"for {subject}: {listed(raising, digits) or 'nothing'}"]
    if lowering:
        parts.append(f"against: {listed(lowering, digits)}")
    shown = sum([round(amount, digits) for _, amount in (*raising, *lowering)])
    rest = round(round(total, digits) - round(base, digits) - shown, digits)
    if rest and rest == rest:  # it is NaN beside a class that training lacked
        parts.append(f"the rest {rest:+.{digits}f}")
    return "; ".join([*parts, f"{BASE} {base:+.{digits}f}", f"total {total:+.{digits}f}"])
