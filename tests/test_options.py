"""One declaration gives an option its keyword, its flag, its help and its name in messages."""

import ast
import inspect
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import selearn
from selearn.cli.flags import Command, DeclaredOption, flags
from selearn.cli.main import main
from selearn.errors import InputError, option
from selearn.options import Flag, declare, nested, takes


@dataclass(frozen=True)
class Pruning:
    HEADING = "Pruning"

    max_depth: int = declare(3, "Levels of the tree.", Flag("N"))
    spared: Sequence[str] = declare((), "A column to spare.", Flag("COLUMN", ("--spare",)))
    unused: bool = declare(False, "Is not among those that apply.")


@dataclass(frozen=True, kw_only=True)
class GrowOptions:
    is_quiet: bool = declare(False, "Say nothing.", None)
    pruning: Pruning = nested(only=("max_depth", "spared"))


@takes(GrowOptions)
def grow(data, *, options):
    """Grow a tree."""
    if options.pruning.max_depth < 0:
        raise InputError(f"it is negative. Pass {option('max_depth', 0)}.", "max_depth")
    return options


@click.command(cls=Command)
@flags(GrowOptions)
def grow_command(**given):
    click.echo(f"{given} {grow('rows', **given).pruning}")


def test_keywords_reach_their_groups():
    assert grow("rows", max_depth=5, is_quiet=True) == GrowOptions(is_quiet=True, pruning=Pruning(5))


def test_the_signature_and_the_help_list_the_keywords():
    parameters = inspect.signature(grow).parameters
    assert list(parameters) == ["data", "is_quiet", "max_depth", "spared"]
    assert parameters["max_depth"].default == 3
    assert "Pruning:\n    max_depth: Levels of the tree.  [default: 3]" in grow.__doc__


@pytest.mark.parametrize("keyword", ["unused", "options"])
def test_an_option_that_does_not_apply_is_refused(keyword):
    with pytest.raises(TypeError, match=f"no keyword '{keyword}'"):
        grow("rows", **{keyword: True})


def test_a_misspelt_keyword_gets_the_nearest():
    with pytest.raises(TypeError, match=r"fit\(\) has no keyword 'max_rule'. Did you mean 'max_rules'\?"):
        selearn.fit("rows.csv", "y", max_rule=3)


def test_a_command_passes_on_only_the_flags_that_were_given():
    output = CliRunner().invoke(grow_command, ["--spare", "a", "--spare", "b"]).output
    assert output == f"{{'spared': ('a', 'b')}} {Pruning(3, ('a', 'b'))}\n"


def test_the_help_has_each_flag_under_its_heading():
    general, pruning = CliRunner().invoke(grow_command, ["--help"]).output.split("Pruning:")
    assert "--max-depth N" in pruning and "--spare COLUMN" in pruning
    assert "--max-depth" not in general and "quiet" not in general + pruning


def test_each_interface_words_an_error_in_its_own_way():
    refusal = CliRunner().invoke(grow_command, ["--max-depth", "-1"]).exception
    assert str(refusal) == "--max-depth: it is negative. Pass --max-depth 0."
    with pytest.raises(InputError, match=r"^max_depth: it is negative. Pass `max_depth=0`.$"):
        grow("rows", max_depth=-1)


@pytest.mark.parametrize("name", ["fit", "evaluate", "compare", "run"])
def test_each_declared_flag_is_a_keyword_of_the_function(name):
    keys = {each.name for each in main.commands[name].params if isinstance(each, DeclaredOption)}
    assert keys and keys <= inspect.signature(getattr(selearn, name)).parameters.keys()


def test_the_help_loads_no_slow_library():
    code = "import sys, selearn.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pyarrow", "pydantic", "numba", "yaml"} & set(loaded.split())


def texts(node):
    """The strings of the code, without docstrings and the declarations of flags."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (
        (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Flag")
    ):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def spelled_flags(source):
    """A whole command in backticks is the same advice in every interface, so it may have its flags."""
    outside_commands = (re.sub(r"`selearn [^`]*`", "", text) for text in texts(ast.parse(source)))
    return [flag for text in outside_commands for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)]


def test_no_message_below_the_command_line_spells_a_flag():
    assert spelled_flags('f"Pass --skip-rows {n}, or run `selearn fit {path} --folds 0`."') == ["--skip-rows"]
    package = Path(selearn.__file__).parent
    sources = [path for path in package.rglob("*.py") if path.parent != package / "cli"]
    found = {str(path): spelled_flags(path.read_text(encoding="utf-8")) for path in sources}
    assert {path: spelled for path, spelled in found.items() if spelled} == {}
