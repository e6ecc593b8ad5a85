#!/usr/bin/env python3
"""Indices on which other libraries slow down, each timed beside the same job with random ones."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from decks import Step, run_deck, write_deck

rng = np.random.default_rng(0)


def equal_indices() -> tuple[Step, np.ndarray, np.ndarray]:
    """The backward of x[:, i]."""
    count = 114_688
    table, grad = np.zeros((3, 40_000), "f4"), rng.random((3, count), "f4")
    step = {"op": "index_select", "input": table, "dim": 1, "grad": grad}
    return step, np.full(count, 19_999), rng.integers(0, 40_000, count)


def sorted_float16_sum() -> tuple[Step, np.ndarray, np.ndarray]:
    count, segments = 1 << 22, 1 << 10
    src = rng.standard_normal(count).astype("f2")
    index = rng.integers(0, segments, count)
    return (
        {"op": "index_reduce", "input": np.zeros(segments, "f2"), "src": src},
        np.sort(index),
        index,
    )


JOBS = (equal_indices, sorted_float16_sum)


def milliseconds(strew: str, job: tuple[Step, np.ndarray, np.ndarray], threads: int) -> list[float]:
    """With the special indices, and with the random ones."""
    step, special, random = job
    steps = [
        {"name": name, **step, "index": index, "repeat": 101, "save": False}
        for name, index in (("special", special), ("random", random))
    ]
    with tempfile.TemporaryDirectory() as folder:
        run = run_deck(strew, write_deck(Path(folder), steps), threads)
    if run.code != 0:
        sys.exit(run.stderr)
    return [report["seconds"] * 1e3 for report in run.steps.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strew", help="the command, for example build/openmp/bin/strew")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    print(f"{'job':22}{'ms':>9}{'random ms':>11}{'ratio':>8}")
    for job in JOBS:
        time, baseline = milliseconds(args.strew, job(), args.threads)
        print(f"{job.__name__:22}{time:9.3f}{baseline:11.3f}{time / baseline:8.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
