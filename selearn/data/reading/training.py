"""Reading a whole table to learn from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.data.reading.categories import read_categories
from selearn.data.reading.features import Feature, Kind, read_feature, spelling_notes
from selearn.data.reading.formats import opened
from selearn.data.reading.identifiers import is_index_name, numeric_identifier, text_identifier
from selearn.data.reading.layout import Expected
from selearn.data.reading.numbers import NumberReader
from selearn.data.reading.options import ReadOptions
from selearn.data.reading.read_report import Conventions, Reading, ReadReport, examples
from selearn.data.reading.roles import Roles, find_roles, read_groups, read_times, read_weights
from selearn.data.reading.source import Source, is_position
from selearn.data.reading.target import class_labels, paired_labels, unusable_rows
from selearn.errors import InputError
from selearn.limits import MAX_CELLS, MAX_CLASSES, MAX_TABLE_BYTES, check_limit

_DROPPED = "as asked"
_EMPTY = "no values"
_ROLE_REASONS = {
    "group": "the rows' groups",
    "weight": "the rows' weights",
    "clean_target": "the clean labels",
}


def read_training_table(path: Path, target: str | int, options: ReadOptions) -> Reading:
    if path.is_file():
        check_limit(f"Bytes in {path}", path.stat().st_size, MAX_TABLE_BYTES, "Learn from a sample of it.")
    with opened(path, options, Expected(() if is_position(target) else [str(target)])) as source:
        return read_source(source, target, options)


def _all_rows(source: Source, target: int, options: ReadOptions) -> list[pa.ChunkedArray]:
    batches: list[list[pa.Array]] = []
    rows = 0
    for batch in source.batches:
        if len(batches) == 1:  # a long file need not be read to its end for this
            found = len(read_categories(batches[0][target], options).values)
            if found > MAX_CLASSES + 2:  # of which a repeated header and a total may be none
                what = f"Classes in the first {rows:,} rows of {source.names[target]!r}"
                check_limit(what, found, MAX_CLASSES, "Is this a class column?")
        batches.append(batch)
        rows += len(batch[0])
        cells = max(rows, source.declared_rows) * len(batch)
        check_limit("Cells", cells, MAX_CELLS, "Learn from a sample of the rows.")
    if not rows:
        raise InputError("The table has column names but no rows.")
    return [pa.chunked_array(parts) for parts in zip(*batches, strict=True)]


def read_source(source: Source, target_column: str | int, options: ReadOptions) -> Reading:
    roles = find_roles(source, target_column, options)
    (target,) = roles["target"]
    for_target = _options_for(target, source, options)
    names, columns = source.names, _all_rows(source, target, for_target)
    classes = read_categories(columns[target], for_target)
    set_aside = unusable_rows(columns, names, target, classes)
    usable = np.ones(len(columns[0]), dtype=bool)
    for rows in set_aside.values():
        usable[rows] = False
    if not usable.any():
        raise InputError(f"No row has a value in {names[target]!r}.")
    labels = class_labels(classes, usable, names[target], trusted=target in roles["categorical"])
    if set_aside:
        columns = [column.filter(usable) for column in columns]

    reader = NumberReader(columns, source.separator, options)
    features, reasons = _features(source, columns, roles, reader, options)
    kept = {names[position]: feature for position, feature in features.items() if position not in reasons}
    index = pd.Index(np.flatnonzero(usable) + 1, name="row")
    identifiers = {
        names[position]: columns[position].cast(pa.string()).to_pandas().array
        for position, reason in reasons.items()
        if reason != _EMPTY
    }
    markers = sorted({marker for feature in kept.values() for marker in feature.markers})
    report = ReadReport(
        form=source.form + ("" if source.header else ", without a header"),
        rows_read=len(usable),
        kinds={name: _kind(feature) for name, feature in kept.items()},
        left_out={
            names[position]: reason
            if reason in (_DROPPED, _EMPTY, *_ROLE_REASONS.values())
            else f"{reason} (see --keep)"
            for position, reason in sorted(reasons.items())
        },
        set_aside={reason: len(rows) for reason, rows in set_aside.items()},
        notes=[
            *source.notes,
            *spelling_notes(classes, names[target]),
            *(note for feature in kept.values() for note in feature.notes),
            *([f"Read as missing: {examples(markers, 10)} (see --missing)."] if markers else []),
        ],
    )
    conventions = Conventions(
        target=names[target],
        columns=names,
        header=source.header,
        decimal=options.decimal if source.separator == "," else reader.file_mark,
        missing=None if options.missing is None else list(options.missing),
        keep_case=options.keep_case,
        units={name: feature.unit for name, feature in kept.items() if feature.unit},
        words={name: list(feature.words) for name, feature in kept.items() if feature.words},
    )
    frame = pd.DataFrame({name: feature.values for name, feature in kept.items()}, index=index, copy=False)
    reading = Reading(frame, labels, report, conventions, pd.DataFrame(identifiers, index=index))
    for position in roles["group"]:
        reading.groups, reading.group_column = read_groups(columns[position], options), names[position]
    for position in roles["weight"]:
        reading.weights = read_weights(columns[position], names[position], reader)
    for position in roles["time"]:
        reading.times = read_times(columns[position], names[position], reader, options)
    for position in roles["clean_target"]:
        reading.labels, reading.clean_labels = paired_labels(
            columns[target], columns[position], names[position], for_target
        )
    return reading


def _features(
    source: Source,
    columns: list[pa.ChunkedArray],
    roles: Roles,
    reader: NumberReader,
    options: ReadOptions,
) -> tuple[dict[int, Feature], dict[int, str]]:
    """The columns as read, and why some of them are to be left out, both by position."""
    kinds: dict[int, Kind] = dict.fromkeys(source.categorical | roles["categorical"], "categorical")
    kinds.update(dict.fromkeys(roles["numeric"], "numeric"))
    wanted = roles["keep"] | roles["numeric"] | roles["categorical"]
    features, reasons = {}, dict.fromkeys(roles["drop"], _DROPPED)
    for role, reason in _ROLE_REASONS.items():
        reasons.update(dict.fromkeys(roles[role] - roles["keep"], reason))
    for position, name in enumerate(source.names):
        if position not in roles["target"] and position not in reasons:
            own = _options_for(position, source, options)
            features[position] = read_feature(columns[position], name, kinds.get(position), reader, own)
            if position not in wanted and (reason := _why_useless(features[position], position, source)):
                reasons[position] = reason
    if not features:
        raise InputError(
            f"There is no column to learn from beside the target, in this {source.form}."
            + (" If that is not what the file is, pass --separator." if len(source.names) == 1 else "")
        )
    if all(position in reasons for position in features):
        del reasons[max(features, key=lambda position: (reasons[position] != _EMPTY, position))]
    return features, reasons


def _options_for(position: int, source: Source, options: ReadOptions) -> ReadOptions:
    if source.declares_values and position in source.categorical:
        return replace(options, keep_case=True, missing=["?"] if options.missing is None else options.missing)
    return options


def _why_useless(feature: Feature, position: int, source: Source) -> str | None:
    name, values = source.names[position], feature.values
    present = len(values) - int(pd.isna(values).sum())
    if not present:
        return _EMPTY
    if position in source.index or is_index_name(name):
        return "row numbers or row names"
    if isinstance(values, np.ndarray):
        return numeric_identifier(values, name, position == 0, source.header)
    return text_identifier(len(values.categories), present, name, position == 0)


def _kind(feature: Feature) -> Kind:
    return "numeric" if isinstance(feature.values, np.ndarray) else "categorical"
