"""Judge the claims of finished runs."""

from pathlib import Path

from selearn.experiment.results import find_runs, load_run
from selearn.report.verdicts import CheckedClaim, checked_claims


def check(directory: Path | str) -> list[CheckedClaim]:
    """The verdict on every claim of the run in `directory`, or of the runs in its folders."""
    return [claim for folder in find_runs(directory) for claim in checked_claims(load_run(folder))]
