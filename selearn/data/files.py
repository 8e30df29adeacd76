"""Writing files so that nothing is lost. A file is replaced only if it is unchanged since selearn wrote it.

The digest of each file is recorded beside it, in `.selearn/NAME.sha256`. A record holds no path and no
time, so it stays true when its folder is moved or cloned. Each file has its own, so commands that write
in one folder need no lock. While a file is being replaced, its record holds both the earlier digest and
the new one, so it is true wherever the process is killed.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from selearn.errors import InputError, option

RECORDS_FOLDER = ".selearn"
_RECORD_VERSION = 1
# Formats are too many to list, so these are the endings that name none. All of our outputs are text.
_NAMES_NO_FORMAT = re.compile(r"|\.(txt|out|dat|tmp|model|selearn|v?[\d_-]+)")


@dataclass(frozen=True)
class Output:
    """A file to write. Call `check` before the work; writing checks again, as the user may have edited it."""

    path: Path
    kind: str  # such as "model file". It is recorded, since one kind never replaces another
    overwrite: bool = False
    advice: str = ""  # which ends a refusal, in place of the advice to overwrite
    # From the migration of this kind of file: whether one without a record is as an earlier release wrote it.
    proof: Callable[[Path], bool] | None = None

    def is_unchanged(self) -> bool:
        """Whether the file exists, and is as selearn wrote it."""
        if not (self.path.is_file() and os.access(self.path, os.R_OK)):
            return False
        if (recorded := _recorded(self)) and file_digest(self.path) in recorded:
            return True
        return self.proof is not None and self.proof(self.path)

    def is_replaceable(self) -> bool:
        if not self.path.is_file():
            return not self.path.exists()
        return self.overwrite or not self.path.stat().st_size or self.is_unchanged()

    def check(self) -> None:
        check_replaceable([self])

    def write(self, contents: bytes) -> None:
        with self.open() as stream:
            stream.write(contents)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Yield a stream whose contents become the file only if the block succeeds."""
        with drafting(self.path) as draft:
            with draft.open("wb") as stream:
                yield stream
            put_in_place({self: draft})

    def remove(self) -> None:
        """Remove the file if it is unchanged. A link is the user's own, whatever it leads to."""
        if not self.path.is_symlink() and self.is_unchanged():
            self.path.unlink(missing_ok=True)
            _record_of(self.path).unlink(missing_ok=True)


def check_replaceable(outputs: Iterable[Output]) -> None:
    """Refuse, in one message, all of these that may not be replaced."""
    outputs = list(outputs)
    if kept := [output for output in outputs if not output.is_replaceable()]:
        names = ", ".join(str(output.path) for output in kept)
        reason = (
            "are not as selearn wrote them, so they are"
            if kept[1:]
            else f"is not a {kept[0].kind} as selearn wrote it, so it is"
        )
        advice = kept[0].advice or f"Choose another name, or pass {option('overwrite', True)}."
        raise InputError(f"{names} {reason} not replaced. {advice}")
    for folder in {_record_of(output.path).parent for output in outputs}:
        is_obstacle = folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK))
        if is_obstacle and os.access(folder.parent, os.W_OK):  # a dry run may look at a read-only folder
            raise InputError(
                f"{folder} must be a folder in which selearn may record the files that it writes."
            )


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a path to write to and then pass to `put_in_place`. What is left there is removed."""
    path = path.resolve()
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        if path.exists():
            draft.touch(0o600)  # the earlier file may be private
        yield draft
    except OSError as error:
        # A failed write, as on a full disk, names no file, and the draft's name means nothing to the user.
        if error.errno and error.filename in (None, draft, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(drafts: Mapping[Output, Path]) -> None:
    """Replace the files in this order, or refuse them all. One that already has the new bytes is left."""
    digests = {output: file_digest(draft) for output, draft in drafts.items()}
    changing = [output for output, digest in digests.items() if not has_digest(output.path, digest)]
    check_replaceable(changing)
    for output, digest in digests.items():
        _record(output, _recorded(output) | {digest})
    for output in changing:
        _replace(output.path, drafts[output])
    for output, digest in digests.items():
        _record(output, {digest})


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and os.access(path, os.R_OK) and file_digest(path) == digest


def _replace(path: Path, draft: Path) -> None:
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path.resolve())


def _record_of(path: Path) -> Path:
    path = path.resolve()
    return path.parent / RECORDS_FOLDER / f"{path.name}.sha256"


def _recorded(output: Output) -> set[str]:
    """A record that is absent, damaged or of a later version proves nothing."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(_record_of(output.path).read_bytes())
        if record["format_version"] == _RECORD_VERSION and record["kind"] == output.kind:
            return set(map(str, record["sha256"]))
    return set()


def _record(output: Output, digests: set[str]) -> None:
    if digests == _recorded(output):
        return
    record = _record_of(output.path)
    with suppress(FileExistsError):
        record.parent.mkdir()
        with suppress(PermissionError):  # some file systems have no modes
            shutil.copymode(record.parent.parent, record.parent)  # for all who share the folder
    with drafting(record) as draft:
        text = json.dumps({"format_version": _RECORD_VERSION, "kind": output.kind, "sha256": sorted(digests)})
        draft.write_bytes(f"{text}\n".encode())
        _replace(record, draft)


def check_suffix(path: Path, what: str, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that promises another format. `what` is such as "a model file is JSON"."""
    suffix = path.suffix.lower()
    if suffix not in suffixes and not _NAMES_NO_FORMAT.fullmatch(suffix):
        raise InputError(f"{what}, so {path} must end in {suffixes[0]}, not in {path.suffix}.")
