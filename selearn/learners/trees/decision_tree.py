"""ID3 and C4.5, which differ only in the table's column kinds, and the majority guess."""

from dataclasses import replace

import numpy as np

from selearn.data.groups import held_out_groups, row_groups
from selearn.data.table import Table
from selearn.kernels.nodes import BY_VALUE, NODE
from selearn.learners.fitting import FitCache
from selearn.learners.row_weights import are_repeats, class_totals
from selearn.learners.settings import MajoritySettings, TreeSettings
from selearn.learners.trees import pruning
from selearn.learners.trees.grower import Grower
from selearn.models.tree import Tree

_NOT_FOR_GROWTH = frozenset({"significance", "n_prune", "prune_threshold", "ccp_alpha", "random_state"})


def fit_tree(table: Table, settings: TreeSettings, cache: FitCache) -> Tree:
    """Grow a tree, and then apply each kind of pruning that the settings ask for."""
    validation = None
    if settings.validation_fraction is not None:
        table, validation = _hold_out(table, settings.validation_fraction, settings)
        cache = FitCache()
    tree = cache.reuse(lambda: _grow(table, settings), settings, _NOT_FOR_GROWTH)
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
    counts = class_totals(table)
    leaf = np.array([(np.nan, 0, BY_VALUE, 0, 0, counts.argmax(), -1, 0)], NODE)
    return Tree(table.schema, leaf, counts[None].astype(np.float64 if counts.dtype.kind == "f" else np.int32))


def _grow(table: Table, settings: TreeSettings) -> Tree:
    tree = Grower(table, settings).grow()
    if table.weights is None or are_repeats(table.weights):
        return tree
    return replace(tree, counts=pruning.count_reaching(tree, table))  # the kernel's are scaled and rounded


def _hold_out(table: Table, fraction: float, settings: TreeSettings) -> tuple[Table, Table]:
    """Hold out whole groups if there are any, and else that share of each class, but never its last row."""
    chance = np.random.default_rng(settings.random_state).random(len(table))
    if settings.sampling == "grouped" and (groups := row_groups(table)) is not None:
        held = held_out_groups(groups, fraction, chance.argsort())
        return table.take(np.flatnonzero(~held)), table.take(np.flatnonzero(held))
    order = np.lexsort((chance, table.labels))
    sizes = table.class_counts
    place_in_class = np.arange(len(table)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held = place_in_class < np.repeat(np.minimum(np.round(sizes * fraction), sizes - 1), sizes)
    return table.take(np.sort(order[~held])), table.take(order[held])
