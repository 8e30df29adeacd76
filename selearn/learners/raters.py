"""Each row's true class from several raters' votes. Every method gives (rows, classes) probabilities.

Dawid and Skene (1979) give rater r a confusion matrix T_r[k, v], the chance of the answer v when the class is
k. With the classes' shares s, they maximise by EM the likelihood

    prod_i sum_k s_k prod_{(r, v) in the votes of row i} T_r[k, v].

`combine_votes` changes the EM in three ways.

- Each row of T_r has a Dirichlet prior, so that a rater with few answers is pooled towards the others. Its
  centre is the matrix of a rater who knows the class with the probability of their kappa, and otherwise
  answers by habit (Hovy et al., 2013). All raters' pooled matrix is mixed in, by less for the unskilled.
- A row's own votes are left out of the matrices that judge it, as in collapsed variational inference
  (Asuncion et al., 2009). Otherwise a rater with few answers would vouch for themselves.
- The columns are one more witness (Raykar et al., 2010). Their likelihood q_ik is the default learner's
  out-of-fold probability of the class that the votes alone give, over its mean. That class is chosen
  with the shares s' below.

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
from functools import cached_property

import numpy as np

from selearn.data.table import Table
from selearn.data.votes import Votes
from selearn.errors import InputError
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.label_noise.review import out_of_fold_probabilities
from selearn.learners.newton import softmax

# Tuned on the four tables of experiments/bench_raters.py.
# Of the priors, in answers: for each cell of a matrix, a rater's accuracy and habits, and their information.
_CELL_STRENGTH, _RATER_STRENGTH, _INFORMATION_STRENGTH = 2.0, 2.0, 4.0
_USUAL_ACCURACY = 0.85  # assumed where no row has several votes
_POOLED_SHARE = 0.3  # of the prior's centre, for a rater of at least the mean skill
_CORRELATION, _COLUMN_CORRELATION = 0.3, 0.1  # c and c'
_MOST_LEANING = 0.7  # in log odds
_LEAST_PROBABILITY = 0.01  # the columns may not rule a class out
_LEAST_VARIETY = 0.01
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
    alone = fit_raters(votes)
    without_leaning = np.log(alone.posterior + 1e-12) + _leaning(_log_shares(alone.memberships, votes))
    labelled = replace(table, votes=None, trusted=None).with_labels(without_leaning.argmax(axis=1))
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
    memberships = with_verdicts(_first_guess(votes, counter), verdicts)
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
        scores = by_shares + _leaning(by_shares) + by_columns + by_votes / (1 + n_others * _CORRELATION)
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
        self.habits = (
            np.bincount(self.cells, votes.weights) / votes.per_rater[self.raters]
        )  # of their answers

    @cached_property
    def guesses(self) -> np.ndarray:
        """For each answer, how often its rater gave it on the other rows, pooled towards all raters'."""
        votes = self._votes
        usual = np.bincount(votes.answers, votes.weights) / votes.weights.sum()
        n_alike = np.bincount(self.cells, votes.weights)[self.cells] - votes.weights
        n_others = votes.per_rater[votes.raters] - 1
        return (n_alike + _RATER_STRENGTH * usual[votes.answers]) / (n_others + _RATER_STRENGTH)

    def counts(self, membership: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of one true class: its share of each answer's row, and its answers by cell and by rater."""
        votes = self._votes
        own = membership[votes.rows]
        by_cell = np.bincount(self.cells, own * votes.weights)
        return own, by_cell, np.bincount(self.raters, by_cell, len(votes.rater_names))

    def log_sums(self, chances: np.ndarray) -> np.ndarray:
        """Each row's log likelihood, from the chance of each answer."""
        return np.bincount(self._votes.rows, np.log(chances) * self._votes.weights, len(self._votes))


def _first_guess(votes: Votes, counter: _Counter) -> np.ndarray:
    """The shares of the votes, in which a rater counts by how much their answers vary.

    Raters who always give one answer agree perfectly, and EM might otherwise take them for the best.
    """
    variety = 1 - np.bincount(counter.raters, counter.habits**2) + _LEAST_VARIETY
    shares, is_lone = (
        _vote_shares(replace(votes, weights=votes.weights * variety[votes.raters])),
        votes.per_row == 1,
    )
    # From certainty, EM would never come to doubt a lone vote.
    shares[is_lone] = _USUAL_ACCURACY * shares[is_lone] + (1 - _USUAL_ACCURACY) * shares.mean(axis=0)
    return shares


def _log_likelihoods(votes: Votes, counter: _Counter, memberships: np.ndarray) -> np.ndarray:
    """L, from matrices that leave each row out."""
    n_classes, raters = memberships.shape[1], votes.raters
    strength = _CELL_STRENGTH * n_classes
    skill, relative_skill = _skills(votes, counter, memberships)
    of_pooled = strength * _POOLED_SHARE * relative_skill
    by_knowing, by_guessing = (
        (strength - of_pooled) * skill,
        (strength - of_pooled) * (1 - skill) * counter.guesses,
    )
    scores = np.empty(memberships.shape, order="F")
    for k, membership in enumerate(memberships.T):
        own, alike, in_all = counter.counts(membership)
        pooled = np.bincount(counter.answers, alike, n_classes) + 1 / n_classes
        prior = (
            of_pooled * (pooled / pooled.sum())[votes.answers]
            + by_guessing
            + by_knowing * (votes.answers == k)
        )
        chances = (alike[counter.cells] - own * votes.weights + prior) / (in_all[raters] - own + strength)
        scores[:, k] = counter.log_sums(chances)
    return scores


def _skills(votes: Votes, counter: _Counter, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each answer, its rater's kappa on the other rows; and that over the mean kappa, up to 1."""
    raters, n_raters = votes.raters, len(votes.rater_names)
    right, mean_accuracy = (
        votes.weights * memberships[votes.rows, votes.answers],
        _mean_accuracy(votes, memberships),
    )
    n_right = np.bincount(raters, right, n_raters) + _RATER_STRENGTH * mean_accuracy
    accuracy = (n_right[raters] - right) / (votes.per_rater - 1 + _RATER_STRENGTH)[raters]
    shares = memberships.mean(axis=0)
    lucky = np.bincount(counter.raters, counter.habits * shares[counter.answers], n_raters) * votes.per_rater
    chance = (lucky + _RATER_STRENGTH * shares @ shares) / (votes.per_rater + _RATER_STRENGTH)
    skill = (1 - (1 - accuracy) / (1 - chance + 1e-9)[raters]).clip(0)
    return skill, (skill / (skill.mean() + 1e-9)).clip(max=1)


def _mean_accuracy(votes: Votes, memberships: np.ndarray) -> float:
    """On the rows with several votes, since a lone vote cannot show that its rater errs."""
    weights = votes.weights * (votes.per_row[votes.rows] > 1)
    n_right = weights @ memberships[votes.rows, votes.answers] + _RATER_STRENGTH * _USUAL_ACCURACY
    return float(n_right / (weights.sum() + _RATER_STRENGTH))


def _effective_counts(votes: Votes, counter: _Counter, memberships: np.ndarray) -> np.ndarray:
    """n: Kish's effective number of each row's raters, by the mutual information of answer and class."""
    n_rows, information = votes.per_rater, np.zeros(len(votes.rater_names))
    for membership in memberships.T:
        _, alike, in_all = counter.counts(membership)
        terms = alike * np.log((alike + 1e-9) / (counter.habits * in_all[counter.raters] + 1e-9))
        information += np.bincount(counter.raters, terms, len(information))
    pooled = _INFORMATION_STRENGTH * information.sum() / n_rows.sum()
    each = ((information + pooled) / (n_rows + _INFORMATION_STRENGTH)).clip(1e-9)[votes.raters]
    sums, squares = (np.bincount(votes.rows, votes.weights * each**power, len(votes)) for power in (1, 2))
    return np.divide(sums**2, squares, out=np.ones(len(votes)), where=squares > 0)


def votes_of(table: Table) -> Votes:
    if table.votes is None or not len(table.votes.rows):
        raise InputError("The table has no raters' votes to combine.")
    return table.votes


def _vote_shares(votes: Votes) -> np.ndarray:
    tally = votes.tally()
    tally[~tally.any(axis=1)] = tally.sum(axis=0)
    return np.asfortranarray(tally / tally.sum(axis=1, keepdims=True))


def with_verdicts(memberships: np.ndarray, verdicts: np.ndarray | None) -> np.ndarray:
    """The same array, in which each row with a verdict is made certain."""
    if verdicts is not None:
        memberships[verdicts >= 0] = verdicts[verdicts >= 0, None] == np.arange(memberships.shape[1])
    return memberships


def _log_shares(memberships: np.ndarray, votes: Votes) -> np.ndarray:
    return np.log(memberships.mean(axis=0, where=votes.per_row[:, None] > 0) + 1e-12)


def _leaning(log_shares: np.ndarray) -> np.ndarray:
    """By how much, in log odds, the raters may have favoured the commonest class over each."""
    return np.minimum(log_shares.max() - log_shares, _MOST_LEANING)


def _softmax(scores: np.ndarray) -> np.ndarray:
    return softmax(scores.T).T


def _has_settled(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(np.abs(after - before).sum() < _TOLERANCE * len(after))
