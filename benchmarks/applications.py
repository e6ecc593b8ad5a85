#!/usr/bin/env python3
"""Run four of the applications beside the same computations in PyTorch and NumPy.

It compares their results, and prints their times.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import application_peers as peers
import application_pictures as pictures
import h5py
import numpy as np
from application_peers import Datasets, Steps
from tables import table
from timing import seconds, wait_for_idle_threads

ROOT = Path(__file__).resolve().parent.parent
TURNS = 5

# The steps of the golden files, which tests/apps/apps_test.cpp repeats.
GOLDEN = {"embed": 3, "gcn": 3, "fem": 0, "pic": 200}


@dataclass
class Job:
    app: str
    title: str
    steps: int  # 0 leaves the program's default
    flags: tuple[str, ...] = ()

    def run(self, programs: Path, may_fail_checks: bool = False) -> tuple[Datasets, float]:
        """The output's datasets, plus the flags' inputs under input/, and the ms per step."""
        data: Datasets = {}

        def keep(name: str, item: object) -> None:
            if isinstance(item, h5py.Dataset):
                data[name] = item[()]

        with tempfile.TemporaryDirectory() as folder:
            command = [f"{programs}/strew-{self.app}", *self.flags, "--output", f"{folder}/out.h5"]
            command += ["--steps", str(self.steps)] if self.steps else []
            wait_for_idle_threads()
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
            if done.returncode not in ((0, 1) if may_fail_checks else (0,)):
                sys.exit(f"{done.stdout}{' '.join(command)} failed")
            with h5py.File(f"{folder}/out.h5") as file:
                file.visititems(keep)
        for flag, place in zip(self.flags, self.flags[1:]):
            if ":/" in place:
                path, dataset = place.rsplit(":", 1)
                with h5py.File(path) as file:
                    data[f"input/{flag[2:]}"] = file[dataset][()]
        return data, float(re.findall(r"one \w+ +([\d.]+) ms", done.stdout)[0])

    def peers(self, data: Datasets) -> dict[str, Callable[[], Steps]]:
        def both(no: str, yes: str, peer: Callable[..., Steps], *inputs: object) -> Datasets:
            return {no: lambda: peer(*inputs, False), yes: lambda: peer(*inputs, True)}

        if self.app == "embed":
            tokens = data["input/tokens"]
            return both("autograd", "PyTorch by hand", peers.embed, tokens, self.steps)
        if self.app == "gcn":
            graph = (data[f"input/{name}"] for name in ("edges", "features", "labels"))
            return both("`index_add`", "sparse matrix", peers.gcn, *graph, self.steps)
        if self.app == "fem":
            return both("NumPy", "PyTorch", peers.fem, data["points"], data["cells"])
        return both("NumPy", "PyTorch", peers.pic, len(data["positions"]), self.steps)


def finish(steps: Steps) -> tuple[Datasets, float]:
    """The last results, and the ms per step."""
    next(steps)  # the set-up, which is not timed
    last: deque[tuple[int, Datasets]] = deque(maxlen=1)
    time = seconds(lambda: last.extend(enumerate(steps, 1)))
    count, results = last[0]
    return results, time * 1e3 / count


def table_row(job: Job, programs: Path) -> list[str | float]:
    ours: list[float] = []
    theirs: dict[str, list[float]] = {}
    differences = []
    for _ in range(TURNS):
        data, ms = job.run(programs)
        ours.append(ms)
        for name, peer in job.peers(data).items():
            results, ms = finish(peer())
            theirs.setdefault(name, []).append(ms)
            differences += [np.abs(data[n] - a).max() / np.abs(a).max() for n, a in results.items()]
    worst = np.max(differences)
    if not worst < 1e-3:
        sys.exit(f"strew-{job.app} on {job.title} differs from a peer by {worst:.1e}")
    own = statistics.median(ours)
    times = {name: statistics.median(turns) for name, turns in theirs.items()}
    listed = "; ".join(f"{name} {ms:.2f}" for name, ms in times.items())
    speedup = min(times.values()) / own
    return [f"`strew-{job.app}`", job.title, listed, own, speedup, f"{worst:.0e}"]


def write_golden(programs: Path) -> None:
    for app, steps in GOLDEN.items():
        job = Job(app, "", steps)
        inputs, _ = job.run(programs, may_fail_checks=True)
        plainest, _ = job.peers(inputs).values()
        results, _ = finish(plainest())
        with h5py.File(ROOT / "tests" / "golden" / "apps" / f"{app}.h5", "w") as file:
            for name, values in results.items():
                file.create_dataset(name, data=values, track_times=False)
        if "loss" in results:
            print(f"the first losses for apps/{app}/main.cpp:", results["loss"][:3])


def draw_pictures(programs: Path) -> None:
    for app, draw in pictures.DRAW.items():
        draw(Job(app, "", 0).run(programs)[0], ROOT / "docs" / f"{app}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=ROOT / "build" / "openmp" / "bin")
    parser.add_argument("--tokens", metavar="FILE:/DATASET", help="a text of yours")
    parser.add_argument("--edges", metavar="FILE:/DATASET", help="a graph of yours")
    parser.add_argument("--mesh", nargs=2, metavar=("POINTS", "CELLS"), help="a mesh of yours")
    parser.add_argument("--golden", action="store_true", help="only rewrite tests/golden/apps")
    parser.add_argument("--pictures", action="store_true", help="only redraw those in docs")
    args = parser.parse_args()
    if args.golden:
        return write_golden(args.programs)
    if args.pictures:
        return draw_pictures(args.programs)

    def named(place: str) -> str:
        return f"`{Path(place.rsplit(':', 1)[0]).name}`"

    jobs = [Job("embed", "default", 300)]
    if args.tokens:
        jobs.append(Job("embed", named(args.tokens), 300, ("--tokens", args.tokens)))
    jobs.append(Job("gcn", "default", 30))
    jobs.append(Job("gcn", "100,000 nodes", 10, ("--nodes", "100000")))
    if args.edges:
        jobs.append(Job("gcn", named(args.edges), 30, ("--edges", args.edges, "--classes", "7")))
    jobs.append(Job("fem", "default", 0))
    if args.mesh:
        flags = ("--points", args.mesh[0], "--cells", args.mesh[1])
        jobs.append(Job("fem", named(args.mesh[0]), 0, flags))
    jobs.append(Job("pic", "default", 400))
    jobs.append(Job("pic", "4 million particles", 20, ("--particles", "4000000")))
    header = "program | input | the rivals' ms | its ms | speed | difference"
    table(header, (table_row(job, args.programs) for job in jobs), texts=3)


if __name__ == "__main__":
    main()
