#!/usr/bin/env python3
"""Say how far the heuristics are from the best that `strew tune` finds, on sweep.py's random jobs.

For each job it prints the tuned time over the heuristic's, and the settings that gained. After you
move a threshold, check it with another seed.
"""

from __future__ import annotations

import re
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import sweep
from decks import Step, write_deck
from harness import JobFailed, make_parser, take_seed_flags
from tables import table
from timing import wait_for_idle_threads


def tune(strew: str, step: Step) -> tuple[float, list[str]]:
    """The heuristic's speed beside the tuned best, and the records that differ from it."""
    with tempfile.TemporaryDirectory() as folder:
        deck = write_deck(Path(folder), [{"name": "job", **step}])
        wait_for_idle_threads()
        command = [*shlex.split(strew), "tune", str(deck), "--output", f"{folder}/records"]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise JobFailed(f"strew ended with {done.returncode}: {done.stdout}{done.stderr}")
    slowdown = float(re.findall(r"the heuristic takes (\S+) times", done.stdout)[0])
    return 1 / slowdown, re.findall(r"^  (.* : .*)$", done.stdout, re.MULTILINE)


def main() -> None:
    jobs = sweep.jobs(*take_seed_flags(__doc__, 24))
    parser = make_parser(__doc__, "strew")
    parser.add_argument("--order", default="fixed", choices=("fixed", "exact"))
    args = parser.parse_args()
    speeds = []

    def rows() -> Iterator[list[str | float]]:
        for name, make in jobs.items():
            speed, records = tune(args.strew, make() | {"order": args.order})
            speeds.append(speed)
            yield [name, "; ".join(records), speed]

    table("job | what gained | speed", rows(), texts=2)
    print(f"\nmean {statistics.geometric_mean(speeds):.2f}, worst {min(speeds):.2f}")


if __name__ == "__main__":
    main()
