title: The self-tuning SE-tree on held-out tables of up to 10,000 rows
problem:
  - {kind: "../applied_tables.py:table", name: [lending_club, Default, SwissLabor, monica, NMES1988, ada, hypothyroid, kc1]}
  - {kind: dataset, name: [bupa, cleveland, winequality-red-4]}
folds: 3
seeds: 1
metrics: [error, log_loss, auc]
learners:
  selearn: {estimator: selearn.SETreeClassifierCV}
  LightGBM: {estimator: "boosting_peers.py:TunedLightGBM"}
  CatBoost: {estimator: "boosting_peers.py:CatBoost"}
  EBM: {estimator: "boosting_peers.py:ExplainableBoosting"}
