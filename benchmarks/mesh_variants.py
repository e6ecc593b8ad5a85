#!/usr/bin/env python3
"""Look for performance cliffs in one mesh's sum and gather, across options, layouts and types.

Prints the milliseconds of one call and of a planned call. Both must give the bits of the strategy
`strided`. The mesh has 512,000 bricks, and a row has three doubles unless the name says otherwise.
"""

from __future__ import annotations

import os
from collections.abc import Callable

import numpy as np
from decks import Step, View
from harness import JobFailed, make_parser, run_variants, selected
from simulation import bricks
from tables import table

SIDE = 80
CORNERS = bricks(SIDE).astype(np.int32)
CELLS, NODES = len(CORNERS), (SIDE + 1) ** 3
MODES: dict[str, Step] = {
    "once": {"repeat": 15},
    "planned": {"repeat": 15, "plan": True},
    "reference": {"strategy": "strided"},
}
rng = np.random.default_rng(0)


def right(*shape: int, dtype: str = "f8") -> np.ndarray:
    return rng.uniform(1, 9, shape).astype(dtype)


def left(*shape: int) -> View:
    return View(right(*shape[::-1]), {"permute": list(range(len(shape)))[::-1]})


def sum_of(*row: int, dtype: str = "f8") -> Step:
    nodes, source = right(NODES, *row, dtype=dtype), right(CELLS, 8, *row, dtype=dtype)
    return {"op": "index_reduce", "input": nodes, "index": CORNERS, "src": source}


def gather() -> Step:
    return {"op": "index_select", "input": right(NODES, 3), "index": CORNERS}


def without_one_face() -> Step:
    """As a finite element code leaves out the nodes that a boundary condition fixes."""
    return {"index": np.where(CORNERS % (SIDE + 1) == 0, -1, CORNERS), "bounds": "skip"}


JOBS: dict[str, Callable[[], Step]] = {
    "sum": lambda: sum_of(3),
    "mean": lambda: sum_of(3) | {"reduce": "mean", "include_self": False},
    "amax": lambda: sum_of(3) | {"reduce": "amax"},
    "sum-skipping": lambda: sum_of(3) | without_one_face(),
    "sum-of-cell-values": lambda: (
        sum_of(3) | {"src": View(right(CELLS, 1, 3), {"expand": [CELLS, 8, 3]})}
    ),
    "sum-into-padded": lambda: sum_of(3) | {"input": View(right(NODES, 4), {"slice": ":, 0:3"})},
    "sum-into-left": lambda: sum_of(3) | {"input": left(NODES, 3)},
    "sum-all-left": lambda: (
        sum_of(3)
        | {"input": left(NODES, 3), "src": left(CELLS, 8, 3)}
        | {"index": View(CORNERS.T.copy(), {"permute": [1, 0]})}
    ),
    "sum-3x3-float32": lambda: sum_of(3, 3, dtype="f4"),
    "sum-int32": lambda: sum_of(3, dtype="i4"),
    "gather": gather,
    "gather-skipping": lambda: gather() | without_one_face(),
    "gather-from-left": lambda: gather() | {"input": left(NODES, 3)},
}


def measure(strew: str, step: Step, threads: int) -> list[float]:
    with run_variants(strew, step, MODES, threads) as run:
        *timed, reference = run.steps
        if any(not np.array_equal(run.read(name), run.read(reference)) for name in timed):
            raise JobFailed("the bits changed with the strategy, or with the plan")
        return [run.seconds(name) for name in timed]


def main() -> None:
    parser = make_parser(__doc__, "strew", "--only")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    def row(name: str) -> list[str | float]:
        return [name, *(time * 1e3 for time in measure(args.strew, JOBS[name](), args.threads))]

    table("job | one call, ms | planned, ms", map(row, selected(JOBS, args.only)))


if __name__ == "__main__":
    main()
