"""One table for a paper, with its caption, in LaTeX, Markdown, CSV or plain text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from selearn.analysis.across_datasets import SIGNIFICANCE, wilcoxon_test
from selearn.analysis.cross_table import LEARNER, CrossTable, Point, Tests
from selearn.analysis.measures import derived_from, heading_of, metrics_of
from selearn.data.csv_writer import csv_header, csv_lines, text_cells
from selearn.data.text import counted
from selearn.report.notes import test_name
from selearn.report.tables import latex
from selearn.report.tables.latex import Box, Tabular
from selearn.report.tables.run_tables import FAILED
from selearn.report.tables.text_table import TextTable, aligned, markdown_table
from selearn.report.units import axis_value, places_in, unit_of, with_unit

_MARKS = {1: "•", -1: "◦", 0: ""}
_PARTIAL, _UNDEFINED, _BEST = "‡", "n/a", "*"
_MEAN_RANK = "mean rank"
_RANKS = -1  # the position of the mean ranks among the data sets
_RIVALS = ""  # stands for all the axes of the rivals, which are shown as one
_MARK_EMS = 0.55
_MOST_VALUES_NAMED = 6


class Name(NamedTuple):
    text: str
    latex: str | None = None  # if the user gave any


class Cell(NamedTuple):
    value: float
    std: float
    p_holm: float
    outcome: int  # of its test
    is_best: bool
    is_rank: bool = False
    has_failed: bool = False
    is_partial: bool = False


class Wording(NamedTuple):
    """What the user chose to say, and how much to show."""

    names: Mapping[str, str]
    latex_names: Mapping[str, str]
    caption: str | None
    places: int | None
    with_std: bool
    with_ranks: bool


@dataclass(frozen=True, eq=False)
class PaperTable:
    results: CrossTable
    wording: Wording

    def latex(self, label: str, width: float) -> str:
        """`width` is in points. A standard deviation goes under its mean if there is no room beside it."""
        rows, columns = self._sides
        blanks = [latex.text_box("")] * len(self._headings)
        levels = zip(*map(self._narrow_column_names, columns), strict=True)
        *groups, header = ([*blanks, *map(_name_box, level)] for level in levels)
        header[: len(blanks)] = map(_name_box, self._headings)
        labels = [list(map(_name_box, self._names(row))) for row in rows]
        ruled = {
            at
            for at in range(1, len(rows))
            if labels[at][:-1] != labels[at - 1][:-1] or self._is_of_ranks(rows[at])
        }
        forms = []
        for is_stacked in (False, True):
            by_column = (self._boxes(column, is_stacked) for column in zip(*self._cells, strict=True))
            numbers = zip(*by_column, strict=True)
            body = [[*own, *boxes] for own, boxes in zip(labels, numbers, strict=True)]
            forms.append(Tabular(len(blanks), header, body, groups, ruled))
        caption = "".join(
            latex.prose(piece.text) if piece.latex is None else _name_box(piece).latex
            for piece in self._caption("in bold")
        )
        return latex.latex_file(latex.floats(forms, caption, width, label))

    def markdown(self) -> str:
        def text(cell: Cell) -> str:
            value, std, marks = self._texts(cell)
            return (f"**{value}**" if cell.is_best else value) + f" ± {std}" * bool(std) + marks

        return markdown_table(self._text_table(text, "in bold"))

    def text(self) -> str:
        def text(cell: Cell) -> str:
            value, std, marks = self._texts(cell)
            return _BEST * cell.is_best + value + f" ± {std}" * bool(std) + marks.ljust(1)

        return aligned(self._text_table(text, "starred"))

    def csv(self) -> str:
        """Plain numbers, with further columns for the standard deviations and the corrected p-values."""
        parts: dict[str, Callable[[Cell], str]] = {
            "": lambda cell: FAILED if cell.has_failed else _in_full(cell.value)
        }
        if self.wording.with_std:
            parts[" sd"] = lambda cell: _in_full(cell.std)
        if self.results.reference is not None:
            parts[" p_holm"] = lambda cell: _in_full(cell.p_holm)
        tables = {suffix: self._text_table(text, "") for suffix, text in parts.items()}
        columns = tables[""].labels + [
            (heading + suffix, cells) for suffix, table in tables.items() for heading, cells in table.numbers
        ]
        header = csv_header((heading for heading, _ in columns), terminal=True)
        return (header + csv_lines([text_cells(cells, terminal=True) for _, cells in columns])).decode()

    def csv_note(self) -> str:
        """What the numbers are, since a CSV file has no place for a caption."""
        sentences = [f"{heading_of([self.results.metric])}: {self._scope()}", *self._remarks()]
        if self.results.reference is not None:
            sentences += [f"The p-values are against {self._rival_name(self.results.reference).text}."]
        return " ".join(sentences) + "".join(piece.text for piece in self._on_told())

    # The grid of cells

    @cached_property
    def _sides(self) -> tuple[list[Point], list[Point]]:
        """What each row and each column stands for."""
        layout = self.results.layout
        sides = []
        for axes in map(self._with_rivals_as_one, (layout.rows, layout.columns)):
            levels = [
                range(len(layout.rivals))
                if axis == _RIVALS
                else layout.chosen[axis] + [_RANKS] * (axis in layout.dataset_axes and self._has_ranks)
                for axis in axes
            ]
            points = [dict(zip(axes, each, strict=True)) for each in product(*levels)]
            if self._has_ranks and layout.averages_datasets and _RIVALS not in axes:
                points += [point | {layout.dataset_axes[0]: _RANKS} for point in points]
            sides.append(points)
        return sides[0], sides[1]

    def _with_rivals_as_one(self, axes: list[str]) -> list[str]:
        rival_axes = self.results.layout.rival_axes
        return list(dict.fromkeys(_RIVALS if axis in rival_axes else axis for axis in axes))

    @cached_property
    def _has_ranks(self) -> bool:
        _, datasets = self._sizes
        return self.wording.with_ranks and datasets > 1 and len(self.results.layout.rivals) > 1

    @property
    def _sizes(self) -> tuple[int, int]:
        """The number of seeds and of data sets."""
        layout = self.results.layout
        return layout.run.config.seeds, len(layout.points(layout.dataset_axes))

    def _is_of_ranks(self, point: Point) -> bool:
        return _RANKS in point.values()

    @cached_property
    def _cells(self) -> list[list[Cell]]:
        rows, columns = self._sides
        return [[self._cell(row | column) for column in columns] for row in rows]

    def _cell(self, point: Point) -> Cell:
        results, layout = self.results, self.results.layout
        case, rival = layout.position(point, layout.case_axes), point.get(_RIVALS, 0)
        if self._is_of_ranks(point):
            ranks = results.mean_rank[case]
            is_best = bool(ranks[rival] == np.fmin.reduce(ranks))
            # Where the data sets are averaged over, the means already carry these tests.
            test = (np.nan, 0) if layout.averages_datasets else _test(results.dataset_tests, (case, rival))
            return Cell(ranks[rival], np.nan, *test, is_best, is_rank=True)
        at = case, layout.position(point, [axis for axis in layout.dataset_axes if axis in point]), rival
        return Cell(
            results.mean[at],
            results.std[at],
            *_test(results.tests, at),
            bool(results.is_best[at]),
            has_failed=bool(results.has_failed[at]),
            is_partial=bool(results.is_partial[at]),
        )

    @cached_property
    def _places(self) -> int:
        if self.wording.places is not None:
            return self.wording.places
        unit = unit_of(self.results.metric.name)
        return 1 if unit.symbol else places_in(pd.Series(self.results.mean.ravel()), unit)

    def _texts(self, cell: Cell) -> tuple[str, str, str]:
        """The value, the standard deviation and the marks."""
        if np.isnan(cell.value):
            return FAILED if cell.has_failed else _UNDEFINED, "", ""
        scale, places = (1, 2) if cell.is_rank else (unit_of(self.results.metric.name).scale, self._places)
        value, std = (f"{scale * number:z.{places}f}" for number in (cell.value, cell.std))
        has_std = self.wording.with_std and not np.isnan(cell.std)
        return value, std * has_std, _MARKS[cell.outcome] + _PARTIAL * cell.is_partial

    def _boxes(self, column: Sequence[Cell], is_stacked: bool) -> list[Box]:
        """All have the same room for marks, so that the digits line up."""
        room = _MARK_EMS * max(len(self._texts(cell)[2]) for cell in column)
        return [self._cell_box(cell, room, is_stacked) for cell in column]

    def _cell_box(self, cell: Cell, room: float, is_stacked: bool) -> Box:
        value, std, marks = self._texts(cell)
        mean = latex.number_box(value)
        if cell.is_best:
            mean = Box(f"\\textbf{{{mean.latex}}}", latex.BOLD * mean.ems)
        spread = latex.number_box(f"±{std}" * bool(std))
        if is_stacked and std:
            return latex.stacked([_marked(mean, marks, room), _marked(spread, "", room)], "r")
        return _marked(Box(mean.latex + spread.latex, mean.ems + spread.ems), marks, room)

    def _text_table(self, text: Callable[[Cell], str], best: str) -> TextTable:
        rows, columns = self._sides
        names = zip(*map(self._names, rows), strict=True)
        labels = [
            (heading.text, [name.text for name in own])
            for heading, own in zip(self._headings, names, strict=True)
        ]
        numbers = [
            (", ".join(name.text for name in self._column_names(column)), list(map(text, cells)))
            for column, cells in zip(columns, zip(*self._cells, strict=True), strict=True)
        ]
        caption = "".join(piece.text for piece in self._caption(best))
        return TextTable(self._subject, labels, numbers, caption)

    # Names

    def _renamed(self, text: str) -> Name:
        return Name(self.wording.names.get(text, text), self.wording.latex_names.get(text))

    def _axis_name(self, axis: str) -> Name:
        run = self.results.layout.run
        usual = run.config.plot.labels.get(axis, "data set" if axis == run.dataset_axis else axis)
        return Name(self.wording.names.get(axis, usual), self.wording.latex_names.get(axis))

    def _level_name(self, axis: str, position: int) -> Name:
        run = self.results.layout.run
        if axis == LEARNER:
            learner = run.learners[position]
            (marked,), _ = run.marked([learner])
            return _joined([self._renamed(learner), Name(marked.removeprefix(learner))], "")
        if axis == _RIVALS:
            return self._rival_name(position)
        if position == _RANKS:
            return Name(_MEAN_RANK)
        return self._renamed(axis_value(run, axis, run.levels[axis][position]))

    def _spelt_out(self, axis: str, position: int) -> Name:
        """With the axis's name, unless the value speaks for itself."""
        name = self._level_name(axis, position)
        return name if self._speaks_for_itself(axis) else _joined([self._axis_name(axis), name], " = ")

    def _speaks_for_itself(self, axis: str) -> bool:
        return axis in (LEARNER, _RIVALS, self.results.layout.run.dataset_axis)

    def _rival_name(self, rival: int) -> Name:
        point = self.results.layout.rivals[rival]
        axes = sorted(point, key=LEARNER.__ne__)
        return _joined([self._spelt_out(axis, point[axis]) for axis in axes], ", ")

    @cached_property
    def _headings(self) -> list[Name]:
        """Of the columns that name the rows."""
        layout = self.results.layout
        return [
            Name("")
            if axis in layout.averaged or (axis == _RIVALS and layout.rival_axes != [LEARNER])
            else self._axis_name(axis or LEARNER)
            for axis in self._row_axes
        ]

    @cached_property
    def _row_axes(self) -> list[str]:
        return _in_order(self._sides[0], self.results.layout.averaged)

    def _names(self, row: Point) -> list[Name]:
        return [self._level_name(axis, row[axis]) if axis in row else Name("mean") for axis in self._row_axes]

    def _column_names(self, column: Point) -> list[Name]:
        axes = _in_order(self._sides[1], self.results.layout.averaged)
        names = [self._spelt_out(axis, column[axis]) if axis in column else Name("mean") for axis in axes]
        return names or [Name(self._subject)]

    def _narrow_column_names(self, column: Point) -> list[Name]:
        """For LaTeX, where the last axis can be named once, above all its values."""
        layout, names = self.results.layout, self._column_names(column)
        point = {axis: at for axis, at in column.items() if axis not in layout.averaged}
        if list(point)[-1:] == [_RIVALS] and len(layout.rival_axes) == 1:
            point = layout.rivals[point[_RIVALS]]
        if not point or self._speaks_for_itself(axis := list(point)[-1]):
            return names
        return [*names[:-1], self._axis_name(axis), self._level_name(axis, point[axis])]

    # The caption

    @property
    def _subject(self) -> str:
        metric = self.results.metric
        return with_unit(heading_of([metric]), unit_of(metric.name))

    def _caption(self, best: str) -> Iterator[Name]:
        """In pieces, since a name may be in LaTeX. `best` says how the best is shown."""
        results, layout = self.results, self.results.layout
        own = (self.wording.caption or "").strip()
        sentences = [own + "." * (own[-1] not in ".?!")] if own else []
        sentences += [f"{self._subject}: {self._scope()}"]
        side = "Higher" if results.metric.higher_is_better else "Lower"
        rival = "learner" if layout.rival_axes == [LEARNER] else "variant"
        sentences += [
            f"{side} is better" + f", and the best {rival} is {best}" * (len(layout.rivals) > 1) + "."
        ]
        yield Name(" ".join(sentences))
        if results.reference is not None:
            yield from self._on_tests(self._rival_name(results.reference))
        yield Name("".join(f" {remark}" for remark in self._remarks()))
        yield from self._on_told()

    def _on_told(self) -> Iterator[Name]:
        """The run's footnote, cut at the learners so that they can have their names in LaTeX."""
        layout = self.results.layout
        places = {layout.run.learners[at]: f"\0{at}\0" for at in layout.chosen[LEARNER]}
        if footnote := layout.run.marked(places, places)[1]:
            for at, piece in enumerate(f" {footnote}".split("\0")):
                yield self._renamed(layout.run.learners[int(piece)]) if at % 2 else Name(piece)

    def _scope(self) -> str:
        layout, (seeds, datasets) = self.results.layout, self._sizes
        has_std = self.wording.with_std and not np.isnan(self.results.std).all()
        over = f"{datasets} data sets, each with " * layout.averages_datasets + counted(seeds, "seed")
        text = f"the mean{' ± standard deviation' * has_std} over {over}"
        shown = (*layout.rows, *layout.columns, *layout.averaged)
        if fixed := [
            self._spelt_out(axis, at[0]).text
            for axis, at in reversed(layout.chosen.items())
            if axis not in shown
        ]:
            text += f", for {' and '.join(fixed)}"
        for axis in layout.averaged:
            if axis not in layout.dataset_axes:
                values = [self._level_name(axis, at).text for at in layout.chosen[axis]]
                named = ", ".join(values) if len(values) <= _MOST_VALUES_NAMED else f"{len(values)} values"
                text += f", averaged over {self._axis_name(axis).text} ({named})"
        return f"{text}."

    def _on_tests(self, reference: Name) -> Iterator[Name]:
        results, layout = self.results, self.results.layout
        tested = derived_from(results.metric.name) or results.metric.name
        own = test_name(layout.run, [each for each in metrics_of(layout.run) if each.name == tested])
        across = "Wilcoxon's signed-rank test"
        families = [(across if layout.averages_datasets else own, results.tests)]
        if self._has_ranks and not layout.averages_datasets:
            families += [(f"{across} at the mean ranks", results.dataset_tests)]
        clauses = [
            f"{name}, with Holm's correction for {counted(n, 'test')}" for name, (*_, n) in families if n
        ]
        if not clauses:
            yield Name(" These results allow no test of significance.")
            return
        yield Name(f" {_MARKS[1]} marks significantly better and {_MARKS[-1]} significantly worse than ")
        yield reference
        yield Name(f" (p < {SIGNIFICANCE} by {', and by '.join(clauses)}).")
        name, tests = families[-1]
        _, datasets = self._sizes
        if across in name and tests.distinct * wilcoxon_test(np.arange(1, datasets + 1)) >= SIGNIFICANCE:
            yield Name(f" With only {datasets} data sets, none of Wilcoxon's tests can reach that level.")

    def _remarks(self) -> Iterator[str]:
        results, (_, datasets) = self.results, self._sizes
        if results.has_failed.any():
            yield f"A cell says {FAILED} if any of its trials did."
        if (np.isnan(results.mean) & ~results.has_failed).any():
            yield f"{_UNDEFINED} means that the metric is undefined."
        if results.skips_undefined:
            yield "Averages leave out the points where the metric is undefined for any of those compared."
        ranked = results.ranked_datasets
        if self._has_ranks and ((ranked > 0) & (ranked < datasets)).any():
            yield "The mean ranks leave out the data sets on which a result is lacking."
        if results.is_partial.any():
            yield f"{_PARTIAL} A budget stopped the search in some trials."


def _marked(box: Box, marks: str, room: float) -> Box:
    slot = f"\\makebox[{room:g}em][l]{{{latex.latex_safe(marks)}}}" if room else ""
    return Box(box.latex + slot, box.ems + room)


def _test(tests: Tests, at: tuple[int, ...]) -> tuple[float, int]:
    p_holm = tests.p_holm[at]
    return p_holm, int(np.sign(tests.gain[at])) if p_holm < SIGNIFICANCE else 0


def _in_order(side: list[Point], averaged: list[str]) -> list[str]:
    """The axes that name a side's points. Averaged data sets come first, and tell means from mean ranks."""
    return sorted(side[-1], key=lambda axis: axis not in averaged)


def _joined(names: list[Name], separator: str) -> Name:
    text = separator.join(name.text for name in names)
    if all(name.latex is None for name in names):
        return Name(text)
    return Name(text, separator.join(_name_box(name).latex for name in names))


def _name_box(name: Name) -> Box:
    return latex.text_box(name.text) if name.latex is None else latex.raw_box(name.latex)


def _in_full(number: float) -> str:
    return "" if np.isnan(number) else f"{number:.10g}"
