"""What an audit has found, in plain words and small tables, for the terminal and for its page."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from selearn.analysis.audit_sampling import Estimate
from selearn.analysis.audit_slices import Slice
from selearn.analysis.rater_scores import RaterScores
from selearn.data.text import counted, examples
from selearn.errors import option
from selearn.report.tables.rater_summary import agreement_line, rater_table
from selearn.report.tables.text_table import TextTable, aligned, wrapped

_MOST_MISTAKES, _MOST_RATES, _MOST_RATERS = 5, 12, 50
_WIDEST_USEFUL_INTERVAL = 0.75


class NextBatch(NamedTuple):
    number: int | None  # None if it has not been drawn
    n_rows: int
    expected: float  # wrong labels: the sum of its doubts


@dataclass(frozen=True, repr=False, kw_only=True)
class Findings:
    n_rows: int
    n_checked: int  # rows with a verdict
    n_trusted: int  # further rows, which were verified before
    n_volunteered: int  # of the checked rows, those that no batch asked about
    n_open: int  # rows without a verdict, in batches that were begun
    n_unsure: int  # of those
    found: int
    remaining: Estimate | None  # None without a verdict on a sampled row
    true_error: Estimate | None
    guess_error: float  # of always guessing the commonest class
    mistakes: list[tuple[Any, Any, int]]  # a label, the true class and how often; the commonest first
    new_classes: list[Any]
    slices: list[Slice]
    rates: dict[str, list[Slice]]  # by column of `by`
    progress: list[tuple[int, int]]  # rows checked and wrong labels found, from 0 and after each batch
    next_batch: NextBatch | None  # None if every row has been asked about
    is_sampled: bool  # whether batches have a random part
    raters: RaterScores | None = None

    @property
    def wrong_share(self) -> float | None:
        """Of the rows that were not trusted, found or not."""
        if self.remaining is None:
            return None
        return (self.found + self.remaining.estimate) / max(1, self.n_rows - self.n_trusted)

    @property
    def for_model(self) -> list[str]:
        """What `fit` says, with the model's error first."""
        if self.true_error is not None:
            error = _error_line(self.true_error, self.guess_error, "This model")
        elif self.remaining is None:
            error = (
                "The error against the true classes is not known until randomly sampled rows have verdicts."
            )
        else:
            error = f"The error is not measured with {option('folds', 0)}, or when starting from a card."
        return [error, *count_lines(self.n_rows, self.n_checked, self.found, self.remaining), *remarks(self)]

    def __repr__(self) -> str:
        paragraphs = [headlines(self) + remarks(self), place_lines(self), outlook(self)]
        counts, places, ahead = ("\n".join(map(wrapped, lines)) + "\n" for lines in paragraphs)
        raters = [] if self.raters is None else [rater_table(self.raters, _MOST_RATERS)]
        parts = [counts, places, *map(aligned, place_tables(self, _MOST_RATES) + raters), ahead]
        return "\n".join(part for part in parts if part.strip()).rstrip()


def count_lines(n_rows: int, n_checked: int, found: int, remaining: Estimate | None) -> list[str]:
    if n_checked:
        first = (
            f"Checking {n_checked:,} of {counted(n_rows, 'row')} has found {counted(found, 'wrong label')}."
        )
    else:
        first = f"None of the {counted(n_rows, 'row')} has a verdict yet."
    if remaining is None:
        return [first, "How many labels are wrong is not known until randomly sampled rows have verdicts."]
    if not remaining.high:
        return [first, "No row is left to check."]
    interval = f"90% interval: {remaining.low:,.0f} to {remaining.high:,.0f}"
    if remaining.estimate < 0.5:
        return [
            first,
            f"Up to {remaining.high:,.0f} more may remain, although the best estimate is 0 ({interval}).",
        ]
    return [
        first,
        f"About {remaining.estimate:,.0f} more remain{'s' * (remaining.estimate < 1.5)} ({interval}).",
    ]


def headlines(findings: Findings) -> list[str]:
    lines = count_lines(findings.n_rows, findings.n_checked, findings.found, findings.remaining)
    if findings.true_error is not None:
        lines.append(
            _error_line(findings.true_error, findings.guess_error, "A model that learns from the verdicts")
        )
    return lines


def _error_line(error: Estimate, guess_error: float, subject: str) -> str:
    interval = f"90% interval: {error.low:.1%} to {error.high:.1%}"
    if error.high - error.low > _WIDEST_USEFUL_INTERVAL:
        return f"{subject} has an error that cannot be told from so few sampled rows ({interval})."
    return (
        f"{subject} misses the true class of about {error.estimate:.1%} of new rows ({interval}). "
        f"Always guessing the commonest class would miss about {guess_error:.1%}."
    )


def remarks(findings: Findings) -> list[str]:
    """What the numbers rest on, where that is not the usual."""
    lines = []
    if findings.raters is not None:
        lines.append(f"{agreement_line(findings.raters)} A row's label is the class that combines its votes.")
    if findings.n_open:
        unsure = f', counting {findings.n_unsure:,} marked "unsure"' if findings.n_unsure else ""
        widening = " Any of these may be wrong, which widens the intervals." * (
            findings.remaining is not None
        )
        lines.append(
            f"Of the rows that were asked about, {findings.n_open:,} had no verdict{unsure}.{widening}"
        )
    if findings.n_volunteered:
        lines.append(
            f"Verdicts on {counted(findings.n_volunteered, 'row')} came from outside the batches. They "
            "improve the ranking and the model, but say nothing of how many wrong labels remain."
        )
    if findings.n_trusted:
        lines.append(f"The labels of {counted(findings.n_trusted, 'trusted row')} are taken to be right.")
    if findings.new_classes:
        names = examples(list(map(str, findings.new_classes)), 10)
        lines.append(f"The verdicts name classes that no label has: {names}. If one is a slip, correct it.")
    if findings.remaining is None and not findings.is_sampled:
        lines.append(f"With {option('sample_share', 0)}, no row is sampled.")
    return lines


def place_lines(findings: Findings) -> list[str]:
    if not findings.found:
        return []
    shown = findings.mistakes[:_MOST_MISTAKES]
    kinds = "; ".join(f"{count:,} labelled {label!r}, truly {true!r}" for label, true, count in shown)
    lines = [f"The mistakes found{'' if shown == findings.mistakes else ' most often'}: {kinds}."]
    if not findings.slices:
        lines.append("So far, no value or range of a column has clearly more than its share of them.")
    return lines


def place_tables(findings: Findings, most_rates: int | None = None) -> list[TextTable]:
    has_count, tables = findings.remaining is not None, []
    if findings.slices:
        note = "Chance does not explain these, even with an allowance for having searched all columns."
        tables.append(_slice_table("Where labels are wrong most often", findings.slices, has_count, note))
    for name, rates in findings.rates.items():
        shown = sorted(rates, key=lambda each: -each.found / each.rows)[:most_rates]
        note = (
            "Doubtful rows are checked first, so finds among checked rows overstate the share that is wrong."
        )
        if len(shown) < len(rates):
            note += f" These are the {len(shown)} of {len(rates)} with the most finds for their size."
        tables.append(_slice_table(f"By {name}", shown, has_count, note))
    return tables


def outlook(findings: Findings) -> list[str]:
    if (batch := findings.next_batch) is None:
        return []
    n_left = findings.n_rows - findings.n_checked - findings.n_trusted
    if findings.remaining is not None and batch.n_rows == n_left:
        return ["The next batch has all the rows that are left."]
    unnumbered = "Another batch" if findings.n_checked else "A batch"
    subject = unnumbered if batch.number is None else f"Batch {batch.number},"
    subject += f" of {counted(batch.n_rows, 'row')}{',' * (batch.number is not None)}"
    finds = (
        "less than 1 wrong label"
        if batch.expected < 0.5
        else f"about {counted(round(batch.expected), 'wrong label')}"
    )
    if not findings.n_checked:
        return [f"{subject} may find {finds}. That is a guess from the labels alone, and may be far off."]
    line = f"{subject} should find {finds}."
    if findings.remaining is not None and round(batch.expected) > round(findings.remaining.estimate):
        line += " That is the model's forecast. The count above rests on the sample, which suggests fewer."
    elif findings.remaining is not None:
        share = findings.remaining.estimate / n_left
        line += f" As many rows picked at random would have about {share * batch.n_rows:,.0f}."
    return [line]


def _slice_table(title: str, slices: list[Slice], has_count: bool, note: str) -> TextTable:
    numbers = [
        (name, [f"{getattr(each, name):,}" for each in slices]) for name in ("rows", "checked", "found")
    ]
    if has_count:
        numbers.append(("share wrong", list(map(_share_text, slices))))
        note += (
            " The share wrong is of all the rows, checked or not, with a 90% interval. Where too few rows "
            "have been sampled, only the share already found is given."
        )
    return TextTable(title, [("where", [each.rule for each in slices])], numbers, note)


def _share_text(place: Slice) -> str:
    rate, low, high = place.rate
    if math.isnan(rate):
        return f"at least {100 * place.found // place.rows}%"
    return f"{rate:.0%} ({low:.0%} to {high:.0%})"
