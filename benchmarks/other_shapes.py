#!/usr/bin/env python3
"""race.py's comparison on more problems: odd widths, small sizes, banded and sparse indices."""

from __future__ import annotations

import sys

import numpy as np
from patterns import banded, rng, uniform, zipf
from race import Jobs, K, M, add, data, job, main


def rows(extent: int, width: int, index: np.ndarray, dtype: str = "float32") -> dict[str, object]:
    return add(data(extent, width, dtype=dtype), index, data(len(index), width, dtype=dtype))


JOBS: Jobs = {
    "gather-small": lambda: job("index_select", data(10 * K, 24), uniform(10 * K, 2 * K)),
    "gather-rows-3-banded": lambda: job("index_select", data(M, 3, dtype="f8"), banded(M, 3 * M)),
    "gather-rows-23": lambda: job("index_select", data(300 * K, 23), uniform(300 * K, 500 * K)),
    "gather-rows-1000": lambda: job("index_select", data(20 * K, 1000), zipf(20 * K, 10 * K)),
    "gather-middle": lambda: job("index_select", data(300, 2 * K, 9), uniform(2 * K, 3 * K), dim=1),
    "gather-short-lines": lambda: job("gather", data(500 * K, 10), uniform(10, 500 * K, 6), dim=1),
    "scatter-small": lambda: rows(10 * K, 24, uniform(10 * K, 2 * K)),
    "scatter-scalars-mid": lambda: add(data(200 * K), uniform(200 * K, 3 * M), data(3 * M)),
    "scatter-scalars-banded": lambda: add(data(M), banded(M, 6 * M), data(6 * M)),
    "scatter-scalars-sparse": lambda: add(data(30 * M), uniform(30 * M, 300 * K), data(300 * K)),
    "scatter-scalars-unique": lambda: add(data(3 * M), rng.permutation(3 * M), data(3 * M)),
    "scatter-rows-2-cached": lambda: rows(20 * K, 2, uniform(20 * K, 2 * M)),
    "scatter-rows-3-banded": lambda: rows(M, 3, banded(M, 3 * M), "f8"),
    "scatter-rows-7": lambda: rows(500 * K, 7, uniform(500 * K, 2 * M)),
    "scatter-rows-23": lambda: rows(100 * K, 23, uniform(100 * K, 700 * K)),
    "scatter-rows-100-few": lambda: rows(50, 100, uniform(50, 200 * K)),
    "scatter-rows-sparse": lambda: rows(M, 40, uniform(M, 30 * K)),
    "scatter-rows-1000": lambda: rows(5 * K, 1000, zipf(5 * K, 15 * K)),
    "scatter-columns": lambda: add(
        data(500, 3 * K), uniform(3 * K, 9 * K), data(500, 9 * K), dim=1
    ),
    "scatter-elements-dim0": lambda: job(
        "scatter",
        data(3 * K, 500),
        uniform(3 * K, 9 * K, 500),
        src=data(9 * K, 500),
        dim=0,
        reduce="sum",
    ),
    "scatter-short-lines": lambda: job(
        "scatter",
        data(500 * K, 10),
        uniform(10, 500 * K, 6),
        src=data(500 * K, 6),
        dim=1,
        reduce="sum",
    ),
    "backward-sparse": lambda: job(
        "index_select", data(200 * K, 72), zipf(200 * K, 20 * K), grad=data(20 * K, 72)
    ),
}

if __name__ == "__main__":
    sys.exit(main(JOBS))
