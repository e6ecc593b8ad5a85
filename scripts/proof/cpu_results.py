"""Runs of strew-pic and strew-md whose bits must be the same on a CPU and on a GPU.

The other applications call `exp`, `log` or Kokkos Kernels, which round differently on a GPU.
strew-pic calls `sin` and `cos`, but only to generate its input and for `amplitude`.
"""

from __future__ import annotations

from pathlib import Path

from .build import Build
from .checks import Command

ORDERS = ("fixed", "exact")
DATASETS = ("positions", "velocities", "charge", "field")


def simulation(build: Build, results: Path, order: str, output: Path | str) -> Command:
    start = results / "start.h5"
    inputs = ["--positions", f"{start}:/positions", "--velocities", f"{start}:/velocities"]
    flags = ["--steps", "50", "--order", order, "--output", str(output)]
    return [*build.command("strew-pic"), *inputs, *flags]


def dynamics(build: Build, flag: str, results: Path, *launcher: str) -> Command:
    return [*build.command("strew-md", *launcher), "--steps", "50", flag, str(results / "md.h5")]


def recipe(cpu: Build, results: Path) -> list[Command]:
    """Writes the particles to start from, and the CPU's results, into a folder."""
    # Enough particles that a cell's sum exceeds one run (256 items) of the fixed order.
    flags = ["--particles", "50000", "--steps", "100", "--output", str(results / "start.h5")]
    runs = (simulation(cpu, results, order, results / f"{order}.h5") for order in ORDERS)
    md = [] if cpu.lacks("strew-md") else [[*dynamics(cpu, "--output", results), "--overwrite"]]
    return [[*cpu.command("strew-pic"), *flags], *runs, *md]


def comparison(build: Build, results: Path, order: str) -> list[Command]:
    shuffle = ["--shuffle", "7"] if order == "exact" else []
    diff = [*build.command("strew"), "diff"]
    return [
        [*simulation(build, results, order, "out.h5"), *shuffle],
        *([*diff, f"out.h5:/{name}", f"{results / order}.h5:/{name}"] for name in DATASETS),
    ]
