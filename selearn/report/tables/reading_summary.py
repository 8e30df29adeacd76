"""What `selearn fit` says about the table that it read."""

from os import PathLike
from typing import Any

from selearn.data.reading import Reading
from selearn.data.text import counted, printable

_MOST_NAMES = 100


def reading_lines(data: Any, reading: Reading) -> list[str]:
    source = f"{data} ({reading.report.form})" if isinstance(data, str | PathLike) else "a data frame"
    report, votes = reading.report, reading.votes
    n_classes = len(set(reading.labels.tolist()) if votes is None else votes.classes)
    target = (
        reading.conventions.target
        if votes is None
        else f"the votes of {counted(len(votes.rater_names), 'rater')}"
    )
    classes = "1 class" if n_classes == 1 else f"{n_classes:,} classes"
    lines = [
        f"Read {counted(report.rows_read, 'row')} from {source}.",
        f"Target: {target}, with {classes} in {counted(len(reading.labels), 'row')}.",
    ]
    names = {
        kind: [name for name, own in report.kinds.items() if own == kind]
        for kind in dict.fromkeys(("numeric", "categorical", *report.kinds.values()))
    }
    for kind, listed in names.items():
        if len(listed) > _MOST_NAMES and len(listed) == max(map(len, names.values())):
            lines.append(f"{kind.capitalize()} ({len(listed):,}): every column not named here.")
            names[kind] = []
        elif listed:
            lines.append(f"{kind.capitalize()} ({len(listed):,}): {', '.join(listed)}.")
    if missing := int(reading.features.isna().to_numpy().sum()):
        lines.append(f"Missing: {counted(missing, 'cell')}.")
    return list(map(printable, [*lines, *report.remarks()]))
