#!/usr/bin/env python3
"""Time a GPU build of strew beside PyTorch on the same card, and hold it to its targets.

Gathers are compared with the bandwidth of a plain copy. Their gradients, in fixed order, are
compared with `index_put_(accumulate=True)` and, with a plan, with the atomic `index_add_`; all
include clearing the table. Every result is checked, the sums bit for bit against reference.py.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import reference
import torch
from decks import Run, Step, run_deck, write_deck
from race import M, hot, uniform, zipf

REPEAT = 9
PATTERNS: dict[str, Callable[[int, int], np.ndarray]] = {
    "uniform": uniform,
    "zipf": zipf,
    "hot": hot,
}


@dataclass
class Bench:
    strew: str
    device: str
    shrink: int

    def seconds(self, call: Callable[[], Any]) -> float:
        """As strew times a step: the median after a warm-up, each run between two fences."""
        fence = torch.cuda.synchronize if self.device == "cuda" else lambda: None
        times = []
        for _ in range(REPEAT + 1):
            fence()
            begin = time.perf_counter()
            call()
            fence()
            times.append(time.perf_counter() - begin)
        return statistics.median(times[1:])

    def random(self, *shape: int) -> torch.Tensor:
        return torch.rand(shape, device=self.device)

    def run(self, folder: str, steps: list[Step]) -> Run:
        deck = write_deck(Path(folder), [{**step, "repeat": REPEAT} for step in steps])
        run = run_deck(self.strew, deck, torch.get_num_threads())
        if run.code != 0:
            sys.exit(f"strew ended with {run.code}: {run.stderr.strip()}")
        return run

    def copy_bandwidth(self) -> float:
        source = self.random(256 * M // self.shrink)
        target = torch.empty_like(source)
        return 2 * 4 * source.numel() / self.seconds(lambda: target.copy_(source))

    def gather(self, width: int, bandwidth: float) -> float:
        """The share of the copy bandwidth, counting the rows twice and the indices once."""
        count = 128 * M // width // self.shrink
        table, index = self.random(count, width), uniform(count, count)
        on_device, out = torch.from_numpy(index).to(self.device), torch.empty_like(table)
        peer = self.seconds(lambda: torch.index_select(table, 0, on_device, out=out))
        step = {"name": "rows", "op": "index_select", "input": table.cpu().numpy(), "index": index}
        with tempfile.TemporaryDirectory() as folder:
            run = self.run(folder, [step])
            if not np.array_equal(run.read("rows"), out.cpu().numpy()):
                sys.exit(f"the gather of width {width} is wrong")
        ours = float(run.steps["rows"]["seconds"])
        share = count * (8 * width + 8) / ours / bandwidth
        print(
            f"gather   {width:5}{'':9}{ours * 1e3:9.3f}{peer / ours:11.2f}   {share:.0%} of a copy"
        )
        return share

    def backward(self, width: int, pattern: str) -> tuple[float, float]:
        """The speed-ups over `index_put_` and, with a plan, over `index_add_`."""
        count = min(4 * M, 128 * M // width) // self.shrink
        extent = count // 4
        grad, index = self.random(count, width), PATTERNS[pattern](extent, count)
        on_device, out = torch.from_numpy(index).to(self.device), self.random(extent, width)
        put = self.seconds(lambda: out.zero_().index_put_((on_device,), grad, accumulate=True))
        add = self.seconds(lambda: out.zero_().index_add_(0, on_device, grad))
        rows = grad.cpu().numpy()
        table = {"shape": [extent, width], "dtype": "float32"}
        step = {"op": "index_select", "input": table, "index": index, "grad": rows}
        edges = np.zeros((extent, 2), np.float32)
        bits = reference.scatter(edges, 2 * index[:, None] + [0, 1], rows[:, [0, -1]], "sum", True)
        exact = out.double().zero_().index_add_(0, on_device, grad.double()).cpu().numpy()
        with tempfile.TemporaryDirectory() as folder:
            run = self.run(
                folder, [{"name": "once", **step}, {"name": "plan", "plan": True, **step}]
            )
            for name in run.steps:
                got = run.read(f"{name}/input")
                if not np.array_equal(got[:, [0, -1]], bits) or not np.allclose(got, exact, 1e-4):
                    sys.exit(f"the {pattern} gradient of width {width} is wrong ({name})")
        once, planned = (float(run.steps[name]["seconds"]) for name in ("once", "plan"))
        print(
            f"backward {width:5} {pattern:8}{once * 1e3:9.3f}{put / once:11.2f}"
            f"   planned, {add / planned:.2f} times index_add_"
        )
        return put / once, add / planned


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strew", help="the command, for example build/cuda/bin/strew")
    parser.add_argument(
        "--rehearse", action="store_true", help="try this script on a CPU, with small data"
    )
    args = parser.parse_args()
    if not args.rehearse and not torch.cuda.is_available():
        sys.exit("this PyTorch sees no GPU")
    bench = Bench(args.strew, "cpu", 128) if args.rehearse else Bench(args.strew, "cuda", 1)
    bandwidth = bench.copy_bandwidth()
    card = "a rehearsal on the CPU" if args.rehearse else torch.cuda.get_device_name()
    print(f"{card}; PyTorch {torch.__version__}; a copy moves {bandwidth / 1e9:.0f} GB/s")
    print(f"{'float32':9}{'width':>5} {'indices':8}{'ms':>9}{'x PyTorch':>11}")
    shares = [bench.gather(width, bandwidth) for width in (64, 128, 1024)]
    sums = {(w, name): bench.backward(w, name) for w in (1, 16, 128) for name in PATTERNS}

    mean = statistics.geometric_mean
    targets = [
        ("worst gather / copy", min(shares), 0.85),
        ("backward / index_put_, mean", mean(once for once, _ in sums.values()), 3),
        ("the same, hot", mean(once for (_, name), (once, _) in sums.items() if name == "hot"), 10),
        ("worst plan / index_add_", min(planned for _, planned in sums.values()), 1),
    ]
    for name, figure, target in targets:
        verdict = "not judged" if args.rehearse else "met" if figure >= target else "MISSED"
        print(f"{name:30}{figure:8.2f}   target {target:<5}{verdict}")
    return int(not args.rehearse and any(figure < target for _, figure, target in targets))


if __name__ == "__main__":
    sys.exit(main())
