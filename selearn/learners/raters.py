"""Each row's true class from several raters' votes. Every method gives (rows, classes) probabilities.

Dawid and Skene (1979) give rater r a confusion matrix T_r[k, v], the chance of the answer v when the class is
k. With the classes' shares s, they maximise by EM the likelihood

    prod_i sum_k s_k prod_{(r, v) in the votes of row i} T_r[k, v].

`combine_votes` changes the EM in three ways.

- Each row of T_r has a Dirichlet prior, so that a rater with few answers is pooled towards the others. Its
  centre is a mix of all raters' pooled matrix and the matrix that has only the rater's own accuracy.
- A row's own votes are left out of the matrices that judge it, as in collapsed variational inference
  (Asuncion et al., 2009). Otherwise a rater with few answers would vouch for themselves.
- The columns are one more witness (Raykar et al., 2010). Their likelihood q_ik is the default learner's
  out-of-fold probability of the class that the votes alone give, over its mean.

EM takes the raters to be independent, but they make the same mistakes. The result allows for that once EM has
settled, since EM with these allowances would inflate a rare class at every step. Let L_ik be the votes' log
likelihood, and D_i(c) = 1 + (n_i - 1) c be Kish's design effect for n_i raters with the correlation c. They
are counted by how informative they are, so one who answers at random adds nothing to n_i. The scores are

    z_ik = (log s_k + L_ik) / D_i(c)            from the votes alone,
    z_ik = log s'_k + log q_ik + L_ik / D_i(c)   with columns,

where s' is s less a leaning towards the commonest class, which both witnesses have from the raters. Then

    P(k | row i) = (1 - e) softmax_k(z_ik / D_i(c')) + e / K.

c' is for the mistakes that raters share with the columns. e is the share of rows that mislead everybody,
which is taken to be 2 / K of the raters' own rate of error, for K classes.

A verdict fixes its row's class while the matrices are estimated, but does not enter that row's own score.
"""

from dataclasses import dataclass, replace

import numpy as np

from selearn.data.table import Table
from selearn.data.votes import Votes
from selearn.errors import InputError
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.label_noise.review import out_of_fold_probabilities

# Tuned on the four tables of experiments/bench_raters.py.
_MATRIX_STRENGTH, _ACCURACY_STRENGTH = 4.0, 2.0  # of the priors, in answers
_USUAL_ACCURACY = 0.85  # assumed where no row has several votes
_POOLED_SHARE = 0.3  # of the prior's centre
_CORRELATION, _COLUMN_CORRELATION = 0.3, 0.1  # c and c'
_MOST_LEANING = 0.7  # in log odds
_LEAST_PROBABILITY = 0.01  # the columns may not rule a class out
_MOST_STEPS = 100
_TOLERANCE = 1e-4  # of the mean change in a row's probabilities


@dataclass(frozen=True, eq=False)
class RaterFit:
    """Both are (rows, classes)."""

    posterior: np.ndarray  # it allows for shared mistakes, and ignores the row's own verdict
    memberships: np.ndarray  # the classes against which EM scored the raters, with the verdicts


def majority_vote(table: Table) -> np.ndarray:
    """Each class's share of the row's votes, or of all votes if the row has none. Ties are not broken."""
    return _vote_shares(votes_of(table))


def dawid_skene(table: Table) -> np.ndarray:
    """The method as published, started from the majority vote."""
    votes = votes_of(table)
    counter, memberships = _Counter(votes), _vote_shares(votes)
    for _ in range(_MOST_STEPS):
        scores = np.empty(memberships.shape, order="F")
        for k, membership in enumerate(memberships.T):
            _, alike, in_all = counter.counts(membership)
            scores[:, k] = counter.log_sums(
                ((alike + 1e-10) / (in_all + 1e-8)[counter.raters])[counter.cells]
            )
        before, memberships = memberships, _softmax(scores + _log_shares(memberships, votes))
        if _has_settled(before, memberships):
            break
    return memberships


def combine_votes(table: Table, seed: int | None = 0, n_jobs: int | None = None) -> np.ndarray:
    """The module's model, from the votes and any columns. The labels of trusted rows count as verdicts."""
    votes = votes_of(table)
    verdicts = None if table.trusted is None else np.where(table.trusted, table.labels, -1)
    posterior = fit_raters(votes, column_probabilities(table, seed, n_jobs), verdicts).posterior
    return with_verdicts(posterior, verdicts)


def column_probabilities(table: Table, seed: int | None, n_jobs: int | None = None) -> np.ndarray | None:
    """What the columns say of the class that the votes alone give, from models that never saw the row."""
    if not len(table.columns):
        return None
    votes = votes_of(table)
    labelled = replace(table, votes=None, trusted=None).with_labels(
        fit_raters(votes).memberships.argmax(axis=1)
    )
    has_votes = votes.per_row > 0
    if has_votes.all():
        return out_of_fold_probabilities(labelled, seed, n_jobs)
    voted, others = labelled.take(np.flatnonzero(has_votes)), labelled.take(np.flatnonzero(~has_votes))
    model = fit_model(make_settings("se_tree_cv", {"random_state": seed, "n_jobs": n_jobs}), voted)
    probabilities = np.empty((len(table), len(votes.classes)))
    probabilities[has_votes] = out_of_fold_probabilities(voted, seed, n_jobs)
    probabilities[~has_votes] = model.predict_proba(others.matrix())
    return probabilities


def fit_raters(
    votes: Votes, probabilities: np.ndarray | None = None, verdicts: np.ndarray | None = None
) -> RaterFit:
    """probabilities: from `column_probabilities`. verdicts: each row's true class, or -1."""
    counter, has_votes = _Counter(votes), votes.per_row > 0
    by_columns: np.ndarray | float = 0.0
    if probabilities is not None:
        floored = probabilities + _LEAST_PROBABILITY
        by_columns = np.log(floored / floored[has_votes].mean(axis=0))
    memberships, is_lone = _vote_shares(votes), votes.per_row == 1
    # From certainty, EM would never come to doubt a lone vote.
    memberships[is_lone] = _USUAL_ACCURACY * memberships[is_lone] + (1 - _USUAL_ACCURACY) * memberships.mean(
        axis=0
    )
    memberships = with_verdicts(memberships, verdicts)
    for _ in range(_MOST_STEPS):
        by_shares, by_votes = _log_shares(memberships, votes), _log_likelihoods(votes, counter, memberships)
        before, memberships = (
            memberships,
            with_verdicts(_softmax(by_shares + by_columns + by_votes), verdicts),
        )
        if _has_settled(before, memberships):
            break

    n_others = _effective_counts(votes, counter, memberships)[:, None] - 1
    if probabilities is None:
        scores = (by_shares + by_votes) / (1 + n_others * _CORRELATION)
    else:
        leaning = np.minimum(by_shares.max() - by_shares, _MOST_LEANING)
        scores = by_shares + leaning + by_columns + by_votes / (1 + n_others * _CORRELATION)
    n_classes = len(votes.classes)
    misleading = 2 / max(n_classes, 2) * (1 - _mean_accuracy(votes, memberships))
    posterior = _softmax(scores / (1 + n_others * _COLUMN_CORRELATION))
    posterior = (1 - misleading) * posterior + misleading / n_classes
    posterior[~has_votes] = (
        memberships[has_votes].mean(axis=0) if probabilities is None else probabilities[~has_votes]
    )
    return RaterFit(posterior, memberships)


class _Counter:
    """Sums over the votes. A cell is a rater with an answer, and only the cells that occur are kept."""

    def __init__(self, votes: Votes) -> None:
        self._votes, n_classes = votes, len(votes.classes)
        found, self.cells = np.unique(votes.raters * n_classes + votes.answers, return_inverse=True)
        self.raters, self.answers = np.divmod(found, n_classes)  # of each cell

    def counts(self, membership: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of one true class: its share of each answer's row, and its answers by cell and by rater."""
        votes = self._votes
        own = membership[votes.rows]
        by_cell = np.bincount(self.cells, own * votes.weights)
        return own, by_cell, np.bincount(self.raters, by_cell, len(votes.rater_names))

    def log_sums(self, chances: np.ndarray) -> np.ndarray:
        """Each row's log likelihood, from the chance of each answer."""
        return np.bincount(self._votes.rows, np.log(chances) * self._votes.weights, len(self._votes))


def _log_likelihoods(votes: Votes, counter: _Counter, memberships: np.ndarray) -> np.ndarray:
    """L, from matrices that leave each row out."""
    n_classes, raters = memberships.shape[1], votes.raters
    right = votes.weights * memberships[votes.rows, votes.answers]
    mean_accuracy = _mean_accuracy(votes, memberships)
    n_right = np.bincount(raters, right, len(votes.rater_names)) + _ACCURACY_STRENGTH * mean_accuracy
    accuracy = (n_right[raters] - right) / (votes.per_rater - 1 + _ACCURACY_STRENGTH)[raters]
    own_strength = _MATRIX_STRENGTH * (1 - _POOLED_SHARE)
    if_right, if_wrong = own_strength * accuracy, own_strength * (1 - accuracy) / max(n_classes - 1, 1)
    scores = np.empty(memberships.shape, order="F")
    for k, membership in enumerate(memberships.T):
        own, alike, in_all = counter.counts(membership)
        pooled = np.bincount(counter.answers, alike, n_classes) + 1 / n_classes
        alike += _MATRIX_STRENGTH * _POOLED_SHARE * pooled[counter.answers] / pooled.sum()
        chances = (
            alike[counter.cells] - own * votes.weights + np.where(votes.answers == k, if_right, if_wrong)
        )
        scores[:, k] = counter.log_sums(chances / (in_all[raters] - own + _MATRIX_STRENGTH))
    return scores


def _mean_accuracy(votes: Votes, memberships: np.ndarray) -> float:
    """On the rows with several votes, since a lone vote cannot show that its rater errs."""
    weights = votes.weights * (votes.per_row[votes.rows] > 1)
    n_right = weights @ memberships[votes.rows, votes.answers] + _ACCURACY_STRENGTH * _USUAL_ACCURACY
    return float(n_right / (weights.sum() + _ACCURACY_STRENGTH))


def _effective_counts(votes: Votes, counter: _Counter, memberships: np.ndarray) -> np.ndarray:
    """n: Kish's effective number of each row's raters, by the mutual information of answer and class."""
    n_rows, information = votes.per_rater, np.zeros(len(votes.rater_names))
    habits = np.bincount(counter.cells, votes.weights) / n_rows[counter.raters]
    for membership in memberships.T:
        _, alike, in_all = counter.counts(membership)
        terms = alike * np.log((alike + 1e-9) / (habits * in_all[counter.raters] + 1e-9))
        information += np.bincount(counter.raters, terms, len(information))
    pooled = _MATRIX_STRENGTH * information.sum() / n_rows.sum()
    each = ((information + pooled) / (n_rows + _MATRIX_STRENGTH)).clip(1e-9)[votes.raters]
    sums, squares = (np.bincount(votes.rows, votes.weights * each**power, len(votes)) for power in (1, 2))
    return np.divide(sums**2, squares, out=np.ones(len(votes)), where=squares > 0)


def votes_of(table: Table) -> Votes:
    if table.votes is None or not len(table.votes.rows):
        raise InputError("The table has no raters' votes to combine.")
    return table.votes


def _vote_shares(votes: Votes) -> np.ndarray:
    tally = votes.tally()
    tally[votes.per_row == 0] = tally.sum(axis=0)
    return np.asfortranarray(tally / tally.sum(axis=1, keepdims=True))


def with_verdicts(memberships: np.ndarray, verdicts: np.ndarray | None) -> np.ndarray:
    """The same array, in which each row with a verdict is made certain."""
    if verdicts is not None:
        memberships[verdicts >= 0] = verdicts[verdicts >= 0, None] == np.arange(memberships.shape[1])
    return memberships


def _log_shares(memberships: np.ndarray, votes: Votes) -> np.ndarray:
    return np.log(memberships.mean(axis=0, where=votes.per_row[:, None] > 0) + 1e-12)


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def _has_settled(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(np.abs(after - before).sum() < _TOLERANCE * len(after))
