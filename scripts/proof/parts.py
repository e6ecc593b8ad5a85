"""The parts of the proof, and the checks of each. Their time limits are estimates."""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import cpu_results
from .build import APPLICATIONS, ROOT, Build
from .checks import (
    BENCHMARK_FILE,
    Check,
    Judge,
    judge_benchmarks,
    judge_deck,
    judge_exit_code,
    judge_tests,
)

# Some other tests provoke failed allocations, which the sanitizer would count as errors.
SANITIZED_TESTS = (
    "Teams.*",
    "Accumulator.*",
    "ScatterView.*",
    "CheckedAssumptions.*",
    "Errors.ABadIndex*",
)
CELL_DESIGNS = ("chained", "fixed_scale", "lanes_alone", "resolution", "unchecked_counts")
LONGEST_SUITE = "Families/Property"


def decks_in(folder: str) -> list[Path]:
    decks = sorted((ROOT / folder).glob("*.toml"))
    if not decks:
        raise FileNotFoundError(f"{ROOT / folder} has no decks")
    return decks


@dataclass
class Proof:
    build: Build
    has_cuda: bool
    rehearses: bool
    cpu: Build | None

    @property
    def emulation(self) -> tuple[str, ...]:
        """The command prefix that makes a CPU build run the GPU kernels, in a rehearsal."""
        return ("env", "STREW_EMULATE=h100") if self.rehearses else ()

    def deck(self, deck: Path, *launcher: str) -> Check:
        command = [*self.build.command("strew", *launcher), "run", str(deck)]
        return Check(str(deck.relative_to(ROOT)), [command], judge_deck, 40)

    def gtest(self, program: str, pattern: str, limit: int, *launcher: str) -> Check:
        command = [*self.build.command(program, *launcher), f"--gtest_filter={pattern}"]
        return Check(pattern, [command], judge_tests, limit)

    def suites(self, program: str) -> list[str]:
        """Lists the test suites. Each gets its own process, as a device fault breaks the rest."""
        command = [*self.build.command(program), "--gtest_list_tests"]
        listing = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
        return re.findall(r"^([\w/]+)\.(?:$| +#)", listing.stdout, re.MULTILINE)

    def benchmark(self, name: str, pattern: str, judge: Judge, *launcher: str) -> Check:
        flags = [f"--benchmark_filter={pattern}", f"--benchmark_out={BENCHMARK_FILE}"]
        command = [*self.build.command("strew_benchmarks", *launcher), *flags]
        return Check(name, [command], judge, 100, self.build.lacks("strew_benchmarks"))

    def golden(self) -> Iterator[Check]:
        for deck in [*decks_in("tests/golden"), *decks_in("inputs")]:
            yield self.deck(deck, *self.emulation)

    def tests(self) -> Iterator[Check]:
        suites = set(self.suites("strew_operator_tests")) - {"Accumulator", "Huge"}
        for suite in sorted(suites, key=lambda suite: (suite == LONGEST_SUITE, suite)):
            limit = 200 if suite == LONGEST_SUITE else 60
            yield self.gtest("strew_operator_tests", f"{suite}.*", limit, *self.emulation)

    def sanitizer(self) -> Iterator[Check]:
        lacks = "" if shutil.which("compute-sanitizer") else "compute-sanitizer is not on the PATH"
        for tool in ("memcheck", "racecheck"):
            launcher = ("compute-sanitizer", "--tool", tool, "--error-exitcode", "9")
            decks = [self.deck(deck, *launcher) for deck in decks_in("tests/golden")]
            tests = [self.gtest("strew_operator_tests", p, 60, *launcher) for p in SANITIZED_TESTS]
            for check in decks + tests:
                check.name = f"{tool} {check.name}"
                check.lacks = lacks if self.has_cuda else "it is for CUDA"
                yield check

    def race(self) -> Iterator[Check]:
        strew = shlex.join(self.build.command("strew", *self.emulation))
        script = [sys.executable, str(ROOT / "benchmarks/gpu.py"), strew]
        script += ["--rehearse"] if self.rehearses else []
        yield Check("against PyTorch", [script], judge_exit_code, 190, quotes_output=True)
        yield self.benchmark(
            "against Kokkos' atomics",
            "^rivals/.*x3_.*banded" if self.rehearses else "^rivals/",
            judge_benchmarks(["fixed", "any", "planned"], ["atomic_add", "ScatterView", "spmv"]),
        )

    def accumulator(self) -> Iterator[Check]:
        yield self.gtest("strew_operator_tests", "Accumulator.*", 150, *self.emulation)
        yield self.benchmark(
            "a deposit",
            "^deposit/16_" if self.rehearses else "^deposit/",
            judge_benchmarks(["Accumulator", *CELL_DESIGNS], ["atomic_add", "ScatterView"]),
            *self.emulation,
        )

    def against_cpu(self, app: str, order: str) -> Check:
        name = f"{app} has a CPU's bits, {order} order"
        check = Check(name, [], judge_exit_code, 40, self.build.lacks(f"strew-{app}"))
        results = self.build.bundled_cpu_results
        if results.is_dir():
            if app == "md" and not (results / "md.h5").exists():
                check.lacks = check.lacks or "the bundle has no CPU results of strew-md"
        else:
            results = Path()
            if self.cpu:
                check.lacks = check.lacks or self.cpu.lacks(f"strew-{app}")
                check.commands += cpu_results.recipe(self.cpu, results)
            elif not check.lacks:
                check.lacks = "there was no CPU build to compare with; see --cpu-build"
        if app == "md":
            check.commands.append(cpu_results.dynamics(self.build, "--expect", results))
        else:
            check.commands += cpu_results.comparison(self.build, results, order)
        return check

    def applications(self) -> Iterator[Check]:
        yield from (self.against_cpu("pic", order) for order in cpu_results.ORDERS)
        yield self.against_cpu("md", "exact")
        for name in APPLICATIONS:
            check = self.gtest("strew_application_tests", f"*{name}*", 90)
            check.lacks = self.build.lacks(f"strew-{name}", "strew_application_tests")
            yield check

    def rest(self) -> Iterator[Check]:
        yield self.gtest("strew_operator_tests", "Huge.*", 150)
        for suite in self.suites("strew_command_tests"):
            yield self.gtest("strew_command_tests", f"{suite}.*", 90)


# In running order, the most informative first.
PARTS: dict[str, Callable[[Proof], Iterator[Check]]] = {
    "golden": Proof.golden,
    "tests": Proof.tests,
    "sanitizer": Proof.sanitizer,
    "race": Proof.race,
    "accumulator": Proof.accumulator,
    "applications": Proof.applications,
    "rest": Proof.rest,
}
