"""From a config to its plan. Every mistake in a config is found here, before any work."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from selearn.errors import InputError
from selearn.experiment.config.claims import check_measures
from selearn.experiment.config.objects import with_objects
from selearn.experiment.config.schema import Config
from selearn.experiment.planning.origins import find_origins
from selearn.experiment.planning.plan import CELL, Plan
from selearn.experiment.planning.sweep import Key, Sweep, check_cases
from selearn.experiment.trials.learners import LearnerSpec, check_shared, make_learner, shared_names
from selearn.experiment.trials.predictions import Keep, checksum
from selearn.experiment.trials.problems import (
    SPLIT_KEYS,
    Source,
    check_learners,
    check_problem,
    fit_split,
    make_split,
    split_kind,
    without_other_labels,
)
from selearn.experiment.trials.trial import Group, code_version, find_parts
from selearn.limits import MAX_CELLS, MAX_KEPT_PREDICTIONS, MAX_TRIALS, check_limit
from selearn.stages.metrics import Metrics, make_metrics, merge_columns
from selearn.stages.noise.spec import (
    CELL_KINDS,
    NO_NOISE,
    RATERS,
    Noise,
    check_noise,
    kind_of_noise,
    make_noise,
)
from selearn.stages.sources.population import Problem
from selearn.stages.sources.tables import Needs, UserTable
from selearn.stages.sources.targets import Target
from selearn.stages.splits import FixedSplit, Split

Stage = TypeVar("Stage", Noise, LearnerSpec)

_NOISE_KEYS = (("noise",), ("noise_kind",), ("noisy_test",), ("class_noise",))
_MOST_PROBABILITIES = 100_000_000  # of one trial; SQLite holds a gigabyte in one value
_FEWER = "Use fewer seeds, or sweep fewer values."


def make_plan(config: Config, folder: Path, typed: Collection[str] = ()) -> Plan:
    """Limits are checked before the slow, per-point work.

    Paths in the config are relative to `folder`, but for the problem's keys that were `typed` with --set.
    """
    sweep = Sweep(config)
    trials_per_fold = sweep.n_points * config.seeds * len(config.all_learners)
    check_limit("Trials", trials_per_fold, MAX_TRIALS, _FEWER)
    check_cases(config, sweep)
    _check_point(sweep.largest(), folder)  # where a value past its limit would be
    _check_noise_keys(config)
    sources = [
        check_problem(without_other_labels(values["problem"], written))
        for values, written in zip(sweep.part(("problem",))[0], sweep.written_problems(), strict=True)
    ]
    split_values, split_at = sweep.part(*zip(SPLIT_KEYS))
    kinds = Counter(map(split_kind, sources))
    if config.folds is not None and all(kind is FixedSplit for kind, _ in kinds):
        raise InputError(
            "the problem has a test set of its own, and so no folds. Set folds to null.", key="folds"
        )
    splits = {kind: [make_split(values, *kind) for values in split_values] for kind in kinds}
    folds = {kind: sum(split.folds for split in splits[kind]) for kind in kinds}
    # The problem's axes come first and the split's next, so each pair has one stretch of points.
    n_pairs = len(sources) * len(split_values)
    all_folds = sum(folds[kind] * count for kind, count in kinds.items())
    check_limit("Trials", trials_per_fold // n_pairs * all_folds, MAX_TRIALS, _FEWER)

    flags = {isinstance(source, Target) for source in sources}
    learners = {generated: _learners(config, sweep, generated, folder) for generated in flags}
    encodings = {learner.encoding for specs, _ in learners.values() for learner in specs}
    needs = Needs(encodings, any(values["keep_groups"] for values in split_values), folder, typed)
    problems: list[Problem] = [
        source if isinstance(source, Target) else source.read(needs) for source in sources
    ]
    builder = _Builder(config, sweep, folder, _metric_specs(config, problems))
    if builder.keep:
        _check_predictions(config, sweep, problems, [folds[split_kind(source)] for source in sources])
    stretch = sweep.n_points // n_pairs
    for at, (source, problem) in enumerate(zip(sources, problems, strict=True)):
        starts = range(at * len(split_values) * stretch, (at + 1) * len(split_values) * stretch, stretch)
        own = {start: splits[split_kind(source)][split_at[start]] for start in starts}
        builder.add_problem(problem, own, stretch, *learners[isinstance(source, Target)])
    return builder.plan(sources, needs)


class _Builder:
    def __init__(self, config: Config, sweep: Sweep, folder: Path, metric_specs: list[Any]) -> None:
        self.config, self.sweep, self.folder, self.metric_specs = config, sweep, folder, metric_specs
        self.version = code_version()
        self.keep = Keep.EVERYTHING if config.keep_predictions else Keep(config.bias_variance)
        self.groups: list[Group] = []
        self.starts = [0]
        self.cells: list[tuple[Any, ...]] = []
        self.cell_at = np.empty((sweep.n_points, len(config.all_learners)), dtype=np.int32)
        self.first_cells: dict[str, int] = {}
        self.metrics: dict[tuple[str, bool], Metrics] = {}
        self.remarks: list[str] = []
        self.noise_values, self.noise_at = sweep.part(*_NOISE_KEYS)

    def add_problem(
        self,
        problem: Problem,
        splits: Mapping[int, Split],
        stretch: int,
        learners: list[LearnerSpec],
        learner_at: np.ndarray,
    ) -> None:
        """`splits` is by the first of the `stretch` points that have this problem and that split."""
        config = self.config
        if problem.n_rows:
            check_learners(problem, learners)
            splits = {start: fit_split(split, problem, learners) for start, split in splits.items()}
            noises, noise_at = _distinct(self._noise(values, problem) for values in self.noise_values)
        else:  # its generator fails, which each of its trials will report
            noises, noise_at = [NO_NOISE], np.zeros(len(self.noise_values), dtype=int)
        metrics = self._metrics(problem)
        metrics.check_noise_free(any(noise.is_clean for noise in noises))
        self.remarks += [*problem.remarks, *metrics.remarks, *_unweighted_remarks(problem, learners)]
        for start, split in splits.items():
            self.remarks += split.remarks(problem.fixed) if problem.fixed else []
            points = slice(start, start + stretch)
            group = Group(
                problem, split, noises, learners, metrics, config.seeds, config.bias_variance, self.keep
            )
            places = noise_at[self.noise_at[points], None] * len(learners) + learner_at[points]
            self.cell_at[points] = self._first_cell(group) + places

    def plan(self, sources: list[Source], needs: Needs) -> Plan:
        columns = merge_columns(self.metrics.values())
        if all(group.problem.n_rows for group in self.groups):
            check_measures(self.config.claims, columns)
        check_limit("metrics: values in the results", self.starts[-1] * len(columns), MAX_CELLS, _FEWER)
        self.sweep.rename_axes({column.name for column in columns})
        parts = find_parts(self.groups)
        self.remarks += [
            f"selearn cannot tell when the {part.role} {part.name} changes, so its trials are never reused."
            for part in parts
            if part.identity is None
        ]
        self.remarks += [
            f"{file} has changed since your program imported it. The run uses it as it was then; "
            "for the edit to count, reload it with importlib.reload and make its objects anew."
            for part in parts
            for file in part.edited_files
        ]
        return Plan(
            config=self.config,
            sweep=self.sweep,
            groups=self.groups,
            starts=self.starts,
            cells=np.array(self.cells, CELL),
            cell_at=self.cell_at,
            metric_columns=columns,
            version=self.version,
            inputs=_inputs(sources, needs),
            remarks=list(dict.fromkeys(self.remarks)),
            packages=dict(sorted({pair for part in parts for pair in part.packages.items()})),
            origins=find_origins(self.config, sources, needs, parts),
        )

    def _noise(self, values: Mapping[str, Any], problem: Problem) -> Noise:
        own = {key: with_objects(values[key]) for (key,) in _NOISE_KEYS}
        own["transition"] = self.config.transition
        class_counts = None if problem.fixed is None else problem.fixed.table.class_counts
        noise = make_noise(own, problem.table_schema, self.folder, class_counts)
        if _has_raters(problem) and not noise.is_clean and noise.name not in CELL_KINDS:
            raise InputError(
                f"{noise.name} noise needs one label for each row, but a table has its own raters. "
                f"Set `noise` to 0, or choose one of {', '.join(CELL_KINDS)}.",
                key="noise_kind",
            )
        return noise

    def _metrics(self, problem: Problem) -> Metrics:
        weighted = problem.fixed is not None and problem.fixed.tested.weights is not None
        if (key := (repr(problem.classes), weighted)) not in self.metrics:
            specs = with_objects(self.metric_specs) if problem.n_rows else []
            self.metrics[key] = make_metrics(specs, problem.classes, self.folder, weighted=weighted)
        return self.metrics[key]

    def _first_cell(self, group: Group) -> int:
        """Add the group, unless an equal one is there."""
        problem, split = group.problem, group.split
        is_known = problem.identity is not None and group.metrics.identity is not None
        row_groups = None if problem.fixed is None else split.groups_of(problem.fixed)
        together = None if row_groups is None else checksum(row_groups.astype("<i8").tobytes())
        rows = problem.identity if is_known else uuid4()
        identity = f"{self.version} {rows} {replace(split, keep_groups=True)} {together} {group.same_problem}"
        if identity not in self.first_cells:
            self.first_cells[identity] = len(self.cells)
            pairs = [
                (noise.identity, learner.identity) for noise in group.noises for learner in group.learners
            ]
            for first, pair in enumerate(pairs, self.starts[-1]):
                text = f"{identity} {pair[0] or uuid4()} {pair[1] or uuid4()}"
                key = checksum(text.encode(errors="backslashreplace"))
                is_reusable = is_known and None not in pair
                self.cells.append((key, len(self.groups), first, len(pairs), split.folds, is_reusable))
            self.groups.append(group)
            self.starts.append(self.starts[-1] + prod(group.shape))
        return self.first_cells[identity]


def _check_point(values: Mapping[str, Any], folder: Path) -> None:
    source = check_problem(values["problem"])
    built_in = {name: own for name, own in values["learners"].items() if own.get("estimator") is None}
    generated, shared = isinstance(source, Target), values["settings"]
    learners = [make_learner(name, own, shared, generated, folder) for name, own in built_in.items()]
    if isinstance(source, Target):
        check_learners(source, learners)


def _has_raters(problem: Problem) -> bool:
    return problem.fixed is not None and problem.fixed.table.votes is not None


def _metric_specs(config: Config, problems: list[Problem]) -> list[Any]:
    """A study of raters always shows how many of the combined labels are wrong."""
    kinds = config.noise_kind if isinstance(config.noise_kind, list) else [config.noise_kind]
    named = [
        kind for each in map(kind_of_noise, kinds) for kind in (each if isinstance(each, list) else [each])
    ]
    if RATERS in named or any(map(_has_raters, problems)):
        return [*(config.metrics or ["error"]), "label_error"]
    for name, own in config.learners.items():
        if own.get("combine") is not None:
            raise InputError(
                "no problem has raters, so there are no votes to combine. "
                "Give a table's `raters`, or set `noise_kind: raters`.",
                key=f"learners.{name}.combine",
            )
    return config.metrics


def _check_noise_keys(config: Config) -> None:
    kinds, in_test = (
        each if isinstance(each, list) else [each] for each in (config.noise_kind, config.noisy_test)
    )
    check_noise(with_objects(kinds), any(in_test), config.transition)


def _check_predictions(config: Config, sweep: Sweep, problems: list[Problem], folds: list[int]) -> None:
    """`folds` is each problem's number of folds, summed over its splits."""
    n_learners = sum(sweep.count(*_learner_keys(config, name)) for name in config.all_learners)
    n_rows = [len(each.fixed.tested.labels) if each.fixed else each.n_rows for each in problems]
    kept = int(np.dot(n_rows, folds)) * config.seeds * sweep.count(*_NOISE_KEYS) * n_learners
    key = "keep_predictions" if config.keep_predictions else "bias_variance"
    check_limit(f"{key}: predictions to keep", kept, MAX_KEPT_PREDICTIONS, _FEWER)
    if config.keep_predictions:
        largest = max(count * len(each.classes) for count, each in zip(n_rows, problems, strict=True))
        check_limit(f"{key}: rows times classes", largest, _MOST_PROBABILITIES, "Use a sample of the rows.")


def _unweighted_remarks(problem: Problem, learners: list[LearnerSpec]) -> list[str]:
    if problem.fixed is None or problem.fixed.weights is None:
        return []
    unweighted = [each.kind for each in learners if each.estimator and not each.estimator.takes_weights]
    return [f"{name} takes no sample_weight, so it is fitted without the weights." for name in unweighted]


def _inputs(sources: list[Source], needs: Needs) -> list[Path]:
    return [path for each in sources if isinstance(each, UserTable) for path in each.files(needs).values()]


def _learner_keys(config: Config, name: str) -> list[Key]:
    """Where the axes that concern this learner lie."""
    shared = shared_names(config.all_learners[name], config.settings)
    return [("learners", name), *(("settings", key) for key in shared)]


def _learners(
    config: Config, sweep: Sweep, generated: bool, folder: Path
) -> tuple[list[LearnerSpec], np.ndarray]:
    """The distinct specs, and which of them each learner is at each point."""
    made: list[LearnerSpec] = []
    columns = []
    for name in config.all_learners:
        choices, choice_at = sweep.part(*_learner_keys(config, name))
        columns.append(len(made) + choice_at)
        made += [
            make_learner(name, each["learners"][name], each["settings"], generated, folder)
            for each in choices
        ]
    learners, learner_at = _distinct(made)
    check_shared(config.settings, learners)
    return learners, learner_at[np.column_stack(columns)]


def _distinct(stages: Iterable[Stage]) -> tuple[list[Stage], np.ndarray]:
    """The stages without repeats, and the place of each among those. One without an identity is no repeat."""
    found: dict[object, tuple[int, Stage]] = {}
    places = [found.setdefault(each.identity or object(), (len(found), each))[0] for each in stages]
    return [each for _, each in found.values()], np.array(places)
