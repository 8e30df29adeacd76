"""Why a model gave a row its class: the rules that match, or what decides when none does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from selearn.models.rules import Rule, RuleSet
from selearn.models.tree import Tree

NO_RULE = "no rule matches"


def matching_votes(rules: RuleSet, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each row, the positions of the rules that it meets and their votes, the largest vote first."""
    for positions in rules.matching(rows):
        votes = rules.weight[positions]
        if rules.tier is not None and votes.any():
            votes = np.where(rules.tier[positions] == rules.tier[positions][votes != 0].min(), votes, 0.0)
        order = np.lexsort((-rules.correct[positions], -np.abs(votes)))
        yield positions[order], votes[order]


def fallback_reason(rules: RuleSet, row: np.ndarray) -> tuple[str, Rule]:
    """For one row that no rule votes on: what decides instead, in words and as a rule."""
    fallback, rows = rules.fallback if rules.bias is None else None, row[None]
    if isinstance(fallback, RuleSet):
        known = next(fallback.matching(rows))
        return (
            (f"{NO_RULE}; prior knowledge decides", fallback[known[0]])
            if len(known)
            else fallback_reason(fallback, row)
        )
    if isinstance(fallback, Tree):
        reached = fallback.apply(rows).astype(np.int64)
        reason = f"{NO_RULE}; the tree's leaf decides"
        if fallback.nodes["n_children"][reached[0]]:
            column = rules.schema.names[fallback.nodes["column"][reached[0]]]
            reason = (
                f"{NO_RULE}; the tree has no branch for this value of {column}, so that node's class decides"
            )
        return reason, fallback.rules_to(reached)[0]
    label = int(replace(rules, resolver=None).predict(rows)[0])
    size = int(rules.class_counts.sum())
    default = Rule((), rules.schema.classes[label], size, rules.class_counts[label] / max(size, 1), 0.0)
    return f"{NO_RULE}; " + (
        "the default class decides" if fallback is None else "each member's fallback votes"
    ), default
