"""How kernels are compiled.

Kernels allocate nothing: their callers own every buffer. That lets numba drop reference counting, which
would otherwise cost more than the work in a small step, and lets a kernel stop and later go on.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba.extending

from selearn.kernels.disk_cache import cache_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba  # its stubs know neither the settings nor the options used here
_FOLDER = Path(__file__).parent
_IMPORT = re.compile(rb"^from selearn\.kernels\.(\w+) import", re.MULTILINE)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# A failed bounds check builds an exception, which needs the allocator.
_OPTIONS["_nrt"] = bool(_numba.config.BOUNDSCHECK)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk where that is possible."""
    dispatcher = _numba.njit(**_OPTIONS)(function)
    # Numba watches only the function's own file, so this digest stands for the files that it calls.
    cache_on_disk(dispatcher, _digest(function.__module__.rpartition(".")[2]))
    return dispatcher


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
