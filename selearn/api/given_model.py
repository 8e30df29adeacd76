"""The model that a user hands to `predict` or `evaluate`, and the table that goes with it."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from selearn.errors import InputError
from selearn.models.storage.model_file import ModelFile, read_model

FilePath = str | PathLike[str]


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
        raise InputError("`target`: give a column's name, or one label for each row of a data frame.")
    name = str(getattr(target, "name", None) or "class")
    while name in data:
        name += "_"
    return data.assign(**{name: list(target)}), name


def paths_among(*inputs: Any) -> list[Path]:
    return [Path(each) for each in inputs if isinstance(each, str | PathLike)]
