#!/usr/bin/env python3
"""Time the Python package on the jobs of race.py, beside the fastest PyTorch or NumPy call.

Prints speed-ups in three modes. In `new`, every call allocates its result. In `in_place`, scatters
update their input instead. `routed` is as `new`, for the fastest of PyTorch's calls under
strew.torch.enable(). Run it on an otherwise idle machine.
"""

from __future__ import annotations

import sys
import timeit
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import peers
import strew.torch
import torch
from decks import Step
from harness import JobFailed, Result, fastest, make_parser, race_jobs
from race import JOBS
from tables import table
from timing import Call, Calls, seconds, trial_seconds

MODES = ["new", "in_place", "routed"]


def contestants(t: Step, in_place: bool) -> tuple[Call, Calls]:
    """strew's call, and its peers."""
    x = t["input"]
    arguments = {key: value for key, value in t.items() if key not in ("op", "grad")}
    if "grad" in t:
        leaf = x.detach().requires_grad_()
        rows = strew.index_select(**{**arguments, "input": leaf})
        theirs = peers.scatters(t, lambda: x.new_zeros(x.shape))
        return lambda: torch.autograd.grad(rows, leaf, t["grad"], retain_graph=True)[0], theirs
    if "src" not in t:
        return lambda: getattr(strew, t["op"])(**arguments), peers.gathers(t, preallocate=False)
    operator = getattr(strew, t["op"] + "_" * in_place)
    return lambda: operator(**arguments), peers.scatters(t, (lambda: x) if in_place else x.clone)


def speed_up(peer: Call, timed: Callable[[], float], repeat: int) -> tuple[float, float]:
    """The peer's time, and its ratio to what `timed` returns. They take turns."""
    theirs, ours = np.median([(seconds(peer), timed()) for _ in range(repeat)], axis=0)
    return theirs, theirs / ours


def run_job(step: Step, repeat: int) -> Result:
    """Times all three modes. The reported rival is the fastest peer of the mode `new`."""
    t = peers.tensors(step)
    ours, theirs = contestants(t, in_place=False)
    if not torch.allclose(ours().double(), peers.in_float64(step), rtol=1e-2, atol=1e-6):
        raise JobFailed("wrong result")
    best = fastest(trial_seconds(theirs))
    time, new = speed_up(theirs[best], lambda: seconds(ours), repeat)
    of_pytorch = {name: call for name, call in theirs.items() if name != "numpy"}
    with strew.torch.enabled():
        routed = theirs[fastest(trial_seconds(of_pytorch))]

    def time_routed() -> float:
        with strew.torch.enabled():
            return seconds(routed)

    _, through_strew = speed_up(theirs[best], time_routed, repeat)
    in_place = new
    if "src" in t:
        ours, theirs = contestants(t, in_place=True)
        peer = theirs[fastest(trial_seconds(theirs))]
        _, in_place = speed_up(peer, lambda: seconds(ours), repeat)
    return Result(best, time, {"new": new, "in_place": in_place, "routed": through_strew})


def small_calls() -> Iterator[tuple[str, float, float]]:
    """Calls on 16 rows: the microseconds of NumPy's or PyTorch's own, and of strew's."""

    def microseconds(call: Call) -> float:
        return min(timeit.repeat(call, number=1000, repeat=15)) * 1e3

    x, index, src = np.zeros((100, 4)), np.arange(16), np.ones((16, 4))
    tensor, rows, values = map(torch.from_numpy, (x, index, src))
    pairs: dict[str, tuple[Call, Call]] = {
        "`index_select` of arrays": (
            lambda: x.take(index, 0),
            lambda: strew.index_select(x, 0, index),
        ),
        "`index_reduce_` of arrays": (
            lambda: np.add.at(x, index, src),
            lambda: strew.index_reduce_(x, 0, index, src),
        ),
        "`index_select` of tensors": (
            lambda: tensor.index_select(0, rows),
            lambda: strew.index_select(tensor, 0, rows),
        ),
    }
    for name, (theirs, ours) in pairs.items():
        yield name, microseconds(theirs), microseconds(ours)
    routed: Calls = {
        "routed `index_select`": lambda: tensor.index_select(0, rows),
        "routed `index_add_`": lambda: tensor.index_add_(0, rows, values),
    }
    for name, call in routed.items():
        own = microseconds(call)
        with strew.torch.enabled():
            through_strew = microseconds(call)
        yield name, own, through_strew


def main() -> int:
    parser = make_parser(__doc__, "--only", "--need")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=7)
    parser.add_argument("--small", action="store_true", help="time calls on 16 rows instead")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)

    if args.small:
        table("call | without strew | with strew", small_calls())
        return 0
    return race_jobs(JOBS, MODES, lambda name: run_job(JOBS[name](), args.repeat), args)


if __name__ == "__main__":
    sys.exit(main())
