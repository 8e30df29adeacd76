title: Learning through wrong labels, and finding them
description: None of these tables had a part in choosing how label noise is estimated.
problem:
  kind: "label_noise_parts.py:table"
  name: [lending_club, Default, SwissLabor, monica, NMES1988, HI, MplsStops, breast_cancer, wine, dermatology,
    newthyroid, nursery, led7digit, balance, ecoli1, monk-2, flare, shuttle-c0-vs-c4]
train_fraction: 0.5
seeds: 1
noise_kind: [flip, pair, borderline, instance]
noise: [0, 0.2]
metrics: [error, log_loss, filter_precision, filter_recall]
keep_predictions: true
learners:
  auto: {kind: se_tree_cv, label_noise: auto}
  plain: {kind: se_tree_cv}
  LightGBM: {estimator: "label_noise_parts.py:LightGBM"}
  cleanlab: {estimator: "label_noise_parts.py:Cleanlab"}
  our flags: {kind: majority, filter: suspects}
  cleanlab's flags: {kind: majority, filter: "label_noise_parts.py:cleanlab_filter"}
