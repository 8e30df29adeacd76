"""Work that several learners would repeat on the same training table, such as growing the primary tree."""

from collections.abc import Callable
from typing import Any, TypeVar

from selearn.learners.settings import Settings

Result = TypeVar("Result")


class FitCache:
    """Use one cache for one training table. Whoever fits several learners to that table owns it."""

    def __init__(self) -> None:
        self._results: dict[tuple[type, str], Any] = {}

    def reuse(self, work: Callable[[], Result], settings: Settings, irrelevant: frozenset[str]) -> Result:
        """The result of `work`, which is run once for settings that differ only in the `irrelevant` ones.

        Listing what does not matter is the safe way round: a new setting keeps results apart by default.
        """
        key = type(settings), repr([item for item in vars(settings).items() if item[0] not in irrelevant])
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]
