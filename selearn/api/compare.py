"""Comparing learners across noise levels on a user's table, as an ordinary run."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from selearn.api.outputs import check_outputs
from selearn.api.results import Results
from selearn.api.run import Session, TrialsFailed, prepare
from selearn.data.files import Output
from selearn.data.reading import ReadOptions, read_table
from selearn.errors import InputError, suggest
from selearn.experiment.config.text import parse_yaml
from selearn.experiment.storage.migration import is_marked_config
from selearn.learners.registry import LEARNERS as KINDS

LEARNERS = {
    "tree": "tree",
    "SE-tree": "se_tree",
    "tuned SE-tree": "se_tree_cv",
    "bagging": "bagging",
    "forest": "forest",
}
_LIBRARIES = ("xgboost.XGBClassifier", "lightgbm.LGBMClassifier", "catboost.CatBoostClassifier")
_SMALL_TABLE, _LARGE_TABLE = 5_000, 20_000  # rows
_MOST_TRAINING_ROWS = 50_000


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
    noise_kinds: str | Sequence[str] = (),
    metrics: str | Sequence[str] = (),
    learners: str | Sequence[str] = (),
    folds: int | None = None,
    seeds: int | None = None,
    name: str | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **reading: Any,
) -> Comparison:
    """Write the config `out/NAME.yaml`, run it into `out/NAME`, and draw its figures and report.

    learners: further ones, each a kind, an importable class or `file.py:name`.
    folds, seeds: by default 5 each, and less work on a large table.
    name: by default the data file's. `reading` holds the options of `read_table`.
    """
    from selearn.api.plot import plot

    path, out = Path(data).expanduser(), Path(out).expanduser()
    unset = vars(ReadOptions())
    options = {key: value for key, value in vars(ReadOptions(**reading)).items() if value != unset[key]}
    problem = {"kind": "table", "path": str(path.absolute()), "target": target, **options}
    further = dict(map(_learner, _references(learners)))
    n_rows = len(read_table(path, target, **reading).labels)
    values: dict[str, Any] = {
        "title": f"Label noise on {path.name}",
        "problem": problem,
        "noise": [float(rate) for rate in noise],
        "noise_kind": _references(noise_kinds),
        "metrics": list(dict.fromkeys([*_references(metrics), "error", "balanced_error"])),
        **_protocol(n_rows, folds, seeds),
        "learners": _usual_learners(n_rows) | further,
    }
    if len(values["noise_kind"]) == 1:
        values["noise_kind"] = values["noise_kind"][0]
    text = _config_text(values)

    name = name or next(each for each in _names(path) if _is_free(out / each, problem))
    session, config = Session(jobs, progress=progress), out / f"{name}.yaml"
    advice = (
        f"If it was edited, run it with `selearn run {shlex.quote(str(config))} "
        f"--out {shlex.quote(str(out))}`, or pass --name to compare under another name."
    )
    config_file = Output(config, "config", advice=advice, proof=is_marked_config)
    config_file.check()
    if path.resolve().is_relative_to((out / name).resolve()):
        raise InputError(f"{path} lies in {out / name}, where the run would write. Pass --name or --out.")
    experiment = prepare(parse_yaml(text), out, (), name, names_flags=True)
    out.mkdir(parents=True, exist_ok=True)
    check_outputs({"--out": config}, [path])
    config_file.write(text.encode())
    try:
        results = session.run(experiment._replace(source=shlex.quote(str(config))))
    except TrialsFailed as failure:
        if failure.results is None:
            raise
        raise TrialsFailed(
            f"{failure}\nThe report is {plot(failure.results.folder)}.", failure.results
        ) from None
    return Comparison(results, config, plot(results.folder))


def _references(given: str | Sequence[str]) -> list[str]:
    """With whole paths in each `file.py:name`, since the config lies in another folder."""
    found = []
    for reference in [given] if isinstance(given, str) else given:
        if not isinstance(reference, str):
            raise InputError(
                f"compare writes a config, so it takes names. Give {reference!r} to selearn.run."
            )
        file, _, name = reference.rpartition(":")
        found.append(f"{Path(file).expanduser().absolute()}:{name}" if file.endswith(".py") else reference)
    return found


def _learner(reference: str) -> tuple[str, dict[str, str]]:
    if reference in KINDS:
        return next((label for label, kind in LEARNERS.items() if kind == reference), reference), {
            "kind": reference
        }
    if "." not in reference:
        word = reference.lower()
        known = [name for name in _LIBRARIES if len(word) > 2 and word in name.lower()]
        fix = f"Did you mean {known[0]!r}?" if len(known) == 1 else suggest(reference, KINDS)
        raise InputError(
            f"--learner: there is no learner {reference!r}. {fix} "
            "Another library's classifier is named as package.Class, and your own as file.py:Class."
        )
    return re.split("[.:]", reference)[-1], {"estimator": reference}


def _usual_learners(n_rows: int) -> dict[str, dict[str, Any]]:
    learners: dict[str, dict[str, Any]] = {label: {"kind": kind} for label, kind in LEARNERS.items()}
    if n_rows > _LARGE_TABLE:  # each threshold of a full tree would cost the SE-tree a bitset of all rows
        learners["SE-tree"] |= {"primary_tree": {"max_depth": 10}, "max_nodes": 100_000}
    return learners


def _protocol(n_rows: int, folds: int | None, seeds: int | None) -> dict[str, Any]:
    """More rows give a precise error from fewer fits."""
    if seeds is None:
        seeds = 5 if n_rows <= _SMALL_TABLE else 2 if n_rows <= _LARGE_TABLE else 3
    if folds is None and n_rows > _LARGE_TABLE:
        return {"train_fraction": float(f"{min(0.8, _MOST_TRAINING_ROWS / n_rows):.2g}"), "seeds": seeds}
    return {"folds": 5 if folds is None else folds, "seeds": seeds}


def _names(path: Path) -> Iterator[str]:
    """The file's name, then that with its folder's, then numbered ones."""
    plain = lambda text: re.sub(r"[^\w-]+", "_", text).strip("_")
    name = plain(path.stem) or "table"
    yield from (name, plain(f"{path.absolute().parent.name}_{name}"))
    yield from (f"{name}_{number}" for number in count(2))


def _is_free(folder: Path, problem: Mapping[str, Any]) -> bool:
    """Whether this run's name is unused, or belongs to an earlier comparison on the same file and target."""
    config = folder.with_name(f"{folder.name}.yaml")
    if not config.exists():
        return not (folder / "run.json").exists()
    try:
        earlier = parse_yaml(config.read_text(encoding="utf-8", errors="replace"))["problem"]
        return Path(earlier["path"]).samefile(problem["path"]) and str(earlier["target"]) == str(
            problem["target"]
        )
    except (InputError, OSError, KeyError, TypeError):
        return False


def _config_text(values: Mapping[str, Any]) -> str:
    def spelled(value: Any) -> str:  # JSON is YAML, and leaves no doubt about what is text
        return json.dumps(value, ensure_ascii=False)

    comments = {
        "noise": "  # shares of the training rows that are hit",
        "learners": "  # the first is the baseline",
    }
    lines = ["# Edit it, and run it with `selearn run`, then `selearn plot`. Finished trials are reused."]
    for key, value in values.items():
        if isinstance(value, Mapping):
            lines.append(f"{key}:{comments.get(key, '')}")
            lines += [f"  {name}: {spelled(item)}" for name, item in value.items()]
        elif value != []:
            lines.append(f"{key}: {spelled(value)}{comments.get(key, '')}")
    return "\n".join(lines) + "\n"
