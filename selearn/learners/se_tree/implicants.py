"""Prime implicants, which are the kernel rules of a truth table."""

from typing import Any

from selearn.data.encoding import encode_table
from selearn.errors import InputError
from selearn.learners.fit_cache import FitCache
from selearn.learners.se_tree.growth import fit_se_tree
from selearn.learners.settings import SETreeSettings
from selearn.models.rules import RuleSet


def prime_implicants(inputs: Any, outputs: Any) -> RuleSet:
    """The prime implicants of each output value. A row that the table leaves out is a don't-care."""
    table = encode_table(inputs, outputs, categorical_features="all")
    if not len(table):
        raise InputError("The truth table has no rows.")
    rules = fit_se_tree(table, SETreeSettings(max_nodes=None), FitCache())
    if not (covered := rules.votes(table.matrix()).any(axis=1)).all():
        raise InputError(f"The truth table gives the inputs of row {covered.argmin()} more than one output.")
    return rules
