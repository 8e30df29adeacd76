"""The additive part: one smooth effect for each column, and the trees that those effects become.

It is a generalised additive model, fitted by backfitting (Hastie and Tibshirani, 1990). A row's score for
class k is the sum over the columns j of g[j, k, the row's bin in j], and the loss is that of fit_context.py.

    numeric column:       g[b] = slope * position[b] + a random walk over the column's quantiles
    categorical column:   g[b] is independent of the other bins'

The slope, the walk's steps and the categories' effects have Gaussian priors, whose variances come from the
grids of `AdditiveSettings`. One update (kernels/additive.py) moves a column towards its posterior mean under
a quadratic approximation of the loss, averaged over the grid by the marginal likelihood. After each sweep,
a step of expectation-maximisation estimates the prior over the grid from all the columns (empirical Bayes).

A column's effect becomes a tree, so that its largest step is one short rule and finer rules refine it.
"""

import numpy as np

from selearn.kernels.additive import N_VARIANCES, Design, Prior, Workspace, backfit, bisect_steps
from selearn.kernels.logistic import Logistic
from selearn.kernels.score_trees import N_THRESHOLDS, NO_THRESHOLD, TEST, ScoreTrees
from selearn.learners.self_tuning.fit_context import FitContext, Stream
from selearn.learners.self_tuning.hyperparameters import AdditiveSettings
from selearn.models.boosted_rules import one_tree
from selearn.models.conditions import starts_of

_CELLS_PER_CALL = 50_000_000  # a fraction of a second, so that Ctrl-C is seen
_COUNTED_ROWS = 50_000  # enough for the shares of a column's bins


def fit_additive(context: FitContext, settings: AdditiveSettings, rows: list[Logistic]) -> np.ndarray:
    """The members' mean effects[class, bin], with the columns' bins end to end. `rows` take the steps."""
    design = _design(context)
    n_columns = len(context.bins)
    at_once = max(1, _CELLS_PER_CALL // context.likelihood.size)

    def fit_member(member: int) -> np.ndarray:
        random, work = context.random(Stream.ADDITIVE, member), _workspace(context, settings)
        effects = np.zeros((context.n_classes, design.starts[-1]))
        flat = np.ones((2, *work.posterior.shape))
        flat[0, :, 1:] = 1e-9  # categories have no slope
        flat *= settings.prior_columns / flat.sum(axis=(1, 2), keepdims=True)
        variances, slopes = np.array(settings.variances, float), np.array(settings.slope_variances, float)
        prior = Prior(variances, slopes, np.log(flat), np.zeros_like(flat), settings.missing_precision)
        for sweep in range(settings.sweeps):
            # Short first steps, or the first of two correlated columns would take their whole effect.
            damping = settings.damping * min(1.0, (sweep + 1) / (0.3 * settings.sweeps))
            for classes in context.class_blocks:
                order = random.permutation(n_columns)
                for start in range(0, n_columns, at_once):
                    columns = order[start : start + at_once]
                    backfit(
                        design,
                        prior,
                        rows[member],
                        columns,
                        classes,
                        effects,
                        damping,
                        settings.max_step,
                        work,
                    )
            prior.log_shares[:] = np.log(prior.posterior_sums + flat)  # a step of EM
            prior.posterior_sums[:] = 0
        return effects

    return np.mean(list(context.for_each(fit_member, context.members)), axis=0)


def _design(context: FitContext) -> Design:
    starts = starts_of(context.binning.n_bins)
    position, spacing = np.zeros((2, starts[-1]))
    for column in context.schema.numeric_columns:
        first, stop = starts[column] + 1, starts[column + 1]
        shares = np.bincount(context.bins[column, :_COUNTED_ROWS], minlength=stop - first + 1)[1:] + 1e-3
        shares /= shares.sum()
        position[first:stop] = _standardised(context.bin_centres[column], shares)
        spacing[first + 1 : stop] = (shares[1:] + shares[:-1]) / 2
    return Design(context.bins, starts, context.schema.is_numeric, context.monotonic, position, spacing)


def _standardised(centres: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Winsorised at 1%, and within about 5 of zero, so that no outlier or rare value sets the slope."""
    finite = centres[np.isfinite(centres)]
    if not finite.any():
        return np.sign(centres)
    values = centres.clip(finite[0], finite[-1]) / np.abs(finite).max()
    low, high = values.take(shares.cumsum().searchsorted([0.01, 0.99]), mode="clip")
    values = values.clip(low, high) if low < high else values
    values = values - shares @ values
    return values / (max(np.sqrt(shares @ values**2), np.ptp(values) / 5) or 1.0)


def _workspace(context: FitContext, settings: AdditiveSettings) -> Workspace:
    n_bins = context.binning.n_bins.max()
    return Workspace(
        sums=np.empty((context.n_outputs, n_bins, 2)),
        factors=np.empty(n_bins, np.float32),
        target=np.empty(n_bins),
        filtered=np.empty((N_THRESHOLDS + 1, 3, N_VARIANCES)),
        forms=np.empty((4, N_VARIANCES)),
        posterior=np.empty((N_VARIANCES, len(settings.slope_variances))),
        pools=np.empty((N_THRESHOLDS + 1, 3)),
    )


def effect_trees(
    context: FitContext, column: int, effects: np.ndarray, counts: np.ndarray, min_gain: float
) -> list[ScoreTrees]:
    """Trees that give each bin about effects[bin, class]. counts[bin, class] are the training rows.

    A value that training did not show stops at the root, and so adds nothing.
    """
    sizes = counts.sum(axis=1)
    if context.schema.is_numeric[column]:
        tests, branches, first, stop, depth = _numeric_tree(column, effects, sizes, min_gain)
    else:
        first = np.arange(len(sizes))
        tests, branches, stop, depth = (
            _leaves(len(sizes), len(sizes) - 1),
            np.append(first, first[1:]),
            first + 1,
            1,
        )
        tests[0], stop[0] = (0, column, len(sizes) - 1, NO_THRESHOLD), len(sizes)
    count_sums, effect_sums = _running_sums(counts), _running_sums(effects * sizes[:, None])
    node_counts = count_sums[stop] - count_sums[first]
    supports = node_counts.sum(axis=1, keepdims=True)
    scores = (effect_sums[stop] - effect_sums[first]) / np.maximum(supports, 1)
    scores[0] = 0
    trees = []
    for classes in context.class_blocks:
        own = node_counts[:, classes]
        tallies = np.hstack([own, supports - own.sum(axis=1, keepdims=True)])
        trees.append(one_tree(depth, classes, tests, branches, scores[:, classes], tallies))
        scores[:, classes] = 0  # the last block may name them again
    return trees


def _numeric_tree(
    column: int, effects: np.ndarray, sizes: np.ndarray, min_gain: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """The tests and branches, each node's first bin and the end of its bins, and the depth."""
    n_bins = len(sizes)
    spans = np.zeros((2 * n_bins + 1, 4), np.int64)
    spans[0, :2] = 1, n_bins
    weights = sizes.astype(np.float64)
    n_nodes = bisect_steps(_running_sums(weights), _running_sums(effects * weights[:, None]), min_gain, spans)
    if n_nodes == 1:  # the one rule is that the number is present
        spans[0, 2], spans[1], n_nodes = 1, (1, n_bins, 0, 1), 2
    missing = n_nodes if sizes[0] else 0
    spans[n_nodes, 1] = 1
    first, stop, child, depths = spans[: n_nodes + bool(missing)].T
    own, tests = np.arange(len(first)), np.zeros(len(first), TEST)
    is_split = child > 0
    tests["first"], tests["column"], tests["last"] = 3 * own, column * is_split, is_split
    tests["threshold"] = np.where(is_split, stop[child] - 1, NO_THRESHOLD)
    has_high = is_split & (stop[child] < stop)
    branches = np.column_stack([own, np.where(is_split, child, own), np.where(has_high, child + 1, own)])
    branches[0, 0], first[0] = missing, 0
    return tests, branches.ravel(), first, stop, depths.max()


def _leaves(count: int, first_branch: int) -> np.ndarray:
    tests = np.zeros(count, TEST)
    tests["first"], tests["threshold"] = first_branch + np.arange(count), NO_THRESHOLD
    return tests


def _running_sums(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
