"""The parts that are histogram trees: boosted ones with early stopping, and a random forest.

Both take Newton steps on the loss of fit_context.py (Friedman, Hastie and Tibshirani, 2000). Let G and H be
the sums, over a node's rows, of the log likelihood's gradient and curvature for one class. The node's step is

    v = (G + ridge * its parent's v) / (H + ridge),

which maximises G * v - H * v² / 2 - ridge * (v - its parent's v)² / 2. A tree is grown best first. Each
side of a split gains (G - H * u)² / (H + split_ridge), where u is the step of the node that is split.

Boosting starts from the additive part's scores and adds each tree times the learning rate. In the forest
(Breiman, 2001), each tree takes one step from the class shares, and the steps are averaged.
"""

from collections.abc import Sequence

import numpy as np

from selearn.kernels.histogram_growth import GROWING_NODE, Growth, Shape
from selearn.kernels.histogram_splits import N_CODES, Sample, Search, SplitRules
from selearn.kernels.logistic import Logistic
from selearn.kernels.score_trees import TEST, ScoreTrees
from selearn.kernels.tree_boosting import Columns, Steps, Workspace, boost
from selearn.learners.fitting import report_progress
from selearn.learners.self_tuning.fit_context import FitContext, Part, Stream
from selearn.learners.self_tuning.hyperparameters import TreeSettings
from selearn.models.boosted_rules import centred, joined, scaled

_SAMPLED_ROWS = 10_000  # enough for one ratio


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


class TreeGrower:
    """Members share nothing that changes, so each can grow on a thread of its own."""

    def __init__(
        self, context: FitContext, settings: TreeSettings, rows: Logistic, random: np.random.Generator
    ) -> None:
        self.context, self.settings, self.rows, self.random = context, settings, rows, random
        self.columns = Columns(
            context.bins, context.binning.n_bins, context.schema.is_numeric, context.monotonic
        )
        self.gains = np.full(len(context.bins), 1e-9)  # so far, by column
        n_training = int(np.count_nonzero(rows.weights))
        # A handful of rows must all be drawn, and be allowed a leaf each.
        self.sample_rows = max(50, min(int(settings.row_share * n_training), settings.max_rows))
        self.max_leaf_minimum = max(1, n_training // 20)
        self.max_nodes = 2 * settings.max_leaves + 1  # the last split may have three sides
        self.dispersion = 1.0
        self.work = self._workspace()

    def grow(self, n_trees: int, learning_rate: float, odds: np.ndarray | None = None) -> ScoreTrees:
        """These trees' steps go to `odds`, by default the member's own."""
        settings, rows = self.settings, self.rows
        columns, trees = self._draw_columns(n_trees), self._room_for(n_trees)
        gains, ridge = np.zeros(columns.shape), settings.ridge * self.dispersion
        boost(
            self.columns,
            self.context.labels,
            rows,
            rows.odds if odds is None else odds,
            Steps(learning_rate, settings.max_step, ridge, self.sample_rows, settings.n_thresholds),
            Shape(settings.max_leaves, settings.max_depth, settings.column_share),
            self._split_rules(),
            columns,
            gains,
            trees,
            self.work,
        )
        np.add.at(self.gains, columns, gains)
        if n_trees:
            self._estimate_dispersion()
        n_nodes, n_branches = trees.node_starts[-1], trees.branch_starts[-1]
        used = {name: getattr(trees, name)[:n_nodes].copy() for name in ("tests", "scores", "counts")}
        return trees._replace(branches=trees.branches[:n_branches].copy(), **used)

    def _estimate_dispersion(self) -> None:
        """The gradients' variance over what the Hessians expect. Where labels are sure, it falls far below 1.

        Chance gains fall with it, so the penalties that guard against them are scaled by it.
        """
        gradients, hessians, weights = (
            each[..., :_SAMPLED_ROWS] for each in (self.rows.gradients, self.rows.hessians, self.rows.weights)
        )
        variance = (gradients**2 / np.maximum(weights, 1e-12)).sum()
        self.dispersion = float(np.clip(variance / (hessians.sum() + 1e-12), self.settings.min_dispersion, 1))

    def _split_rules(self) -> SplitRules:
        settings = self.settings
        return SplitRules(
            self.context.n_outputs,
            ridge=settings.split_ridge * self.dispersion,
            min_leaf_rows=min(settings.min_leaf_rows, self.max_leaf_minimum),
            min_category_rows=min(settings.min_category_rows, self.max_leaf_minimum),
            category_ridge=settings.category_ridge * self.dispersion,
            category_penalty=settings.category_penalty * self.dispersion,
        )

    def _room_for(self, n_trees: int) -> ScoreTrees:
        n_nodes, n_outputs = n_trees * self.max_nodes, self.context.n_outputs
        return ScoreTrees(
            node_starts=np.zeros(n_trees + 1, np.int64),
            branch_starts=np.zeros(n_trees + 1, np.int64),
            depths=np.zeros(n_trees, np.int64),
            classes=self._draw_classes(n_trees),
            tests=np.empty(n_nodes, TEST),
            branches=np.empty(n_nodes + n_trees * self.settings.max_leaves * N_CODES, np.uint16),
            scores=np.empty((n_nodes, n_outputs), np.float32),
            counts=np.zeros((n_nodes, n_outputs + 1), np.int32),
        )

    def _draw_columns(self, n_trees: int) -> np.ndarray:
        """Without replacement, half by chance and half by their gains so far (the Gumbel top-k trick)."""
        keys = np.log(1 + self.gains / self.gains.mean()) + self.random.gumbel(
            size=(n_trees, len(self.gains))
        )
        return np.ascontiguousarray((-keys).argsort(axis=1)[:, : self.settings.max_columns])

    def _draw_classes(self, n_trees: int) -> np.ndarray:
        blocks, n_classes = self.context.class_blocks, self.context.n_classes
        turns = -(-n_trees // len(blocks))
        if len(blocks) == 1:
            return blocks.repeat(n_trees, axis=0)
        orders = self.random.permuted(np.tile(np.arange(n_classes), (turns, 1)), axis=1)
        return np.ascontiguousarray(orders[:, blocks].reshape(-1, blocks.shape[1])[:n_trees])

    def _workspace(self) -> Workspace:
        n_rows, n_outputs, max_nodes = len(self.context.labels), self.context.n_outputs, self.max_nodes
        most_codes = np.sort(np.minimum(self.columns.n_bins, N_CODES))[-self.settings.max_columns :]
        n_columns, width = len(most_codes), (2 * n_outputs + 4) // 4 * 4
        max_drawn = min(n_rows, self.sample_rows * 5 // 4 + 100)
        statistics = np.zeros((max_drawn, width), np.float32)
        statistics[:, 2 * n_outputs] = 1
        return Workspace(
            Sample(
                np.empty((max_drawn, n_columns), np.uint8),
                statistics,
                offsets=np.zeros(n_columns + 1, np.uint64),
                is_numeric=np.empty(n_columns, bool),
                monotonic=np.empty(n_columns, np.int64),
            ),
            Growth(
                np.empty(max_nodes, GROWING_NODE),
                children=np.empty((max_nodes, 3), np.int32),
                sides=np.empty((max_nodes, N_CODES), np.uint8),
                histograms=np.empty((self.settings.max_leaves + 1, most_codes.sum() * width), np.float32),
                rows=np.empty((3, max_drawn + 1), np.uint32),
                totals=np.empty(width, np.float32),
                search=Search(
                    np.empty((3, width), np.float32),
                    np.empty(N_CODES, np.int64),
                    np.empty(N_CODES, np.float32),
                ),
                random=self.random.integers(2**63, size=1, dtype=np.uint64),
            ),
            code_of=np.zeros((n_columns, N_CODES), np.uint8),
            priority=np.empty(n_rows, np.float32),
            drawn=np.empty(n_rows + 1, np.uint32),
            reached=np.empty(n_rows, np.uint16),
            output_of=np.empty(self.context.n_classes, np.int64),
            sums=np.empty((n_outputs, max_nodes, 2)),
            steps=np.empty((max_nodes, 3)),
            factors=np.empty(max_nodes, np.float32),
        )
