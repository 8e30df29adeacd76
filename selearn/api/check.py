"""Loading finished runs, and judging their claims."""

from collections.abc import Iterator
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from selearn.errors import InputError
from selearn.experiment.execution.terminal import say
from selearn.experiment.storage.run_folder import TRIALS_FILE, Run, find_runs, load_run
from selearn.report.notes import failure_note
from selearn.report.tables.verdicts import CheckedClaim, checked_claims


def check(directory: Path | str) -> list[CheckedClaim]:
    """The verdict on every claim of the run in `directory`, or of the runs in its folders."""
    return [claim for run in finished_runs(directory) for claim in checked_claims(run)]


def finished_runs(directory: Path | str) -> Iterator[Run]:
    """Load them one at a time. A fresh clone has results without their trials, and those are passed over."""
    folders = find_runs(directory)
    # If none has trials, loading the first says how to get them.
    readable = [folder for folder in folders if (folder / TRIALS_FILE).exists()] or folders
    if skipped := [folder.name for folder in folders if folder not in readable]:
        say(f"Left out until they are run again, as they have no {TRIALS_FILE}: {', '.join(skipped)}.")
    return map(_load, readable)


def one_run(source: Any) -> Run:
    """From a run's folder, or from the result of `run`."""
    if isinstance(run := getattr(source, "run", None), Run):
        return run
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"The run is a {type(source).__name__}. Give its folder, or the result of selearn.run."
        )
    first, *others = find_runs(Path(source))
    if others:
        raise InputError(f"{source} holds {len(others) + 1} runs. Name the folder of one, such as {first}.")
    return _load(first)


def check_inches(width: Any) -> None:
    if not (isinstance(width, Real) and 1.5 <= float(width) <= 30):
        raise InputError(f"got {width!r}; give the width in inches, from 1.5 to 30.", "width")


def _load(folder: Path) -> Run:
    run = load_run(folder)
    if note := failure_note(run):
        say(f"{run.name}: {note}")
    return run
