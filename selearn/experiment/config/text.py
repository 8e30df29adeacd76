"""Where configs come from: YAML files, the bundled ones, Python mappings and overrides."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from selearn.errors import InputError, option, suggest
from selearn.experiment.config.objects import OBJECT_SECTIONS, Namer
from selearn.limits import MAX_CONFIG_BYTES, MAX_CONFIG_VALUES, MAX_NESTING, check_limit

if TYPE_CHECKING:
    from selearn.experiment.config.schema import Config

_PACKAGE = Path(__file__).parents[2]
_VALUES, _NESTING = "Values in the config", "Nesting in the config"


class _Composer(yaml.composer.Composer):
    """Refuses a repeated key, and a config past its limits before its aliases are written out."""

    def __init__(self) -> None:
        super().__init__()
        self.depth = self.count = 0
        self.sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, before = self.check_event(yaml.AliasEvent), self.count  # type: ignore[attr-defined]
        self.depth += 1
        check_limit(_NESTING, self.depth, MAX_NESTING)
        node = super().compose_node(parent, index)
        self.depth -= 1
        if is_alias and id(node) not in self.sizes:
            raise InputError("A YAML alias refers to the value that holds it.")
        self.count += self.sizes[id(node)] if is_alias else 1
        self.sizes[id(node)] = self.count - before
        check_limit(_VALUES, self.count, MAX_CONFIG_VALUES, "An alias counts as all that it stands for.")
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                if not key.style and value.value == "" and re.search("[:=]", key.value):  # {kind:tree}
                    raise InputError("write `key: value`, with a colon and then a space.", key.value)
                if key.value in seen:
                    raise InputError(f"given again in line {key.start_mark.line + 1}. Keep one.", key.value)
                seen.add(key.value)
        return node


# libyaml reads the largest config in milliseconds, where PyYAML's own scanner takes two seconds.
_SafeLoader: Any = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


class _Loader(_Composer, _SafeLoader):
    """With YAML 1.2's plain values: `1e-3` is a number, and `no` is text."""

    def __init__(self, text: str | bytes) -> None:
        _SafeLoader.__init__(self, text)
        _Composer.__init__(self)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that either version of YAML would take for another kind of value."""


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+(_[0-9]{3})*",
    "float": r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)",
    "merge": r"<<",
}.items():
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: int(node.value))  # 010 is ten


def parse_yaml(text: str | bytes) -> Any:
    try:
        return plain_data(yaml.load(text, _Loader))
    except InputError:
        raise
    except yaml.reader.ReaderError as error:
        raise InputError(f"This is not plain text in UTF-8 ({error.reason}). Save it as that.") from None
    except yaml.MarkedYAMLError as error:
        if "maximum nesting depth" in str(error.problem):  # libyaml looks ahead, and meets its own limit
            raise InputError(f"{_NESTING} is past the limit of {MAX_NESTING}.") from None
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        reason = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"Not valid YAML{line}: {reason}. Indent with spaces, and quote text.") from None
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # from tags, as in `!!int x`
        raise InputError(f"Not valid YAML: {error}.") from None


def yaml_text(values: dict[str, Any]) -> str:
    return yaml.dump(
        values, None, _Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )


def config_text(config: "Config") -> str:
    """A file that gives this config, overrides included."""
    return yaml_text(config.model_dump(exclude_defaults=True) | {"seeds": config.seeds})


def plain_data(value: Any, namer: Namer | None = None) -> Any:
    """A copy made only of dicts, lists, text, numbers and None, in which no two places share an object.

    With a `namer`, other objects are let through as their names, in the sections that take them.
    """
    count = 0

    def copy(value: Any, key: str, depth: int) -> Any:
        nonlocal count
        count += 1
        check_limit(_VALUES, count, MAX_CONFIG_VALUES)
        check_limit(_NESTING, depth, MAX_NESTING)
        value = value.tolist() if hasattr(type(value), "tolist") else value
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, PathLike):
            return fspath(value)
        if isinstance(value, Mapping):
            return {_name(name): copy(item, f"{key}.{name}", depth + 1) for name, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [copy(item, key, depth + 1) for item in islice(value, MAX_CONFIG_VALUES)]
        if namer and key[1:].partition(".")[0] in OBJECT_SECTIONS:
            return namer.name(value)
        raise InputError(f"a config holds only data, not a {type(value).__name__}.", key[1:] or "Value")

    return copy(value, "", 1)


def _name(key: Any) -> Any:
    key = key.tolist() if hasattr(key, "tolist") else key
    return key if isinstance(key, str | int | float) else str(key)


def bundled_configs() -> dict[str, Path]:
    # A wheel has them inside the package, and a checkout beside it.
    folder = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_config(name: str | PathLike[str]) -> Path:
    """A file, or else a bundled config."""
    path, bundled = Path(name).expanduser(), bundled_configs()
    if path.is_file():
        return path
    if fspath(name) in bundled:
        return bundled[fspath(name)]
    raise InputError(f"This is neither a file nor a bundled config. {suggest(path.stem, bundled)}")


def read_config(path: Path) -> dict[str, Any]:
    check_limit("Bytes in the config", path.stat().st_size, MAX_CONFIG_BYTES)
    values = parse_yaml(path.read_bytes())
    if not isinstance(values, dict):
        raise InputError("A config has the keys `problem` and `learners`. See `selearn configs vary_conj`.")
    return values


def parse_overrides(overrides: Mapping[str, Any] | Iterable[str]) -> dict[str, Any]:
    """Dotted keys with their values, from a mapping or from `KEY=VALUE` texts."""
    if isinstance(overrides, Mapping):
        return {str(key): value for key, value in plain_data(overrides, Namer()).items()}
    parsed: dict[str, Any] = {}
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = (part.strip() for part in text.partition("="))
        try:
            if not (key and equals):
                raise InputError("Write KEY=VALUE, as in problem.lits=7.")
            parsed.pop(key, None)  # the last one given is also the last one applied
            parsed[key] = parse_yaml(value)
        except InputError as error:
            raise InputError(f"{option('set')} {text!r:.100}: {error}") from None
    return parsed


def with_overrides(values: object, overrides: Mapping[str, Any]) -> dict[str, Any]:
    changed = plain_data(values, Namer())
    for key, value in overrides.items():
        check_limit(_NESTING, key.count("."), MAX_NESTING)
        _assign(changed, key, value, key)
        if value is None and isinstance(learners := changed.get("learners"), dict):
            changed["learners"] = {name: own for name, own in learners.items() if key != f"learners.{name}"}
    return plain_data(changed)


def _assign(section: Any, rest: str, value: Any, key: str) -> None:
    if isinstance(section, list) and section:  # such as a list of problems: change each
        for item in section:
            _assign(item, rest, value, key)
        return
    if not isinstance(section, dict):
        raise InputError(
            f"{option('set')} {key}: {key.removesuffix(rest)[:-1]} is a value, with no keys inside it."
        )
    # A name that is there already may hold a dot, like a learner called C4.5, or be a number.
    known = [name for name in section if f"{rest}.".startswith(f"{name}.")]
    name = max(known, key=lambda name: len(str(name)), default=rest.partition(".")[0])
    if name == "":
        raise InputError(f"{option('set')} {key}: a part of this key is empty.")
    if rest == str(name):
        section[name] = plain_data(value)
        return
    if section.get(name) is None:
        section[name] = {}
    _assign(section[name], rest.removeprefix(f"{name}."), value, key)
