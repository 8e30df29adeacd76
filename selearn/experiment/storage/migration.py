"""Run folders and stores of formats 1 (selearn 0.1.0) and 2 (0.2.0), read as today's.

Format 1 measures only the error, and lists its files without digests. Its store has only a table `trials`,
which is left as it is, since its keys are those of older code.
Format 2 has the digests of its files in run.json. Its store has today's tables, and `written`, with the
digests of earlier runs' files too.
"""

import hashlib
import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selearn.data.files import file_digest
from selearn.experiment.config.schema import Config
from selearn.stages.metrics.formulas import ERROR

EARLIER_FORMATS = (1, 2)
_INFO_FILE, _TRIALS_FILE = "run.json", "trials.csv"  # as both formats name them
_KEYS_OF_FORMAT_2 = {
    *("format_version", "name", "source", "config", "axes", "units", "dataset_axis", "metrics", "trials"),
    *("data", "code", "versions", "machine", "timings", "files", "digest"),
}
_CONFIG_MARK = "# Written by `selearn compare`, which replaces this file only while it is unedited: "


def current_info(info: dict[str, Any]) -> dict[str, Any]:
    """The run.json of an earlier format, with today's keys but for `same_trials`."""
    if info["format_version"] == 1:
        info = info | {"metrics": [ERROR._asdict()], "files": dict.fromkeys(info["files"], "")}
    return info | {"files": {name: str(digest) for name, digest in info["files"].items()}}


def with_same_trials(info: dict[str, Any], config: Config) -> dict[str, Any]:
    """Earlier formats do not say which points share trials. Those without noise do, whatever its kind."""
    if info["format_version"] not in EARLIER_FORMATS or not (levels := info["axes"]):
        return info
    sizes = [len(values) for values in levels.values()]
    positions = dict(zip(levels, np.indices(sizes).reshape(len(sizes), -1), strict=True))
    rates = {f"class_noise.{name}": rate for name, rate in config.class_noise.items()}
    is_clean = np.ones(np.prod(sizes), dtype=bool)
    for key, rate in (rates | {"noise": config.noise}).items():
        if key in levels:
            is_clean &= np.array([not each for each in levels[key]])[positions[key]]
        else:
            is_clean &= not rate
    for axis in {"noise_kind", "noisy_test"} & levels.keys():
        positions[axis][is_clean] = 0
    firsts = np.ravel_multi_index(tuple(positions.values()), sizes).tolist()
    return info | {"same_trials": dict.fromkeys(config.all_learners, firsts)}


def with_current_columns(info: Mapping[str, Any], trials: pd.DataFrame) -> pd.DataFrame:
    """Format 1 has no share of wrong labels, and no influences on the bias, for which the bias stands in."""
    if info["format_version"] != 1:
        return trials
    trials = trials.assign(wrong_labels=np.nan)
    return trials.assign(bias_influence=trials["bias"]) if "bias" in trials else trials


def caveats_of(info: Mapping[str, Any]) -> dict[str, str]:
    """By measure, what a reader must know of the columns that were made up for."""
    caveat = "This run is from version 0.1.0, so its interval is too narrow. Run it again."
    return dict.fromkeys(("bias", "variance"), caveat) if info["format_version"] == 1 else {}


def proof_of_run_files(info: Mapping[str, Any], store: sqlite3.Connection | None) -> Callable[[Path], bool]:
    """Whether a run's file may be replaced without a record. `info` is its run.json, or empty."""
    if info.get("format_version") == 1:  # `keep_earlier_results` copies these first
        return lambda path: path.name in (_INFO_FILE, *info["files"])
    digests = {*info.get("files", {}).values(), *(_stored_digests(store) if store else ())}
    return lambda path: (
        _is_info_of_format_2(info) if path.name == _INFO_FILE else file_digest(path) in digests
    )


def _stored_digests(store: sqlite3.Connection) -> set[str]:
    if not store.execute("SELECT 1 FROM sqlite_master WHERE name = 'written'").fetchone():
        return set()
    rows = store.execute("SELECT CAST(digest AS BLOB) FROM written")
    return {digest.decode(errors="replace") for (digest,) in rows if digest}


def _is_info_of_format_2(info: Mapping[str, Any]) -> bool:
    if info.get("format_version") != 2 or info.keys() != _KEYS_OF_FORMAT_2:
        return False
    results = info["files"].get(_TRIALS_FILE, "") + json.dumps(info["config"])
    return bool(info["digest"] == hashlib.sha256(results.encode()).hexdigest()[:16])


def keep_earlier_results(folder: Path, earlier: Mapping[str, Any], drawings: Iterable[Path]) -> Path | None:
    """Copy results of format 1 to a folder of their own, and return that. None if there are no such results.

    Format 1 has no digests, so there is no telling whether a user has edited its tables.
    """
    if earlier.get("format_version") != 1:
        return None
    places = (folder / ("format_1" if number == 1 else f"format_1_{number}") for number in count(1))
    place = next(place for place in places if not place.exists())
    tables = [path for path in folder.iterdir() if path.name in (*earlier["files"], _INFO_FILE)]
    for path in filter(Path.is_file, (*drawings, *tables)):
        copy = place / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    return place


def is_marked_config(path: Path) -> bool:
    """In 0.1.0 and 0.2.0, `compare` began its config with a checksum of the other lines."""
    mark, _, text = path.read_text(encoding="utf-8", errors="replace").partition("\n")
    return mark == _CONFIG_MARK + hashlib.sha256(text.encode()).hexdigest()[:8]
