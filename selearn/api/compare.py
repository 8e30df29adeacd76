"""Comparing learners across noise levels on a user's table, as an ordinary run."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from selearn.api.arguments import check_outputs
from selearn.api.options import CompareOptions, StudyOptions
from selearn.api.results import Results
from selearn.api.run import Session, TrialsFailed, prepare, run_arguments
from selearn.data.files import Output
from selearn.data.reading import ReadOptions, read_table
from selearn.errors import InputError, option, suggest
from selearn.experiment.config.text import parse_yaml
from selearn.experiment.storage.migration import is_marked_config
from selearn.learners.catalogue import LEARNERS as KINDS
from selearn.options import FilePath, takes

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


@takes(CompareOptions)
def compare(
    data: FilePath, target: str | int, out: FilePath = "results", *, options: CompareOptions
) -> Comparison:
    """Write the config `out/NAME.yaml`, run it into `out/NAME`, and draw its figures and report."""
    from selearn.api.plot import plot

    path, out = Path(data).expanduser(), Path(out).expanduser()
    usual = vars(ReadOptions())
    reading = {key: value for key, value in vars(options.reading).items() if value != usual[key]}
    problem = {"kind": "table", "path": str(path.absolute()), "target": target, **reading}
    further = dict(map(_learner, _references(options.study.learners)))
    n_rows = len(read_table(path, target, **reading).labels)
    text = _config_text(_config(problem, n_rows, further, options.study))

    name = options.name or next(each for each in _names(path) if _is_free(out / each, problem))
    session, config = Session(options.jobs, progress=options.progress), out / f"{name}.yaml"
    advice = (
        f"If it was edited, run it with `selearn run {run_arguments(config, out=out)}`, "
        f"or pass {option('name')} to compare under another name."
    )
    config_file = Output(config, "config", advice=advice, proof=is_marked_config)
    config_file.check()
    if path.resolve().is_relative_to((out / name).resolve()):
        raise InputError(
            f"{path} lies in {out / name}, where the run would write. "
            f"Pass {option('name')} or {option('out')}."
        )
    experiment = prepare(parse_yaml(text), out, (), name, keeps_wording=True)
    out.mkdir(parents=True, exist_ok=True)
    check_outputs({"out": config}, [path])
    config_file.write(text.encode())
    try:
        results = session.run(experiment._replace(source=run_arguments(config)))
    except TrialsFailed as failure:
        if failure.results is None:
            raise
        raise TrialsFailed(
            f"{failure}\nThe report is {plot(failure.results.folder)}.", failure.results
        ) from None
    return Comparison(results, config, plot(results.folder))


def _config(
    problem: Mapping[str, Any], n_rows: int, further_learners: dict[str, Any], study: StudyOptions
) -> dict[str, Any]:
    noise_kinds = _references(study.noise_kinds)
    return {
        "title": f"Label noise on {Path(problem['path']).name}",
        "problem": problem,
        "noise": [float(rate) for rate in study.noise],
        "noise_kind": noise_kinds[0] if len(noise_kinds) == 1 else noise_kinds,
        "metrics": list(dict.fromkeys([*_references(study.metrics), "error", "balanced_error"])),
        **_protocol(n_rows, study.folds, study.seeds),
        "learners": _usual_learners(n_rows) | further_learners,
    }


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
        label = next((label for label, kind in LEARNERS.items() if kind == reference), reference)
        return label, {"kind": reference}
    if "." not in reference:
        word = reference.lower()
        known = [name for name in _LIBRARIES if len(word) > 2 and word in name.lower()]
        fix = f"Did you mean {known[0]!r}?" if len(known) == 1 else suggest(reference, KINDS)
        raise InputError(
            f"there is no learner {reference!r}. {fix} "
            "Another library's classifier is named as package.Class, and your own as file.py:Class.",
            "learners",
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
