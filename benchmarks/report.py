#!/usr/bin/env python3
"""Measure, and rewrite the figures in the manual and the README, and their chart.

Each section replaces the text between <!-- NAME --> and <!-- end -->. Run it on an otherwise idle
machine, with PyTorch, NumPy, h5py, tomli-w and Matplotlib.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, harmonic_mean
from typing import Any, TypeVar

import chart
import floor
import numpy as np
import other_operators
import other_shapes
import pitfalls
import race
import simulation
import sweep
import torch
from decks import write_deck

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "docs/performance.md", ROOT / "docs/plans.md", ROOT / "README.md")
MOST_STOLEN, MOST_TRIES = 0.05, 3
Result = TypeVar("Result")


def table(header: str, rows: Iterable[Iterable[Any]], texts: int = 1) -> str:
    """The first `texts` columns are aligned to the left."""
    columns = header.count("|") + 1
    lines = [f"| {header} |", "|" + "---|" * texts + "--:|" * (columns - texts)]
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def summarised(header: str, rows: Iterable[list[Any]], speedups: slice, texts: int = 1) -> str:
    """A table that ends with the geometric mean and the worst of the columns `speedups`."""
    body = []
    for row in rows:
        print(f"measured {row[0]}", flush=True)
        body.append(row)
    columns = [[cell for cell in column if cell != ""] for column in list(zip(*body))[speedups]]
    for label, summary in (("geometric mean", geometric_mean), ("worst", min)):
        body.append([f"**{label}**"] + [""] * header.count("|"))
        body[-1][speedups] = [f"**{summary(column):.2f}**" for column in columns]
    return table(header, body, texts)


def publish(name: str, *blocks: str) -> None:
    body = "\n\n".join(b if b.startswith("|") else textwrap.fill(b, 100) for b in blocks)
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    pages = [page for page in PAGES if marked.search(page.read_text())]
    if not pages:
        sys.exit(f"no page has <!-- {name} -->")
    for page in pages:
        page.write_text(marked.sub(lambda m: f"{m[1]}{body}\n{m[2]}", page.read_text()))


def processor_ticks() -> np.ndarray:
    """The total CPU ticks so far, and those of them that a hypervisor stole."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
    return np.array([sum(ticks), ticks[-1]])


def undisturbed(measure: Callable[..., Result], *arguments: Any) -> Result:
    """Repeats a measurement if steal time was high. It picks by steal time, never by result."""
    tries = []
    for _ in range(MOST_TRIES):
        before = processor_ticks()
        result = measure(*arguments)
        passed, stolen = processor_ticks() - before
        tries.append((stolen / max(passed, 1), result))
        if tries[-1][0] <= MOST_STOLEN:
            break
        print(f"the host took {tries[-1][0]:.0%} of the time", flush=True)
    return min(tries, key=lambda attempt: attempt[0])[1]


@dataclass
class Report:
    programs: Path
    threads: int
    traces: list[Path]

    @property
    def strew(self) -> str:
        return str(self.programs / "strew")

    def output_of(self, *command: str | Path) -> str:
        environment = {**os.environ, "OMP_NUM_THREADS": str(self.threads)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{command[0]} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def machine(self) -> None:
        info = dict(line.split(": ", 1) for line in self.output_of(self.strew, "info").splitlines())
        model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        publish(
            "machine",
            f"The machine has {os.cpu_count()} cores ({model[0] if model else 'unnamed'}; "
            f"{torch.backends.cpu.get_cpu_capability()}, {info['cache per thread']} of L2 cache "
            f"each), and both sides get {self.threads} threads. strew is the `{info['backend']}` "
            f"preset ({info['compiler']}, Kokkos {info['kokkos']}); the peers are PyTorch "
            f"{torch.__version__} and NumPy {np.__version__}.",
        )

    def raced(self, section: str, jobs: race.Jobs) -> dict[str, float]:
        bandwidth = undisturbed(floor.bandwidth)
        found: dict[str, dict[str, float]] = {}

        def row(name: str) -> list[Any]:
            step = jobs[name]()
            peer, time, found[name] = undisturbed(race.race, self.strew, step, self.threads, 5)
            share = floor.least_bytes(step) / bandwidth / (time / found[name]["fixed"])
            return [name, f"`{peer}`", time * 1e3, *found[name].values(), f"{share:.0%}"]

        header = "job | fastest peer | its ms | fixed order | any order | planned | of the floor"
        rows = summarised(header, map(row, jobs), slice(3, 6), texts=2)
        publish(section, rows, f"Memory moved {bandwidth / 1e9:.1f} GB/s.")
        return {name: speedups["fixed"] for name, speedups in found.items()}

    def large(self) -> None:
        fixed = self.raced("large", race.JOBS)
        chart.draw(fixed, self.threads, ROOT / "docs/speed.png")
        publish(
            "headline",
            f"On {self.threads} CPU cores and in fixed order, strew is "
            f"**{geometric_mean(fixed.values()):.1f} times** as fast as the fastest PyTorch or "
            f"NumPy call, in the geometric mean of {len(fixed)} large gather, scatter, backward "
            f"and fused jobs. The range is {min(fixed.values()):.2f} to "
            f"{max(fixed.values()):.1f}.",
        )

    def simulation(self) -> None:
        modes = ["fixed", "planned", "crowded"]
        once: list[float] = []
        planned: list[float] = []

        def row(name: str) -> list[Any]:
            job = simulation.JOBS[name]()
            loop, time, found = undisturbed(simulation.race, self.strew, job, modes, self.threads)
            once.append(found["fixed"])
            planned.append(found["planned"])
            return [name, loop, time * 1e3, *(found.get(mode, "") for mode in modes)]

        header = "job | best loop | its ms | one call | planned | crowded"
        publish("simulation", summarised(header, map(row, simulation.JOBS), slice(3, 6), texts=2))
        publish(
            "loop headline",
            f"On {len(once)} mesh and particle jobs, strew with a plan is "
            f"**{geometric_mean(planned):.1f} times** as fast as the best hand-written OpenMP loop "
            f"({min(planned):.2f} to {max(planned):.1f}). A single call, which unlike the loop "
            f"checks its indices, reaches **{geometric_mean(once):.2f}** of the loop's speed "
            f"({min(once):.2f} to {max(once):.1f}).",
        )

    def exact(self) -> None:
        modes = ["fixed", "exact"]

        def sums() -> Iterator[list[Any]]:
            for name, make in simulation.JOBS.items():
                if (job := make()).op == "sum":
                    found = undisturbed(simulation.race, self.strew, job, modes, self.threads)
                    yield [name, found.seconds * 1e3, *(found.speedups[mode] for mode in modes)]

        def deposit(name: str, us: Any) -> list[Any]:
            ours = (us["ScatterView"] / us[mode] for mode in ("Accumulator", "resolution"))
            return [name, us["ScatterView"] / 1e3, *ours, us["atomic_add"] / us["Accumulator"]]

        publish("exact", summarised("job | the loop's ms | fixed | exact", sums(), slice(2, 4)))
        header = "job | `ScatterView`, ms | exact | with a resolution | exact, over `atomic_add`"
        runs = self.suite_runs("^deposit/")
        names = (re.sub(r"^(\d+)_", r"\1^3_", run["name"].split("/")[1]) for run in runs)
        rows = [deposit(name.replace("_", " "), run) for name, run in zip(names, runs, strict=True)]
        publish("deposit", summarised(header, rows, slice(2, 5)))

    def sweep(self) -> None:
        jobs = sweep.jobs()
        found = {
            name: undisturbed(race.race, self.strew, jobs[name](), self.threads, 5).speedups
            for name in jobs
        }

        def row(mode: str) -> list[Any]:
            speedups = {name: found[name][mode] for name in found}
            worst = min(speedups, key=speedups.__getitem__)
            losses = sum(speedup < 0.9 for speedup in speedups.values())
            return [mode, worst, speedups[worst], geometric_mean(speedups.values()), losses]

        header = (
            f"mode | the worst of {len(jobs)} jobs | its speed-up | geometric mean | jobs below 0.9"
        )
        publish("sweep", table(header, map(row, race.MODES), texts=2))

    def shapes(self) -> None:
        self.raced("shapes", other_shapes.JOBS)

    def operators(self) -> None:
        def row(name: str) -> list[Any]:
            _, time, found = undisturbed(other_operators.compare, self.strew, name, self.threads)
            return [name, time * 1e3, *found.values()]

        header = "job | PyTorch's ms | fixed order | planned"
        publish("operators", table(header, map(row, other_operators.JOBS)))

    def suite_runs(self, pattern: str) -> list[Any]:
        flags = ("--benchmark_format=json", f"--benchmark_filter={pattern}")
        output = self.output_of(self.programs / "strew_benchmarks", *flags)
        runs: list[Any] = json.loads(output)["benchmarks"]
        if failed := [run["name"] for run in runs if run.get("error_occurred")]:
            sys.exit(f"wrong results in {', '.join(failed)}")
        return runs

    def suite(self) -> None:
        runs = self.suite_runs("-^deposit/")

        def named(*kinds: str) -> list[tuple[str, Any]]:
            parts = [(run["name"].split("/"), run) for run in runs]
            return [(name[1].replace("_", " "), run) for name, run in parts if name[0] in kinds]

        def rivals(name: str, us: Any) -> list[Any]:
            once = min(us["atomic_add"], us["ScatterView"])
            times = [us[rival] / 1e3 for rival in ("atomic_add", "ScatterView", "spmv")]
            best = min(once, us["spmv"])
            return [name, *times, once / us["fixed"], once / us["any"], best / us["planned"]]

        def growth(name: str, us: Any) -> list[Any]:
            each = [us[size] * 1e3 / us[f"{size}_count"] for size in ("small", "large")]
            factor = us["name"].split("/")[0]
            return [name, factor, *each, us["large_workspace"] / us["large_count"]]

        header = "job | `atomic_add` ms | `ScatterView` ms | `spmv` ms | fixed | any | planned"
        publish("rivals", table(header, (rivals(*run) for run in named("rivals"))))

        def plans(name: str, us: Any) -> list[Any]:
            times = [us[call] / 1e3 for call in ("making", "one_call", "planned")]
            saved = us["one_call"] - us["planned"]
            uses = math.ceil(us["making"] / saved) if saved > 0 else "never"
            return [name, *times, uses, us["bytes_per_index"]]

        header = "job | making, ms | one call, ms | planned, ms | uses to pay | bytes per index"
        publish("plans", table(header, (plans(*run) for run in named("plans"))))
        calls = ("gather", "gather_loop", "sum", "sum_planned", "sum_loop")
        rows = ([name, *(us[call] for call in calls)] for name, us in named("small"))
        publish("small", table("job | gather | its loop | sum | planned sum | its loop", rows))
        header = "job | grown | ns per index | grown, ns per index | workspace, bytes per index"
        rows = (growth(*run) for run in named("tenfold", "thousandfold"))
        publish("growth", table(header, rows, texts=2))

        patterns = [
            [name.removesuffix(" uniform"), us["sorted"] / us["random"], us["equal"] / us["random"]]
            for name, us in named("patterns")
        ]
        times = [pitfalls.milliseconds(self.strew, job(), self.threads) for job in pitfalls.JOBS]
        equal, rising = (special / random for special, random in times)
        patterns.append(["backward of `x[:, i]`, with `x` of (3, 40000)", "", equal])
        patterns.append(["4 million float16 into 1024", rising, ""])
        publish("patterns", table("job | sorted | all equal", patterns))

    def tuning(self) -> None:
        ratios = {}
        for name, make in {**race.JOBS, **other_shapes.JOBS}.items():
            with tempfile.TemporaryDirectory() as folder:
                deck = write_deck(Path(folder), [{"name": "job", **make()}])
                log = self.output_of(self.strew, "tune", deck, "--output", Path(folder) / "records")
            print(name, log, flush=True)
            ratios[name] = float(re.findall(r"the heuristic takes (\S+) times", log)[0])
        worst = sorted(ratios, key=ratios.__getitem__, reverse=True)[:3]
        publish(
            "tuning",
            f"On the {len(ratios)} large jobs and other shapes, in fixed order, the heuristic "
            f"takes **{geometric_mean(ratios.values()):.2f} times** as long as the best that "
            "`strew tune` finds, in the geometric mean. It is farthest off on "
            f"{', '.join(f'{name} ({ratios[name]:.2f})' for name in worst)}.",
        )

    def spatter(self) -> None:
        def rows(path: Path) -> Iterable[list[Any]]:
            log = self.output_of(self.strew, "spatter", path)
            entries = [line.split() for line in log.splitlines()[2:]]
            for kernel in sorted({entry[1] for entry in entries}):
                own = [entry for entry in entries if entry[1] == kernel]
                means = [harmonic_mean(float(entry[at]) for entry in own) for at in (5, 6)]
                yield [path.stem, kernel, len(own), sum("capped" in entry for entry in own), *means]

        if not self.traces:
            return print("spatter: left as it is, because --traces names none")
        header = "trace | kernel | patterns | capped | strew GB/s | loop GB/s"
        publish("spatter", table(header, (row for path in self.traces for row in rows(path)), 2))


SECTIONS = (
    "machine",
    "simulation",
    "exact",
    "large",
    "shapes",
    "sweep",
    "operators",
    "suite",
    "tuning",
    "spatter",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--traces", nargs="+", type=Path, default=[], help="Spatter's JSON files")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    setup = [str(ROOT / "scripts/setup"), "openmp", "-DSTREW_BUILD_BENCHMARKS=ON"]
    setup.append("-DSTREW_BENCHMARK_OPTIONS=")  # CI leaves the rivals unoptimised
    if code := subprocess.run(setup).returncode:
        return code
    report = Report(ROOT / "build/openmp/bin", args.threads, args.traces)
    for section in args.only:
        getattr(report, section)()
    return 0


if __name__ == "__main__":
    sys.exit(main())
