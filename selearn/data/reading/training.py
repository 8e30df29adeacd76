"""Reading a whole table to learn from.

Each row is kept or counted as set aside. Each column is the target, a feature, or left out with a reason.
Rows are set aside first, so that they have no say in what kind a column is.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.read_options import ReadOptions
from selearn.data.reading.answers import NAMES_ITEMS, Answers, answer_columns, expected_columns, read_answers
from selearn.data.reading.features import (
    Feature,
    Kind,
    read_categories,
    read_feature,
    read_ordered,
    spelling_notes,
)
from selearn.data.reading.formats import opened
from selearn.data.reading.identifiers import (
    group_rank,
    id_subject,
    is_index_name,
    numeric_identifier,
    text_identifier,
)
from selearn.data.reading.results import Conventions, Reading, ReadReport, error_notes
from selearn.data.reading.roles import (
    GROUPS_THE_ROWS,
    READ_FIELDS,
    ColumnToRead,
    Roles,
    class_labels,
    find_roles,
    paired_labels,
    unusable_rows,
)
from selearn.data.reading.source import Source
from selearn.data.schema import Column
from selearn.data.text import counted, examples
from selearn.data.values.numbers import NumberReader
from selearn.data.values.stored import as_text
from selearn.data.votes import Votes
from selearn.data.weights import check_weights
from selearn.errors import InputError, option
from selearn.limits import MAX_CELLS, MAX_CLASSES, MAX_TABLE_BYTES, check_limit

_DROPPED = "as asked"
_EMPTY = "no values"
_DROPPED_GROUPS = f"{_DROPPED}, but {GROUPS_THE_ROWS}"
# By option: why the column that it names is no feature.
_ROLE_REASONS = {field.option: field.left_out for field in READ_FIELDS if field.left_out} | {
    "clean_target": "the clean labels"
}


def read_training_table(path: Path, target: str | int | None, options: ReadOptions) -> Reading:
    if path.is_file():
        check_limit(f"Bytes in {path}", path.stat().st_size, MAX_TABLE_BYTES, "Learn from a sample of it.")
    with opened(path, options, expected_columns(target, options)) as source:
        return read_source(source, target, options)


def _all_rows(source: Source, target: int, options: ReadOptions) -> list[pa.ChunkedArray]:
    batches: list[list[pa.Array]] = []
    rows = n_bytes = 0
    for batch in source.batches:
        if len(batches) == 1:  # a long file need not be read to its end for this
            found = len(read_categories(batches[0][target], options).values)
            if found > MAX_CLASSES + 2:  # of which a repeated header and a total may be none
                what = f"Classes in the first {rows:,} rows of {source.names[target]!r}"
                check_limit(what, found, MAX_CLASSES, "Is this a class column?")
        batches.append(batch)
        rows += len(batch[0])
        if source.is_compressed:
            n_bytes += sum(cells.nbytes for cells in batch)
            check_limit("Bytes unpacked", n_bytes, MAX_TABLE_BYTES, "Learn from a sample of the rows.")
        cells = max(rows, source.declared_rows) * len(batch)
        check_limit("Cells", cells, MAX_CELLS, "Learn from a sample of the rows.")
    if not rows:
        raise InputError("The table has column names but no rows.")
    return [pa.chunked_array(parts) for parts in zip(*batches, strict=True)]


class _Rows(NamedTuple):
    """The rows to learn from, and their classes."""

    columns: list[pa.ChunkedArray]
    usable: np.ndarray  # of all rows, whether each is one of these
    set_aside: dict[str, np.ndarray]
    labels: np.ndarray
    clean_labels: np.ndarray | None
    notes: list[str]
    answers: Answers | None = None  # of several raters
    votes: Votes | None = None


def _labelled_rows(source: Source, roles: Roles, options: ReadOptions) -> _Rows:
    (target,) = roles["target"]
    for_target, name = _options_for(target, source, options), source.names[target]
    columns = _all_rows(source, target, for_target)
    source.check_computed(roles["target"], range(len(columns[0]) - 1))  # the last row may hold totals
    classes = read_categories(columns[target], for_target)
    set_aside = unusable_rows(columns, source, target, classes)
    columns, usable = _without(columns, set_aside)
    if not usable.any():
        raise InputError(f"No row has a value in {name!r}.")
    labels, clean = class_labels(classes, usable, name, are_classes=target in roles["categorical"]), None
    for position in roles["clean_target"]:
        labels, clean = paired_labels(columns[target], columns[position], source.names[position], for_target)
    return _Rows(columns, usable, set_aside, labels, clean, spelling_notes(classes, name))


def _rated_rows(source: Source, targets: list[int], roles: Roles, options: ReadOptions) -> _Rows:
    """A row without an answer is kept. The labels are the plurality's."""
    for_target = _options_for(targets[0], source, options)
    answers = read_answers(source, targets, for_target)
    for key in ("keep", "clean_target", *(field.option for field in READ_FIELDS)):
        for position in roles[key] & answers.left_out.keys():
            if (why := answers.left_out[position]) != NAMES_ITEMS or key == "keep":
                raise InputError(f"{option(key)}: {source.names[position]!r} cannot be used, as {why}.")
    columns, usable = _without(answers.columns, answers.stray_rows)
    name = ", ".join(source.names[position] for position in targets[:3]) + ", ..." * (len(targets) > 3)
    classes, clean = read_categories(answers.texts, for_target), None
    labels = class_labels(
        classes, classes.codes >= 0, name, are_classes=roles["target"] <= roles["categorical"]
    )
    for position in roles["clean_target"]:
        labels, clean = paired_labels(answers.texts, columns[position], source.names[position], for_target)
    votes = answers.votes(labels)[usable]
    row_names = np.flatnonzero(usable) + 1
    if options.item is not None:
        row_names = as_text(columns[source.find(options.item, "item")]).to_numpy()
    notes = [*answers.notes, *spelling_notes(classes, name), *votes.oddities(row_names)]
    if n_unrated := int(np.sum(votes.per_row == 0)):
        notes.append(f"There is no answer for {counted(n_unrated, 'row')}, which only the columns can judge.")
    plurality = np.array(votes.classes, labels.dtype)[votes.plurality()]
    return _Rows(columns, usable, answers.stray_rows, plurality, clean, notes, answers, votes)


def _without(
    columns: list[pa.ChunkedArray], set_aside: dict[str, np.ndarray]
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns without those rows, and whether each row is kept."""
    usable = np.ones(len(columns[0]), dtype=bool)
    for rows in set_aside.values():
        usable[rows] = False
    return [column.filter(usable) for column in columns] if set_aside else columns, usable


def read_source(source: Source, target: str | int | None, options: ReadOptions) -> Reading:
    targets, names = answer_columns(source, target, options), source.names
    roles = find_roles(source, targets, options)
    rows = (
        _rated_rows(source, targets, roles, options)
        if options.has_raters
        else _labelled_rows(source, roles, options)
    )
    columns, usable = rows.columns, rows.usable
    of_answers = {} if rows.answers is None else rows.answers.left_out
    roles["target"] |= of_answers.keys()  # so that they neither become features nor group the rows

    used = set(range(len(names))) - roles["drop"]
    source.check_computed(sorted(used), set(np.flatnonzero(usable).tolist()) if source.uncomputed else ())

    reader = NumberReader(columns, source.separator, options.decimal, options.missing)
    features, reasons, group = _features(source, columns, roles, reader, options)
    kept = {names[position]: feature for position, feature in features.items() if position not in reasons}
    index = pd.Index(np.flatnonzero(usable) + 1, name="row")
    identifiers = {
        names[position]: as_text(columns[position]).to_pandas().array
        for position, reason in reasons.items()
        if reason != _EMPTY
    }
    n_lines = len(usable) if rows.answers is None else rows.answers.n_lines
    report = _report(source, kept, reasons, rows.set_aside, n_lines, rows.notes)
    report.left_out |= {names[position]: reason for position, reason in sorted(of_answers.items())}
    report.notes += error_notes({names[position]: feature.markers for position, feature in features.items()})
    decimal = options.decimal if source.separator == "," else reader.file_mark
    conventions = Conventions(
        target=None if options.raters else names[targets[0]],
        columns=names,
        header=source.header,
        decimal=decimal,
        missing=None if options.missing is None else list(options.missing),
        keep_case=options.keep_case,
    )
    narrow = {names[position] for position in source.float32}
    reading = Reading(
        pd.DataFrame({name: feature.values for name, feature in kept.items()}, index=index, copy=False),
        rows.labels,
        report,
        conventions,
        pd.DataFrame(identifiers, index=index),
        [(_in_file(own.column, conventions, name in narrow), own.cells) for name, own in kept.items()],
        {} if rows.votes is None else {"votes": rows.votes},
        rows.clean_labels,
    )
    if group is not None:
        roles["group"], reading.group_column = {group}, names[group]
    if source.weights and not roles["weight"]:
        declared = [source.weights.get(row, 1.0) for row in np.flatnonzero(usable).tolist()]
        reading.row_fields["weights"] = check_weights(declared, "The weights in braces")
        report.notes.append(
            f"The file gives a weight to {counted(len(source.weights), 'row')}; any other has 1."
        )
    for field in READ_FIELDS:
        for position in roles[field.option]:
            column = ColumnToRead(columns[position], names[position], reader, options)
            reading.row_fields[field.field] = field.read(column)
    return reading


def _report(
    source: Source,
    kept: dict[str, Feature],
    reasons: dict[int, str],
    set_aside: dict[str, np.ndarray],
    rows_read: int,
    target_notes: list[str],
) -> ReadReport:
    markers = sorted({marker for feature in kept.values() for marker in feature.markers})
    final = (_DROPPED, _DROPPED_GROUPS, _EMPTY, *_ROLE_REASONS.values())
    return ReadReport(
        form=source.form + ("" if source.header else ", without a header"),
        rows_read=rows_read,
        kinds={name: feature.kind for name, feature in kept.items()},
        left_out={
            source.names[position]: reason if reason in final else f"{reason} (see {option('keep')})"
            for position, reason in sorted(reasons.items())
        },
        set_aside={reason: len(rows) for reason, rows in set_aside.items()},
        notes=[
            *source.notes,
            *target_notes,
            *(note for feature in kept.values() for note in feature.notes),
            *([f"Read as missing: {examples(markers, 10)} (see {option('missing')})."] if markers else []),
        ],
    )


def _in_file(column: Column, conventions: Conventions, is_float32: bool) -> Column:
    """The column with what only the whole file tells of it."""
    shared = conventions.notation()
    notation = replace(
        column.notation,
        is_lenient=True,
        keep_case=shared.keep_case,
        missing=shared.missing,
        decimal=shared.decimal if column.kind == "number" else None,
    )
    return replace(column, float32=is_float32, notation=notation)


def _features(
    source: Source, columns: list[pa.ChunkedArray], roles: Roles, reader: NumberReader, options: ReadOptions
) -> tuple[dict[int, Feature], dict[int, str], int | None]:
    """By position: the columns as read, why some are to be left out, and the one that groups the rows."""
    kinds: dict[int, Kind] = dict.fromkeys(source.categorical | roles["categorical"], "categorical")
    kinds.update(dict.fromkeys(roles["numeric"], "numeric"))
    typed = roles["numeric"] | roles["categorical"]
    features, reasons, group_ranks = {}, dict.fromkeys(roles["drop"], _DROPPED), {}
    for role, reason in _ROLE_REASONS.items():
        reasons.update(dict.fromkeys(roles[role] - roles["keep"], reason))
    for position, name in enumerate(source.names):
        if position in roles["target"]:
            continue
        cells, is_wanted = columns[position], position in roles["keep"] or position in typed
        if position not in reasons and source.levels.get(position) and position not in typed:
            features[position] = read_ordered(cells, name, source.levels[position])
        elif position not in reasons:
            own = _options_for(position, source, options)
            features[position] = read_feature(cells, name, kinds.get(position), reader, own)
        # Dropping an id does not make its rows independent, so it may still group them.
        if not is_wanted and (rank := _group_rank(name, cells, features.get(position))):
            group_ranks[position] = rank
        if position in reasons:
            continue
        if position in group_ranks:
            reasons[position] = "ids that recur"
        elif not is_wanted and (why := _why_useless(features[position], position, source)):
            reasons[position] = why
    if not features and not options.has_raters:  # votes can be combined without columns
        raise InputError(
            f"There is no column to learn from beside the target, in this {source.form}."
            + (
                f" If that is not what the file is, pass {option('separator')}."
                if len(source.names) == 1
                else ""
            )
        )
    if all(position in reasons for position in features) and not options.has_raters:
        last = max(features, key=lambda position: (reasons[position] != _EMPTY, position))
        note = f"{source.names[last]!r} is kept, as no other feature is left, but it has {reasons.pop(last)}."
        features[last] = features[last]._replace(notes=[*features[last].notes, note])
        group_ranks.pop(last, None)
    found = None if roles["group"] else max(group_ranks, key=group_ranks.__getitem__, default=None)
    if found is not None:
        reasons[found] = _DROPPED_GROUPS if found in roles["drop"] else f"an id, so {GROUPS_THE_ROWS}"
    return features, reasons, min(roles["group"], default=found)


def _group_rank(name: str, cells: pa.ChunkedArray, feature: Feature | None) -> tuple[bool, int] | None:
    if id_subject(name) is None:
        return None
    if feature is None:  # left out unread
        present = (
            cells.filter(pc.not_equal(cells, "")) if pa.types.is_string(cells.type) else cells.drop_null()
        )
        return group_rank(name, pc.count_distinct(present).as_py(), len(present), is_text=False)
    if feature.kind == "categorical":
        return group_rank(name, len(feature.values.categories), int(np.sum(feature.values.codes >= 0)))
    if feature.kind != "numeric" or np.any(feature.values > np.floor(feature.values)):  # a measure
        return None
    steps = np.diff(np.sort(feature.values))  # NaN beside a gap
    return group_rank(name, 1 + int(np.sum(steps > 0)), 1 + int(np.sum(steps >= 0)), is_text=False)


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
    if feature.kind == "numeric":
        return numeric_identifier(values, name, position == 0, source.header)
    if feature.kind == "categorical":
        return text_identifier(len(values.categories), present, name, position == 0)
    return None
