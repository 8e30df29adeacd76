# real_noise.py puts a folder's tables in place of this problem.
title: Learning through real wrong labels, and finding them
description: Learners and filters get the labels that were really given, and are scored on better ones.
problem: {kind: dataset, name: nwtco}
folds: 5
seeds: 2
metrics: [error, log_loss, filter_precision, filter_recall]
learners:
  plain: {kind: se_tree_cv}
  auto: {kind: se_tree_cv, label_noise: auto}
  LightGBM: {estimator: "label_noise_parts.py:LightGBM"}
  cleanlab: {estimator: "label_noise_parts.py:Cleanlab"}
  our filter: {kind: se_tree_cv, filter: suspects}
  cleanlab's filter: {kind: se_tree_cv, filter: "label_noise_parts.py:cleanlab_filter"}
