# Figure 1 of George, "Decision Tree and Related Techniques for Classification in ScalaTion".
# Data sets by name need the `datasets` extra. `selearn configs vary_conj` explains claims.
title: "George's Figure 1: ID3 on Wisconsin"
description: ID3 and scikit-learn's tree, grown to full depth, under 5-fold and 10-fold cross-validation.
question: How accurate is ID3 on the Wisconsin breast cancer data, beside scikit-learn's tree?
paper: Susan George (2019), Decision Tree and Related Techniques for Classification in ScalaTion
order: 21

problem: {kind: dataset, name: breast_cancer_wisconsin}  # your own: {kind: table, path: my.csv, target: class}
folds: [5, 10]
keep_groups: false  # as in the report, copied rows may fall on both sides of a split
seeds: 30  # each seed shuffles the rows into folds afresh

learners:
  ID3: {kind: tree, categorical_features: all}  # one branch for each value of a column
  # Any scikit-learn classifier can be a learner.
  sklearn tree: {estimator: sklearn.tree.DecisionTreeClassifier, params: {criterion: entropy}}
compare: [sklearn tree, ID3]  # baseline first

plot: {y: accuracy}
reported:  # in percent; drawn beside the measured values
  - {learner: ID3, accuracy: 94.7, where: {folds: 5}}
  - {learner: ID3, accuracy: 94.9, where: {folds: 10}}
  - {learner: sklearn tree, accuracy: 94.1, where: {folds: 5}}
  - {learner: sklearn tree, accuracy: 94.7, where: {folds: 10}}

assumptions:
  - Our learners stand in for ScalaTion's. scikit-learn's get the same rows, with every column as a number.
  - The report gives one run, and we repeat it with 30 shuffles. A reported accuracy holds if our mean is within one binomial standard error of it.
  - Folds are stratified.
  - A claim that was added later got its test when the run's curves and means were already known.

claims:
  - says: ID3 has an accuracy of 94.7% on Wisconsin under 5-fold cross-validation.
    quote: fetched an accuracy of 94.7% with 5-fold cross-validation
    measure: accuracy
    where: {learner: ID3, folds: 5}
    above: 93.8
    below: 95.6

  - says: ID3 has an accuracy of 94.9% on Wisconsin under 10-fold cross-validation.
    quote: '... and 94.9% with 10-fold cross validation.'
    measure: accuracy
    where: {learner: ID3, folds: 10}
    above: 94.1
    below: 95.7

  - says: The scikit-learn tree has an accuracy of 94.1% on Wisconsin under 5-fold cross-validation.
    quote: gave an accuracy of 94.1%
    measure: accuracy
    where: {learner: sklearn tree, folds: 5}
    above: 93.2
    below: 95.0

  - says: The scikit-learn tree has an accuracy of 94.7% on Wisconsin under 10-fold cross-validation.
    quote: '... and 94.7%'
    measure: accuracy
    where: {learner: sklearn tree, folds: 10}
    above: 93.8
    below: 95.6

  - says: ID3 is more accurate than the scikit-learn tree on Wisconsin.
    quote: '... which was slightly lower than ScalaTion models.'
    measure: accuracy
    where: {learner: ID3}
    minus: {learner: sklearn tree}
    for_each: folds
    above: 0
    expect: inconclusive

  - says: ID3 and the scikit-learn tree differ only slightly in accuracy on Wisconsin.
    quote: slightly lower
    note: Added later. Read as within one point.
    measure: accuracy
    where: {learner: ID3}
    minus: {learner: sklearn tree}
    for_each: folds
    above: -1
    below: 1
    expect: inconclusive
