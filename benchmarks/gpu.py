#!/usr/bin/env python3
"""Time a GPU build of strew beside PyTorch on the same card, and hold it to its targets.

Gathers are compared with the bandwidth of a plain copy. Their gradients, in fixed order, are
compared with `index_put_(accumulate=True)` and, with a plan, with the atomic `index_add_`; all
include clearing the table. A mesh code's sums (LayoutLeft rows of a few doubles, banded indices)
have the same rivals, but clear nothing. Results in fixed order are checked bit for bit. Those in
exact order must be near them, and have the bits of an exact sum that sorts. It needs PyTorch,
NumPy, h5py and tomli-w.
"""

from __future__ import annotations

import statistics
import sys
from dataclasses import dataclass
from typing import Any

import torch
from decks import Step, View
from harness import make_parser, run_variants
from patterns import banded, hot, uniform, zipf
from timing import Call, median_seconds

M = 1 << 20
REPEAT = 9
RUN_LENGTH = 256
PATTERNS: dict[str, Any] = {"uniform": uniform, "zipf": zipf, "hot": hot, "banded": banded}


def sum_in_fixed_order(extent: int, index: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """The rows added into a table of zeros, with the bits of docs/reproducibility.md.

    Unlike reference.py it runs on the GPU, as scripts/prove_gpu.py has a time limit.
    """
    own = torch.arange(extent, device=index.device)
    keys, order = torch.cat([own, index]).sort(stable=True)
    items = torch.cat([rows.new_zeros(extent, rows.shape[1]), rows])[order]
    while len(keys) > extent:
        in_list = torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)
        in_run = in_list % RUN_LENGTH
        starts_run = in_run == 0
        run_of, runs = starts_run.cumsum(0) - 1, items[starts_run]
        for place in range(1, int(in_run.max()) + 1):
            (taken,) = torch.where(in_run == place)
            runs[run_of[taken]] += items[taken]
        keys, items = keys[starts_run], runs
    return items


def on_host(value: Any) -> Any:
    """The value with arrays for its tensors. A LayoutLeft matrix keeps its strides."""
    if isinstance(value, dict):
        return {key: on_host(entry) for key, entry in value.items()}
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_contiguous():
        return value.cpu().numpy()
    return View(value.T.cpu().numpy(), {"permute": [1, 0]})


def print_row(job: str, width: int, pattern: str, ours: float, peer: float, note: str) -> None:
    print(f"{job:20}{width:5} {pattern:8}{ours * 1e3:9.3f}{peer / ours:11.2f}   {note}")


@dataclass
class Bench:
    strew: str
    device: str
    shrink: int

    def seconds(self, call: Call) -> float:
        """Each run ends with a fence, so the next one starts on an idle card."""
        fence = torch.cuda.synchronize if self.device == "cuda" else lambda: None
        return median_seconds(lambda: (call(), fence()), REPEAT)

    def indices(self, pattern: str, extent: int, count: int) -> torch.Tensor:
        return torch.from_numpy(PATTERNS[pattern](extent, count)).to(self.device)

    def random(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.rand(shape, dtype=dtype, device=self.device)

    def strew_seconds(self, step: Step, **variants: Step) -> list[float]:
        step = on_host(step) | {"repeat": REPEAT, "save": False}
        with run_variants(self.strew, step, variants, torch.get_num_threads()) as run:
            return list(map(run.seconds, variants))

    def exact_speeds(self, step: Step, peer: float, result: str = "") -> str:
        """Of one call in exact order: as strew chooses, by atomics and by a sort."""
        exact: Step = {"order": "exact"}
        by_sort = exact | {"strategy": "team", "tolerance": {"rel": 1e-4}}
        exact["expect"] = {result: f"by_sort/{result}"} if result else "by_sort"
        sort, atomics, chosen = self.strew_seconds(
            step, by_sort=by_sort, by_atomics=exact | {"strategy": "atomic"}, chosen=exact
        )
        return f"exact {peer / chosen:.2f} (atomics {peer / atomics:.2f}, sort {peer / sort:.2f})"

    def copy_bandwidth(self) -> float:
        source = self.random(256 * M // self.shrink)
        target = torch.empty_like(source)
        return 2 * source.nbytes / self.seconds(lambda: target.copy_(source))

    def gather(self, width: int, bandwidth: float) -> float:
        """The share of the copy bandwidth, counting the rows twice and the indices once."""
        count = 128 * M // width // self.shrink
        table, index = self.random(count, width), self.indices("uniform", count, count)
        out = torch.empty_like(table)
        peer = self.seconds(lambda: torch.index_select(table, 0, index, out=out))
        step = {"op": "index_select", "input": table, "index": index, "expect": out}
        (ours,) = self.strew_seconds(step, gather={})
        share = (2 * out.nbytes + index.nbytes) / ours / bandwidth
        print_row("gather float32", width, "uniform", ours, peer, f"{share:.0%} of a copy")
        return share

    def backward(self, width: int, pattern: str) -> tuple[float, float]:
        """The speed-ups over `index_put_` and, with a plan, over `index_add_`."""
        count = min(4 * M, 128 * M // width) // self.shrink
        extent = count // 4
        grad, index = self.random(count, width), self.indices(pattern, extent, count)
        out = self.random(extent, width)
        put = self.seconds(lambda: out.zero_().index_put_((index,), grad, accumulate=True))
        add = self.seconds(lambda: out.zero_().index_add_(0, index, grad))
        step = {
            "op": "index_select",
            "input": {"shape": [extent, width], "dtype": "float32"},
            "index": index,
            "grad": grad,
            "expect": {"input": sum_in_fixed_order(extent, index, grad)},
        }
        once, planned = self.strew_seconds(step, once={}, planned={"plan": True})
        note = f"over index_add_: one call {add / once:.2f}, planned {add / planned:.2f}"
        if width == 1:
            note += f", {self.exact_speeds(step, add, 'input')}"
        print_row("backward float32", width, pattern, once, put, note)
        return put / once, add / planned

    def mesh(self, width: int) -> float:
        """The speed-up of a planned sum of LayoutLeft rows over `index_add_`."""
        count = 8 * M // self.shrink
        extent = count // 4
        index = self.indices("banded", extent, count)
        nodes = self.random(width, extent, dtype=torch.float64).T
        corners = torch.empty(width, count, dtype=torch.float64, device=self.device).T

        # A deck's result is row-major, so gather from the transpose to get LayoutLeft.
        peer = self.seconds(lambda: torch.index_select(nodes.T, 1, index, out=corners.T))
        gather = {"op": "index_select", "input": nodes.T, "dim": 1, "index": index}
        (ours,) = self.strew_seconds({**gather, "expect": corners.T}, gather={})
        print_row("gather left float64", width, "banded", ours, peer, "")

        put = self.seconds(lambda: nodes.index_put_((index,), corners, accumulate=True))
        add = min(
            self.seconds(lambda: nodes.index_add_(0, index, corners)),
            self.seconds(lambda: nodes.T.index_add_(1, index, corners.T)),
        )
        step = {"op": "index_reduce", "input": nodes.zero_(), "index": index, "src": corners}
        step["expect"] = sum_in_fixed_order(extent, index, corners)
        unordered = {"order": "any", "tolerance": {"rel": 1e-12}}
        once, planned, any_order = self.strew_seconds(
            step, once={}, planned={"plan": True}, any_order=unordered
        )
        note = f"over index_add_: one call {add / once:.2f}, planned {add / planned:.2f}"
        note += f", any order {add / any_order:.2f}, {self.exact_speeds(step, add)}"
        print_row("sum left float64", width, "banded", once, put, note)
        return add / planned


def main() -> int:
    parser = make_parser(__doc__, "strew")
    parser.add_argument(
        "--rehearse", action="store_true", help="try this script on a CPU, with small data"
    )
    args = parser.parse_args()
    if not args.rehearse and not torch.cuda.is_available():
        sys.exit("this PyTorch sees no GPU")
    torch.manual_seed(0)
    bench = Bench(args.strew, "cpu", 128) if args.rehearse else Bench(args.strew, "cuda", 1)
    bandwidth = bench.copy_bandwidth()
    card = "a rehearsal on the CPU" if args.rehearse else torch.cuda.get_device_name()
    print(f"{card}; PyTorch {torch.__version__}; a copy moves {bandwidth / 1e9:.0f} GB/s")
    print(f"{'':20}{'width':>5} {'indices':8}{'ms':>9}{'x PyTorch':>11}")
    meshes = [bench.mesh(width) for width in (3, 5)]
    shares = [bench.gather(width, bandwidth) for width in (64, 128, 1024)]
    kinds = ("uniform", "zipf", "hot")
    sums = {(w, name): bench.backward(w, name) for w in (1, 16, 128) for name in kinds}

    mean = statistics.geometric_mean
    targets = [
        ("worst gather / copy", min(shares), 0.85),
        ("backward / index_put_, mean", mean(once for once, _ in sums.values()), 3),
        ("the same, hot", mean(once for (_, name), (once, _) in sums.items() if name == "hot"), 10),
        ("worst plan / index_add_", min(planned for _, planned in sums.values()), 1),
        ("the same, LayoutLeft", min(meshes), 1),
    ]
    for name, figure, target in targets:
        verdict = "not judged" if args.rehearse else "met" if figure >= target else "MISSED"
        print(f"{name:30}{figure:8.2f}   target {target:<5}{verdict}")
    return int(not args.rehearse and any(figure < target for _, figure, target in targets))


if __name__ == "__main__":
    sys.exit(main())
