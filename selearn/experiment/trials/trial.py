"""A trial: problem, split, noise, filter, learner, metrics. A batch holds all that a worker needs for it."""

import hashlib
import io
import pickle
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from selearn.errors import WorkError
from selearn.experiment.trials.fold import Fold, FoldRows, TrainingLabels
from selearn.experiment.trials.learners import LearnerSpec
from selearn.experiment.trials.predictions import Keep, Predictions
from selearn.learners.catalogue import LEARNERS
from selearn.learners.fitting import FitCache
from selearn.stages.metrics import Evaluation, Metrics
from selearn.stages.noise.spec import Noise
from selearn.stages.source_code import digest_of, imported_files
from selearn.stages.sources.population import Population, Problem
from selearn.stages.splits import Folds, Split
from selearn.stages.user_code import Part, PartError
from selearn.stages.user_code.part import counting_warnings

# Short trials are scored several at a time, which is faster since that code stays in the processor's cache.
_SCORING_SECONDS = 0.01
_MOST_KEPT_BYTES = 2**24  # of predictions, after which a batch hands back what is done


def trial_files() -> set[Path]:
    """All the code that can decide a trial's result: whatever a trial, a problem or a learner imports."""
    learners = [f"selearn.learners.{learner.module}" for learner in LEARNERS.values()]
    return imported_files([__name__, "selearn.experiment.trials.problems", *learners])


@cache
def code_version() -> str:
    """A digest of that code, and of numpy's minor version, since numpy may change its random streams."""
    code = f"{digest_of(trial_files())} {np.__version__.split('.')[:2]}"
    return hashlib.sha256(code.encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Group:
    """The trials of one problem and split, numbered by seed, then fold, then noise, then learner."""

    problem: Problem
    split: Split
    noises: list[Noise]
    learners: list[LearnerSpec]
    metrics: Metrics
    seeds: int
    same_problem: bool  # every seed has the rows of seed 0, as bias and variance need
    keep: Keep

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.seeds, self.split.folds, len(self.noises), len(self.learners)

    @cached_property
    def needs_probabilities(self) -> bool:
        return self.keep == Keep.EVERYTHING or self.metrics.needs_probabilities

    def told(self, learner: int) -> set[str]:
        """What this learner or its filter is given, or gets from the table's own `trusted` column."""
        spec, fixed = self.learners[learner], self.problem.fixed
        has_marks = fixed is not None and fixed.table.trusted is not None
        return spec.all_given | ({"trusted"} if has_marks and spec.uses_marks else set())

    def population(self, seed: int) -> Population:
        return self.problem.population(0 if self.same_problem else seed)


@dataclass(frozen=True, eq=False)
class Batch:
    group: Group
    first: int  # where the group's trials start among the plan's
    trials: np.ndarray  # positions in the plan, ascending
    patience: float  # seconds after which to hand back what is done, and leave the rest
    version: str


class Facts(NamedTuple):
    """What every trial records beside its metrics."""

    size: float  # NaN for an estimator without leaves or rules
    complete: bool
    nodes: int
    n_train: int
    n_test: int  # with any that have no clean label, since the overlap of splits is worked out from it
    wrong_labels: float
    fit_seconds: float
    predict_seconds: float


class _Unscored(NamedTuple):
    """A trial whose learner is done."""

    trial: int
    facts: Facts
    rows: FoldRows
    labels: TrainingLabels
    evaluation: Evaluation
    outputs: bytes


@dataclass
class Outcome:
    trials: list[int] = field(default_factory=list)
    # Each trial's facts and then its metrics, one trial after another.
    values: list[float] = field(default_factory=list)
    predictions: list[bytes] = field(default_factory=list)
    outputs: dict[int, bytes] = field(default_factory=dict)  # of the trials that have any, as JSON
    failures: dict[int, str] = field(default_factory=dict)
    warnings: Counter[str] = field(default_factory=Counter)  # of other people's code
    seconds: float = 0.0
    learner_seconds: float = 0.0  # the part spent fitting and predicting

    @property
    def tried(self) -> int:
        return len(self.trials) + len(self.failures)

    def fail(self, trial: int, error: BaseException) -> None:
        self.failures[trial] = (
            str(error) if isinstance(error, PartError) else f"{type(error).__name__}: {error}"
        )


def run_batch(batch: Batch) -> Outcome:
    _check_version(batch.version)
    outcome = Outcome()
    with counting_warnings(outcome.warnings):
        _run_trials(batch, outcome)
    return outcome


def _check_version(version: str) -> None:
    if version != code_version():
        raise WorkError("A worker has another version of selearn or numpy. Install the same ones everywhere.")


def _run_trials(batch: Batch, outcome: Outcome) -> None:
    group, started = batch.group, perf_counter()
    folds, unscored, scored_at = _Folds(group), list[_Unscored](), started
    for trial, seed, fold, noise, learner in _places(batch):
        try:
            rows = folds.get(seed, fold)
            unscored.append(_answer(trial, group, rows, group.noises[noise], group.learners[learner]))
        except (Exception, SystemExit) as error:
            outcome.fail(trial, error)
        if (now := perf_counter()) - started > batch.patience:
            break
        if now - scored_at > _SCORING_SECONDS:
            _score(group, unscored, outcome)
            unscored, scored_at = [], now
            if sum(map(len, outcome.predictions)) > _MOST_KEPT_BYTES:
                break
    _score(group, unscored, outcome)
    outcome.seconds = perf_counter() - started


def _answer(trial: int, group: Group, fold: Fold, noise: Noise, learner: LearnerSpec) -> _Unscored:
    training = fold.training(noise, learner.combiner, learner.filter, learner.encoding)
    table, shared, told = training.table, training.cache, None
    if learner.given:  # it shares no work with learners that were told less
        (table, told), shared = training.truth.tell(table, learner.given), FitCache()
    started = perf_counter()
    model = learner.fit(table, fold.seed, shared, told)
    fit_seconds = perf_counter() - started

    classes, probabilities, predict_seconds = [], [], 0.0
    for rows, places in fold.test_blocks(noise, learner.encoding, learner.shuffle):
        started = perf_counter()
        classes.append(model.predict(rows)[places])
        predict_seconds += perf_counter() - started
        if group.needs_probabilities and (given := model.predict_proba(rows)) is not None:
            probabilities.append(given[places])

    facts = Facts(
        size=model.size,
        complete=model.complete,
        nodes=model.nodes_explored,
        n_train=len(fold.rows.train),
        n_test=fold.rows.n_held_out,
        wrong_labels=training.labels.wrong_share,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
    )
    judged = training.labels.of_rows(fold.rows.train_has_truth)
    evaluation = Evaluation(
        classes=fold.rows.classes,
        truth=fold.rows.test_truth,
        prediction=np.concatenate(classes) if classes[1:] else classes[0],
        probabilities=_joined_probabilities(probabilities, len(fold.rows.classes)),
        weights=fold.rows.test_weights,
        mislabelled=judged.is_wrong,
        flagged=judged.flagged,
        scores=judged.scores,
    )
    return _Unscored(
        trial, facts, fold.rows, training.labels, evaluation, model.outputs() if learner.estimator else b""
    )


def _score(group: Group, unscored: list[_Unscored], outcome: Outcome) -> None:
    for done in unscored:
        trial, facts = done.trial, done.facts
        try:
            scores = group.metrics.measure(done.evaluation)
        except (Exception, SystemExit) as error:
            outcome.fail(trial, error)
        else:
            outcome.trials.append(trial)
            outcome.values += *facts, *scores
            outcome.learner_seconds += facts.fit_seconds + facts.predict_seconds
            if done.outputs:
                outcome.outputs[trial] = done.outputs
            if group.keep:
                outcome.predictions.append(_kept(group.keep, done).to_bytes())


def _joined_probabilities(blocks: list[np.ndarray], n_classes: int) -> np.ndarray | None:
    """A class that only test rows have gets the probability 0."""
    if not blocks:
        return None
    joined = np.concatenate(blocks)
    return (
        joined if joined.shape[1] == n_classes else np.pad(joined, ((0, 0), (0, n_classes - joined.shape[1])))
    )


def _kept(keep: Keep, done: _Unscored) -> Predictions:
    rows, labels, answers = done.rows, done.labels, done.evaluation
    kept = Predictions(rows.test, rows.test_truth, answers.prediction)
    if keep == Keep.CLASSES:
        return kept
    if answers.flagged is not None and answers.mislabelled is not None:
        scores = kept.scores if answers.scores is None else answers.scores
        kept = kept._replace(mislabelled=answers.mislabelled, flagged=answers.flagged, scores=scores)
    flagged = np.zeros_like(labels.is_wrong) if labels.flagged is None else labels.flagged
    changed = np.flatnonzero(labels.is_wrong | flagged)
    return kept._replace(
        probabilities=kept.probabilities if answers.probabilities is None else answers.probabilities,
        changed_rows=rows.train[changed],
        changed_truth=rows.train_truth[changed],
        changed_label=labels.given[changed],
        changed_flagged=flagged[changed],
    )


def _places(batch: Batch) -> Iterator[tuple[int, int, int, int, int]]:
    """Each trial with its seed, fold, noise and learner."""
    places = np.unravel_index(batch.trials - batch.first, batch.group.shape)
    return zip(*(numbers.tolist() for numbers in (batch.trials, *places)), strict=True)


class _Folds:
    """Trials come in order, so only the latest seed's rows and the latest fold are kept."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._latest: Fold | None = None
        self._dealt: Folds | None = None

    def get(self, seed: int, fold: int) -> Fold:
        latest, split = self._latest, self._group.split
        if latest is not None and latest.seed == seed and latest.number == fold:
            return latest
        if self._dealt is None or self._dealt.seed != seed:
            self._latest = self._dealt = latest = None  # so that two seeds' rows are never held at once
            self._dealt = split.deal(self._group.population(seed), seed)
        train, test = self._dealt.rows(fold)
        self._latest = Fold(
            self._dealt.population, train, test, seed, fold, split.keep_groups, split.trusted_share
        )
        return self._latest


def find_parts(groups: list[Group]) -> list[Part]:
    """All the code in these trials that is not selearn's: users' parts, and other libraries' estimators."""
    found = []

    class Searcher(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            if isinstance(value, Part):
                found.append(value)
            return "skipped" if isinstance(value, Part | np.ndarray) else None

    Searcher(io.BytesIO()).dump(groups)
    return list(dict.fromkeys(found))


_latest_group: Any = None  # of a local worker


def without_group(batch: Batch) -> Batch:
    nothing: Any = None
    return replace(batch, group=nothing)


def run_with_latest_group(batch: Batch) -> Outcome:
    """In a local worker, which gets each group and its table only once."""
    global _latest_group
    _latest_group = batch.group or _latest_group
    return run_batch(replace(batch, group=_latest_group))


def run_pickled(version: str, batch: bytes) -> Outcome:
    """On a cluster. Unpickling checks the versions of users' packages, and a refusal must come back whole."""
    _check_version(version)
    return run_batch(pickle.loads(batch))
