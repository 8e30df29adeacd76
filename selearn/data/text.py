"""Users' text in messages and outputs. It stays text in terminals, spreadsheets and Markdown."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]+|[=@]|[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?")
_MARKDOWN = re.compile(r"[\\`*\[\]|$~&]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])")


def printable(text: str, keep: str = "") -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that would run as a formula. Numbers and bare signs stay."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def markdown_safe(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def examples(values: list[str], most: int = 4) -> str:
    return ", ".join(repr(value[:40]) for value in values[:most]) + (", ..." if len(values) > most else "")
