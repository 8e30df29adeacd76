"""The warnings of other people's code, which are counted rather than shown by each of thousands of fits."""

import re
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LONGEST = 300  # characters of a warning's text
_KINDS_SHOWN = 10
# scikit-learn turns a failed fit or scorer into a score of NaN, and only warns. A search that is left without
# any score then takes its first candidate. The warnings reveal that wherever the search is nested.
_SCORER_FAILED = re.compile(r"Scoring failed\. .* will be set to nan\.")
_SEARCH_SCORES = re.compile(r"One or more of the test scores are non-finite: (.*)", re.DOTALL)

_TALLY: ContextVar[Counter[str] | None] = ContextVar("tally", default=None)
_ONE_AT_A_TIME = threading.RLock()  # a cluster's worker may have threads, but its warning filters are global


class NoScore(Exception):
    """Cross-validation inside a part gave nothing to choose by."""


@contextmanager
def counting_warnings(tally: Counter[str]) -> Iterator[None]:
    """What parts warn of in this block goes into `tally`. Elsewhere, parts are only being tried out."""
    token = _TALLY.set(tally)
    try:
        yield
    finally:
        _TALLY.reset(token)


@contextmanager
def listening(speaker: str) -> Iterator[None]:
    """Count the block's warnings as the `speaker`'s. Raise NoScore if they show that its scoring failed."""
    heard = Counter[tuple[str, str]]()
    try:
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="always"):
            warnings.simplefilter("ignore", ResourceWarning)  # which comes whenever garbage is collected
            warnings.showwarning = lambda text, kind, *_, **__: heard.update([(kind.__name__, str(text))])
            yield
    finally:
        if (tally := _TALLY.get()) is not None:
            for (kind, text), count in heard.items():
                tally[f"{speaker}: {kind}: {_brief(text)}"] += count
    _check_scores([text for _, text in heard])


def warning_report(tally: Counter[str]) -> str:
    """Each kind of warning once, the commonest first. Texts that differ only in numbers are of one kind."""
    counts, examples = Counter[str](), dict[str, str]()
    for text, count in sorted(tally.items()):
        speaker, _, said = text.partition(": ")
        kind = speaker + re.sub(r"(?:[-\d.\s]|\bnan\b|(?<=\d)e)+", " ", said)
        counts[examples.setdefault(kind, text)] += count
    lines = [
        f"  {'Once' if count == 1 else f'{count:,} times'} from {text}"
        for text, count in counts.most_common(_KINDS_SHOWN)
    ]
    if len(counts) > _KINDS_SHOWN:
        lines.append(f"  Kinds of warning that are not shown: {len(counts) - _KINDS_SHOWN:,}.")
    return "\n".join(["Warnings in the trials that were run:", *lines])


def _check_scores(texts: list[str]) -> None:
    """A search may pass over some of its candidates, as long as another has a score."""
    causes = [_last_error(text) for text in texts if _SCORER_FAILED.match(text)]
    searches = [match[1] for text in texts if (match := _SEARCH_SCORES.match(text))]
    if not all(re.search(r"\d", scores) for scores in searches):
        causes += [_brief(text) for text in texts if not _SEARCH_SCORES.match(text)]
        cause = causes[0] if causes else "Its scorer failed or returned NaN."
        raise NoScore(f"no candidate of a search got a score, so none could be chosen. {cause}")
    if causes and not searches:
        raise NoScore(f"a scorer failed in cross-validation. {causes[0]}")


def _brief(text: str) -> str:
    """One line. Of a traceback, only the error is kept."""
    if "Traceback" in text:
        text = f"{text.strip().splitlines()[0]} {_last_error(text)}"
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _last_error(text: str) -> str:
    """What follows the last traceback's frames, which are indented."""
    return " ".join(re.split(r'\n  File ".*(?:\n    .*)*', text)[-1].split())
