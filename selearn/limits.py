"""Sizes past which selearn refuses its input. docs/limits.md gives the same list."""

from selearn.errors import InputError

MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000
MAX_RULES = 20_000_000
MAX_KNOWN_RULES = 100_000
MAX_BITSET_BYTES = 2 * 2**30


def check_limit(what: str, found: int, limit: int, fix: str = "") -> None:
    if found > limit:
        raise InputError(f"{what}: {found:,} is past the limit of {limit:,}. {fix}".strip())
