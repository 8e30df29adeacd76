"""Finished trials in SQLite, which keeps them through a kill and locks the folder against a second run."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np

from selearn.errors import InputError, WorkError
from selearn.experiment.storage.results import FORMAT_VERSION, MEASURES

STORE_FILE = "trials.sqlite"
RECORD = np.dtype([("cell", "i8"), ("seed", "i4"), ("fold", "i4"), *MEASURES.items()])
_NAMES = ("cell", "seed", "fold", *MEASURES)
_COLUMNS = ", ".join(_NAMES)
# Rows are only ever appended, and read in one pass, so an index would only slow the writes.
_CREATE = f"CREATE TABLE trials ({_COLUMNS}, predictions); PRAGMA user_version = {FORMAT_VERSION}"
_INSERT = f"INSERT INTO trials VALUES ({'?, ' * len(_NAMES)}?)"


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, records: np.ndarray, predictions: Sequence[bytes] = ()) -> None:
        columns = [records[name].tolist() for name in _NAMES]
        with self._connection:
            self._connection.executemany(_INSERT, zip(*columns, predictions or repeat(None), strict=False))

    def records(self) -> Iterator[np.ndarray]:
        """Every stored trial, of any config, a block at a time."""
        cursor = self._connection.execute(f"SELECT {_COLUMNS} FROM trials")
        while rows := cursor.fetchmany(10_000):
            yield np.array(rows, dtype=RECORD)

    def predictions(self) -> Iterator[tuple[int, Iterator[tuple[int, int, bytes]]]]:
        """Each cell that has predictions, with the seed, the fold and the predictions of its trials."""
        query = "SELECT cell, seed, fold, rowid FROM trials WHERE predictions NOTNULL ORDER BY 1, 2, 3"
        for cell, rows in groupby(self._connection.execute(query), itemgetter(0)):
            yield cell, ((seed, fold, self._predictions_in(row)) for _, seed, fold, row in rows)

    def _predictions_in(self, row: int) -> bytes:
        return self._connection.execute("SELECT predictions FROM trials WHERE rowid = ?", [row]).fetchone()[0]


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Hold the folder's store, and its lock, until the block ends or the process dies."""
    path = folder / STORE_FILE
    try:
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            # Held exclusively, a write-ahead log needs no shared memory, so network disks serve too.
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version not in (0, FORMAT_VERSION):
                raise InputError(f"{path} has format version {version}; this selearn reads {FORMAT_VERSION}.")
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if version == 0:
                connection.executescript(f"BEGIN; {_CREATE}; COMMIT")
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


def _explained(error: sqlite3.DatabaseError, path: Path) -> Exception:
    code = error.sqlite_errorcode & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return WorkError(f"Another run is using {path.parent}. Wait for it, or choose another --out.")
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
        return InputError(f"{path} is damaged, or not selearn's ({error}). Move it away to run afresh.")
    return WorkError(
        f"Cannot write {path}: {error}. Is the disk full, or read-only? "
        "The trials stored so far are kept, and the same command goes on from them."
    )
