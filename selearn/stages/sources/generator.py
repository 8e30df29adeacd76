"""A user's problem generator: `generate(rng, **params)` returns features and labels, anew for each seed."""

import inspect
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from selearn.data.encoding import encode_table
from selearn.data.reading.held_out import label_positions
from selearn.data.schema import Schema
from selearn.errors import InputError
from selearn.stages.sources.population import Encoding, Population
from selearn.stages.sources.tables import Needs, learn_recodings
from selearn.stages.streams import Stream
from selearn.stages.user_code import Part, PartError, resolve_part

ROLE = "problem generator"
_NO_COLUMNS = Schema((), ())
_SEEDS_TRIED = 3  # for a table from which to learn the columns and classes


@dataclass(frozen=True)
class Generator:
    reference: Any
    params: Mapping[str, Any]

    def read(self, needs: Needs) -> "DrawnProblem":
        try:
            part = resolve_part(self.reference, needs.folder, ROLE)
            params = resolve_part(dict(self.params), needs.folder, f"{ROLE}'s params")
        except InputError as error:
            raise error.under("problem.kind") from None
        if not callable(part.load()):
            raise InputError(
                f"{part.name} is no function, so it cannot generate a problem.", key="problem.kind"
            )
        try:
            arguments, keywords = _arguments(part, self.params, 0)
            inspect.signature(part.load()).bind(*arguments, **keywords)
        except TypeError as error:
            raise InputError(
                f"{part.name} must take `rng` and the problem's other keys: {error}.", key="problem"
            ) from None
        problem = DrawnProblem(part, params, needs.encodings)
        for seed in range(_SEEDS_TRIED):
            with suppress(PartError):  # which the trials of that seed will report
                example = problem.population(seed)
                return replace(problem, table_schema=example.schema, n_rows=len(example.labels))
        return problem


@dataclass(frozen=True, eq=False)
class DrawnProblem:
    """Its rows are independent draws, so equal ones are no copies. It has no rows if every draw failed."""

    remarks: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[None] = None

    part: Part
    params: Part
    encodings: Collection[Encoding]
    table_schema: Schema = _NO_COLUMNS  # of the first draw, whose classes every other draw must keep to
    n_rows: int = 0

    @property
    def identity(self) -> str | None:
        if self.part.identity is None or self.params.identity is None:
            return None
        return f"{self.part.identity} {self.params.identity} {self.classes}"

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.table_schema.classes

    def population(self, seed: int) -> Population:
        arguments, keywords = _arguments(self.part, self.params.load(), seed)
        drawn = self.part.call(*arguments, **keywords)
        if not (isinstance(drawn, tuple | list) and len(drawn) == 2):
            raise self.part.error(f"returned a {type(drawn).__name__}, not a pair of features and labels")
        try:
            table = encode_table(*drawn)
        except InputError as error:
            raise self.part.error(f"returned an unusable table: {error}") from None
        positions, classes = label_positions(table.schema.classes, self.classes)
        if self.classes and classes != self.classes:
            raise self.part.error(f"returned the class {classes[-1]!r}, which its first table did not have")

        def encode(encoding: Any) -> Any:
            encoded = table if encoding is None else encode_table(drawn[0], drawn[1], encoding)
            return replace(encoded, schema=replace(encoded.schema, classes=classes))

        plain = encode(None).with_labels(positions[table.labels])
        return Population.of(plain, recodings=learn_recodings(plain, encode, self.encodings))


def _arguments(part: Part, params: Mapping[str, Any], seed: int) -> tuple[list[Any], dict[str, Any]]:
    """scikit-learn's generators, such as `make_moons`, take a `random_state` in place of a generator."""
    random = Stream.TARGET.of(seed)
    if "random_state" in inspect.signature(part.load()).parameters:
        return [], {"random_state": int(random.integers(2**32)), **params}
    return [random], dict(params)
