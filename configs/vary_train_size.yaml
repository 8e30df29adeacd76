# Figure 5 of Rymon's paper. `selearn configs vary_conj` explains the keys.
title: "Rymon's Figure 5: training set sizes"
description: The same comparison with 5%, 25% and 50% of the domain for training.
question: Does the SE-tree's lead under noise depend on the number of training rows?
paper: Ron Rymon (1996), SE-trees Outperform Decision Trees in Noisy Domains
order: 13

problem: {kind: dnf, attributes: 10, conj: 20, lits: 5}
train_fraction: [0.05, 0.25, 0.5]  # the split can be an axis too
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
seeds: 30

learners:
  DT: {kind: tree}
  SE: {kind: se_tree}
compare: [DT, SE]
metrics: [error, balanced_error]

plot:
  labels: {train_fraction: training share}

assumptions:
  - Noise, ties and the words moderate and high are read as in vary_conj.
  - The paper calls these results generally similar to those with 25%, so its findings there are tested again, with the same bounds. It says itself that the size ratios differ, so their range is not.
  - A claim that was added later got its test when the run's curves and means were already known.

claims:
  - says: With 5%, 25% or 50% of the rows for training, the SE-tree has the lower error at moderate noise (10% to 50%).
    quote: Generally, results are similar to what we have encountered with 25% training sets.
    measure: error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: train_fraction
    above: 0

  - says: With any of the three training shares, the SE-tree has the lower error at most of the points.
    note: Added later.
    measure: error_reduction
    take: share_positive
    above: 0.5

  - says: With any of the three training shares, the SE-tree's lead is larger at moderate noise than without noise.
    note: Added later.
    measure: error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    minus: {noise: 0}
    for_each: train_fraction
    above: 0
    expect: inconclusive

  - says: With any of the three training shares, the SE-tree's lead grows with more noise, within moderate noise.
    note: Added later.
    measure: error_reduction
    where: {noise: [0.4, 0.5]}
    minus: {noise: [0.1, 0.2]}
    for_each: train_fraction
    above: 0
    expect: inconclusive

  - says: With any of the three training shares, moderate noise adds fewer points to the SE-tree's error than to the tree's.
    note: Added later.
    measure: error_improvement
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    minus: {noise: 0}
    for_each: train_fraction
    above: 0
    expect: inconclusive

  - says: With any of the three training shares, the SE-tree's lead is smaller at high noise than at moderate noise.
    note: Added later.
    measure: error_reduction
    where: {noise: [0.7, 0.8, 0.9, 1]}
    minus: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: train_fraction
    below: 0

  - says: With any of the three training shares, the SE-tree has no lead left at 100% noise.
    note: Added later.
    measure: error_reduction
    where: {noise: 1}
    for_each: train_fraction
    above: -5
    below: 5
    expect: inconclusive

  - says: With any of the three training shares, both learners have an error of about 50% at 100% noise.
    note: Added later.
    measure: error
    where: {noise: 1, learner: [DT, SE]}
    for_each: [train_fraction, learner]
    above: 0.47
    below: 0.53

  - says: With any of the three training shares, the SE-tree's error varies less between problems than the tree's does at moderate noise.
    note: Added later.
    measure: std_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: train_fraction
    above: 0
    expect: inconclusive

  - says: With any of the three training shares, the SE-tree's error varies more between problems than the tree's does at high noise.
    note: Added later.
    measure: std_reduction
    where: {noise: [0.7, 0.8, 0.9, 1]}
    for_each: train_fraction
    below: 0
    expect: inconclusive

  - says: With any of the three training shares, the complete SE-tree is over five times as large as the decision tree.
    note: Added later.
    measure: size_ratio
    for_each: [train_fraction, noise]
    above: 5

  - says: With any of the three training shares, the size ratio falls as noise grows.
    note: Added later.
    measure: size_ratio
    where: {noise: [0.7, 0.8, 0.9, 1]}
    minus: {noise: [0, 0.1, 0.2, 0.3]}
    for_each: train_fraction
    below: 0

  - says: The SE-tree's lead is smaller with fewer training rows.
    quote: Percent reduction in error rates are lower when fewer instances are available for training.
    measure: error_reduction
    where: {train_fraction: [0.05, 0.25]}
    minus: {train_fraction: 0.5}
    for_each: train_fraction
    below: 0

  - says: The SE-tree's lead is also smaller with 5% of the rows for training than with 25%.
    note: Added later.
    measure: error_reduction
    where: {train_fraction: 0.05}
    minus: {train_fraction: 0.25}
    below: 0

  - says: Both learners have a much higher error with 5% of the rows for training than with 50%.
    quote: The absolute error rates are much higher then.
    note: Read as over 5 points higher.
    measure: error
    where: {train_fraction: 0.05, learner: [DT, SE]}
    minus: {train_fraction: 0.5}
    for_each: learner
    above: 0.05

  - says: The size ratio is higher with fewer training rows.
    quote: Complexity ratios are higher when fewer instances are used for training.
    measure: size_ratio
    where: {train_fraction: [0.05, 0.25]}
    minus: {train_fraction: 0.5}
    for_each: train_fraction
    above: 0

  - says: The size ratio is also higher with 5% of the rows for training than with 25%.
    note: Added later.
    measure: size_ratio
    where: {train_fraction: 0.05}
    minus: {train_fraction: 0.25}
    above: 0

  - says: With any of the three training shares, the SE-tree also has the lower balanced error at moderate noise.
    set_apart: our own claims on balanced error
    measure: balanced_error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: train_fraction
    above: 0
