# Figure 5 of Rymon's paper. `selearn configs vary_conj` explains the keys.
title: "Rymon's Figure 5: training set sizes"
description: The same comparison with 5%, 25% and 50% of the domain for training.

problem: {kind: dnf, attributes: 10, conj: 20, lits: 5}
train_fraction: [0.05, 0.25, 0.5]  # the split can be an axis too
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
seeds: 30

learners:
  DT: {kind: tree}
  SE: {kind: se_tree}
compare: [DT, SE]

plot:
  labels: {train_fraction: training share}

assumptions:
  - Noise, ties and the words moderate and high are read as in vary_conj.

claims:
  - says: '"Generally, results are similar to what we have encountered with 25% training sets."'
    note: Read as the SE-tree leading at moderate noise.
    measure: error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: train_fraction
    above: 0

  - says: '"Percent reduction in error rates are lower when fewer instances are available for training."'
    measure: error_reduction
    where: {train_fraction: [0.05, 0.25]}
    minus: {train_fraction: 0.5}
    for_each: train_fraction
    below: 0

  - says: '"The absolute error rates are much higher then."'
    note: Read as over 5 points higher.
    measure: error
    where: {train_fraction: 0.05, learner: [DT, SE]}
    minus: {train_fraction: 0.5}
    for_each: learner
    above: 0.05

  - says: '"Complexity ratios are higher when fewer instances are used for training."'
    measure: size_ratio
    where: {train_fraction: [0.05, 0.25]}
    minus: {train_fraction: 0.5}
    for_each: train_fraction
    above: 0
