#!/usr/bin/env python3
"""Time the jobs of simulation.py on 1, 2, 4, ... threads, up to all that the machine has.

For each job it prints the milliseconds of the best hand-written loop, of one call and of a planned
call. It ends with their geometric means, and fails if a result's bits change with the threads.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from decks import run_deck, write_deck
from simulation import JOBS, KEYS, Job, loops, operands, step_for, time_best_loops

MODES = ("fixed", "planned")
CONTENDERS = ("loop", "fixed", "planned loop", "planned")
Times = dict[str, list[float]]  # of each contender, for each number of threads


def measure(strew: str, job: Job, thread_counts: list[int]) -> Times:
    table, index, values = operands(job)
    step = step_for(job, table, index, values)
    times: Times = {name: [] for name in CONTENDERS}
    digests = set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        deck = write_deck(folder, [{"name": mode, **step, **KEYS[mode]} for mode in MODES])
        for threads in thread_counts:
            calls = loops(job, table, index, values, folder, threads)
            rivals = time_best_loops(calls, step["repeat"])
            times["planned loop"].append(min(rivals.values()))
            rivals.pop("transposed", None)
            times["loop"].append(min(rivals.values()))
            run = run_deck(strew, deck, threads)
            if run.code != 0:
                sys.exit(f"strew ended with {run.code}: {run.stderr}")
            for mode in MODES:
                times[mode].append(run.steps[mode]["seconds"])
                digests.add(hashlib.sha1(run.read(mode).data).digest())
    if len(digests) > 1:
        sys.exit("the bits changed with the number of threads, or with the plan")
    return times


def print_row(title: str, name: str, figures: list[float]) -> None:
    print(f"{title:26}{name:13}" + "".join(f"{figure:9.2f}" for figure in figures), flush=True)


def print_summary(jobs: list[Times]) -> None:
    columns = range(len(jobs[0]["loop"]))
    for name in CONTENDERS:
        gains = [geometric_mean(job[name][0] / job[name][c] for job in jobs) for c in columns]
        print_row("over the fewest threads", name, gains)
    for mode, rival in zip(MODES, ("loop", "planned loop")):
        ratios = [[job[rival][c] / job[mode][c] for job in jobs] for c in columns]
        print_row("over the loop, mean", mode, [geometric_mean(each) for each in ratios])
        print_row("over the loop, worst", mode, [min(each) for each in ratios])


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    doublings = sorted({min(1 << bits, cores) for bits in range(cores.bit_length() + 1)})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strew", help="the command, for example build/openmp/bin/strew")
    parser.add_argument("--only", default=".*", help="jobs to run, a regular expression")
    parser.add_argument("--threads", type=int, nargs="+", default=doublings)
    args = parser.parse_args()
    names = [name for name in JOBS if re.fullmatch(args.only, name)]
    if not names:
        parser.error(f"no job matches {args.only}")

    print(f"{'threads':39}" + "".join(f"{threads:9}" for threads in args.threads))
    jobs = []
    for name in names:
        jobs.append(measure(args.strew, JOBS[name](), args.threads))
        for contender, times in jobs[-1].items():
            print_row(name, contender, [seconds * 1e3 for seconds in times])
    print_summary(jobs)


if __name__ == "__main__":
    main()
