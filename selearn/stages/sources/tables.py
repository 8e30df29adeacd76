"""Problems whose rows are a real table: a user's file or data frame, or a data set by name."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from selearn.data.encoding import encode_table
from selearn.data.groups import group_remarks, row_groups
from selearn.data.leakage import leakage_remarks
from selearn.data.reading import Reading, ReadOptions, read_frame, read_table
from selearn.data.reading.held_out import column_name, label_positions, read_held_out
from selearn.data.recoding import Recoding
from selearn.data.row_fields import with_row_fields
from selearn.data.table import Table
from selearn.errors import InputError, suggest
from selearn.problems.datasets import dataset_credit, dataset_options, load_clean_labels, load_dataset
from selearn.stages.sources.population import NO_TRUTH, Encoding, Population, TableProblem

READ_OPTIONS = tuple(field.name for field in fields(ReadOptions))
# One value of these is a list, so only a list of lists sweeps them.
LIST_OPTIONS = frozenset(field.name for field in fields(ReadOptions) if "Sequence" in str(field.type))


@dataclass(frozen=True)
class Needs:
    """What the rest of a config asks of its problems."""

    encodings: Collection[Encoding]
    groups: bool  # whether any split keeps groups together
    folder: Path  # the config's
    typed: Collection[str] = ()  # the problem's keys that were given on the command line

    def locate(self, key: str, path: str) -> Path:
        """A path typed on the command line is relative to where it was typed."""
        return (Path() if key in self.typed else self.folder) / Path(path).expanduser()


class Dataset(BaseModel):
    """A public data set, by its name."""

    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    name: str = Field(description="One of those that `selearn datasets` lists.")
    drop: list[str] = Field(default=[], description="Columns to leave out.")
    group: str | None = Field(default=None, description="A column that says which rows belong together.")

    def read(self, needs: Needs) -> TableProblem:
        try:
            frame, labels = load_dataset(self.name)
        except InputError as error:
            raise error.under("problem.name") from None
        for key, name in [*(("drop", name) for name in self.drop), ("group", self.group)]:
            if name is not None and name not in frame:
                raise InputError(
                    f"{self.name} has no column {name!r}. {suggest(name, frame)}", key=f"problem.{key}"
                )
        usual = dataset_options(self.name)
        group = self.group or usual.get("group")
        unused = {*self.drop, *usual.get("drop", ()), usual.get("group"), group}
        left_out = [name for name in frame if name in unused]
        features = frame.drop(columns=left_out)
        table = with_row_fields(encode_table(features, labels), groups=frame[group] if group else None)
        groups = row_groups(table) if needs.groups else None
        remarks = [dataset_credit(self.name)]
        remarks += [f"Left out {', '.join(map(repr, left_out))}."] if left_out else []
        remarks += group_remarks(table, groups)
        recodings = learn_recodings(
            table, lambda names: encode_table(features, labels, names), needs.encodings
        )
        if (clean := load_clean_labels(self.name)) is not None:
            remarks.append(f"Learners are trained on {labels.name!r}, and tested against {clean.name!r}.")
        truth = _truth(table, None if clean is None else clean.to_numpy(object))
        population = Population.of(replace(table, groups=groups), truth=truth, recodings=recodings)
        return _problem(population, self.name, remarks)


class UserTable(BaseModel):
    """Your own table, from a file or a data frame."""

    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    path: str | None = Field(default=None, description="The file to read, relative to the config.")
    data: Any = Field(default=None, description="In Python, a data frame in place of `path`.")
    test_path: str | None = Field(default=None, description="A file with a fixed test set.")
    test_data: Any = Field(default=None, description="In Python, a data frame in place of `test_path`.")
    target: StrictInt | str | None = Field(
        default=None, description="The column that holds the class labels. Only `raters` can take its place."
    )
    options: ReadOptions = Field(
        description="The options for reading a table, which a config gives beside the other keys."
    )

    @property
    def has_test_set(self) -> bool:
        return self.test_path is not None or self.test_data is not None

    def files(self, needs: Needs) -> dict[str, Path]:
        paths = {"path": self.path, "test_path": self.test_path}
        return {key: needs.locate(key, path) for key, path in paths.items() if path is not None}

    def read(self, needs: Needs) -> TableProblem:
        files, options = self.files(needs), vars(self.options)
        try:
            if self.path is None:
                reading = read_frame(self.data, self.target, **options)
            else:
                reading = read_table(files["path"], self.target, **options)
        except InputError as error:
            raise error.under("problem") from None
        table = reading.table()
        if not len(table.columns):
            raise InputError("the table has no column to learn from, beside the votes.", key="problem")
        groups = row_groups(table) if needs.groups else None
        remarks = [*reading.report.remarks(), *group_remarks(table, groups), *leakage_remarks(table, groups)]
        truth = _truth(table, reading.clean_labels)
        if (n_clean := np.count_nonzero(truth != NO_TRUTH)) < len(truth):
            remarks.append(
                f"Only the {n_clean:,} of {len(truth):,} rows that have a clean label are scored, "
                "and count towards the share of wrong labels."
            )
        if table.trusted is not None:
            is_changed = table.trusted & (truth != NO_TRUTH) & (table.labels != truth)
            if count := np.count_nonzero(is_changed):
                remarks.append(
                    f"Trusted rows are trained on their clean label, which changes {count:,} of them."
                )
                table = table.with_labels(np.where(is_changed, truth, table.labels))
        population = Population.of(
            replace(table, groups=groups),
            truth=truth,
            row_numbers=reading.features.index.to_numpy() - 1,
            recodings=learn_recodings(table, reading.table, needs.encodings),
        )
        if self.has_test_set:
            test, notes = self._read_test_set(files.get("test_path", self.test_data), reading, table)
            population = replace(population, test=test, classes=test.classes)
            remarks += [f"In the test set: {note}" for note in notes]
        return _problem(population, "data" if self.path is None else Path(self.path).name, remarks)

    def _read_test_set(self, source: Any, reading: Reading, train: Table) -> tuple[Population, list[str]]:
        conventions = reading.conventions
        if self.options.has_raters:  # test rows need no votes, and no rater's answer may stand for the truth
            conventions = replace(conventions, target=column_name(self.options.clean_target, conventions))
        try:
            rows = read_held_out(source, train.schema, conventions, self.options, train)
        except InputError as error:
            raise InputError(
                str(error), f"problem.{'test_path' if self.test_path else 'test_data'}"
            ) from None
        test = replace(rows.table, columns=np.ascontiguousarray(rows.table.columns))
        return Population.of(test, classes=rows.classes, row_numbers=rows.positions), rows.notes

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.path is None and self.data is None:
            raise InputError("this key is required, or from Python `data` with a data frame", key="path")
        for path, data in (("path", "data"), ("test_path", "test_data")):
            if (frame := getattr(self, data)) is None:
                continue
            if getattr(self, path) is not None:
                raise InputError(f"give `{path}` or `{data}`, not both", key=data)
            if not hasattr(frame, "columns"):
                raise InputError(
                    f"got a {type(frame).__name__}. Give a data frame, or a file as `{path}`", key=data
                )
        return self

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if self.target is None and not self.options.raters:
            raise InputError("this key is required", key="target")
        if self.options.has_raters and self.options.clean_target is None:
            raise InputError(
                "a table with raters needs a column of true classes to test against. It may have gaps",
                key="clean_target",
            )
        return self


def _truth(table: Table, clean_labels: np.ndarray | None) -> np.ndarray:
    if clean_labels is None:
        return table.labels
    positions, _ = label_positions(clean_labels, (*table.schema.classes, None))
    positions[positions == len(table.schema.classes)] = NO_TRUTH
    return positions


def learn_recodings(
    plain: Table, encode: Callable[[Any], Table], encodings: Iterable[Encoding]
) -> dict[Encoding, Recoding]:
    return {encoding: Recoding(plain, encode(encoding)) for encoding in encodings if encoding is not None}


def _problem(population: Population, name: str, remarks: list[str]) -> TableProblem:
    return TableProblem(_digest(population), population, [f"{name}: {remark}" for remark in remarks])


def _digest(rows: Population) -> str:
    """Of all that a trial can depend on, but the groups: those are part of the split's identity."""
    table = replace(rows.table, groups=None)
    per_row = table.row_fields()
    digest = hashlib.sha256(repr((table.schema, rows.classes, len(table), list(per_row))).encode())
    votes = per_row.pop("votes", None)
    answers = () if votes is None else (votes.rows, votes.raters, votes.answers)
    for cells in (*table.columns, *per_row.values(), *answers, rows.truth):
        digest.update(np.ascontiguousarray(cells, dtype=np.float64).data)
    return digest.hexdigest() + (_digest(rows.test) if rows.test else "")
