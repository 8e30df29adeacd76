"""One round of an audit in files: read a table and its review file, say what is known, and add a batch."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selearn.api.arguments import check_outputs, paths_among, read_apart, with_target
from selearn.api.audit import Audit
from selearn.api.options import AuditOptions, BatchOptions, VerdictOptions
from selearn.data.files import Output
from selearn.data.groups import group_remarks, row_groups
from selearn.data.leakage import leakage_remarks
from selearn.data.reading import Reading
from selearn.data.review_file import (
    BATCH,
    KEY,
    LABEL,
    REASONS,
    ROW,
    SUGGESTION,
    VERDICT,
    ReviewFile,
    read_review,
    value_heading,
)
from selearn.data.review_keys import Key, Plan, key_text
from selearn.data.table import Table
from selearn.data.verdicts import VerdictReader
from selearn.data.whole_table import SUFFIXES, TableDigest, WholeTable, read_whole_table
from selearn.errors import InputError, option
from selearn.learners.fitting import plain_value
from selearn.options import FilePath, takes
from selearn.report.tables.audit_summary import Findings
from selearn.report.tables.text_table import wrapped

CHECKED = "checked"  # the column of a corrected table that marks the rows with verdicts
VOTES = "raters' votes"  # the column of a review file that shows them
_MOST_SHOWN_COLUMNS = 1_000


@dataclass(frozen=True, repr=False)
class Round:
    """What `audit` returns. It prints as the command does."""

    audit: Audit  # on the index of the rows' numbers, from 1
    findings: Findings
    review: Path | None  # None if raters' votes were only combined
    n_added: int  # rows
    earlier_review: Path | None  # a copy of the review file from before they were added

    @property
    def advice(self) -> list[str]:
        if self.review is None:
            return [f"To check the most doubtful rows, name a file for the verdicts with {option('review')}."]
        findings, batch, lines = self.findings, self.findings.next_batch, []
        is_waiting = batch is not None and batch.number is not None
        if self.n_added:
            kept = f" The file as it was is kept as {self.earlier_review}." if self.earlier_review else ""
            lines.append(f"The batch was added to {self.review}.{kept}")
        elif is_waiting:
            lines.append("That batch has no answer yet, so no rows were added.")
        if findings.n_volunteered and findings.remaining is None and not is_waiting:
            lines.append(f"If the checked rows were drawn at random, pass {option('random_sample', True)}.")
        if is_waiting or findings.n_open > findings.n_unsure:
            lines.append(
                f"Next, fill in each empty `{VERDICT}` of {self.review} with the row's true class, or with "
                '"unsure". Save the file, and run this again.'
            )
        elif batch is not None:
            lines.append(f"To go on, run this again with {option('rows', batch.n_rows)}.")
        if findings.n_checked:
            lines.append(
                f"When more checking is not worth its finds, {option('corrected')} writes the table with the "
                f"verdicts, and `fit` with {option('review')} learns the true classes."
            )
        return lines

    def __repr__(self) -> str:
        return "\n".join([repr(self.findings), *map(wrapped, self.advice)])


@takes(AuditOptions)
def audit(data: Any, target: Any = None, review: FilePath | None = None, *, options: AuditOptions) -> Round:
    """Read the verdicts in a review file, say what they show, and add the next rows to it. See docs/audit.md.

    `data` is a file or a data frame. `target` is the class column; or, beside a data frame, the labels.
    Several raters' votes can be combined without a review file.
    """
    if review is None and not options.reading.has_raters:
        raise InputError("name the .xlsx or .csv file that holds the audit, or is to hold it.", "review")
    review, n_rows = (None, 0) if review is None else (Path(review), options.batch.rows)
    corrected, report = _outputs(data, review, options)
    file = read_review(review) if review and n_rows else existing_review(review)
    if n_rows:
        file.check_extensible()
    data, target = with_target(data, target)
    plan = _plan(file.plan, options.batch)
    reading, sources = read_apart(data, target, options.reading, plan.by)
    plan = plan._replace(by=() if sources is None else tuple(sources.schema.names))
    whole = read_whole_table(data, target, options.reading)
    file.check_table(digests := whole.digests())
    table = reading.table()
    groups = row_groups(table)
    reading.report.notes += [*group_remarks(table, groups), *leakage_remarks(table, groups)]
    if options.on_read is not None:
        options.on_read(reading)

    state = resumed(file, plan, reading, table, options.verdicts, options.jobs, sources)
    n_batches, n_added, earlier = state.checks.n_batches, 0, None
    batch = state.next_batch(n_rows) if n_rows else None
    findings = state.findings()
    if batch is not None and state.checks.n_batches > n_batches:
        plan = plan._replace(new_classes=tuple(map(str, findings.new_classes)))
        cells = _cells(state, file, whole, batch, _keys(state, digests, plan))
        n_added, earlier = len(batch), file.extend(cells, state.table.schema.classes)
    if corrected:
        with corrected.open() as stream:
            with_classes = _corrected if table.votes is None else _with_combined_classes
            with_classes(state, whole).write(stream, corrected.path.suffix.lower())
    if report:
        from selearn.report.pages.audit_page import render_audit_page

        report.write(render_audit_page(data, reading, findings).encode())
    return Round(state, findings, review, n_added, earlier)


def existing_review(path: FilePath | None) -> ReviewFile:
    """Without a path, an audit that has not begun."""
    if path is None:
        return ReviewFile(Path())
    if not (file := read_review(Path(path))).contents:
        raise InputError(f"there is no review file {path}. An audit of 1 row or more starts one.", "review")
    return file


def resumed(
    file: ReviewFile,
    plan: Plan,
    reading: Reading,
    table: Table,
    options: VerdictOptions,
    jobs: int | None,
    sources: Table | None = None,
) -> Audit:
    """The audit that a review file holds, on the index of the rows' numbers."""
    index, values = reading.features.index, {"random_state": plan.seed, "n_jobs": jobs or -1}
    new_classes = [*plan.new_classes, *_listed(options.new_classes)]
    state = Audit.of_table(table, index, plan.sample_share, values, new_classes, sources)
    keys, verdicts = file.keys, file.verdicts
    try:
        _check_labels(state, file)
        listed, checks = index.get_indexer(list(keys)), state.checks
        checks.batch[listed] = [key.batch for key in keys.values()]
        checks.stands_for[listed] = [key.stands_for for key in keys.values()]
        state.stood_for[listed] = [key.stood_for for key in keys.values()]
        state.record({row: verdicts[row] for row in keys})
        checks.volunteered_after[listed] = [key.volunteered_after for key in keys.values()]
        state.record(
            {row: text for row, text in verdicts.items() if row not in keys},
            random_sample=options.random_sample,
        )
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from None
    return state


def _check_labels(state: Audit, file: ReviewFile) -> None:
    """Another class in the column of labels is a verdict in the wrong place, or the sign of a torn sort."""
    positions = state.index.get_indexer([entry.row for entry in file.entries])
    reader = VerdictReader(state.table.schema.classes)
    classes = {text: reader.known_class(text) for text in {entry.label for entry in file.entries}}
    for entry, position in zip(file.entries, positions, strict=True):
        if position < 0:
            raise InputError(
                f"The table has no row {entry.row} with a label. Rows count from 1, below the header."
            )
        label = state.table.schema.classes[state.table.labels[position]]
        # The class that combines a row's votes may change with the seed or the columns.
        if classes[entry.label] not in (None, label) and state.table.votes is None:
            raise InputError(
                f"Row {entry.row} has the `{LABEL}` {entry.label!r} here, but {label!r} in the table. The "
                f"true class belongs in `{VERDICT}`. If only some columns were sorted, undo that."
            )


def _outputs(data: Any, review: Path | None, options: AuditOptions) -> tuple[Output | None, Output | None]:
    """The corrected table and the report, which are checked before the work starts."""
    corrected, report = (None if path is None else Path(path) for path in (options.corrected, options.report))
    check_outputs({"review": review, "corrected": corrected, "report": report}, paths_among(data))
    table = Output(corrected, "corrected table", options.overwrite) if corrected else None
    page = Output(report, "report of an audit", options.overwrite) if report else None
    if table and table.path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{table.path} must end in one of {', '.join(SUFFIXES)}.", "corrected")
    if page and page.path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"it is a web page, so {page.path} must end in .html.", "report")
    for output in filter(None, (table, page)):
        output.check()
    return table, page


def _plan(earlier: Plan, options: BatchOptions) -> Plan:
    share = options.sample_share
    return earlier._replace(
        seed=earlier.seed if options.seed is None else int(options.seed),
        sample_share=earlier.sample_share if share is None else plain_value(share),
        by=tuple(_listed(options.by)) or earlier.by,
    )


def _listed(given: Any) -> list[str]:
    return [str(given)] if isinstance(given, str | int) else list(map(str, given))


def _keys(state: Audit, digests: np.ndarray, plan: Plan) -> dict[int, str]:
    """By row, for those that were asked about or have a verdict."""
    checks = state.checks
    listed = np.flatnonzero((checks.batch > 0) | state.verdicts.notna().to_numpy())
    rows = state.index[listed].to_numpy()
    edition = zlib.crc32(np.append(rows, checks.batch[listed]).astype("<i8").tobytes())
    own = [
        each[listed] for each in (checks.batch, checks.volunteered_after, checks.stands_for, state.stood_for)
    ]
    lines = zip(*(each.tolist() for each in (rows, np.roll(rows, -1), digests[rows - 1], *own)), strict=True)
    table = TableDigest.of(digests)
    return {line[0]: key_text(Key._make([*line, edition, table, plan])) for line in lines}


def _cells(
    state: Audit, file: ReviewFile, whole: WholeTable, batch: pd.DataFrame, keys: dict[int, str]
) -> dict[int, dict[str, Any]]:
    """By row and column, what the review file gets. Rows that someone added get their values too."""
    known = file.keys
    added = [row for row in keys if row not in known and row not in batch.index]
    rows = np.array([*batch.index, *added], int)
    positions, classes = state.index.get_indexer(rows), state.table.schema.classes
    shown = [column for column in range(len(whole.names)) if column not in whole.targets][
        :_MOST_SHOWN_COLUMNS
    ]
    votes = {} if state.table.votes is None else {VOTES: state.table.votes[positions].texts()}
    columns = {
        ROW: rows.tolist(),
        LABEL: [classes[label] for label in state.table.labels[positions]],
        SUGGESTION: batch["prediction"].tolist() + [""] * len(added),
        VERDICT: [""] * len(rows),
        REASONS: state.reasons(batch).tolist() + [""] * len(added),
        **votes,
        **{value_heading(whole.names[column]): whole.texts(column, rows - 1) for column in shown},
        BATCH: [number or "" for number in state.checks.batch[positions].tolist()],
        KEY: [keys[row] for row in rows.tolist()],
    }
    lines = {line[0]: dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)}
    return {row: {KEY: keys.get(row, "")} for row in known} | lines


def _corrected(state: Audit, whole: WholeTable) -> WholeTable:
    """A verdict is spelt as the table spells its class, and a label that was right is left as it is."""
    positions, verdicts = state.index.to_numpy() - 1, state.verdicts
    classes, labels = state.table.schema.classes, state.table.labels
    used, firsts = np.unique(labels, return_index=True)
    spellings = dict(
        zip((classes[at] for at in used), whole.texts(whole.target, positions[firsts]), strict=True)
    )
    is_checked = verdicts.notna().to_numpy()
    is_wrong = is_checked & (verdicts.to_numpy() != np.array(classes, object)[labels])
    texts = [spellings.get(verdict) or whole.spelling(verdict) for verdict in verdicts[is_wrong]]
    marks = np.full(len(whole), "no", object)
    marks[positions[is_checked]] = "yes"
    return whole.relabelled(positions[is_wrong], texts).with_column(CHECKED, pa.array(marks, pa.string()))


def _with_combined_classes(state: Audit, whole: WholeTable) -> WholeTable:
    """The raters' answers stay as they are, and each row gets its class and the doubt in it."""
    rows = state.combined
    columns = {
        LABEL: rows["label"].map(whole.spelling),
        "doubt": rows["doubt"].astype(float).round(4),
        CHECKED: state.verdicts.notna().map({True: "yes", False: "no"}),
    }
    for name, values in columns.items():
        own = values.reindex(range(1, len(whole) + 1))  # a row that was set aside gets a gap
        whole = whole.with_column(name, pa.array(own, pa.float64() if name == "doubt" else pa.string()))
    return whole
