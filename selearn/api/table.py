"""One table of a finished run, for a paper."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from selearn.analysis.cross_table import LEARNER, Layout, cross_table
from selearn.analysis.measures import metrics_of
from selearn.api.check import check_inches, one_run
from selearn.api.options import TableContents, TableLook, TableOptions
from selearn.errors import InputError, option, suggest
from selearn.experiment.columns import value_text
from selearn.experiment.execution.terminal import say
from selearn.experiment.storage.run_folder import Run
from selearn.options import takes
from selearn.report.tables.latex import POINTS_PER_INCH
from selearn.report.tables.paper_table import PaperTable, Wording
from selearn.report.units import axis_value
from selearn.stages.metrics import MetricColumn
from selearn.stages.metrics.formulas import BUILT_IN

_FORMATS = get_args(TableLook.__annotations__["format"])
_NOT_IN_A_LABEL = re.compile(r"[^A-Za-z0-9:._/+-]")
_ALWAYS_THERE = (BUILT_IN["accuracy"].column, MetricColumn("size", "size", higher_is_better=False))


@takes(TableOptions)
def table(run: Any, *, options: TableOptions) -> str:
    """The text of one table, with data sets down the side and learners along the top by default.

    run: the folder of a finished run, or the result of `run`.
    """
    run, contents, look = one_run(run), options.contents, options.look
    _check_look(run, look)
    metric, layout = _metric(run, contents.metric), _layout(run, contents)
    results = cross_table(layout, metric, _reference(layout, contents))
    names, latex_names = look.names or {}, look.latex_names or {}
    wording = Wording(names, latex_names, look.caption, look.decimals, contents.sd, contents.ranks)
    paper = PaperTable(results, wording)
    if look.format == "latex":
        label = look.label or _NOT_IN_A_LABEL.sub("-", f"tab:{run.name}-{metric.name}")
        return paper.latex(label, POINTS_PER_INCH * look.width)
    if look.format == "csv":
        say(paper.csv_note())
        return paper.csv()
    return paper.markdown() if look.format == "markdown" else paper.text()


def _check_look(run: Run, look: TableLook) -> None:
    if look.format not in _FORMATS:
        raise InputError(f"there is no format {look.format!r}. {suggest(look.format, _FORMATS)}", "format")
    if look.label and _NOT_IN_A_LABEL.search(look.label):
        raise InputError(f"got {look.label!r}; use only letters, digits and the signs :._/+-", "label")
    if look.decimals is not None and (type(look.decimals) is not int or look.decimals < 0):
        raise InputError(f"got {look.decimals!r}; give a whole number from 0.", "decimals")
    check_inches(look.width)
    values = (axis_value(run, axis, level) for axis in run.axes for level in run.levels[axis])
    known = [*run.learners, LEARNER, *run.axes, *values]
    for key, names in ("names", look.names), ("latex_names", look.latex_names):
        for name in names or {}:
            if name not in known:
                raise InputError(f"nothing in this run is called {name!r}. {suggest(name, known)}", key)


def _metric(run: Run, name: str | None) -> MetricColumn:
    own = metrics_of(run)
    metrics = {metric.name: metric for metric in (*_ALWAYS_THERE, *own)}
    if name is not None and name not in metrics:
        raise InputError(f"this run has no metric {name!r}. {suggest(name, metrics)}", "metric")
    return own[0] if name is None else metrics[name]


def _layout(run: Run, contents: TableContents) -> Layout:
    """A side that the user left open takes every axis that is not placed or fixed, so none is averaged."""
    chosen = {axis: list(range(len(run.levels[axis]))) for axis in run.axes}
    chosen[LEARNER] = list(map(run.learners.index, run.config.compare))
    if not isinstance(where := contents.where or {}, Mapping):
        raise InputError(f"got {where!r}; give a mapping from axes to their values.", "where")
    for name, values in where.items():
        axis = _axis(run, name, "where")
        chosen[axis] = _positions(run, axis, values)
    rows, columns = (
        [_axis(run, name, key) for name in ([names] if isinstance(names, str) else names)]
        for key, names in (("rows", contents.rows), ("columns", contents.columns))
    )
    placed = [*rows, *columns]
    if twice := [axis for axis in placed if placed.count(axis) > 1]:
        raise InputError(
            f"{twice[0]!r} is placed twice. Put it once in {option('rows')} or {option('columns')}."
        )
    if not columns and LEARNER not in rows:
        columns = [LEARNER]
    rest = [axis for axis in chosen if axis not in (*rows, *columns) and len(chosen[axis]) > 1]
    # The data sets come last, so that each setting has a block of them with its mean ranks.
    rest.sort(key=lambda axis: (axis == run.dataset_axis, axis == LEARNER))
    layout = Layout(run, rows or rest, columns or rest, chosen)
    if LEARNER in layout.averaged:
        raise InputError(
            f"A mean over learners says nothing. Add `learner` to {option('rows')} or {option('columns')}, "
            f"or choose one with {option('where')}."
        )
    return layout


def _axis(run: Run, name: str, key: str) -> str:
    axes = [*run.axes, LEARNER]
    if name == "dataset" and name not in axes and run.dataset_axis:  # whatever the config calls it
        return run.dataset_axis
    if name not in axes:
        raise InputError(f"this run has no axis {name!r}. {suggest(name, axes)}", key)
    return name


def _spellings(run: Run, axis: str) -> dict[str, int]:
    """The position of each level, by how the config spells it and how tables show it."""
    if axis == LEARNER:
        return {name: at for at, name in enumerate(run.learners)}
    levels = list(enumerate(run.levels[axis]))
    return (
        {"null" if level is None else value_text(level): at for at, level in levels}
        | {axis_value(run, axis, level): at for at, level in levels}
        | {value_text(level): at for at, level in levels}
    )


def _position(run: Run, axis: str, value: Any) -> int | None:
    spellings, text = _spellings(run, axis), value_text(value)
    if text not in spellings and re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        text = value_text(float(text))
    return spellings.get(text)


def _positions(run: Run, axis: str, values: Any) -> list[int]:
    if isinstance(values, str) and _position(run, axis, values) is None:
        values = [value.strip() for value in values.split(",")]
    elif isinstance(values, str) or not isinstance(values, Sequence):
        values = [values]
    positions = []
    for value in values or [""]:
        if (position := _position(run, axis, value)) is None:
            levels = run.learners if axis == LEARNER else map(value_text, run.levels[axis])
            choices = ", ".join(levels)
            raise InputError(f"{axis} has no value {value_text(value)!r}. It has {choices:.500}.", "where")
        positions.append(position)
    return list(dict.fromkeys(positions))


def _reference(layout: Layout, contents: TableContents) -> int | None:
    """A rival is named by its learner and its settings' values, such as `mine,3`."""
    run, against = layout.run, contents.against
    if against is None:
        return 0 if contents.tests and len(layout.rivals) > 1 else None
    names = []
    for at, rival in enumerate(layout.rivals):
        axes = sorted(rival, key=LEARNER.__ne__)
        parts = value_text(against).rsplit(",", max(len(axes) - 1, 0))
        if [_position(run, *pair) for pair in zip(axes, parts, strict=False)] == [
            rival[axis] for axis in axes
        ]:
            return at if contents.tests else None
        levels = run.levels | {LEARNER: run.learners}
        names.append(",".join(value_text(levels[axis][rival[axis]]) for axis in axes))
    raise InputError(f"this table does not compare {against!r}. {suggest(against, names)}", "against")
