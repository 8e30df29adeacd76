"""Putting a run's files in its folder: all of them or none, and never in the place of a user's own."""

import json
import os
import platform
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from selearn import __version__
from selearn.data.files import Output, check_replaceable, drafting, file_digest, has_digest, put_in_place
from selearn.errors import InputError, WorkError, option
from selearn.experiment.planning.plan import Plan
from selearn.experiment.storage.migration import keep_earlier_results, proof_of_run_files
from selearn.experiment.storage.run_folder import (
    BIAS_VARIANCE_FILE,
    CHANGED_LABELS_FILE,
    ENVIRONMENT_FILE,
    ENVIRONMENT_KEYS,
    FORMAT_VERSION,
    INFO_FILE,
    OUTPUTS_FILE,
    PREDICTIONS_FILE,
    TIMES_FILE,
    TRIALS_FILE,
    read_info,
)
from selearn.experiment.storage.store import STORE_FILE, Store, open_store

Writer = Callable[[Path], object]

_TABLES = ("summary.csv", "comparison.csv", "tables.md", "tables.tex")
_ALWAYS = (TRIALS_FILE, TIMES_FILE, *_TABLES, ENVIRONMENT_FILE, INFO_FILE)
_ACROSS_DATASETS, _KEPT_FILES = ("ranks.csv", "pairs.csv"), (PREDICTIONS_FILE, CHANGED_LABELS_FILE)
# All that a run may write.
_RUN_FILES = (*_ALWAYS, *_ACROSS_DATASETS, BIAS_VARIANCE_FILE, OUTPUTS_FILE, *_KEPT_FILES)


def check_folder(folder: Path, plan: Plan) -> None:
    """Refuse a folder in which the run would replace its own input, or a file that no run wrote."""
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(
                f"{path} is a file, but the run needs a folder there. Choose another {option('out')}."
            )
    for path in (folder / name for name in (STORE_FILE, *_RUN_FILES)):
        if path.exists() and any(map(path.samefile, plan.inputs)):
            raise InputError(
                f"{path} is this run's input, and lies among its outputs. "
                f"Move it, or choose another {option('out')}."
            )
    names = [*_ALWAYS, *(_KEPT_FILES if plan.config.keep_predictions else ())]
    names += _ACROSS_DATASETS if plan.sweep.dataset_axis else ()
    names += [BIAS_VARIANCE_FILE] if plan.config.bias_variance else []
    names += [OUTPUTS_FILE] * any(each.estimator for group in plan.groups for each in group.learners)
    outputs = _outputs(folder)
    if not all(outputs[name].is_replaceable() for name in names) and (folder / STORE_FILE).exists():
        with open_store(folder, read_only=True) as store:
            outputs = _outputs(folder, store)
    check_replaceable(outputs[name] for name in names)


def describe_run(
    plan: Plan, folder: Path, source: str | None, n_rows: int, timings: dict[str, Any]
) -> dict[str, Any]:
    """The contents of run.json and environment.json."""
    versions = {"selearn": __version__, "python": platform.python_version()}
    for package in ("numpy", "numba", "pandas", "scipy", "joblib"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    for package, version in plan.packages.items():
        versions.setdefault("scikit-learn" if package == "sklearn" else package, version)
    return {
        "format_version": FORMAT_VERSION,
        "name": folder.name,
        "source": source,
        "config": plan.config.model_dump(),
        "axes": plan.sweep.levels,
        "units": plan.units(),
        "dataset_axis": plan.sweep.dataset_axis,
        "metrics": [column._asdict() for column in plan.metric_columns],
        "told": plan.told(),
        "trials": n_rows,
        "data": plan.remarks,
        "code": plan.version,
        "versions": versions,
        "machine": {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()},
        "timings": timings,
        "origins": plan.origins.record(folder),
    }


def publish(
    folder: Path,
    info: dict[str, Any],
    writers: Mapping[str, Writer],
    store: Store,
    drawings: Iterable[Path],
    say: Callable[[str], None],
    on_new_results: Callable[[], None],
) -> dict[str, str]:
    """Draft every file, then put them all in place. Return their digests, by name.

    `drawings` are the figures and pages in the folder. `on_new_results` is called before different results
    are replaced. `info["kept"]["source"]` identifies what the files of predictions are made from. They take
    long to write, so they stay if that is the same.
    """
    if place := keep_earlier_results(folder, _earlier_info(folder), drawings):
        say(f"{folder.name}: the results that an earlier selearn wrote here are kept in {place}.")
    for name in _RUN_FILES:  # drafts that a killed run left; the folder's lock is ours now
        for draft in folder.glob(f".*.{name}"):
            if draft.name.removesuffix(f".{name}")[1:].isdigit():
                draft.unlink()
    standing = _standing_files(folder, info["kept"]["source"])
    writers = {name: write for name, write in writers.items() if name not in standing}
    environment = {key: info[key] for key in ("format_version", *ENVIRONMENT_KEYS)}
    study = {key: value for key, value in info.items() if key not in ENVIRONMENT_KEYS}
    # run.json comes last, since it says that the run is finished.
    writers = {**writers, ENVIRONMENT_FILE: _json_writer(environment), INFO_FILE: _json_writer(study)}
    with ExitStack() as stack:
        drafts = {name: stack.enter_context(drafting(folder / name)) for name in writers}
        digests = dict(standing)
        for name, write in writers.items():
            if name == ENVIRONMENT_FILE:  # which follows the files that it describes
                environment["kept"]["files"] = {
                    each: digests[each] for each in _KEPT_FILES if each in digests
                }
            _write(write, drafts[name], folder / name)
            digests[name] = file_digest(drafts[name])
        outputs = _outputs(folder, store)
        check_replaceable(outputs[name] for name in writers)  # before anything is removed
        if _holds_other_results(folder, info, digests):
            on_new_results()
        for name in outputs.keys() - digests.keys():
            outputs[name].remove()
        put_in_place({outputs[name]: draft for name, draft in drafts.items()})
    return digests


def _standing_files(folder: Path, source: str | None) -> dict[str, str]:
    """The digests of the files of predictions that were made from this source, and are unchanged."""
    with suppress(KeyError, TypeError):  # environment.json may be absent or damaged
        earlier = _earlier_info(folder)["kept"]
        if source and earlier["source"] == source:
            digests = {name: earlier["files"][name] for name in _KEPT_FILES}
            return {name: digest for name, digest in digests.items() if has_digest(folder / name, digest)}
    return {}


def _outputs(folder: Path, store: Store | None = None) -> dict[str, Output]:
    advice = f"Move what you want to keep out of the run's folder, or choose another {option('out')}."
    proof = proof_of_run_files(_earlier_info(folder), store.connection if store else None)
    return {name: Output(folder / name, "result file", advice=advice, proof=proof) for name in _RUN_FILES}


def _holds_other_results(folder: Path, info: Mapping[str, Any], digests: Mapping[str, str]) -> bool:
    """Judged by the tables, since the trials' last bits may differ from one processor to another."""
    if not (earlier := _earlier_info(folder)):
        return False
    is_same_config = json.dumps(earlier.get("config")) == json.dumps(info["config"])
    return not (is_same_config and all(has_digest(folder / name, digests[name]) for name in _TABLES))


def _json_writer(values: Mapping[str, Any]) -> Writer:
    return lambda path: path.write_bytes(f"{json.dumps(values, indent=1)}\n".encode())


def _write(write: Writer, path: Path, shown: Path) -> None:
    try:
        write(path)
    except OSError as error:
        raise WorkError(
            f"Cannot write the results to {shown}: {error.strerror or error}. Is the disk full? "
            "The trials are stored, and the same command goes on from them."
        ) from error


def _earlier_info(folder: Path) -> dict[str, Any]:
    return read_info(folder) if (folder / INFO_FILE).exists() else {}
