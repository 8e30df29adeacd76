"""Making sense of what the functions for tables are given: a model, its rows, a decision, and outputs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from selearn.api.options import Decision
from selearn.data.reading import Reading, ReadOptions, read_frame, read_table
from selearn.data.schema import class_column
from selearn.data.table import Table
from selearn.errors import InputError, option, suggest
from selearn.models.prediction import OperatingPoint
from selearn.models.storage.model_file import ModelFile, read_model


def model_file_of(model: Any) -> ModelFile:
    """From the path of a model file or card, the result of `fit`, or a fitted estimator of selearn's."""
    if isinstance(model, str | PathLike):
        return read_model(model)
    if not hasattr(model, "_model_file"):
        raise InputError(
            f"The model is a {type(model).__name__}. Give a model file, the result of selearn.fit, "
            "or one of selearn's fitted classifiers."
        )
    return model._model_file()


def rows_for(file: ModelFile, data: Any) -> Any:
    """A path as it is. An array takes the model's column names, as does any table if those were made up."""
    if isinstance(data, str | PathLike):
        return data
    import pandas as pd

    from selearn.data.encoding import as_table, has_names

    table, names = as_table(data), file.model.schema.names
    is_named = has_names(table) and (file.feature_names or set(names) <= set(pd.DataFrame(table)))
    if is_named or table.shape[1] != len(names):
        return pd.DataFrame(table)
    return pd.DataFrame(table).set_axis(names, axis=1)


def with_target(data: Any, target: Any) -> tuple[Any, Any]:
    """The table and its class column, to which labels that come apart from it are added."""
    if not np.ndim(target):
        return data, target
    if not hasattr(data, "assign") or np.shape(target) != (len(data),):
        raise InputError("give a column's name, or one label for each row of a data frame.", "target")
    name = str(getattr(target, "name", None) or "class")
    while name in data:
        name += "_"
    return data.assign(**{name: list(target)}), name


def read_apart(
    data: Any, target: Any, options: ReadOptions, by: Sequence[str]
) -> tuple[Reading, Table | None]:
    """The table without the columns of `by`, and those columns."""
    read = read_table if isinstance(data, str | PathLike) else read_frame
    if not by:
        return read(data, target, **vars(options)), None
    from selearn.data.reading.answers import answer_columns
    from selearn.data.whole_table import open_table

    with open_table(data, target, options) as source:
        name_of = lambda column, key: source.names[source.find(column, key)]
        names = list(dict.fromkeys(name_of(column, "by") for column in by))
        dropped = [column for column in options.drop if name_of(column, "drop") not in names]
        targets = {source.names[position] for position in answer_columns(source, target, options)}
    if taken := targets.intersection(names):
        raise InputError(f"{min(taken)!r} is the target. Name another column.", "by")
    # Kept at first, as they might otherwise be left out as ids, or group the rows.
    reading = read(data, target, **vars(replace(options, keep=[*options.keep, *names], drop=dropped)))
    if len(names) == reading.features.shape[1] and not options.has_raters:
        raise InputError("no other column is left to learn from.", "by")
    for name in names:
        del reading.report.kinds[name]
        reading.report.left_out[name] = "the audit reports on it as a source of wrong labels"
    return reading.with_features(set(reading.features) - set(names)), reading.with_features(names).table()


def paths_among(*inputs: Any) -> list[Path]:
    return [Path(each) for each in inputs if isinstance(each, str | PathLike)]


def chosen_positive(decision: Decision, classes: tuple[Any, ...], own: int | None) -> int | None:
    """Of two classes: the one asked for, or else the model's `own`, which a file may lack."""
    given = [key for key, value in vars(decision).items() if value is not None]
    if len(classes) != 2:
        if given:
            raise InputError(f"{option(given[0])} needs two classes, but the target has {len(classes):,}.")
        return None
    if decision.positive is None:
        if own is None and given:
            raise InputError(
                f"This model's file does not say its positive class. Name it with {option('positive')}."
            )
        return own
    code = class_column(classes).new_code(decision.positive)
    if code not in (1, 2):
        fix = suggest(decision.positive, classes)
        raise InputError(f"there is no class {decision.positive!r}. {fix}", "positive")
    return code - 1


def chosen_point(
    decision: Decision, positive: int | None, own: OperatingPoint | None
) -> OperatingPoint | None:
    # At 1 / (1 + cost), the expected costs of a miss and of a false alarm are equal.
    threshold = decision.threshold if decision.miss_cost is None else 1 / (1 + decision.miss_cost)
    return own if threshold is None or positive is None else OperatingPoint(positive, float(threshold))


def check_outputs(outputs: Mapping[str, Path | None], inputs: list[Path]) -> None:
    """Refuse, before any work, what could not or must not be written. `outputs` is by the option's key."""
    taken: dict[Path, str] = {}
    for key, path in outputs.items():
        if path is None:
            continue
        folder = path.resolve().parent
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input file, which is never replaced. Choose another name.", key)
        if any(source.is_dir() and folder.is_relative_to(source.resolve()) for source in inputs):
            raise InputError(f"{path} lies in the folder that is read as a table. Choose another.", key)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a file'}. Name a file.", key)
        if not folder.is_dir():
            raise InputError(f"there is no folder {path.parent}.", key)
        if not os.access(folder, os.W_OK):
            raise InputError(f"you may not write to the folder {folder}.", key)
        if (other := taken.setdefault(path.resolve(), key)) != key:
            raise InputError(f"{option(other)} and {option(key)} both name {path}. Choose two names.")
