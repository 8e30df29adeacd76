"""`selearn run` and `selearn configs`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from selearn.data.text import printable
from selearn.errors import InputError, WorkError, suggest

if TYPE_CHECKING:
    from selearn.api.results import Results
    from selearn.api.run import Experiment


@click.command()
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
@click.option("--out", default="results", show_default=True, metavar="DIR", help="Each run goes in DIR/NAME.")
@click.option("--jobs", "-j", type=int, metavar="N", help="Trials to run at once.  [default: all cores]")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Such as problem.lits=7.")
@click.option("--more-seeds", type=int, metavar="N", help="Also run N seeds, and judge the claims on both.")
@click.option("--dry-run", is_flag=True, help="Count the trials and estimate the time, and write nothing.")
@click.option("--fresh", is_flag=True, help="Run every trial again, in place of those that are stored.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
def run(
    configs: tuple[str, ...],
    out: str,
    jobs: int | None,
    overrides: tuple[str, ...],
    more_seeds: int | None,
    dry_run: bool,
    fresh: bool,
    scheduler: str | None,
) -> None:
    """Run experiments, or go on with unfinished ones.

    CONFIG is a YAML file, or a name from `selearn configs`.
    """
    from selearn.experiment.execution.workers import LocalWorkers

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
                click.echo(printable(note), err=True)
            click.echo(printable(_forecast(experiment, jobs, scheduler, fresh)))
        return
    from selearn.report.tables.terminal import print_run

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
            click.echo(printable(f"Wrote {results.folder}"), err=True)
    if failures:
        raise WorkError("\n".join(failures))


@click.command()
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
