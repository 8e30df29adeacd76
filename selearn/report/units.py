"""How figures, tables and verdicts show a number: each quantity's one unit, and its decimal places.

CSV files keep plain shares.
"""

import math
from typing import Any, NamedTuple

import pandas as pd

from selearn.analysis.measures import column_of, traits_of
from selearn.experiment.storage.run_folder import Run
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import IMPROVEMENT

POINTS = " points"  # of a difference between two percentages
_SHARE_AXES = ("noise", "train_fraction", "trusted_share")
LOSS_PARTS = ("loss", "bias", "variance")


class Unit(NamedTuple):
    scale: int  # what a stored value is multiplied by
    symbol: str


PLAIN, SHARE = Unit(1, ""), Unit(100, "%")


def unit_of(measure: str) -> Unit:
    """For a column of the results or a claim's measure, such as `error`, `error_std` or `auc_improvement`."""
    if measure.endswith(IMPROVEMENT):
        return difference_of(unit_of(measure.removesuffix(IMPROVEMENT)))
    if measure.endswith("_std"):
        return difference_of(unit_of(measure.removesuffix("_std")))
    scale = traits_of(measure).to_percent
    return PLAIN if scale is None else Unit(scale, SHARE.symbol)


def difference_of(unit: Unit) -> Unit:
    return unit._replace(symbol=POINTS) if unit.symbol else unit


def with_unit(label: str, unit: Unit) -> str:
    """Such as "error (%)". The accuracy's label comes with a unit, which a difference replaces."""
    return f"{label.replace(' (%)', '')} ({unit.symbol.strip()})" if unit.symbol else label


def percent(share: float) -> str:
    return f"{SHARE.scale * share:.10g}{SHARE.symbol}"


def axis_label(run: Run, axis: str) -> str:
    return run.config.plot.labels.get(axis, axis)


def is_share(run: Run, axis: str, value: Any) -> bool:
    """Whether this value of an axis is a share of rows."""
    if axis == "train_size":  # a column of floats holds 50.0 where the config says 50
        value = next((level for level in run.levels[axis] if level == value), value)
    return is_share_in_config(axis, value)


def is_share_in_config(axis: str, value: Any) -> bool:
    if axis == "train_size":  # a whole one is a number of rows
        return type(value) is float
    return (axis in _SHARE_AXES or axis.startswith("class_noise.")) and type(value) in (int, float)


def axis_value(run: Run, axis: str, value: Any) -> str:
    return percent(value) if is_share(run, axis, value) else run.shown(axis, value)


def places_for(values: pd.Series) -> int:
    """Three decimal places, unless a metric's values are too large or too small for that."""
    sizes = values.abs()[values.abs() > 0]
    if sizes.empty:
        return 3

    def for_digits(size: float, digits: int) -> int:
        return digits - 1 - math.floor(math.log10(size))

    largest = sizes.max()
    usual = 3 if 0.01 <= largest < 10 else for_digits(largest, 3)
    # One large value must not round the others to zero.
    return min(max(usual, min(for_digits(sizes.min(), 3), 3), for_digits(sizes.median(), 1), 1), 12)


def places_in(values: pd.Series, unit: Unit) -> int:
    """The decimal places that keep the same digits once the values are in `unit`."""
    return max(places_for(values) - round(math.log10(unit.scale)), 1)


def in_unit(values: pd.Series, unit: Unit, places: int = 1) -> list[str]:
    return fixed(unit.scale * values, places)


def fixed(values: pd.Series, places: int) -> list[str]:
    return ["" if math.isnan(value) else f"{value:z.{places}f}" for value in values.tolist()]


def with_interval(frame: pd.DataFrame, name: str, places: int) -> list[str]:
    """In the unit of the column `name`."""
    values, lows, highs = (
        in_unit(frame[name + suffix], unit_of(name), places) for suffix in ("", "_low", "_high")
    )
    return [
        f"{value} [{low or '-inf'}, {high or 'inf'}]" if low or high else value
        for value, low, high in zip(values, lows, highs, strict=True)
    ]


def record_cells(frame: pd.DataFrame, metric: MetricColumn | None = None) -> list[str]:
    """Wins, ties and losses. A frame that has them for several metrics needs the metric."""
    names = [column_of(metric, name) if metric else name for name in ("wins", "ties", "losses")]
    counts = zip(*(frame[name].tolist() for name in names), strict=True)
    return [f"{wins}/{ties}/{losses}" for wins, ties, losses in counts]


def p_value_cells(values: pd.Series) -> list[str]:
    return ["" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" for p in values.tolist()]
