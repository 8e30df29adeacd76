"""Sizes past which selearn refuses its input. docs/formats.md gives the same list."""

from selearn.errors import InputError

MAX_COLUMNS = 20_000
MAX_TABLE_BYTES = 4 * 2**30  # of a file to learn from; `predict` streams text and Parquet of any size
MAX_CELLS = 500_000_000
MAX_WHOLE_FILE_BYTES = 2**30  # of a workbook (unpacked) or an ARFF file, which are loaded whole
MAX_SHEET_CELLS = 50_000_000
MAX_LINE_BYTES = 2**20
MAX_MODEL_BYTES = 2 * 2**30
MAX_CARD_BYTES = 64 * 2**20
MAX_CARD_RULES = 100_000
MAX_EXPORT_TERMS = 2_000_000  # of a model as SQL or Python
MAX_SQL_COLUMNS = 1_600  # PostgreSQL allows 1,664 in one SELECT, and SQLite 2,000
MAX_SQL_STEPS = 150
MAX_CLASSES = 1_000
MAX_RULES = 20_000_000
MAX_KNOWN_RULES = 100_000
MAX_BITSET_BYTES = 2 * 2**30
MAX_CONFIG_BYTES = 2**20
MAX_CONFIG_VALUES = 20_000  # with YAML aliases written out
MAX_NESTING = 40  # of a config, and of a formula
MAX_POINTS = 100_000
MAX_TRIALS = 5_000_000
MAX_CLAIM_CASES = 1_000  # combinations of one claim's `for_each` or `for_some`
MAX_JOBS = 1_024
MAX_ATTRIBUTES = 24  # of a generated problem, whose every row is listed
MAX_CONJUNCTIONS = 100_000
MAX_FORMULA_LENGTH = 100_000
MAX_KEPT_PREDICTIONS = 2_000_000_000  # rows times trials


def check_limit(what: str, found: int, limit: int, fix: str = "") -> None:
    if found > limit:
        raise InputError(f"{what}: {found:,} is past the limit of {limit:,}. {fix}".strip())
