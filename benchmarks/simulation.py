#!/usr/bin/env python3
"""Time strew beside the best hand-written OpenMP loop, on the indices that simulations have.

Prints speed-ups (the loop's time over strew's) for each mode. The loops of loops.c check nothing
and need not repeat their bits; against a plan they may use the transposed connectivity too. The
mode `crowded` is one call in fixed order against the best parallel loop, with 64 threads for each
on this machine's cores. strew's results are checked bit for bit. Needs gcc, NumPy, h5py and
tomli-w, and an otherwise idle machine.
"""

from __future__ import annotations

import ctypes
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import reference
from decks import Step, View
from harness import JobFailed, Result, make_parser, race_jobs, race_step, run_variants, time_rivals
from timing import Call, Calls

HERE = Path(__file__).resolve().parent
MODES = ("fixed", "planned", "exact", "crowded")
CROWDED_THREADS = 64
SHORT_CALL = 1 << 21  # a call of up to this many elements counts as short
rng = np.random.default_rng(0)


@dataclass
class Job:
    op: str  # "gather" or "sum"
    index: np.ndarray
    width: int = 1
    columns: bool = False  # each component is contiguous, as in LayoutLeft
    dtype: str = "float64"
    all_left: bool = False  # the cell-by-corner index and values are LayoutLeft too

    @property
    def corners(self) -> int:
        return int(self.index.shape[-1]) if self.all_left else 1


def bricks(cells: int, order: int = 1, layers: int = 0) -> np.ndarray:
    """The nodes of each element of a cube or of its first layers, (order + 1)^3 to an element."""
    side = cells * order + 1
    place = np.array([side * side, side, 1])
    corners = np.indices((layers or cells, cells, cells)).reshape(3, -1).T @ place * order
    return corners[:, None] + np.indices((order + 1,) * 3).reshape(3, -1).T @ place


def tetrahedra(cells: int, window: int) -> np.ndarray:
    """A cube of tetrahedra, whose nodes and elements are shuffled within `window` places.

    A small window gives a mesh that was renumbered for locality, and a large one a mesh as a
    generator leaves it.
    """

    def shuffled(count: int) -> np.ndarray:
        return np.argsort(np.arange(count) + rng.random(count) * window)

    paths = [np.cumsum([0, *steps]) for steps in itertools.permutations((1, 2, 4))]
    elements = bricks(cells)[:, paths].reshape(-1, 4)
    return np.asarray(shuffled((cells + 1) ** 3)[elements][shuffled(len(elements))])


def faces(cells: int) -> np.ndarray:
    """The two cells of each face of a periodic cube."""
    number = np.arange(cells**3).reshape((cells,) * 3)
    return np.stack([np.stack([number, np.roll(number, -1, axis)], -1) for axis in range(3)], -2)


def cloud(particles: int, cells: int, drift: float) -> np.ndarray:
    """The eight nodes around each particle. They were sorted by cell, and have drifted since."""
    x = rng.random((particles, 3)) * cells
    place = np.array([cells * cells, cells, 1])
    x = x[np.argsort(x.astype(int) @ place, kind="stable")] + rng.normal(0, drift, x.shape)
    low = np.floor(x).astype(np.int32)
    return np.stack(
        [(low + step) % cells @ place for step in itertools.product((0, 1), repeat=3)], 1
    )


def neighbours(atoms: int, each: int) -> np.ndarray:
    """Atoms in spatial order, whose neighbours lie in a few nearby stretches."""
    side = round(atoms ** (1 / 3))
    steps = rng.integers(-2, 3, (atoms, each, 3), dtype=np.int8) @ np.array([side * side, side, 1])
    return (np.arange(atoms)[:, None] + np.sort(steps, axis=1)) % atoms


def tallies(bins: int, count: int) -> np.ndarray:
    return np.asarray(np.clip(rng.normal(bins / 2, bins / 8, count), 0, bins - 1))


Jobs = dict[str, Callable[[], Job]]
JOBS: Jobs = {
    "tets-gather-3": lambda: Job("gather", tetrahedra(26, 10_000), 3),
    "tets-sum-1": lambda: Job("sum", tetrahedra(26, 10_000)),
    "tets-sum-3": lambda: Job("sum", tetrahedra(26, 10_000), 3),
    "banded-tets-sum-2": lambda: Job("sum", tetrahedra(70, 3_000), 2),
    "banded-tets-sum-4-columns": lambda: Job("sum", tetrahedra(60, 3_000), 4, columns=True),
    "banded-tets-sum-1-left": lambda: Job("sum", tetrahedra(70, 3_000), all_left=True),
    "bricks-gather-1": lambda: Job("gather", bricks(110)),
    "bricks-gather-3-columns": lambda: Job("gather", bricks(90), 3, columns=True),
    "bricks-sum-1": lambda: Job("sum", bricks(110)),
    "bricks-sum-3": lambda: Job("sum", bricks(90), 3),
    "bricks-sum-3-columns": lambda: Job("sum", bricks(90), 3, columns=True),
    "slab-sum-1": lambda: Job("sum", bricks(300, layers=12)),
    "slab-sum-3-columns": lambda: Job("sum", bricks(300, layers=9), 3, columns=True),
    "slab-sum-3-left": lambda: Job("sum", bricks(300, layers=9), 3, columns=True, all_left=True),
    "spectral-sum-1": lambda: Job("sum", bricks(26, order=7)),
    "faces-sum-5": lambda: Job("sum", faces(90), 5),
    "faces-sum-5-columns": lambda: Job("sum", faces(90), 5, columns=True),
    "cloud-gather-3": lambda: Job("gather", cloud(700_000, 32, 0.5), 3),
    "cloud-sum-1": lambda: Job("sum", cloud(1_500_000, 48, 0.5)),
    "cloud-sum-1-mixed": lambda: Job("sum", cloud(1_500_000, 48, 100)),
    "cloud-sum-4-float": lambda: Job("sum", cloud(1_000_000, 24, 0.5), 4, dtype="float32"),
    "atoms-sum-3": lambda: Job("sum", neighbours(130_000, 40), 3),
    "tallies-2000": lambda: Job("sum", tallies(2_000, 10_000_000)),
    "tallies-80000": lambda: Job("sum", tallies(80_000, 10_000_000)),
}


def loops(
    job: Job, table: np.ndarray, index: np.ndarray, values: np.ndarray, threads: int
) -> Calls:
    element = {"float32": "float", "float64": "double"}[job.dtype]
    flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", f"-DT={element}"]
    flags += [f"-DW={job.width}", f"-DCOLUMNS={int(job.columns)}", f"-DCORNERS={job.corners}"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["gcc", *flags, HERE / "loops.c", "-o", f"{folder}/loops.so"], check=True)
        library = ctypes.CDLL(f"{folder}/loops.so")
    library.omp_set_num_threads(threads)
    rows, table, values = table.size // job.width, table.copy(), values.copy()

    def bound(name: str, *more: np.ndarray) -> Call:
        operands: tuple[np.ndarray | int, ...] = (table, rows, index, len(index), values, *more)
        return lambda: library[name](
            *(
                ctypes.c_void_p(x.ctypes.data) if isinstance(x, np.ndarray) else ctypes.c_long(x)
                for x in operands
            )
        )

    if job.op == "gather":
        return {"gather": bound("gather")}
    offsets = np.concatenate([[0], np.cumsum(np.bincount(index, minlength=rows))]).astype(np.int32)
    return {
        "serial": bound("serial"),
        "atomics": bound("atomics"),
        "copies": bound("copies", np.empty(table.size * threads, table.dtype)),
        "transposed": bound(
            "transposed", offsets, np.argsort(index, kind="stable").astype(np.int32)
        ),
    }


def operands(job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table, the index and the values, as row-major arrays in the job's memory layout."""
    index = job.index.ravel("F" if job.all_left else "C").astype(np.int32)

    def operand(rows: int) -> np.ndarray:
        shape = (
            (rows,) if job.width == 1 else (job.width, rows) if job.columns else (rows, job.width)
        )
        return rng.normal(size=shape).astype(job.dtype)

    return operand(int(index.max()) + 1), index, operand(len(index))


def step_for(job: Job, table: np.ndarray, index: np.ndarray, values: np.ndarray) -> Step:
    repeat = 101 if values.size <= SHORT_CALL else 7
    step: Step = {"input": table, "index": index, "dim": int(job.columns), "repeat": repeat}
    step |= {"op": "index_select"} if job.op == "gather" else {"op": "index_reduce", "src": values}
    if job.all_left:
        for key in ("index", "src"):
            stored = step[key].reshape(*step[key].shape[:-1], job.corners, -1)
            step[key] = View(stored, {"permute": [0, 2, 1] if stored.ndim == 3 else [1, 0]})
    return step


def best_parallel_loop(job: Job, arrays: tuple[np.ndarray, ...], repeat: int) -> float:
    table, index, values = arrays
    calls = loops(job, table, index, values, CROWDED_THREADS)
    parallel = {name: call for name, call in calls.items() if name not in ("serial", "transposed")}
    return min(time_rivals(parallel, repeat).values())


def crowded_speedup(strew: str, job: Job, arrays: tuple[np.ndarray, ...], step: Step) -> float:
    """The loops get a process of their own too, as OpenMP reads its settings only when it loads."""
    with patch.dict(os.environ, OMP_WAIT_POLICY="passive", OMP_PROC_BIND="false"):
        with multiprocessing.get_context("spawn").Pool(1) as process:
            loop = process.apply(best_parallel_loop, (job, arrays, step["repeat"]))
        with run_variants(strew, step, {"crowded": {"save": False}}, CROWDED_THREADS) as run:
            return loop / run.seconds("crowded")


def race(strew: str, job: Job, modes: list[str], threads: int) -> Result:
    def last_component(array: np.ndarray) -> np.ndarray:
        return array if job.width == 1 else np.take(array, -1, 0 if job.columns else 1)

    table, index, values = arrays = operands(job)
    step = step_for(job, *arrays)
    # The fixed order always runs, since the crowded run's result is not checked.
    wanted = {"fixed", *modes} - ({"exact"} if job.op == "gather" else set())
    in_deck = [mode for mode in MODES if mode in wanted and mode != "crowded"]
    with race_step(strew, step, in_deck, threads, loops(job, *arrays, threads)) as (run, result):
        own = last_component(table)
        keys, added = (
            x.reshape(job.corners, -1).T.ravel() for x in (index, last_component(values))
        )
        for mode in in_deck:
            exact = mode == "exact"
            want = (
                own[keys]
                if job.op == "gather"
                else reference.scatter(own, keys, added, exact=exact)
            )
            if not np.array_equal(last_component(run.read(mode)), want):
                raise JobFailed(f"not the promised bits ({mode})")
    # A short call would show only the time that waking the threads takes.
    if "crowded" in modes and values.size > SHORT_CALL:
        result.speedups["crowded"] = crowded_speedup(strew, job, arrays, step)
    return result


def main(jobs: Jobs) -> int:
    parser = make_parser(__doc__, "strew", "--only", "--need")
    parser.add_argument("--modes", default="fixed,planned,crowded", help=f"of {', '.join(MODES)}")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    modes = args.modes.split(",")
    if unknown := set(modes) - set(MODES):
        parser.error(f"there is no mode {min(unknown)}")
    return race_jobs(
        jobs, modes, lambda name: race(args.strew, jobs[name](), modes, args.threads), args
    )


if __name__ == "__main__":
    sys.exit(main(JOBS))
