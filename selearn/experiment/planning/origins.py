"""What a run is made from: its config, the user's files with their digests, and the packages' versions.

This is noted when the run is planned, since any of them may change before the run is archived.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path, PurePath
from typing import Any

import yaml

from selearn import __version__
from selearn.data.files import file_digest
from selearn.experiment.config.schema import Config
from selearn.experiment.config.text import config_text
from selearn.experiment.trials.problems import Source
from selearn.problems.datasets import dataset_package
from selearn.stages.sources.tables import Dataset, Needs, UserTable
from selearn.stages.user_code import Part
from selearn.stages.user_code.modules import declared_version
from selearn.stages.user_code.resolving import loaded_snapshots
from selearn.stages.user_code.snapshot import Snapshot

_NUMERICAL = ("joblib", "llvmlite", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
_READERS = ("chardet", "python-calamine")


@dataclass(frozen=True)
class UserFile:
    named_by: str  # the path in the config that leads to it; empty for a module that is found by its name
    name: str  # from the folder that holds that path, or else from the folder in which Python found it
    path: str
    sha256: str


@dataclass(frozen=True)
class Origins:
    config: str  # as YAML, since the JSON of run.json turns every key into text
    code: list[UserFile]
    data: list[UserFile]
    requirements: dict[str, str]  # versions, by the names under which the packages are installed
    obstacles: list[str]  # why these would not be enough to repeat the run

    def record(self, folder: Path) -> dict[str, Any]:
        """For the run in `folder`. Paths start from there, so that a project can be moved as a whole."""
        record = asdict(self)
        for file in (*record["code"], *record["data"]):
            with suppress(ValueError):  # Windows has no path from one drive to another
                file["path"] = os.path.relpath(file["path"], folder.resolve())
        return record


def find_origins(config: Config, sources: list[Source], needs: Needs, parts: list[Part]) -> Origins:
    """Call it once all of the config's code has been loaded."""
    snapshots = loaded_snapshots(needs.folder)
    tables = {
        (getattr(source, key), path)
        for source in sources
        if isinstance(source, UserTable)
        for key, path in source.files(needs).items()
    }
    obstacles = [
        f"{module} imports modules by computed names, or compiled ones, so its files cannot be listed. "
        "Use import statements, or install it as a package."
        for module, snapshot in snapshots.items()
        if not snapshot.is_complete
    ]
    obstacles += [
        f"{file} was edited after the program had imported it. Run the config again in a new session."
        for part in parts
        for file in part.edited_files
    ]
    try:
        text = config_text(config)
    except yaml.representer.RepresenterError as error:
        text = ""
        obstacles.append(
            f"its config holds the Python object {error.args[1]}. Save tables as files, name code as "
            "file.py:name or package.module.name, and run the config again."
        )
    imported = {package for part in parts for package in part.packages}
    for module, snapshot in snapshots.items():
        is_installed = not any(snapshot.sources.values())
        imported |= {module.partition(".")[0]} if is_installed else snapshot.packages
    packages = {dataset_package(source.name) for source in sources if isinstance(source, Dataset)}
    packages |= {*_NUMERICAL, *(_READERS if tables else ()), *_distributions(imported)}
    versions = {package: version for package in sorted(packages) if (version := declared_version(package))}
    return Origins(
        text,
        [file for module, snapshot in snapshots.items() for file in _code_files(module, snapshot)],
        [file for written, path in sorted(tables) for file in _data_files(written, path)],
        {"selearn": __version__} | versions,
        obstacles,
    )


def _distributions(imported: Iterable[str]) -> set[str]:
    """The names under which these top-level modules are installed."""
    names = set(imported) - sys.stdlib_module_names - {"python", "selearn", "sklearn"}
    if not (renamed := {name for name in names if not declared_version(name)}):
        return names
    owners = metadata.packages_distributions()  # which reads every installed package's list of files
    return (names - renamed) | {owner for name in renamed for owner in owners.get(name, [])}


def _code_files(module: str, snapshot: Snapshot) -> Iterator[UserFile]:
    beside = Path(snapshot.folders[0]) if module.endswith(".py") else None
    for name, source in sorted(snapshot.sources.items()):
        if source is None or source.path is None:
            continue
        path = Path(source.path)
        depth = name.count(".") + 1 + (source.folders is not None)  # a package's file is its __init__.py
        tail = PurePath(*path.parts[-depth:])
        named_by = module if beside and beside / tail == path else ""
        yield UserFile(
            named_by, tail.as_posix(), str(path.resolve()), hashlib.sha256(source.text).hexdigest()
        )


def _data_files(written: str, path: Path) -> Iterator[UserFile]:
    """Of a folder of Parquet files, Arrow reads all whose names do not start with a dot or an underscore."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        inner = file.relative_to(path).parts
        if file.is_file() and not any(part.startswith((".", "_")) for part in inner):
            name = PurePath(path.name, *inner).as_posix()
            yield UserFile(written, name, str(file.resolve()), file_digest(file))
