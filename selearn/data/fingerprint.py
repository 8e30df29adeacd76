"""Recognising the rows that a model learned from, without storing them.

Each row sets one bit of a small Bloom filter, which other rows set too, so one row proves nothing.
A table is recognised if more of its rows find their bit set than chance explains.
Fingerprints are stored in model files and cards, so the keys of rows must never change.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from selearn.data.schema import Schema, reading
from selearn.data.table import Table

Overlap = Literal["none", "found", "unknown"]

MOST_BYTES = 2_048
_LEAST_BYTES = 32
_MOST_ROWS = 11_000  # these set half of the bits; of a longer table, a sample is recorded
# Saving a file again may round its numbers, so keys keep few binary digits: the first of these that tells
# this share of the rows apart.
PRECISIONS, _DISTINCT_SHARE = (4, 14), 0.99
_FALSE_ALARMS = 1e-4  # the share of new tables that are taken for training rows


@dataclass(frozen=True)
class Fingerprint:
    columns: int  # a checksum of their names and kinds
    precision: int  # the binary digits kept of each number, after its first
    whole: int  # a checksum of all the rows, in any order
    sampled: float  # the share of the possible keys that are recorded
    chance: float  # that a new row from the same source equals a training row
    bits: bytes


# One for each table that a model's rules came from. None stands for a table that was not recorded.
TrainingRows = tuple[Fingerprint | None, ...]
UNRECORDED: TrainingRows = (None,)


def fingerprint(table: Table) -> Fingerprint:
    table = _counted_rows(table)
    for precision in PRECISIONS:
        keys = _keys(table, table.schema.classes, precision)
        distinct, counts = np.unique(keys, return_counts=True)
        if len(distinct) >= _DISTINCT_SHARE * len(table):
            break
    sampled = min(1.0, _MOST_ROWS / len(distinct))
    bits = np.zeros(8 * min(max(len(distinct), _LEAST_BYTES), MOST_BYTES), bool)
    bits[_places(distinct, sampled, len(bits))] = True
    chance = round(_chance_of_repeat(table, counts, precision), 4)
    return Fingerprint(
        _columns_checksum(table.schema),
        precision,
        _whole(table, keys),
        sampled,
        chance,
        np.packbits(bits).tobytes(),
    )


def overlap(training_rows: TrainingRows, table: Table, classes: Sequence[Any]) -> Overlap:
    """Whether the table holds training rows. Its labels are positions in `classes`."""
    table, columns = _counted_rows(table), _columns_checksum(table.schema)
    comparable = [each for each in training_rows if each is not None and each.columns == columns]
    found = {_overlap(each, table, _keys(table, classes, each.precision)) for each in comparable}
    if "found" in found:
        return "found"
    return "unknown" if "unknown" in found or len(comparable) < len(training_rows) else "none"


def _overlap(recorded: Fingerprint, table: Table, keys: np.ndarray) -> Overlap:
    from scipy.special import bdtrc

    if _whole(table, keys) == recorded.whole:
        return "found"
    bits = np.unpackbits(np.frombuffer(recorded.bits, np.uint8))
    by_chance = 1 - (1 - recorded.chance) * (1 - bits.mean())
    row_hits, hits = (bits[_places(each, recorded.sampled, len(bits))] for each in (keys, np.unique(keys)))

    def is_beyond_chance(n_hits: int) -> bool:
        return bool(bdtrc(n_hits - 1, len(hits), by_chance) <= _FALSE_ALARMS)

    if not len(hits) or not is_beyond_chance(len(hits)):  # not even a hit for every row would tell
        return "unknown"
    if is_beyond_chance(int(hits.sum())):
        return "found"
    # Counting equal rows once understates the hits, but counting each lets one common row decide.
    return "unknown" if is_beyond_chance(round(row_hits.mean() * len(hits))) else "none"


def _chance_of_repeat(table: Table, counts: np.ndarray, precision: int) -> float:
    """Good and Turing's estimate, the share of rows that have an equal, plus three standard errors."""
    repeated = int(counts[counts > 1].sum())
    chance = (repeated + 3 * math.sqrt(2 * repeated + 1)) / len(table)
    if table.weights is not None:  # a table of counts lists each row once, however common it is
        shares = (
            np.unique(cells, return_counts=True)[1] / len(table) for cells in _cell_keys(table, precision)
        )
        chance = max(chance, len(counts) * math.prod(float(each @ each) for each in shares))
    return min(chance, 1.0)


def _counted_rows(table: Table) -> Table:
    return (
        table if table.weights is None or table.weights.all() else table.take(np.flatnonzero(table.weights))
    )


def _keys(table: Table, classes: Sequence[Any], precision: int) -> np.ndarray:
    """For each row and its label, whatever the order of the columns and of their categories."""
    keys = _mixed(_text_keys(classes))[table.labels]
    for name, cells in zip(_mixed(_text_keys(table.schema.names)), _cell_keys(table, precision), strict=True):
        keys += _mixed(cells + name)
    return _mixed(keys)


def _cell_keys(table: Table, precision: int) -> Iterator[np.ndarray]:
    dropped = np.finfo(np.float64).nmant - precision
    for column, cells in zip(table.schema.columns, table.columns, strict=True):
        if column.categories is None:
            numbers = np.nan_to_num(cells.astype(np.float64), nan=-1e300) + 0.0  # and -0.0 becomes 0.0
            yield (numbers.view(np.uint64) + np.uint64(2 ** (dropped - 1))) >> np.uint64(dropped)
        else:
            yield _text_keys(["\0missing", *column.categories, "\0unseen"])[cells.astype(np.intp)]


def _text_keys(values: Sequence[Any]) -> np.ndarray:
    return np.array([_checksum(str(reading(value))) for value in values], np.uint64)


def _mixed(keys: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def _places(keys: np.ndarray, sampled: float, n_bits: int) -> np.ndarray:
    """The bits of the keys that belong to the sample, which their upper halves decide."""
    upper, lower = np.divmod(keys, np.uint64(2**32))
    return lower[upper < sampled * 2**32].astype(np.int64) % n_bits


def _whole(table: Table, keys: np.ndarray) -> int:
    weights = np.ones(len(table)) if table.weights is None else table.weights / table.weights.max(initial=0)
    return int(keys @ np.rint(weights * 1023).astype(np.uint64)) >> 32


def _columns_checksum(schema: Schema) -> int:
    return _checksum("\n".join(sorted(f"{column.name} {column.kind}" for column in schema.columns)))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))
