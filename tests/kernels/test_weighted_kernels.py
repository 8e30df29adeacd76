"""The kernels of the self-tuning learner against plain numpy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import multivariate_normal

from selearn.data.encoding import encode_table
from selearn.learners.fitting import fit_model, make_settings
from selearn.learners.se_tree.weighted_rules import _BIAS_RIDGE, Regression
from selearn.learners.self_tuning import additive
from selearn.learners.self_tuning.boosting import TreeGrower, forest_part
from selearn.learners.self_tuning.fit_context import FitContext
from selearn.learners.self_tuning.hyperparameters import (
    AdditiveSettings,
    Hyperparameters,
    SamplerSettings,
    TreeSettings,
)
from selearn.learners.self_tuning.sampling import BinConditions, UnionSampler
from selearn.models.boosted_rules import BoostedRules, parents

N_ROWS = 150


def make_context(seed, n_classes=3, columns=slice(None), **settings):
    random = np.random.default_rng(seed)
    x = np.where(random.random((N_ROWS, 4)) < 0.1, np.nan, random.integers(5, size=(N_ROWS, 4)))
    y = ((x[:, 0] > 1) + (x[:, 3] > 2) * 1 + (random.random(N_ROWS) < 0.2)) % n_classes
    table = encode_table(x[:, columns], y, [3] if columns == slice(None) else [0] * (columns == [3]))
    table = replace(table, weights=random.uniform(0.5, 2, N_ROWS))
    return FitContext(table, lambda *_: Hyperparameters(**settings), seed)


def derivatives(context, scores, member=0):
    """By class and row."""
    probabilities, weights = softmax(scores, axis=0), context.weights * (context.fold != member)
    posterior = probabilities * context.likelihood / (probabilities * context.likelihood).sum(axis=0)
    return weights * (posterior - probabilities), weights * probabilities * (1 - probabilities)


def reaching(trees, tree, bins):
    """Whether each row passes through each node of the tree."""
    first, stop = trees.node_starts[tree : tree + 2]
    passes = np.zeros((stop - first, bins.shape[1]), bool)
    for row in range(bins.shape[1]):
        node = 0
        while not passes[node, row]:
            passes[node, row] = True
            entry, column, last, threshold = trees.tests[first + node].item()
            found = int(bins[column, row])
            node = trees.branches[trees.branch_starts[tree] + entry + min(found, last) + (found > threshold)]
    return passes


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_each_nodes_score_is_a_shrunken_newton_step(seed, n_classes):
    context, settings = make_context(seed, n_classes, label_noise=0.1), TreeSettings(max_step=50.0)
    rows = context.new_rows(0)
    start = np.log(rows.odds).astype(float)
    trees = TreeGrower(context, settings, rows, np.random.default_rng(seed)).grow(8, 0.3)
    scores, parent = start.copy(), parents(trees)
    for tree, (first, classes) in enumerate(zip(trees.node_starts, trees.classes, strict=False)):
        passes = reaching(trees, tree, context.bins)
        gradient, hessian = (passes @ each[classes].T for each in derivatives(context, scores))
        assert 2 < len(passes) <= 2 * settings.max_leaves + 1
        for node in range(1, len(passes)):
            own, above = trees.scores[first + node], trees.scores[parent[first + node]]
            step = (0.3 * gradient[node] + settings.ridge * above) / (hessian[node] + settings.ridge)
            assert own == pytest.approx(step, abs=1e-5)
            scores[classes] += np.outer(own - above, passes[node])
            assert (
                trees.counts[first + node, :-1] == np.bincount(context.labels[passes[node]], None, 3)[classes]
            ).all()
    assert np.log(rows.odds) == pytest.approx(scores, abs=1e-4)
    model = BoostedRules(context.schema, context.binning, trees, np.zeros(n_classes), context.class_totals)
    assert pytest.approx(scores - start, abs=1e-4) == model.votes(context.table.matrix())[context.order].T


@pytest.mark.parametrize("seed", range(5))
def test_each_split_is_the_best_of_all_thresholds_and_sets(seed):
    context = make_context(seed, 2)
    settings = TreeSettings(
        max_leaves=50, max_depth=3, min_leaf_rows=1, min_category_rows=1, split_ridge=1e-3,
        category_ridge=1e-3, category_penalty=0.0, row_share=100.0, column_share=1.0,
    )  # fmt: skip
    rows = context.new_rows(0)
    gradient, hessian = (each[1] for each in derivatives(context, np.log(rows.odds)))
    trees = TreeGrower(context, settings, rows, np.random.default_rng(seed)).grow(1, 0.1)
    passes, parent = reaching(trees, 0, context.bins), parents(trees)

    def gain(sides):
        return sum(gradient[side].sum() ** 2 / (hessian[side].sum() + 1e-9) for side in sides)

    for node in np.unique(parent[1:]):
        here, (*numeric, categorical) = passes[node], context.bins
        splits = [
            (bins == 0, (bins > 0) & (bins <= cut), bins > cut) for bins in numeric for cut in range(1, 6)
        ]
        splits += [(chosen := (subset >> categorical) % 2 == 1, ~chosen) for subset in range(128)]
        best = max(gain(here & side for side in sides) for sides in splits)
        assert gain(passes[1:][parent[1:] == node]) == pytest.approx(best, rel=0.02)


@pytest.mark.parametrize("column", [0, 3])
def test_a_columns_effect_is_the_mean_of_its_gaussian_posterior(column):
    context = make_context(0, 2, [column])
    settings = AdditiveSettings(sweeps=1, damping=1.0, max_step=50.0)
    rows = [context.new_rows(member) for member in context.members]
    gradient, hessian = (
        np.bincount(context.bins[0], each[1])[1:] for each in derivatives(context, np.log(rows[0].odds))
    )
    context.held_out = context.held_out[:1]
    found, design = additive.fit_additive(context, settings, rows)[1, 1:], additive._design(context)
    time, position = design.spacing[1:].cumsum(), design.position[1:]
    shape = np.minimum.outer(time, time) if column == 0 else np.eye(len(time))
    evidence, means = [], []
    for variance in settings.variances:
        for slope_variance in settings.slope_variances if column == 0 else [0]:
            prior = (
                1e5 + variance * shape + slope_variance * np.outer(position, position)
            )  # the level is free
            covariance = prior + np.diag(1 / hessian)
            evidence.append(multivariate_normal(cov=covariance).logpdf(gradient / hessian))
            means.append(prior @ np.linalg.solve(covariance, gradient / hessian))
    assert np.ptp(found) > 0.05 and found == pytest.approx(softmax(evidence) @ means, abs=5e-3)


@pytest.mark.parametrize("part", ["additive", "forest", "sampled"])
def test_a_folds_labels_do_not_reach_its_scores(part):
    def scores(relabelled):
        context = make_context(0, 2)
        if relabelled:  # reversing the fold's labels keeps the class counts
            own = context.held_out[0]
            context.labels[own], context.likelihood[:, own] = (
                context.labels[own[::-1]],
                context.likelihood[:, own[::-1]],
            )
        if part == "forest":
            return forest_part(context, TreeSettings()).scores
        if part == "additive":
            additive.fit_additive(
                context, AdditiveSettings(), rows := [*map(context.new_rows, context.members)]
            )
            return context.held_out_scores(each.odds for each in rows)
        conditions = BinConditions(context, SamplerSettings())
        sampler = UnionSampler(conditions, SamplerSettings(), 1, len(conditions))
        sampler.validate(60)
        return sampler.scores

    change = scores(False) - scores(True)
    is_same = np.isclose(change, change[:, :1], atol=1e-6)  # but for one constant, which the bias takes up
    assert is_same[:, : N_ROWS // 5].all() and not is_same.all()


def test_chains_keep_their_covers_true():
    conditions = BinConditions(make_context(1, 2), SamplerSettings())
    sampler = UnionSampler(conditions, SamplerSettings(), 1, len(conditions))
    sampler.validate(60)
    for chain in sampler.chains:
        n_rules = chain.progress[0]
        expected = np.bitwise_and.reduce(sampler.evidence.masks[chain.rules[:n_rules]], axis=1)
        assert n_rules and (chain.covers[:n_rules] == expected).all()


def test_descent_reaches_the_least_loss():
    table = replace(make_context(2).table, weights=None)
    rules = fit_model(make_settings("tree", {"max_depth": 2}), table).as_rules()
    rules, size = replace(rules, weight=np.zeros(len(rules))).with_bias(np.zeros(3)), len(rules)
    masks, targets = rules.masks(table.matrix()), np.eye(3)[table.labels].T.copy()
    covers = np.unpackbits(rules.covers(masks).view(np.uint8), axis=1, count=N_ROWS, bitorder="little")

    def loss(point):
        weight, bias = point[:size], point[size:]
        scores = np.eye(3)[rules.prediction].T @ (weight[:, None] * covers) + bias[:, None]
        return (
            -(targets * log_softmax(scores, axis=0)).sum() + (weight @ weight + _BIAS_RIDGE * bias @ bias) / 2
        )

    least = minimize(loss, np.zeros(size + 3), bounds=[(0, None)] * size + [(None, None)] * 3).fun
    fitted = Regression(masks, targets).refit(rules, 1.0, 200)
    assert least < loss(np.zeros(size + 3)) - 5
    assert loss(np.append(fitted.weight, fitted.bias)) == pytest.approx(least, abs=0.1)
