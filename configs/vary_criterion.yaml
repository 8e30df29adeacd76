# Figure 4 of Rymon's paper. `selearn configs vary_conj` explains the keys.
title: "Rymon's Figure 4: attribute-selection heuristics"
description: The same comparison under information gain, gain ratio, the Gini index and chi-square.
question: Does the SE-tree's lead under noise depend on how splits are chosen?
paper: Ron Rymon (1996), SE-trees Outperform Decision Trees in Noisy Domains
order: 12

problem: {kind: dnf, attributes: 10, conj: 20, lits: 5}
train_fraction: 0.25
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
seeds: 30

learners:
  DT: {kind: tree}
  SE: {kind: se_tree}
# A list here is one axis that moves both learners together. A list in each learner would be two axes.
settings: {criterion: [gain, gain_ratio, gini, chi_square]}
compare: [DT, SE]
metrics: [error, balanced_error]

assumptions:
  - Noise, ties and the words moderate and high are read as in vary_conj.
  - The results that the paper says it replicated under each criterion are taken to be its three conclusions.
  - With two classes and binary attributes, gini and chi_square rank splits alike, so their curves coincide.
  - A claim that was added later got its test when the run's curves and means were already known.

claims:
  - says: The split criterion makes very little difference to the SE-tree's lead.
    quote: We found very little differences in the performances of alternative heuristics.
    note: Read as a mean error reduction within 2 points of that under gain.
    measure: error_reduction
    where: {criterion: [gain_ratio, gini, chi_square]}
    minus: {criterion: gain}
    for_each: criterion
    above: -2
    below: 2

  - says: At no level of noise does the split criterion make much difference to either learner's error.
    note: Added later. Read as within one point of the error under gain.
    measure: error
    where: {criterion: [gain_ratio, gini, chi_square], learner: [DT, SE]}
    minus: {criterion: gain}
    for_each: [criterion, learner, noise]
    above: -0.01
    below: 0.01

  - says: Under each of the four split criteria, the SE-tree has the lower error at moderate noise (10% to 50%).
    quote: We have replicated our results with four of the more common decision tree construction schemes.
    measure: error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: criterion
    above: 0

  - says: Under each split criterion, the SE-tree's lead grows with more noise, within moderate noise.
    note: Added later.
    measure: error_reduction
    where: {noise: [0.4, 0.5]}
    minus: {noise: [0.1, 0.2]}
    for_each: criterion
    above: 0
    expect: inconclusive

  - says: Under each split criterion, both learners have an error of about 50% at 100% noise.
    note: Added later.
    measure: error
    where: {noise: 1, learner: [DT, SE]}
    for_each: [criterion, learner]
    above: 0.47
    below: 0.53

  - says: Under each split criterion, the SE-tree's error varies less between problems than the tree's does at moderate noise.
    note: Added later.
    measure: std_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: criterion
    above: 0

  - says: Under each split criterion, the SE-tree also has the lower balanced error at moderate noise.
    set_apart: our own claims on balanced error
    measure: balanced_error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: criterion
    above: 0
