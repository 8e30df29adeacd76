# real_noise.py puts a folder's tables, with their own raters, in place of this problem and its noise.
title: Ways to combine raters' votes
description: One learner is trained on the labels that each way gives, and is tested on better ones.
problem: {kind: dataset, name: breast_cancer}
noise_kind: raters
noise: 0.3
folds: 5
seeds: 2
metrics: [label_error, error, log_loss]
learners:
  majority vote: {kind: se_tree_cv, combine: majority}
  Dawid-Skene: {kind: se_tree_cv, combine: dawid_skene}
  selearn: {kind: se_tree_cv, combine: selearn}
