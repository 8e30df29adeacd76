# Figure 2 of Rymon, "SE-trees Outperform Decision Trees in Noisy Domains".
# A run is named after its file. Only `problem` and `learners` are required.
title: "Rymon's Figure 2: varying #conj"
description: The complete SE-tree against its primary decision tree, on targets of 5, 20 and 50 conjunctions.
question: Does an SE-tree, which lets the rules of many decision trees vote, beat its own decision tree when training labels are noisy?
paper: Ron Rymon (1996), SE-trees Outperform Decision Trees in Noisy Domains
order: 10  # its place in a report of several runs

# A list is an axis of the sweep, and becomes a column of the results, named by its last key.
problem: {kind: dnf, attributes: 10, conj: [5, 20, 50], lits: 5}
train_fraction: 0.25  # the other rows test; or write `folds: 5`
noise: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]  # share of training rows given a random class
seeds: 30  # problems at each point; every learner gets the same ones

learners:  # the names are yours; the majority guess is always added
  DT: {kind: tree}
  SE: {kind: se_tree}
settings: {criterion: gain}  # given to every learner that has the setting
compare: [DT, SE]  # baseline first
metrics: [error, balanced_error]  # balanced error weighs each class the same

plot:
  labels: {conj: "#conj"}

assumptions:  # shown in the report
  - Noise runs from 0 to 100% in steps of 10%. Moderate noise is read as 10% to 50%, and high noise as 70% and up.
  - One seed gives the same target and split at every noise level, and a row that is noisy at 20% is noisy at 30%.
  - A tied vote goes to the tied class that is commonest in training. A row that matches no rule gets the primary tree's answer.
  - Where a leaf's classes tie, the nearest ancestor that separates them decides.
  - A claim that was added later got its test when the run's curves and means were already known.

# `selearn check` takes the mean of `measure` over the points that `where` selects. A claim holds if
# the 95% interval of that mean is inside the bounds, and fails if it is outside. `expect` records the
# verdict that 30 seeds give, and is `holds` unless given. `selearn run --more-seeds 1000` settles more.
claims:
  - says: The SE-tree has a lower error than its decision tree at most of the points.
    quote: In general, error rates are decreased using the SE-tree; this is demonstrated by most of the values being positive.
    measure: error_reduction
    take: share_positive  # in place of the mean
    above: 0.5

  - says: At moderate noise (10% to 50%), the SE-tree has a lower error than its decision tree.
    quote: In the presence of noise, a complete SE-tree typically outperforms its own primary decision tree.
    measure: error_reduction
    where: {noise: &moderate [0.1, 0.2, 0.3, 0.4, 0.5]}  # a YAML anchor, used again below
    for_each: conj  # it must hold for 5, for 20 and for 50
    above: 0

  - says: Over all levels of noise from 10% to 100%, the SE-tree has a lower error than its decision tree.
    quote: SE-trees are generally advantageous in noisy domains
    note: Added later.
    measure: error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]}
    for_each: conj
    above: 0

  - says: The SE-tree's lead is larger at moderate noise than without noise.
    quote: The relative accuracy first increases as more noise is introduced
    measure: error_reduction
    where: {noise: *moderate}
    minus: {noise: 0}  # subtract the same quantity with this changed
    for_each: conj
    above: 0
    expect: inconclusive

  - says: Within moderate noise, the SE-tree's lead grows with more noise.
    quote: Where noise levels are moderate, the SE-tree advantage generally increases with additional noise.
    note: Added later. Read as a larger lead at 40% and 50% noise than at 10% and 20%.
    measure: error_reduction
    where: {noise: [0.4, 0.5]}
    minus: {noise: [0.1, 0.2]}
    for_each: conj
    above: 0
    expect: inconclusive

  - says: Moderate noise adds fewer points to the SE-tree's error than to the tree's.
    quote: its accuracy deteriorates at a slower pace than the decision tree's
    note: Added later.
    measure: error_improvement
    where: {noise: *moderate}
    minus: {noise: 0}
    for_each: conj
    above: 0

  - says: The SE-tree's lead is smaller at high noise (70% and up) than at moderate noise.
    quote: '... and then drops back'
    measure: error_reduction
    where: {noise: &high [0.7, 0.8, 0.9, 1]}
    minus: {noise: *moderate}
    for_each: conj
    below: 0

  - says: At 100% noise, the SE-tree has no lead left.
    quote: '... until there is no improvement at all.'
    note: Read as within 5% either way. It was first tested on the mean of the three targets, and now on each.
    measure: error_reduction
    where: {noise: 1}
    for_each: conj
    above: -5
    below: 5

  - says: At 100% noise, both learners have an error of about 50%.
    quote: Error rates must converge to 50% for all non-oblivious classifiers at the 100% level.
    note: It was first tested on the mean of the three targets, and now on each.
    measure: error
    where: {noise: 1, learner: [DT, SE]}
    for_each: [conj, learner]
    above: 0.47
    below: 0.53

  - says: Both learners have a higher error at high noise than at moderate noise.
    quote: absolute error rates increase with higher noise levels
    note: Added later.
    measure: error
    where: {noise: *high, learner: [DT, SE]}
    minus: {noise: *moderate}
    for_each: [conj, learner]
    above: 0

  - says: The SE-tree's lead is smaller with 20 conjunctions than with 5 or 50.
    quote: 'the relative performance of the SE-tree was the poorest, i.e., #conj=20 and #lits=5'
    note: Added later.
    measure: error_reduction
    where: {conj: [5, 50]}
    minus: {conj: 20}
    for_each: conj
    above: 0

  - says: At moderate noise, the SE-tree's error varies less between problems than the tree's does.
    quote: SE-tree performs more consistently for moderate noise levels.
    measure: std_reduction
    where: {noise: *moderate}
    for_each: conj
    above: 0
    expect: inconclusive

  - says: At high noise, the SE-tree's error varies more between problems than the tree's does.
    quote: With higher noise levels, it becomes less consistent.
    measure: std_reduction
    where: {noise: *high}
    for_each: conj
    below: 0
    expect: inconclusive

  - says: The complete SE-tree is much larger than the decision tree.
    quote: The complete SE-tree is substantially larger than the simple decision tree.
    note: Read as over five times as large.
    measure: size_ratio
    for_each: [conj, noise]
    above: 5

  - says: The SE-tree is always between 13 and 15.5 times as large as the decision tree.
    quote: Ratios runs within a very narrow range (13 to 15.5).
    measure: size_ratio
    for_each: [conj, noise]
    above: 13
    below: 15.5
    expect: inconclusive

  - says: The size ratio is higher with 20 conjunctions than with 5 or 50.
    quote: Ratios are typically higher for more complex functions.
    note: The paper counts 20 conjunctions as more complex than 5 or 50.
    measure: size_ratio
    where: {conj: [5, 50]}
    minus: {conj: 20}
    for_each: conj
    below: 0

  - says: With 20 conjunctions, the size ratio falls as noise grows.
    quote: Increasing noise seems to induce a decrease in the ratio for the more complex functions
    measure: size_ratio
    where: {conj: 20, noise: *high}
    minus: {noise: &low [0, 0.1, 0.2, 0.3]}
    below: 0

  - says: With 5 or 50 conjunctions, the size ratio rises as noise grows.
    quote: '... (and an increase for simpler functions).'
    measure: size_ratio
    where: {conj: [5, 50], noise: *high}
    minus: {noise: *low}
    for_each: conj
    above: 0
    expect: inconclusive

  - says: With 20 conjunctions, the two classes are about equally common.
    quote: about even distribution for 20-conjunction functions
    note: Added later. Read as the majority guess being wrong on 40% to 60% of the rows, without noise.
    measure: error
    where: {conj: 20, noise: 0, learner: majority}
    above: 0.4
    below: 0.6

  - says: With 5 or 50 conjunctions, most rows are of one class.
    quote: 5- and 50-conjunction problems consist of mostly negative and positive examples respectively
    note: Added later. Read as the majority guess being wrong on under 40% of the rows. Its error does not tell which class it guesses.
    measure: error
    where: {conj: [5, 50], noise: 0, learner: majority}
    for_each: conj
    below: 0.4

  - says: Without noise, the tree has fewer leaves with 5 conjunctions than with 20 or 50.
    quote: 5-conjunction functions are also less fragmented.
    note: Added later.
    measure: size
    where: {conj: [20, 50], noise: 0, learner: DT}
    minus: {conj: 5}
    for_each: conj
    above: 0

  - says: With 5, 20 or 50 conjunctions, the SE-tree also has the lower balanced error at moderate noise.
    set_apart: our own claims on balanced error
    measure: balanced_error_reduction
    where: {noise: [0.1, 0.2, 0.3, 0.4, 0.5]}
    for_each: conj
    above: 0
    expect: inconclusive
