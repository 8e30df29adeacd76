"""Pickling a live object together with the code of the local modules that it uses, as they are in memory."""

import functools
import io
import pickle
import sys
from types import ModuleType
from typing import Any

import cloudpickle

from selearn.stages.user_code.fingerprint import BOOKKEEPING, LOCKS, Fingerprint

_CACHED_FUNCTION = type(functools.cache(int))


def dump(value: Any, found: Fingerprint) -> bytes:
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


def load(payload: bytes) -> Any:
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
            contents = {name: each for name, each in vars(value).items() if name not in BOOKKEEPING}
            return _empty_module, (value.__name__, hasattr(value, "__path__")), contents
        if type(value) is _CACHED_FUNCTION and self._is_local(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) in LOCKS:
            return LOCKS[type(value)], ()
        return super().reducer_override(value)

    def _is_local(self, module: str) -> bool:
        return module.partition(".")[0] in self._local_modules


def _empty_module(name: str, is_package: bool) -> ModuleType:
    module = ModuleType(name)
    if is_package:
        module.__path__ = []
    return module


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
