"""The terms that the report defines. It lists those that occur on the page."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    meaning: str
    pattern: str = ""  # how it occurs in lower-case text, if not by its name


_NOISE = (
    "Errors that are put into the training rows on purpose. The percentage is the share of eligible rows "
    "that are corrupted. Test labels are never changed."
)
_NOISE_KINDS = {
    "random": "A chosen row gets a class drawn from all classes, which may be its own. With two classes, "
    "40% noise therefore makes about 20% of the labels wrong, and 100% noise leaves no information.",
    "flip": "A chosen row gets one of the other classes, so 40% noise makes 40% of the labels wrong.",
    "pair": "A chosen row gets the next class in sorted order.",
    "to_majority": "A chosen row outside the most common class gets that class.",
    "transition": "A chosen row gets a class drawn with the probabilities that the config lists.",
    "borderline": "The rows that are closest to another class get that class.",
    "instance": "A row's features decide how likely it is to be mislabelled, and as which class.",
    "annotator": "The rows that a weak model misclassifies most confidently get that model's prediction.",
    "raters": "Simulated raters of differing skill label each row. "
    "The percentage is their mean rate of mistakes.",
    "attribute": "A chosen feature value is replaced by a random value of its column.",
    "missing": "A chosen feature value becomes a missing value.",
    "gaussian": "A chosen feature value has Gaussian noise added, with its column's standard deviation.",
}
_TERMS = [
    Term("Decision tree (DT)", "A model that classifies a row by one path of tests on its features.", r"dt"),
    Term(
        "SE-tree",
        "Rymon's Set Enumeration tree. It holds the rules of many decision trees at once, and the rules "
        "that match a row vote on its class.",
    ),
    Term(
        "DNF formula",
        "A Boolean formula that is true if any of its conjunctions is. It gives each row its true class. "
        "#conj is the number of conjunctions, and #lits the number of attributes that each one tests.",
    ),
    Term("Majority guess", "Always predicting the class that is most common in training.", "majority"),
    Term(
        "Seed",
        "One repetition of the experiment, with its own random split, noise and, where problems are "
        "generated, problem. Every learner gets the same ones. A fixed test set or a split by time stays "
        "the same for every seed.",
    ),
    Term("Error", "The percentage of test rows that are misclassified."),
    Term("Accuracy", "The percentage of test rows that are classified correctly, which is 100% - error."),
    Term(
        "Balanced error",
        "The mean of the classes' own errors, so that a rare class counts as much as a common one. "
        "With two classes, the majority guess has 50%.",
    ),
    Term(
        "Label error",
        "The percentage of training labels that are wrong, after any raters' votes are combined.",
    ),
    Term(
        "Points",
        "Percentage points, the unit of differences and standard deviations. An error of 12% is 2 points "
        "above one of 10%.",
    ),
    Term(
        "Error reduction",
        "100 × (baseline's error - learner's error) / learner's error, where the baseline is the learner "
        "that the others are set against. At 50%, the baseline makes one and a half times as many errors. "
        "Below zero, the baseline is the better.",
    ),
    Term(
        "Balanced-error reduction", "The same formula as for the error reduction, applied to balanced errors."
    ),
    Term("STD", "The standard deviation of the error over seeds. A lower one means a steadier learner."),
    Term("STD reduction", "The same formula as for the error reduction, applied to the STD."),
    Term("Size ratio", "The learner's mean number of rules or leaves, divided by the baseline's."),
    Term("Mean rank", "The mean over data sets of a learner's place among the learners. 1 is the best."),
    Term(
        "95% interval",
        "The range of values that the evidence supports, shown in brackets and as bands. Such a range "
        "contains the true value in about 95 of 100 studies.",
    ),
    Term("W/T/L", "The numbers of wins, ties and losses against the baseline."),
    Term(
        "p",
        "The probability of a difference at least this large if the learners were equally good. Holm's "
        "correction raises it to allow for the number of comparisons.",
    ),
]
_VERDICTS = [
    Term("Holds", "The claim's whole 95% interval is within the bounds that the claim sets."),
    Term("Fails", "The whole interval is outside those bounds, so the evidence contradicts the claim."),
    Term(
        "Negligible",
        "The interval shows that the difference is too small to matter. For a claim with several cases, "
        "this is so in at least one, and the others do not settle the claim.",
    ),
    Term("Inconclusive", "There is too little evidence to decide, or the run lacks what the claim names."),
    Term(
        "Unexpected",
        "The verdict differs from the one that the config records under “expect”. A claim can therefore "
        "fail as expected. Settling a claim that was expected to be inconclusive is not unexpected.",
    ),
]


def terms_in(text: str, noise_kinds: Iterable[str], has_claims: bool) -> list[Term]:
    kinds, text = set(noise_kinds), text.lower()
    noise = [Term("Noise", _NOISE)] * bool(kinds) + [
        Term(f"Noise of the kind “{kind}”", meaning)
        for kind, meaning in _NOISE_KINDS.items()
        if kind in kinds
    ]
    used = [term for term in _TERMS if re.search(rf"\b{term.pattern or term.name.lower()}s?\b", text)]
    return noise + used + _VERDICTS * has_claims
