#!/usr/bin/env python3
"""Look for performance cliffs: race.py's comparison on random shapes, types and kinds of index.

A job's name describes it, and the same seed gives the same jobs. Other flags are race.py's.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import race
from decks import Step, View
from harness import take_seed_flags
from patterns import banded, hot, uniform, zipf

PATTERNS: dict[str, Callable[[int, int], np.ndarray]] = {
    "uniform": uniform,
    "zipf": zipf,
    "hot": hot,
    "banded": banded,
    "sorted": lambda extent, count: np.sort(uniform(extent, count)),
}
KINDS = ("gather", "sum", "sum", "sum", "mean", "amax", "backward")
LEAST_ELEMENTS, MOST_ELEMENTS = 100_000, 16_000_000


def make(
    kind: str, pattern: str, count: int, extent: int, width: int, dtype: str, is_left: bool
) -> Step:
    def rows(number: int) -> np.ndarray | View:
        if width == 1:
            return race.data(number, dtype=dtype)
        if is_left:
            return View(race.data(width, number, dtype=dtype), {"permute": [1, 0]})
        return race.data(number, width, dtype=dtype)

    index = PATTERNS[pattern](extent, count)
    if kind == "gather":
        return race.job("index_select", rows(extent), index)
    if kind == "backward":
        return race.job("index_select", rows(extent), index, grad=rows(count))
    return race.add(rows(extent), index, rows(count), reduce=kind)


def jobs(seed: int, number: int) -> race.Jobs:
    draw = np.random.default_rng(seed)

    def between(least: float, most: float) -> int:
        return round(float(np.exp(draw.uniform(np.log(least), np.log(most)))))

    found: race.Jobs = {}
    while len(found) < number:
        kind, pattern, dtype = (str(draw.choice(x)) for x in (KINDS, list(PATTERNS), ("f4", "f8")))
        width = 1 if draw.random() < 0.4 else between(2, 200)
        count = between(LEAST_ELEMENTS, MOST_ELEMENTS) // width
        extent = between(16, min(MOST_ELEMENTS // width, 16 * count))
        is_left = bool(1 < width <= 16 and draw.random() < 0.4)
        name = f"{kind}-{pattern}-{count}x{width}-{extent}-{dtype}" + "-left" * is_left
        found[name] = partial(make, kind, pattern, count, extent, width, dtype, is_left)
    return found


if __name__ == "__main__":
    sys.exit(race.main(jobs(*take_seed_flags(__doc__, 60))))
