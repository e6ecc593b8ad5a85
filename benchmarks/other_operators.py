#!/usr/bin/env python3
"""The remaining operators and the gradients of reductions, each beside PyTorch's usual call.

Unlike in race.py, PyTorch allocates its results here. Its forward pass is not part of a backward
time. Every strew result is compared with PyTorch's.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from decks import Step
from harness import JobFailed, Result, make_parser, race_jobs, race_step
from patterns import rng, uniform, zipf
from peers import tensors
from race import Jobs, K, M, add, data, job

MODES = ["fixed", "planned"]


def mask(count: int) -> np.ndarray:
    return rng.random(count) < 0.3


def offsets(count: int, segments: int) -> np.ndarray:
    return np.concatenate([[0], np.sort(uniform(count, segments - 1)), [count]])


def rows_backward(reduce: str) -> Step:
    table = (100 * K, 32)
    index, src = uniform(100 * K, 500 * K), data(500 * K, 32)
    return add(data(*table), index, src, reduce=reduce, grad=data(*table))


def bags_backward(**rest: Any) -> Step:
    index, cuts = zipf(200 * K, M), offsets(M, 40 * K)
    # No two rows tie in a column: strew would share their gradient, and PyTorch would pick one.
    table = rng.permuted(np.indices((200 * K, 48), np.float32)[0] / (200 * K), axis=0)
    return job("embedding_bag", table, index, offsets=cuts, grad=data(40 * K, 48), **rest)


JOBS: Jobs = {
    "take": lambda: job("take", data(2 * K, 3 * K), uniform(6 * M, 4 * M)),
    "put": lambda: job("put", data(2 * K, 3 * K), rng.permutation(6 * M), src=data(6 * M)),
    "masked_select": lambda: {"op": "masked_select", "input": data(16 * M), "mask": mask(16 * M)},
    "masked_scatter": lambda: {
        "op": "masked_scatter",
        "input": data(16 * M),
        "mask": mask(16 * M),
        "src": data(6 * M),
    },
    "nonzero": lambda: {"op": "nonzero", "input": mask(16 * M).reshape(4 * K, -1)},
    "segment_reduce": lambda: {
        "op": "segment_reduce",
        "src": data(M, 40),
        "offsets": offsets(M, 50 * K),
    },
    "weighted-bags": lambda: job(
        "embedding_bag",
        data(500 * K, 48),
        zipf(500 * K, M),
        offsets=offsets(M, 40 * K),
        weights=data(M),
    ),
    "backward-sum": lambda: rows_backward("sum"),
    "backward-mean": lambda: rows_backward("mean"),
    "backward-amax": lambda: rows_backward("amax"),
    "backward-prod": lambda: rows_backward("prod"),
    "backward-scalars-mean": lambda: add(
        data(M), uniform(M, 4 * M), data(4 * M), reduce="mean", grad=data(M)
    ),
    "backward-bags-mean": lambda: bags_backward(reduce="mean"),
    "backward-bags-amax": lambda: bags_backward(reduce="amax"),
    "backward-weighted-bags": lambda: bags_backward(weights=data(M)),
}


def forward(t: Step) -> torch.Tensor:
    op, x, index, reduce = t["op"], t.get("input"), t.get("index"), t.get("reduce", "sum")
    calls: dict[str, Callable[[], torch.Tensor]] = {
        "take": lambda: torch.take(x, index),
        "put": lambda: t["input"].put_(index, t["src"]),
        "masked_select": lambda: torch.masked_select(x, t["mask"]),
        "masked_scatter": lambda: t["input"].masked_scatter_(t["mask"], t["src"]),
        "nonzero": lambda: torch.nonzero(x),
        "segment_reduce": lambda: torch.segment_reduce(t["src"], reduce, offsets=t["offsets"]),
        "embedding_bag": lambda: torch.nn.functional.embedding_bag(
            index,
            x,
            t["offsets"][:-1],
            mode=reduce.removeprefix("a"),
            per_sample_weights=t.get("weights"),
        ),
        "index_reduce": lambda: (
            torch.index_add(x, 0, index, t["src"])
            if reduce == "sum"
            else torch.index_reduce(x, 0, index, t["src"], reduce)
        ),
    }
    return calls[op]()


def peer(step: Step) -> Callable[[], dict[str, torch.Tensor]]:
    """PyTorch's call for the step. Results are keyed by their dataset's path within the step."""
    t = tensors(step)
    if "grad" not in t:
        return lambda: {"": forward(t)}
    leaves = {f"/{key}": t[key].requires_grad_() for key in ("input", "src", "weights") if key in t}
    result = forward(t)
    return lambda: dict(
        zip(
            leaves, torch.autograd.grad(result, list(leaves.values()), t["grad"], retain_graph=True)
        )
    )


def compare(strew: str, name: str, threads: int) -> Result:
    step = JOBS[name]() | {"repeat": 5}
    call = peer(step)
    with race_step(strew, step, MODES, threads, {"PyTorch": call}) as (run, result):
        for path, want in call().items():
            if not all(np.allclose(run.read(mode + path), want, 1e-2, 1e-4) for mode in MODES):
                raise JobFailed(f"{name}{path} differs from PyTorch's")
    return result


def main() -> int:
    parser = make_parser(__doc__, "strew", "--only", "--need")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    return race_jobs(JOBS, MODES, lambda name: compare(args.strew, name, args.threads), args)


if __name__ == "__main__":
    sys.exit(main())
