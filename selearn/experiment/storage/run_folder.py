"""A finished run, and reading it from its folder."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selearn.errors import InputError
from selearn.experiment.columns import FACT_COLUMNS, cell_text, value_text
from selearn.experiment.config.schema import Config, make_config
from selearn.experiment.storage import migration
from selearn.stages.given import GIVEN

FORMAT_VERSION = 3
INFO_FILE, TRIALS_FILE, TIMES_FILE = "run.json", "trials.csv", "times.csv"
# What varies between runs of one config is kept apart, so that run.json can be committed with the tables.
ENVIRONMENT_FILE = "environment.json"
ENVIRONMENT_KEYS = ("code", "versions", "machine", "timings", "origins", "kept")
TOLD_MARK = "†"
MORE_SEEDS_FOLDER = "more_seeds"
BIAS_VARIANCE_FILE, OUTPUTS_FILE = "bias_variance.csv", "outputs.csv"
PREDICTIONS_FILE, CHANGED_LABELS_FILE = "predictions.parquet", "changed_labels.parquet"
_FOLDER_OF_PART = re.compile(r"^(/|[A-Za-z]:\\)(.*[/\\])?(?=[^/\\]+\.py:[\w.]+$)")


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    name: str
    folder: Path
    config: Config
    axes: list[str]  # column names, the slowest to change first
    learners: list[str]  # the majority guess included
    trials: pd.DataFrame
    info: dict[str, Any]  # run.json and environment.json
    bias_variance: pd.DataFrame | None = None
    caveats: Mapping[str, str] = field(default_factory=dict)  # by measure, what to say with its verdicts

    @property
    def majority(self) -> str:
        return self.config.majority

    @property
    def levels(self) -> dict[str, list[Any]]:
        """Each axis's values in the config's order: None, booleans, numbers and text."""
        return self.info["axes"]

    @property
    def dataset_axis(self) -> str | None:
        """The column that tells data sets apart, if several were swept."""
        return self.info.get("dataset_axis")

    @property
    def units(self) -> list[str]:
        """What statistics are taken over (see `Split.unit`). Each stands for an equal stretch of points."""
        return self.info.get("units", ["seeds"])

    @property
    def told(self) -> dict[str, list[str]]:
        """For each learner that was told something about the noise, or whose filter was, what that is."""
        return self.info.get("told", {})

    def marked(
        self, learners: Iterable[str], renamed: Mapping[str, str] | None = None
    ) -> tuple[list[str], str]:
        """The names, with a mark on those that were told something, and the footnote, or ""."""
        names, shown = list(learners), renamed or {}
        told = [
            f"{shown.get(name, name)} ({', '.join(GIVEN[each] for each in self.told[name])})"
            for name in dict.fromkeys(names)
            if name in self.told
        ]
        footnote = f"{TOLD_MARK} Told more than the noisy labels: {'; '.join(told)}." if told else ""
        return [shown.get(name, name) + TOLD_MARK * (name in self.told) for name in names], footnote

    @property
    def n_points(self) -> int:
        return prod(self._axis_sizes)

    def positions_of(self, points: np.ndarray) -> np.ndarray:
        """Point x axis positions in `levels`, for points that are numbered in the order of the results."""
        return points[:, None] // self._strides % np.array(self._axis_sizes, dtype=np.int64)

    def numbers_of(self, positions: np.ndarray) -> np.ndarray:
        """The reverse of `positions_of`."""
        return positions @ self._strides

    @cached_property
    def failed_trials(self) -> np.ndarray:
        """Point x learner: how many trials failed, and so have no row in `trials`."""
        counts = np.zeros((self.n_points, len(self.learners)), dtype=np.int64)
        for failure in self.info.get("failures", []):
            positions = [self.levels[axis].index(failure["point"][axis]) for axis in self.axes]
            point = self.numbers_of(np.array(positions, dtype=np.int64))
            counts[point, self.learners.index(failure["learner"])] = failure["trials"]
        return counts

    @cached_property
    def first_points(self) -> np.ndarray:
        """Point x learner: the first point at which the learner has these very trials."""
        points = np.arange(self.n_points)
        firsts = [self.info.get("same_trials", {}).get(name, points) for name in self.learners]
        return np.array(firsts, dtype=np.int64).reshape(len(self.learners), self.n_points).T

    @property
    def _axis_sizes(self) -> list[int]:
        return [len(self.levels[axis]) for axis in self.axes]

    @cached_property
    def _strides(self) -> np.ndarray:
        sizes = self._axis_sizes
        return np.array([prod(sizes[at + 1 :]) for at in range(len(sizes))], dtype=np.int64)

    def shown(self, axis: str, value: Any) -> str:
        """One of an axis's values, as tables and figures label it."""
        if value is None and axis == "train_size":
            return "all"
        return self._short_names.get(value, value) if isinstance(value, str) else value_text(value)

    @cached_property
    def _short_names(self) -> dict[str, str]:
        """Each `/folder/file.py:name` without its folder, unless only that tells two apart."""
        texts = {value for values in self.levels.values() for value in values if isinstance(value, str)}
        short = {text: _FOLDER_OF_PART.sub("", text) for text in texts}
        uses = Counter(short.values())
        return {text: name for text, name in short.items() if uses[name] == 1}

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {len(self.trials):,} trials in {self.folder}>"


def level_column(levels: Sequence[Any], positions: np.ndarray) -> pd.Series:
    """`levels[positions]`, numeric if every level is, and otherwise the very objects, so None stays None."""
    types = set(map(type, levels))
    values = np.array(levels, dtype=None if types <= {int, float} or types == {bool} else object)
    return pd.Series(values[positions], dtype=values.dtype, copy=False)


def find_runs(directory: Path | str) -> list[Path]:
    """`directory` if it is a run, or else the runs in it."""
    directory = Path(directory)
    if (directory / INFO_FILE).is_file():
        return [directory]
    if not directory.is_dir():
        raise InputError(f"{directory}: there is no such folder.")
    if folders := sorted(path.parent for path in directory.glob(f"*/{INFO_FILE}")):
        return folders
    raise InputError(
        f"{directory} holds no finished run. Make one with `selearn run CONFIG --out {directory}`."
    )


def read_info(folder: Path) -> dict[str, Any]:
    """run.json, with the keys of the current format whatever its `format_version`."""
    path = folder / INFO_FILE
    try:
        info = json.loads(path.read_bytes())
        version = info["format_version"]
        if version == FORMAT_VERSION:
            return info | _environment(folder)
        if version in migration.EARLIER_FORMATS:
            return migration.current_info(info)
    except FileNotFoundError:
        raise InputError(f"{folder} is no finished run: it has no {INFO_FILE}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is damaged, or was not written by selearn. Move it away to run here."
        ) from None
    raise InputError(f"{path} has format version {version}; this selearn reads up to {FORMAT_VERSION}.")


def _environment(folder: Path) -> dict[str, Any]:
    """No result depends on it, and a clone may lack it."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        environment = json.loads((folder / ENVIRONMENT_FILE).read_bytes())
        return {key: environment[key] for key in ENVIRONMENT_KEYS if key in environment}
    return {}


def load_run(folder: Path | str) -> Run:
    folder = Path(folder)
    info = read_info(folder)
    command = f"`selearn run {info.get('source') or 'CONFIG'} --out {folder.parent}`"
    if not (folder / TRIALS_FILE).is_file():
        raise InputError(f"{folder} has no {TRIALS_FILE}, which git does not keep. Write it with {command}.")
    try:
        config = make_config(info["config"])
        info = migration.with_same_trials(info, config)
        levels = info["axes"] | {"learner": list(config.all_learners)}
        types = {"seed": "int64", "fold": "int64"} | {each["name"]: "float64" for each in info["metrics"]}
        types |= FACT_COLUMNS
        trials = migration.with_current_columns(info, _read_rows(folder / TRIALS_FILE, levels, types))
        _check_columns(TRIALS_FILE, trials, types)
        if len(trials) != info["trials"]:
            raise ValueError(f"{TRIALS_FILE} has {len(trials):,} rows in place of {info['trials']:,}")
        parts = _read_rows(folder / BIAS_VARIANCE_FILE, levels, {}) if config.bias_variance else None
        name = folder.resolve().name  # not the one in run.json, which a copy shares
        caveats = migration.caveats_of(info)
        run = Run(name, folder, config, list(info["axes"]), levels["learner"], trials, info, parts, caveats)
        _ = run.failed_trials, run.first_points  # read here, where damage gets its message
        return run
    except (ValueError, KeyError, TypeError, AttributeError, FileNotFoundError) as error:
        raise InputError(f"{folder} is damaged: {error}. Move that file away, and run {command}.") from None


def with_levels(frame: pd.DataFrame, levels: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """Put the levels themselves in place of their positions."""
    columns = {name: level_column(values, frame[name].to_numpy()) for name, values in levels.items()}
    return pd.DataFrame({name: columns.get(name, frame[name]) for name in frame}, copy=False)


def _read_rows(path: Path, levels: Mapping[str, Sequence[Any]], types: Mapping[str, str]) -> pd.DataFrame:
    import pyarrow as pa  # pandas would read some levels as numbers, and may round floats
    from pyarrow import csv

    texts = {cell_text(column): pa.dictionary(pa.int32(), pa.string()) for column in levels}
    converting = csv.ConvertOptions(
        column_types=texts | {cell_text(name): kind for name, kind in types.items()}
    )
    table = csv.read_csv(path, None, csv.ParseOptions(newlines_in_values=True), converting)
    frame = table.to_pandas().rename(columns={cell_text(column): column for column in (*levels, *types)})
    _check_columns(path.name, frame, levels)
    for column, values in levels.items():
        found = frame[column].cat
        positions = pd.Index([cell_text(value) for value in values]).get_indexer(found.categories)
        if (positions < 0).any():
            raise ValueError(f"{path.name} has a value of {column!r} that the config does not")
        frame[column] = positions[found.codes]
    return with_levels(frame, levels)


def _check_columns(file: str, frame: pd.DataFrame, columns: Iterable[str]) -> None:
    if absent := [column for column in columns if column not in frame]:
        raise ValueError(f"{file} has no column {absent[0]!r}")
