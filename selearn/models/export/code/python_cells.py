"""From a dict's values to the cells that a model tests. This source is copied into every exported module."""

import math
import re
import unicodedata
from datetime import datetime, timezone
from typing import Any

UNSEEN = object()


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True


def tidied(value: Any) -> str:
    text = unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").replace("\u202f", " ")
    return text.strip("\0\ufeff\u200b").strip().replace("\r\n", "\n")


def read_number(
    value: Any, name: str, gaps: Any = (), gap_numbers: Any = (), unit: str = "", percent: bool = False,
    decimal: str = ".",
) -> float:  # fmt: skip
    """A missing number is NaN, which fails every comparison."""
    if is_missing(value) or (isinstance(value, str) and tidied(value) in gaps):
        return math.nan
    number = value
    if isinstance(value, str):
        text, grouping = tidied(value).replace("\u2212", "-"), "." if decimal == "," else ","
        number = re.sub(r"^\((.*)\)$", r"-\1", text).replace(unit, "").replace(" ", "").replace("'", "")
        if re.fullmatch(rf"[+-]?\d{{1,3}}([{grouping}]\d{{3}})+([{decimal}]\d*)?", number):
            number = number.replace(grouping, "")
        number = number.replace(",", ".") + "e-2" * (percent and "%" in text)
    try:
        return math.nan if float(number) in gap_numbers else float(number)
    except (TypeError, ValueError):
        raise ValueError(f"Column {name!r} is numeric in the model, but holds {value!r}.") from None


def read_category(value: Any, exact: dict[str, Any], folded: dict[str, Any], tidy: bool = False) -> Any:
    """The category as the model spells it, or None if it is missing."""
    if is_missing(value):
        return None
    if isinstance(value, datetime) and value.tzinfo is not None:
        value = value.astimezone(timezone.utc)  # noqa: UP017 (an exported module may meet an older Python)
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    text = tidied(text) if tidy else text
    return exact[text] if text in exact else folded.get(text.lower().rstrip("."), UNSEEN)


def read_level(value: Any, exact: dict[str, Any], folded: dict[str, Any], tidy: bool = False) -> float:
    """The position of an ordered category. An unknown one counts as missing."""
    position = read_category(value, exact, folded, tidy)
    return position if isinstance(position, int) else math.nan


def read_time(value: Any, name: str, kind: str, day_first: Any, gaps: Any, parse: Any) -> float:
    """Days from 1970 for a date, seconds from 1970 for a datetime, and seconds for a duration."""
    if is_missing(value) or tidied(value) in gaps:
        return math.nan
    if type(value).__name__ == "timedelta64":
        value = value.astype("m8[us]").item()
    time = parse(tidied(value), day_first)
    if time is None or time.is_duration != (kind == "duration"):
        raise ValueError(f"Column {name!r} is a {kind} in the model, but holds {value!r}.")
    return time.microseconds // 86_400_000_000 if kind == "date" else time.microseconds / 1e6
