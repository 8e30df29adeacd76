"""The main constants of the self-tuning learner, and how they were chosen.

"Tuned" means compared with a few other values on the development tables and problems of
experiments/accuracy/, by the geometric means of error, log loss and time.
The others were set by judgement.
"""

import math
from dataclasses import dataclass, replace

LARGE_TABLE_ROWS = 10_000


@dataclass(frozen=True)
class AdditiveSettings:
    sweeps: int = 10  # over all columns. Tuned: more gain nothing
    damping: float = 0.5  # the share of a Newton step, which lets correlated columns share an effect
    max_step: float = 2.0  # in log odds; beyond it a Newton step leaves the region that it describes
    # The prior variances to choose among, in steps of 4 and 10, from no effect to one that decides the class.
    variances: tuple[float, ...] = (0, 0.01, 0.04, 0.16, 0.6, 2.5, 10, 40)
    slope_variances: tuple[float, ...] = (0, 0.01, 0.1, 1, 10)
    prior_columns: float = 20.0  # the weight of a flat prior over those, in columns. Tuned
    missing_precision: float = 1.0  # a missing number may shift the log odds by about 1
    min_gain: float = 0.05  # a finer step must explain this much squared score, which keeps rules few


@dataclass(frozen=True)
class TreeSettings:
    """For boosting, these are tuned: `learning_rate`, `max_leaves`, `min_leaf_rows`, `ridge`,
    `category_penalty`, `row_share`, `column_share` and `n_thresholds`.
    """

    learning_rate: float = 0.06
    max_leaves: int = 12
    max_depth: int = 6
    min_leaf_rows: int = 5
    min_category_rows: int = 5
    ridge: float = 10.0  # draws a node's scores towards its parent's
    split_ridge: float = 3.0
    category_ridge: float = 5.0
    category_penalty: float = 0.5
    row_share: float = 0.5  # drawn for each tree
    max_rows: int = 100_000
    column_share: float = 0.5  # tried at each node
    n_thresholds: int = 16  # of each column, drawn for each tree
    min_dispersion: float = 0.05  # the least factor on the ridges and the penalty
    max_step: float = 2.0  # as for the additive model
    max_columns: int = 48  # for one tree, which bounds the time on wide tables


@dataclass(frozen=True)
class Schedule:
    """Where boosting goes on for long, the signal is strong, so the learning rate rises.

    `doubling_rounds`, `patience` and `relative_tolerance` are tuned.
    """

    doubling_rounds: int = 100
    max_learning_rate: float = 0.4
    rounds_per_check: int = 10
    patience: int = 3  # checks
    # In that time, the held-out loss must fall by this share of itself plus this amount.
    relative_tolerance: float = 3e-4
    tolerance: float = 2e-4
    max_rounds: int = 1_000


@dataclass(frozen=True)
class SamplerSettings:
    """Checked as a whole on the DNF problems, and not tuned one by one."""

    trial_sweeps: int = 60
    validated_sweeps: int = 160
    final_sweeps: int = 240
    promising_share: float = 0.15  # of the stacking weight, with which a chain goes on after its trial
    max_additive_share: float = 0.7  # of that weight; with more, the target is no union of rules
    max_rules: int = 48  # in one explanation
    max_samples: int = 40  # kept from one run of a chain
    max_rows: int = 2_560  # enough to show a union of so few rules
    n_thresholds: int = 24
    max_columns: int = 100  # among more, a chain seldom finds those that matter
    max_categories: int = 32
    common_share: float = 0.02  # of the rows, from which a category is worth excluding
    # By length. Few rules have one or two conditions, since a few of those would cover everything.
    length_prior: tuple[float, ...] = (0, 0.03, 0.15, 0.3, 0.45, 0.45, 0.45, 0.3, 0.3)


@dataclass(frozen=True)
class StackingSettings:
    """Precisions of Gaussian priors, on parts scaled to unit variance. The priors are tuned."""

    to_equal: float = 10.0
    to_zero: float = 0.1
    to_class_shares: float = 2.0
    label_noise: float = 0.1  # taken as random, so that a few wrong labels cannot set the weights


@dataclass(frozen=True)
class Hyperparameters:
    """A part whose settings are None is left out."""

    n_folds: int = 5
    n_members: int = 5  # the folds that get a model; the models are averaged
    max_bins: int = 255  # fits a byte. Tuned: a small table does better with fewer
    max_outputs: int = 24  # the classes that one tree scores, which bounds time and memory
    label_noise: float = 0.1  # the share of labels that the loss takes as random. Tuned, clean and noisy
    additive: AdditiveSettings | None = AdditiveSettings()
    boosting: TreeSettings | None = TreeSettings()
    schedule: Schedule = Schedule()
    forest: TreeSettings | None = TreeSettings(
        max_leaves=128, max_depth=20, min_leaf_rows=2, min_category_rows=2, ridge=0.3, split_ridge=0.3,
        category_ridge=1.0, category_penalty=0.3, row_share=0.7, n_thresholds=8, max_step=4.0,
    )  # fmt: skip
    forest_trees: int = 12  # for each member
    max_forest_classes: int = 48  # with more, its full-size trees would make millions of rules
    sampler: SamplerSettings | None = SamplerSettings()
    stacking: StackingSettings = StackingSettings()


def for_table(n_rows: int, n_columns: int, n_classes: int) -> Hyperparameters:
    """More rows leave less chance to average out, so they get fewer members, and larger trees and steps."""
    small = Hyperparameters()
    if n_rows < LARGE_TABLE_ROWS:
        assert small.forest is not None
        forest = replace(small.forest, column_share=1 / math.sqrt(min(n_columns, small.forest.max_columns)))
        # One class as a union of rules explains all the labels only if there is just one other class.
        suits_sampler = n_classes == 2 and n_columns <= SamplerSettings.max_columns
        return replace(
            small,
            max_bins=max(64, n_rows // 40),
            forest_trees=small.forest_trees
            * (2 if n_rows * n_classes < 2_000 else 1),  # where they are cheap
            forest=forest if n_classes <= small.max_forest_classes else None,
            sampler=small.sampler if suits_sampler else None,
        )
    return replace(
        small,
        n_folds=max(10, n_rows // 10_000),
        n_members=2,
        additive=AdditiveSettings(sweeps=4, damping=0.9),
        boosting=TreeSettings(
            learning_rate=min(0.4, 0.15 * (n_rows / 40_000) ** 0.4), max_leaves=min(127, n_rows // 400),
            max_depth=11, min_leaf_rows=10, min_category_rows=10, category_penalty=3.0, ridge=20.0,
            row_share=0.4, max_rows=80_000, column_share=1.0, n_thresholds=min(255, n_rows // 200),
        ),
        schedule=Schedule(doubling_rounds=50, rounds_per_check=5, patience=2, relative_tolerance=1.2e-3),
        forest=None,
        sampler=None,
    )  # fmt: skip
