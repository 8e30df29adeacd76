"""What compiled code imports and refers to, also in the functions and classes nested in it."""

import dis
from collections.abc import Iterator
from importlib.util import resolve_name
from types import CodeType

# Code that uses one of these can run other code which no import statement names.
_DYNAMIC = {"__import__", "import_module", "spec_from_file_location", "run_path", "run_module", "exec"}


def imported_names(code: CodeType, package: str | None) -> list[str]:
    """The full name of each module that may be imported, after its parents. Some name no module."""
    names = []
    for block in _blocks(code):
        steps = [step for step in dis.get_instructions(block) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and (package or not level.argval):
                try:
                    parts = resolve_name("." * level.argval + step.argval, package).split(".")
                except ImportError:  # it leads above the top package, and would fail if it were run
                    continue
                names += [".".join(parts[:stop]) for stop in range(1, len(parts) + 1)]
                names += [".".join([*parts, member]) for member in members.argval or () if member != "*"]
    return list(dict.fromkeys(names))


def global_names(code: CodeType) -> list[str]:
    steps = (step for block in _blocks(code) for step in dis.get_instructions(block))
    return sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})


def imports_dynamically(code: CodeType) -> bool:
    return any(_DYNAMIC.intersection(block.co_names) for block in _blocks(code))


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)
