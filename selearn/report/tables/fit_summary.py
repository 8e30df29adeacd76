"""What `selearn fit` prints of its table and its model."""

from os import PathLike
from typing import Any

from selearn.analysis.recurrence import leading_rules, listed_model
from selearn.data.reading import Reading
from selearn.data.reading.read_report import counted
from selearn.data.text import printable
from selearn.models.ensemble import Ensemble
from selearn.models.rules import RuleSet
from selearn.models.scorecard import Scorecard
from selearn.models.storage.model_file import ModelFile
from selearn.report.tables.rule_table import rule_lines

LEADING_RULES = 10
_MOST_NAMES = 100
PARTIAL = "The SE-tree is partial: a budget stopped the search before it had every rule."


def reading_lines(data: Any, reading: Reading) -> list[str]:
    source = f"{data} ({reading.report.form})" if isinstance(data, str | PathLike) else "a data frame"
    report, n_classes = reading.report, len(set(reading.labels.tolist()))
    classes = "1 class" if n_classes == 1 else f"{n_classes:,} classes"
    lines = [
        f"Read {counted(report.rows_read, 'row')} from {source}.",
        f"Target: {reading.conventions.target}, with {classes} in {counted(len(reading.labels), 'row')}.",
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


def shown_rules(file: ModelFile, most: int) -> tuple[RuleSet, str]:
    """The leading rules, or all of a scorecard, and a title that says which."""
    model = file.model
    rules = model if isinstance(model, Scorecard) else leading_rules(model, most)
    title = f"{file.learner['kind']}: {counted(model.size, 'rule')}"
    if isinstance(model, Ensemble) and len(model.members) > 1:
        title += f" in {len(model.members):,} members. The first member's leading rules"
    elif len(rules) < model.size:
        title += f". The leading {len(rules)}"
    return rules, title


def model_text(file: ModelFile) -> str:
    rules, title = shown_rules(file, LEADING_RULES)
    text = rule_lines(rules, listed_model(file.model), title, file.operating_point, file.conventions.target)
    return text if file.model.complete else f"{text}\n{PARTIAL}"
