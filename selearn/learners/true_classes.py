"""Learning from a reviewer's verdicts how a table's labels go wrong, and so each row's true class.

The model is a multinomial logistic regression of the true class k of a row x with the recorded label l:

    P(k | x, l) = softmax_k(sum_j a_j s_j(x, l)_k + B[l, k] + b_k + f_k(x))

The scores s_j come from the labels alone: the log of the learner's out-of-fold probability, the label
itself, and a leave-one-out ridge regression, which finds what many columns say together. The priors of their
factors a_j are centred on what usually holds, so that a handful of verdicts refines a sound ranking. B holds
the confusions between classes. f is a Gaussian process, which finds the regions where labels are wrong,
approximated by Nystrom's method (Williams and Seeger, 2001). The fit is the mode of the posterior given the
verdicts. Rows are checked by their columns, their labels and chance, so their choice does not bias it.

With several raters, l is their combined class, and one more score is the log of the posterior of raters.py,
whose confusion matrices also learn from the verdicts. Before any verdict, that score alone counts. Each rater
who answered k also adds a weight w_r, by which verdicts can favour one rater over many who err together.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import ndtri, softmax

from selearn.data.table import Table
from selearn.data.weights import in_observations
from selearn.learners.raters import RaterFit, fit_raters
from selearn.models.base import Model

NO_VERDICT = -1

# Gaussian priors, tuned on the tables of experiments/bench_audit.py.
_FACTOR_PRIOR = np.array([[0.5, 1.5, 1.5], [0.3, 1.0, 1.5]])  # the means, and the deviations
_FACTOR_PRIOR_WITH_VOTES = np.array([[0.0, 0.0, 0.0, 1.0], [0.3, 0.5, 1.5, 0.4]])  # not tuned
_CONFUSION_DEVIATION, _BIAS_DEVIATION, _PROCESS_DEVIATION = 0.4, 0.7, 1.3
_RATER_DEVIATION = 0.4
_LEAST_PROBABILITY = 0.003  # no score may rule a class out
_RIDGES = (0.3, 1.0, 3.0, 10.0, 30.0)
_LEAST_SHARE = 0.02  # of a row's weight, for a second class to be learned from
# These bound time and memory.
_MOST_CENTRES, _MOST_VERDICTS, _MOST_CATEGORIES, _MOST_FEATURES = 200, 10_000, 20, 400
_BLOCK_ROWS, _QUANTILE_ROWS = 10_000, 20_000


class LabelEvidence:
    """What the columns and the labels say about each row before any verdict. Arrays are (rows, classes)."""

    def __init__(self, table: Table, probabilities: np.ndarray, random: np.random.Generator) -> None:
        """`probabilities` of the recorded labels must be out of fold."""
        self.labels, self.probabilities = table.labels, probabilities
        self.factor_prior = _FACTOR_PRIOR if table.votes is None else _FACTOR_PRIOR_WITH_VOTES
        self._votes, self._has_columns = table.votes, len(table.columns) > 0
        self.features = _features(table, random)
        self._log_shares = np.log(probabilities.mean(axis=0) + _LEAST_PROBABILITY)
        self._linear = _leave_one_out_ridge(self.features, self.labels, probabilities.shape[1])

    def rater_fit(self, verdicts: np.ndarray) -> RaterFit | None:
        """None unless there are votes."""
        if self._votes is None:
            return None
        return fit_raters(self._votes, self.probabilities if self._has_columns else None, verdicts)

    def scores(self, rows: np.ndarray, raters: RaterFit | None) -> np.ndarray:
        """(rows, classes, scores). Mistakes favour common classes, so those are half discounted."""
        learned = np.log(self.probabilities[rows] + _LEAST_PROBABILITY) - self._log_shares / 2
        by_votes = [] if raters is None else [np.log(raters.posterior[rows] + _LEAST_PROBABILITY)]
        return np.stack([learned, self.recorded(rows), self._linear[rows], *by_votes], axis=2)

    def answers(self, rows: np.ndarray) -> csr_array:
        """(rows times classes, raters): who gave each class, scaled so that w has a standard normal prior."""
        n_classes = self.probabilities.shape[1]
        if self._votes is None:
            return csr_array((len(rows) * n_classes, 0))
        votes = self._votes[rows]
        places = votes.rows * n_classes + votes.answers, votes.raters
        shape = len(rows) * n_classes, len(votes.rater_names)
        return csr_array((_RATER_DEVIATION * votes.weights, places), shape)

    def recorded(self, rows: np.ndarray) -> np.ndarray:
        return self.labels[rows, None] == np.arange(self.probabilities.shape[1])

    def points(self, rows: np.ndarray) -> np.ndarray:
        """Where the Gaussian process sees the rows."""
        return np.hstack([self.features[rows], self.probabilities[rows]], dtype=np.float32)


class TrueClassModel:
    def __init__(self, evidence: LabelEvidence, verdicts: np.ndarray, random: np.random.Generator) -> None:
        """`verdicts` has a class or NO_VERDICT for each row."""
        self._evidence = evidence
        self._rows = random.permutation(np.flatnonzero(verdicts != NO_VERDICT))[:_MOST_VERDICTS]
        self._verdicts = verdicts.copy()
        self._centres = evidence.points(self._rows[:_MOST_CENTRES])
        variances, axes = np.linalg.eigh(self._kernel(self._centres).astype(np.float64))
        is_kept = variances > 1e-3
        self._whitening = (axes[:, is_kept] / np.sqrt(variances[is_kept])).astype(np.float32)
        self._training_basis = self._basis(self._rows)

    def posterior(self, rows: np.ndarray, is_withheld: np.ndarray | None = None) -> np.ndarray:
        """(rows, classes), from the verdicts on all rows of the table but the withheld ones."""
        evidence, verdicts = self._evidence, self._verdicts
        if is_withheld is not None:
            verdicts = np.where(is_withheld, NO_VERDICT, verdicts)
        is_used, raters = verdicts[self._rows] != NO_VERDICT, evidence.rater_fit(verdicts)
        used = self._rows[is_used]
        scores, basis = evidence.scores(used, raters), self._training_basis[is_used]
        factors, weights, coefficients = _posterior_mode(
            scores, evidence.answers(used), basis, verdicts[used], evidence.factor_prior
        )
        posterior = np.empty((len(rows), scores.shape[1]), np.float32)
        for block in _blocks(len(rows)):
            own = rows[block]
            logits = evidence.scores(own, raters) @ factors + self._basis(own) @ coefficients
            logits += (evidence.answers(own) @ weights).reshape(logits.shape)
            posterior[block] = softmax(logits, axis=1)
        return posterior

    def cross_fitted(self, folds: np.ndarray) -> np.ndarray:
        """Each row's posterior from the verdicts of the other folds, so never from its own."""
        posterior = np.empty(self._evidence.probabilities.shape, np.float32)
        for fold in np.unique(folds):
            is_own = folds == fold
            posterior[is_own] = self.posterior(np.flatnonzero(is_own), is_own)
        return posterior

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        centres = self._centres
        exponent = points @ centres.T
        exponent -= (points**2).sum(axis=1, keepdims=True) / 2
        exponent -= (centres**2).sum(axis=1) / 2
        return np.exp(exponent, out=exponent)

    def _basis(self, rows: np.ndarray) -> np.ndarray:
        """The functions of f, B and b, scaled so that their coefficients have standard normal priors."""
        process = self._kernel(self._evidence.points(rows)) @ self._whitening
        confusions, bias = self._evidence.recorded(rows), np.full((len(rows), 1), _BIAS_DEVIATION)
        return np.hstack([_PROCESS_DEVIATION * process, _CONFUSION_DEVIATION * confusions, bias])


def true_class_table(table: Table, posterior: np.ndarray, random: np.random.Generator) -> Table:
    """Rows from which a learner that takes weights learns the true classes, with calibrated probabilities.

    Each row has its most probable class, weighted by that probability. A doubtful row occurs once more, in
    the same group, with the rest of its weight on another class that is drawn from the posterior.
    """
    rows, likeliest = np.arange(len(table)), posterior.argmax(axis=1)
    rest = 1 - posterior[rows, likeliest].astype(np.float64)
    doubtful = np.flatnonzero(rest > _LEAST_SHARE)
    others = posterior[doubtful]
    others[np.arange(len(doubtful)), likeliest[doubtful]] = 0
    drawn = (others / random.exponential(size=others.shape)).argmax(axis=1)  # the Gumbel-max trick
    table = in_observations(table)  # before rows occur twice, which is no more evidence
    weights = np.ones(len(table)) if table.weights is None else table.weights
    grouped = replace(
        table, groups=rows if table.groups is None else table.groups, trusted=None, repeats=None, votes=None
    )
    both = grouped.take(np.append(rows, doubtful)).with_labels(np.append(likeliest, drawn))
    return replace(both, weights=np.append(weights * (1 - rest), (weights * rest)[doubtful]))


def counted_once(model: Model, rows: Table, n_rows: int) -> Model:
    """A model of a `true_class_table`, with supports that count each of its `n_rows` rows once.

    Trees count weight, which already adds up to the rows.
    """
    recount = getattr(model, "counted", None)
    return model if recount is None else recount(replace(rows.take(np.arange(n_rows)), weights=None))


def _posterior_mode(
    scores: np.ndarray, answers: csr_array, basis: np.ndarray, verdicts: np.ndarray, factor_prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores' factors, the raters' weights, and the basis's coefficients for each class."""
    _, n_classes, n_scores = scores.shape
    means, deviations = factor_prior
    by_rater, n_shared = answers.T, n_scores + answers.shape[1]
    is_true = verdicts[:, None] == np.arange(n_classes)

    def unpacked(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        factors = means + deviations * point[:n_scores]
        return factors, point[n_scores:n_shared], point[n_shared:].reshape(-1, n_classes)

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        factors, weights, coefficients = unpacked(point)
        by_votes = (answers @ weights).reshape(is_true.shape)
        shares = softmax(scores @ factors + by_votes + basis @ coefficients, axis=1)
        residuals = shares - is_true
        by_factor = deviations * np.tensordot(residuals, scores, 2)
        loss = point @ point / 2 - np.log(shares[is_true] + 1e-300).sum()
        slopes = by_factor, by_rater @ residuals.ravel(), (basis.T @ residuals).ravel()
        return loss, point + np.concatenate(slopes)

    start = np.zeros(n_shared + basis.shape[1] * n_classes)
    return unpacked(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-5).x)


def _features(table: Table, random: np.random.Generator) -> np.ndarray:
    """Centred normal scores of numbers, and flags of common categories, with a mean length of about 1."""
    sample = random.permutation(len(table))[:_QUANTILE_ROWS]
    wanted: list[tuple[np.ndarray, int | None]] = []  # a column's cells, and the category to flag
    for cells, is_numeric in zip(table.columns, table.schema.is_numeric, strict=True):
        if is_numeric:
            wanted.append((cells, None))
        else:
            counts = np.bincount(cells[sample].astype(np.intp))
            commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CATEGORIES, np.count_nonzero(counts))]
            wanted += [(cells, code) for code in commonest.tolist()]
    # More features than the limit share places, with random signs: the hashing trick.
    features = np.zeros((min(len(wanted), _MOST_FEATURES), len(table)), np.float32)
    signs = random.choice([-1.0, 1.0], len(wanted))
    for at, (cells, code) in enumerate(wanted):
        values = _normal_scores(cells, sample) if code is None else np.sqrt(2) * (cells == code)
        features[at % len(features)] += signs[at] * (values - values.mean()) / np.sqrt(len(wanted))
    return np.ascontiguousarray(features.T)


def _normal_scores(cells: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The normal quantile of each number's rank in the sample, and 0 for a missing one."""
    known = cells[sample]
    values, counts = np.unique(known[~np.isnan(known)], return_counts=True)
    if not len(values):
        return np.zeros(len(cells))
    scores = ndtri((counts.cumsum() - (counts - 1) / 2) / (counts.sum() + 1))
    return np.where(np.isnan(cells), 0, scores.take(values.searchsorted(cells), mode="clip"))


def _leave_one_out_ridge(features: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Each row's centred class flags as the other rows predict them, with the ridge that does that best."""
    targets = (labels[:, None] == np.arange(n_classes)).astype(np.float32)
    targets -= targets.mean(axis=0)
    variances, axes = np.linalg.eigh((features.T @ features).astype(np.float64))
    axes, inverses = axes.astype(np.float32), 1 / (variances.clip(0) + np.array(_RIDGES)[:, None])
    moments = axes.T @ (features.T @ targets)

    def residuals(rows: slice, inverse: np.ndarray) -> np.ndarray:
        rotated = features[rows] @ axes
        leverage = rotated**2 @ inverse
        return (targets[rows] - rotated @ (moments * inverse[:, None])) / (1 - leverage[:, None])

    spread = slice(None, None, 1 + len(labels) // _QUANTILE_ROWS)
    best = min(inverses, key=lambda inverse: float((residuals(spread, inverse) ** 2).sum()))
    for block in _blocks(len(labels)):
        targets[block] -= residuals(block, best)
    return targets


def _blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS)]
