"""The raters' scores in plain words and a table, for the terminal and for pages."""

from math import isnan

from selearn.analysis.rater_scores import RaterScores
from selearn.data.text import counted
from selearn.report.tables.text_table import TextTable


def agreement_line(scores: RaterScores) -> str:
    given = f"{counted(len(scores.table), 'rater')} gave {counted(int(scores.table['rows'].sum()), 'vote')}."
    if isnan(scores.alpha):
        return f"{given} Too few rows have several votes to measure their agreement."
    return f"{given} Krippendorff's alpha is {scores.alpha:.2f}, where 1 is full agreement and 0 is chance."


def rater_table(scores: RaterScores, most: int | None = None) -> TextTable:
    """The most accurate first. Of more than `most` raters, it shows those with the most rows."""
    shown = scores.table.nlargest(most or len(scores.table), "rows")
    shown = shown.sort_values("accuracy", ascending=False, kind="stable")
    note = (
        'Agreement is with the other raters of the same rows. Accuracy and "often says" are against the '
        "probable classes, and against the verdicts where there are any. The range is no confidence "
        "interval: it is too high if the raters share more mistakes than usual."
    )
    if len(shown) < len(scores.table):
        note += f" These are the {len(shown)} of {len(scores.table):,} raters with the most rows."
    ranges = shown[["accuracy", "low", "high"]].to_numpy()
    labels = [("rater", list(map(str, shown.index))), ("often says", shown["confusions"].tolist())]
    numbers = [
        ("rows", [f"{count:,}" for count in shown["rows"]]),
        ("agreement", ["" if isnan(share) else f"{share:.0%}" for share in shown["agreement"]]),
        ("accuracy", [f"{accuracy:.0%} ({low:.0%} to {high:.0%})" for accuracy, low, high in ranges]),
    ]
    return TextTable("The raters", labels, numbers, note)
