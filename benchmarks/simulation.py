#!/usr/bin/env python3
"""Time strew beside the best hand-written OpenMP loop, on the indices that simulations have.

Prints speed-ups (the loop's time over strew's) for each mode. The loops of loops.c check nothing
and need not repeat their bits; against a plan they may use the transposed connectivity too. The
mode `crowded` is strew's fixed-order time on this machine's threads over its time with 64 threads
on the same cores: at 1, the path that a whole node takes does no more work. strew's results are
checked bit for bit. Needs gcc, NumPy and h5py, and an otherwise idle machine.
"""

from __future__ import annotations

import argparse
import ctypes
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import reference
from decks import Step, View, run_deck, write_deck
from verdict import add_need_flag, judge

HERE = Path(__file__).resolve().parent
KEYS: dict[str, Step] = {"fixed": {}, "planned": {"plan": True}, "exact": {"order": "exact"}}
rng = np.random.default_rng(0)


@dataclass
class Job:
    op: str  # "gather" or "sum"
    index: np.ndarray
    width: int = 1
    columns: bool = False  # each component is contiguous, as in LayoutLeft
    dtype: str = "float64"
    all_left: bool = False  # so is each corner of the cells, in the index and in the values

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


JOBS: dict[str, Callable[[], Job]] = {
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


def median_seconds(call: Callable[[], object], repeat: int) -> float:
    times = []
    for _ in range(repeat + 1):
        begin = time.perf_counter()
        call()
        times.append(time.perf_counter() - begin)
    return statistics.median(times[1:])


def loops(
    job: Job, table: np.ndarray, index: np.ndarray, values: np.ndarray, folder: Path, threads: int
) -> dict[str, Callable[[], object]]:
    element = {"float32": "float", "float64": "double"}[job.dtype]
    built = folder / "loops.so"
    defines = [f"-DT={element}", f"-DW={job.width}", f"-DCOLUMNS={int(job.columns)}"]
    defines.append(f"-DCORNERS={job.corners}")
    if not built.exists():
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["gcc", *flags, *defines, HERE / "loops.c", "-o", built], check=True)
    library = ctypes.CDLL(str(built))
    library.omp_set_num_threads(threads)
    rows, table, values = table.size // job.width, table.copy(), values.copy()

    def bound(name: str, *more: np.ndarray) -> Callable[[], object]:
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


def time_best_loops(calls: dict[str, Callable[[], object]], repeat: int) -> dict[str, float]:
    """Leaves out those that a first trial shows to be far behind."""
    trial = {name: median_seconds(call, 1) for name, call in calls.items()}
    close = 1.5 * min(seconds for name, seconds in trial.items() if name != "transposed")
    return {name: median_seconds(calls[name], repeat) for name in calls if trial[name] <= close}


def operands(job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table, the index and the values, in the order of their memory."""
    index = job.index.ravel("F" if job.all_left else "C").astype(np.int32)

    def operand(rows: int) -> np.ndarray:
        shape = (
            (rows,) if job.width == 1 else (job.width, rows) if job.columns else (rows, job.width)
        )
        return rng.normal(size=shape).astype(job.dtype)

    return operand(int(index.max()) + 1), index, operand(len(index))


def step_for(job: Job, table: np.ndarray, index: np.ndarray, values: np.ndarray) -> Step:
    repeat = 7 if values.size > 1 << 21 else 101
    step: Step = {"input": table, "index": index, "dim": int(job.columns), "repeat": repeat}
    step |= {"op": "index_select"} if job.op == "gather" else {"op": "index_reduce", "src": values}
    if job.all_left:
        for key in ("index", "src"):
            stored = step[key].reshape(*step[key].shape[:-1], job.corners, -1)
            step[key] = View(stored, {"permute": [0, 2, 1] if stored.ndim == 3 else [1, 0]})
    return step


def race(
    strew: str, job: Job, modes: list[str], threads: int
) -> tuple[str, float, dict[str, float]]:
    def last_component(array: np.ndarray) -> np.ndarray:
        return array if job.width == 1 else np.take(array, -1, 0 if job.columns else 1)

    table, index, values = operands(job)
    step = step_for(job, table, index, values)
    repeat = step["repeat"]
    modes = [mode for mode in modes if mode != "exact" or job.op == "sum"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calls = loops(job, table, index, values, folder, threads)
        before = time_best_loops(calls, repeat)
        run = run_deck(
            strew,
            write_deck(
                folder,
                [
                    {"name": mode, **step, **KEYS[mode]}
                    for mode in KEYS
                    if mode in modes or mode == "fixed"
                ],
            ),
            threads,
        )
        if run.code != 0:
            raise RuntimeError(f"exit {run.code}: {run.stderr.strip()[-200:]}")
        times = {name: (before[name] + median_seconds(calls[name], repeat)) / 2 for name in before}
        own = last_component(table)
        index, added = (
            x.reshape(job.corners, -1).T.ravel() for x in (index, last_component(values))
        )
        for mode in run.steps:
            exact = mode == "exact"
            want = (
                own[index]
                if job.op == "gather"
                else reference.scatter(own, index, added, exact=exact)
            )
            if not np.array_equal(last_component(run.read(mode)), want):
                raise RuntimeError(f"not the promised bits ({mode})")
        best = min((name for name in times if name != "transposed"), key=times.__getitem__)
        speedups = {
            mode: (min(times.values()) if mode == "planned" else times[best])
            / run.steps[mode]["seconds"]
            for mode in modes
            if mode in KEYS
        }
        if (
            "crowded" in modes and repeat == 7
        ):  # in short calls, waking the threads is all one would see
            deck = write_deck(folder, [{"name": "crowded", **step, "save": False}])
            crowded = run_deck(f"env OMP_WAIT_POLICY=passive OMP_PROC_BIND=false {strew}", deck, 64)
            speedups["crowded"] = (
                run.steps["fixed"]["seconds"] / crowded.steps["crowded"]["seconds"]
            )
    return best, times[best], speedups


def main(jobs: dict[str, Callable[[], Job]]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strew", help="the command, for example build/openmp/bin/strew")
    parser.add_argument("--only", default=".*", help="jobs to run, a regular expression")
    parser.add_argument(
        "--modes", default="fixed,planned,crowded", help="of fixed, planned, exact and crowded"
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add_need_flag(parser)
    args = parser.parse_args()
    modes = args.modes.split(",")

    print(f"{'job':26}{'best loop':>10}{'ms':>8}" + "".join(f"{mode:>9}" for mode in modes))
    figures: dict[str, list[float]] = {mode: [] for mode in modes}
    broken = 0
    for name, make in jobs.items():
        if not re.fullmatch(args.only, name):
            continue
        try:
            loop, seconds, speedups = race(args.strew, make(), modes, args.threads)
        except RuntimeError as fault:
            print(f"{name:26}{fault}", flush=True)
            broken += 1
            continue
        for mode, figure in speedups.items():
            figures[mode].append(figure)
        cells = "".join(f"{speedups[mode]:9.2f}" if mode in speedups else " " * 9 for mode in modes)
        print(f"{name:26}{loop:>10}{seconds * 1e3:8.2f}{cells}", flush=True)
    return int(not judge(figures, broken, args.need))


if __name__ == "__main__":
    sys.exit(main(JOBS))
