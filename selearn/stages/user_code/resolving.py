"""From `file.py:name`, an importable name or an object to a Part."""

import hashlib
import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from selearn.errors import InputError, suggest
from selearn.stages.source_code import digest_of, imported_files
from selearn.stages.user_code.modules import PRIVATE_PREFIX, edited_files, versions_of
from selearn.stages.user_code.part import Part, Recipe, describe_failure
from selearn.stages.user_code.snapshot import Snapshot, find_on_path

if TYPE_CHECKING:
    from selearn.stages.user_code.live_objects import Fingerprint

# Other modules get no such advice, since a module's name need not be its package's.
_PEERS = ("lightgbm", "catboost", "cleanlab")
_SNAPSHOTS: dict[tuple[str, Path], Snapshot] = {}  # by file or module, and the config's folder
_RESOLVED: dict[tuple[str, str, str], Part] = {}  # by snapshot, reference and role
Member = TypeVar("Member")


class CannotLoad(InputError):
    """A reference is well formed, but what it names is absent, or failed as it was imported."""


def resolve_part(reference: Any, folder: str | PathLike[str], role: str) -> Part:
    """The part that a config refers to. Its module is run, but the part itself is not called.

    A file's path is relative to `folder`. `role` says what the part is for in messages, as "noise model".
    """
    if isinstance(reference, Part):
        return reference
    if not isinstance(reference, str):
        with _loading(name := _name_of(reference), role):
            return _live_part(reference, name, role)
    folder = Path(folder).absolute()
    module, _, attribute = reference.rpartition(":" if ":" in reference else ".")
    is_file = module.endswith(".py")
    words = attribute.split(".") if is_file else f"{module}.{attribute}".split(".")
    if reference.endswith(".py") or not all(w.isidentifier() and not w.startswith("__") for w in words):
        raise InputError(f"{reference!r} names no {role}. Write file.py:name, or package.module.name.")
    if words[0] in sys.stdlib_module_names and not is_file:  # some of those act when they are imported
        raise InputError(f"{reference!r} is in Python's standard library, which has no {role}.")
    with _loading(reference, role):
        snapshot = _snapshot(module, folder)
        if is_file:
            module = _module_of_file(snapshot, folder / Path(module).expanduser())
        elif not snapshot.source(words[0]) or _is_imported(words[0], snapshot):
            value = _member(importlib.import_module(module), attribute)
            from_sources = (_load, (snapshot, module, attribute)) if snapshot.source(module) else None
            return _live_part(value, reference, role, snapshot, from_sources)
        if (key := (snapshot.package, reference, role)) not in _RESOLVED:
            _RESOLVED[key] = _snapshot_part(snapshot, module, attribute, reference, role)
        return _RESOLVED[key]


def reload_user_files() -> None:
    """Have files run again when they are next named: what they read as they run may have changed."""
    _SNAPSHOTS.clear()
    _RESOLVED.clear()


def loaded_snapshots(folder: Path) -> dict[str, Snapshot]:
    """By each file or module that a config in `folder` has named since `reload_user_files`."""
    return {module: each for (module, home), each in _SNAPSHOTS.items() if home == folder.absolute()}


def _live_part(
    value: Any, name: str, role: str, sources: Snapshot | None = None, from_sources: Recipe | None = None
) -> Part:
    """An object is known by what is in memory, which an edit of its file leaves as it was."""
    # Imported here, since a run of built-in stages needs no cloudpickle.
    from selearn.stages.user_code.live_objects import Fingerprint, dump_by_value, load_by_value

    found = Fingerprint(value)

    @cache
    def recipe() -> Recipe:
        if from_sources and not found.is_complete:  # it cannot be pickled, but a worker can make it anew
            return from_sources
        return load_by_value, (dump_by_value(value, found),)

    identity, packages = _identify(found, sources)
    if isinstance(value, type) and value.__module__.startswith("selearn.estimators."):
        # A user's code may call any of its methods, but a trial only fits this class and predicts with it.
        # The learners are in every trial's key, and what its methods import serves to save and export.
        files = imported_files([value.__module__], inside_functions=False)
        identity = f"{value.__qualname__} {digest_of(files)} {versions_of(['pandas', 'sklearn'])}"
    edited = edited_files(found.local_modules)
    return Part(
        name, role, identity if found.is_complete else None, packages, recipe, value, edited_files=edited
    )


def _snapshot_part(snapshot: Snapshot, module: str, attribute: str, name: str, role: str) -> Part:
    from selearn.stages.user_code.live_objects import Fingerprint

    value = _load(snapshot, module, attribute)
    # The values add what the file read as it ran. One that cannot be read was still made by the file's text.
    identity, packages = _identify(Fingerprint(value, snapshot.import_module), snapshot)
    return Part(name, role, identity, packages, lambda: (_load, (snapshot, module, attribute)), value)


def _identify(found: "Fingerprint", sources: Snapshot | None) -> tuple[str | None, dict[str, str]]:
    """The same for an importable name, whether or not the user's program has imported its module."""
    if sources:
        sources.follow_imports()
    packages = versions_of(found.packages | (sources.packages if sources else set()))
    code = packages | _reachable_selearn(found) if "selearn" in packages else packages
    text = repr((found.digest, sources and sources.digest(), code))
    is_known = not sources or sources.is_complete
    return hashlib.sha256(text.encode()).hexdigest()[:32] if is_known else None, packages


def _reachable_selearn(found: "Fingerprint") -> dict[str, str]:
    """In place of the version of all of selearn, a digest of the files that the part can run."""
    names = found.selearn_modules
    if not found.is_complete or any(hasattr(sys.modules[name], "__path__") for name in names):
        return {}  # a package's attributes lead anywhere
    return {"selearn": digest_of(imported_files(names))}


def _snapshot(module: str, folder: Path) -> Snapshot:
    key = module, folder
    if key not in _SNAPSHOTS or not _SNAPSHOTS[key].is_current():
        importlib.invalidate_caches()  # or a file that was just written may be overlooked
        if module.endswith(".py"):
            folders = [(folder / Path(module).expanduser()).parent, folder]
        else:  # Python's own path comes first for a name
            on_path = find_on_path(module.partition(".")[0])
            folders = [] if on_path and on_path.origin else [folder]
        _SNAPSHOTS[key] = Snapshot([str(each) for each in folders])
    return _SNAPSHOTS[key]


def _module_of_file(snapshot: Snapshot, path: Path) -> str:
    if not path.is_file():
        files = sorted(each.name for each in path.parent.glob("*.py"))
        raise InputError(f"there is no file {path}. {suggest(path.name, files) if files else ''}".strip())
    return snapshot.add_file(path)


def _is_imported(package: str, snapshot: Snapshot) -> bool:
    """A module that the user's program has imported is used as it stands, with any changes made to it."""
    if package not in sys.modules:
        return False
    return not hasattr(sys.modules[package], "__path__") or not snapshot.folders


def _load(snapshot: Snapshot, module: str, attribute: str) -> Any:
    return _member(snapshot.import_module(module), attribute)


def _member(owner: Any, attribute: str) -> Any:
    for name in attribute.split("."):
        if getattr(owner, name, None) is None:
            members = [each for each in dir(owner) if not each.startswith("_")]
            raise InputError(f"it has no {name!r}. {suggest(name, members) if members else ''}".strip())
        owner = getattr(owner, name)
    return owner


@contextmanager
def _loading(name: str, role: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError):
            reason = f"cannot import {name!r}: {error}. Is it installed?"
            if error.name in _PEERS:
                reason += f" Run: pip install {error.name}"
        elif isinstance(error, InputError):
            reason = f"cannot load {name!r}: {error}"
        else:
            reason = f"cannot load {name!r}: {describe_failure(error, f'the {role}')}"
        raise CannotLoad(PRIVATE_PREFIX.sub("", reason)) from error


def _name_of(value: Any) -> str:
    if isinstance(value, partial):
        return _name_of(value.func)
    name = getattr(value, "__name__", None)
    return name.strip("<>") if isinstance(name, str) else type(value).__name__


def find_member(
    reference: Any, built_in: Mapping[str, Member], folder: str | PathLike[str], role: str
) -> Member | Part:
    """A built-in member of a stage by its name, or else a user's own, which must be callable."""
    if isinstance(reference, str):
        if reference in built_in:
            return built_in[reference]
        if "." not in reference and ":" not in reference:
            advice = f"{suggest(reference, built_in)} For one of your own, write file.py:name."
            raise InputError(f"there is no {role} {reference!r}. {advice}")
    part = resolve_part(reference, folder, role)
    if not callable(part.load()):
        raise InputError(f"got {reference!r}, but a {role} should be a name or a function.")
    return part
