"""The parts that are histogram trees: boosted ones with early stopping, and a random forest."""

from collections.abc import Sequence

import numpy as np

from selearn.kernels.logistic import Logistic
from selearn.kernels.score_trees import ScoreTrees
from selearn.learners.progress import report_progress
from selearn.learners.self_tuning.fit_context import FitContext, Part, Stream
from selearn.learners.self_tuning.hyperparameters import TreeSettings
from selearn.learners.self_tuning.tree_grower import TreeGrower
from selearn.models.score_trees import centred, joined, scaled


def boosted_part(context: FitContext, settings: TreeSettings, rows: list[Logistic]) -> Part:
    """Boost on from each member's `rows`, all in step, and keep the rounds with the least held-out loss."""
    schedule, likelihood = context.settings.schedule, context.likelihood.take(context.validated, axis=1)
    weights = context.weights[context.validated] / context.weights[context.validated].sum()
    growers = [
        TreeGrower(context, settings, rows[m], context.random(Stream.BOOSTING, m)) for m in context.members
    ]

    def held_out() -> tuple[float, np.ndarray]:
        scores = context.held_out_scores(each.odds for each in rows)
        odds = np.exp(scores) * context.start_odds[:, None]
        return float(weights @ np.log(odds.sum(axis=0) / (odds * likelihood).sum(axis=0))), scores

    loss, start = held_out()
    losses, best, grown = [loss], (np.inf, 0, start), list[ScoreTrees]()
    # A tree that scores only some of the classes does only that share of a round's work.
    n_trees = schedule.rounds_per_check * len(context.class_blocks)
    for rounds in range(0, schedule.max_rounds, schedule.rounds_per_check):
        if not (allowed := context.budget.allow(n_trees, settings.max_leaves * len(growers))):
            break
        rate = min(
            schedule.max_learning_rate, settings.learning_rate * (1 + rounds / schedule.doubling_rounds)
        )
        grown += context.for_each(TreeGrower.grow, growers, [allowed] * len(growers), [rate] * len(growers))
        loss, scores = held_out()
        losses.append(loss)
        best = (loss, len(grown), scores) if loss < best[0] else best
        report_progress(1 - 2 ** (-rounds / schedule.doubling_rounds))  # the end is not known in advance
        earlier = min(losses[: -schedule.patience], default=np.inf)
        if (
            min(losses[-schedule.patience :])
            > earlier * (1 - schedule.relative_tolerance) - schedule.tolerance
        ):
            break
    return _averaged(context, grown[: best[1]], best[2] - start)


def forest_part(context: FitContext, settings: TreeSettings) -> Part:
    """Each tree takes one Newton step from the class shares, and the steps are averaged."""
    n_blocks, n_members = len(context.class_blocks), len(context.members)
    n_trees = context.budget.allow(context.settings.forest_trees * n_blocks, settings.max_leaves * n_members)

    def grow(member: int) -> tuple[ScoreTrees, np.ndarray]:
        rows = context.new_rows(member)
        grower, odds = (
            TreeGrower(context, settings, rows, context.random(Stream.FOREST, member)),
            rows.odds.copy(),
        )
        return grower.grow(n_trees, n_blocks / max(n_trees, n_blocks), odds), odds

    trees, odds = zip(*context.for_each(grow, context.members), strict=True)
    return _averaged(context, trees, context.held_out_scores(odds))


def _averaged(context: FitContext, grown: Sequence[ScoreTrees], scores: np.ndarray) -> Part:
    trees, removed = centred(
        scaled(joined(grown, context.n_outputs), 1 / len(context.members)), context.n_classes
    )
    return Part(trees, scores - removed[:, None])
