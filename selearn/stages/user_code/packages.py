"""Telling installed packages, which are known by their versions, from local modules, known by their code."""

import hashlib
import sys
import sysconfig
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import selearn

ABSENT = "not installed"
_OWN_FOLDER = Path(selearn.__file__).parent
_STANDARD_FOLDERS = sysconfig.get_path("stdlib"), Path(sys.base_exec_prefix, "DLLs")  # the second on Windows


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
