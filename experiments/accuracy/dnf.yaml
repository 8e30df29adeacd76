title: The self-tuning SE-tree on held-out shapes of noisy DNF
problem:
  - {kind: dnf, attributes: 10, conj: 10, lits: 4}
  - {kind: dnf, attributes: 10, conj: 20, lits: [5, 7]}
  - {kind: dnf, attributes: 11, conj: 4, lits: 3}
  - {kind: dnf, attributes: 13, conj: 30, lits: 6}
train_size: 400
train_fraction: 0.5
seeds: 8
noise: [0, 0.2, 0.5]
learners:
  selearn: {kind: se_tree_cv}
  forest:
    estimator: sklearn.ensemble.RandomForestClassifier
    params: {min_samples_leaf: 3}
  SVM:
    estimator: sklearn.model_selection.GridSearchCV
    params: {estimator: {estimator: sklearn.svm.SVC}, param_grid: {C: [0.3, 1, 3, 30], gamma: [0.05, 0.2, 0.4]}, cv: 3}
