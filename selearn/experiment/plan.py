"""From a config to its distinct trials. Every mistake in a config is found here, before any work.

A *cell* is one problem, split, noise and learner with its settings: what a seed and a fold make a trial of.
Points of the sweep that mean the same cell, because an axis does not concern a learner, share it.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import TypeVar

import numpy as np

from selearn.errors import InputError, suggest
from selearn.experiment.config import Config
from selearn.experiment.problem_config import check_problem, check_split, load_problem, make_noise, make_split
from selearn.experiment.references import check_cases
from selearn.experiment.sweep import Sweep
from selearn.experiment.trial import Group, code_version
from selearn.experiment.variants import Variant, all_settings, check_shared, make_variant
from selearn.learners.settings import SETreeSettings
from selearn.limits import MAX_KEPT_PREDICTIONS, MAX_TRIALS, check_limit
from selearn.problems.population import Problem
from selearn.problems.targets import Target

Item = TypeVar("Item")

# A cell's trial for a seed and a fold is the plan's trial number `first + (seed * folds + fold) * stride`.
CELL = np.dtype([("key", "i8"), ("group", "i4"), ("first", "i8"), ("stride", "i8"), ("folds", "i4")])
_FEWER = "Use fewer seeds, or sweep fewer values."


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    sweep: Sweep
    groups: list[Group]
    starts: list[int]  # each group's first trial, and then the number of trials
    cells: np.ndarray  # of CELL
    cell_at: np.ndarray  # point x learner
    version: str  # of the code, which is part of every cell's key

    @property
    def n_trials(self) -> int:
        return self.starts[-1]

    @property
    def remarks(self) -> list[str]:
        remarks = (getattr(group.problem, "remarks", ()) for group in self.groups)
        return list(dict.fromkeys(remark for some in remarks for remark in some))

    def trials_of(self, cell: int) -> np.ndarray:
        _, _, first, stride, folds = self.cells[cell].tolist()
        return first + np.arange(self.config.seeds * folds) * stride

    def rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The point, learner and trial of each row of the results: by point, seed, fold and learner."""
        n_points, n_learners = self.cell_at.shape
        turns = self.config.seeds * self.cells["folds"][self.cell_at[:, 0]].astype(np.int64)
        points = np.repeat(np.arange(n_points, dtype=np.int32), turns)
        turn = np.arange(len(points)) - np.repeat(turns.cumsum() - turns, turns)
        cells = self.cell_at[points]
        trials = self.cells["first"][cells] + turn[:, None] * self.cells["stride"][cells]
        learners = np.tile(np.arange(n_learners, dtype=np.int32), len(points))
        return np.repeat(points, n_learners), learners, trials.ravel()


def make_plan(config: Config, folder: Path) -> Plan:
    """Paths in the config are relative to `folder`."""
    sweep = Sweep(config)
    check_limit("Trials", sweep.n_points * config.seeds * len(config.all_learners), MAX_TRIALS, _FEWER)
    check_cases(config, sweep)
    problems, _ = sweep.part(("problem",))
    splits, split_at = sweep.part(("train_fraction",), ("folds",))
    noises, noise_at = sweep.part(("noise",), ("noise_kind",), ("noisy_test",), ("class_noise",))
    sources = [check_problem(values["problem"]) for values in problems]
    # The problem's axes come first and the split's next, so each pair has one stretch of points.
    stretch = sweep.n_points // (len(sources) * len(splits))
    generated = Counter(isinstance(source, Target) for source in sources)
    folds = sum(count * make_split(each, flag).folds for flag, count in generated.items() for each in splits)
    check_limit("Trials", folds * stretch * config.seeds * len(config.all_learners), MAX_TRIALS, _FEWER)
    learners = {flag: _variants(config, sweep, flag) for flag in generated}

    builder = _Builder(config, sweep)
    for at, source in enumerate(sources):
        variants, variant_at = learners[isinstance(source, Target)]
        problem = load_problem(source, folder, {variant.encoding for variant in variants})
        population = problem.population(0)
        _check_columns(problem, population.schema.names, variants)
        own_noises, own_at = _distinct(
            (make_noise(values, population.schema) for values in noises), lambda n: n
        )
        for start in range(at * len(splits) * stretch, (at + 1) * len(splits) * stretch, stretch):
            points = slice(start, start + stretch)
            split = make_split(splits[split_at[start]], problem.generated)
            check_split(split, len(population.labels), variants)
            group = Group(problem, split, own_noises, variants, config.seeds, config.bias_variance)
            places = own_at[noise_at[points], None] * len(variants) + variant_at[points]
            builder.add(group, points, places, len(population.labels))
    return builder.plan()


class _Builder:
    def __init__(self, config: Config, sweep: Sweep) -> None:
        self.config, self.sweep = config, sweep
        self.version = code_version()
        self.groups: list[Group] = []
        self.starts = [0]
        self.cells: list[tuple[int, int, int, int, int]] = []
        self.cell_at = np.empty((sweep.n_points, len(config.all_learners)), dtype=np.int32)
        self.first_cells: dict[str, int] = {}
        self.n_predictions = 0

    def add(self, group: Group, points: slice, places: np.ndarray, population_size: int) -> None:
        """`places` gives, for each of these points and each learner, a cell among the group's."""
        identity = f"{self.version} {group.problem.identity} {group.split} {group.bias_variance}"
        if identity not in self.first_cells:
            self.first_cells[identity] = len(self.cells)
            noises = [f"{identity} {noise}" for noise in group.noises]
            keys = [_key(f"{noise} {variant.identity}") for noise in noises for variant in group.variants]
            for first, key in enumerate(keys, self.starts[-1]):
                self.cells.append((key, len(self.groups), first, len(keys), group.split.folds))
            self.groups.append(group)
            self.starts.append(self.starts[-1] + prod(group.shape))
            self.n_predictions += prod(group.shape) * population_size * group.bias_variance
            check_limit(
                "bias_variance: predictions to keep", self.n_predictions, MAX_KEPT_PREDICTIONS, _FEWER
            )
        self.cell_at[points] = self.first_cells[identity] + places

    def plan(self) -> Plan:
        cells = np.array(self.cells, CELL)
        return Plan(self.config, self.sweep, self.groups, self.starts, cells, self.cell_at, self.version)


def _variants(config: Config, sweep: Sweep, generated: bool) -> tuple[list[Variant], np.ndarray]:
    """The distinct variants, and which of them each learner is at each point."""
    made: list[Variant] = []
    columns = []
    for name in config.all_learners:
        choices, choice_at = sweep.part(("settings",), ("learners", name))
        columns.append(len(made) + choice_at)
        made += [make_variant(name, each["learners"][name], each["settings"], generated) for each in choices]
    variants, variant_at = _distinct(made, lambda variant: variant.identity)
    check_shared(config.settings, variants)
    return variants, variant_at[np.column_stack(columns)]


def _check_columns(problem: Problem, names: list[str], variants: list[Variant]) -> None:
    """Try the settings that depend on a problem's columns and classes."""
    for variant in variants:
        for settings in all_settings(variant):
            wanted = getattr(settings, "max_features", None)
            if isinstance(wanted, int) and wanted > len(names):
                raise InputError(f"max_features: {wanted} is more than the {len(names)} columns. Lower it.")
            if not isinstance(settings, SETreeSettings):
                continue
            if settings.knowledge:
                from selearn.learners.knowledge import check_knowledge

                population = problem.population(0, variant.encoding)
                check_knowledge(settings, population.take(np.arange(min(len(population.labels), 2**16))))
            if unknown := [name for name in settings.attribute_weights or () if name not in names]:
                fix = suggest(unknown[0], names)
                raise InputError(f"attribute_weights: the problem has no column {unknown[0]!r}. {fix}")


def _distinct(items: Iterable[Item], key: Callable[[Item], Hashable]) -> tuple[list[Item], np.ndarray]:
    """The items without repeats, and the place of each among those."""
    found: dict[Hashable, tuple[int, Item]] = {}
    places = [found.setdefault(key(item), (len(found), item))[0] for item in items]
    return [item for _, item in found.values()], np.array(places)


def _key(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="backslashreplace")).digest()[:8], signed=True)
