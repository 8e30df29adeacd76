"""Keeping compiled kernels on disk, safely.

Numba numbers a function's cache files without a lock, trusts what it reads, and raises if a write fails.
So each signature gets a folder of its own, which is used only while it matches the checksum beside it.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import threading
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

_config: Any = numba.config  # its stubs do not know the settings
_LOCK = threading.RLock()  # numba takes the cache's folder from a global setting


def cache_on_disk(dispatcher: Any, source_digest: str) -> None:
    compile_signature = dispatcher.compile

    def load_or_compile(signature: Any) -> Any:
        if (root := _cache_root()) is None:
            return compile_signature(signature)
        key = hashlib.sha256(f"{source_digest} {signature} {_platform()}".encode()).hexdigest()[:20]
        folder = root / f"{dispatcher.__name__}-{key}"
        checksum_file = folder.with_suffix(".crc")
        with _LOCK:
            if not _matches(folder, checksum_file):
                shutil.rmtree(folder, ignore_errors=True)
            _use_folder(dispatcher, folder)
            misses = dispatcher.stats.cache_misses.total()
            with suppress(OSError):  # such as a full disk: the kernel is compiled, though not kept
                compile_signature(signature)
                if dispatcher.stats.cache_misses.total() > misses:
                    checksum_file.write_bytes(_checksum(folder))
            return compile_signature(signature)

    dispatcher.compile = load_or_compile


def _use_folder(dispatcher: Any, folder: Path) -> None:
    users_folder, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
    try:
        with suppress(RuntimeError):  # numba found no room for a new folder
            dispatcher.enable_caching()
    finally:
        _config.CACHE_DIR = users_folder


def _matches(folder: Path, checksum_file: Path) -> bool:
    try:
        return checksum_file.read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    return repr([zlib.crc32(path.read_bytes()) for path in sorted(folder.rglob("*.nb[ic]"))]).encode()


@cache
def _platform() -> str:
    """Machines that share a home folder, as on a cluster, must not share machine code."""
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return repr((sys.version, numba.__version__, processor, _config.CPU_NAME, _config.CPU_FEATURES))


@cache
def _cache_root() -> Path | None:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    for folder in filter(None, (_config.CACHE_DIR, Path(__file__).parent / "__pycache__", home / "selearn")):
        try:
            os.makedirs(folder, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
                probe.write(b"A full disk still takes an empty file.")
        except OSError:
            continue
        return Path(folder)
    return None
