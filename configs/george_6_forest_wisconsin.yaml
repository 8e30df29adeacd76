# Figure 6 of George, "Decision Tree and Related Techniques for Classification in ScalaTion".
# `selearn configs george_1_id3` explains the keys.
title: "George's Figure 6: tree, bagging and forest on Wisconsin"
description: ID3 against ten bagged trees and a forest of ten that sees 8 of the 9 columns at a split.
question: 'Which is the most accurate on the Wisconsin data: one tree, bagging or a random forest?'
paper: Susan George (2019), Decision Tree and Related Techniques for Classification in ScalaTion
order: 26

problem: {kind: dataset, name: breast_cancer_wisconsin}
folds: 5
keep_groups: false  # as in the report, copied rows may fall on both sides of a split
seeds: 30

learners:
  ID3: {kind: tree}
  bagging: {kind: bagging}
  forest: {kind: forest, max_features: 8}  # the report's `fS`; `features_per: tree` draws them once a tree
  sklearn tree: {estimator: sklearn.tree.DecisionTreeClassifier, params: {criterion: entropy}}
  sklearn bagging:
    estimator: sklearn.ensemble.BaggingClassifier
    shuffle: false  # it draws its samples from the rows in the table's order, as selearn's ensembles do
    params:
      estimator: {estimator: sklearn.tree.DecisionTreeClassifier, params: {criterion: entropy}}
      n_estimators: 10
      max_samples: 0.7
  sklearn forest:
    estimator: sklearn.ensemble.RandomForestClassifier
    shuffle: false  # it draws its samples from the rows in the table's order, as selearn's ensembles do
    params: {criterion: entropy, n_estimators: 10, max_samples: 0.7, max_features: 8}
settings:  # each goes to the built-in learners that have it
  n_estimators: 10
  max_samples: 0.7
  categorical_features: all
  # As in the report: a branch for each value, full trees, a majority vote, and rows drawn one by one.
  category_split: multiway
  missing_values: branch
  min_samples_split: 2
  voting: hard
  sampling: plain

plot: {y: accuracy}

assumptions:
  - Our learners stand in for ScalaTion's. scikit-learn's get the same rows, with every column as a number.
  - The report gives one run, and we repeat it with 30 shuffles.
  - The report names no protocol, and its text gives no values. We use 5 stratified folds, and give bagging the forest's 10 trees.
  - The report reads both ways on when a forest draws its features. We draw them at each split.
  - A claim that was added later got its test when the run's curves and means were already known.

claims:
  - says: Bagged ID3 trees are more accurate than a random forest of them on Wisconsin.
    quote: Bagging gave the highest accuracy followed by Random Forest
    measure: accuracy
    where: {learner: bagging}
    minus: {learner: forest}
    above: 0
    expect: inconclusive

  - says: A random forest of ID3 trees is more accurate than one tree on Wisconsin.
    quote: '... and DecisionTree.'
    measure: accuracy
    where: {learner: forest}
    minus: {learner: ID3}
    above: 0
    expect: inconclusive

  - says: In scikit-learn too, bagging is more accurate than the random forest on Wisconsin.
    quote: Behavior of the models are consistent across the 2 packages
    measure: accuracy
    where: {learner: sklearn bagging}
    minus: {learner: sklearn forest}
    above: 0
    expect: inconclusive

  - says: In scikit-learn too, the random forest is more accurate than one tree on Wisconsin.
    measure: accuracy
    where: {learner: sklearn forest}
    minus: {learner: sklearn tree}
    above: 0
    expect: inconclusive

  - says: Ten bagged ID3 trees are more accurate than one on Wisconsin.
    quote: Bagging gave the highest accuracy
    note: Added later.
    measure: accuracy
    where: {learner: bagging}
    minus: {learner: ID3}
    above: 0
    expect: inconclusive

  - says: In scikit-learn too, ten bagged trees are more accurate than one on Wisconsin.
    note: Added later.
    measure: accuracy
    where: {learner: sklearn bagging}
    minus: {learner: sklearn tree}
    above: 0
    expect: inconclusive
