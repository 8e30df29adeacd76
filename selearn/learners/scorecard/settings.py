"""What a user asks of a scorecard, and the constants of its search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SearchSettings:
    """Tuned: compared with other values on the development tables named in bench_scorecards.py.

    Losses are per row. Costs are shares of the loss that the teacher explains.
    """

    min_rows: int = 4_000  # made-up rows fill a smaller table up to this
    max_rows: int = 12_000  # bounds the time, as do the next two
    max_cells: int = 1_000_000  # rows times classes
    max_columns: int = 64  # those that the teacher uses most
    swapped_share: float = 0.25  # of a made-up row's cells, which come from a second row. Tuned
    blank_rows: int = 200  # real rows with one value blanked out
    blank_weight: float = 0.01  # of all those together
    empty_weight: float = 0.002  # of the row that has no known value at all
    rare_share: float = 0.25  # of the commonest class's share; that row may get no class that is rarer
    # Log odds added to a class for each unit of its probability, so that decisions outweigh doubts. Tuned
    sharpening: float = 2.0
    n_coarse_cuts: int = 24
    n_fine_cuts: int = 200
    fine_cut_cost: float = 1e-3  # so a less round threshold has to earn its digits
    condition_cost: float = 1e-3  # a condition that gains less is not worth reading. Tuned
    least_condition_cost: float = 0.03  # times one row's share of the table. Tuned
    set_cost: float = 0.3  # the same, times the log of the number of such sets. Tuned
    small_table_rows: int = 400  # with fewer, those two costs would leave too little of a card. Tuned
    pool_size: int = 100  # of the teacher's rules, from which the second start is thinned out
    ridge: float = 2e-5
    max_step: float = 6.0  # in log odds; a Newton step promises too much beyond this
    max_length: int = 6
    beam_width: int = 2
    n_stems: int = 3  # other starting points for each new rule
    n_verified: int = 3  # of the proposed rules, which are refitted exactly
    n_classes_tried: int = 3  # for each new rule
    max_sweeps: int = 6
    max_exchanges: int = 100  # over all sweeps, so that a long card gets fewer
    max_points: int = 30
    rounding_cost: float = 1e-3  # that smaller points may add to the loss

    def row_share(self, n_rows: int) -> float:
        return 1 / max(n_rows, self.small_table_rows)


@dataclass(frozen=True)
class ScorecardSettings:
    max_rules: int | None = None
    max_conditions: int | None = None
    positive: Any = None  # a class; by default the rarer of two
    min_support: int | float | None = None  # a number of rows, or a share of them
    start_rules: Sequence[str] | None = None
    search: SearchSettings = SearchSettings()

    @property
    def is_wanted(self) -> bool:
        return (self.max_rules, self.max_conditions, self.start_rules) != (None, None, None)
