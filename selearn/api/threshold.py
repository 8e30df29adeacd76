"""From a user's positive class, threshold or costs to an operating point. No rows tune it."""

from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

from selearn.data.reading import Conventions
from selearn.data.reading.file_columns import file_column
from selearn.data.schema import Column
from selearn.errors import InputError, suggest
from selearn.models.operating_point import OperatingPoint


@dataclass(frozen=True)
class Decision:
    """What the user asked for. None leaves a choice to the model or the rows."""

    positive: Any = None
    threshold: float | None = None
    miss_cost: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and self.miss_cost is not None:
            raise InputError("`threshold` and `miss_cost` both set the threshold. Give only one.")
        if self.threshold is not None and not _is_between(self.threshold, 0, 1):
            raise InputError(f"`threshold`: got {self.threshold!r}; give a probability above 0 and below 1.")
        if self.miss_cost is not None and not _is_between(self.miss_cost, 1e-12, inf):
            raise InputError(
                f"`miss_cost`: got {self.miss_cost!r}; give the number of false alarms that cost as much "
                "as one miss, such as 10."
            )

    def positive_class(self, classes: tuple[Any, ...], own: int | None) -> int | None:
        """Of two classes: the one asked for, or else the model's `own`, which an older file may lack."""
        if len(classes) != 2:
            if given := [name for name, value in vars(self).items() if value is not None]:
                raise InputError(f"`{given[0]}` needs two classes, but the target has {len(classes):,}.")
            return None
        if self.positive is None:
            if own is None and self != Decision():
                raise InputError(
                    "This model's file does not say its positive class. Name it with `positive`."
                )
            return own
        code = file_column(Column("class", classes), Conventions()).code(self.positive)
        if code not in (1, 2):
            raise InputError(
                f"`positive`: there is no class {self.positive!r}. {suggest(self.positive, classes)}"
            )
        return code - 1

    def operating_point(
        self, positive: int | None, own: OperatingPoint | None = None
    ) -> OperatingPoint | None:
        # At 1 / (1 + cost), the expected costs of a miss and of a false alarm are equal.
        threshold = self.threshold if self.miss_cost is None else 1 / (1 + self.miss_cost)
        return own if threshold is None or positive is None else OperatingPoint(positive, float(threshold))


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high
