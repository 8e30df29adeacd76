"""Finished trials in SQLite, which keeps them through a kill and locks the folder against a second run.

SQLite does not notice a changed value, so each stored batch and each trial's predictions carry a checksum.
Whatever fails its check counts as not stored.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from selearn.errors import InputError, WorkError, option
from selearn.experiment.trials.predictions import checksum

STORE_FILE = "trials.sqlite"
FORMAT_VERSION = 3  # of the store, which need not change when that of run.json does
_TABLES = f"""
    BEGIN;
    CREATE TABLE IF NOT EXISTS batches (layout, records, checksum);
    CREATE TABLE IF NOT EXISTS predictions (checksum INTEGER PRIMARY KEY, data);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT
"""
_BATCHES = "SELECT rowid, CAST(layout AS BLOB), CAST(records AS BLOB), CAST(checksum AS BLOB) FROM batches"
_BLOCK_BYTES = 2**22


class Layout(NamedTuple):
    """What the records of a batch hold."""

    values: tuple[str, ...]  # a key for each value: its column, and the identity of the code that measures it
    kept: int  # how much of the predictions, as `Keep` counts it
    has_outputs: bool = False  # whether a record has that field, which those of earlier formats lack

    @property
    def checksums(self) -> tuple[str, ...]:
        """The fields that refer to the table `predictions`."""
        return ("predictions", "outputs") if self.has_outputs else ("predictions",)

    @property
    def dtype(self) -> np.dtype:
        place = [("cell", "<i8"), ("seed", "<i4"), ("fold", "<i4")]
        checksums = [(name, "<i8") for name in self.checksums]
        return np.dtype([*place, *checksums, ("values", "<f8", (len(self.values),))])

    def covers(self, other: "Layout") -> bool:
        return self.kept >= other.kept and set(self.values) >= set(other.values)


class Records(NamedTuple):
    layout: Layout
    rows: np.ndarray  # one for each trial, with the checksums of its `predictions` and `outputs`, or 0


class Store:
    def __init__(self, connection: sqlite3.Connection, is_empty: bool = False) -> None:
        self.connection, self._is_empty = connection, is_empty
        self._damaged: list[int] = []

    def add(self, batches: Iterable[Records], predictions: Iterable[bytes] = ()) -> None:
        with self.connection:
            self._insert(batches)
            rows = ((checksum(data), data) for data in predictions)
            self.connection.executemany("INSERT OR REPLACE INTO predictions VALUES (?, ?)", rows)

    def records(self) -> Iterator[Records]:
        """Every sound trial, of any config, a block at a time."""
        blocks: dict[bytes, bytearray] = {}
        for _, layout, rows in self._sound_batches():
            blocks.setdefault(layout, bytearray()).extend(rows)
            if len(blocks[layout]) > _BLOCK_BYTES:
                yield _decoded(layout, blocks.pop(layout))
        yield from map(_decoded, blocks, blocks.values())

    def predictions(self, key: int) -> bytes | None:
        """The predictions or outputs with this checksum, unless they are absent or damaged."""
        query = "SELECT CAST(data AS BLOB) FROM predictions WHERE checksum = ?"
        (data,) = self.connection.execute(query, [key]).fetchone() or (None,)
        return data if data is not None and checksum(data) == key else None

    def drop_damaged(self) -> bool:
        """Remove the batches that failed their check when last read. Return whether there were any."""
        with self.connection:
            self._delete(self._damaged)
        return bool(self._damaged)

    def forget(self, cells: np.ndarray) -> None:
        """Remove the trials of these cells, with the predictions that no other trial shares."""
        unwanted, unused, used = set(cells.tolist()), set[int](), set[int]()
        changed: dict[int, Records] = {}
        for rowid, *stored in self._sound_batches():
            layout, rows = _decoded(*stored)
            is_kept = np.array([cell not in unwanted for cell in rows["cell"].tolist()])
            for name in layout.checksums:
                used.update(rows[name][is_kept].tolist())
                unused.update(rows[name][~is_kept].tolist())
            if not is_kept.all():
                changed[rowid] = Records(layout, rows[is_kept])
        with self.connection:
            self._delete(changed)
            self._insert(changed.values())
            self.connection.executemany("DELETE FROM predictions WHERE checksum = ?", zip(unused - used))

    def _insert(self, batches: Iterable[Records]) -> None:
        stored = [(json.dumps(layout).encode(), rows.tobytes()) for layout, rows in batches if len(rows)]
        rows = [(layout, data, _batch_checksum(layout, data)) for layout, data in stored]
        self.connection.executemany("INSERT INTO batches VALUES (?, ?, ?)", rows)

    def _delete(self, rowids: Iterable[int]) -> None:
        self.connection.executemany("DELETE FROM batches WHERE rowid = ?", zip(rowids))

    def _sound_batches(self) -> Iterator[tuple[int, bytes, bytes]]:
        self._damaged = []
        for rowid, layout, rows, expected in () if self._is_empty else self.connection.execute(_BATCHES):
            if layout and rows and _batch_checksum(layout, rows) == expected:
                yield rowid, layout, rows
            else:
                self._damaged.append(rowid)


def _batch_checksum(layout: bytes, rows: bytes) -> bytes:
    return hashlib.sha256(b"%d %b%b" % (len(layout), layout, rows)).digest()[:8]


def _decoded(text: bytes, rows: bytes | bytearray) -> Records:
    values, *others = json.loads(text)
    layout = Layout(tuple(values), *others)
    return Records(layout, np.frombuffer(rows, layout.dtype))


@contextmanager
def open_store(folder: Path, read_only: bool = False) -> Iterator[Store]:
    """Hold the folder's store, and its lock, until the block ends or the process dies."""
    path = folder / STORE_FILE
    # Even to read the store, SQLite must lock it and make a log beside it.
    needs_copy = read_only and not all(os.access(each, os.W_OK) for each in (folder, path))
    try:
        with (
            _temporary_copy(path) if needs_copy else nullcontext(path) as opened,
            closing(sqlite3.connect(opened, timeout=1, check_same_thread=False)) as connection,
        ):
            try:
                version = _lock(connection, path)
            except UnicodeDecodeError:  # of SQLite's own message, which quotes a table's damaged definition
                raise damaged_store(path, "a table's definition is unreadable") from None
            if not read_only:
                connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                if version < FORMAT_VERSION:
                    connection.executescript(_TABLES)
            yield Store(connection, is_empty=read_only and not _has_batches(connection))
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


@contextmanager
def _temporary_copy(path: Path) -> Iterator[Path]:
    """Of the store, with the log in which a killed run has left its newest trials."""
    with TemporaryDirectory() as folder:
        for file in filter(Path.exists, (path, path.with_name(f"{path.name}-wal"))):
            shutil.copyfile(file, Path(folder, file.name))
        yield Path(folder, path.name)


def _lock(connection: sqlite3.Connection, path: Path) -> int:
    """Return the store's format version, which is 0 for a new one."""
    # Held exclusively, a write-ahead log needs no shared memory, so network disks serve too.
    connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (n_tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if not 0 <= version <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this selearn reads up to {FORMAT_VERSION}. "
            "Upgrade selearn, or move the file away to run afresh."
        )
    if n_tables and not version:
        raise damaged_store(path, "it holds other tables")
    return version


def _has_batches(connection: sqlite3.Connection) -> bool:
    """A store gets its tables only when it is opened for writing."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'batches'").fetchone())


def _explained(error: sqlite3.DatabaseError, path: Path) -> Exception:
    code = error.sqlite_errorcode & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return WorkError(
            f"Another run is using {path.parent}. Wait for it, or choose another {option('out')}."
        )
    if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
        return damaged_store(path, str(error))
    return WorkError(
        f"Cannot write {path}: {error}. Is the disk full, or read-only? "
        "The trials stored so far are kept, and the same command goes on from them."
    )


def damaged_store(path: Path, reason: str) -> InputError:
    return InputError(f"{path} is damaged, or not selearn's ({reason}). Move it away to run afresh.")
