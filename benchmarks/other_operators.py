#!/usr/bin/env python3
"""The remaining operators and the gradients of reductions, each beside PyTorch's usual call.

Unlike in race.py, PyTorch allocates its results here. Its forward pass is not part of a backward
time. Every strew result is compared with PyTorch's.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from decks import Step, run_deck, write_deck
from race import Jobs, K, M, add, data, job, rng, seconds, tensor, uniform, zipf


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
    """A call that gives the step's results, by their path below its name."""
    t: Step = {key: tensor(value, wide=False) for key, value in step.items()}
    if "grad" not in t:
        return lambda: {"": forward(t)}
    leaves = {f"/{key}": t[key].requires_grad_() for key in ("input", "src", "weights") if key in t}
    result = forward(t)
    return lambda: dict(
        zip(
            leaves, torch.autograd.grad(result, list(leaves.values()), t["grad"], retain_graph=True)
        )
    )


def compare(strew: str, name: str, threads: int) -> tuple[float, list[float]]:
    """PyTorch's time, and strew's speed-up without and with a plan."""
    step = JOBS[name]()
    call = peer(step)
    wanted, time = call(), seconds(call, 5)
    steps = [{"name": f"plan{plan}", **step, "plan": plan, "repeat": 5} for plan in (False, True)]
    with tempfile.TemporaryDirectory() as folder:
        run = run_deck(strew, write_deck(Path(folder), steps), threads)
        if run.code != 0:
            sys.exit(run.stderr)
        for path, want in wanted.items():
            if not all(np.allclose(run.read(s + path), want, 1e-2, 1e-4) for s in run.steps):
                sys.exit(f"{name}{path} differs from PyTorch's")
    return time, [time / report["seconds"] for report in run.steps.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strew", help="the command, for example build/openmp/bin/strew")
    parser.add_argument("--only", default=".*", help="jobs to run, a regular expression")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)

    print(f"{'job':26}{'PyTorch ms':>12}{'fixed':>9}{'planned':>9}")
    for name in filter(re.compile(args.only).fullmatch, JOBS):
        time, speedups = compare(args.strew, name, args.threads)
        print(f"{name:26}{time * 1e3:12.1f}" + "".join(f"{s:9.2f}" for s in speedups), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
