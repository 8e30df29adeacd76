# Figure 3 of Rymon's paper. `selearn configs vary_conj` explains the keys.
# Change any of them without editing the file: selearn run vary_lits --set problem.attributes=12
title: "Rymon's Figure 3: varying #lits"
description: The complete SE-tree against its primary decision tree, on conjunctions of 3, 5 and 7 literals.
question: Does the SE-tree's lead under noise depend on the length of the target's conjunctions?
paper: Ron Rymon (1996), SE-trees Outperform Decision Trees in Noisy Domains
order: 11

problem: {kind: dnf, attributes: 10, conj: 20, lits: [3, 5, 7]}
train_fraction: 0.25
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
seeds: 30

learners:
  DT: {kind: tree}
  SE: {kind: se_tree}
compare: [DT, SE]
metrics: [error, balanced_error]

plot:
  labels: {lits: "#lits"}

assumptions:
  - Noise, ties and the words moderate and high are read as in vary_conj.
  - The paper calls these results very similar to those of Figure 2, so its findings there are tested again, with the same bounds.
  - The paper's "5-conjunct functions" are taken to be those of 5 literals.
  - A claim that was added later got its test when the run's curves and means were already known.

claims:
  - says: With 3, 5 or 7 literals, the SE-tree has a lower error than its decision tree at moderate noise (10% to 50%).
    quote: Results obtained in these experiments were very similar to those reported for the previous experiment
    measure: error_reduction
    where: {noise: &moderate [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: lits
    above: 0

  - says: With 3, 5 or 7 literals, the SE-tree's lead is larger at moderate noise than without noise.
    measure: error_reduction
    where: {noise: *moderate}
    minus: {noise: 0}
    for_each: lits
    above: 0
    expect: inconclusive

  - says: With 3, 5 or 7 literals, the SE-tree's lead is smaller at high noise (70% and up) than at moderate noise.
    measure: error_reduction
    where: {noise: &high [0.7, 0.8, 0.9, 1]}
    minus: {noise: *moderate}
    for_each: lits
    below: 0

  - says: With 3, 5 or 7 literals, the SE-tree's error varies less between problems than the tree's does at moderate noise.
    measure: std_reduction
    where: {noise: *moderate}
    for_each: lits
    above: 0

  - says: With 3, 5 or 7 literals, the SE-tree's error varies more between problems than the tree's does at high noise.
    measure: std_reduction
    where: {noise: *high}
    for_each: lits
    below: 0
    expect: inconclusive

  - says: The SE-tree's lead is smaller with 5 literals than with 3 or 7.
    quote: Here too, error rate reduction is lower for the more complex functions.
    note: The paper counts 5 literals as more complex than 3 or 7.
    measure: error_reduction
    where: {lits: [3, 7]}
    minus: {lits: 5}
    for_each: lits
    above: 0

  - says: With 3, 5 or 7 literals, the SE-tree has the lower error at most of the points.
    note: Added later.
    measure: error_reduction
    take: share_positive
    above: 0.5

  - says: With 3, 5 or 7 literals, the SE-tree's lead grows with more noise, within moderate noise.
    note: Added later.
    measure: error_reduction
    where: {noise: [0.4, 0.5]}
    minus: {noise: [0.1, 0.2]}
    for_each: lits
    above: 0
    expect: inconclusive

  - says: With 3, 5 or 7 literals, moderate noise adds fewer points to the SE-tree's error than to the tree's.
    note: Added later.
    measure: error_improvement
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    minus: {noise: 0}
    for_each: lits
    above: 0

  - says: With 3, 5 or 7 literals, the SE-tree has no lead left at 100% noise.
    note: Added later.
    measure: error_reduction
    where: {noise: 1}
    for_each: lits
    above: -5
    below: 5

  - says: With 3, 5 or 7 literals, both learners have an error of about 50% at 100% noise.
    note: Added later.
    measure: error
    where: {noise: 1, learner: [DT, SE]}
    for_each: [lits, learner]
    above: 0.47
    below: 0.53

  - says: With 3, 5 or 7 literals, the complete SE-tree is over five times as large as the decision tree.
    note: Added later.
    measure: size_ratio
    for_each: [lits, noise]
    above: 5

  - says: With 3, 5 or 7 literals, the SE-tree is always between 13 and 15.5 times as large as the decision tree.
    note: Added later.
    measure: size_ratio
    for_each: [lits, noise]
    above: 13
    below: 15.5
    expect: fails

  - says: The size ratio is higher with 5 literals than with 3 or 7.
    note: Added later.
    measure: size_ratio
    where: {lits: [3, 7]}
    minus: {lits: 5}
    for_each: lits
    below: 0

  - says: With 3 or 7 literals, the size ratio rises as noise grows.
    note: Added later. Its fall with 5 literals is a claim of Figure 2, on the same trials.
    measure: size_ratio
    where: {lits: [3, 7], noise: *high}
    minus: {noise: [0, 0.1, 0.2, 0.3]}
    for_each: lits
    above: 0

  - says: With 3, 5 or 7 literals, the SE-tree also has the lower balanced error at moderate noise.
    set_apart: our own claims on balanced error
    measure: balanced_error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: lits
    above: 0
    expect: inconclusive
