"""How kernels are compiled and cached.

Kernels allocate nothing: their callers own every buffer. That lets numba drop reference counting, which
would otherwise cost more than the work in a small step, and lets a kernel stop and later go on.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba.extending

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba  # its stubs know neither the settings nor the options used here
_FOLDER = Path(__file__).parent
_IMPORT = re.compile(rb"^from selearn\.kernels\.(\w+) import", re.MULTILINE)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# A failed bounds check builds an exception, which needs the allocator.
_OPTIONS["_nrt"] = bool(_numba.config.BOUNDSCHECK)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk where that is possible."""
    root = _cache_root()
    if root is None:
        return _numba.njit(**_OPTIONS)(function)
    # Numba watches only the function's own file, so the folder's name stands for the files that it calls.
    module = function.__module__.rpartition(".")[2]
    users_folder, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(root / f"{module}-{_digest(module)}")
    try:
        compiled = _numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        _numba.config.CACHE_DIR = users_folder
    # Before it reads its cache, numba imports its whole compiler and scipy, for a third of a second. Code
    # that allocates nothing needs neither. Should these private names change, only that time is lost.
    if not _OPTIONS["_nrt"]:
        with suppress(AttributeError):
            compiled._cache.load_overload = compiled._cache._load_overload
    return compiled


def step(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    return _numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def step_by_type(name: Callable[..., Any]) -> Any:
    """Decorate a function that, given the types of the arguments of `name`, returns the step to compile."""
    return _numba.extending.overload(name, jit_options={"forceinline": True, **_OPTIONS})


@cache
def _digest(module: str) -> str:
    source = (_FOLDER / f"{module}.py").read_bytes()
    imported = [_digest(name.decode()) for name in _IMPORT.findall(source)]
    return hashlib.sha256(source + repr((imported, _OPTIONS)).encode()).hexdigest()[:16]


@cache
def _cache_root() -> Path | None:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    for folder in filter(None, (_numba.config.CACHE_DIR, _FOLDER / "__pycache__", home / "selearn")):
        try:
            os.makedirs(folder, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return Path(folder)
    return None
