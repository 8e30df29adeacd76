"""The files that `selearn plot` writes, and telling them from a user's own by what is inside them.

Each holds a checksum of its name and its contents. So a file that a user wrote, edited or saved under
another name is never replaced or removed.
"""

import hashlib
import re
import zlib
from collections.abc import Collection
from pathlib import Path

from selearn.data.files import replacing
from selearn.errors import InputError

FIGURES_FOLDER, REPORT_FILE = "figures", "report.html"
# A drawing names this as the program that made it, and `write_drawing` puts the checksum in.
BLANK_STAMP = f"selearn {'0' * 16}"
_STAMP = re.compile(rb"selearn [0-9a-f]{16}")

# Version 0.1.0 had no stamp. Its figures have one of two widths, and name no program, as matplotlib's do.
_UNSTAMPED_NAME = re.compile(
    r"report\.html|(errors|comparison|error_by_nodes|error_by_size|ranks|bias_variance)(_[234])?\.(png|pdf)"
)
_UNSTAMPED = {
    ".png": [rb"(?s)\A\x89PNG.{8}IHDR\0\0(\x05\x78|\x03\xe8).{4}\x08\x06.{11}pHYs(\0\0\x1e\xc2){2}.{9}IDAT"],
    ".pdf": [rb"/MediaBox \[ 0 0 (504|360) ", rb"\+DejaVuSans-Bold", rb"obj\n<< +>>\nendobj\nxref"],
    ".html": [
        rb'\A<!doctype html>\s+<html lang="en">\s+<head>\s+<meta charset="utf-8">\s+<meta http-equiv',
        rb"<body>\s+<h1>selearn report</h1>",
        rb"</section>\s+</body>\s+</html>\s*\Z",
    ],
}


def write_drawing(path: Path, contents: bytes) -> Path:
    """Write to `path`, or beside it if a user's file is there. Return where it went."""
    for place in (path, _spare(path)):
        if not place.exists() or is_drawing(place):
            with replacing(place) as draft:
                draft.write_bytes(stamped(place, contents))
            return place
    raise InputError(
        f"{path} and {place.name} are not as selearn wrote them, so they are not replaced. Move one away."
    )


def remove_drawings(run_folder: Path) -> None:
    """Remove what was drawn from a run's earlier results, since it would pass for the new ones."""
    remove_figures(run_folder / FIGURES_FOLDER)
    remove_reports(run_folder)
    remove_reports(run_folder.parent)


def remove_figures(folder: Path, keep: Collection[Path] = ()) -> None:
    _remove([*folder.glob("*.png"), *folder.glob("*.pdf")], keep)


def remove_reports(folder: Path, keep: Collection[Path] = ()) -> None:
    _remove([folder / REPORT_FILE, _spare(folder / REPORT_FILE)], keep)


def is_drawing(path: Path) -> bool:
    """Whether selearn wrote this file, under this name, as it is now."""
    try:
        contents = path.read_bytes() if path.is_file() else b""
    except PermissionError:
        return False
    if stamp := _STAMP.search(contents):
        return contents == stamped(path, _restamped(path, contents, stamp[0], BLANK_STAMP.encode()))
    return bool(_UNSTAMPED_NAME.fullmatch(path.name)) and all(
        re.search(sign, contents) for sign in _UNSTAMPED[path.suffix]
    )


def _remove(paths: list[Path], keep: Collection[Path]) -> None:
    for path in paths:
        if path not in keep and is_drawing(path):
            path.unlink(missing_ok=True)


def _spare(path: Path) -> Path:
    return path.with_suffix(f".selearn{path.suffix}")


def stamped(path: Path, contents: bytes) -> bytes:
    checksum = hashlib.sha256(path.name.encode() + contents).hexdigest()[:16]
    return _restamped(path, contents, BLANK_STAMP.encode(), f"selearn {checksum}".encode())


def _restamped(path: Path, contents: bytes, old: bytes, new: bytes) -> bytes:
    if path.suffix == ".png":  # each of its chunks ends in a checksum of its own
        old, new = (stamp + zlib.crc32(b"tEXtSoftware\0" + stamp).to_bytes(4) for stamp in (old, new))
    return contents.replace(old, new, 1)
