"""Filling the HTML templates, so that users' text stays text."""

from base64 import b64encode
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from selearn.data.text import printable


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("selearn.report.pages", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    return environment


def _shown(value: Any) -> Any:
    return printable(value, keep="\n") if type(value) is str else value
