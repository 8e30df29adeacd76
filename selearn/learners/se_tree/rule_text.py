"""Reading a rule as people write it: `outlook = sunny and humidity > 75 -> no`."""

import re
from collections.abc import Iterator

from selearn.errors import InputError
from selearn.models.conditions import ALWAYS, Condition

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<quoted>"(?:[^"]|"")*"|'(?:[^']|'')*')
      | (?P<symbol>->|=>|→|[<>=!]=|[<>=≤≥≠])
      | (?P<word>(?!["'])(?:(?!->|!=)[^\s<>=≤≥≠→])+)
      | (?P<stray>\S)
    )""",
    re.VERBOSE,
)
_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "=>": "->", "→": "->", "≠": "!=", "&": "and", "&&": "and"}
_COMPARISONS = ("=", "<=", ">", "<", ">=")
Token = tuple[str, str]  # "text" or "syntax", and the characters


def parse_rule(text: str) -> tuple[list[Condition], str]:
    """The conditions and the class, with every name and value still as text."""
    tokens = list(_tokens(text))
    if tokens[-2:-1] != [("syntax", "->")] or tokens[-1][0] != "text":
        raise InputError("it should end with `-> class`, as in `outlook = sunny and humidity > 75 -> no`.")
    parts: list[list[Token]] = [[]]
    for token in tokens[:-2]:
        if token == ("syntax", "and"):
            parts.append([])
        else:
            parts[-1].append(token)
    return [] if parts == [[("text", ALWAYS)]] else [_condition(part) for part in parts], tokens[-1][1]


def _tokens(text: str) -> Iterator[Token]:
    """Words in a row are one name or value."""
    words: list[str] = []
    for found in _TOKEN.finditer(text.rstrip()):
        kind = str(found.lastgroup)
        syntax = _SPELLINGS.get(found[kind], found[kind].lower())
        if kind == "word" and syntax not in ("and", "is", "or"):
            words.append(found[kind])
            continue
        if words:
            yield "text", " ".join(words)
            words = []
        if kind == "stray":
            raise InputError("a quote is not closed.")
        quote = found[kind][0]
        yield (
            ("text", found[kind][1:-1].replace(quote * 2, quote)) if kind == "quoted" else ("syntax", syntax)
        )
    if words:
        yield "text", " ".join(words)


def _condition(tokens: list[Token]) -> Condition:
    match tokens:
        case [("text", column), ("syntax", "is"), ("text", state)] if state.lower() in ("missing", "present"):
            return Condition(column, f"is {state.lower()}")
        case [("text", column), ("syntax", operator), ("text", value)] if operator in _COMPARISONS:
            return Condition(column, operator, value)
    raise InputError(
        f"{' '.join(text for _, text in tokens)!r} is not a condition. Write a column and then "
        "=, <=, >, < or >= with a value, or `is missing` or `is present`. Join conditions with `and`, "
        "and give each alternative its own rule."
    )
