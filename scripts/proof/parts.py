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
from .build import APPLICATIONS, NO_PACKAGE, ROOT, Build
from .checks import (
    BENCHMARK_FILE,
    Check,
    Judge,
    judge_benchmarks,
    judge_deck,
    judge_exit_code,
    judge_python_tests,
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
# One of each kind of index and layout. All of scaling.py's jobs would outlast a part.
SCALED_JOBS = (
    "banded-tets-sum-2|bricks-gather-3-columns|bricks-sum-3-columns|cloud-sum-1|cloud-sum-1-mixed"
    "|atoms-sum-3|tallies-2000"
)


def decks_in(folder: str) -> list[Path]:
    decks = sorted((ROOT / folder).glob("*.toml"))
    if not decks:
        raise FileNotFoundError(f"{ROOT / folder} has no decks")
    return decks


def script(name: str) -> str:
    return str(ROOT / "benchmarks" / name)


def report(name: str, command: list[str], limit: int, lacks: str = "") -> Check:
    """A script that checks its own results, and whose output goes into the summary."""
    return Check(name, [command], judge_exit_code, limit, lacks, quotes_output=True)


def benchmark(build: Build, name: str, pattern: str, judge: Judge, *launcher: str) -> Check:
    flags = [f"--benchmark_filter={pattern}", f"--benchmark_out={BENCHMARK_FILE}"]
    command = [*build.command("strew_benchmarks", *launcher), *flags]
    return Check(name, [command], judge, 100, build.lacks("strew_benchmarks"))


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

    @property
    def rehearsal_flag(self) -> list[str]:
        return ["--rehearse"] if self.rehearses else []

    @property
    def strew(self) -> str:
        """The command, as the benchmarks take it."""
        return shlex.join(self.build.command("strew", *self.emulation))

    def deck(self, deck: Path, *launcher: str) -> Check:
        command = [*self.build.command("strew", *launcher), "run", str(deck)]
        return Check(str(deck.relative_to(ROOT)), [command], judge_deck, 40)

    def gtest(self, program: str, pattern: str, limit: int, *launcher: str) -> Check:
        # Under mpirun the output is a terminal, and colours would hide the counts of tests.
        flags = [f"--gtest_filter={pattern}", "--gtest_color=no"]
        return Check(pattern, [self.build.command(program, *launcher) + flags], judge_tests, limit)

    def suites(self, program: str) -> list[str]:
        """Lists the test suites. Each gets its own process, as a device fault breaks the rest."""
        command = [*self.build.command(program), "--gtest_list_tests"]
        listing = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
        return re.findall(r"^([\w/]+)\.(?:$| +#)", listing.stdout, re.MULTILINE)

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
        command = [sys.executable, script("gpu.py"), self.strew, *self.rehearsal_flag]
        yield report("against PyTorch", command, 190)
        yield benchmark(
            self.build,
            "against Kokkos' atomics",
            "^rivals/.*x3_.*banded" if self.rehearses else "^rivals/",
            judge_benchmarks(["fixed", "any", "planned"], ["atomic_add", "ScatterView", "spmv"]),
        )

    def accumulator(self) -> Iterator[Check]:
        yield self.gtest("strew_operator_tests", "Accumulator.*", 150, *self.emulation)
        yield benchmark(
            self.build,
            "a deposit",
            "^deposit/16_" if self.rehearses else "^deposit/",
            judge_benchmarks(["Accumulator", *CELL_DESIGNS], ["atomic_add", "ScatterView"]),
            *self.emulation,
        )

    def against_cpu(self, app: str, order: str, *launcher: str) -> Check:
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
            check.commands.append(cpu_results.dynamics(self.build, "--expect", results, *launcher))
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

    def training(self) -> Iterator[Check]:
        command = [*self.build.python(), script("gpu_models.py"), *self.rehearsal_flag]
        yield report("training steps", command, 200, "" if self.build.module() else NO_PACKAGE)

    def python(self) -> Iterator[Check]:
        lacks = "" if self.build.module() else NO_PACKAGE
        python = self.build.python(ROOT / "tests/conformance", ROOT / "tests/python")
        tests = {
            "PyTorch's samples": "routing_test.Routing.test_pytorchs_samples"
            + ("" if self.rehearses else "_on_cuda_tensors"),
            "random cases": "conformance_test.Conformance.test_"
            + ("tensors" if self.rehearses else "cuda_tensors_on_either_kind_of_stream"),
        }
        lacks = lacks or ("" if self.has_cuda or self.rehearses else "it is for CUDA")
        for name, test in tests.items():
            yield Check(name, [[*python, "-m", "unittest", test]], judge_python_tests, 200, lacks)

    def ranks(self) -> Iterator[Check]:
        """Two ranks, which share the card if there is only one."""
        launcher = (*self.emulation, "mpirun", "-n", "2")
        tests = self.gtest("strew_distributed_tests", "*", 200, *launcher)
        dynamics = self.against_cpu("md", "exact", *launcher)
        for check, name in ((tests, "the distributed tests"), (dynamics, "md has a CPU's bits")):
            check.name = f"{name}, on two ranks"
            if not self.build.program("strew_distributed_tests").exists():
                check.lacks = "it needs a build with STREW_MPI, in its own folder"
            elif not shutil.which("mpirun"):
                check.lacks = "mpirun is not on the PATH"
            yield check

    def tuning(self) -> Iterator[Check]:
        for order, jobs, limit in (("fixed", 20, 200), ("exact", 8, 80)):
            flags = ["--order", order, "--jobs", str(1 if self.rehearses else jobs)]
            command = [sys.executable, script("tuning.py"), self.strew, *flags]
            yield report(f"the heuristics, {order} order", command, limit)

    def scaling(self) -> Iterator[Check]:
        """The node's processor, on all of its cores."""
        cpu = self.cpu or Build(self.build.bundled_cpu_build)
        lacks = "there is no CPU build; see --cpu-build"
        if cpu.program("strew").exists():
            info = subprocess.run([*cpu.command("strew"), "info"], capture_output=True, text=True)
            lacks = f"the CPU build does not start: {info.stderr.strip()}" * (info.returncode != 0)
        jobs = SCALED_JOBS.partition("|")[0] if self.rehearses else SCALED_JOBS
        command = [sys.executable, script("scaling.py"), shlex.join(cpu.command("strew"))]
        yield report("beside the loops", [*command, "--only", jobs], 185, lacks)
        deposits = benchmark(
            cpu,
            "a deposit on the processor",
            "^deposit/16_" if self.rehearses else "^deposit/",
            judge_benchmarks(["Accumulator", "resolution"], ["ScatterView", "atomic_add"]),
        )
        deposits.lacks = lacks or deposits.lacks
        yield deposits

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
    "training": Proof.training,
    "python": Proof.python,
    "ranks": Proof.ranks,
    "tuning": Proof.tuning,
    "scaling": Proof.scaling,
    "rest": Proof.rest,
}
