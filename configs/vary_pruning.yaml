# Figure 6 of Rymon's paper. `selearn configs vary_conj` explains the keys.
title: "Rymon's Figure 6: with and without pruning"
description: The same comparison with both learners pruned by a binomial test at p < 0.05.

problem: {kind: dnf, attributes: 10, conj: 20, lits: 5}
train_fraction: 0.25
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
seeds: 30

learners:
  DT: {kind: tree}
  SE: {kind: se_tree}
settings: {significance: [null, 0.05]}  # null means unset: no pruning
compare: [DT, SE]

assumptions:
  - Noise, ties and the words moderate and high are read as in vary_conj.
  - The paper names a binomial test and no null hypothesis. Ours is one-sided, against the class's share in the parent.
  - >-
    The pruned SE-tree is the pruned tree's leaves, plus every conjunction, pure or not, whose commonest
    class is significantly commoner than with any one of its conditions dropped.
  - >-
    This reading was picked from several because it fits the paper's description of Figure 6, so these
    verdicts are not independent confirmation.

claims:
  - says: With pruning, "the SE-tree still generally outperforms the decision tree"
    measure: error_reduction
    where: {significance: 0.05}
    above: 0

  - says: '"The differences are smaller when pruning is used."'
    measure: error_reduction
    where: {significance: 0.05}
    minus: {significance: null}
    below: 0

  - says: '"The variance itself varies substantially more when pruning is used."'
    note: Read as the curve of panel (b) spreading more over the noise levels.
    measure: std_reduction
    take: std
    where: {significance: 0.05}
    minus: {significance: null}
    above: 0
    expect: fails

  - says: '"Complexity ratios are generally smaller, i.e., SE-trees are much closer to decision trees in their sizes, when pruning is used."'
    measure: size_ratio
    where: {significance: 0.05}
    minus: {significance: null}
    below: 0

  - says: '"When pruning is used, the ratio declines sharply as additional noise is introduced."'
    note: Read as falling by over a third.
    measure: size_ratio
    where: {significance: 0.05, noise: [0.7, 0.8, 0.9, 1]}
    divided_by: {noise: 0}  # a ratio, where `minus` gives a difference
    below: 0.667
