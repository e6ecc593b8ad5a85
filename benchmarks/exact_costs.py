#!/usr/bin/env python3
"""Time exact order beside the fixed order, on what simulation.py leaves out.

These are means, fused operators, sparse updates, and values of a wide range. The two orders must
agree within a tolerance.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from decks import Step
from harness import MODES, JobFailed, make_parser, run_variants, selected
from patterns import banded, rng, uniform
from tables import table

MILLION = 1_000_000


def values(rows: int, width: int, dtype: str) -> np.ndarray:
    return rng.uniform(1, 2, (rows, width) if width > 1 else rows).astype(dtype)


def scatter(index: np.ndarray, rows: int, width: int, dtype: str = "f8", **options: Any) -> Step:
    operands = {"input": values(rows, width, dtype), "src": values(len(index), width, dtype)}
    return {"op": "index_reduce", "index": index, **operands, **options}


def mean(width: int, dtype: str) -> Step:
    return scatter(banded(MILLION // 2, 4 * MILLION), MILLION // 2, width, dtype, reduce="mean")


def sparse(width: int) -> Step:
    return scatter(uniform(8 * MILLION, 200_000), 8 * MILLION, width)


def spread(bits: int) -> Step:
    """The magnitudes spread evenly over so many powers of two."""
    step = scatter(uniform(80_000, 4 * MILLION), 80_000, 1)
    return step | {"src": np.ldexp(step["src"], uniform(bits, 4 * MILLION) - bits // 2)}


def segments(length: int, width: int) -> Step:
    rows = 8 * MILLION // width // length * length
    offsets = np.arange(0, rows + 1, length)
    return {"op": "segment_reduce", "src": values(rows, width, "f8"), "offsets": offsets}


def bags(width: int, dtype: str) -> Step:
    count = 8 * MILLION // width // 20 * 20
    operands = {"index": uniform(100_000, count), "offsets": np.arange(0, count + 1, 20)}
    return {"op": "embedding_bag", "input": values(100_000, width, dtype), **operands}


JOBS: dict[str, Callable[[], Step]] = {
    "segments-of-8": lambda: segments(8, 1),
    "segments-of-2000": lambda: segments(2000, 1),
    "segments-rows-8": lambda: segments(20, 8),
    "bags-rows-8": lambda: bags(8, "f8"),
    "bags-rows-64": lambda: bags(64, "f8"),
    "bags-rows-64-float": lambda: bags(64, "f4"),
    "mean-scalars": lambda: mean(1, "f8"),
    "mean-rows-3": lambda: mean(3, "f8"),
    "mean-rows-3-float": lambda: mean(3, "f4"),
    "sparse-scalars": lambda: sparse(1),
    "sparse-rows-3": lambda: sparse(3),
    "range-2^1": lambda: spread(1),
    "range-2^40": lambda: spread(40),
    "range-2^60": lambda: spread(60),
    "range-2^2000": lambda: spread(2000),
}


def measure(strew: str, name: str, threads: int) -> list[Any]:
    variants = {order: MODES[order] for order in ("fixed", "exact")}
    with run_variants(strew, JOBS[name]() | {"repeat": 9}, variants, threads) as run:
        if not np.allclose(run.read("fixed"), run.read("exact"), rtol=1e-4, atol=0):
            raise JobFailed(f"{name}: the two orders disagree")
        return [name, run.seconds("fixed") * 1e3, run.seconds("fixed") / run.seconds("exact")]


def main() -> None:
    parser = make_parser(__doc__, "strew", "--only")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    rows = (measure(args.strew, name, args.threads) for name in selected(JOBS, args.only))
    table("job | fixed order, ms | exact", rows)


if __name__ == "__main__":
    main()
