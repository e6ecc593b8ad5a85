#!/usr/bin/env python3
"""Time the jobs of simulation.py on 1, 2, 4, ... threads, up to all that the machine has.

For each job it prints the milliseconds of the best hand-written loop, of one call and of a planned
call. It ends with their geometric means, and fails if a result's bits change with the threads.
"""

from __future__ import annotations

import hashlib
import os
from statistics import geometric_mean

from harness import MODES, JobFailed, fastest, make_parser, run_variants, selected, time_rivals
from simulation import JOBS, Job, loops, operands, step_for

RIVALS = {"fixed": "loop", "planned": "planned loop"}  # the rival of each mode
CONTENDERS = ("loop", "fixed", "planned loop", "planned")
Times = dict[str, list[float]]  # of each contender, for each number of threads


def measure(strew: str, job: Job, thread_counts: list[int]) -> Times:
    table, index, values = operands(job)
    step = step_for(job, table, index, values)
    times: Times = {name: [] for name in CONTENDERS}
    digests = set()
    for threads in thread_counts:
        rivals = time_rivals(loops(job, table, index, values, threads), step["repeat"])
        with run_variants(strew, step, {mode: MODES[mode] for mode in RIVALS}, threads) as run:
            for mode, rival in RIVALS.items():
                times[rival].append(rivals[fastest(rivals, mode)])
                times[mode].append(run.seconds(mode))
                digests.add(hashlib.sha1(run.read(mode).data).digest())
    if len(digests) > 1:
        raise JobFailed("the bits changed with the number of threads, or with the plan")
    return times


def print_row(title: str, name: str, figures: list[float]) -> None:
    print(f"{title:26}{name:13}" + "".join(f"{figure:9.2f}" for figure in figures), flush=True)


def print_summary(jobs: list[Times]) -> None:
    columns = range(len(jobs[0]["loop"]))
    for name in CONTENDERS:
        gains = [geometric_mean(job[name][0] / job[name][c] for job in jobs) for c in columns]
        print_row("over the fewest threads", name, gains)
    for mode, rival in RIVALS.items():
        ratios = [[job[rival][c] / job[mode][c] for job in jobs] for c in columns]
        print_row("over the loop, mean", mode, [geometric_mean(each) for each in ratios])
        print_row("over the loop, worst", mode, [min(each) for each in ratios])


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    doublings = sorted({min(1 << bits, cores) for bits in range(cores.bit_length() + 1)})
    parser = make_parser(__doc__, "strew", "--only")
    parser.add_argument("--threads", type=int, nargs="+", default=doublings)
    args = parser.parse_args()
    names = selected(JOBS, args.only)

    print(f"{'threads':39}" + "".join(f"{threads:9}" for threads in args.threads))
    jobs = []
    for name in names:
        jobs.append(measure(args.strew, JOBS[name](), args.threads))
        for contender, times in jobs[-1].items():
            print_row(name, contender, [seconds * 1e3 for seconds in times])
    print_summary(jobs)


if __name__ == "__main__":
    main()
