"""Problems whose rows are a real table: a user's file, or a data set by name."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, StrictInt

from selearn.data.encoding import encode_table
from selearn.data.reading import ReadOptions, read_table
from selearn.data.table import Table
from selearn.errors import InputError
from selearn.problems.datasets import dataset_credit, load_dataset
from selearn.stages.problems.population import Encoding

READ_OPTIONS = tuple(field.name for field in fields(ReadOptions))
# One value of these is a list, so only a list of lists sweeps them.
LIST_OPTIONS = frozenset(field.name for field in fields(ReadOptions) if "Sequence" in str(field.type))


@dataclass(frozen=True, eq=False)
class TableProblem:
    """It holds the cells themselves, so that a worker needs no file."""

    generated: ClassVar[bool] = False

    identity: str
    tables: dict[Encoding, Table]
    remarks: list[str]  # the credit, or what the reader left out

    def population(self, seed: int, encoding: Encoding = None) -> Table:
        return self.tables[encoding]


class TableRows:
    """A table as it was read, before it is known which encodings the learners want."""

    generated: ClassVar[bool] = False

    def __init__(self, features: Any, labels: Any, remarks: list[str]) -> None:
        self._features, self._labels, self._remarks = features, labels, remarks
        self._plain = encode_table(features, labels, None)
        self.table_schema, self.n_rows = self._plain.schema, len(self._plain)

    def encoded(self, encodings: Iterable[Encoding]) -> TableProblem:
        others: set[Any] = set(encodings) - {None}
        tables = {encoding: encode_table(self._features, self._labels, encoding) for encoding in others}
        digest = hashlib.sha256(repr(self.table_schema).encode())
        for cells in (*self._plain.columns, self._plain.labels):
            digest.update(np.ascontiguousarray(cells, dtype=np.float64).data)
        return TableProblem(digest.hexdigest(), {None: self._plain, **tables}, self._remarks)


class Dataset(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: str

    def read(self, folder: Path) -> TableRows:
        try:
            features, labels = load_dataset(self.name)
        except InputError as error:
            raise InputError(f"problem.name: {error}") from None
        return TableRows(features, labels, [f"{self.name}: {dataset_credit(self.name)}"])


class TableFile(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    path: str
    target: StrictInt | str
    options: ReadOptions

    def read(self, folder: Path) -> TableRows:
        try:
            reading = read_table(folder / Path(self.path).expanduser(), self.target, **vars(self.options))
        except InputError as error:
            raise InputError(f"problem: {error}") from None
        remarks = [f"{Path(self.path).name}: {remark}" for remark in reading.account.remarks()]
        return TableRows(reading.features, reading.labels, remarks)
