"""Figures and reports of 0.2.0, each of which holds a checksum of its name and contents.

Those of 0.1.0 hold none, so they count as the user's own.
"""

import hashlib
import re
import zlib
from pathlib import Path

_STAMP = re.compile(rb"selearn ([0-9a-f]{16})")
_BLANK_STAMP = b"selearn " + b"0" * 16  # which stood in its place when the checksum was computed


def has_true_stamp(path: Path) -> bool:
    contents = path.read_bytes()
    if not (found := _STAMP.search(contents)):
        return False
    stamp, blank = found[0], _BLANK_STAMP
    if path.suffix == ".png":  # each of its chunks ends in a checksum of its own
        stamp, blank = (text + zlib.crc32(b"tEXtSoftware\0" + text).to_bytes(4) for text in (stamp, blank))
    digest = hashlib.sha256(path.name.encode() + contents.replace(stamp, blank, 1))
    return digest.hexdigest()[:16] == found[1].decode()
