"""Which of selearn's own files some of its modules can run, so that stored results never outlive an edit."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_ROOT = Path(__file__).parents[2]  # the folder that holds the package
# Parsing the files would add a third of a second to every run. A test holds this against a parser.
_IMPORT = re.compile(
    r"^( *)(?:from (selearn[\w.]*) import (\([^)]*\)|.*)|import (selearn[\w.]*))", re.MULTILINE
)


def imported_files(modules: Iterable[str], inside_functions: bool = True) -> set[Path]:
    """The files of these modules and of their packages, and all that those import, at any remove."""
    files, names = set[Path](), list(modules)
    seen = set[str]()
    while names:
        if not (name := names.pop()) or name in seen:
            continue
        seen.add(name)
        if (file := _file_of(name)) is None:  # a function or a class
            continue
        files.add(file)
        names.append(name.rpartition(".")[0])
        for indent, source, members, module in _IMPORT.findall(file.read_text("utf-8")):
            if inside_functions or not indent:
                names += [source or module, *(f"{source}.{each}" for each in re.findall(r"\w+", members))]
    return files


def digest_of(files: Iterable[Path]) -> str:
    contents = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def _file_of(name: str) -> Path | None:
    if not name.islower():  # on some disks, the class `Table` would be found as table.py
        return None
    path = _ROOT.joinpath(*name.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)
