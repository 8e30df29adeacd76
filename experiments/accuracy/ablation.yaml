title: What each part of the self-tuning SE-tree adds, on development problems
problem:
  - {kind: "../applied_tables.py:table", name: [attrition, College, mlc_churn, GSOEP9402]}
  - {kind: dataset, name: [australian, ionosphere, splice, vehicle1]}
  - {kind: dnf, attributes: 10, conj: [5, 20], lits: 5}
folds: 3
seeds: 1
noise_kind: flip
noise: [0, 0.2]
metrics: [error, log_loss]
learners:
  selearn: {estimator: "ablated.py:Without"}
  no additive model: {estimator: "ablated.py:Without", params: {part: additive}}
  no boosting: {estimator: "ablated.py:Without", params: {part: boosting}}
  no forest: {estimator: "ablated.py:Without", params: {part: forest}}
  no sampler: {estimator: "ablated.py:Without", params: {part: sampler}}
  plain log loss: {estimator: "ablated.py:Without", params: {part: label_noise}}
