"""Reading the rules of a starting card against the training table's columns."""

from collections.abc import Sequence

import numpy as np

from selearn.data.schema import Schema
from selearn.errors import InputError
from selearn.kernels.cover import IN
from selearn.learners.scorecard.drafts import Draft, Test, drafts_of, required_signs
from selearn.models.grammar import parse_rule, without_points
from selearn.models.rule_encoder import RuleEncoder


def read_start_rules(
    texts: Sequence[str], schema: Schema, positive: int | None, directions: np.ndarray
) -> list[Draft]:
    """Each rule once. With two classes its own class does not matter, since its points are refitted."""
    drafts: list[Draft] = []
    for text in texts:
        try:
            encoder = RuleEncoder(schema, as_written=True)
            encoder.add(*parse_rule(without_points(text)))
            for label, named in drafts_of(encoder.rules(np.zeros(len(schema.classes), np.int64)), positive):
                tests = tuple(filter(None, (_known(test, schema) for test in named)))
                if len(required_signs(tests, directions)) > 1:
                    raise InputError("no points for it would keep to the monotonic constraints.")
                drafts += [Draft(label, tests)] * bool(tests)
        except InputError as error:
            raise InputError(f"The starting rule {text!r} cannot be kept: {error}") from None
    return list(dict.fromkeys(drafts))


def _known(test: Test, schema: Schema) -> Test | None:
    """Without the categories that the table lacks. None if it excludes only such."""
    column = schema.columns[test.column]
    known = tuple(code for code in test.codes if code < column.unseen)
    if known or not test.codes:
        return test._replace(codes=known)
    if test.operator == IN:
        raise InputError(f"no training row has such a value of {column.name!r}.")
    return None
