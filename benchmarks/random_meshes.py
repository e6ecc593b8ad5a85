#!/usr/bin/env python3
"""Look for performance cliffs: simulation.py's comparison on random meshes, sizes and layouts.

A job's name describes it, and the same seed gives the same jobs. Other flags are simulation.py's.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import simulation
from harness import take_seed_flags
from simulation import Job, Jobs, bricks, cloud, faces, neighbours, tallies, tetrahedra

LEAST_ELEMENTS, MOST_ELEMENTS = 300_000, 20_000_000
WIDTHS = (1, 1, 1, 2, 3, 3, 4, 5, 6, 8)


def side(cells: float) -> int:
    return max(round(cells ** (1 / 3)), 2)


# Each makes about `count` indices. `form`, from 0 to 1, sets their locality or a degree.
KINDS: dict[str, Callable[[int, float], np.ndarray]] = {
    "tets": lambda count, form: tetrahedra(side(count / 24), round(100 * 200**form)),
    "bricks": lambda count, form: bricks(side(count / 8)),
    "spectral": lambda count, form: bricks(side(count / (n := 3 + int(6 * form)) ** 3), n - 1),
    "faces": lambda count, form: faces(side(count / 6)),
    "cloud": lambda count, form: cloud(count // 8, side(count / 200), 0.1 * 100**form),
    "atoms": lambda count, form: neighbours(count // (each := 20 + int(60 * form)), each),
    "tallies": lambda count, form: tallies(round(200 * 1000**form), count),
}


def make(kind: str, count: int, form: float, op: str, width: int, left: bool, dtype: str) -> Job:
    return Job(op, KINDS[kind](count, form), width, left, dtype)


def jobs(seed: int, number: int) -> Jobs:
    draw = np.random.default_rng(seed)
    found: Jobs = {}
    while len(found) < number:
        kind, dtype = str(draw.choice(list(KINDS))), str(draw.choice(["f8", "f8", "f4"]))
        op = "gather" if draw.random() < 0.2 else "sum"
        width = int(draw.choice(WIDTHS))
        count = round(LEAST_ELEMENTS * (MOST_ELEMENTS / LEAST_ELEMENTS) ** draw.random() / width)
        left = bool(width > 1 and draw.random() < 0.35)
        name = f"{kind}-{op}-{count}x{width}-{dtype}" + "-columns" * left
        found[name] = partial(
            make, kind, count, draw.random(), op, width, left, np.dtype(dtype).name
        )
    return found


if __name__ == "__main__":
    sys.exit(simulation.main(jobs(*take_seed_flags(__doc__, 40))))
