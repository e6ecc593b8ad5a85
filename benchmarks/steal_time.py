"""Measuring on a virtual machine, whose hypervisor may take the processors away."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

MOST_STOLEN, MOST_TRIES = 0.05, 3
Result = TypeVar("Result")


def processor_ticks() -> np.ndarray:
    """The total CPU ticks so far, and those of them that a hypervisor stole."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
    return np.array([sum(ticks), ticks[-1]])


def undisturbed(measure: Callable[..., Result], *arguments: Any) -> Result:
    """Repeats a measurement if steal time was high. It picks by steal time, never by result."""
    tries = []
    for _ in range(MOST_TRIES):
        before = processor_ticks()
        result = measure(*arguments)
        passed, stolen = processor_ticks() - before
        tries.append((stolen / max(passed, 1), result))
        if tries[-1][0] <= MOST_STOLEN:
            break
        print(f"the host took {tries[-1][0]:.0%} of the time", flush=True)
    return min(tries, key=lambda attempt: attempt[0])[1]
