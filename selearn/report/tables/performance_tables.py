"""One model's performance, as sentences and tables of text."""

import math

import numpy as np

from selearn.analysis.performance import Performance
from selearn.data.text import counted, printable
from selearn.report.tables.text_table import TextTable, aligned, wrapped

_MOST_CLASSES = 12  # in a table; with more, only the worst are listed
_METRICS = {
    "error": ("error", ".1%"),
    "balanced_error": ("balanced error", ".1%"),
    "auc": ("AUC", ".3f"),
    "log_loss": ("log loss", ".3f"),
    "lift": ("lift in the top tenth", ".2f"),
    "cost": ("cost per row", ".3f"),
}
_NOT_HELD_OUT = {"found": "rows that are not held out", "unknown": "rows that may not be held out"}
_OVERLAP_REMARKS = {
    "found": "Some or all of these rows were used to learn the model's rules, so the scores flatter it.",
    "unknown": "The starting rules may have been learned from these rows, and then the scores flatter them.",
}


def performance_text(scores: Performance) -> str:
    sentences = [headline(scores), *map(wrapped, remarks(scores))]
    tables = [aligned(table).rstrip() for table in performance_tables(scores)]
    return "\n\n".join(["\n".join(sentences), *tables]) + "\n"


def headline(scores: Performance) -> str:
    folds, rows = scores.answers.folds, counted(scores.rows, "row")
    what, detail = {
        "folds": ("Cross-validated error", f"{folds} folds"),
        "time": ("Error on later rows", f"{counted(folds, 'period')}, {rows}"),
        "test": ("Test error", rows),
    }[scores.method]
    if scores.overlap != "none":
        what = f"Error on {_NOT_HELD_OUT[scores.overlap]}"
    error, guess = scores.summary.loc["error"]
    verdict = {
        "no better": " The model is no better than that guess.",
        "unclear": " The model is no better than that guess, beyond what chance explains.",
    }.get(scores.verdict or "", "")
    detail += "" if scores.weights is None else ", weighted"
    return f"{what} ({detail}): {error:.1%}. Majority guess: {guess:.1%}.{verdict}"


def remarks(scores: Performance) -> list[str]:
    found = []
    if scores.overlap != "none":
        found.append(f"{_OVERLAP_REMARKS[scores.overlap]} To get a verdict, test on new rows.")
    if scores.verdict == "ranks":
        error, guess = scores.summary.loc["error"]
        ranks = f"The model ranks the rows better than chance (AUC {scores.auc:.2f})"
        found.append(
            f"{ranks}. Its error is lower than the guess's, but not significantly so on these rows."
            if error < guess
            else f"{ranks}, which error hides."
        )
    if (point := scores.answers.point) is not None:
        cost = "" if scores.miss_cost is None else f", since a miss costs {scores.miss_cost:g} false alarms"
        label = _name(scores, point.positive)
        found.append(f"A row is predicted {label} if its probability is {point.threshold:.4g} or more{cost}.")
    return found


def performance_tables(scores: Performance) -> list[TextTable]:
    confusion = _matrix if len(scores.classes) <= _MOST_CLASSES else _commonest_mistakes
    return [_summary(scores), _by_class(scores), confusion(scores)]


def _summary(scores: Performance) -> TextTable:
    figures, answers = scores.summary, scores.answers
    columns = [
        (column, [_number(value, _METRICS[name][1]) for name, value in figures[column].items()])
        for column in figures
    ]
    if scores.positive is None:
        note = "AUC and lift are means over the classes, each against the rest."
    else:
        label = _name(scores, scores.positive)
        note = f"Lift is how many times commoner {label} is among the rows that the model ranks highest."
    if len(answers.sample) < scores.rows:
        note += f" The rest is a sample of {len(answers.sample):,} rows."
    if "cost" in figures.index:
        note += " Cost is counted in false alarms; the guess gives every row the cheaper class."
    title = {"folds": "Out of fold", "time": "On later rows", "test": "On the test rows"}[scores.method]
    if scores.overlap != "none":
        title = f"On {_NOT_HELD_OUT[scores.overlap]}"
    return TextTable(title, [("metric", [_METRICS[name][0] for name in figures.index])], columns, note)


def _by_class(scores: Performance) -> TextTable:
    figures, title = scores.by_class, "By class"
    if len(figures) > _MOST_CLASSES:
        title += f": the {_MOST_CLASSES} of {len(figures):,} with the lowest recall"
        figures = figures.sort_values(["recall", "rows"], ascending=[True, False]).iloc[:_MOST_CLASSES]
    forms = {"rows": ",", "recall": ".1%", "precision": ".1%"}
    forms |= {"auc": ".3f", "lift": ".2f"} if scores.positive is None else {}
    columns = [
        (name.replace("auc", "AUC"), [_number(value, form) for value in figures[name]])
        for name, form in forms.items()
    ]
    return TextTable(title, [("class", list(map(str, figures.index)))], columns, "")


def _matrix(scores: Performance) -> TextTable:
    classes, counts = list(map(str, scores.classes)), scores.confusion.to_numpy()
    columns = [
        (label, [f"{count:,}" for count in column]) for label, column in zip(classes, counts.T, strict=True)
    ]
    return TextTable("Confusion matrix", [("actual \\ predicted", classes)], columns, "")


def _commonest_mistakes(scores: Performance) -> TextTable:
    classes, counts = list(map(str, scores.classes)), scores.confusion.to_numpy()
    actual, predicted = np.nonzero(counts)
    worst = np.argsort(-counts[actual, predicted], kind="stable")
    worst = worst[(actual != predicted)[worst]][:_MOST_CLASSES]
    actual, predicted = actual[worst], predicted[worst]
    labels = [("actual", [classes[i] for i in actual]), ("predicted", [classes[i] for i in predicted])]
    rows = [f"{count:,}" for count in counts[actual, predicted]]
    return TextTable("Confusion matrix: the commonest mistakes", labels, [("rows", rows)], "")


def _name(scores: Performance, label: int) -> str:
    return f"'{printable(str(scores.classes[label]))}'"


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)
