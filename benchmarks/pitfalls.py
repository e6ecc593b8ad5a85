#!/usr/bin/env python3
"""Indices on which other libraries slow down, each timed beside the same job with random ones."""

from __future__ import annotations

import numpy as np
from decks import Step
from harness import make_parser, run_variants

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
    variants = {"special": {"index": special}, "random": {"index": random}}
    with run_variants(strew, step | {"repeat": 101, "save": False}, variants, threads) as run:
        return [run.seconds(name) * 1e3 for name in variants]


def main() -> None:
    parser = make_parser(__doc__, "strew")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    print(f"{'job':22}{'ms':>9}{'random ms':>11}{'ratio':>8}")
    for job in JOBS:
        time, baseline = milliseconds(args.strew, job(), args.threads)
        print(f"{job.__name__:22}{time:9.3f}{baseline:11.3f}{time / baseline:8.2f}")


if __name__ == "__main__":
    main()
