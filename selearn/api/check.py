"""Loading finished runs, and judging their claims."""

from collections.abc import Iterator
from pathlib import Path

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


def _load(folder: Path) -> Run:
    run = load_run(folder)
    if note := failure_note(run):
        say(f"{run.name}: {note}")
    return run
