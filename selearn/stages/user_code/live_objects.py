"""A part that is an object in memory: a digest of it, and a copy of it for the workers.

The digest covers its code and every value that the code uses, and is the same in every process. A hash of its
file will not serve, since the object may differ from the file, or have none. Nor will a hash of its pickle,
which holds file names, line numbers, sets in any order and random ids of classes, and lacks the modules that
functions import when they are called.
"""

import dis
import hashlib
import io
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, reduce
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from selearn.stages.user_code.modules import (
    PRIVATE_PREFIX,
    Import,
    code_blocks,
    imports_dynamically,
    imports_in,
    is_local_module,
    source_digest,
)

_LOCKS: dict[type, Any] = {type(make()): make for make in (threading.Lock, threading.RLock)}
# These start anywhere in each process. Every distribution of scipy's holds numpy's.
_SHARED_GENERATORS = [getattr(draw, "__self__", None) for draw in (np.random.random, random.random)]
_DEFINED_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE
# Python's own entries in a class or module. They vary between processes, or appear on first use.
_BOOKKEEPING = frozenset(
    {
        *("__annotations__", "__annotations_cache__", "__annotate__", "__annotate_func__", "_abc_impl"),
        *("__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__", "__loader__"),
        *("__module__", "__path__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__"),
    }
)
_CACHED_FUNCTION = type(cache(int))


class Fingerprint:
    def __init__(self, value: Any, importer: Callable[[str], ModuleType] = import_module) -> None:
        self._import_module = importer
        self.packages: set[str] = set()  # the installed ones that the value uses
        self.local_modules: set[str] = set()  # where its local functions and classes were defined
        self.selearn_modules: set[str] = set()  # those of selearn's own that it uses
        self.imported_later: set[str] = set()  # local modules that its functions import when called
        self.is_complete = True  # False if something in it could not be read
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that no other takes its id
        self._visit(value)
        self.digest = self._hash.hexdigest()

    def _write(self, *texts: object) -> None:
        self._hash.update(PRIVATE_PREFIX.sub("", ascii(texts)).encode())

    def _visit(self, value: Any) -> None:
        kind = type(value)
        if value is None or kind in (bool, int, float, complex, str):
            self._write(value)
        elif kind in (bytes, bytearray):
            self._write(kind.__name__, hashlib.sha256(value).hexdigest())
        elif kind is tuple:
            self._visit_all("tuple", value)
        elif kind in (set, frozenset):
            self._write("set", sorted(map(self._digest_apart, value)))
        elif id(value) in self._seen:
            self._write("seen", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            try:
                self._visit_all(kind.__name__, list(self._contents(value)))
            except (Exception, SystemExit):  # as for a connection; any `__reduce__` or import may raise
                self.is_complete = False

    def _visit_all(self, label: str, values: Any) -> None:
        self._write(label, len(values))
        for value in values:
            self._visit(value)

    def _digest_apart(self, value: Any) -> str:
        """A digest that does not depend on which of a set's members came before."""
        outer, self._hash, count = self._hash, hashlib.sha256(), len(self._seen)
        self._visit(value)
        while len(self._seen) > count:
            self._seen.popitem()
        digest, self._hash = self._hash.hexdigest(), outer
        return digest

    def _contents(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in (list, dict):
            yield from value.items() if kind is dict else value
        elif kind is CodeType:
            yield value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_freevars
            yield value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_exceptiontable
        elif isinstance(value, ModuleType):
            yield value.__name__
            if self._note_module(value.__name__):
                yield _namespace(value)
        elif isinstance(value, type):
            yield value.__qualname__, value.__bases__
            is_local = self._note_module(value.__module__)
            if value.__flags__ & _DEFINED_IN_PYTHON and (is_local or not _has_public_name(value)):
                yield _namespace(value)
            else:
                yield value.__module__, source_digest(value.__module__)
        elif kind is FunctionType:
            yield from self._function_contents(value)
        elif kind.__module__.startswith("numba.") and hasattr(value, "py_func"):
            yield kind, value.py_func, value.targetoptions  # its pickle holds a random id
        elif kind not in _LOCKS and not any(value is shared for shared in _SHARED_GENERATORS):
            yield from self._pickled_contents(value)

    def _function_contents(self, function: FunctionType) -> Iterator[Any]:
        if not self._note_module(function.__module__) and _has_public_name(function):
            yield function.__module__, function.__qualname__, source_digest(function.__module__)
            return
        code, scope = function.__code__, function.__globals__
        yield code, function.__defaults__, function.__kwdefaults__, vars(function)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                yield cell.cell_contents
        if not self._note_module(scope.get("__name__")):  # a library's decorator made it
            return
        names = _global_names(code)
        looks_up_by_text = {"eval", "globals"} & names or {"sys", "modules"} <= set(code.co_names)
        self.is_complete &= not (looks_up_by_text or imports_dynamically(code))
        if looks_up_by_text and PRIVATE_PREFIX.match(scope.get("__name__", "")):
            names = (
                scope.keys() - _BOOKKEEPING
            )  # a file keeps its identity, and this may use any of its values
        yield {name: scope[name] for name in sorted((names & scope.keys()) - {"__file__"})}
        for statement in imports_in(code, PRIVATE_PREFIX.sub("", scope.get("__package__") or "")):
            yield self._imported(statement)

    def _imported(self, statement: Import) -> list[Any]:
        """What an import statement in a function will get, if it is local or some members of selearn."""
        if statement.members and statement.module.partition(".")[0] == "selearn":
            module = __import__(statement.module, fromlist=statement.members)
            return [getattr(module, member) for member in statement.members]
        return list(map(self._import_now, statement.names))

    def _import_now(self, name: str) -> ModuleType | None:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names and top not in sys.modules:
            return None  # some standard modules act when they are imported
        try:
            if self._note_module(self._import_module(top).__name__):
                module = self._import_module(name)
                self.imported_later.add(name)
                return module
        except ImportError:
            if name == top:  # otherwise it may be the function of `from module import function`
                self.packages.add(top)
        return None

    def _pickled_contents(self, value: Any) -> Iterator[Any]:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(recipe, str):  # it is pickled by name, as a cached function is
            module = getattr(value, "__module__", None) or type(value).__module__
            yield recipe, getattr(value, "__wrapped__", None) if self._note_module(module) else module
        else:
            yield from recipe[:3]
            yield from (list(items or ()) for items in recipe[3:5])

    def _note_module(self, name: str | None) -> bool:
        """Record that the value uses this module, and tell whether it is local."""
        if name and PRIVATE_PREFIX.match(name):
            return True
        if name and name.partition(".")[0] == "selearn":
            self.selearn_modules.add(name)
        is_local = is_local_module(name)
        (self.local_modules if is_local else self.packages).add((name or "__main__").partition(".")[0])
        return is_local


def _global_names(code: CodeType) -> set[str]:
    """`co_names` would add attributes, and cloudpickle's list lacks what a nested class's body reads."""
    steps = (step for block in code_blocks(code) for step in dis.get_instructions(block))
    return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}


def _namespace(owner: Any) -> dict[str, Any]:
    return {name: value for name, value in sorted(vars(owner).items()) if name not in _BOOKKEEPING}


def _has_public_name(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    return (
        reduce(lambda owner, name: getattr(owner, name, None), value.__qualname__.split("."), module) is value
    )


def dump_by_value(value: Any, found: Fingerprint) -> bytes:
    """A pickle with the code of the local modules that the value uses, as they are in memory."""
    already = cloudpickle.list_registry_pickle_by_value()
    names = found.local_modules - already - {"__main__"}  # cloudpickle always copies the code of `__main__`
    modules = [sys.modules[name] for name in names if isinstance(sys.modules.get(name), ModuleType)]
    file = io.BytesIO()
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        imported_later = {name: sys.modules[name] for name in found.imported_later}
        _Pickler(file, found.local_modules).dump((value, imported_later))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def load_by_value(payload: bytes) -> Any:
    value, imported_later = pickle.loads(payload)
    sys.modules.update(imported_later)
    return value


class _Pickler(cloudpickle.Pickler):
    """Adds what cloudpickle cannot copy: modules that import each other, cached functions, and locks."""

    def __init__(self, file: io.BytesIO, local_modules: set[str]) -> None:
        super().__init__(file)
        self._local_modules = local_modules

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and self._is_local(value.__name__):
            contents = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
            return _empty_module, (value.__name__, hasattr(value, "__path__")), contents
        if type(value) is _CACHED_FUNCTION and self._is_local(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) in _LOCKS:
            return _LOCKS[type(value)], ()
        return super().reducer_override(value)

    def _is_local(self, module: str) -> bool:
        return module.partition(".")[0] in self._local_modules


def _empty_module(name: str, is_package: bool) -> ModuleType:
    module = ModuleType(name)
    if is_package:
        module.__path__ = []
    return module


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
