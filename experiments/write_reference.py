"""Write docs/reference.md from the declarations of the options, the learners' settings and the config keys.

python experiments/write_reference.py
"""

import inspect
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import click
from pydantic import BaseModel

from selearn.api.options import AuditOptions, CompareOptions, EvaluateOptions, FitOptions, RunOptions
from selearn.cli.flags import DeclaredOption
from selearn.cli.main import main as selearn_command
from selearn.data.read_options import ReadOptions
from selearn.experiment.config.claims import Claim, PlotOptions, Reported
from selearn.experiment.config.schema import Config
from selearn.experiment.trials.learners import ESTIMATOR_KEYS, LEARNER_KEYS
from selearn.experiment.trials.problems import PROBLEM_KEYS, PROBLEMS
from selearn.learners.catalogue import LEARNERS
from selearn.options import declared
from selearn.stages.filters.spec import FILTER_KEYS, FILTERS
from selearn.stages.metrics.user_metric import METRIC_KEYS
from selearn.stages.noise.protocol import NoiseSettings
from selearn.stages.noise.spec import NOISE_MODELS

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Reference

This page lists the options of every [command](#commands), the settings of every [learner](#learners), and
every key of a [config](#configs). `make reference` writes it from the source, so do not edit it by hand."""

_TYPE_NAMES = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    str: "text",
    list: "list",
    tuple: "list",
    Sequence: "list",
    dict: "mapping",
    Mapping: "mapping",
    NoneType: "`null`",
    Any: "any",
    object: "any",
}
_LEARNER_KINDS = {learner.settings: kind for kind, learner in LEARNERS.items()}


class Entry(NamedTuple):
    name: str
    meaning: str | None
    columns: Mapping[str, str] = {}  # shown between those two, by their headings


def page() -> str:
    return "\n\n".join([OPENING, *_commands(), *_learners(), *_configs()]) + "\n"


def _commands() -> Iterator[str]:
    yield "## Commands"
    yield (
        "`selearn COMMAND --help` shows the same groups. The column Python gives an option's keyword in the "
        "function that does the command's work, such as `selearn.fit`."
    )
    for name, command in selearn_command.commands.items():
        context = click.Context(command, help_option_names=[])
        yield f"### selearn {name}"
        yield f"    selearn {name} {' '.join(command.collect_usage_pieces(context))}"
        yield _described(f"selearn {name}", inspect.cleandoc(command.help or ""))
        for heading, options in command.options_by_heading(context).items():
            yield table(heading, map(_flag_entry, options))
    yield "### Only in Python"
    groups = {
        "run": RunOptions,
        "fit": FitOptions,
        "evaluate": EvaluateOptions,
        "compare": CompareOptions,
        "audit": AuditOptions,
    }
    for name, group in groups.items():
        flags = {parameter.name for parameter in selearn_command.commands[name].params}
        others = [each for each in declared(group) if each.key not in flags]
        yield table(f"`selearn.{name}`", (Entry(each.key, each.help + each.default_note) for each in others))


def _flag_entry(option: click.Option) -> Entry:
    value = "|".join(option.type.choices) if isinstance(option.type, click.Choice) else option.metavar
    name = " / ".join([*option.opts, *option.secondary_opts]) + (f" {value}" if value else "")
    meaning, _, default = (option.help or "").removesuffix("]").partition("  [default: ")
    if option.required or option.show_default:
        default = "required" if option.required else str(option.default)
    keyword = f"`{option.name}`" if isinstance(option, DeclaredOption) else ""
    return Entry(name, meaning, {"Python": keyword, "Default": default})


def _learners() -> Iterator[str]:
    yield "## Learners"
    yield (
        "A setting has the same name in a config, after `--set`, and as a parameter of the learner's class. "
        "`null` is Python's `None`."
    )
    for kind, learner in LEARNERS.items():
        yield f"### {kind}"
        if settings := fields(learner.settings):
            classes = " or ".join(f"`selearn.{name}`" for name in learner.classes)
            yield f"This is {learner.summary}. In Python it is {classes}."
            entries = (
                _typed(each.name, each.type, each.default, each.metadata.get("doc")) for each in settings
            )
            yield table("Setting", entries)
        else:
            yield f"This predicts {learner.summary}, and has no settings."


def _configs() -> Iterator[str]:
    yield "## Configs"
    yield table("Key", _model_entries(Config))
    yield "### Problems"
    yield table("Key", _plain_entries(PROBLEM_KEYS))
    for kind, model in PROBLEMS.items():
        yield f"#### Problem {kind}"
        yield table("Key", _model_entries(model))
    yield "### Noise"
    yield table("`noise_kind`", (Entry(kind, _summary(model)) for kind, model in NOISE_MODELS.items()))
    for kind, noise in NOISE_MODELS.items():
        if isinstance(noise, NoiseSettings):
            yield f"#### Noise {kind}"
            yield table("Under `params`", _model_entries(type(noise)))
    yield "### A config's learners"
    yield table("Key", _plain_entries(LEARNER_KEYS | ESTIMATOR_KEYS))
    yield "### Filters"
    yield table("Key", _plain_entries(FILTER_KEYS))
    for kind, model in FILTERS.items():
        yield f"#### Filter {kind}"
        yield _described(kind, _summary(model))
        yield table("Key", _model_entries(model))
    yield "### Metrics"
    yield "An entry of `metrics` is a name, or a mapping with these keys."
    yield table("Key", (_typed(key, kind, None, meaning) for key, (kind, meaning) in METRIC_KEYS.items()))
    for heading, model in (("Claims", Claim), ("Reported values", Reported), ("Plot", PlotOptions)):
        yield f"### {heading}"
        yield table("Key", _model_entries(model))


def _model_entries(model: type[BaseModel]) -> Iterator[Entry]:
    for name, field in model.model_fields.items():
        if field.annotation is ReadOptions:  # whose keys stand beside the model's own
            for each in declared(ReadOptions):
                yield _typed(each.key, each.annotation, each.default, each.help)
        else:
            default = MISSING if field.is_required() else field.get_default(call_default_factory=True)
            yield _typed(name, field.annotation, default, field.description)


def _plain_entries(meanings: Mapping[str, str]) -> Iterator[Entry]:
    return (Entry(key, meaning) for key, meaning in meanings.items())


def _typed(name: str, annotation: Any, default: Any, meaning: str | None) -> Entry:
    if default is MISSING:
        shown = "required"
    elif default is None or default in ("", (), [], {}) or isinstance(default, BaseModel):
        shown = ""
    else:
        shown = f"`{default if isinstance(default, str) else json.dumps(default)}`"
    return Entry(name, meaning, {"Type": ", ".join(dict.fromkeys(_type_words(annotation))), "Default": shown})


def _type_words(annotation: Any) -> Iterator[str]:
    """The alternatives, as a config would give them."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _type_words(arguments[0])
    elif origin in (Union, UnionType):
        for alternative in arguments:
            yield from _type_words(alternative)
    elif origin is Literal:
        yield from (f"`{value}`" for value in arguments)
    elif annotation in _LEARNER_KINDS:
        yield f"a `{_LEARNER_KINDS[annotation]}` learner"
    elif origin is not None and origin.__name__ == "Callable":
        yield "function"
    elif inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield "mapping"
    else:
        yield _TYPE_NAMES.get(origin or annotation, "Python object")


def _summary(described: Any) -> str:
    return " ".join((inspect.getdoc(described) or "").split("\n\n")[0].split())


def _described(name: str, meaning: str | None) -> str:
    if not meaning:
        raise ValueError(f"{name} has no description. Give it one where it is declared.")
    return meaning


def table(heading: str, entries: Iterable[Entry]) -> str:
    """In Markdown, without the columns that would be empty."""
    entries = list(entries)
    columns = [column for column in entries[0].columns if any(entry.columns[column] for entry in entries)]
    rows = [[heading, *columns, "Meaning"], ["---"] * (len(columns) + 2)]
    for entry in entries:
        meaning = _described(entry.name, entry.meaning)
        rows.append([f"`{entry.name}`", *(entry.columns[column] for column in columns), meaning])
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
