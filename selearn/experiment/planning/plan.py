"""From a config to its distinct trials. Every mistake in a config is found here, before any work.

A *cell* is one problem, split, noise and learner with its settings: what a seed and a fold make a trial of.
Points of the sweep that mean the same cell, because an axis does not concern a learner, share it.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from selearn.errors import InputError, suggest
from selearn.experiment.config.schema import Config
from selearn.experiment.execution.trial import Group, code_version
from selearn.experiment.planning.learner_spec import (
    Variant,
    all_settings,
    check_shared,
    make_variant,
    shared_names,
)
from selearn.experiment.planning.problem_config import check_problem, check_split, make_noise, make_split
from selearn.experiment.planning.references import check_cases
from selearn.experiment.planning.sweep import Key, Sweep
from selearn.learners.settings import SETreeSettings
from selearn.limits import MAX_KEPT_PREDICTIONS, MAX_TRIALS, check_limit
from selearn.stages.problems.population import Problem
from selearn.stages.problems.targets import Target

Item = TypeVar("Item")

# A cell's trial for a seed and a fold is the plan's trial number `first + (seed * folds + fold) * stride`.
CELL = np.dtype([("key", "i8"), ("group", "i4"), ("first", "i8"), ("stride", "i8"), ("folds", "i4")])
_NOISE_KEYS = (("noise",), ("noise_kind",), ("noisy_test",), ("class_noise",))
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
    """Paths in the config are relative to `folder`. Limits are checked before the slow, per-point work."""
    sweep = Sweep(config)
    trials_per_fold = sweep.n_points * config.seeds * len(config.all_learners)
    check_limit("Trials", trials_per_fold, MAX_TRIALS, _FEWER)
    check_cases(config, sweep)
    _check_point(sweep.largest())  # where a value past its limit would be
    sources = [check_problem(values["problem"]) for values in sweep.part(("problem",))[0]]
    splits, split_at = sweep.part(("train_fraction",), ("folds",))
    generated = Counter(isinstance(source, Target) for source in sources)
    folds = {flag: sum(make_split(each, flag).folds for each in splits) for flag in generated}
    n_pairs, all_folds = len(sources) * len(splits), sum(folds[flag] * generated[flag] for flag in generated)
    check_limit("Trials", trials_per_fold // n_pairs * all_folds, MAX_TRIALS, _FEWER)
    populations = [source if isinstance(source, Target) else source.read(folder) for source in sources]
    if config.bias_variance:
        _check_predictions(config, sweep, sum(rows.n_rows * folds[rows.generated] for rows in populations))

    noises, noise_at = sweep.part(*_NOISE_KEYS)
    learners = {flag: _variants(config, sweep, flag) for flag in generated}
    # The problem's axes come first and the split's next, so each pair has one stretch of points.
    stretch = sweep.n_points // n_pairs
    builder = _Builder(config, sweep)
    for at, rows in enumerate(populations):
        variants, variant_at = learners[rows.generated]
        problem = rows if isinstance(rows, Target) else rows.encoded(each.encoding for each in variants)
        schema = rows.table_schema
        _check_columns(problem, schema.names, variants)
        own_noises, own_at = _distinct((make_noise(values, schema) for values in noises), lambda noise: noise)
        for start in range(at * len(splits) * stretch, (at + 1) * len(splits) * stretch, stretch):
            points = slice(start, start + stretch)
            split = make_split(splits[split_at[start]], problem.generated)
            check_split(split, rows.n_rows, variants)
            group = Group(problem, split, own_noises, variants, config.seeds, config.bias_variance)
            builder.add(group, points, own_at[noise_at[points], None] * len(variants) + variant_at[points])
    return builder.plan()


def _check_point(values: Mapping[str, Any]) -> None:
    source = check_problem(values["problem"])
    generated, shared = isinstance(source, Target), values["settings"]
    variants = [make_variant(name, own, shared, generated) for name, own in values["learners"].items()]
    if isinstance(source, Target):
        _check_columns(source, source.table_schema.names, variants)


def _check_predictions(config: Config, sweep: Sweep, n_rows: int) -> None:
    """`n_rows` is summed over every problem, split and fold."""
    n_variants = sum(sweep.count(*_learner_keys(config, name)) for name in config.all_learners)
    kept = n_rows * config.seeds * sweep.count(*_NOISE_KEYS) * n_variants
    check_limit("bias_variance: predictions to keep", kept, MAX_KEPT_PREDICTIONS, _FEWER)


class _Builder:
    def __init__(self, config: Config, sweep: Sweep) -> None:
        self.config, self.sweep = config, sweep
        self.version = code_version()
        self.groups: list[Group] = []
        self.starts = [0]
        self.cells: list[tuple[int, int, int, int, int]] = []
        self.cell_at = np.empty((sweep.n_points, len(config.all_learners)), dtype=np.int32)
        self.first_cells: dict[str, int] = {}

    def add(self, group: Group, points: slice, places: np.ndarray) -> None:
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
        self.cell_at[points] = self.first_cells[identity] + places

    def plan(self) -> Plan:
        cells = np.array(self.cells, CELL)
        return Plan(self.config, self.sweep, self.groups, self.starts, cells, self.cell_at, self.version)


def _learner_keys(config: Config, name: str) -> list[Key]:
    """Where the axes that concern this learner lie."""
    shared = shared_names(config.all_learners[name], config.settings)
    return [("learners", name), *(("settings", key) for key in shared)]


def _variants(config: Config, sweep: Sweep, generated: bool) -> tuple[list[Variant], np.ndarray]:
    """The distinct variants, and which of them each learner is at each point."""
    made: list[Variant] = []
    columns = []
    for name in config.all_learners:
        choices, choice_at = sweep.part(*_learner_keys(config, name))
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
                from selearn.learners.se_tree.knowledge import check_knowledge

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
