"""Timing and printing, for the benchmarks."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median, median_low
from time import perf_counter
from typing import Any, NamedTuple

SELEARN = [sys.executable, "-m", "selearn"]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def side_by_side(calls: dict[str, Callable[[], Any]], patience: float = 2.0) -> dict[str, float]:
    """The median seconds of each call. They take turns, so that a busy moment slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    started = perf_counter()
    while perf_counter() - started < patience and max(map(len, times.values())) < 200:
        for name, call in calls.items():
            before = perf_counter()
            call()
            times[name].append(perf_counter() - before)
    return {name: median(seconds) for name, seconds in times.items()}


def whole_process(command: Sequence[Any], allowed: Sequence[int] = (0,), **environment: str) -> Usage:
    """Wall time and peak memory, start-up included."""
    before = perf_counter()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*map(str, command)], env=os.environ | environment, text=True, **pipes) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in allowed:
        raise RuntimeError(f"{command} failed:\n{said}")
    return Usage(perf_counter() - before, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def whole_processes(*commands: Sequence[Any], before: Callable[[], Any] = lambda: None) -> list[Usage]:
    """Each command's median of three rounds, which overlooks one that compiles. A long job has one."""
    usages: list[list[Usage]] = []
    while len(usages) < 3 and not any(usage.seconds > 30 for some in usages for usage in some):
        before()
        usages.append([whole_process(command) for command in commands])
    return [median_low(runs) for runs in zip(*usages, strict=True)]


def memory_added(work: Callable[[], Any]) -> float:
    """Megabytes, on Linux, whose record of peak memory can be reset."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    peak = lambda: int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    before = peak()
    work()
    return peak() - before


def heading(title: str, *columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"


def shown(usage: Usage, peer: Usage | None = None) -> str:
    ratio = f", {times(peer.seconds / usage.seconds)}" if peer else ""
    return f"{duration(usage.seconds)}, {usage.megabytes:,.0f} MB{ratio}"
