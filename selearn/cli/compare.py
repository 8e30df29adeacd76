"""The `compare` command."""

from pathlib import Path
from typing import Any

import click

from selearn.cli.options import (
    PATH,
    TableCommand,
    column_options,
    data_argument,
    file_options,
    given,
    jobs_option,
    say,
    target_option,
)
from selearn.errors import InputError


@click.command(cls=TableCommand)
@data_argument
@target_option
@click.option("--noise", default="0,0.2,0.4", show_default=True, metavar="SHARES", help="Of training labels.")
@click.option("--out", default="results", show_default=True, type=PATH, metavar="DIR", help="For the run.")
@click.option("--name", metavar="NAME", help="Of the run and its config.  [default: DATA's]")
@click.option(
    "--noise-kind",
    "noise_kinds",
    multiple=True,
    metavar="KIND",
    help="Such as flip, pair or mine.py:noise. May be repeated.  [default: random]",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Such as auc or log_loss. May be repeated; the first leads.  [default: error]",
)
@click.option(
    "--learner",
    "learners",
    multiple=True,
    metavar="LEARNER",
    help="One more, such as j48, lightgbm.LGBMClassifier or mine.py:Mine. May be repeated.",
)
@click.option(
    "--folds",
    type=int,
    metavar="N",
    help="Of the cross-validation.  [default: 5; a large table is split once]",
)
@click.option(
    "--seeds",
    type=int,
    metavar="N",
    help="Repeats, each with other folds and noise.  [default: 5; fewer on a large table]",
)
@jobs_option
@column_options
@file_options
def compare(data: Path, target: str, noise: str, out: Path, **options: Any) -> None:
    """Find which learner stands up to label noise on a table.

    Writes the config DIR/NAME.yaml, to edit and rerun, and the tables, figures and report in DIR/NAME.
    """
    try:
        rates = [float(rate) for rate in noise.split(",")]
    except ValueError:
        raise InputError(f"--noise: got {noise!r}; write shares from 0 to 1, such as 0,0.2,0.4.") from None
    from selearn.api.compare import compare as compare_learners
    from selearn.api.run import TrialsFailed
    from selearn.report.tables.terminal import print_run

    try:
        results, config, report = compare_learners(data, target, out, noise=rates, **given(options))
    except TrialsFailed as failure:
        if failure.results:
            print_run(failure.results.run, failure.results.analysis)
        raise
    print_run(results.run, results.analysis)
    say(f"Wrote {report}, from the config {config}")
