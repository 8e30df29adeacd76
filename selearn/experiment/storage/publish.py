"""Putting a run's files in its folder: all of them or none, and never in the place of a user's own."""

import hashlib
import json
import os
import platform
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from selearn import __version__
from selearn.data.files import replacing
from selearn.errors import InputError, WorkError
from selearn.experiment.planning.learner_spec import Foreign
from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.results import (
    BIAS_VARIANCE_FILE,
    FORMAT_VERSION,
    INFO_FILE,
    TRIALS_FILE,
    read_info,
)
from selearn.experiment.storage.store import STORE_FILE

Writer = Callable[[Path], object]

# Every name that a run may write.
RUN_FILES = (
    *(INFO_FILE, TRIALS_FILE, BIAS_VARIANCE_FILE),
    *("summary.csv", "comparison.csv", "ranks.csv", "tables.md", "tables.tex"),
)


def check_folder(folder: Path) -> None:
    """Refuse a folder in which the run would replace files that no run wrote."""
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, but the run needs a folder there. Choose another --out.")
    if (folder / STORE_FILE).exists():
        return
    if (folder / INFO_FILE).exists():
        read_info(folder)
    elif taken := [name for name in RUN_FILES if (folder / name).exists()]:
        raise InputError(f"{folder} is no run, and its {taken[0]} would be replaced. Choose another --out.")


def describe_run(
    plan: Plan, name: str, source: str | None, n_rows: int, timings: dict[str, Any]
) -> dict[str, Any]:
    """The contents of run.json."""
    sweep = plan.sweep
    versions = {"selearn": __version__, "python": platform.python_version()}
    foreign = {
        each.estimator for group in plan.groups for each in group.variants if isinstance(each, Foreign)
    }
    others = sorted({name.partition(".")[0].replace("sklearn", "scikit-learn") for name in foreign})
    for package in ("numpy", "numba", "pandas", "scipy", "joblib", *others):
        with suppress(metadata.PackageNotFoundError):  # such as a user's own module
            versions[package] = metadata.version(package)
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "source": source,
        "config": plan.config.model_dump(),
        "axes": sweep.levels,
        "dataset_axis": sweep.dataset_axis,
        "trials": n_rows,
        "data": plan.remarks,
        "code": plan.version,
        "versions": versions,
        "machine": {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()},
        "timings": timings,
    }


def publish(folder: Path, info: dict[str, Any], writers: Mapping[str, Writer]) -> bool:
    """Draft every file, then put them all in place. Return whether they replaced different results."""
    earlier: dict[str, Any] = {}
    with suppress(InputError):
        earlier = read_info(folder)
    for name in RUN_FILES:  # drafts that a killed run left; the folder's lock is ours now
        for draft in folder.glob(f".*.{name}"):
            if draft.name.removesuffix(f".{name}")[1:].isdigit():
                draft.unlink()
    try:
        with ExitStack() as stack:
            drafts = {name: stack.enter_context(replacing(folder / name)) for name in (INFO_FILE, *writers)}
            for name, write in writers.items():
                write(drafts[name])
            with drafts[TRIALS_FILE].open("rb") as trials:
                digest = hashlib.file_digest(trials, "sha256")
            digest.update(json.dumps(info["config"]).encode())
            info |= {"files": list(writers), "digest": digest.hexdigest()[:16]}
            drafts[INFO_FILE].write_text(json.dumps(info, indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise WorkError(
            f"Cannot write the results in {folder}: {error.strerror}. Is the disk full? "
            "The trials are stored, and the same command goes on from them."
        ) from error
    for name in set(RUN_FILES) & set(earlier.get("files", ())) - set(writers):
        (folder / name).unlink(missing_ok=True)
    return bool(earlier) and earlier.get("digest") != info["digest"]
