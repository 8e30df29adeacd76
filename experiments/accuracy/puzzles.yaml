title: The self-tuning SE-tree on logical puzzles
description: These tables follow exact rules, which flatters any rule learner.
problem:
  - {kind: monks, number: [1, 2, 3]}
  - {kind: dataset, name: [balance, car]}
train_fraction: 0.5
seeds: 2
noise_kind: flip
noise: [0, 0.2]
metrics: [error, log_loss]
learners:
  selearn: {estimator: selearn.SETreeClassifierCV}
  LightGBM: {estimator: "boosting_peers.py:TunedLightGBM"}
