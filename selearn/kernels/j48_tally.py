"""Putting a node's rows in the order of one column's codes, where weights may be fractions."""

from typing import NamedTuple

import numpy as np

from selearn.kernels.bits import ZERO, bit, lowest_bit, signed, unsigned, unsigned32, without_lowest
from selearn.kernels.compiler import step
from selearn.kernels.splits import put

ENTRY = np.dtype([("weight", np.float64), ("key", np.uint32), ("label", np.uint16)], align=True)


class Tally(NamedTuple):
    """Scratch arrays. All but `cells` are zero between uses."""

    cells: np.ndarray  # ENTRY, with a code as the key
    weights: np.ndarray  # per code and class
    places: np.ndarray  # per code
    seen: np.ndarray  # a bit per code
    seen_words: np.ndarray  # a bit per word of `seen`


def make_tally(n_entries: int, n_codes: int) -> Tally:
    return Tally(
        cells=np.empty(n_entries + 1, ENTRY),
        weights=np.zeros(3 * n_entries + 32),
        places=np.zeros(n_codes, np.uint32),
        seen=np.zeros(n_codes // 64 + 1, np.uint64),
        seen_words=np.zeros(n_codes // 4096 + 1, np.uint64),
    )


@step
def tally_known(
    entries: np.ndarray, codes: np.ndarray, n_codes: int, n_classes: int, work: Tally
) -> tuple[int, int]:
    """Write the entries to `work.cells` by code, and return where the known ones start and stop."""
    if n_codes * n_classes <= 3 * len(entries) + 32:
        return _add_up(entries, codes, n_codes, n_classes, work)
    return _sort(entries, codes, n_codes, work)


@step
def _add_up(
    entries: np.ndarray, codes: np.ndarray, n_codes: int, n_classes: int, work: Tally
) -> tuple[int, int]:
    """One cell for each code and class that occur together."""
    weights, n_cells = work.weights, 0
    for i in range(len(entries)):
        weights[codes[entries[i].key] * unsigned32(n_classes) + entries[i].label] += entries[i].weight
    for code in range(n_codes):
        for label in range(n_classes):
            slot = unsigned(code * n_classes + label)
            put(work.cells, n_cells, code, label, weights[slot])
            n_cells += (weights[slot] > 0) & (code > 0)
            weights[slot] = 0.0
    return 0, n_cells


@step
def _sort(entries: np.ndarray, codes: np.ndarray, n_codes: int, work: Tally) -> tuple[int, int]:
    """A counting sort that reads the codes that occur off a two-level bitset."""
    places, cells = work.places, work.cells
    for i in range(len(entries)):
        code = codes[entries[i].key]
        places[code] += 1
        work.seen[code >> 6] |= bit(code)
        work.seen_words[code >> 12] |= bit(code >> 6)
    n_missing, place = signed(places[0]), 0
    for group in range(n_codes // 4096 + 1):
        words, work.seen_words[group] = work.seen_words[group], ZERO
        while words:
            word = unsigned32(group * 64 + lowest_bit(words))
            present, work.seen[word], words = work.seen[word], ZERO, without_lowest(words)
            while present:
                code, present = unsigned32(word * 64 + lowest_bit(present)), without_lowest(present)
                places[code], place = place, place + places[code]
    for i in range(len(entries)):
        code = codes[entries[i].key]
        put(cells, places[code], code, entries[i].label, entries[i].weight)
        places[code] += 1
    for i in range(len(entries)):
        places[cells[i].key] = 0
    return n_missing, len(entries)
