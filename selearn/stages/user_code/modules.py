"""The modules that a part uses: which it imports, whether those are installed or local, and what has changed.

An installed package is known by its version, and a local module by its code.
"""

import hashlib
import importlib
import re
import struct
import sys
import sysconfig
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import selearn

# The package in which a snapshot's modules run. It differs in each process, so no digest or message has it.
PRIVATE_PREFIX = re.compile(r"_selearn_user_[0-9a-f]{32}\.?")
# Code that uses one of these can run other code which no import statement names.
_DYNAMIC = {"__import__", "import_module", "spec_from_file_location", "run_path", "run_module", "exec"}
ABSENT = "not installed"
_OWN_FOLDER = Path(selearn.__file__).parent
_STANDARD_FOLDERS = sysconfig.get_path("stdlib"), Path(sys.base_exec_prefix, "DLLs")  # the second on Windows
# By a module's name: its spec, which a reload replaces, and the text that it was loaded from, if known.
_LOADED_FROM: dict[str, tuple[ModuleSpec, bytes | None]] = {}


class Import(NamedTuple):
    module: str
    members: tuple[str, ...]  # those of `from module import ...`

    @property
    def names(self) -> list[str]:
        """The full name of each module that it may load, after its parents. A member may be no module."""
        parts = self.module.split(".")
        parents = [".".join(parts[:stop]) for stop in range(1, len(parts) + 1)]
        return parents + [f"{self.module}.{member}" for member in self.members if member != "*"]


def imports_in(code: CodeType, package: str | None) -> Iterator[Import]:
    """The import statements of this code, whose relative ones start from `package`."""
    from modulefinder import ModuleFinder  # a run of built-in stages never asks

    finder: Any = ModuleFinder()
    for block in code_blocks(code):
        for kind, arguments in finder.scan_opcodes(block):
            if kind != "store":
                level = arguments[0] if kind == "relative_import" else 0
                members, name = arguments[-2:]
                with suppress(ImportError):  # it leads above the top package, and would fail if it were run
                    yield Import(resolve_name("." * level + name, package), members or ())


def imports_dynamically(code: CodeType) -> bool:
    return any(_DYNAMIC.intersection(block.co_names) for block in code_blocks(code))


def code_blocks(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and classes nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_blocks(constant)


@cache
def is_installed_path(path: str) -> bool:
    """Whether a file belongs to Python, to selearn, or to a package that an installer has put there."""
    file = Path(path)
    if {"site-packages", "dist-packages"} & set(file.parts):
        return True
    if any(file.is_relative_to(folder) for folder in (_OWN_FOLDER, *_STANDARD_FOLDERS)):
        return True
    return any(file in _installed_files(folder) for folder in sys.path if file.is_relative_to(folder))


def is_local_module(name: str | None) -> bool:
    """Whether an imported module is the user's. So is one that has no file, as in a notebook."""
    top = (name or "__main__").partition(".")[0]
    if top == "__main__":
        return True
    for module in (sys.modules.get(name or top), sys.modules.get(top)):
        if path := getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None):
            return not is_installed_path(path)
    return top not in sys.stdlib_module_names


def versions_of(packages: Iterable[str]) -> dict[str, str]:
    """The versions of these packages, by the names that import them, and Python's for its own modules."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    names = sorted(set(packages) - sys.stdlib_module_names - {"python"})
    return {"python": python} | {name: _version_of(name) for name in names}


def declared_version(package: str) -> str | None:
    from importlib import metadata  # slow to import, and a run of built-in stages never asks

    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


@cache
def source_digest(module: str) -> str:
    """An installed module can be patched without a new version."""
    path = getattr(sys.modules.get(module), "__file__", None)
    if module.partition(".")[0] in sys.stdlib_module_names or not (path and path.endswith(".py")):
        return ""
    return _digest([Path(path)])


def _version_of(package: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # some packages deprecate their `__version__`
        try:
            import_module(package)
        except ImportError:
            return ABSENT
        return _imported_version(package)


@cache
def _imported_version(package: str) -> str:
    if package == "selearn":  # which is often run from a checkout
        return f"{selearn.__version__}+{_digest(sorted(_OWN_FOLDER.rglob('*.py')))}"
    if isinstance(version := getattr(sys.modules[package], "__version__", None), str):
        return version
    from importlib import metadata

    owners = [package] if declared_version(package) else metadata.packages_distributions().get(package, [])
    return " ".join(sorted({metadata.version(owner) for owner in owners})) or source_digest(package)


@cache
def _installed_files(folder: str) -> frozenset[Path]:
    """What `pip install --target` has put in a folder. An editable install has no RECORD there."""
    records = Path(folder).glob("*.dist-info/RECORD")
    lines = (line for record in records for line in record.read_text("utf-8").splitlines())
    return frozenset(Path(folder, line.partition(",")[0]) for line in lines)


def _digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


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
