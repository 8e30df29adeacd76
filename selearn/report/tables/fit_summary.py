"""What `selearn fit` prints: what it read, and how good the model is."""

from pathlib import Path

import numpy as np

from selearn.data.reading import Reading
from selearn.data.reading.read_report import counted
from selearn.data.text import printable
from selearn.models.base import Model
from selearn.models.ensemble import Ensemble
from selearn.report.tables.cells import TextTable
from selearn.report.tables.rule_table import rule_lines
from selearn.report.tables.terminal import aligned

LEADING_RULES = 10
_MOST_NAMES = 100
_MOST_CLASSES = 12  # in a matrix; with more, the commonest confusions are listed
PARTIAL = "The SE-tree is partial: a budget stopped the search before it had every rule."


def reading_text(path: Path, reading: Reading) -> str:
    report, n_classes = reading.report, len(set(reading.labels.tolist()))
    classes = "1 class" if n_classes == 1 else f"{n_classes:,} classes"
    lines = [
        f"Read {counted(report.rows_read, 'row')} from {path} ({report.form}).",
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
    return "\n".join(map(printable, [*lines, *report.remarks()])) + "\n"


def error_text(
    model: Model,
    labels: np.ndarray,
    predicted: np.ndarray,
    guessed: np.ndarray,
    folds: int,
    weights: np.ndarray | None,
) -> str:
    error, guess_error = (np.average(answers != labels, weights=weights) for answers in (predicted, guessed))
    method = f"{folds} folds" + ("" if weights is None else ", weighted")
    verdict = " The model is no better than that guess." if error >= guess_error > 0 else ""
    errors = f"Cross-validated error ({method}): {error:.1%}. Majority guess: {guess_error:.1%}.{verdict}"
    classes = [str(label) for label in model.schema.classes]
    counts = np.bincount(labels * len(classes) + predicted, minlength=len(classes) ** 2).reshape(
        len(classes), -1
    )
    table = _matrix(counts, classes) if len(classes) <= _MOST_CLASSES else _confusions(counts, classes)
    return f"{errors}\n\n{aligned(table).rstrip()}\n"


def _matrix(counts: np.ndarray, classes: list[str]) -> TextTable:
    columns = [
        (label, [f"{count:,}" for count in column]) for label, column in zip(classes, counts.T, strict=True)
    ]
    return TextTable("Confusion matrix", [("actual \\ predicted", classes)], columns, "")


def _confusions(counts: np.ndarray, classes: list[str]) -> TextTable:
    mistakes = counts * (1 - np.eye(len(classes), dtype=int))
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(mistakes))]
    actual, predicted = np.divmod(worst, len(classes))
    labels = [("actual", [classes[i] for i in actual]), ("predicted", [classes[i] for i in predicted])]
    rows = [f"{count:,}" for count in mistakes[actual, predicted]]
    return TextTable("Confusion matrix: the commonest mistakes", labels, [("rows", rows)], "")


def model_text(learner: str, model: Model) -> str:
    # Merging all of a large forest's rules would take longer than growing it.
    members = model.members if isinstance(model, Ensemble) else [model]
    rules = members[0].as_rules()
    title = f"{learner}: {counted(model.size, 'rule')}"
    if len(members) > 1:
        title += f" in {len(members):,} members. The first member's leading rules"
    elif len(rules) > LEADING_RULES:
        title += f". The leading {LEADING_RULES}"
    text = rule_lines(rules.take(rules.leading()[:LEADING_RULES]), members[0], title)
    return text if model.complete else f"{text}\n{PARTIAL}"
