"""ID3 and C4.5, which differ only in the table's column kinds, and the majority guess."""

import numpy as np

from selearn.data.table import Table
from selearn.kernels.nodes import BY_VALUE, NODE
from selearn.learners.fit_cache import FitCache
from selearn.learners.settings import MajoritySettings, TreeSettings
from selearn.learners.trees import pruning
from selearn.learners.trees.grower import Grower
from selearn.models.tree import Tree

_NOT_FOR_GROWTH = frozenset({"significance", "n_prune", "prune_threshold", "ccp_alpha", "random_state"})


def fit_tree(table: Table, settings: TreeSettings, cache: FitCache) -> Tree:
    """Grow a tree, and then apply each kind of pruning that the settings ask for."""
    validation = None
    if settings.validation_fraction is not None:
        table, validation = _hold_out(table, settings.validation_fraction, settings.random_state)
        cache = FitCache()
    tree = cache.reuse(lambda: Grower(table, settings).grow(), settings, _NOT_FOR_GROWTH)
    if settings.significance is not None:
        tree = pruning.prune_by_significance(tree, settings.significance)
    if settings.n_prune is not None or settings.prune_threshold is not None:
        tree = pruning.prune_lowest_gain(tree, settings.n_prune, settings.prune_threshold)
    if settings.ccp_alpha > 0:
        tree = pruning.prune_cost_complexity(tree, settings.ccp_alpha, settings.criterion)
    if validation:
        tree = pruning.prune_reduced_error(tree, validation)
    return tree


def fit_majority(table: Table, settings: MajoritySettings, cache: FitCache) -> Tree:
    leaf = np.array([(np.nan, 0, BY_VALUE, 0, 0, table.class_counts.argmax(), -1, 0)], NODE)
    return Tree(table.schema, leaf, table.class_counts[None].astype(np.int32))


def _hold_out(table: Table, fraction: float, seed: int | None) -> tuple[Table, Table]:
    """Hold out that share of each class, but never its last row."""
    order = np.lexsort((np.random.default_rng(seed).random(len(table)), table.labels))
    sizes = table.class_counts
    place_in_class = np.arange(len(table)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held = place_in_class < np.repeat(np.minimum(np.round(sizes * fraction), sizes - 1), sizes)
    return table.take(np.sort(order[~held])), table.take(order[held])
