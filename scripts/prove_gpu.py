#!/usr/bin/env python3
"""Prove a GPU build of strew on its card, within ten minutes.

It runs the tests, the golden decks that were made on a CPU, compute-sanitizer and a benchmark
beside PyTorch, and prints a short table. It builds nothing, so the programs may come from another
machine.
"""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Command = list[str | Path]


@dataclass
class Stage:
    name: str
    commands: list[Command]
    limit: int  # in seconds; together they stay under ten minutes
    lacks: str = ""


def stages(programs: Path, has_cuda: bool, rehearses: bool) -> list[Stage]:
    strew = programs / "strew"
    tests: Command = [programs / "strew_operator_tests", "--gtest_brief=1"]
    decks: list[Command] = [
        [strew, "run", deck] for deck in sorted((ROOT / "tests/golden").glob("*.toml"))
    ]
    # Some tests ask for more memory than there is, which the sanitizer would count as an error.
    teams: Command = [*tests, "--gtest_filter=Teams.*:CheckedAssumptions.*:Errors.ABadIndex*"]
    lacks = "" if shutil.which("compute-sanitizer") else "compute-sanitizer is not on the PATH"

    def sanitized(tool: str, limit: int) -> Stage:
        prefix: Command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
        commands = [[*prefix, *command] for command in [*decks, teams]]
        return Stage(tool, commands, limit, lacks if has_cuda else "it is for CUDA")

    benchmark: Command = [sys.executable, ROOT / "benchmarks/gpu.py", strew]
    return [
        Stage("golden decks", decks, 20),
        Stage("operator tests", [tests], 170),
        Stage("command tests", [[programs / "strew_command_tests", "--gtest_brief=1"]], 90),
        sanitized("memcheck", 55),
        sanitized("racecheck", 55),
        Stage("benchmark", [[*benchmark, "--rehearse"] if rehearses else benchmark], 190),
    ]


def run(stage: Stage, log: Path, environment: dict[str, str]) -> str:
    deadline = time.monotonic() + stage.limit
    with log.open("w") as output, tempfile.TemporaryDirectory() as folder:
        for command in stage.commands:
            with subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process:
                try:
                    if process.wait(deadline - time.monotonic()) != 0:
                        return "FAILED"
                except subprocess.TimeoutExpired:
                    return "TIMED OUT"
                finally:
                    if process.poll() is None:
                        os.killpg(process.pid, signal.SIGKILL)
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, for example build/cuda")
    parser.add_argument("--logs", type=Path, help="where the logs go; BUILD/proof by default")
    parser.add_argument(
        "--rehearse", action="store_true", help="run a CPU build with the kernels of an H100"
    )
    args = parser.parse_args()
    programs = args.build.resolve() / "bin"
    for name in ("strew", "strew_operator_tests", "strew_command_tests"):
        if not (programs / name).exists():
            sys.exit(f"{programs / name} is missing; build it with scripts/setup")
    info = subprocess.run([programs / "strew", "info"], capture_output=True, text=True, timeout=15)
    print(info.stdout, end="")
    if info.returncode != 0:
        sys.exit(f"strew could not open its device: {info.stderr.strip()}")
    if ("device: cpu" in info.stdout) != args.rehearse:
        sys.exit("a CPU build can only --rehearse, and a GPU build cannot")

    logs = args.logs or args.build / "proof"
    logs.mkdir(parents=True, exist_ok=True)
    environment = {
        **os.environ,
        "PYTHONUNBUFFERED": "1",
        "STREW_COMMAND": str(programs / "strew"),
        "STREW_TEST_DATA": str(ROOT / "tests/data"),
        **({"STREW_EMULATE": "h100"} if args.rehearse else {}),
    }
    failures = 0
    for stage in stages(programs, "backend: cuda" in info.stdout, args.rehearse):
        if stage.lacks:
            print(f"{stage.name:16}SKIPPED, because {stage.lacks}")
            continue
        log = logs / f"{stage.name.replace(' ', '_')}.log"
        begin = time.monotonic()
        verdict = run(stage, log, environment)
        failures += verdict != "passed"
        pointer = "" if verdict == "passed" else f"   see {log}"
        print(f"{stage.name:16}{verdict:10}{time.monotonic() - begin:5.0f} s{pointer}", flush=True)
    print("", (logs / "benchmark.log").read_text(), sep="\n", end="")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
