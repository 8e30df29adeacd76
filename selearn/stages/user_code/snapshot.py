"""A user's file and the local modules that it imports, as they were when it was read.

The modules run from the copied text, inside a package that no other snapshot shares. So two folders may each
have a `mine.py`, an edit never meets a module that was imported earlier, and a worker needs no disk.
"""

import builtins
import hashlib
import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple
from uuid import uuid4

from selearn.stages.user_code.modules import (
    declared_version,
    imports_dynamically,
    imports_in,
    is_installed_path,
)


class Source(NamedTuple):
    path: str | None  # None for a package without `__init__.py`
    text: bytes
    folders: list[str] | None  # where a package's modules are; None for a plain module

    @classmethod
    def read(cls, spec: ModuleSpec) -> "Source":
        text = Path(spec.origin).read_bytes() if spec.origin else b""
        folders = spec.submodule_search_locations
        return cls(spec.origin, text, None if folders is None else list(folders))

    def compiled(self) -> CodeType:
        return compile(self.text, self.path or "<package>", "exec", dont_inherit=True)


class Snapshot:
    """Also the import system's finder and loader for its own package."""

    def __init__(self, folders: list[str]) -> None:
        self.package = f"_selearn_user_{uuid4().hex}"
        self.folders = folders  # searched before `sys.path`, as a script's folder is
        self.sources: dict[str, Source | None] = {}  # None where a name is no local module
        self.packages: set[str] = set()  # the installed ones that are imported
        self.is_complete = True  # False if it may run local code that is not in `sources`

    def add_file(self, path: Path) -> str:
        """Take in a file by its path, and return its name as a module."""
        name = path.stem
        # A file `lightgbm.py` that imports lightgbm does not mean itself.
        if not name.isidentifier() or name == "selearn" or _is_installed(find_on_path(name)):
            self.sources[name], name = None, "__part__"
        self.sources[name] = Source(str(path), path.read_bytes(), None)
        return name

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        """`importlib.import_module`, with the snapshot's modules in front."""
        if self.package not in sys.modules:
            sys.meta_path.insert(0, self)
        return importlib.import_module(self._private(name) or name, package)

    def follow_imports(self) -> None:
        """Take in the modules that functions would import only once they are called."""
        followed: set[str] = set()
        while names := self.sources.keys() - followed:
            followed |= names
            for name in sorted(names):
                if source := self.sources[name]:
                    self._follow(name, source)

    def digest(self) -> str:
        texts = {name: source.text for name, source in sorted(self.sources.items()) if source}
        versions = [declared_version(name) for name in texts if "." not in name]
        return hashlib.sha256(repr((texts, versions)).encode()).hexdigest()

    def is_current(self) -> bool:
        files = [(Path(each.path), each.text) for each in self.sources.values() if each and each.path]
        return all(path.is_file() and path.read_bytes() == text for path, text in files)

    def source(self, name: str) -> Source | None:
        if name not in self.sources:
            self.sources[name] = Source.read(spec) if (spec := self._locate(name)) else None
        return self.sources[name]

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package or (source := self.source(name) if name else _ROOT) is None:
            return None
        loader: Any = self
        spec = ModuleSpec(fullname, loader, origin=source.path, is_package=source.folders is not None)
        spec.has_location = source.path is not None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = self.source(module.__name__.partition(".")[2]) if "." in module.__name__ else _ROOT
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec((source or _ROOT).compiled(), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        private = None if level else self._private(name)
        module = builtins.__import__(private or name, globals, locals, fromlist, level)
        if private and not fromlist:  # `import a.b` binds `a`
            return sys.modules[f"{self.package}.{name.partition('.')[0]}"]
        if module is importlib:
            module = ModuleType("importlib")
            vars(module).update(import_module=self.import_module, __getattr__=importlib.__getattribute__)
        return module

    def _private(self, name: str) -> str | None:
        top = name.partition(".")[0]
        return f"{self.package}.{name}" if top and top != self.package and self.source(top) else None

    def _follow(self, name: str, source: Source) -> None:
        try:
            code = source.compiled()
        except SyntaxError:  # which shows if the module is ever imported
            return
        self.is_complete &= not imports_dynamically(code)
        home = f"{self.package}.{name}"
        package = home.rpartition(".")[0] if source.folders is None else home
        for imported in (each for statement in imports_in(code, package) for each in statement.names):
            if imported != self.package:
                own_name = imported.removeprefix(f"{self.package}.")
                if not self.source(own_name) and "." not in imported:
                    self.packages.add(imported)

    def _locate(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if parent:
            package = self.source(parent)
            return PathFinder.find_spec(last, package.folders) if package and package.folders else None
        if name in ("selearn", "__main__"):
            return None
        spec = PathFinder.find_spec(name, self.folders)
        if not (spec and spec.origin):  # a mere folder of that name comes last
            spec = find_on_path(name) or spec
        if spec is None or _is_installed(spec):
            return None
        if _is_compiled(spec):  # it cannot be copied, so it is imported as usual
            self.is_complete = False
            return None
        return spec


_ROOT = Source(None, b"", [])


def find_on_path(name: str) -> ModuleSpec | None:
    """Where Python would import a top-level module from."""
    try:
        return importlib.util.find_spec(name)
    except (ValueError, ImportError):
        return None


def _is_installed(spec: ModuleSpec | None) -> bool:
    if spec is None:
        return False
    path = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    return path is None or is_installed_path(path)  # a module without a path is built into Python


def _is_compiled(spec: ModuleSpec) -> bool:
    if spec.origin and not spec.origin.endswith(".py"):
        return True
    files = (file for folder in spec.submodule_search_locations or () for file in Path(folder).rglob("*"))
    return any(file.suffix in (".so", ".pyd") for file in files)
