title: The self-tuning SE-tree on tables of more than 10,000 rows
description: HI, MplsStops and sylva are held out. The others had a part in choosing the constants.
problem:
  - {kind: "../applied_tables.py:table", name: [HI, MplsStops, sylva, diamonds, flights, nassCDS, movielens]}
  - {kind: dataset, name: fars}
train_fraction: 0.8
seeds: 2
noise_kind: flip
noise: [0, 0.2]
metrics: [error, log_loss]
learners:
  selearn: {estimator: selearn.SETreeClassifierCV}
  LightGBM: {estimator: "boosting_peers.py:LightGBM"}
