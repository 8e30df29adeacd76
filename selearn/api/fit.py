"""Fitting one learner to a user's table, and measuring it on rows that it never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from selearn.api.arguments import chosen_point, chosen_positive, model_file_of, read_apart, with_target
from selearn.api.evaluate import Scores, score
from selearn.api.fitted import FitFiles, Fitted
from selearn.api.options import Decision, FitOptions
from selearn.api.validation import (
    Extras,
    Validation,
    cases_to_split,
    class_shares,
    deal_folds,
    fit_and_validate,
    fold_count,
)
from selearn.data.fingerprint import UNRECORDED, Overlap, fingerprint, overlap
from selearn.data.groups import group_remarks, row_groups
from selearn.data.leakage import leakage_remarks, refuse_combined_table
from selearn.data.reading import Reading, ReadOptions
from selearn.data.reading.held_out import HeldOut, read_held_out
from selearn.data.schema import Schema
from selearn.data.table import Table, TableSize
from selearn.data.weights import in_observations
from selearn.errors import InputError, option, suggest
from selearn.experiment.config.text import parse_overrides, with_overrides
from selearn.experiment.execution.terminal import progress_bar
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import make_settings, models_noise, setting_names
from selearn.learners.positive_class import positive_class
from selearn.learners.settings import Settings
from selearn.models.base import Model
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.model_file import ModelFile
from selearn.options import FilePath, takes
from selearn.stages.splits import Folds

if TYPE_CHECKING:
    from selearn.learners.label_noise.review import LabelReview

_OPTION_KEYS = {"monotonic_cst": "monotonic", "start_rules": "from_card"}  # of the settings named otherwise
_DIRECTIONS = {"up": 1, "down": -1, 1: 1, -1: -1}
_COUNTS_NOTE = "The weights are taken as counts of {:,} observations, which are shared among the folds."
_UNWEIGHTED_NOTE = "The model learns with the weights, but the audit's counts and error take each row once."
_KNOWN_GROUPS_NOTE = "In the split by time, however, a group's earlier rows may train for its later ones."


@dataclass(frozen=True)
class _Learner:
    kind: str
    values: dict[str, Any]  # the settings that were given, as the model file records them
    card: ModelFile | None  # to start from

    @property
    def settings(self) -> Settings:
        return make_settings(self.kind, self.values)

    @property
    def has_start_rules(self) -> bool:
        return self.card is not None or bool(self.values.get("start_rules"))


class _Training(NamedTuple):
    data: Any  # the path, or the data frame with its class column
    reading: Reading
    table: Table  # as it was read
    rows: Table  # to learn from: weighed in observations, and written out if folds must split counts
    groups: np.ndarray | None  # of `rows`
    size: TableSize


class _Goal(NamedTuple):
    """With two classes, the one that is looked for and when it is predicted."""

    positive: int | None
    point: OperatingPoint | None


@takes(FitOptions)
def fit(data: Any, target: Any = None, out: FilePath | None = None, *, options: FitOptions) -> Fitted:
    """Learn from a file or data frame, and save the model if `out` is given. See docs/tables.md.

    `target` is the class column; or, beside a data frame, the labels themselves. `set` and `monotonic` take
    mappings, such as {"max_depth": 3} and {"age": "up"}, and `test` may be a data frame.
    """
    # All that can be refused is refused before the work starts.
    learner = _asked_learner(options)
    n_folds = fold_count(options)
    files = FitFiles(out, data, options)
    if options.wrong_labels.review is not None or options.reading.has_raters:
        return _fit_true_classes(data, target, learner, files, options)
    if given := [key for key, value in vars(options.wrong_labels.verdicts).items() if value]:
        raise InputError(f"{option(given[0])} is for the verdicts of {option('review')}.")
    training = _read_training(data, target, learner, options)
    goal = _goal(training.table, learner, options.decision)
    learner = _aimed(learner, training.table.schema, goal, options.model.monotonic)
    training, folds = _split(training, n_folds, options)
    held_out = _read_test(training, options)
    if options.on_read is not None:
        options.on_read(training.reading)

    model, validation = _learn(training, learner, folds, goal, options)
    file = _model_file(model, training, learner, goal)
    out_of_fold = review = tested = None
    if validation is not None:
        out_of_fold = _out_of_fold_scores(validation, training, learner, goal, options)
        review = _review(validation, out_of_fold.overlap, training.rows, learner, options)
    if held_out is not None:
        shares = class_shares(training.table)
        tested = score(file, held_out, shares, goal.positive, goal.point, options.decision.miss_cost)
    fitted = Fitted(file, training.reading, out_of_fold, tested, review)
    files.write(fitted, training.data, training.table, validation)
    return fitted


def _fit_true_classes(
    data: Any, target: Any, learner: _Learner, files: FitFiles, options: FitOptions
) -> Fitted:
    """Learn from what verdicts or votes say of each row. To validate on such guesses would flatter it."""
    from selearn.api.audit_round import existing_review, resumed
    from selearn.data.whole_table import read_whole_table
    from selearn.learners.true_classes import counted_once

    _check_suits_review(learner, options)
    review = existing_review(options.wrong_labels.review)
    data, target = with_target(data, target)
    sources = [name for name in review.plan.by if name not in options.reading.keep]
    training = _read_training(data, target, learner, options, sources)
    if review.contents:
        review.check_table(read_whole_table(data, target, options.reading).digests())
    if training.table.weights is not None:
        training.reading.report.notes.append(_UNWEIGHTED_NOTE)
    if options.on_read is not None:
        options.on_read(training.reading)
    audit = resumed(
        review, review.plan, training.reading, training.table, options.wrong_labels.verdicts, options.jobs
    )
    if review.contents and audit.verdicts.isna().all():
        raise InputError(f"{review.path} has no verdict yet.", "review")
    training = training._replace(table=audit.table)  # which has the classes that only verdicts name
    goal = _goal(training.table, learner, options.decision)
    learner = _aimed(learner, training.table.schema, goal, options.model.monotonic)
    held_out = _read_test(training, options)

    rows = audit.training_table()
    model, _ = _learn(training._replace(rows=rows), learner, None, goal, options)
    file = _model_file(counted_once(model, rows, len(audit.table)), training, learner, goal)
    findings, tested = audit.findings(with_error=False), None
    # A card's rules may have been learned from these very rows and verdicts.
    if audit.has_count and options.validation.folds != 0 and not learner.has_start_rules:
        findings = replace(findings, true_error=audit.error_of(learner.settings, goal.point))
    if held_out is not None:
        tested = score(
            file, held_out, class_shares(rows), goal.positive, goal.point, options.decision.miss_cost
        )
    fitted = Fitted(file, training.reading, None, tested, None, findings)
    files.write(fitted, data, training.table, None)
    return fitted


def _check_suits_review(learner: _Learner, options: FitOptions) -> None:
    source = "raters" if options.reading.raters else "rater" if options.reading.has_raters else "review"
    if options.reading.raters and options.validation.test is not None:
        raise InputError(
            f"{option('raters')} names no class column for it. Give that table to `evaluate`, with the "
            f"column of its true classes as {option('target')}.",
            "test",
        )
    others = {
        "suspects": options.wrong_labels.suspects,
        "label_noise": learner.values.get("label_noise"),
        "time": options.reading.time,
        "folds": options.validation.folds or None,
    }
    for key, value in others.items():
        if value is not None:
            raise InputError(
                f"{option(key)} does not go with {option(source)}. The verdicts of an audit show which "
                "labels are wrong and how good the model is."
            )
    if not LEARNERS[learner.kind].takes_weights:
        able = ", ".join(kind for kind, each in LEARNERS.items() if each.takes_weights)
        raise InputError(f"{learner.kind} cannot weigh rows, as this needs. These can: {able}.", source)


def _asked_learner(options: FitOptions) -> _Learner:
    """An error names the option that the value came by."""
    kind, scorecard = options.model.learner, options.scorecard
    card = None if scorecard.from_card is None else model_file_of(scorecard.from_card)
    of_options = {  # the settings that have options of their own
        "max_rules": scorecard.max_rules,
        "max_conditions": scorecard.max_conditions,
        "min_support": scorecard.min_support,
        "monotonic_cst": {} if options.model.monotonic else None,  # filled in once the classes are known
        "start_rules": None if card is None else [rule.spelled() for rule in card.model.as_rules()],
        "label_noise": options.wrong_labels.label_noise,
    }
    given = {name: value for name, value in of_options.items() if value is not None}
    if kind not in LEARNERS:
        raise InputError(f"there is no learner {kind!r}. {suggest(kind, LEARNERS)}", "learner")
    for name in given:
        if name not in setting_names(kind):
            able = " or ".join(other for other in LEARNERS if name in setting_names(other))
            raise InputError(
                f"{option(_OPTION_KEYS.get(name, name))} is for the learner {able}, not for {kind}."
            )
    seeded = {"random_state": options.model.seed} if "random_state" in setting_names(kind) else {}
    values = with_overrides(given | seeded, parse_overrides(options.model.set))
    try:
        make_settings(kind, values)
    except InputError as error:
        if error.key is not None and error.key in given:
            raise InputError(error.reason, _OPTION_KEYS.get(error.key, error.key)) from None
        raise InputError(f"{option('set')} {error}") from None
    return _Learner(kind, values, card)


def _read_training(
    data: Any, target: Any, learner: _Learner, options: FitOptions, sources: Sequence[str] = ()
) -> _Training:
    """The reading's report learns what is found on the way. `sources` are the columns of an audit's `by`."""
    data, target = with_target(data, target)
    reading, _ = read_apart(data, target, options.reading, sources)
    table = reading.table(getattr(learner.settings, "categorical_features", None))
    refuse_combined_table(target, table, options.reading.keep)
    if table.trusted is not None and not (
        options.wrong_labels.review or _reviews_labels(table, learner, options)
    ):
        raise InputError(
            f"{option('trusted')} is for the learner se_tree_cv, or for {option('suspects')}. "
            f"{learner.kind} has no use for it."
        )
    for column in table.schema.columns:
        if column.categories is not None:  # perhaps by the setting
            reading.report.kinds[column.name] = "categorical"
    rows = in_observations(table)
    groups = row_groups(rows)
    reading.report.notes += [*group_remarks(rows, groups), *leakage_remarks(table, groups)]
    if options.validation.known_groups:
        reading.report.notes.append(_KNOWN_GROUPS_NOTE)
    return _Training(data, reading, table, rows, groups, cast(TableSize, rows.size))


def _reviews_labels(table: Table, learner: _Learner, options: FitOptions) -> bool:
    return bool(options.wrong_labels.suspects) or models_noise(learner.settings, table)


def _goal(table: Table, learner: _Learner, decision: Decision) -> _Goal:
    """What the options do not say is taken from the settings, then the card, then the rows."""
    classes = table.schema.classes
    if decision.positive is None:
        decision = replace(decision, positive=learner.values.get("positive", _positive_of(learner.card)))
    positive = chosen_positive(decision, classes, positive_class(table))
    return _Goal(positive, chosen_point(decision, positive, _point_of(learner.card, classes, positive)))


def _aimed(learner: _Learner, schema: Schema, goal: _Goal, directions: Mapping[str, Any] | None) -> _Learner:
    """The learner with the settings that depend on the positive class."""
    values = dict(learner.values)
    is_card = any(values.get(name) is not None for name in ("max_rules", "max_conditions", "start_rules"))
    if is_card and goal.positive is not None:  # so that every fold takes the same
        values["positive"] = schema.classes[goal.positive]
    if directions:
        values["monotonic_cst"] = _monotonic_constraints(directions, schema, goal.positive)
    return replace(learner, values=values)


def _monotonic_constraints(
    directions: Mapping[str, Any], schema: Schema, positive: int | None
) -> dict[str, int]:
    """Directions are given for the positive class, but learners take them for the second one."""
    if positive is None:
        raise InputError(
            f"{option('monotonic')} needs two classes, but the target has {len(schema.classes):,}."
        )
    for name, direction in directions.items():
        if name not in schema.names:
            raise InputError(f"the model has no column {name!r}. {suggest(name, schema.names)}", "monotonic")
        if direction not in _DIRECTIONS:
            raise InputError(f"got {direction!r} for {name!r}; give up or down.", "monotonic")
    return {name: _DIRECTIONS[direction] * (1 if positive else -1) for name, direction in directions.items()}


def _split(training: _Training, n_folds: int, options: FitOptions) -> tuple[_Training, Folds | None]:
    """The folds, and the rows that they refer to."""
    if not n_folds:
        return training, None
    suspects, times = options.wrong_labels.suspects, training.reading.times
    if times is None and (cases := cases_to_split(training.rows)) is not None:
        if suspects:
            raise InputError(
                f"{option('suspects')} needs a row for each observation, but this is a table of counts."
            )
        training = training._replace(rows=cases, groups=row_groups(cases))
        training.reading.report.notes.append(_COUNTS_NOTE.format(training.size.observations))
    groups = None if options.validation.known_groups else training.groups
    folds = deal_folds(training.rows, groups, times, n_folds, options.model.seed)
    if folds is None and suspects:
        raise InputError(
            f"one row is too few to hold any out. Pass {option('folds', 0)}, without {option('suspects')}.",
            "folds",
        )
    return training, folds


def _read_test(training: _Training, options: FitOptions) -> HeldOut | None:
    if (test := options.validation.test) is None:
        return None
    table, conventions = training.table, training.reading.conventions
    try:
        return read_held_out(test, table.schema, conventions, options.reading, table)
    except InputError as error:
        about = "" if error.key is None else f"{option(error.key)}: "
        raise InputError(about + error.reason, "test") from None


def _learn(
    training: _Training, learner: _Learner, folds: Folds | None, goal: _Goal, options: FitOptions
) -> tuple[Model, Validation | None]:
    settings = learner.settings
    if folds is None and getattr(settings, "n_jobs", 1) is None:  # otherwise the folds keep the cores busy
        settings = make_settings(learner.kind, learner.values | {"n_jobs": options.jobs or -1})
    extras = Extras(
        objections=bool(options.wrong_labels.suspects),
        probabilities=options.reading.time is None and _reviews_labels(training.table, learner, options),
        rules=bool(options.report) and not learner.has_start_rules,  # those recur in every fold by force
    )
    n_fits = 1 if folds is None else len(folds) + 1
    with progress_bar(f"Fitting {learner.kind}", 0, n_fits, options.progress) as advance:
        return fit_and_validate(training.rows, settings, folds, goal.point, extras, options.jobs, advance)


def _model_file(model: Model, training: _Training, learner: _Learner, goal: _Goal) -> ModelFile:
    if learner.card is not None:
        inherited_rows = learner.card.training_rows
    else:
        inherited_rows = UNRECORDED if learner.has_start_rules else ()
    training_rows = tuple(dict.fromkeys([*inherited_rows, fingerprint(training.table)]))
    record = {"kind": learner.kind, "settings": learner.values, "table_size": training.size._asdict()}
    return ModelFile(
        model, record, True, training.reading.conventions, goal.point, goal.positive, training_rows
    )


def _out_of_fold_scores(
    validation: Validation, training: _Training, learner: _Learner, goal: _Goal, options: FitOptions
) -> Scores:
    seen: Overlap = "none"
    if learner.has_start_rules:
        seen = _overlap_with(learner.card, training.data, training.reading, options.reading)
    return Scores(
        validation.answers,
        training.table.schema.classes,
        method="folds" if options.reading.time is None else "time",
        positive=goal.positive,
        weights=training.rows.weights,
        groups=training.groups,
        miss_cost=options.decision.miss_cost,
        overlap=seen,
    )


def _review(
    validation: Validation, seen: Overlap, rows: Table, learner: _Learner, options: FitOptions
) -> "LabelReview | None":
    if (probabilities := validation.probabilities) is None:
        return None
    from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels

    if seen != "none":  # rules that were learned from these labels would vouch for them
        probabilities = out_of_fold_probabilities(rows, options.model.seed, options.jobs)
    return review_labels(rows, probabilities, getattr(learner.settings, "label_noise", None))


def _positive_of(card: ModelFile | None) -> Any:
    return None if card is None or card.positive is None else card.model.schema.classes[card.positive]


def _point_of(
    card: ModelFile | None, classes: tuple[Any, ...], positive: int | None
) -> OperatingPoint | None:
    """A card's cut-off is kept as a probability, since its totals change when the points are refitted."""
    if card is None or card.operating_point is None or positive is None:
        return None
    threshold = card.operating_point.threshold
    is_same = chosen_positive(Decision(positive=_positive_of(card)), classes, None) == positive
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
