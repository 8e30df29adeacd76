"""An audit of labels: ask about a batch of rows, learn from the verdicts, and count what is left."""

from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from selearn.analysis.audit_sampling import Checks, Draw, Estimate, draw_batch, error_on_new_rows
from selearn.analysis.audit_slices import Slice, find_slices, rates_by
from selearn.analysis.rater_scores import RaterScores, score_raters
from selearn.api.combine_labels import rated_table
from selearn.data.encoding import as_table, encode_table, has_names
from selearn.data.fingerprint import fingerprint
from selearn.data.groups import row_groups, stratified_folds
from selearn.data.row_fields import with_row_fields
from selearn.data.table import Table
from selearn.data.verdicts import VerdictReader
from selearn.data.weights import in_observations
from selearn.errors import InputError, suggest
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.label_noise.review import out_of_fold_probabilities, review_labels
from selearn.learners.positive_class import positive_class
from selearn.learners.raters import column_probabilities, fit_raters, with_verdicts
from selearn.learners.settings import Settings
from selearn.learners.true_classes import (
    NO_VERDICT,
    LabelEvidence,
    TrueClassModel,
    counted_once,
    true_class_table,
)
from selearn.models.base import Model
from selearn.models.boosted_rules import BoostedRules
from selearn.models.explaining import column_reasons
from selearn.models.prediction import OperatingPoint, decide
from selearn.report.tables.audit_summary import Findings, NextBatch, count_lines

if TYPE_CHECKING:
    from selearn.estimators.se_trees import SETreeClassifierCV

_USUAL_BATCH = 100
_BLOCK_ROWS = 20_000
_MODEL_FOLDS = 3  # each takes a fit
_VERDICT_FOLDS = 3 * _MODEL_FOLDS


class _Stream(IntEnum):
    FOLDS = 1
    EVIDENCE = 2
    VERDICTS = 3
    BATCH = 4
    CLASSES = 5


class Audit:
    """Find a table's wrong labels with a reviewer, and estimate how many are left. See docs/audit.md.

    y: the labels; or a table with a column for each rater, whose combined classes are then the labels.
        With raters, X may be None.
    sample_share: of each batch, which is drawn at random. The intervals rest on these rows.
    by: columns that say who or what gave the labels, such as a clerk: their names in X, or a series or frame.
        They are reported on, and are no features: a model would learn each clerk's mistakes as the truth.
    groups: a value for each row, such as its patient. A group's rows do not vouch for each other.
    trusted: True for each row whose label was verified before. Such rows are never asked about.
    new_classes: classes that no row is labelled with, if they are spelt much like one that is.
    """

    index: pd.Index
    table: Table  # with the recorded labels, and all the classes that labels or verdicts name
    checks: Checks
    stood_for: np.ndarray  # `checks.stands_for`, before the last batch was drawn
    sample_share: float
    _is_trusted: np.ndarray
    _is_unsure: np.ndarray
    _new_classes: list[Any]
    _seed: int
    _verdicts: np.ndarray  # a class or NO_VERDICT for each row
    _values: dict[str, Any]  # settings of the default learner
    _sources: Table | None  # the columns of `by`

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_share: float = 0.25,
        random_state: int | None = 0,
        by: Any = None,
        groups: Any = None,
        trusted: Any = None,
        categorical_features: Any = None,
        new_classes: Any = (),
        n_jobs: int | None = None,
    ) -> None:
        y = np.array(y, object) if isinstance(y, list | tuple) else y
        has_raters = np.ndim(y) == 2
        if X is None and has_raters:
            X = pd.DataFrame(index=pd.DataFrame(y).index)
        X, sources = _features_and_sources(as_table(X), by)
        values = {
            "categorical_features": categorical_features,
            "n_jobs": n_jobs,
            "random_state": random_state,
        }
        settings: Any = make_settings("se_tree_cv", values)
        table = (
            rated_table(X, y, values)[0] if has_raters else encode_table(X, y, settings.categorical_features)
        )
        index = next((each.index for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)), None)
        self._start(
            with_row_fields(table, groups=groups, trusted=trusted), index, sample_share, values, new_classes
        )
        self._has_names = has_names(X)
        self._sources = None if sources is None else encode_table(sources, self.table.labels, None)

    @classmethod
    def of_table(
        cls,
        table: Table,
        index: pd.Index,
        sample_share: float,
        values: dict[str, Any],
        new_classes: Any = (),
        sources: Table | None = None,
    ) -> Self:
        """For a table that is already encoded. `values` are settings of the default learner.

        sources: the columns of `by`.
        """
        audit = cls.__new__(cls)
        audit._start(table, index, sample_share, values, new_classes)
        audit._sources = sources
        return audit

    def _start(
        self,
        table: Table,
        index: pd.Index | None,
        sample_share: float,
        values: dict[str, Any],
        new_classes: Any,
    ) -> None:
        if not isinstance(sample_share, Real) or not 0 <= float(sample_share) <= 1:
            raise InputError(f"got {sample_share!r}; give a share from 0 to 1.", "sample_share")
        if not len(table):
            raise InputError("There are no rows to audit.")
        self.index = pd.RangeIndex(len(table)) if index is None else index
        if not self.index.is_unique:
            raise InputError("Verdicts find their rows by the index, but it has repeats. Reset it first.")
        self.table, self.sample_share, self.checks = table, sample_share, Checks(len(table))
        self.stood_for = self.checks.stands_for.copy()
        self._values, self._seed, self._has_names = values, values.get("random_state") or 0, True
        self._new_classes = [new_classes] if isinstance(new_classes, str) else list(new_classes)
        self._is_trusted = np.zeros(len(table), bool) if table.trusted is None else table.trusted
        self._verdicts = np.full(len(table), NO_VERDICT, np.int32)
        self._is_unsure = np.zeros(len(table), bool)
        if table.votes is not None:
            if table.trusted is not None:
                raise InputError(
                    "with several raters, a row has no one label to trust. Give verdicts.", "trusted"
                )
            self.table = table.with_labels(self._posterior.argmax(axis=1))

    def next_batch(self, n_rows: int = _USUAL_BATCH) -> pd.DataFrame:
        """The rows to check next, in a random order: `label`, `prediction` and `doubt`, on the index of X.

        While the last batch has no answer at all, this gives that batch again.
        """
        if not isinstance(n_rows, Integral) or n_rows < 1:
            raise InputError(f"got {n_rows!r}; give 1 or more.", "n_rows")
        if not len(rows := self._waiting) and len(self._pool):
            self._add(self._draw(n_rows))
            rows = self._waiting
        return self._frame(self._random(_Stream.BATCH, self.checks.n_batches, 1).permutation(rows))

    def reasons(self, rows: Any) -> pd.Series:
        """What speaks for the `prediction` of each row of a batch, or of an index. It takes about three fits.

        These are the columns that most favour it over the label, or over the next likeliest class if it is
        the label, in a model of the true classes that never saw the row.
        """
        rows = self._positions(rows.index if isinstance(rows, pd.DataFrame | pd.Series) else pd.Index(rows))
        predicted, labels, others = self._predicted(rows), self.table.labels[rows], self._posterior[rows]
        others[np.arange(len(rows)), predicted] = -1
        rivals = np.where(predicted == labels, others.argmax(axis=1), labels)
        texts = np.full(len(rows), "", object)
        for fold, model in self._fold_models.items() if self._has_columns else ():
            if len(own := np.flatnonzero(self._folds[rows] % _MODEL_FOLDS == fold)):
                cells = self.table.take(rows[own]).matrix()
                texts[own] = column_reasons(cast(BoostedRules, model), cells, predicted[own], rivals[own])
        return pd.Series(texts, self.index[rows], name="reasons")

    def record(self, verdicts: Any, *, random_sample: bool = False) -> None:
        """Take a series or dict of true classes, by the index of X. A gap or "unsure" leaves its row open.

        random_sample: those of the rows that no batch asked about were drawn at random, with equal chances,
            from all such rows. Otherwise they improve the ranking, but say nothing of how many are left.
        """
        if not isinstance(verdicts, pd.Series | dict):
            raise InputError("verdicts: give a series or a dict of true classes, by the index of X.")
        verdicts = pd.Series(verdicts, dtype=object).dropna()
        if len(twice := verdicts[verdicts.groupby(verdicts.index).transform("nunique") > 1]):
            raise InputError(f"Row {twice.index[0]} has two different verdicts.")
        rows, firsts = self._positions(verdicts.index), verdicts.drop_duplicates()
        reader = VerdictReader(self.table.schema.classes, self._new_classes)
        meanings = {verdict: reader.class_of(verdict, row) for row, verdict in firsts.items()}
        self._add_classes(set(meanings.values()) - {None})
        position = {label: at for at, label in enumerate(self.table.schema.classes)}
        codes = np.array([position.get(meanings[each], NO_VERDICT) for each in verdicts], np.int32)
        is_unasked = (self.checks.batch[rows] == 0) & ~self._is_checked[rows]
        if random_sample and is_unasked.any():
            sampled = np.unique(rows[is_unasked])
            self._add(Draw(sampled[:0], sampled, np.full(len(self.table), len(sampled) / len(self._pool))))
        else:
            self.checks.volunteered_after[rows[is_unasked]] = self.checks.n_batches
        self._verdicts[rows] = codes
        is_given = np.array([str(each).strip() != "" for each in verdicts], bool)
        self._is_unsure[rows] = is_given & (codes == NO_VERDICT)
        self._forget("_model", "_posterior", "_doubt", "_fold_models", "true_error", "raters")

    @property
    def rows(self) -> pd.DataFrame:
        """Every row's `label`, `prediction`, `doubt` and `verdict`, and its `batch`, which is 0 for none."""
        return self._frame(np.arange(len(self.table))).assign(verdict=self.verdicts, batch=self.checks.batch)

    @property
    def combined(self) -> pd.DataFrame:
        """Every row's verdict or most probable class as `label`, and the `doubt` in that class."""
        known = np.where(self._is_checked, self._known_classes, NO_VERDICT)
        posterior = with_verdicts(self._posterior.copy(), known)
        labels = pd.Index(self.table.schema.classes).take(posterior.argmax(axis=1))
        return pd.DataFrame({"label": labels, "doubt": 1 - posterior.max(axis=1)}).set_axis(self.index)

    @cached_property
    def raters(self) -> RaterScores | None:
        """With several raters, a `table` of their scores, which the verdicts correct, and their `alpha`."""
        if (votes := self.table.votes) is None:
            return None
        readings = [self._posterior.copy(), fit_raters(votes, self._by_columns, self._verdicts).memberships]
        if self._is_checked.any():  # a few verdicts can mislead the model of the other rows
            readings.append(fit_raters(votes, self._by_columns).posterior)
        return score_raters(votes, *(with_verdicts(each, self._verdicts) for each in readings))

    @property
    def verdicts(self) -> pd.Series:
        """Every row's true class, or a gap if it has no verdict."""
        classes = pd.Series(self.table.schema.classes, dtype=object, name="verdict")
        return classes.reindex(self._verdicts).set_axis(self.index)

    @property
    def found(self) -> int:
        """The number of wrong labels that the verdicts have shown."""
        return int(np.count_nonzero(self._is_wrong))

    @property
    def has_count(self) -> bool:
        """Whether verdicts tell how many wrong labels remain: a sampled row has one, or no row is unasked."""
        checks, is_checked = self._counted, self._is_checked
        return bool(is_checked[~np.isnan(checks.stands_for)].any() or is_checked[checks.batch == 0].all())

    @property
    def remaining(self) -> Estimate:
        """The wrong labels not yet found. Unless `has_count`, the interval is none to all."""
        return self._counted.count(self._doubt, self._is_wrong, self._is_checked)

    @cached_property
    def true_error(self) -> Estimate:
        """The share of new rows whose true class `model()` misses. It takes about three fits."""
        return self._error(self._fold_models, None)

    def error_of(self, settings: Settings, point: OperatingPoint | None = None) -> Estimate:
        """`true_error` for any learner of the `training_table`."""
        return self._error(self._fit_folds(settings), point)

    @property
    def slices(self) -> pd.DataFrame:
        """Where labels are wrong more often than chance explains, even with an allowance for the search.

        Each `rule` has its `rows`, those `checked`, the wrong labels `found`, and the `rate` of wrong labels,
        found or not, with a 90% interval from `low` to `high`. These three are NaN unless `has_count`.
        """
        return self._slice_frame(self._slices())

    @property
    def rates(self) -> pd.DataFrame:
        """As `slices`, but for each value or range of the columns of `by`, whether it stands out or not."""
        return self._slice_frame([each for rates in self._rates().values() for each in rates])

    def findings(self, with_error: bool = True) -> Findings:
        """All that the audit knows, which prints in plain words."""
        is_asked, is_judged = self._counted.batch > 0, self._verdicts != NO_VERDICT
        classes, labels, is_wrong = self.table.schema.classes, self.table.labels, self._is_wrong
        pairs = pd.Series(list(zip(labels[is_wrong], self._verdicts[is_wrong], strict=True))).value_counts()
        named = labels if self.table.votes is None else self.table.votes.answers
        # A row that was checked unasked stands between two batches.
        stages = np.where(self.checks.batch > 0, 2 * self.checks.batch, 2 * self.checks.volunteered_after + 1)
        progress = [
            np.bincount(stages[each], minlength=stages.max() + 1).cumsum() for each in (is_judged, is_wrong)
        ]
        return Findings(
            n_rows=len(self.table),
            n_checked=int(is_judged.sum()),
            n_trusted=int(np.sum(self._is_trusted & ~is_judged)),
            n_volunteered=int(np.sum(is_judged & ~is_asked)),
            n_open=int(np.sum(is_asked & ~self._is_checked)),
            n_unsure=int(np.sum(is_asked & ~self._is_checked & self._is_unsure)),
            found=self.found,
            remaining=self.remaining if self.has_count else None,
            true_error=self.true_error if self.has_count and with_error and self._has_columns else None,
            guess_error=self._guess_error(),
            mistakes=[(classes[label], classes[true], count) for (label, true), count in pairs.items()],
            new_classes=[classes[at] for at in np.setdiff1d(np.arange(len(classes)), named)],
            slices=self._slices(),
            rates=self._rates(),
            progress=list(dict.fromkeys(zip(*(each.tolist() for each in progress), strict=True))),
            next_batch=self._next_batch(),
            is_sampled=self.sample_share > 0,
            raters=self.raters,
        )

    def model(self) -> "SETreeClassifierCV":
        """A classifier of the true classes, fitted to the verdicts and to what they say of the other rows."""
        from selearn.estimators.se_trees import SETreeClassifierCV

        rows = self.training_table()
        model = counted_once(fit_model(self._settings, rows), rows, len(self.table))
        estimator = SETreeClassifierCV(**self._values)._adopt(
            model, self._has_names, positive_class(self.table)
        )
        estimator._training_rows = (fingerprint(self.table),)
        return estimator

    def training_table(self, is_withheld: np.ndarray | None = None) -> Table:
        """Weighted rows of the true classes. Neither the withheld rows nor their verdicts have a part."""
        if not self._has_columns:
            raise InputError("A model needs columns to learn from, but the table has only the raters' votes.")
        rows = np.arange(len(self.table)) if is_withheld is None else np.flatnonzero(~is_withheld)
        posterior = self._model.posterior(rows, is_withheld)
        known = np.flatnonzero(self._is_checked[rows])
        posterior[known] = self._known_classes[rows[known], None] == np.arange(posterior.shape[1])
        table = in_observations(replace(self.table, groups=self._groups)).take(rows)
        return true_class_table(table, posterior, self._random(_Stream.CLASSES))

    def __repr__(self) -> str:
        n_checked = int(np.sum(self._verdicts != NO_VERDICT))
        remaining = self.remaining if self.has_count else None
        return " ".join(["Audit:", *count_lines(len(self.table), n_checked, self.found, remaining)])

    def _draw(self, n_rows: int) -> Draw:
        random = self._random(_Stream.BATCH, self.checks.n_batches)
        return draw_batch(self._doubt, self._pool, n_rows, self.sample_share, random)

    def _add(self, draw: Draw) -> None:
        self.stood_for = self.checks.stands_for.copy()
        self.checks.add(draw)

    def _next_batch(self) -> NextBatch | None:
        """The one that waits for its verdicts, or else one of the usual size."""
        if len(rows := self._waiting):
            return NextBatch(self.checks.n_batches, len(rows), float(self._doubt[rows].sum()))
        if not len(self._pool):
            return None
        draw = self._draw(_USUAL_BATCH)
        rows = np.append(draw.top, draw.sampled)
        return NextBatch(None, len(rows), float(self._doubt[rows].sum()))

    @property
    def _waiting(self) -> np.ndarray:
        """The rows of the last batch, if none of them has an answer."""
        rows = np.flatnonzero(self.checks.batch == max(1, self.checks.n_batches))
        return rows[:0] if (self._is_checked | self._is_unsure)[rows].any() else rows

    @property
    def _counted(self) -> Checks:
        """The checks without a batch that nobody has begun, whose open rows would only widen intervals."""
        if not len(waiting := self._waiting):
            return self.checks
        checks = copy(self.checks)
        checks.batch, checks.stands_for = checks.batch.copy(), self.stood_for
        checks.batch[waiting] = 0
        checks.volunteered_after = checks.volunteered_after.clip(max=checks.n_batches)
        return checks

    @cached_property
    def _fold_models(self) -> dict[int, Model]:
        return self._fit_folds(self._settings)

    def _fit_folds(self, settings: Settings) -> dict[int, Model]:
        """By fold, a model that knows neither its rows nor their verdicts. Kernels release the GIL."""
        folds = self._folds % _MODEL_FOLDS
        tested = np.unique(folds).tolist() if folds.any() else []
        _ = self._model, self._groups  # once, before the threads need them
        fit = delayed(lambda fold: fit_model(settings, self.training_table(folds == fold)))
        with _one_blas_thread():
            models = Parallel(self._values.get("n_jobs") or 1, require="sharedmem")(map(fit, tested))
        return dict(zip(tested, models, strict=True))

    def _error(self, models: dict[int, Model], point: OperatingPoint | None) -> Estimate:
        rows, predicted = np.arange(len(self.table)), self.table.labels.copy()
        for fold, model in models.items():
            tested = rows[self._folds % _MODEL_FOLDS == fold]
            for block in np.array_split(tested, 1 + len(tested) // _BLOCK_ROWS):
                predicted[block] = decide(model.predict_proba(self.table.take(block).matrix()), point)
        return self._error_of_classes(predicted)

    def _guess_error(self) -> float:
        """That of always guessing the class that seems commonest."""
        commonest = self._posterior.sum(axis=0).argmax()
        return self._error_of_classes(np.full(len(self.table), commonest)).estimate

    def _error_of_classes(self, predicted: np.ndarray) -> Estimate:
        rows = np.arange(len(self.table))
        is_missed = self._is_checked & (predicted != self._known_classes)
        unseen = self._counted.count(1 - self._posterior[rows, predicted], is_missed, self._is_checked)
        n_independent = len(rows) if self._groups is None else int(self._groups.max()) + 1
        return error_on_new_rows(Estimate(*np.add(unseen, is_missed.sum())), len(rows), n_independent)

    def _slices(self) -> list[Slice]:
        if not self.found:
            return []
        table, unseen = replace(self.table, groups=self._groups), self._source_names
        if self._sources is not None:
            schema = replace(table.schema, columns=table.schema.columns + self._sources.schema.columns)
            table = replace(table, schema=schema, columns=[*table.columns, *self._sources.columns])
        return find_slices(table, self._counted, self._is_checked, self._is_wrong, self._doubt, unseen)

    def _rates(self) -> dict[str, list[Slice]]:
        if self._sources is None or (self._verdicts == NO_VERDICT).all():
            return {}
        evidence = self._counted, self._is_checked, self._is_wrong, self._doubt
        return {name: rates_by(self._sources, name, *evidence) for name in self._source_names}

    @property
    def _source_names(self) -> list[str]:
        return [] if self._sources is None else list(self._sources.schema.names)

    def _slice_frame(self, slices: list[Slice]) -> pd.DataFrame:
        has_count = self.has_count
        lines = [(*each[:-1], *(each.rate if has_count else [np.nan] * 3)) for each in slices]
        return pd.DataFrame(lines, columns=[*Slice._fields, "low", "high"])

    def _positions(self, index: pd.Index) -> np.ndarray:
        if ((rows := self.index.get_indexer(index)) < 0).any():
            raise InputError(f"The table has no row {index.tolist()[rows.argmin()]!r} with a label.")
        return rows

    def _predicted(self, rows: np.ndarray) -> np.ndarray:
        return np.where(
            self._is_checked[rows], self._known_classes[rows], self._posterior[rows].argmax(axis=1)
        )

    @property
    def _is_checked(self) -> np.ndarray:
        return (self._verdicts != NO_VERDICT) | self._is_trusted

    @property
    def _pool(self) -> np.ndarray:
        """The rows that a batch may ask about."""
        return np.flatnonzero((self.checks.batch == 0) & ~self._is_checked)

    @property
    def _known_classes(self) -> np.ndarray:
        return np.where(self._verdicts == NO_VERDICT, self.table.labels, self._verdicts)

    @property
    def _is_wrong(self) -> np.ndarray:
        return self._known_classes != self.table.labels

    @property
    def _has_columns(self) -> bool:
        return len(self.table.columns) > 0

    @property
    def _by_columns(self) -> np.ndarray | None:
        return self._probabilities if self._has_columns else None

    @property
    def _settings(self) -> Settings:
        return make_settings("se_tree_cv", self._values)

    @cached_property
    def _groups(self) -> np.ndarray | None:
        return row_groups(self.table)

    @cached_property
    def _folds(self) -> np.ndarray:
        order = self._random(_Stream.FOLDS).permutation(len(self.table))
        return stratified_folds(self.table.labels, _VERDICT_FOLDS, order, self._groups)

    @cached_property
    def _probabilities(self) -> np.ndarray:
        """Of the recorded labels. No verdict has a part in them, so they serve the whole audit."""
        table, n_jobs = self.table, self._values.get("n_jobs")
        if table.votes is None:
            return out_of_fold_probabilities(table, self._seed, n_jobs)
        by_columns = column_probabilities(table, self._seed, n_jobs)
        return np.tile(table.class_counts / len(table), (len(table), 1)) if by_columns is None else by_columns

    @cached_property
    def _evidence(self) -> LabelEvidence:
        with _one_blas_thread():
            return LabelEvidence(self.table, self._probabilities, self._random(_Stream.EVIDENCE))

    @cached_property
    def _model(self) -> TrueClassModel:
        with _one_blas_thread():
            return TrueClassModel(self._evidence, self._verdicts, self._random(_Stream.VERDICTS))

    @cached_property
    def _posterior(self) -> np.ndarray:
        """(rows, classes). A row's own verdict has no part in it."""
        if (self._verdicts == NO_VERDICT).all():
            if self.table.votes is not None:
                return fit_raters(self.table.votes, self._by_columns).posterior
            return review_labels(self.table, self._probabilities).posterior
        with _one_blas_thread():
            return self._model.cross_fitted(self._folds)

    @cached_property
    def _doubt(self) -> np.ndarray:
        own = self._posterior[np.arange(len(self.table)), self.table.labels]
        return (1 - own.astype(np.float64)).clip(0, 1)

    def _frame(self, rows: np.ndarray) -> pd.DataFrame:
        classes, is_checked = pd.Index(self.table.schema.classes), self._is_checked[rows]
        columns = {
            "label": classes.take(self.table.labels[rows]),
            "prediction": classes.take(self._predicted(rows)),
            "doubt": np.where(is_checked, self._is_wrong[rows], self._doubt[rows]),
        }
        return pd.DataFrame(columns).set_axis(self.index[rows])

    def _add_classes(self, wanted: set[Any]) -> None:
        old = self.table.schema.classes
        if wanted <= set(old):
            return
        classes = tuple(sorted({*old, *wanted}, key=lambda label: (isinstance(label, str), label)))
        moved = np.array([classes.index(label) for label in old], np.int32)
        probabilities = np.zeros((len(self.table), len(classes)))
        probabilities[:, moved] = self._probabilities
        schema = replace(self.table.schema, classes=classes)
        votes = None if self.table.votes is None else self.table.votes.with_classes(classes)
        self.table = replace(self.table, schema=schema, labels=moved[self.table.labels], votes=votes)
        self._verdicts = np.where(self._verdicts == NO_VERDICT, NO_VERDICT, moved[self._verdicts])
        self._probabilities = probabilities
        self._forget("_evidence")

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    def _random(self, stream: _Stream, *place: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream, *place])


def _one_blas_thread() -> AbstractContextManager[Any]:
    """The matrices are narrow, so more threads mostly wait for each other, and take cores from the fits."""
    return threadpool_limits(1, "blas")


def _features_and_sources(X: Any, by: Any) -> tuple[Any, pd.DataFrame | None]:
    """X without the columns of `by`, and those columns."""
    if by is None:
        return X, None
    names = list(X.columns) if isinstance(X, pd.DataFrame) else []
    if isinstance(by, pd.Series | pd.DataFrame | np.ndarray):
        if len(by) != len(X):
            raise InputError(f"give a value for each of {len(X):,} rows, not for {len(by):,}.", "by")
        is_unnamed = by.ndim == 1 and getattr(by, "name", None) is None
        sources = pd.DataFrame({"by": by} if is_unnamed else by)
    else:
        wanted = [by] if isinstance(by, str | Integral) else list(by)
        for name in wanted:
            if name not in names:
                advice = suggest(name, names) if names else "Give its values as a series."
                raise InputError(f"X has no column {name!r}. {advice}", "by")
        sources = X[wanted]
    if shared := [name for name in sources if name in names]:
        X = X.drop(columns=shared)
    return X, sources.rename(columns=str) if sources.shape[1] else None
