"""Local modules in `sys.modules`: dropping what a run imported, and noticing edits to the user's own."""

import importlib
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from selearn.stages.user_code.packages import is_installed_path
from selearn.stages.user_code.snapshot import PRIVATE_PREFIX

# By a module's name: its spec, which a reload replaces, and the text that it was loaded from, if known.
_LOADED_FROM: dict[str, tuple[ModuleSpec, bytes | None]] = {}


@contextmanager
def forgetting_local_imports() -> Iterator[None]:
    """Drop the local modules that the block imports, so that whoever imports them next reads their files."""
    before = set(sys.modules)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        new = _local_specs(sys.modules.keys() - before)
        # An extension cannot be imported twice, so its package stays.
        compiled = {_top(name) for name, spec in new.items() if not str(spec.origin).endswith(".py")}
        for name, spec in new.items():
            if _top(name) not in compiled:
                _forget(name, spec)


def edited_files(packages: Collection[str]) -> list[str]:
    """The files of these packages' loaded modules that have changed since they were imported."""
    edited = []
    for name, spec in _local_specs([name for name in list(sys.modules) if _top(name) in packages]).items():
        path = Path(str(spec.origin))
        if name == "__main__" or path.suffix != ".py" or not path.is_file():
            continue
        text = path.read_bytes()
        if name not in _LOADED_FROM or _LOADED_FROM[name][0] is not spec:
            _LOADED_FROM[name] = spec, None if _differs_from_bytecode(path, spec) else text
        if _LOADED_FROM[name][1] != text:
            edited.append(path.name)
    return sorted(edited)


def _local_specs(names: Collection[str]) -> dict[str, ModuleSpec]:
    modules = {name: sys.modules.get(name) for name in names if not PRIVATE_PREFIX.match(name)}
    return {
        name: spec
        for name, module in modules.items()
        if type(module) is ModuleType  # asking a lazy module for its spec would import it
        and (spec := module.__spec__)
        and spec.has_location
        and not is_installed_path(spec.origin)
    }


def _forget(name: str, spec: ModuleSpec) -> None:
    module = sys.modules.pop(name)
    parent, _, last = name.rpartition(".")
    if getattr(sys.modules.get(parent), "__dict__", {}).get(last) is module:
        delattr(sys.modules[parent], last)
    # Python would reuse the bytecode after an edit that keeps the file's size and comes within a second.
    if spec.cached:
        with suppress(OSError):
            Path(spec.cached).unlink()


def _differs_from_bytecode(path: Path, spec: ModuleSpec) -> bool:
    """The bytecode that an import writes begins with its source's time and size (PEP 552)."""
    if sys.dont_write_bytecode or not (spec.cached and Path(spec.cached).is_file()):
        return False
    is_hashed, *stamp = struct.unpack_from("<III", Path(spec.cached).read_bytes().ljust(16), 4)
    return not is_hashed and stamp != [int(path.stat().st_mtime) % 2**32, path.stat().st_size]


def _top(name: str) -> str:
    return name.partition(".")[0]
