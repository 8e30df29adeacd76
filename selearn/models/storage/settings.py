"""A learner's settings as strict JSON, which has no infinity and only text keys."""

import math
from typing import Any


def settings_record(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    if isinstance(value, list | tuple):
        return list(map(settings_record, value))
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, str) for key in value):
        return {key: settings_record(item) for key, item in value.items()}
    return {"pairs": settings_record(list(value.items()))}


def read_settings(record: Any) -> Any:
    """A user's own dict holds only numbers, so it cannot be taken for one of the two special forms."""
    match record:
        case {"number": str(text)}:
            return float(text)
        case {"pairs": list(pairs)}:
            return dict(read_settings(pairs))
        case dict():
            return {key: read_settings(item) for key, item in record.items()}
        case list():
            return list(map(read_settings, record))
    return record
