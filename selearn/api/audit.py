"""An audit of labels: ask about a batch of rows, learn from the verdicts, and count what is left."""

from dataclasses import replace
from difflib import get_close_matches
from enum import IntEnum
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from selearn.analysis.audit_sampling import Checks, Draw, Estimate, draw_batch, error_on_new_rows
from selearn.data.encoding import as_table, encode_table, has_names
from selearn.data.groups import row_groups, stratified_folds, with_groups
from selearn.data.reading import Conventions
from selearn.data.reading.file_columns import file_column
from selearn.data.schema import Column, reading
from selearn.data.table import Table
from selearn.data.trusted import with_trusted
from selearn.data.weights import in_observations
from selearn.errors import InputError, option
from selearn.learners.registry import fit_model, make_settings
from selearn.learners.self_tuning.label_noise.review import out_of_fold_probabilities, review_labels
from selearn.learners.settings import Settings
from selearn.learners.true_classes import NO_VERDICT, LabelEvidence, TrueClassModel, true_class_table
from selearn.models.base import Model

if TYPE_CHECKING:
    from selearn.estimators.se_trees import SETreeClassifierCV

UNSURE = "unsure"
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

    sample_share: of each batch, which is drawn at random. The intervals rest on these rows.
    groups: a value for each row, such as its patient. A group's rows do not vouch for each other.
    trusted: True for each row whose label was verified before. Such rows are never asked about.
    new_classes: classes that no row is labelled with, if they are spelt much like one that is.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_share: float = 0.25,
        random_state: int | None = 0,
        groups: Any = None,
        trusted: Any = None,
        categorical_features: Any = None,
        new_classes: Any = (),
        n_jobs: int | None = None,
    ) -> None:
        X = as_table(X)
        values = {
            "categorical_features": categorical_features,
            "n_jobs": n_jobs,
            "random_state": random_state,
        }
        settings: Any = make_settings("se_tree_cv", values)
        labels = (
            y if isinstance(y, pd.Series) else np.array(y, object if isinstance(y, list | tuple) else None)
        )
        table = encode_table(X, labels, settings.categorical_features)
        index = next((each.index for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)), None)
        self._start(
            with_trusted(with_groups(table, groups), trusted), index, sample_share, values, new_classes
        )
        self._has_names = has_names(X)

    @classmethod
    def of_table(
        cls, table: Table, index: pd.Index, sample_share: float, values: dict[str, Any], new_classes: Any = ()
    ) -> Self:
        """For a table that is already encoded. `values` are settings of the default learner."""
        audit = cls.__new__(cls)
        audit._start(table, index, sample_share, values, new_classes)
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
        self._values, self._seed, self._has_names = values, values.get("random_state") or 0, True
        self._new_classes = [new_classes] if isinstance(new_classes, str) else list(new_classes)
        self._is_trusted = np.zeros(len(table), bool) if table.trusted is None else table.trusted
        self._verdicts = np.full(len(table), NO_VERDICT, np.int32)
        self._is_unsure = np.zeros(len(table), bool)

    def next_batch(self, n_rows: int = 100) -> pd.DataFrame:
        """The rows to check next, in a random order: `label`, `prediction` and `doubt`, on the index of X.

        While the last batch has no answer at all, this gives that batch again.
        """
        if not isinstance(n_rows, Integral) or n_rows < 1:
            raise InputError(f"got {n_rows!r}; give 1 or more.", "n_rows")
        checks = self.checks
        is_latest = (checks.batch > 0) & (checks.batch == checks.n_batches)
        random = self._random(_Stream.BATCH, checks.n_batches)
        if is_latest.any() and not (self._is_checked | self._is_unsure)[is_latest].any():
            rows = np.flatnonzero(is_latest)
        else:
            draw = draw_batch(self._doubt, self._pool, n_rows, self.sample_share, random)
            checks.add(draw)
            rows = np.sort(np.append(draw.top, draw.sampled))
        return self._frame(self._random(_Stream.BATCH, checks.n_batches, 1).permutation(rows))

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
        if ((rows := self.index.get_indexer(verdicts.index)) < 0).any():
            raise InputError(f"verdicts: the table has no row {verdicts.index[rows.argmin()]!r}.")
        firsts = verdicts.drop_duplicates()
        meanings = {verdict: self._class_of(verdict, row) for row, verdict in firsts.items()}
        self._add_classes(set(meanings.values()) - {None})
        position = {label: at for at, label in enumerate(self.table.schema.classes)}
        codes = np.array([position.get(meanings[each], NO_VERDICT) for each in verdicts], np.int32)
        is_unasked = (self.checks.batch[rows] == 0) & ~self._is_checked[rows]
        if random_sample and is_unasked.any():
            sampled = np.unique(rows[is_unasked])
            self.checks.add(
                Draw(sampled[:0], sampled, np.full(len(self.table), len(sampled) / len(self._pool)))
            )
        else:
            self.checks.volunteered_after[rows[is_unasked]] = self.checks.n_batches
        self._verdicts[rows] = codes
        self._is_unsure[rows] = [bool(str(each).strip()) for each in verdicts] & (codes == NO_VERDICT)
        self._forget("_model", "_posterior", "_doubt", "true_error")

    @property
    def rows(self) -> pd.DataFrame:
        """Every row's `label`, `prediction`, `doubt` and `verdict`, and its `batch`, which is 0 for none."""
        classes = pd.Series(self.table.schema.classes, dtype=object)
        verdicts = classes.reindex(self._verdicts).to_numpy()
        return self._frame(np.arange(len(self.table))).assign(verdict=verdicts, batch=self.checks.batch)

    @property
    def found(self) -> int:
        """The number of wrong labels that the verdicts have shown."""
        return int(np.count_nonzero(self._is_wrong))

    @property
    def remaining(self) -> Estimate:
        """The wrong labels not yet found. Without verdicts on sampled rows, the interval is none to all."""
        return self.checks.count(self._doubt, self._is_wrong, self._is_checked)

    @cached_property
    def true_error(self) -> Estimate:
        """The share of new rows whose true class `model()` misses. It takes about three fits."""
        folds, rows = self._folds % _MODEL_FOLDS, np.arange(len(self.table))
        predicted = self.table.labels.copy()
        for fold in np.unique(folds) if folds.any() else ():
            is_tested = folds == fold
            model = fit_model(self._settings, self.training_table(is_tested))
            predicted[is_tested] = model.predict(self.table.take(rows[is_tested]).matrix())
        is_missed = self._is_checked & (predicted != self._known_classes)
        unseen = self.checks.count(1 - self._posterior[rows, predicted], is_missed, self._is_checked)
        n_independent = len(rows) if self._groups is None else int(self._groups.max()) + 1
        return error_on_new_rows(Estimate(*np.add(unseen, is_missed.sum())), len(rows), n_independent)

    def model(self) -> "SETreeClassifierCV":
        """A classifier of the true classes, fitted to the verdicts and to what they say of the other rows."""
        from selearn.estimators.se_trees import SETreeClassifierCV

        return SETreeClassifierCV(**self._values)._adopt(self.fitted(self._settings), self._has_names)

    def fitted(self, settings: Settings) -> Model:
        return fit_model(settings, self.training_table())

    def training_table(self, is_withheld: np.ndarray | None = None) -> Table:
        """Weighted rows of the true classes. Neither the withheld rows nor their verdicts have a part."""
        rows = np.arange(len(self.table)) if is_withheld is None else np.flatnonzero(~is_withheld)
        posterior = self._model.posterior(rows, is_withheld)
        known = np.flatnonzero(self._is_checked[rows])
        posterior[known] = self._known_classes[rows[known], None] == np.arange(posterior.shape[1])
        table = in_observations(replace(self.table, groups=self._groups)).take(rows)
        return true_class_table(table, posterior, self._random(_Stream.CLASSES))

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
        return out_of_fold_probabilities(self.table, self._seed, self._values.get("n_jobs"))

    @cached_property
    def _evidence(self) -> LabelEvidence:
        return LabelEvidence(self.table, self._probabilities, self._random(_Stream.EVIDENCE))

    @cached_property
    def _model(self) -> TrueClassModel:
        return TrueClassModel(self._evidence, self._verdicts, self._random(_Stream.VERDICTS))

    @cached_property
    def _posterior(self) -> np.ndarray:
        """(rows, classes). A row's own verdict has no part in it."""
        if (self._verdicts == NO_VERDICT).all():
            return review_labels(self.table, self._probabilities).posterior
        return self._model.cross_fitted(self._folds)

    @cached_property
    def _doubt(self) -> np.ndarray:
        own = self._posterior[np.arange(len(self.table)), self.table.labels]
        return (1 - own.astype(np.float64)).clip(0, 1)

    def _frame(self, rows: np.ndarray) -> pd.DataFrame:
        classes, is_checked = pd.Index(self.table.schema.classes), self._is_checked[rows]
        predicted = np.where(is_checked, self._known_classes[rows], self._posterior[rows].argmax(axis=1))
        columns = {
            "label": classes.take(self.table.labels[rows]),
            "prediction": classes.take(predicted),
            "doubt": np.where(is_checked, self._is_wrong[rows], self._doubt[rows]),
        }
        return pd.DataFrame(columns).set_axis(self.index[rows])

    def _class_of(self, verdict: Any, row: Any) -> Any:
        """None for no answer. A class that no label has is a new one, unless it looks like a slip."""
        classes = self.table.schema.classes
        column = file_column(Column("class", classes), Conventions())
        if 0 < (code := column.code(verdict)) < column.unseen:
            return classes[code - 1]
        text = str(verdict).strip()
        if not code or text.lower() == UNSURE:
            return None
        spellings = {str(each).lower(): each for each in (*classes, UNSURE)}
        is_declared = text in map(str, self._new_classes)
        if not is_declared and (close := get_close_matches(text.lower(), spellings, n=1)):
            raise InputError(
                f"Row {row} has the verdict {text!r}, which is no class. Did you mean "
                f"{spellings[close[0]]!r}? If it is a new class, name it with {option('new_classes')}."
            )
        if isinstance(classes[0], str):
            return text
        if isinstance(number := reading(text), str) or number % 1 or isinstance(classes[0], bool):
            raise InputError(f"Row {row} has the verdict {text!r}, but the classes are {list(classes)[:10]}.")
        return int(number)

    def _add_classes(self, wanted: set[Any]) -> None:
        old = self.table.schema.classes
        if wanted <= set(old):
            return
        classes = tuple(sorted({*old, *wanted}, key=lambda label: (isinstance(label, str), label)))
        moved = np.array([classes.index(label) for label in old], np.int32)
        probabilities = np.zeros((len(self.table), len(classes)))
        probabilities[:, moved] = self._probabilities
        schema = replace(self.table.schema, classes=classes)
        self.table = replace(self.table, schema=schema, labels=moved[self.table.labels])
        self._verdicts = np.where(self._verdicts == NO_VERDICT, NO_VERDICT, moved[self._verdicts])
        self._probabilities = probabilities
        self._forget("_evidence")

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    def _random(self, stream: _Stream, *place: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream, *place])
