#!/usr/bin/env python3
"""Time a step of strew-md beside the same program with a ScatterView and MPI_Sendrecv.

It needs `scripts/setup mpi -DSTREW_BUILD_BENCHMARKS=ON`. It prints speeds: the plain time over
that of strew-md, for the whole step and for the forces alone.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from tables import table

ROOT = Path(__file__).resolve().parent.parent
TURNS = 7
PARTS = ("step", "step/forces")


def seconds(command: list[str], ranks: int, threads: int) -> list[float]:
    """The total time of all steps, and the part of it spent on forces."""
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        subprocess.run(
            [*launcher, *command, "--report", report.name],
            env={**os.environ, "OMP_NUM_THREADS": str(threads)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        steps = json.loads(Path(report.name).read_text())["steps"]
    return [next(step["seconds"] for step in steps if step["name"] == part) for part in PARTS]


def table_row(programs: Path, atoms: int, ranks: int, threads: int) -> list[str | float]:
    steps = 200 if atoms < 100_000 else 50
    flags = ["--atoms", str(atoms), "--steps", str(steps)]
    commands = [
        [f"{programs}/strew_plain_md", *flags],
        [f"{programs}/strew-md", *flags],
        [f"{programs}/strew-md", *flags, "--resolution", "1e-10"],
    ]
    turns = [[seconds(command, ranks, threads) for command in commands] for _ in range(TURNS)]
    plain, *ours = (
        [statistics.median(turn[i][part] for turn in turns) for part in range(len(PARTS))]
        for i in range(len(commands))
    )
    speeds = (theirs / own for times in ours for theirs, own in zip(plain, times))
    return [f"{atoms:,}", f"{ranks} x {threads}", 1e3 * plain[0] / steps, *speeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=ROOT / "build" / "mpi" / "bin")
    parser.add_argument("--atoms", type=int, nargs="+", default=[4000, 32_000, 256_000])
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    header = "atoms | ranks x threads | plain, ms | exact | exact forces"
    header += " | with a resolution | its forces"
    splits = ((args.cores, 1), (1, args.cores))
    table(
        header,
        (table_row(args.programs, atoms, *split) for atoms in args.atoms for split in splits),
        2,
    )


if __name__ == "__main__":
    main()
