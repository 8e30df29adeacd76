import numpy as np
import pytest
from rated_tables import rated

from selearn.data.vote_frames import table_of_votes, votes_by_column
from selearn.learners.raters import combine_votes, dawid_skene, fit_raters, majority_vote


def error(method, X, frame, truth):
    table = table_of_votes(X, votes_by_column(frame))
    return np.mean(np.array(table.schema.classes)[method(table).argmax(axis=1)] != truth)


def test_dawid_skene_equals_a_naive_version():
    _, frame, _ = rated(200, gaps=0.1)
    answers = np.stack([(frame == name).to_numpy(float) for name in ("cat", "dog", "fox")], axis=2)
    classes = answers.sum(axis=1) / answers.sum(axis=(1, 2))[:, None]
    for _ in range(100):
        matrices = np.einsum("ik,irv->rkv", classes, answers) + 1e-10
        matrices /= matrices.sum(axis=2, keepdims=True)
        classes = classes.mean(axis=0) * np.exp(np.einsum("irv,rkv->ik", answers, np.log(matrices)))
        classes /= classes.sum(axis=1, keepdims=True)
    assert dawid_skene(table_of_votes(None, votes_by_column(frame))) == pytest.approx(classes, abs=0.02)


def test_skill_and_columns_each_lower_the_error():
    X, frame, truth = rated(1000)
    by_majority, by_votes = (error(method, None, frame, truth) for method in (majority_vote, combine_votes))
    assert by_votes < 0.9 * by_majority
    assert error(combine_votes, X, frame, truth) < 0.7 * by_votes


def test_a_row_without_votes_is_judged_by_its_columns():
    X, frame, truth = rated()
    frame.iloc[:100] = None
    table = table_of_votes(X, votes_by_column(frame))
    assert (
        np.mean(np.array(table.schema.classes)[combine_votes(table).argmax(axis=1)][:100] != truth[:100])
        < 0.25
    )


def test_a_verdict_hardly_moves_its_own_row():
    votes = votes_by_column(rated()[1])
    before, verdicts = fit_raters(votes).posterior[0], np.full(len(votes), -1)
    verdicts[0] = before.argmin()
    after = fit_raters(votes, None, verdicts)
    assert after.memberships[0, verdicts[0]] == 1
    assert after.posterior[0] == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize(
    ("shares", "accuracies"), [((0.95, 0.05), (0.9, 0.8, 0.8, 0.7, 0.7)), ((0.85, 0.1, 0.05), (0.8,) * 4)]
)
def test_a_rare_class_is_not_inflated(shares, accuracies):
    X, frame, truth = rated(1500, accuracies, shares)
    plain = error(dawid_skene, None, frame, truth)
    assert error(combine_votes, None, frame, truth) < plain + 0.005
    assert error(combine_votes, X, frame, truth) < plain


def test_useless_raters_change_little():
    _, frame, _ = rated(1000)
    guesses = np.random.default_rng(1).choice(["cat", "dog", "fox"], (3, 1000))
    wider = frame.assign(alike="dog", a=guesses[0], b=guesses[1], c=guesses[2])
    before, after = (fit_raters(votes_by_column(each)).posterior for each in (frame, wider))
    assert np.mean(before.argmax(axis=1) != after.argmax(axis=1)) < 0.05


def test_lone_votes_are_not_taken_for_certain():
    X, frame, _ = rated(1000, (0.85,), (0.5, 0.5), gaps=0)
    assert 0.05 < 1 - combine_votes(table_of_votes(X, votes_by_column(frame))).max(axis=1).mean() < 0.25


@pytest.mark.parametrize("are_random", [True, False])
def test_useless_raters_with_few_answers_for_each_class_cost_little(are_random):
    random = np.random.default_rng(0)
    truth, guesses = random.integers(10, size=700), random.integers(10, size=(700, 60))
    answers = np.where(random.random((700, 60)) < 0.6, truth[:, None], guesses)
    answers[:, 40:] = guesses[:, 40:] * are_random
    answers = np.where(random.random((700, 60)) < 0.08, answers, np.nan)
    before, after = (error(combine_votes, None, each, truth) for each in (answers[:, :40], answers))
    assert after < before + 0.02
