"""The commands for studies: `run`, `configs`, `datasets`, and those that read finished runs."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selearn.api.options import ArchiveOptions, PlotOptions, RunOptions, TableOptions
from selearn.cli.flags import Command, flags, say
from selearn.data.text import printable
from selearn.errors import InputError, WorkError, suggest
from selearn.options import filled, flag_name

if TYPE_CHECKING:
    from selearn.api.results import Results
    from selearn.api.run import Experiment

_directory = click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))


@click.command(cls=Command)
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
@click.option("--out", default="results", show_default=True, metavar="DIR", help="Each run goes in DIR/NAME.")
@click.option("--dry-run", is_flag=True, help="Count the trials and estimate the time, and write nothing.")
@flags(RunOptions)
def run(configs: tuple[str, ...], out: str, dry_run: bool, **given: Any) -> None:
    """Run experiments, or go on with unfinished ones.

    CONFIG is a YAML file, or a name from `selearn configs`.
    """
    from selearn.experiment.execution.workers import LocalWorkers

    options: RunOptions = filled(RunOptions, given)
    jobs, scheduler = options.workers.jobs, options.workers.scheduler
    overrides, more_seeds, fresh = options.trials.set, options.trials.more_seeds, options.trials.fresh
    workers = click.get_current_context().with_resource(LocalWorkers(jobs))
    if not (dry_run or scheduler):
        workers.start_early()  # before the slow imports below, which the workers then make at the same time
    from selearn.api.run import Session, TrialsFailed, prepare, prepare_more_seeds

    session = Session(jobs, scheduler, fresh=fresh, workers=workers)
    asked = {config: prepare(config, out, overrides, workers=workers) for config in dict.fromkeys(configs)}
    experiments = list(asked.values())
    if more_seeds is not None:
        experiments += [
            prepare_more_seeds(own, config, overrides, more_seeds) for config, own in asked.items()
        ]
    folder, uses = Counter(experiment.folder for experiment in experiments).most_common(1)[0]
    if uses > 1:
        raise InputError(f"Two of these configs would both write {folder}. Rename one.")
    if dry_run:
        for experiment in experiments:
            for note in experiment.notes:
                say(note)
            click.echo(printable(_forecast(experiment, jobs, scheduler, fresh)))
        return
    from selearn.report.tables.run_output import print_run

    failures = []
    for at, experiment in enumerate(experiments):
        results: Results | None
        try:
            results = session.run(experiment)
        except TrialsFailed as failure:
            failures.append(str(failure))
            results = failure.results
        if results:
            if at < len(asked):
                print_run(results.run, results.analysis)
            say(f"Wrote {results.folder}")
    if failures:
        raise WorkError("\n".join(failures))


@click.command(cls=Command)
@click.argument("name", required=False)
def configs(name: str | None) -> None:
    """List the bundled configs, or print one to start from."""
    from selearn.experiment.config.text import bundled_configs, read_config

    bundled = bundled_configs()
    if name is None:
        width = max(map(len, bundled), default=0)
        for each, path in bundled.items():
            click.echo(f"{each:{width}}  {read_config(path).get('title', '')}")
    elif name in bundled:
        click.echo(bundled[name].read_bytes(), nl=False)
    else:
        raise InputError(f"There is no bundled config {name!r}. {suggest(name, bundled)}")


@click.command(cls=Command)
@click.argument("name", required=False)
def datasets(name: str | None) -> None:
    """List the public data sets, or print one as CSV."""
    from selearn.api.dataset import as_csv, dataset
    from selearn.problems.datasets import dataset_names

    if name is None:
        click.echo("\n".join(dataset_names()))
    else:
        frame = dataset(name)
        say(frame.attrs["credit"])
        click.echo(as_csv(frame), nl=False)


def _forecast(experiment: "Experiment", jobs: int | None, scheduler: str | None, fresh: bool) -> str:
    from selearn.api.run import forecast
    from selearn.experiment.execution.workers import count_jobs

    trials, stored, seconds = forecast(experiment, fresh)
    counts = f"{experiment.name}: {trials:,} trials, {stored:,} stored, {trials - stored:,} to run"
    if stored == trials:
        return f"{counts}."
    workers = 1 if scheduler else min(count_jobs(jobs), count_jobs(None), trials - stored)
    return f"{counts}: about {_duration(seconds / workers)} on {workers} core{'s' * (workers > 1)}."


def _duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 0.1):.1f} s"


@click.command(cls=Command)
@_directory
@flags(PlotOptions)
def plot(directory: Path, **given: Any) -> None:
    """Draw each run's figures, and write DIR/report.html.

    DIR is one run or a folder of runs. Figures go to each run's figures/ folder, as PNG and PDF.
    With any option for a paper, DIR is one run, its figures go to figures/paper/, and
    the report is left as it is.
    """
    from selearn.api.plot import plot as plot_runs

    written = plot_runs(directory, on_drawn=lambda folder: say(f"Drew {folder}"), **given)
    click.echo(printable(str(written)))


@click.command(cls=Command)
@click.argument("directory", metavar="RUN", type=click.Path(path_type=Path))
@flags(TableOptions)
def table(directory: Path, **given: Any) -> None:
    """Print one table for a paper.

    RUN is the folder of a finished run. The table has its data sets down the side and its learners along
    the top, unless you choose otherwise.
    """
    from selearn.api.table import table as make_table
    from selearn.report.tables.text_table import show

    text = make_table(directory, **given)
    if given.get("format", "text") == "text":
        show(text)
    else:  # it is bound for a file, so it is UTF-8 whatever the terminal's encoding
        click.echo(text.encode(), nl=False)


@click.command(cls=Command)
@_directory
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown"]),
    default="text",
    show_default=True,
    help="Of the table of verdicts.",
)
def check(directory: Path, style: str) -> None:
    """Judge each claim; exit 1 if a verdict is not the expected one.

    DIR is one run or a folder of runs. A claim holds, fails, is inconclusive, or is about a difference
    that proves negligible. Its config says which of these it expects. A claim that was expected to be
    inconclusive may get any verdict.
    """
    from selearn.api.check import check as check_runs
    from selearn.report.tables.text_table import show
    from selearn.report.tables.verdicts import totals_text, verdicts_by_run

    claims = check_runs(directory)
    show(verdicts_by_run(claims, markdown=style == "markdown"))
    if claims:
        click.echo(totals_text(claims), err=True)
    if surprises := [claim for claim in claims if not claim.as_expected]:
        runs = ", ".join(dict.fromkeys(claim.run for claim in surprises))
        raise WorkError(
            f"Verdicts that differ from the expected: {len(surprises)} of {len(claims)}, in {runs}."
        )
    click.echo(
        f"Verdicts as expected: all {len(claims)}." if claims else "No config states a claim.", err=True
    )


@click.command(cls=Command)
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="FILE.zip", help="The archive to write."
)
@flags(ArchiveOptions)
def archive(folder: Path, out: Path, **options: Any) -> None:
    """Pack what others need to repeat a run.

    RUN is a run's folder. The archive holds its config, your own code, and the versions of the packages.
    """
    from selearn.api.archive import archive as archive_run

    written = archive_run(folder, out, **options)
    for name in written.files:
        click.echo(printable(name))
    if written.data_left_out:
        names = ", ".join(written.data_left_out)
        say(f"Your data is left out: {names}. To send it too, pass {flag_name('with_data')}.")
    say(f"Wrote {written.path}")
