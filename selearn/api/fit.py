"""Fitting one learner to a user's table, with a cross-validated estimate of its error."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from selearn.api.outputs import OVERWRITE, check_outputs, output_stream
from selearn.api.validation import Validation, fit_and_validate
from selearn.data.files import check_replaceable
from selearn.data.groups import group_remarks, row_groups, stratified_folds
from selearn.data.leakage import leakage_remarks
from selearn.data.reading import Reading, read_table
from selearn.errors import InputError, suggest
from selearn.experiment.config.text import parse_overrides, with_overrides
from selearn.experiment.execution.progress import progress_bar
from selearn.learners.registry import LEARNERS, make_settings, setting_names
from selearn.models.base import Model
from selearn.models.storage.model_file import is_model_file, save_model
from selearn.stages.streams import Stream

FilePath = str | PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    learner: str
    model: Model
    reading: Reading
    labels: np.ndarray  # positions in the model's classes
    validation: Validation | None


def fit(
    data: FilePath,
    target: str | int,
    out: FilePath,
    *,
    learner: str = "se_tree_cv",
    max_rules: int | None = None,
    set: Mapping[str, Any] | Iterable[str] = (),
    folds: int = 5,
    seed: int = 0,
    suspects: FilePath | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: bool = True,
    on_read: Callable[[Reading], None] | None = None,
    **options: Any,
) -> Fitted:
    """Learn from the table `data`, and save the model as `out`.

    set: the learner's settings, as {"max_depth": 3} or ["max_depth=3"].
    folds: of the cross-validation; 0 for none.
    suspects: a CSV file for the rows, ranked by the doubt in their labels.
    overwrite: replace `out` and `suspects` even if selearn did not write them.
    `options` are those of `read_table`.
    """
    path, suspects_path = Path(data), None if suspects is None else Path(suspects)
    values = _setting_values(learner, max_rules, set, seed)
    try:
        settings = make_settings(learner, values)
    except InputError as error:
        raise InputError(f"--set {error}") from None
    if folds < 0 or folds == 1 or (suspects and not folds):
        raise InputError(f"--folds: got {folds}; give 2 or more{'' if suspects else ', or 0 for none'}.")
    check_outputs({"--out": Path(out), "--suspects": suspects_path}, [path])
    if not overwrite:
        check_replaceable(Path(out), is_model_file, "model file", OVERWRITE)

    reading = read_table(path, target, **options)
    if suspects_path is not None and not overwrite:
        from selearn.api.suspects import is_suspects_file

        check_replaceable(suspects_path, partial(is_suspects_file, reading), "list of suspects", OVERWRITE)
    table = reading.table(getattr(settings, "categorical_features", None))
    for column in table.schema.columns:
        if column.categories is not None:  # perhaps by the setting
            reading.report.kinds[column.name] = "categorical"
    groups = row_groups(table)
    reading.report.notes += [*group_remarks(table, groups), *leakage_remarks(table, groups)]
    n_groups = len(table) if groups is None else int(groups.max()) + 1
    if n_groups == 1 and folds and (suspects or groups is not None):
        rows = "one row is" if groups is None else "all rows are in one group, which is"
        raise InputError(f"--folds: {rows} too few to hold any out. Pass --folds 0, without --suspects.")
    if on_read is not None:
        on_read(reading)
    folds = min(folds, n_groups) if n_groups > 1 else 0
    fold_of = stratified_folds(
        table.labels, max(folds, 1), Stream.SPLIT.of(seed).permutation(len(table)), groups
    )
    if not folds and getattr(settings, "n_jobs", 1) is None:  # otherwise the folds keep the cores busy
        settings = make_settings(learner, values | {"n_jobs": jobs or -1})
    with progress_bar(f"Fitting {learner}", 0, folds + 1, progress) as advance:
        model, validation = fit_and_validate(
            table, settings, fold_of if folds else None, jobs, bool(suspects), advance
        )
    description = {"kind": learner, "settings": values}
    save_model(model, out, learner=description, conventions=reading.conventions, overwrite=overwrite)
    if suspects_path is not None and validation is not None:
        from selearn.api.suspects import write_suspects

        with output_stream(suspects_path) as stream:
            write_suspects(stream, reading, table, validation)
    return Fitted(learner, model, reading, table.labels, validation)


def _setting_values(
    learner: str, max_rules: int | None, overrides: Mapping[str, Any] | Iterable[str], seed: int
) -> dict[str, Any]:
    if learner not in LEARNERS:
        raise InputError(f"--learner: there is no learner {learner!r}. {suggest(learner, LEARNERS)}")
    names = setting_names(learner)
    values: dict[str, Any] = {"random_state": seed} if "random_state" in names else {}
    if max_rules is not None:
        if "max_rules" not in names:
            raise InputError(f"--max-rules is for the learner se_tree_cv, not for {learner}.")
        values["max_rules"] = max_rules
    return with_overrides(values, parse_overrides(overrides))
