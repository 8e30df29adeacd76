"""Tables of the tests across data sets: Friedman's of all learners, and those of pairs."""

from collections.abc import Iterator
from math import comb

import numpy as np
import pandas as pd

from selearn.analysis.analyse import Analysis
from selearn.analysis.measures import column_of
from selearn.analysis.standings import PROBABILITIES
from selearn.experiment.storage.run_folder import Run
from selearn.report.notes import left_out_note, too_few_note
from selearn.report.tables.run_tables import label_columns
from selearn.report.tables.text_table import TextTable
from selearn.report.units import (
    difference_of,
    fixed,
    in_unit,
    p_value_cells,
    places_in,
    record_cells,
    unit_of,
    with_unit,
)
from selearn.stages.metrics import MetricColumn

MOST_LEARNERS_IN_ALL_PAIRS = 4
_OPPOSITES = {"learner": "rival", "wins": "losses", "p_worse": "p_better"}


def pair_tables(run: Run, analysis: Analysis) -> Iterator[TextTable]:
    """For the leading metric. The CSV files have the others."""
    metric, learners = analysis.metrics[0], len(run.config.compare)
    pairs = analysis.pairs[analysis.pairs["measure"] == metric.name].reset_index(drop=True)
    if (pairs := pairs[pairs["datasets"] > 0]).empty:
        return
    # Both tables list the settings in the same order, and have the same number of rows for each.
    setting = pairs.index.to_numpy() // comb(learners, 2)
    ranks = analysis.ranks.dropna(subset=column_of(metric, "mean_rank"))
    ranks = ranks.set_axis(ranks.index.to_numpy() // learners)
    if ranks[column_of(metric, "p_friedman")].notna().any():
        yield _friedman_table(run, metric, ranks[~ranks.index.duplicated()].drop(columns="learner"))

    note = f"{_note(metric, pairs)} {left_out_note(run)}".strip()
    compared = len(analysis.pairs) // analysis.pairs["measure"].nunique() // comb(learners, 2)
    if compared < len(analysis.ranks) // learners:
        note += f" The sweep is so large that only its first {compared:,} settings are compared."
    if learners <= MOST_LEARNERS_IN_ALL_PAIRS:
        yield _pair_table(run, metric, pairs, "Pairs of learners across data sets", note)
        return
    baseline = run.config.compare[0]
    if len(against_baseline := pairs[pairs["rival"] == baseline]):
        yield _pair_table(run, metric, against_baseline, f"Against {baseline} across data sets", note)
    in_order = ranks.sort_values(column_of(metric, "mean_rank"), kind="stable")["learner"]
    against_best = _against(pairs, in_order[~in_order.index.duplicated()].loc[setting].to_numpy())
    note = f"The rival is the learner with the best mean rank. {note}"
    yield _pair_table(run, metric, against_best, "Against the best across data sets", note)


def _against(pairs: pd.DataFrame, rival: np.ndarray) -> pd.DataFrame:
    """The pairs that hold their row's `rival`, turned round where that is the learner."""
    turned = pairs[pairs["learner"] == rival].rename(
        columns=_OPPOSITES | {other: one for one, other in _OPPOSITES.items()}
    )
    turned = turned.assign(improvement=-turned["improvement"])
    return pd.concat([pairs[pairs["rival"] == rival], turned]).sort_index()


def _friedman_table(run: Run, metric: MetricColumn, settings: pd.DataFrame) -> TextTable:
    numbers = [
        ("data sets", fixed(settings[column_of(metric, "datasets")], 0)),
        ("p (Friedman)", p_value_cells(settings[column_of(metric, "p_friedman")])),
        ("critical difference", fixed(settings[column_of(metric, "critical_difference")], 2)),
    ]
    note = (
        f"A small p says that the learners' mean ranks by {metric.label} are not all equal. By Nemenyi's "
        "test, two mean ranks differ at the 5% level if they are further apart than the critical difference."
    )
    labels = [*label_columns(run, settings), ("metric", [metric.label] * len(settings))]
    return TextTable(
        "Friedman's test across data sets", labels, numbers, f"{note} {left_out_note(run)}".strip()
    )


def _pair_table(run: Run, metric: MetricColumn, pairs: pd.DataFrame, title: str, note: str) -> TextTable:
    unit = difference_of(unit_of(metric.name))
    gains = in_unit(pairs["improvement"], unit, places_in(pairs["improvement"], unit))
    numbers = [
        ("W/T/L", record_cells(pairs)),
        (with_unit("improvement", unit), gains),
        ("p", p_value_cells(pairs["p_value"])),
        ("p (Holm)", p_value_cells(pairs["p_holm"])),
    ]
    if pairs["p_better"].notna().any():
        numbers += [(f"P({name.removeprefix('p_')})", fixed(pairs[name], 2)) for name in PROBABILITIES]
    return TextTable(title, [*label_columns(run, pairs), ("rival", pairs["rival"].tolist())], numbers, note)


def _note(metric: MetricColumn, pairs: pd.DataFrame) -> str:
    sentences = [
        f"W/T/L counts the data sets on which the learner's {metric.label} is better than, equal to and "
        "worse than the rival's. The improvement is the Hodges-Lehmann estimate, and is positive where the "
        "learner is better. p is from Wilcoxon's signed-rank test, and Holm's correction is over all pairs "
        "of a setting.",
        too_few_note(len({*pairs["learner"], *pairs["rival"]}), pairs["datasets"].max()),
    ]
    if pairs["p_better"].notna().any():
        unit = difference_of(unit_of(metric.name))
        rope = unit.scale * pairs["rope"].iloc[0]
        size = f"{rope:g}{unit.symbol.removesuffix('s') if rope == 1 else unit.symbol}"
        equivalent = f"a difference of less than {size}" if rope else "no difference at all"
        sentences += [f"P is from the Bayesian signed-rank test, in which equivalent means {equivalent}."]
    return " ".join(filter(None, [*sentences, "pairs.csv has every pair."]))
