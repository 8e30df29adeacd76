"""The `selearn` command, and the one place where failures become messages and exit statuses."""

import atexit
import errno
import gc
from typing import Any

import click

from selearn import __version__
from selearn.cli.runs import archive, check, configs, datasets, plot, run, table
from selearn.cli.tables import audit, compare, evaluate, fit, predict, rules
from selearn.data.text import printable
from selearn.errors import InputError, WorkError
from selearn.experiment.execution.terminal import noticing_ctrl_c


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Importing numba and pandas makes a million lasting objects, which the collector would go through
        # again and again, and once more at exit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        try:
            with noticing_ctrl_c():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (InputError, WorkError, OSError, MemoryError, EOFError) as error:
            failure = click.ClickException(printable(_message(error), keep="\n"))
            failure.exit_code = 2 if isinstance(error, InputError) else 1  # type: ignore[misc]
            raise failure from error


def _message(error: Exception) -> str:
    if isinstance(error, EOFError):  # which click would take for the user's Ctrl-D, and show as "Aborted!"
        return f"A file or stream ended too early, and may be damaged. {error}".strip()
    if isinstance(error, OSError) and error.strerror:
        names = [str(name) for name in (error.filename, error.filename2) if name is not None]
        # Every file that selearn writes adds its name to the error, but a stream has none.
        if not names and error.errno in (errno.ENOSPC, errno.EFBIG):
            names = ["standard output"]
        return f"{' -> '.join(names)}: {error.strerror}." if names else f"{error.strerror}."
    return str(error) or "Out of memory."


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Learn how classifiers behave under noise, with Set Enumeration trees."""


main.add_command(run)
main.add_command(plot)
main.add_command(table)
main.add_command(check)
main.add_command(archive)
main.add_command(configs)
main.add_command(datasets)
main.add_command(fit)
main.add_command(predict)
main.add_command(evaluate)
main.add_command(rules)
main.add_command(compare)
main.add_command(audit)
