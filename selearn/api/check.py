"""Judge the claims of finished runs."""

from pathlib import Path

from selearn.api.finished import finished_runs
from selearn.report.tables.verdicts import CheckedClaim, checked_claims


def check(directory: Path | str) -> list[CheckedClaim]:
    """The verdict on every claim of the run in `directory`, or of the runs in its folders."""
    return [claim for run in finished_runs(directory) for claim in checked_claims(run)]
