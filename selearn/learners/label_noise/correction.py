"""A model of the true classes, from labels of which some are wrong.

By Bayes' rule, a held-out row with the label y is of the true class k with a probability proportional to
p[k] * T[k, y], where p and the noise matrix T are those of link.py. These posteriors take the place of the
labels, and the full model's temperature and bias are fitted to them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from selearn.data.schema import Schema
from selearn.data.table import Table
from selearn.learners.label_noise.estimate import estimate_noise
from selearn.learners.newton import softmax
from selearn.learners.row_weights import class_factors
from selearn.learners.self_tuning.blending import as_model, fit_blend
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.learners.self_tuning.stacking import recalibrated
from selearn.models.boosted_rules import BoostedRules

ClassWeight = str | Mapping[Any, float] | None


def blend_true_classes(context: FitContext, class_weight: ClassWeight) -> BoostedRules:
    """The held-out scores give each row a posterior over its true class, to which the model is calibrated.

    With `context.noise_matrix`, the parts learn through that. Otherwise it is estimated from those scores.
    The context's prior and weights become those of the true classes, for the model and its scorecard.
    """
    given, blended = context.noise_matrix, fit_blend(context)
    if blended is None:
        matrix = np.eye(context.n_classes) if given is None else given
        return replace(as_model(context, None), noise_matrix=matrix)
    rows, scores = context.validated, blended.held_out_scores()
    labels, weights = context.labels[rows], context.weights[rows].astype(np.float64)
    estimate = estimate_noise(softmax(scores), labels, weights, context.trusted[rows], given)
    targets = estimate.cautious_posterior * weights

    # The held-out rows say how the rows of each label divide among the true classes.
    true_by_label = np.array([np.bincount(labels, own, context.n_classes) for own in targets], float)
    true_by_label += np.eye(context.n_classes) * 1e-9
    true_by_label /= true_by_label.sum(axis=0)
    shares = np.maximum(true_by_label @ context.prior, 1e-9)
    by_class = _class_weights(context.schema, class_weight, shares)
    by_class = by_class / (by_class @ shares)
    context.prior = np.maximum(shares * by_class, 1e-9)
    context.weights = (context.weights * (by_class @ true_by_label)[context.labels]).astype(np.float32)

    recorded = np.eye(context.n_classes).take(labels, axis=1) * weights
    stack = recalibrated(blended.stack, scores, targets * by_class[:, None], recorded)
    model = as_model(context, blended._replace(stack=stack))
    return replace(model, noise_matrix=estimate.matrix if given is None else given)


def _class_weights(schema: Schema, class_weight: ClassWeight, shares: np.ndarray) -> np.ndarray:
    """The factor for each true class, found by weighing one row of each."""
    if class_weight is None:
        return np.ones(len(shares))
    return class_factors(Table(schema, [], np.arange(len(shares)), shares), class_weight)
