#!/usr/bin/env python3
"""Prove a GPU build of strew on its card, or pack it to be proved on another machine.

The proof runs in parts of under five minutes, the most telling first. Each leaves a log, and its
lines in summary.txt, as it goes. It builds nothing. docs/clusters.md describes the parts.
"""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from proof.build import REQUIRED, ROOT, Build
from proof.bundle import output_of, pack
from proof.parts import PARTS, Proof
from proof.results import Results
from proof.runner import has_failure, run_part


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build folder, such as build/cuda, or an unpacked bundle")
    add("--part", nargs="+", action="extend", choices=PARTS, help="run only these, in this order")
    add("--logs", type=Path, help="where the results go; BUILD/proof by default")
    add("--rehearse", action="store_true", help="run a CPU build with the kernels of an H100")
    add("--pack", type=Path, metavar="FILE.tar.xz", help="write a bundle, and prove nothing here")
    add("--cpu-build", type=Path, help="for pic, md and scaling; build/openmp by default")
    args = parser.parse_args()
    if args.pack and (args.part or args.logs or args.rehearse):
        parser.error("--part, --logs and --rehearse are for running a bundle, not for --pack")
    return args


def find_cpu_build(named: Path | None) -> Build | None:
    cpu = Build((named or ROOT / "build/openmp").resolve())
    is_built = all(cpu.program(name).exists() for name in ("strew", "strew-pic"))
    if named and not is_built:
        sys.exit(f"{named} has no bin/strew and bin/strew-pic")
    if named and "device: cpu" not in output_of(*cpu.command("strew"), "info"):
        sys.exit(f"{named} is no CPU build")
    return cpu if is_built else None


def open_device(build: Build, results: Results) -> str:
    """What `strew info` prints."""
    try:
        command = [*build.command("strew"), "info"]
        info = subprocess.run(command, capture_output=True, text=True, timeout=60)
        problem = f"exit code {info.returncode}: {info.stderr.strip()}" if info.returncode else ""
    except subprocess.TimeoutExpired as error:
        problem = str(error)
    if problem:
        results.record("device", [message := f"strew could not open its device; {problem}"])
        sys.exit(message)
    return info.stdout


def prove(build: Build, cpu: Build | None, args: argparse.Namespace) -> int:
    results = Results(args.logs or args.build / "proof")
    info = open_device(build, results)
    print(info, end="")
    if ("device: cpu" in info) != args.rehearse:
        sys.exit("a CPU build can only --rehearse, and a GPU build cannot")
    results.record(
        "device", info.splitlines() + ["a rehearsal, which proves no GPU"] * args.rehearse
    )

    os.environ.update(
        PYTHONUNBUFFERED="1",
        STREW_COMMAND=str(build.program("strew")),
        STREW_TEST_DATA=str(ROOT / "tests/data"),
    )
    proof = Proof(build, "backend: cuda" in info, args.rehearse, cpu)
    verdicts: Counter[str] = Counter()
    for name in args.part or PARTS:
        verdicts.update(run_part(name, partial(PARTS[name], proof), results))
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    print(f"\n{counts}; the results are in {results.folder}")
    return int(has_failure(verdicts))


def main() -> int:
    args = parse_arguments()
    # Exit by an exception, so that the running check's processes are killed too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    build = Build(args.build.resolve())
    for program in map(build.program, REQUIRED):
        if not program.exists():
            sys.exit(f"{program} is missing; build it with scripts/setup")
    cpu = find_cpu_build(args.cpu_build)
    if not args.pack:
        return prove(build, cpu, args)
    pack(build, cpu, args.pack)
    return 0


if __name__ == "__main__":
    sys.exit(main())
