"""Races a step of strew against its rivals, for each job that the command line selects."""

from __future__ import annotations

import argparse
import math
import re
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from decks import Run, Step, run_deck, write_deck
from tables import table
from timing import Calls, median_seconds, trial_seconds, wait_for_idle_threads

# The keys that each mode adds to a step.
MODES: dict[str, Step] = {
    "fixed": {},
    "any": {"order": "any"},
    "exact": {"order": "exact"},
    "planned": {"plan": True},
}
# Rivals whose structure is built ahead of time. They compete only against a plan.
PREBUILT = ("csr", "transposed")


class JobFailed(SystemExit):
    """strew failed, or gave a wrong result. Unless it is caught, the script exits with its text."""


class Result(NamedTuple):
    rival: str  # the fastest that is not prebuilt
    seconds: float  # that rival's
    speedups: dict[str, float]  # by mode


def checked(run: Run) -> Run:
    if run.code != 0:
        raise JobFailed(f"strew ended with {run.code}: {run.stderr.strip()}")
    return run


@contextmanager
def run_variants(strew: str, step: Step, variants: dict[str, Step], threads: int) -> Iterator[Run]:
    """Runs the step with each variant's keys. Its results can be read inside the `with`."""
    steps = [{"name": name, **step, **keys} for name, keys in variants.items()]
    with tempfile.TemporaryDirectory() as folder:
        deck = write_deck(Path(folder), steps)
        wait_for_idle_threads()
        yield checked(run_deck(strew, deck, threads))


def fastest(times: dict[str, float], mode: str = "fixed") -> str:
    """The fastest of the rivals that compete against strew in this mode."""
    allowed = (name for name in times if mode == "planned" or name not in PREBUILT)
    return min(allowed, key=times.__getitem__)


def time_rivals(rivals: Calls, repeat: int) -> dict[str, float]:
    """Each rival's median time. Those over 1.5 times the best in a quick trial are left out."""
    trial = trial_seconds(rivals)
    close = 1.5 * trial[fastest(trial)]
    return {name: median_seconds(rivals[name], repeat) for name in rivals if trial[name] <= close}


@contextmanager
def race_step(
    strew: str, step: Step, modes: Iterable[str], threads: int, rivals: Calls
) -> Iterator[tuple[Run, Result]]:
    """The rivals are timed before and after strew, which cancels a drift in the machine's speed."""
    repeat = step["repeat"]
    before = time_rivals(rivals, repeat)
    with run_variants(strew, step, {mode: MODES[mode] for mode in modes}, threads) as run:
        times = {name: (before[name] + median_seconds(rivals[name], repeat)) / 2 for name in before}
        speedups = {mode: times[fastest(times, mode)] / run.seconds(mode) for mode in run.steps}
        yield run, Result(fastest(times), times[fastest(times)], speedups)


def make_parser(description: str | None, *shared: str) -> argparse.ArgumentParser:
    """A parser with the common arguments listed in `shared`: `strew`, `--only` or `--need`."""
    parser = argparse.ArgumentParser(description=description)
    if "strew" in shared:
        parser.add_argument("strew", help="the command, for example build/openmp/bin/strew")
    if "--only" in shared:
        parser.add_argument("--only", default=".*", help="jobs to run, a regular expression")
    if "--need" in shared:
        parser.add_argument(
            "--need",
            nargs=3,
            action="append",
            default=[],
            metavar=("MODE", "MEAN", "WORST"),
            help="fail unless this mode reaches this geometric mean and this worst speed-up",
        )
    return parser


def take_seed_flags(description: str | None, jobs: int) -> tuple[int, int]:
    """The seed and the number of random jobs. Other flags stay in `sys.argv`, for the race."""
    parser = make_parser(description)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=jobs)
    args, sys.argv[1:] = parser.parse_known_args()
    return args.seed, args.jobs


def selected(jobs: Iterable[str], only: str) -> list[str]:
    return [name for name in jobs if re.fullmatch(only, name)] or sys.exit(f"no job matches {only}")


def race_jobs(
    jobs: Iterable[str],
    modes: list[str],
    measure: Callable[[str], Result],
    args: argparse.Namespace,
) -> int:
    """Prints a row for each job of `--only`. Returns 1 if a job failed or a `--need` is missed."""
    names = selected(jobs, args.only)
    if unknown := [mode for mode, *_ in args.need if mode not in modes]:
        sys.exit(f"--need names {unknown[0]}, but the modes are {', '.join(modes)}")
    rows = []

    def cells(name: str) -> list[Any]:
        try:
            rival, seconds, row = measure(name)
        except JobFailed as fault:
            return [name, fault]
        rows.append(row)
        return [name, rival, seconds * 1e3, *(row.get(mode, "") for mode in modes)]

    table(f"job | fastest rival | its ms | {' | '.join(modes)}", map(cells, names), texts=2)
    columns = {mode: [row[mode] for row in rows if mode in row] or [math.nan] for mode in modes}
    mean = {mode: statistics.geometric_mean(column) for mode, column in columns.items()}
    worst = {mode: min(column) for mode, column in columns.items()}
    print(
        f"\n{len(names) - len(rows)} jobs failed;",
        "; ".join(f"{m}: mean {mean[m]:.2f}, worst {worst[m]:.2f}" for m in modes),
    )
    met = all(mean[m] >= float(a) and worst[m] >= float(b) for m, a, b in args.need)
    return int(len(rows) < len(names) or not met)
