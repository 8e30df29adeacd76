"""The axes of a config: every list in it, the column that each is given, and what refers to them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import PurePath
from typing import Any

import numpy as np

from selearn.errors import InputError, suggest
from selearn.experiment.columns import FACT_COLUMNS, TIME_COLUMNS, cell_text, value_text
from selearn.experiment.config.schema import Config
from selearn.learners.fitting import LIST_SETTINGS
from selearn.limits import MAX_CLAIM_CASES, MAX_POINTS, check_limit
from selearn.stages.filters.spec import LIST_SETTINGS as FILTER_LISTS
from selearn.stages.sources.tables import LIST_OPTIONS

Key = tuple[Any, ...]

# In the order of the columns. Noise is last, so that a table reads as one curve after another.
_SECTIONS = (
    *("problem", "train_fraction", "folds", "train_size", "keep_groups", "trusted_share"),
    *("noise_kind", "noisy_test", "class_noise", "settings", "learners", "noise"),
)
_TAKEN = {  # by other columns of the results
    *(*FACT_COLUMNS, *TIME_COLUMNS, "row", "truth", "prediction", "label", "flagged"),
    *("error", "seed", "fold", "learner", "n", "baseline", "partial", "loss", "bias", "variance"),
    *("bias_influence", "balanced_error_reduction"),
    *("y", "wins", "ties", "losses", "datasets", "mean_rank", "p_value"),
    *("measure", "rival", "improvement", "rope", "p_holm", "p_worse", "p_equivalent", "p_better"),
    *("p_friedman", "critical_difference", "failed", "left_out"),
}
# Under an estimator's `params`, these hold the values that it tries itself, or the estimators that it joins.
_GRIDS = ("param_grid", "param_distributions", "search_spaces")
_MEMBERS = ("steps", "estimators", "transformers", "transformer_list")
_FEWER = "Sweep fewer values."
_DATASET_KEYS = (("problem",), ("problem", "name"), ("problem", "path"), ("problem", "data"))
_MOST_NOTES = 5


@dataclass(frozen=True)
class Axis:
    key: Key
    values: list[Any]
    levels: list[Any]  # the values as tables show them

    @property
    def dotted(self) -> str:
        return ".".join(map(str, self.key))


class Sweep:
    """Its points are the cross product of its axes, the last axis changing fastest."""

    def __init__(self, config: Config) -> None:
        self._sections = {name: getattr(config, name) for name in _SECTIONS}
        self._sections["learners"] = config.all_learners
        self.axes = _within_limit(_axes_in(self._sections, ()))
        self.n_points = _count_points(self.axes)
        self.columns = _column_names(self.axes, _TAKEN)

    def rename_axes(self, metrics: set[str]) -> None:
        """Give an axis its dotted key if a metric's column has its name."""
        self.columns = _column_names(self.axes, _TAKEN | metrics)
        if taken := metrics.intersection(self.columns):
            raise InputError(f"{min(taken)!r} is also the name of an axis. Rename the metric.", key="metrics")

    @property
    def levels(self) -> dict[str, list[Any]]:
        return {column: axis.levels for column, axis in zip(self.columns, self.axes, strict=True)}

    @property
    def dataset_axis(self) -> str | None:
        pairs = zip(self.columns, self.axes, strict=True)
        return next((column for column, axis in pairs if axis.key in _DATASET_KEYS), None)

    def positions(self, axis: int) -> np.ndarray:
        """Which of this axis's values each point has."""
        faster = prod(len(later.values) for later in self.axes[axis + 1 :])
        return np.arange(self.n_points, dtype=np.int32) // faster % len(self.axes[axis].values)

    def count(self, *keys: Key) -> int:
        """The number of combinations of the axes under `keys`."""
        return _count_points([self.axes[at] for at in self._axes_under(keys)])

    def part(self, *keys: Key) -> tuple[list[dict[str, Any]], np.ndarray]:
        """The config once for each combination of the axes under `keys`, and the one that each point has."""
        own = self._axes_under(keys)
        choice = np.zeros(self.n_points, dtype=np.int64)
        for at in own:
            choice = choice * len(self.axes[at].values) + self.positions(at)
        return list(_combinations(self._sections, [self.axes[at] for at in own])), choice

    def written_problems(self) -> list[dict[str, Any]]:
        """For each problem of `part(("problem",))`, the mapping that it comes from, with its lists."""
        problem = self._sections["problem"]
        listed = problem if isinstance(problem, list) else [problem]
        return [each for each in listed for _ in range(_count_points(list(_axes_in(each, ("problem",)))))]

    def largest(self) -> dict[str, Any]:
        """The config at the point where each axis has its largest number or its longest text."""
        axes = [replace(axis, values=[max(axis.values, key=_size)]) for axis in self.axes]
        return next(_combinations(self._sections, axes))

    def describe(self, point: int) -> list[str]:
        pairs = enumerate(zip(self.columns, self.axes, strict=True))
        return [f"{column}={_text(axis.levels[self.positions(at)[point]])}" for at, (column, axis) in pairs]

    def _axes_under(self, keys: Sequence[Key]) -> list[int]:
        return [at for at, axis in enumerate(self.axes) if any(axis.key[: len(key)] == key for key in keys)]


def _size(value: Any) -> float:
    return value if isinstance(value, int | float) else len(value) if isinstance(value, str) else 0


def _axes_in(value: Any, key: Key) -> Iterator[Axis]:
    if "params" in key and (key[-1] in _GRIDS or (key[-1] in _MEMBERS and _lists_estimators(value))):
        return
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _axes_in(item, (*key, name))
    elif isinstance(value, list) and key == ("problem",):
        yield _problem_axis(value)
    elif isinstance(value, list):
        lists = (
            LIST_OPTIONS if key[0] == "problem" else FILTER_LISTS if "filter" in key[2:] else LIST_SETTINGS
        )
        takes_list = (key[-1] in lists or (key[0], key[-1]) == ("learners", "given")) and "params" not in key
        if not takes_list or any(item is None or isinstance(item, list) for item in value):
            values = [each for each, _ in _written_out(value, key)]
            yield _axis(key, values, [_text(v) if isinstance(v, list | dict | str) else v for v in values])


def _lists_estimators(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str | list | dict) for item in value)


def _written_out(listed: Sequence[Any], key: Key) -> Iterator[tuple[Any, list[Axis]]]:
    """A listed mapping may sweep values of its own. Yield it once for each combination, with those axes."""
    own_axes, count = [], 0
    for item in listed:
        own_axes.append(_within_limit(_axes_in(item, key)) if isinstance(item, dict) else [])
        count += _count_points(own_axes[-1])
        check_limit("Points in the sweep", count, MAX_POINTS, _FEWER)
    for item, axes in zip(listed, own_axes, strict=True):
        for each in _combinations(item, axes, len(key)):
            yield each, axes


def _axis(key: Key, values: list[Any], levels: list[Any]) -> Axis:
    if len(set(levels)) < len(levels):  # 1 and 1.0 can be different settings, but are one value in a table
        levels = [_text(level) for level in levels]
    axis = Axis(key, values, levels)
    if not values:
        raise InputError("an empty list leaves nothing to run. Give a value.", key=axis.dotted)
    for text, count in Counter(map(cell_text, levels)).items():
        if count > 1:
            raise InputError(f"{text or 'null'} is listed twice. Keep one.", key=axis.dotted)
    return axis


def _problem_axis(listed: Sequence[dict[str, Any]]) -> Axis:
    problems, labels = [], []
    for problem, axes in _written_out(listed, ("problem",)):
        problems.append(problem)
        labels.append(_problem_label(problem, [axis.key[1] for axis in axes]))
    counts = Counter(labels)
    labels = [
        label if counts[label] == 1 else _problem_label(problem, list(problem), in_full=True)
        for label, problem in zip(labels, problems, strict=True)
    ]
    return _axis(("problem",), problems, labels)


def _problem_label(problem: dict[str, Any], shown: list[str], in_full: bool = False) -> str:
    source = next((key for key in ("label", "name", "path", "data", "formula") if problem.get(key)), "kind")
    name = str(problem.get(source))
    name = PurePath(name).stem if source == "path" and not in_full else name
    details = [f"{key}={_text(problem[key])}" for key in shown if key not in (source, "kind")]
    return " ".join([name, *details])


def _count_points(axes: Sequence[Axis]) -> int:
    return prod(len(axis.values) for axis in axes)


def _within_limit(axes: Iterable[Axis]) -> list[Axis]:
    kept, count = [], 1
    for axis in axes:
        kept.append(axis)
        count *= len(axis.values)
        check_limit(f"Points in the sweep, up to {axis.dotted}", count, MAX_POINTS, _FEWER)
    return kept


def _column_names(axes: Sequence[Axis], taken: set[str]) -> list[str]:
    uses = Counter(axis.key[-1] for axis in axes)

    def name(axis: Axis) -> str:
        last = axis.key[-1]
        is_plain = uses[last] == 1 and last not in taken and isinstance(last, str)
        # Under these, the last key is the user's own word for a class or a column.
        is_users = axis.key[-2:-1] in (("class_noise",), ("attribute_weights",), ("class_weight",))
        return last if is_plain and not is_users else axis.dotted

    return [name(axis) for axis in axes]


def _combinations(section: Any, axes: Sequence[Axis], depth: int = 0) -> Iterator[Any]:
    """`section` lies `depth` keys down in the config."""
    for values in product(*(axis.values for axis in axes)):
        chosen = section
        for axis, value in zip(axes, values, strict=True):
            chosen = _replaced(chosen, axis.key[depth:], value)
        yield chosen


def _replaced(section: Any, key: Key, value: Any) -> Any:
    return {**section, key[0]: _replaced(section[key[0]], key[1:], value)} if key else value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_text(item)}" for name, item in value.items()) + "}"
    return "null" if value is None else str(value)


def check_cases(config: Config, sweep: Sweep) -> None:
    for at, claim in enumerate(config.claims):
        learners = config.compare[1:] if claim.compares else list(config.all_learners)
        choices = sweep.levels | {"learner": learners} | claim.where
        cases = prod(len(choices.get(name, ())) for name in claim.split_by)
        check_limit(f"claims[{at}]: cases", cases, MAX_CLAIM_CASES, "Narrow `where`.")


def unknown_names(config: Config, sweep: Sweep) -> list[str]:
    """Notes on names that the run lacks. They may be slips, but `--set` also takes axes and values away."""
    levels = sweep.levels | {"learner": list(config.all_learners)}
    texts = {name: dict.fromkeys(map(value_text, values)) for name, values in levels.items()}
    keys: dict[tuple[str, str | None], str] = {}  # where each is first named
    for key, name, values in _named(config):
        if name not in texts:
            keys.setdefault((name, None), key)
        else:
            for text in map(value_text, values):
                if text not in texts[name]:
                    keys.setdefault((name, text), key)
    return [
        f"{key}: this run does not sweep {name!r}. {suggest(name, texts)}"
        if text is None
        else f"{key}: this run has no {name} {text!r}. {suggest(text, texts[name])}"
        for (name, text), key in list(keys.items())[:_MOST_NOTES]
    ]


def _named(config: Config) -> Iterator[tuple[str, str, list[Any]]]:
    """The key that names an axis or `learner`, that name, and the values asked for."""
    if config.plot.x is not None:
        yield "plot.x", config.plot.x, []
    for name in config.plot.labels:
        yield "plot.labels", name, []
    for at, entry in enumerate(config.reported):
        for name, values in (entry.where | {"learner": [entry.learner]}).items():
            yield f"reported[{at}]", name, values
    for at, claim in enumerate(config.claims):
        for name in claim.split_by:
            yield f"claims[{at}]", name, []
        for selection in (claim.where, claim.other or {}):
            for name, values in selection.items():
                yield f"claims[{at}]", name, values
