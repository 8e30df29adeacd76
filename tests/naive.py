"""Short, slow versions of the algorithms, in the words of their definitions.

A row is a tuple in which None is missing, text is a category and a float is a number.
A condition is (column, operator, value).
"""

import math
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy import stats

from selearn.data.encoding import encode_table


def random_rows(seed, n_rows, n_categorical, n_numeric=0, n_values=3, n_classes=2, missing=0.0):
    """Labels depend a little on the cells; few values make identical rows with clashing labels."""
    random = np.random.default_rng(seed)
    cells = random.integers(n_values, size=(n_rows, n_categorical + n_numeric))
    labels = np.where(random.random(n_rows) < 0.6, cells[:, :2].sum(axis=1), random.integers(99, size=n_rows))
    spell = lambda column, value: f"v{value:03}" if column < n_categorical else float(value)
    rows = [
        tuple(None if random.random() < missing else spell(*cell) for cell in enumerate(row)) for row in cells
    ]
    return rows, (labels % n_classes).tolist()


def frame_of(rows):
    return pd.DataFrame(rows).rename(columns=lambda column: f"c{column}")


def table_of(rows, labels):
    return encode_table(frame_of(rows), labels)


def as_tuples(rules):
    """A RuleSet in this module's terms."""
    return [
        (
            frozenset((int(name[1:]), operator, value) for name, operator, value in rule.conditions),
            rule.prediction,
        )
        for rule in rules
    ]


def meets(row, condition):
    column, operator, value = condition
    cell = row[column]
    if operator in ("in", "not in"):
        return (cell in value) == (operator == "in")
    if operator.endswith(" or missing"):
        return cell is None or meets(row, (column, operator.removesuffix(" or missing"), value))
    if operator == "!=":
        return cell != value
    if cell is None or operator in ("is missing", "is present"):
        return operator == ("is missing" if cell is None else "is present")
    return cell == value if operator == "=" else cell <= value if operator == "<=" else cell > value


def covered(rows, labels, conditions):
    return [label for row, label in zip(rows, labels, strict=True) if all(meets(row, c) for c in conditions)]


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def gini(labels):
    return 1 - sum((n / len(labels)) ** 2 for n in Counter(labels).values())


def split_score(groups, criterion):
    labels = [label for group in groups for label in group]
    if criterion == "chi_square":
        observed = [[group.count(label) for label in set(labels)] for group in groups]
        expected = np.outer(np.sum(observed, axis=1), np.sum(observed, axis=0)) / len(labels)
        statistic = ((observed - expected) ** 2 / expected).sum()
        freedom = (len(groups) - 1) * (len(set(labels)) - 1)
        return 0.0 if statistic < 1e-9 else -math.log(stats.distributions.chi2._sf(statistic, freedom))
    impurity = gini if criterion == "gini" else entropy
    gain = impurity(labels) - sum(len(group) / len(labels) * impurity(group) for group in groups)
    return (
        gain / entropy([i for i, group in enumerate(groups) for _ in group])
        if criterion == "gain_ratio"
        else gain
    )


def splits(rows, column):
    values = sorted({row[column] for row in rows} - {None})
    missing = (column, "is missing", None)
    if values and isinstance(values[0], str):
        return [[missing, *((column, "=", value) for value in values)]]
    middles = [(low + high) / 2 for low, high in pairwise(values)]
    return [
        *([(column, "<=", t), (column, ">", t), missing] for t in middles),
        [(column, "is present", None), missing],
    ]


def grow(rows, labels, criterion="gain", max_depth=math.inf, entropy_cutoff=0.0, ancestors=()):
    """A node is a dict: its labels, its class, and its children by condition."""
    lineage = (labels, *ancestors)
    label = max(sorted(set(labels)), key=lambda label: [group.count(label) for group in lineage])
    best, best_score = [], -1
    if len(ancestors) < max_depth and entropy(labels) > entropy_cutoff + 1e-9:
        for split in (split for column in range(len(rows[0])) for split in splits(rows, column)):
            groups = {c: group for c in split if (group := covered(rows, labels, [c]))}
            if (
                len(groups) > 1
                and (score := split_score(list(groups.values()), criterion)) > best_score + 1e-9
            ):
                best, best_score = groups, score
    children = {
        c: grow(
            [row for row in rows if meets(row, c)], best[c], criterion, max_depth, entropy_cutoff, lineage
        )
        for c in best
    }
    return {"labels": labels, "label": label, "children": children}


def classify(node, row):
    child = next((child for condition, child in node["children"].items() if meets(row, condition)), None)
    return node["label"] if child is None else classify(child, row)


def leaves(node, path=()):
    if not node["children"]:
        kept = [c for i, c in enumerate(path) if not any(implies(later, c) for later in path[i + 1 :])]
        return [(frozenset(kept), node["label"])]
    return [
        leaf for condition, child in node["children"].items() for leaf in leaves(child, (*path, condition))
    ]


def implies(tight, loose):
    if tight[0] != loose[0] or tight == loose:
        return tight == loose
    if loose[1] == "is present":
        return tight[1] in ("<=", ">")
    return tight[1] == loose[1] != "=" and (tight[2] < loose[2] if tight[1] == "<=" else tight[2] > loose[2])


def subsumes(general, special):
    return all(any(implies(tight, loose) for tight in special) for loose in general)


def all_conditions(rows):
    """Every value, and every midpoint between adjacent numbers."""
    return list(
        dict.fromkeys(c for column in range(len(rows[0])) for split in splits(rows, column) for c in split)
    )


def conjunctions(rows, conditions, max_length):
    """Those that cover a row and hold no condition that another implies, with the rows that they cover."""
    masks = {c: frozenset(i for i, row in enumerate(rows) if meets(row, c)) for c in conditions}
    level = [((), frozenset(range(len(rows))), 0)]
    while level:
        yield from ((frozenset(chosen), cover) for chosen, cover, _ in level)
        level = [
            ((*chosen, c), cover & masks[c], i + 1)
            for chosen, cover, start in level
            for i, c in enumerate(conditions[start:], start)
            if len(chosen) < max_length
            and cover & masks[c]
            and not any(implies(c, d) or implies(d, c) for d in chosen)
        ]


def kernel_rules(rows, labels, conditions=None, max_length=math.inf, min_support=1):
    pure = [
        (rule, labels[min(cover)], len(cover))
        for rule, cover in conjunctions(rows, conditions or all_conditions(rows), max_length)
        if len({labels[i] for i in cover}) == 1
    ]
    return {
        (rule, label)
        for rule, label, support in pure
        if support >= min_support and not any(other != rule and subsumes(other, rule) for other, _, _ in pure)
    }


def is_significant(group, parent, label, level):
    return (
        stats.binom._sf(group.count(label) - 1, len(group), parent.count(label) / len(parent)) < level - 1e-12
    )


def prune_by_significance(node, level):
    children = {c: prune_by_significance(child, level) for c, child in node["children"].items()}
    stays = any(
        child["children"]
        or any(is_significant(child["labels"], node["labels"], k, level) for k in set(child["labels"]))
        for child in children.values()
    )
    return node | {"children": children if stays else {}}


def significant_rules(rows, labels, level, conditions=None, max_length=math.inf):
    every = conjunctions(rows, conditions or all_conditions(rows), max_length)
    groups = {rule: [labels[i] for i in cover] for rule, cover in every}
    found = set()
    for rule, group in groups.items():
        (label, most), *others = Counter(group).most_common()
        is_alone = not others or others[0][1] < most
        if rule and is_alone and all(is_significant(group, groups[rule - {c}], label, level) for c in rule):
            found.add((rule, label))
    return found


def quine_mccluskey(minterms):
    """Prime implicants, as tuples with None for a variable that is left out."""
    terms, primes = set(minterms), set()
    while terms:
        merged, used = set(), set()
        for first, second in combinations(terms, 2):
            differ = [i for i in range(len(first)) if first[i] != second[i]]
            if len(differ) == 1 and None not in (first[differ[0]], second[differ[0]]):
                merged.add((*first[: differ[0]], None, *first[differ[0] + 1 :]))
                used |= {first, second}
        primes |= terms - used
        terms = merged
    return primes
