"""Arrays inside JSON: little-endian bytes, deflated, in base64. Lists of numbers are ten times slower."""

import base64
import math
import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from selearn.errors import InputError
from selearn.limits import MAX_MODEL_BYTES, check_limit

_INTEGER_TYPES = ("int8", "int16", "int32", "int64")


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise InputError(fault)


def pack(array: np.ndarray) -> dict[str, Any]:
    """Integers take the narrowest type that holds them."""
    array, kind = np.ascontiguousarray(array), "float64"  # one slow pass over a field of records, not three
    if array.dtype.kind != "f":
        kind = np.min_scalar_type(-1 - max(int(array.max(initial=0)), -int(array.min(initial=0)))).name
    data = zlib.compress(array.astype(np.dtype(kind).newbyteorder("<"), copy=False).ravel().data, level=1)
    return {"type": kind, "shape": list(array.shape), "data": base64.b64encode(data).decode()}


class Unpacker:
    """Reads one file's arrays, and refuses any that is not as its caller expects."""

    def __init__(self) -> None:
        self._bytes = 0

    def floats(self, record: dict[str, Any], name: str, shape: tuple[int | None, ...]) -> np.ndarray:
        return self._array(record, name, shape, ("float64", *_INTEGER_TYPES)).astype(np.float64)

    def integers(
        self, record: dict[str, Any], name: str, shape: tuple[int | None, ...], low: int, end: int
    ) -> np.ndarray:
        """Each is at least `low`, and below `end`."""
        array = self._array(record, name, shape, _INTEGER_TYPES)
        in_range = not array.size or (low <= int(array.min()) and int(array.max()) < end)
        require(in_range, f"{name} has a value outside {low} to {end - 1}")
        return array.astype(np.int32 if end <= 2**31 else np.int64)

    def counts(
        self, record: dict[str, Any], name: str, shape: tuple[int | None, ...], end: int
    ) -> np.ndarray:
        """Whole numbers below `end`, or sums of row weights."""
        if record[name]["type"] != "float64":
            return self.integers(record, name, shape, 0, end)
        array = self.floats(record, name, shape)
        with np.errstate(over="ignore", invalid="ignore"):
            require((array >= 0).all() and np.isfinite(array.sum()), f"{name} has a value that is no count")
        return array

    def _array(
        self, record: dict[str, Any], name: str, shape: tuple[int | None, ...], kinds: tuple[str, ...]
    ) -> np.ndarray:
        stored = record[name]
        require(stored["type"] in kinds, f"{name} has the wrong type")
        fits = len(stored["shape"]) == len(shape) and all(
            type(found) is int and found >= 0 and wanted in (None, found)
            for found, wanted in zip(stored["shape"], shape, strict=True)
        )
        require(fits, f"{name} has the wrong shape")
        kind, count = np.dtype(stored["type"]).newbyteorder("<"), math.prod(stored["shape"])
        self._bytes += count * kind.itemsize
        check_limit("Bytes in the unpacked model", self._bytes, MAX_MODEL_BYTES)
        data, size = b"", count * kind.itemsize
        with suppress(zlib.error):
            data = zlib.decompressobj().decompress(base64.b64decode(stored["data"]), size + 1)
        require(len(data) == size, f"{name} has the wrong length")
        return np.frombuffer(data, kind).reshape(stored["shape"])
