"""The options of the public functions, and so of the commands. selearn/options.py says how they work.

To add an option, declare a field in its group, and use it where the function reads its `options`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from numbers import Integral, Real
from typing import Any, Literal

from selearn.data.read_options import FILE_KEYS, RATER_KEYS, ReadOptions
from selearn.errors import InputError, option
from selearn.learners.catalogue import LEARNERS
from selearn.options import FilePath, Flag, declare, flag_name, nested, option_group

Overrides = Mapping[str, Any] | Iterable[str]

_KINDS = ", ".join(f"{kind} ({learner.summary})" for kind, learner in LEARNERS.items())
_BUDGET = Flag("N", limits=(1, 10**9))
_OVERRIDES = Flag("KEY=VALUE", repeated=True)


def _parse_setting(text: str) -> Any:
    """A value as `set` reads it."""
    from selearn.experiment.config.text import parse_yaml

    try:
        return parse_yaml(text)
    except InputError:
        return text  # which the learner's check then refuses, saying what it takes


def _parse_directions(texts: Sequence[str]) -> dict[str, str]:
    directions = {}
    for text in texts:
        column, _, direction = text.rpartition("=")
        if not column:
            raise InputError(f"got {text!r}; write COLUMN=up or COLUMN=down.", "monotonic")
        directions[column] = direction
    return directions


def _pairs(key: str, metavar: str) -> Flag:
    """A repeated flag that fills a mapping."""

    def parse(texts: Sequence[str]) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for text in texts:
            name, has_sign, value = text.partition("=")
            if not (name and has_sign):
                raise InputError(f"got {text!r}; write {metavar}.", key)
            if name in pairs:
                raise InputError(f"{name!r} is given twice. Give it once, as {metavar}.", key)
            pairs[name] = value
        return pairs

    return Flag(metavar, (flag_name(key.removesuffix("s")),), repeated=True, parse=parse)


def _parse_rates(text: str) -> list[float]:
    try:
        return [float(rate) for rate in text.split(",")]
    except ValueError:
        raise InputError(f"got {text!r}; write shares from 0 to 1, such as 0,0.2,0.4.", "noise") from None


def _jobs() -> Any:
    flag = Flag("N", ("--jobs", "-j"), limits=(1, 1024))
    return declare(None, "Fits to run at once.", flag, unset="all cores")


def _overwrite() -> Any:
    return declare(False, "Replace a file that you wrote or edited.")


def _progress(default: bool) -> Any:
    return declare(default, "Show the progress of the work.", None)


@option_group
class ModelOptions:
    HEADING = "The model"

    learner: str = declare("se_tree_cv", f"One of {_KINDS}.", Flag("KIND"))
    set: Overrides = declare((), "A learner's setting, such as max_depth=3.", _OVERRIDES)
    monotonic: Mapping[str, Any] | None = declare(
        None,
        "The positive class only grows likelier (up), or less likely (down), as this column grows.",
        Flag("COLUMN=up|down", repeated=True, parse=_parse_directions),
    )
    seed: int = declare(0, "For the folds and the learner.", Flag("N", limits=(0, 2**32)))


@option_group
class ScorecardOptions:
    HEADING = "Scorecards"

    max_rules: int | None = declare(None, "The best card of so many rules.", _BUDGET)
    max_conditions: int | None = declare(None, "The best card of so many conditions in all.", _BUDGET)
    min_support: float | None = declare(
        None, "The fewest rows that a rule may cover, or their share.", Flag("N", parse=_parse_setting)
    )
    from_card: FilePath | Any = declare(
        None,
        "Keep this card's rules and threshold, refit its points, and add rules up to the budget.",
        Flag("CARD", ("--from",)),
    )


@option_group
class Decision:
    """When to predict the positive class. None leaves a choice to the model. No rows tune the threshold."""

    HEADING = "With two classes"

    positive: Any = declare(None, "The class to look for.", Flag("CLASS"), unset="the rarer one")
    threshold: float | None = declare(None, "Predict the positive class from this probability on.", Flag("P"))
    miss_cost: float | None = declare(
        None, "A miss costs as much as N false alarms. Sets the threshold to 1 / (1 + N).", Flag("N")
    )

    def __post_init__(self) -> None:
        if self.threshold is not None and self.miss_cost is not None:
            raise InputError(
                f"{option('threshold')} and {option('miss_cost')} both set the threshold. Give only one."
            )
        if self.threshold is not None and not _is_between(self.threshold, 0, 1):
            raise InputError(f"got {self.threshold!r}; give a probability above 0 and below 1.", "threshold")
        if self.miss_cost is not None and not _is_between(self.miss_cost, 1e-12, inf):
            raise InputError(
                f"got {self.miss_cost!r}; give the number of false alarms that cost as much as one miss, "
                "such as 10.",
                "miss_cost",
            )


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high


@option_group
class ValidationOptions:
    HEADING = "Validation"

    folds: int | None = declare(
        None, "Of the cross-validation; 0 for none.", Flag("N"), unset="5, unless a test table replaces them"
    )
    test: FilePath | Any = declare(None, "Score the model on this labelled table.", Flag("FILE"))
    known_groups: bool = declare(False, "In a split by time, let a group's earlier rows train.")


@option_group
class VerdictOptions:
    HEADING = "Wrong labels"

    random_sample: bool = declare(
        False, "The rows that someone listed in the review file by hand were drawn at random from the table."
    )
    new_classes: str | Sequence[Any] = declare(
        (), "A verdict that is a new class, although it looks like a slip.", Flag("CLASS", ("--new-class",))
    )


@option_group
class WrongLabelOptions:
    HEADING = "Wrong labels"

    review: FilePath | None = declare(
        None, "Learn the true classes from the verdicts in this review file of an audit.", Flag("FILE")
    )
    verdicts: VerdictOptions
    suspects: FilePath | None = declare(
        None, "Write a CSV file of the rows, ranked by the doubt in their labels.", Flag("FILE")
    )
    label_noise: Any = declare(
        None, "Learn the true classes through wrong labels.", Flag("auto|RATE|MATRIX", parse=_parse_setting)
    )


@option_group
class FitOptions:
    report: FilePath | None = declare(
        None, "Write one page on the model and how well it does.", Flag("FILE.html")
    )
    overwrite: bool = _overwrite()
    jobs: int | None = _jobs()
    progress: bool = _progress(False)
    on_read: Callable[[Any], None] | None = declare(
        None, "Is called with the table's reading, before the fit starts.", None
    )
    model: ModelOptions
    scorecard: ScorecardOptions
    decision: Decision
    validation: ValidationOptions
    wrong_labels: WrongLabelOptions
    reading: ReadOptions


@option_group
class BatchOptions:
    """All but `rows` are remembered by the review file."""

    HEADING = "The next batch"

    rows: int = declare(100, "Rows to add. With 0, the verdicts are only read.", Flag("N", limits=(0, 10**6)))
    by: str | Sequence[str] = declare(
        (), "Report on this column, such as the clerk, and keep it out of the features.", Flag("COLUMN")
    )
    sample_share: float | None = declare(
        None,
        "The share of the batch that is drawn at random. The count of wrong labels rests on these rows.",
        Flag("SHARE"),
        unset="as before, or 0.25",
    )
    seed: int | None = declare(
        None, "For the sample and the models.", Flag("N", limits=(0, 2**32)), unset="as before, or 0"
    )

    def __post_init__(self) -> None:
        for key, count in ("rows", self.rows), ("seed", self.seed or 0):
            if not isinstance(count, Integral) or count < 0:
                raise InputError(f"got {count!r}; give a whole number from 0 on.", key)


_AUDIT_COLUMN_KEYS = ("group", "numeric", "categorical", "drop", "keep", "keep_case", "trusted")


@option_group
class AuditOptions:
    corrected: FilePath | None = declare(
        None, "Write the table with the verdicts in place of its labels.", Flag("FILE")
    )
    report: FilePath | None = declare(None, "Write one page on what the audit has found.", Flag("FILE.html"))
    overwrite: bool = _overwrite()
    jobs: int | None = _jobs()
    on_read: Callable[[Any], None] | None = declare(
        None, "Is called with the table's reading, before the work starts.", None
    )
    batch: BatchOptions
    verdicts: VerdictOptions
    reading: ReadOptions = nested(only=(*_AUDIT_COLUMN_KEYS, *RATER_KEYS, *FILE_KEYS))


@option_group
class PredictOptions:
    explain: bool = declare(False, "Add the rules that decide each row.")
    id: str | Sequence[str] = declare((), "Copy this column into the output.", Flag("COLUMN"))
    decision: Decision
    reading: ReadOptions = nested(only=FILE_KEYS)


@option_group
class WritePredictionsOptions(PredictOptions):
    overwrite: bool = _overwrite()


@option_group
class EvaluateOptions:
    decision: Decision
    reading: ReadOptions = nested(only=("weight", "clean_target", *FILE_KEYS))


@option_group
class SqlOptions:
    HEADING = "SQL"

    table: str | None = declare(None, "The table that the query reads.", Flag("NAME"), unset="data")
    id: str | Sequence[str] = declare((), "A column for the query to keep.", Flag("COLUMN"))


@option_group
class StudyOptions:
    HEADING = "The study"

    noise: Sequence[float] = declare(
        (0, 0.2, 0.4),
        "The shares of the training labels that are hit.",
        Flag("SHARES", repeated=False, parse=_parse_rates),
        unset="0,0.2,0.4",
    )
    noise_kinds: str | Sequence[str] = declare(
        (), "Such as flip, pair or mine.py:noise.", Flag("KIND", ("--noise-kind",)), unset="random"
    )
    metrics: str | Sequence[str] = declare(
        (), "Such as auc or log_loss. The first leads.", Flag("NAME", ("--metric",)), unset="error"
    )
    learners: str | Sequence[str] = declare(
        (), "One more, such as j48, lightgbm.LGBMClassifier or mine.py:Mine.", Flag("LEARNER", ("--learner",))
    )
    folds: int | None = declare(
        None, "Of the cross-validation.", Flag("N"), unset="5; a large table is split once"
    )
    seeds: int | None = declare(
        None, "Repeats, each with other folds and noise.", Flag("N"), unset="5; fewer on a large table"
    )


@option_group
class CompareOptions:
    name: str | None = declare(None, "Of the run and its config.", Flag("NAME"), unset="the data file's")
    jobs: int | None = _jobs()
    progress: bool = _progress(True)
    study: StudyOptions
    reading: ReadOptions


@option_group
class TrialOptions:
    HEADING = "Which trials"

    set: Overrides = declare((), "A change to the config, such as problem.lits=7.", _OVERRIDES)
    more_seeds: int | None = declare(None, "Also run N seeds, and judge the claims on both.", Flag("N"))
    fresh: bool = declare(False, "Run every trial again, in place of those that are stored.")


@option_group
class WorkerOptions:
    HEADING = "Where they run"

    jobs: int | None = declare(None, "Trials to run at once.", Flag("N", ("--jobs", "-j")), unset="all cores")
    scheduler: str | None = declare(None, "Run on this Dask scheduler's workers.", Flag("ADDRESS"))


@option_group
class RunOptions:
    name: str | None = declare(None, "Of the run.", None, unset="the file's, or a mapping's title")
    progress: bool = _progress(True)
    trials: TrialOptions
    workers: WorkerOptions


@option_group
class TableContents:
    HEADING = "What it shows"

    metric: str | None = declare(
        None, "A metric of the run, `accuracy` or `size`.", Flag("NAME"), unset="the first"
    )
    rows: str | Sequence[str] = declare(
        (),
        "An axis, or `learner`, to list down the side. If you choose both the rows and the columns, any "
        "other axis is averaged over.",
        Flag("AXIS"),
        unset="all the other axes",
    )
    columns: str | Sequence[str] = declare((), "The same, along the top.", Flag("AXIS"), unset="learner")
    where: Mapping[str, Any] | None = declare(
        None,
        "Use only these values of an axis, or these learners, in this order.",
        _pairs("where", "AXIS=A,B"),
    )
    against: Any = declare(
        None,
        "The learner, or the value of a setting, that the others are tested against.",
        Flag("NAME"),
        unset="the first",
    )
    tests: bool = declare(True, "Mark the significant differences.", Flag(names=("--tests/--no-tests",)))
    sd: bool = declare(True, "Show the standard deviations.", Flag(names=("--sd/--no-sd",)))
    ranks: bool = declare(
        True, "Show the mean ranks over the data sets.", Flag(names=("--ranks/--no-ranks",))
    )


@option_group
class TableLook:
    HEADING = "How it looks"

    format: Literal["text", "latex", "markdown", "csv"] = declare("text", "Of the table.")
    caption: str | None = declare(None, "Opens the caption, which then explains the table.", Flag("TEXT"))
    label: str | None = declare(None, "For LaTeX's \\ref.", Flag("KEY"), unset="tab:RUN-METRIC")
    names: Mapping[str, str] | None = declare(
        None, "Show a learner, an axis or a value under another name.", _pairs("names", "NAME=TEXT")
    )
    latex_names: Mapping[str, str] | None = declare(
        None,
        "The same in LaTeX, which is not escaped and may hold maths.",
        _pairs("latex_names", "NAME=LATEX"),
    )
    decimals: int | None = declare(
        None, "The number of decimal places.", Flag("N", limits=(0, 12)), unset="1 for a percentage"
    )
    width: float = declare(
        3.15, "That the LaTeX table must fit. Above 4, it spans both columns of a page.", Flag("INCHES")
    )


@option_group
class TableOptions:
    contents: TableContents
    look: TableLook


@option_group
class FigureOptions:
    HEADING = "For a paper"

    style: FilePath | None = declare(
        None, "A matplotlib style: its file, or its name.", Flag("FILE.mplstyle")
    )
    width: float | None = declare(
        None,
        "Of the figure. Its text keeps the style's size.",
        Flag("INCHES"),
        unset="the style's, or up to 7",
    )
    title: bool = declare(True, "Put the run's title above the figure.", Flag(names=("--title/--no-title",)))
    panel: int | str | None = declare(
        None, "Draw only the panel with this title or number.", Flag("PANEL", parse=str)
    )


@option_group
class PlotOptions(FigureOptions):
    figures: str | Sequence[str] = declare(
        (), "Draw only this figure, such as errors or critical_difference.", Flag("NAME", ("--figure",))
    )


@option_group
class ArchiveOptions:
    with_data: bool = declare(False, "Put your data files in too, and not only their checksums.")
    include: str | Sequence[str] = declare(
        (), "Another file to put in, such as one that your code opens.", Flag("FILE")
    )
    overwrite: bool = _overwrite()
