# Figure 6 of Rymon's paper. `selearn configs vary_conj` explains the keys.
title: "Rymon's Figure 6: with and without pruning"
description: The same comparison with both learners pruned by a binomial test at p < 0.05.
question: Does the SE-tree still lead under noise when both learners are pruned?
paper: Ron Rymon (1996), SE-trees Outperform Decision Trees in Noisy Domains
order: 14

problem: {kind: dnf, attributes: 10, conj: 20, lits: 5}
train_fraction: 0.25
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
seeds: 30

learners:
  DT: {kind: tree}
  SE: {kind: se_tree}
settings: {significance: [null, 0.05]}  # null means unset: no pruning
compare: [DT, SE]
metrics: [error, balanced_error]

plot:
  note: >-
    Our reading of pruning makes both learners worse, which these ratios hide and the figure of errors shows.
    With the paper's settings and no noise, it raises the tree's error from 28% to 35%, and the SE-tree's from 24% to 32%.

assumptions:
  - Noise, ties and the words moderate and high are read as in vary_conj.
  - The paper names a binomial test and no null hypothesis. Ours is one-sided, against the class's share in the parent.
  - >-
    The pruned SE-tree is the pruned tree's leaves, plus every conjunction, pure or not, whose commonest
    class is significantly commoner than with any one of its conditions dropped.
  - >-
    This reading was picked from several because it fits the paper's description of Figure 6, so these
    verdicts are not independent confirmation.
  - A claim that was added later got its test when the run's curves and means were already known.

claims:
  - says: When both are pruned, the SE-tree still has a lower error than the decision tree.
    quote: the SE-tree still generally outperforms the decision tree
    set_apart: pruning claims whose reading was chosen to fit
    measure: error_reduction
    where: {significance: 0.05}
    above: 0

  - says: Pruning makes the SE-tree's lead smaller.
    quote: The differences are smaller when pruning is used.
    set_apart: pruning claims whose reading was chosen to fit
    measure: error_reduction
    where: {significance: 0.05}
    minus: {significance: null}
    below: 0

  - says: With pruning, the STD reduction changes more from one noise level to another than it does without.
    quote: The variance itself varies substantially more when pruning is used.
    set_apart: pruning claims whose reading was chosen to fit
    note: Read as the curve of panel (b) spreading more over the noise levels.
    measure: std_reduction
    take: std
    where: {significance: 0.05}
    minus: {significance: null}
    above: 0
    expect: inconclusive

  - says: Pruning makes the size ratio smaller.
    quote: Complexity ratios are generally smaller, i.e., SE-trees are much closer to decision trees in their sizes, when pruning is used.
    set_apart: pruning claims whose reading was chosen to fit
    measure: size_ratio
    where: {significance: 0.05}
    minus: {significance: null}
    below: 0

  - says: Pruning brings the SE-tree much closer to the decision tree in size.
    quote: SE-trees are much closer to decision trees in their sizes
    set_apart: pruning claims whose reading was chosen to fit
    note: Added later. Read as under half the size ratio.
    measure: size_ratio
    where: {significance: 0.05}
    divided_by: {significance: null}
    below: 0.5

  - says: With pruning, the size ratio falls sharply as noise grows.
    quote: When pruning is used, the ratio declines sharply as additional noise is introduced.
    set_apart: pruning claims whose reading was chosen to fit
    note: Read as falling by over a third.
    measure: size_ratio
    where: {significance: 0.05, noise: [0.7, 0.8, 0.9, 1]}
    divided_by: {noise: 0}  # a ratio, where `minus` gives a difference
    below: 0.667

  - says: With and without pruning, the SE-tree also has the lower balanced error at moderate noise.
    set_apart: our own claims on balanced error
    measure: balanced_error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: significance
    above: 0

  - says: Our reading of pruning raises the error of both learners, over all levels of noise.
    set_apart: our own claim on the cost of pruning
    note: Added later. The paper does not give the errors themselves.
    measure: error
    where: {significance: 0.05, learner: [DT, SE]}
    minus: {significance: null}
    for_each: learner
    above: 0
