"""Fitting one learner to a user's table, and measuring it on rows that it never saw."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, cast

import numpy as np

from selearn.analysis.performance import Method
from selearn.api.evaluate import HeldOut, Scores, read_held_out, score
from selearn.api.fit_files import FitFiles
from selearn.api.fit_settings import (
    asks_for_card,
    card_rules,
    checked_settings,
    monotonic_constraints,
    setting_values,
)
from selearn.api.fitted import Fitted
from selearn.api.folds import cases_to_split, plan_folds
from selearn.api.given_model import FilePath, model_file_of, paths_among, with_target
from selearn.api.threshold import Decision
from selearn.api.validation import class_shares, fit_and_validate
from selearn.data.fingerprint import UNRECORDED, Overlap, fingerprint, overlap
from selearn.data.groups import group_remarks, row_groups
from selearn.data.leakage import leakage_remarks
from selearn.data.reading import Reading, ReadOptions, read_frame, read_table
from selearn.data.table import Table, TableSize
from selearn.data.weights import in_observations
from selearn.errors import InputError
from selearn.experiment.execution.progress import progress_bar
from selearn.learners.positive_class import positive_class
from selearn.learners.registry import make_settings, models_noise
from selearn.models.operating_point import OperatingPoint
from selearn.models.storage.model_file import ModelFile

_FOLDS = 5
_COUNTS_NOTE = "The weights are taken as counts of {:,} observations, which are shared among the folds."
_KNOWN_GROUPS_NOTE = "In the split by time, however, a group's earlier rows may train for its later ones."


def fit(
    data: Any,
    target: Any,
    out: FilePath | None = None,
    *,
    learner: str = "se_tree_cv",
    set: Mapping[str, Any] | Iterable[str] = (),
    max_rules: int | None = None,
    max_conditions: int | None = None,
    min_support: float | None = None,
    monotonic: Mapping[str, Any] | None = None,
    from_card: Any = None,
    label_noise: Any = None,
    positive: Any = None,
    threshold: float | None = None,
    miss_cost: float | None = None,
    folds: int | None = None,
    test: Any = None,
    known_groups: bool = False,
    seed: int = 0,
    suspects: FilePath | None = None,
    report: FilePath | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    progress: bool = False,
    on_read: Callable[[Reading], None] | None = None,
    **options: Any,
) -> Fitted:
    """Learn from a file or data frame, and save the model if `out` is given. See docs/tables.md.

    target: the class column; or, beside a data frame, the labels themselves.
    set: the learner's settings, as {"max_depth": 3} or ["max_depth=3"].
    monotonic: by column, "up" or "down": how the positive class's probability may change as it grows.
    threshold, miss_cost: the operating point of a model of two classes; by default that of `from_card`.
    folds: of the validation, or 0 for none. By default 5, unless `test` makes them needless.
    test: a labelled file or data frame to score the model on.
    suspects, report: a CSV file of the rows with doubtful labels, and an HTML page.
    overwrite: replace files even if selearn did not write them.
    `options` are those of `read_table`. With `time`, each fold is tested on later rows than it learns from.
    """
    decision, read_options = Decision(positive, threshold, miss_cost), ReadOptions(**options)
    card = None if from_card is None else model_file_of(from_card)
    named = {
        "max_rules": max_rules,
        "max_conditions": max_conditions,
        "min_support": min_support,
        "monotonic_cst": {} if monotonic else None,  # filled in once the positive class is known
        "start_rules": card and card_rules(card),
        "label_noise": label_noise,
    }
    values = setting_values(learner, named, set, seed)
    settings = checked_settings(learner, values, named)
    by_time = read_options.time is not None
    folds = _fold_count(folds, by_time, known_groups, bool(suspects), test is not None and not report)
    files = FitFiles([out, suspects, report], paths_among(data, test, from_card), overwrite)

    data, target = with_target(data, target)
    reading = (read_table if isinstance(data, str | PathLike) else read_frame)(data, target, **options)
    table, groups = _encoded(reading, getattr(settings, "categorical_features", None))
    if table.trusted is not None and not (suspects or models_noise(settings, table)):
        raise InputError(
            f"`trusted` is for the learner se_tree_cv, or for `suspects`. {learner} has no use for it."
        )
    reading.report.notes += [_KNOWN_GROUPS_NOTE] * known_groups
    classes = table.schema.classes
    shares = class_shares(table.labels, table.weights, len(classes))
    if positive is None and (inherited := values.get("positive", _positive_of(card))) is not None:
        decision = Decision(inherited, threshold, miss_cost)
    label = decision.positive_class(classes, positive_class(table))
    point = decision.operating_point(label, _point_of(card, classes, label))
    if label is not None and asks_for_card(values):  # so that every fold takes the same
        values["positive"] = classes[label]
    if monotonic:
        values["monotonic_cst"] = monotonic_constraints(monotonic, table.schema, label)
    rows = in_observations(table)
    size = cast(TableSize, rows.size)
    if folds and not by_time and (cases := cases_to_split(rows)) is not None:
        if suspects:
            raise InputError("`suspects` needs a row for each observation, but this is a table of counts.")
        rows, groups = cases, row_groups(cases)
        reading.report.notes.append(_COUNTS_NOTE.format(size.observations))
    plan = plan_folds(rows, None if known_groups else groups, reading.times, folds, seed) if folds else None
    if plan is None and suspects:
        raise InputError("`folds`: one row is too few to hold any out. Pass `folds=0`, without `suspects`.")
    held_out = None if test is None else _read_test(test, reading, table, read_options)
    if on_read is not None:
        on_read(reading)

    is_alone = plan is None and getattr(settings, "n_jobs", 1) is None  # otherwise folds keep the cores busy
    settings = make_settings(learner, values | ({"n_jobs": jobs or -1} if is_alone else {}))
    has_start_rules = card is not None or bool(values.get("start_rules"))
    is_reviewed = not by_time and bool(suspects or models_noise(settings, table))
    n_fits = 1 if plan is None else int(plan.of_rows.max()) + 2
    with progress_bar(f"Fitting {learner}", 0, n_fits, progress) as advance:
        model, validation = fit_and_validate(
            rows,
            settings,
            plan.of_rows if plan else None,
            jobs,
            bool(suspects),
            advance,
            training_rows=plan.training_rows if plan else None,
            point=point,
            with_probabilities=is_reviewed,
            with_rules=bool(report) and not has_start_rules,  # those recur in every fold by force
        )
    inherited_rows = () if not has_start_rules else UNRECORDED if card is None else card.training_rows
    training_rows = tuple(dict.fromkeys([*inherited_rows, fingerprint(table)]))
    record = {"kind": learner, "settings": values, "table_size": size._asdict()}
    file = ModelFile(model, record, True, reading.conventions, point, label, training_rows)
    seen = _overlap_with(card, data, reading, read_options) if plan and has_start_rules else "none"
    out_of_fold = tested = review = None
    if validation is not None:
        method: Method = "time" if by_time else "folds"
        out_of_fold = Scores(
            validation.answers, classes, method, label, rows.weights, groups, miss_cost, overlap=seen
        )
    if validation is not None and validation.probabilities is not None:
        from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels

        probabilities = validation.probabilities
        if seen != "none":  # rules that were learned from these labels would vouch for them
            probabilities = out_of_fold_probabilities(rows, seed, jobs)
        review = review_labels(rows, probabilities, getattr(settings, "label_noise", None))
    if held_out is not None:
        tested = score(file, held_out, shares, label, point, miss_cost)
    fitted = Fitted(file, reading, out_of_fold, tested, review)
    files.write(fitted, data, table, validation)
    return fitted


def _fold_count(folds: int | None, by_time: bool, known_groups: bool, suspects: bool, needless: bool) -> int:
    if by_time and suspects:
        raise InputError(
            "`suspects` needs every row held out once, but `time` never tests the earliest rows."
        )
    if known_groups and not by_time:
        raise InputError("`known_groups` is for validation by `time`.")
    are_needed = suspects or by_time
    if folds is None:
        return 0 if needless and not are_needed else _FOLDS
    least = 1 if by_time else 2
    if not isinstance(folds, int | np.integer) or (folds < least and (folds or are_needed)):
        raise InputError(
            f"`folds`: got {folds}; give {least} or more{'' if are_needed else ', or 0 for none'}."
        )
    return folds


def _encoded(reading: Reading, categorical_features: Any) -> tuple[Table, np.ndarray | None]:
    """The table and its groups. The reading's report learns what was found on the way."""
    table = reading.table(categorical_features)
    for column in table.schema.columns:
        if column.categories is not None:  # perhaps by the setting
            reading.report.kinds[column.name] = "categorical"
    groups = row_groups(table)
    reading.report.notes += [*group_remarks(table, groups), *leakage_remarks(table, groups)]
    return table, groups


def _positive_of(card: ModelFile | None) -> Any:
    return None if card is None or card.positive is None else card.model.schema.classes[card.positive]


def _point_of(
    card: ModelFile | None, classes: tuple[Any, ...], positive: int | None
) -> OperatingPoint | None:
    """A card's cut-off is kept as a probability, since its totals change when the points are refitted."""
    if card is None or card.operating_point is None or positive is None:
        return None
    threshold = card.operating_point.threshold
    is_same = Decision(_positive_of(card)).positive_class(classes, None) == positive
    return OperatingPoint(positive, threshold if is_same else 1 - threshold)


def _overlap_with(card: ModelFile | None, data: Any, reading: Reading, options: ReadOptions) -> Overlap:
    """The table is read again as the card reads it, since this fit may drop or type columns otherwise."""
    if card is None or not any(card.training_rows):
        return "unknown"
    conventions = replace(card.conventions, target=reading.conventions.target)
    try:
        rows = read_held_out(data, card.model.schema, conventions, options)
    except InputError:  # such as for a column that the card's rules do not use, and this table lacks
        return "unknown"
    return overlap(card.training_rows, rows.table, rows.classes)


def _read_test(test: Any, reading: Reading, table: Table, options: ReadOptions) -> HeldOut:
    try:
        rows = read_held_out(test, table.schema, reading.conventions, options, table)
    except InputError as error:
        raise InputError(f"`test`: {error}") from None
    return rows
