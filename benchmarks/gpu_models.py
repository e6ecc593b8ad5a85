#!/usr/bin/env python3
"""Time python_models.py's training steps on CUDA tensors, after strew.torch.enable().

The rivals are PyTorch's deterministic mode and its default one, which does not repeat its bits.
Two routed trainings must end with the same bits. It needs PyTorch Geometric, and a strew package
that was built for the GPU.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import python_models
import strew.torch
import torch
from tables import table
from timing import median_seconds


@contextmanager
def deterministic_mode() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def table_row(name: str, repeat: int) -> list[str | float]:
    model = python_models.MODELS[name]
    _, step = python_models.start(model)
    fence = torch.cuda.synchronize if torch.get_default_device().type == "cuda" else lambda: None
    times = []
    for mode in (strew.torch.enabled, deterministic_mode, nullcontext):
        with mode():
            times.append(median_seconds(lambda: (step(), fence()), repeat))
    if not python_models.is_repeatable(model, min(repeat, 3)):
        sys.exit(f"two routed trainings of {name} ended with different bits")
    routed, deterministic, default = times
    return [name, routed * 1e3, deterministic / routed, default / routed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="try one step of each on a CPU")
    args = parser.parse_args()
    # Without this, the deterministic mode refuses to multiply matrices.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.set_default_device("cpu" if args.rehearse else "cuda")
    rows = (table_row(name, 1 if args.rehearse else 15) for name in python_models.MODELS)
    table("model | routed step, ms | beside deterministic mode | beside the default", rows)


if __name__ == "__main__":
    main()
