"""The timer of all benchmarks."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

Call = Callable[[], Any]
Calls = dict[str, Call]


def seconds(call: Call) -> float:
    begin = time.perf_counter()
    call()
    return time.perf_counter() - begin


def median_seconds(call: Call, repeat: int) -> float:
    """As strew times a step: the median after a warm-up."""
    call()
    return statistics.median(seconds(call) for _ in range(repeat))


def wait_for_idle_threads() -> None:
    """Call it before timing another process. After a rival's call, OpenMP's threads may spin for
    200 ms, and would take a core from that process."""
    pause = 0.02
    for _ in range(50):  # with OMP_WAIT_POLICY=active they never stop
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def trial_seconds(calls: Calls) -> dict[str, float]:
    """A rough time for each, to pick those that are worth measuring."""
    return {name: min(seconds(call), seconds(call)) for name, call in calls.items()}
