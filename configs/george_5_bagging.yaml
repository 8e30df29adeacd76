# Figure 5 of George, "Decision Tree and Related Techniques for Classification in ScalaTion".
# `selearn configs george_1_id3` explains the keys.
title: "George's Figure 5: bagging on Wisconsin"
description: One tree against five bagged trees, each grown on 70% as many rows, drawn with replacement.
question: Are five bagged trees more accurate than one tree?
paper: Susan George (2019), Decision Tree and Related Techniques for Classification in ScalaTion
order: 25

problem: {kind: dataset, name: breast_cancer_wisconsin}
folds: 5
keep_groups: false  # as in the report, copied rows may fall on both sides of a split
seeds: 30

learners:
  ID3: {kind: tree}
  bagging: {kind: bagging, n_estimators: 5, max_samples: 0.7}  # the report's `nTrees` and `bRatio`
  sklearn tree: {estimator: sklearn.tree.DecisionTreeClassifier, params: {criterion: entropy}}
  sklearn bagging:
    estimator: sklearn.ensemble.BaggingClassifier
    shuffle: false  # it draws its samples from the rows in the table's order, as selearn's ensembles do
    params:
      estimator: {estimator: sklearn.tree.DecisionTreeClassifier, params: {criterion: entropy}}
      n_estimators: 5
      max_samples: 0.7
settings:
  categorical_features: all
  # As in the report: a branch for each value, full trees, a majority vote, and rows drawn one by one.
  category_split: multiway
  missing_values: branch
  min_samples_split: 2
  voting: hard
  sampling: plain

plot: {y: accuracy}
reported:
  - {learner: ID3, accuracy: 94.7}
  - {learner: bagging, accuracy: 98.7}
  - {learner: sklearn tree, accuracy: 94.1}
  - {learner: sklearn bagging, accuracy: 96.4}

assumptions:
  - Our learners stand in for ScalaTion's. scikit-learn's get the same rows, with every column as a number.
  - The report gives one run, and we repeat it with 30 shuffles. A reported accuracy holds if our mean is within one binomial standard error of it.
  - Folds are stratified. Bags are drawn from the training folds only.
  - The bagged trees are taken to be ID3, as in the caption of Figure 6. The single trees' reported values are those of Figure 1.

claims:
  - says: Five bagged ID3 trees have an accuracy of 98.7% on Wisconsin.
    quote: Bagging fetched a higher accuracy of 98.7% in ScalaTion
    measure: accuracy
    where: {learner: bagging}
    above: 98.3
    below: 99.1
    expect: fails

  - says: Five bagged scikit-learn trees have an accuracy of 96.4% on Wisconsin.
    quote: '... and 96.4% in sklearn.'
    measure: accuracy
    where: {learner: sklearn bagging}
    above: 95.7
    below: 97.1

  - says: Five bagged ID3 trees are more accurate than one on Wisconsin.
    quote: The behavior of the 2 models was consistent across the dataset with Bagging giving a better accuracy
    measure: accuracy
    where: {learner: bagging}
    minus: {learner: ID3}
    above: 0
    expect: inconclusive

  - says: Five bagged scikit-learn trees are more accurate than one on Wisconsin.
    measure: accuracy
    where: {learner: sklearn bagging}
    minus: {learner: sklearn tree}
    above: 0
    expect: inconclusive
