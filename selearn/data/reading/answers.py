"""Reading raters' answers from a table that has a column for each rater, or a line for each answer.

Either form becomes one row for each item. Lines are read in batches, and of each item's other cells only
one copy is kept.
"""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selearn.data.encoding import encode_labels
from selearn.data.read_options import ReadOptions
from selearn.data.reading.features import read_categories
from selearn.data.reading.layout import Expected
from selearn.data.reading.source import Source, is_position
from selearn.data.reading.stray_rows import HEADER_AGAIN, TOTALS, empty_rows, repeated_headers, totals
from selearn.data.text import counted
from selearn.data.values.stored import Cells, distinct
from selearn.data.votes import Votes
from selearn.errors import InputError, option
from selearn.limits import MAX_CELLS, check_limit

VARIES, NAMES_ITEMS = "it differs between the answers for one item", "it names the items"


@dataclass
class Answers:
    """A table's rows, and the answers for them as they are written. Gaps are no answers."""

    columns: list[pa.ChunkedArray]
    rater_names: list[str]
    rows: np.ndarray  # this and the next two have one value for each answer
    raters: np.ndarray
    texts: pa.ChunkedArray
    n_lines: int
    stray_rows: dict[str, np.ndarray] = field(default_factory=dict)  # by reason; they have no answers
    left_out: dict[int, str] = field(default_factory=dict)  # by column: why it says nothing of a row
    notes: list[str] = field(default_factory=list)

    def votes(self, labels: np.ndarray) -> Votes:
        """`labels` has the class of each answer."""
        answers, classes = encode_labels(labels)
        return Votes.of_answers(
            len(self.columns[0]), self.rater_names, classes, self.rows, self.raters, answers
        )


def answer_columns(source: Source, target: str | int | None, options: ReadOptions) -> list[int]:
    """The target, or else the raters' columns. In a name that no column has, * stands for any text."""
    if not options.raters:
        if target is None:
            raise InputError(
                f"Name the class column with {option('target')}, or several with {option('raters')}."
            )
        return [source.find(target, "target")]
    if target is not None:
        raise InputError(
            f"{option('raters')} takes the place of {option('target')}. If that column is one more rater's, "
            f"list it with them; otherwise leave it out with {option('drop')}."
        )
    positions = []
    for column in options.raters:
        matches = []
        if isinstance(column, str) and source.named(column) is None:
            matches = [at for at, name in enumerate(source.names) if fnmatchcase(name, column)]
        positions += matches or [source.find(column, "raters")]
    return list(dict.fromkeys(positions))


def expected_columns(target: str | int | None, options: ReadOptions) -> Expected:
    """The names by which the header is known."""
    columns = options.raters if target is None else [target]
    return Expected([str(column) for column in columns if not is_position(column)])


def read_answers(source: Source, targets: list[int], options: ReadOptions) -> Answers:
    """`targets` are the `answer_columns`."""
    answers = (
        _by_column(source, targets, options) if options.raters else _by_line(source, targets[0], options)
    )
    if not len(answers.rows):
        raise InputError("No rater has given an answer.")
    return answers


def _by_column(source: Source, targets: list[int], options: ReadOptions) -> Answers:
    batches, n_lines = [], 0
    for batch in source.batches:
        batches.append(batch)
        n_lines += len(batch[0])
        check_limit("Cells", n_lines * len(batch), MAX_CELLS, "Give a line for each answer, or fewer rows.")
    if not n_lines:
        raise InputError("The table has column names but no rows.")
    columns = [pa.chunked_array(parts) for parts in zip(*batches, strict=True)]
    empty = empty_rows(columns, np.arange(n_lines))
    stray = {
        "empty": empty,
        HEADER_AGAIN: repeated_headers(columns, source, targets[0]),
        TOTALS: totals(columns, np.delete(np.arange(n_lines), empty)[-1:]),
    }
    is_kept = np.ones(n_lines, bool)
    is_kept[np.concatenate(list(stray.values()))] = False
    rows, texts = zip(*(_filled(columns[position], is_kept) for position in targets), strict=True)
    raters = np.arange(len(targets)).repeat(list(map(len, rows)))
    names = [source.names[position] for position in targets]
    answers = Answers(columns, names, np.concatenate(rows), raters, pa.chunked_array(texts), n_lines)
    answers.stray_rows = {reason: own for reason, own in stray.items() if len(own)}
    return _without_gaps(answers, options)


def _by_line(source: Source, target: int, options: ReadOptions) -> Answers:
    assert options.item is not None and options.rater is not None
    item, rater = source.find(options.item, "item"), source.find(options.rater, "rater")
    if len({target, item, rater}) < 3:
        raise InputError(f"{option('target')}, {option('item')} and {option('rater')} need a column each.")
    items: dict[str, int] = {}
    rater_names: dict[str, int] = {}
    columns: list[pa.Array] = []
    rows, raters, texts, varying, n_lines, n_stray = [], [], [], set(), 0, 0
    for batch in source.batches:
        n_lines += len(batch[0])
        is_kept = np.ones(len(batch[0]), bool)
        is_kept[empty_rows(batch, np.arange(len(is_kept)))] = False
        is_kept[repeated_headers(batch, source, target)] = False
        is_kept[totals(batch, empty_rows([batch[rater]], np.flatnonzero(is_kept)[-1:]))] = False
        if not is_kept.all():
            batch, n_stray = [cells.filter(is_kept) for cells in batch], n_stray + int(np.sum(~is_kept))
        own_rows = _numbered(batch[item], items, source.names[item])
        check_limit(
            "Cells", len(items) * len(batch) + n_lines, MAX_CELLS, "Learn from a sample of the items."
        )
        lines, own_texts = _filled(batch[target], True)
        rows.append(own_rows[lines])
        raters.append(_numbered(batch[rater].take(lines), rater_names, source.names[rater]))
        texts.append(own_texts)
        columns = columns or [cells[:0] for cells in batch]
        for position, cells in enumerate(batch):
            columns[position], varies = _one_for_each_item(columns[position], cells, own_rows, len(items))
            varying |= {position} if varies else set()
    if not items:
        raise InputError("The table has column names but no rows.")
    if source.weights:
        raise InputError("The file gives weights to its lines, but answers have none.")
    source.check_computed(range(len(columns)), range(n_lines))
    answers = Answers(
        [
            pa.chunked_array([cells.fill_null("") if cells.type == pa.string() else cells])
            for cells in columns
        ],
        list(rater_names),
        np.concatenate(rows),
        np.concatenate(raters),
        pa.chunked_array(texts),
        n_lines,
        left_out=dict.fromkeys(varying - {target}, VARIES)
        | {item: NAMES_ITEMS, rater: "it names the raters"},
    )
    answers.notes.append(
        f"The lines are answers for {counted(len(items), 'item')}. Each item is one row, and the rows are "
        "numbered in the order of their first lines."
        + (f" Set aside {counted(n_stray, 'line')}: empty, {TOTALS}, or {HEADER_AGAIN}." if n_stray else "")
    )
    return _without_gaps(answers, options)


def _filled(cells: Cells, is_kept: np.ndarray | bool) -> tuple[np.ndarray, pa.Array]:
    """The positions of the kept cells that are not empty, and their text."""
    texts, codes = distinct(cells)
    positions = np.flatnonzero(np.array([text != "" for text in texts], bool)[codes] & is_kept)
    return positions, pa.array(texts, pa.string()).take(codes[positions])


def _without_gaps(answers: Answers, options: ReadOptions) -> Answers:
    """Which words mark a gap depends on the other answers, so that is decided for all at once."""
    classes = read_categories(answers.texts, options)
    if classes.markers:
        is_given = classes.codes >= 0
        answers.rows, answers.raters = answers.rows[is_given], answers.raters[is_given]
        answers.texts = answers.texts.filter(is_given)
        spelled = ", ".join(map(repr, classes.markers))
        answers.notes.append(f"Read as no answer: {spelled} (see {option('missing')}).")
    return answers


def _numbered(cells: pa.Array, numbers: dict[str, int], name: str) -> np.ndarray:
    """Each cell's number, with the next ones for new values. These are names, so their case counts."""
    texts, codes = distinct(cells)
    if "" in texts:
        raise InputError(f"{name!r} is empty on some lines. Each answer needs its item and its rater.")
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int64)[codes]


def _one_for_each_item(
    known: pa.Array, cells: pa.Array, rows: np.ndarray, n_rows: int
) -> tuple[pa.Array, bool]:
    """Each item's value so far, and whether a cell of this batch has another. An empty cell has none."""
    is_empty = pc.equal(cells, "") if pa.types.is_string(cells.type) else pc.is_null(cells, nan_is_null=True)
    cells = pc.if_else(is_empty, None, cells)
    filled = np.flatnonzero(cells.is_valid())
    lines = np.full(n_rows, -1)
    lines[rows[filled]] = filled
    earlier = pa.concat_arrays([known, pa.nulls(n_rows - len(known), known.type)])
    values = pc.coalesce(earlier, cells.take(pa.array(lines, mask=lines < 0)))
    return values, bool(pc.any(pc.not_equal(values.take(rows), cells)).as_py())
