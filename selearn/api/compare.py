"""Comparing the learners across noise levels on a user's table, as an ordinary run."""

import hashlib
import json
import re
import shlex
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from selearn.api.outputs import check_outputs, output_stream
from selearn.api.results import Results
from selearn.api.run import Session, prepare
from selearn.data.reading import ReadOptions
from selearn.errors import InputError
from selearn.experiment.config.text import parse_yaml

LEARNERS = {
    "tree": "tree",
    "SE-tree": "se_tree",
    "tuned SE-tree": "se_tree_cv",
    "bagging": "bagging",
    "forest": "forest",
}
_MARK = "# Written by `selearn compare`, which replaces this file only while it is unedited: "


class Comparison(NamedTuple):
    results: Results
    config: Path
    report: Path


def compare(
    data: str | PathLike[str],
    target: str | int,
    out: str | PathLike[str] = "results",
    *,
    noise: Sequence[float] = (0, 0.2, 0.4),
    folds: int = 5,
    seeds: int = 5,
    name: str | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **reading: Any,
) -> Comparison:
    """Write the config `out/NAME.yaml`, run it into `out/NAME`, and draw its figures and report.

    name: by default the data file's. `reading` holds the options of `read_table`.
    """
    from selearn.api.plot import plot

    path, out = Path(data).expanduser(), Path(out).expanduser()
    name = name or re.sub(r"[^\w-]+", "_", path.stem).strip("_") or "table"
    unset = vars(ReadOptions())
    options = {key: value for key, value in vars(ReadOptions(**reading)).items() if value != unset[key]}
    problem = {"kind": "table", "path": str(path.absolute()), "target": target, **options}
    text = _config_text(f"Label noise on {path.name}", problem, noise, folds, seeds)

    session, config = Session(jobs, progress=progress), out / f"{name}.yaml"
    if config.is_file() and not _is_unedited(config):
        raise InputError(
            f"{config} was edited, and is kept. Run it with `selearn run {shlex.quote(str(config))} "
            f"--out {shlex.quote(str(out))}`, or pass --name to compare under another name."
        )
    experiment = prepare(parse_yaml(text), out, (), name)
    if path.resolve().is_relative_to(experiment.folder.resolve()):
        raise InputError(
            f"{path} lies in {experiment.folder}, where the run would write. Pass --name or --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    check_outputs({"--out": config}, [path])
    with output_stream(config) as stream:
        stream.write(_marked(text).encode())
    results = session.run(experiment._replace(source=shlex.quote(str(config))))
    return Comparison(results, config, plot(results.folder))


def _config_text(title: str, problem: dict[str, Any], noise: Sequence[float], folds: int, seeds: int) -> str:
    def spelled(value: Any) -> str:  # JSON is YAML, and leaves no doubt about what is text
        return json.dumps(value, ensure_ascii=False)

    lines = [
        "# Edit it, and run it with `selearn run`, then `selearn plot`. Finished trials are reused.",
        f"title: {spelled(title)}",
        "problem:",
        *(f"  {key}: {spelled(value)}" for key, value in problem.items()),
        f"noise: {spelled([float(rate) for rate in noise])}  # shares of training rows given a random class",
        f"folds: {folds}",
        f"seeds: {seeds}",
        "learners:  # the first is the baseline",
        *(f"  {label}: {{kind: {kind}}}" for label, kind in LEARNERS.items()),
    ]
    return "\n".join(lines) + "\n"


def _marked(text: str) -> str:
    return f"{_MARK}{hashlib.sha256(text.encode()).hexdigest()[:8]}\n{text}"


def _is_unedited(config: Path) -> bool:
    text = config.read_text(encoding="utf-8", errors="replace")
    return text == _marked(text.partition("\n")[2])
