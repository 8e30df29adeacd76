"""The self-tuning SE-tree: the full model, of the recorded or the true classes, or else its scorecard.

self_tuning/ fits the full model. label_noise/ and scorecard/ each build on it, and this chooses among them.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import effective_n_jobs

from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.learners.fitting import FitCache, models_noise
from selearn.learners.label_noise.correction import blend_true_classes
from selearn.learners.label_noise.given import given_matrix
from selearn.learners.scorecard.fit import fit_scorecard
from selearn.learners.scorecard.settings import ScorecardSettings
from selearn.learners.self_tuning.blending import blend
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.learners.self_tuning.hyperparameters import for_table
from selearn.learners.settings import SETreeCVSettings
from selearn.models.base import Model


def fit_se_tree_cv(table: Table, settings: SETreeCVSettings, cache: FitCache) -> Model:
    schema = table.schema
    monotonic = _directions(settings.monotonic_cst, schema)
    given = given_matrix(settings.label_noise, table)
    card = ScorecardSettings(
        settings.max_rules,
        settings.max_conditions,
        settings.positive,
        settings.min_support,
        settings.start_rules,
    )
    if settings.min_support is not None and not card.is_wanted:
        raise InputError(
            "it applies to a scorecard, so give max_conditions or max_rules too.", key="min_support"
        )
    # People compare and sign off cards, so the same rows give the same card, whatever the seed.
    seed = None if card.is_wanted else settings.random_state
    n_threads = effective_n_jobs(settings.n_jobs or 1)
    with ThreadPoolExecutor(n_threads) as pool:
        for_each = pool.map if n_threads > 1 else map
        context = FitContext(table, for_table, seed, monotonic, for_each=for_each, noise_matrix=given)
        if models_noise(settings, table):
            model = blend_true_classes(context, settings.class_weight)
        else:
            model = blend(context)
    return fit_scorecard(context, model, card) if card.is_wanted else model


def _directions(constraints: Mapping[str | int, int] | Sequence[int] | None, schema: Schema) -> np.ndarray:
    """For each column: 1 if the second class may only grow likelier with it, -1 if only less likely, or 0."""
    directions = np.zeros(len(schema.columns), np.int64)
    if isinstance(constraints, Sequence):
        if len(constraints) != len(directions):
            raise InputError(
                f"got {len(constraints)} values for {len(directions)} columns.", key="monotonic_cst"
            )
        constraints = dict(enumerate(constraints))
    position: dict[str | int, int] = {key: i for i, name in enumerate(schema.names) for key in (name, i)}
    for name, direction in (constraints or {}).items():
        if name not in position:
            raise InputError(
                f"there is no column {name!r}. {suggest(name, schema.names)}", key="monotonic_cst"
            )
        if direction and not schema.is_numeric[position[name]]:
            if not schema.columns[position[name]].categories:  # it has no value in these rows
                continue
            raise InputError(f"the categories of {name!r} have no order.", key="monotonic_cst")
        directions[position[name]] = direction
    if directions.any() and len(schema.classes) > 2:
        raise InputError(
            f"a direction needs two classes, but there are {len(schema.classes)}.", key="monotonic_cst"
        )
    return directions
