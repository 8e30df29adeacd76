"""A table with every kind of column and awkward names, and scorecards made by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from selearn.data.encoding import encode_table
from selearn.data.reading import Conventions
from selearn.models.boosted_rules import joined, one_tree
from selearn.models.grammar import parse_rule
from selearn.models.rule_encoder import RuleEncoder
from selearn.models.scorecard import Points, Scorecard
from selearn.models.storage.model_file import ModelFile

NUMBER, TOWN = 'the "size"; --', "it's\na town"
TOWNS = ["O'Hare", 'say "hi"', "a\\b", "'); DROP TABLE data; --", "Zoë # 1", "{x}, %s", "“x”\x1b[2J"]
LEVELS = ["low", "mid", "high"]


def awkward_table(n_rows=300, seed=0, n_classes=2):
    """Any seed but 0 adds a town that training did not show."""
    draw = np.random.default_rng(seed)
    start, hours = (
        pd.Timestamp("2023-12-20"),
        lambda most: pd.to_timedelta(draw.integers(most, size=n_rows), "h"),
    )
    X = pd.DataFrame(
        {
            NUMBER: draw.normal(size=n_rows).round(1),
            TOWN: draw.choice(TOWNS + ["elsewhere"] * bool(seed), n_rows),
            "member": draw.random(n_rows) < 0.5,
            "level": pd.Categorical(draw.choice(LEVELS, n_rows), LEVELS, ordered=True),
            "day": start + 24 * hours(90),
            "seen": start + hours(2000) + pd.to_timedelta(draw.integers(3, size=n_rows) * 61.25, "s"),
            "wait": hours(1000) - pd.Timedelta(days=3, minutes=1),
        }
    )
    signs = [X[NUMBER] > 0, X[TOWN].isin(TOWNS[::2]), X.member, X.level > "low", X.day > "2024-02-01"]
    score = sum(signs) * 1.0 + (X.seen > "2024-02-01") + (X.wait > "15 days") + draw.normal(0, 0.5, n_rows)
    ranks = np.searchsorted(np.quantile(score, np.linspace(0, 1, n_classes + 1)[1:-1] ** 0.7), score)
    X = X.astype({"member": "boolean"}).mask(draw.random(X.shape) < 0.1)
    return X, np.array(["no", 'it\'s "yes"', *"abcdefgh"], object)[ranks]


def scorecard_file(X, y, rules, base, point=None):
    """`rules` maps each rule's text to its points."""
    table = encode_table(X, y)
    encoder = RuleEncoder(table.schema)
    for text in rules:
        encoder.add(*parse_rule(text))
    plain = encoder.rules(table.class_counts)
    plain.weight = np.array(list(rules.values()), float)
    positive = int(plain.prediction[0]) if len(base) == 2 else None
    card = Scorecard.of(plain, Points(np.array(base, float), scale=0.7, positive=positive)).counted(table)
    learner = {"class": None, "settings": {}, "kind": "se_tree_cv"}
    return ModelFile(card, learner, True, Conventions(), point)


def awkward_card(n_classes=2, point=None):
    X, y = awkward_table(n_classes=n_classes)
    conditions = {
        '"the ""size""; --" > 0 and "the ""size""; --" <= 1.5': 2,
        f'"{TOWN}" in {{O\'Hare, "Zoë # 1", "{TOWNS[-1]}", missing}}': 1,
        f'"{TOWN}" != "{TOWNS[3]}" and member = True': 2,
        "level <= low": -2,
        "day > 2024-02-01 and wait is present": 1,
        "seen <= 2024-02-01 07:01:01.25": -1,
        "wait > 15 days 00:00:00": 1,
    }
    labels = ['"it\'s ""yes"""', "no", "a"][: 1 if n_classes == 2 else 3]
    rules = {f"{text} -> {labels[i % len(labels)]}": own for i, (text, own) in enumerate(conditions.items())}
    return scorecard_file(X, y, rules, [-2, 0, 1][:n_classes], point)


def thinned(file, n_trees):
    """The full model with only some of its trees, of every kind, since tests of thousands would be slow."""
    trees, parts = file.model.trees, []
    for i in np.unique(np.linspace(0, len(trees.depths) - 1, n_trees).astype(int)):
        nodes, branches = slice(*trees.node_starts[i : i + 2]), slice(*trees.branch_starts[i : i + 2])
        arrays = trees.tests[nodes], trees.branches[branches], trees.scores[nodes], trees.counts[nodes]
        parts.append(one_tree(trees.depths[i], trees.classes[i], *arrays))
    return file._replace(model=replace(file.model, trees=joined(parts, trees.classes.shape[1])))
