"""What earlier releases left in a folder of results, before selearn kept a record of each file."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from selearn.data.files import file_digest
from selearn.experiment.storage.run_folder import INFO_FILE, TRIALS_FILE, read_info
from selearn.experiment.storage.store import Store

_KEYS_OF_FORMAT_2 = {
    *("format_version", "name", "source", "config", "axes", "units", "dataset_axis", "metrics", "trials"),
    *("data", "code", "versions", "machine", "timings", "files", "digest"),
}
_CONFIG_MARK = "# Written by `selearn compare`, which replaces this file only while it is unedited: "


def proof_of_run_files(info: Mapping[str, Any], store: Store | None) -> Callable[[Path], bool]:
    """Whether a run's file may be replaced without a record. `info` is its run.json, or empty."""
    if info.get("format_version") == 1:  # `keep_format_1` copies these first
        return lambda path: path.name in (INFO_FILE, *info["files"])
    # Format 2 has the digests in run.json. Its store has those of earlier runs too.
    digests = {*info.get("files", {}).values(), *(store.digests_of_format_2() if store else ())}
    return lambda path: _is_info_of_format_2(info) if path.name == INFO_FILE else file_digest(path) in digests


def _is_info_of_format_2(info: Mapping[str, Any]) -> bool:
    if info.get("format_version") != 2 or info.keys() != _KEYS_OF_FORMAT_2:
        return False
    results = info["files"].get(TRIALS_FILE, "") + json.dumps(info["config"])
    return bool(info["digest"] == hashlib.sha256(results.encode()).hexdigest()[:16])


def keep_format_1(folder: Path, drawings: Iterable[Path]) -> Path | None:
    """Copy results of format 1 to a folder of their own, and return that. None if there are no such results.

    Format 1 has no digests, so there is no telling whether a user has edited its tables.
    """
    earlier = read_info(folder) if (folder / INFO_FILE).exists() else {}
    if earlier.get("format_version") != 1:
        return None
    places = (folder / ("format_1" if number == 1 else f"format_1_{number}") for number in count(1))
    place = next(place for place in places if not place.exists())
    tables = [path for path in folder.iterdir() if path.name in (*earlier["files"], INFO_FILE)]
    for path in filter(Path.is_file, (*drawings, *tables)):
        copy = place / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    return place


def is_marked_config(path: Path) -> bool:
    """In 0.1.0 and 0.2.0, `compare` began its config with a checksum of the other lines."""
    mark, _, text = path.read_text(encoding="utf-8", errors="replace").partition("\n")
    return mark == _CONFIG_MARK + hashlib.sha256(text.encode()).hexdigest()[:8]
