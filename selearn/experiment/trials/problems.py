"""From a config's `problem` and split keys to the things that they name."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from selearn.errors import InputError, suggest
from selearn.experiment.config.objects import NamedObject, with_objects
from selearn.experiment.config.schema import refusal
from selearn.experiment.trials.learners import LearnerSpec, all_settings
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import kind_of
from selearn.learners.settings import SETreeSettings
from selearn.stages.sources.generator import Generator
from selearn.stages.sources.population import Problem
from selearn.stages.sources.tables import LIST_OPTIONS, READ_OPTIONS, Dataset, UserTable
from selearn.stages.sources.targets import TARGETS, Target
from selearn.stages.splits import FixedSplit, Split, TimeSplit

SPLIT_KEYS = ("train_fraction", "folds", "train_size", "keep_groups", "trusted_share")
PROBLEM_KEYS = {  # beside those of each kind
    "kind": "A built-in kind of problem, or a function of your own that makes the rows, as `file.py:name`.",
    "label": "The name under which the problem appears in the results.",
    "params": "The keyword arguments of your own function.",
}
PROBLEMS: dict[str, type[BaseModel]] = {**TARGETS, "table": UserTable, "dataset": Dataset}
_KEYS = {kind: list(model.model_fields) for kind, model in PROBLEMS.items()}
_KEYS["table"] = [*_KEYS["table"][:-1], *READ_OPTIONS]
_LABEL_KEYS = ("target", "clean_target", "trusted")

Source = Target | UserTable | Dataset | Generator


def without_other_labels(values: Mapping[str, Any], written: Mapping[str, Any]) -> Mapping[str, Any]:
    """A table that sweeps its label columns drops those of the other points, which would give a class away.

    `written` is the problem with its lists. Its `drop` may name every target, and its `keep` spares one.
    """
    swept = [key for key in _LABEL_KEYS if isinstance(written.get(key), list)]
    panels = [each for each in _as_list(written.get("raters")) if isinstance(each, list)]
    if values.get("kind") != "table" or not (swept or panels):
        return values
    drop, keep = (_as_list(values.get(key)) for key in ("drop", "keep"))
    in_use = {*(str(values.get(key)) for key in _LABEL_KEYS), *map(str, _as_list(values.get("raters")))}
    listed = [*(written[key] for key in swept), *panels]
    others = [column for columns in listed for column in columns if column not in (None, *keep)]
    return {**values, "drop": [column for column in (*drop, *others) if str(column) not in in_use]}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def check_problem(values: Mapping[str, Any]) -> Source:
    kind = values.get("kind")
    own = with_objects({key: value for key, value in values.items() if key not in ("kind", "label")})
    if isinstance(kind, NamedObject) or (isinstance(kind, str) and {".", ":"} & set(kind)):
        params = own.pop("params") if isinstance(own.get("params"), dict) else {}
        return Generator(with_objects(kind), params | own)
    if (kind := str(kind)) not in PROBLEMS:
        fault = "this key is required" if values.get("kind") is None else f"there is no problem {kind!r}"
        raise InputError(f"{fault}. {suggest(kind, PROBLEMS)}", key="problem.kind")
    given = {key: value for key, value in own.items() if value is not None}
    for key, value in given.items():
        if key not in _KEYS[kind]:
            raise InputError(
                f"a {kind} problem has no such key. {suggest(key, _KEYS[kind])}", key=f"problem.{key}"
            )
        if key in LIST_OPTIONS and not isinstance(value, list):
            given[key] = [value]
    if kind == "table":
        given["options"] = {key: given.pop(key) for key in READ_OPTIONS if key in given}
    try:
        return PROBLEMS[kind].model_validate(given)  # type: ignore[return-value]
    except ValidationError as error:
        refused = refusal(error, given)
        keys = [key for key in (refused.key or "").split(".") if key not in ("", "options")]
        raise InputError(refused.reason, key=".".join(["problem", *keys])) from None


def split_kind(source: Source) -> tuple[type[Split], bool]:
    """How a problem is split, and whether that is by hold-out unless the config says otherwise."""
    if isinstance(source, UserTable) and source.has_test_set:
        return FixedSplit, True
    if isinstance(source, UserTable) and source.options.time is not None:
        return TimeSplit, False
    return Split, isinstance(source, Target)


def make_split(values: Mapping[str, Any], kind: type[Split], holds_out: bool) -> Split:
    share, folds, size, keep_groups, trusted_share = (values[key] for key in SPLIT_KEYS)
    if kind is FixedSplit:  # every row may train, so a share of them is a size
        if share is not None and size is not None:
            raise InputError("train_fraction and train_size: with a test file they mean the same. Give one.")
        return FixedSplit(train_size=size or share, keep_groups=keep_groups, trusted_share=trusted_share)
    if share is None and folds is None:
        share, folds = (0.25, None) if holds_out else (None, 5)
    return kind(share, folds or 1, size, keep_groups, trusted_share)


def fit_split(split: Split, problem: Problem, learners: list[LearnerSpec]) -> Split:
    """Refuse a split that leaves too few rows. Return its one spelling, so that equal trials run once."""
    n_rows, population = problem.n_rows, problem.fixed
    if (share := split.train_fraction) is not None and not 0 < round(share * n_rows) < n_rows:
        raise InputError(
            f"{share} of {n_rows:,} rows leaves none to train or to test on.", key="train_fraction"
        )
    if split.folds > n_rows:
        raise InputError(f"{split.folds} is more than the {n_rows:,} rows. Lower it.", key="folds")
    if population is not None:
        fewest = split.check(population)
        if population.has_truth is not None or population.table.votes is not None:
            fewest = split.check_gaps(population)
    else:
        fewest = n_rows - ceil(n_rows / split.folds) if share is None else round(share * n_rows)
    if (size := split.train_size) is not None:
        if size > fewest:
            raise InputError(
                f"{size:,} is more than the {fewest:,} training rows. Lower it.", key="train_size"
            )
        fewest = size if isinstance(size, int) else max(1, round(size * fewest))
    has_marks = split.trusted_share is not None or (population and population.table.trusted is not None)
    if not has_marks and any("trusted" in learner.all_given for learner in learners):
        raise InputError(
            "a learner or filter is given `trusted`, but no row is. Set this to a share such as 0.1, "
            "or name the table's `trusted` column.",
            key="trusted_share",
        )
    split = replace(split, trusted_share=split.trusted_share or None)
    for learner in learners:
        wanted = getattr(learner.settings, "max_samples", None)
        if isinstance(wanted, int) and wanted > fewest:
            raise InputError(
                f"{wanted} is more than the {fewest:,} training rows. Lower it.", key="max_samples"
            )
    return (
        split
        if population is not None and population.table.groups is not None
        else replace(split, keep_groups=True)
    )


def check_learners(problem: Problem, learners: list[LearnerSpec]) -> None:
    """Try the settings that depend on a problem's columns, classes and weights."""
    names = problem.table_schema.names
    is_weighted = problem.fixed is not None and problem.fixed.weights is not None
    for learner in learners:
        for settings in all_settings(learner):
            if is_weighted and not LEARNERS[kind_of(settings)].takes_weights:
                raise InputError(
                    f"{kind_of(settings)} cannot use weights. Take that learner out, "
                    "or put the column under `drop`.",
                    key="problem.weight",
                )
            wanted = getattr(settings, "max_features", None)
            if isinstance(wanted, int) and wanted > len(names):
                raise InputError(
                    f"{wanted} is more than the {len(names)} columns. Lower it.", key="max_features"
                )
            if isinstance(settings, SETreeSettings):
                _check_se_tree(settings, problem, learner)


def _check_se_tree(settings: SETreeSettings, problem: Problem, learner: LearnerSpec) -> None:
    names = problem.table_schema.names
    if settings.knowledge:
        from selearn.learners.se_tree.knowledge import check_knowledge

        population = problem.population(0)
        sample = population.take(np.arange(min(len(population.labels), 2**16)))
        check_knowledge(settings, population.recode(sample, learner.encoding))
    if unknown := [name for name in settings.attribute_weights or () if name not in names]:
        fix = suggest(unknown[0], names)
        raise InputError(f"the problem has no column {unknown[0]!r}. {fix}", key="attribute_weights")
