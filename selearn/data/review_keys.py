"""The `key` cells of a review file, which hold all of an audit but its verdicts.

A key is plain letters and digits, so it survives every spreadsheet, and conversion to and from CSV. It is
the format's version and, in base 32, a checksum and a record. The record is masked with bytes that follow
from the checksum. That is no secrecy: it only keeps a reviewer from seeing which rows were sampled.
"""

import base64
import hashlib
import json
import re
import struct
from typing import NamedTuple

from selearn.data.whole_table import TableDigest
from selearn.errors import InputError

FORMAT_VERSION = 1
_KEY = re.compile(r"v(\d{1,3})-([a-z2-7]+)")
_NUMBERS = struct.Struct("<5I2d4I")  # a Key's fields in order, without the plan
_CHECKSUM_BYTES = 6


class Plan(NamedTuple):
    """The options of an audit that later rounds keep."""

    seed: int = 0
    sample_share: float = 0.25
    by: tuple[str, ...] = ()
    new_classes: tuple[str, ...] = ()


class Key(NamedTuple):
    row: int
    next_row: int  # in a ring of all the rows with keys, which shows the ones that were deleted
    digest: int  # of the row's values
    batch: int  # 0 for a row that was checked unasked
    volunteered_after: int  # so many batches, in that case
    stands_for: float  # unchecked rows; NaN unless the row was sampled
    stood_for: float  # before the last batch was drawn
    # The rest is the same in all the keys that were written together.
    edition: int  # a checksum of which rows were in which batch
    table: TableDigest
    plan: Plan


def key_text(key: Key) -> str:
    *numbers, table, plan = key
    record = _NUMBERS.pack(*numbers, *table) + json.dumps(plan, separators=(",", ":")).encode()
    checksum = _checksum(record)
    letters = base64.b32encode(checksum + _masked(record, checksum)).decode().rstrip("=").lower()
    return f"v{FORMAT_VERSION}-{letters}"


def parse_key(text: str) -> Key | None:
    """None if the text is no key, or a damaged one."""
    if not (found := _KEY.fullmatch(text.lower())):
        return None
    if int(found[1]) > FORMAT_VERSION:
        raise InputError(f"This review file has format version {found[1]}, so it needs a later selearn.")
    try:
        contents = base64.b32decode(found[2] + "=" * (-len(found[2]) % 8), casefold=True)
        checksum = contents[:_CHECKSUM_BYTES]
        record = _masked(contents[_CHECKSUM_BYTES:], checksum)
        if _checksum(record) != checksum:
            return None
        *numbers, n_rows, total, moment = _NUMBERS.unpack_from(record)
        seed, sample_share, by, new_classes = json.loads(record[_NUMBERS.size :])
        plan = Plan(seed, sample_share, tuple(by), tuple(new_classes))
        return Key._make([*numbers, TableDigest(n_rows, total, moment), plan])
    except (ValueError, TypeError, struct.error):
        return None


def _checksum(record: bytes) -> bytes:
    return hashlib.sha256(record).digest()[:_CHECKSUM_BYTES]


def _masked(record: bytes, checksum: bytes) -> bytes:
    mask = hashlib.shake_128(checksum).digest(len(record))
    return bytes(byte ^ bits for byte, bits in zip(record, mask, strict=True))
