"""The `selearn` command, and the one place where failures become messages and exit statuses."""

import atexit
import gc
from typing import Any

import click

from selearn import __version__
from selearn.cli.results import check, plot
from selearn.cli.run import configs, run
from selearn.cli.tables import compare, fit, predict, rules
from selearn.data.text import printable
from selearn.errors import InputError, WorkError
from selearn.experiment.execution.interrupts import insistent_ctrl_c


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Importing numba and pandas makes a million lasting objects, which the collector would go through
        # again and again, and once more at exit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        try:
            with insistent_ctrl_c():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (InputError, WorkError, OSError, MemoryError) as error:
            failure = click.ClickException(printable(str(error), keep="\n") or "Out of memory.")
            failure.exit_code = 2 if isinstance(error, InputError) else 1  # type: ignore[misc]
            raise failure from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Learn how classifiers behave under noise, with Set Enumeration trees."""


main.add_command(run)
main.add_command(plot)
main.add_command(check)
main.add_command(configs)
main.add_command(fit)
main.add_command(predict)
main.add_command(rules)
main.add_command(compare)
