"""Simulated raters of differing skill, some of whom label each row.

At the noise level p, rater r is wrong with the chance

    p + spread * z_r * min(p, 1 - p),

where the z_r are evenly spaced from -1 to 1. The mean over the raters is therefore p, and no chance falls as
p rises. A wrong answer is any other class, and mistakes are independent of each other.
"""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from selearn.data.table import Table
from selearn.data.votes import Votes
from selearn.errors import InputError
from selearn.stages.noise.protocol import NoiseSettings, RandomStream, Rates


class SimulatedRaters(NoiseSettings):
    """Raters of differing skill label the training rows, and `noise` is their mean rate of mistakes."""

    raters: int = Field(default=10, ge=1, le=100_000, strict=True, description="The number of raters.")
    votes: int = Field(
        default=3,
        ge=1,
        le=100,
        strict=True,
        validate_default=True,
        description="How many of them, drawn at random, label each row.",
    )
    spread: float = Field(
        default=0.75,
        ge=0,
        le=1,
        strict=True,
        description="How much they differ in skill. At 0 all are alike, and at 1 the best is never wrong, "
        "unless `noise` is above 0.5.",
    )

    def __call__(self, train: Table, random: np.random.Generator) -> "Panel":
        n_classes, shape = len(train.schema.classes), (len(train), self.votes)
        raters = _distinct_draws(self.raters, shape, random)
        steps = 1 + (random.random(shape) * (n_classes - 1)).astype(np.int32)
        offsets = self.spread * np.linspace(-1, 1, self.raters) if self.raters > 1 else np.zeros(1)
        return Panel(offsets, raters, random.random(shape), (train.labels[:, None] + steps) % n_classes)

    @field_validator("votes")
    @classmethod
    def _has_enough_raters(cls, votes: int, known: ValidationInfo) -> int:
        if votes > known.data.get("raters", votes):
            raise InputError(f"{votes} votes for a row need as many `raters`.")
        return votes


@dataclass(frozen=True, eq=False)
class Panel:
    """All that is random, drawn once, so that an answer that is wrong at 20% is wrong alike at 30%."""

    offsets: np.ndarray  # each rater's spread * z
    # These are (rows, votes).
    raters: np.ndarray
    draws: np.ndarray  # an answer is wrong if its draw is below its rater's chance
    wrong_answers: np.ndarray

    def apply(self, table: Table, rates: Rates, stream: RandomStream) -> Table:
        level = rates.of_rows(table)[:, None]
        chances = level + self.offsets[self.raters] * np.minimum(level, 1 - level)
        answers = np.where(self.draws < chances, self.wrong_answers, table.labels[:, None])
        rows = np.arange(len(table)).repeat(answers.shape[1])
        names = range(len(self.offsets))
        votes = Votes.of_answers(
            len(table), names, table.schema.classes, rows, self.raters.ravel(), answers.ravel()
        )
        return replace(table, labels=votes.plurality(), votes=votes)


def _distinct_draws(n_choices: int, shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """For each row, a random set of numbers below `n_choices`. Floyd's method never lists all of those."""
    n_rows, size = shape
    chosen = np.empty(shape, np.int64)
    for at, largest in enumerate(range(n_choices - size, n_choices)):
        drawn = random.integers(largest + 1, size=n_rows)
        chosen[:, at] = np.where((chosen[:, :at] == drawn[:, None]).any(axis=1), largest, drawn)
    return chosen
