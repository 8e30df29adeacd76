"""Where a row ends in a tree, as rules and in words."""

from collections.abc import Callable
from typing import Any

import numpy as np

from selearn.models.ensemble import Ensemble
from selearn.models.fractional_tree import FractionalTree
from selearn.models.grammar import Rule, quoted
from selearn.models.predictor import Predictor
from selearn.models.rules import RuleSet
from selearn.models.tree import Tree
from selearn.models.voting import Delegated

MOST_RULES = 3  # in one cell of a spreadsheet


def share_lines(rules: RuleSet, row: np.ndarray) -> list[tuple[Any, ...]]:
    """Where trees vote with class shares, or divide the row: a line for each node reached and class there.

    A class's votes, over the number of trees, are then its probability. Other models get no lines.
    """
    model = rules.voting.model if isinstance(rules.voting, Delegated) else None
    members = model.members if isinstance(model, Ensemble) else [model]
    trees = [member for member in members if isinstance(member, Tree)]
    voting = model.voting if isinstance(model, Ensemble) else None
    if len(trees) < len(members) or not (voting == "soft" or any(divides(tree, row) for tree in trees)):
        return []
    lines: dict[tuple[str, Any], tuple[Any, ...]] = {}
    for tree in trees:
        parts = _parts(tree, row)
        class_shares = np.array([tree.counts[node] / (tree.counts[node].sum() or 1) for node, _, _ in parts])
        votes = class_shares * np.array([[share] for _, share, _ in parts])
        if voting == "hard":  # the tree's whole vote is for its predicted class
            votes *= np.arange(votes.shape[1]) == tree.predict(row[None])
        for part, label in np.argwhere(votes > 0).tolist():
            node, _, remark = parts[part]
            rule, vote = rule_to(tree, node), votes[part, label] / votes.sum()
            key = remark + rule.text, tree.schema.classes[label]
            *line, earlier = lines.get(key, (*key, rule.support, class_shares[part, label], rule.length, 0.0))
            lines[key] = (*line, earlier + vote)
    return sorted(lines.values(), key=lambda line: (-line[-1], -line[2]))


def _parts(tree: Tree, row: np.ndarray) -> list[tuple[int, float, str]]:
    """Each node where the row ends, its share of the row, and words to put before the node's rule."""
    if isinstance(tree, FractionalTree) and divides(tree, row):
        nodes, shares, columns = tree.destinations(row)
        cause, pairs = _are_missing(tree, columns), zip(nodes.tolist(), shares.tolist(), strict=True)
        return [(node, share, f"{cause}, so {_percent(share)} of the row goes to: ") for node, share in pairs]
    node = int(tree.apply(row[None])[0])
    return [(node, 1.0, f"{no_branch(tree, node)}: " if tree.nodes["n_children"][node] else "")]


def divides(tree: Predictor | None, row: np.ndarray) -> bool:
    return isinstance(tree, FractionalTree) and bool(tree.is_divided(row[None])[0])


def rule_to(tree: Tree, node: int) -> Rule:
    """The path to one node, at a cost that does not grow with the tree."""
    path = [node]
    while path[-1]:
        path.append(int(tree.nodes["parent"][path[-1]]))
    nodes = tree.nodes[path[::-1]]
    nodes["parent"] = np.arange(-1, len(path) - 1)
    return Tree(tree.schema, nodes, tree.counts[path[::-1]], tree.sets).rules_to(np.array([len(path) - 1]))[0]


def no_branch(tree: Tree, node: int) -> str:
    column = tree.schema.names[tree.nodes["column"][node]]
    return f"the tree has no branch for this value of {column}, so that node's class decides"


def _are_missing(tree: Tree, columns: list[int]) -> str:
    names = " and ".join(quoted(tree.schema.names[column]) for column in columns)
    return f"{names} {'is' if len(columns) == 1 else 'are'} missing"


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else f"{min(share, 0.99) if share < 1 else 1:.0%}"


def shared_reason(tree: FractionalTree, row: np.ndarray, text_of: Callable[[int], str]) -> str:
    nodes, shares, columns = tree.destinations(row)
    largest = zip(nodes[:MOST_RULES].tolist(), shares.tolist(), strict=False)
    parts = [f"{_percent(share)} to {text_of(node)}" for node, share in largest]
    more = f"; and {len(nodes) - len(parts)} more" if len(nodes) > len(parts) else ""
    return f"{_are_missing(tree, columns)}, so the tree shares the row: {'; '.join(parts)}{more}"


def node_text(tree: Tree, node: int) -> str:
    return rule_to(tree, node).spelled(brief=True)
