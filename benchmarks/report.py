#!/usr/bin/env python3
"""Run all benchmarks, write benchmarks/results.md, and sum it up in the manual and the README.

Run it on an otherwise idle machine. It needs the package strew, PyTorch, PyTorch Geometric, NumPy,
h5py, tomli-w and Matplotlib. Flags that it does not know are those of applications.py.
"""

from __future__ import annotations

import argparse
import inspect
import re
import shutil
import subprocess
import warnings
from pathlib import Path

import chart
import summary
import torch
from sections import NAMES, Sections

ROOT = Path(__file__).resolve().parent.parent
MEASURED = ROOT / "build/report"  # a file for each section, so that a run can be resumed
PREFACE = """# Results by job

`report.py` wrote this file, from one run. [Performance](../docs/performance.md) sums it up, and has
the method. A number without a unit is a *speed*: the rival's time over strew's. Below 1, strew is
slower. `fixed`, `any` and `exact` are one call in that order, with the check of its indices, and
`planned` is the fixed order with a plan made ahead of time.

Indices are uniformly random unless a name says otherwise. `zipf` follows a power law, half of `hot`
names one row, `banded` stays close to a row that rises with the position, and `sparse` names a
small part of the table."""


def build() -> None:
    # CI leaves the rivals unoptimised, in the same folder.
    options = ["-DSTREW_BUILD_BENCHMARKS=ON", "-DSTREW_BENCHMARK_OPTIONS="]
    for preset in ("openmp", "mpi"):
        subprocess.run([ROOT / "scripts/setup", preset, *options], check=True)


def write_results(measured: dict[str, str]) -> None:
    parts = (f"## {inspect.getdoc(getattr(Sections, name))}\n\n{measured[name]}" for name in NAMES)
    (ROOT / "benchmarks/results.md").write_text("\n\n".join([PREFACE, *parts]) + "\n")


def write_summaries(measured: dict[str, str]) -> None:
    def summed_up(marked: re.Match[str]) -> str:
        return f"<!-- {marked[1]} -->\n{summary.summed_up(summary.TABLES[marked[1]], measured)}\n"

    for page in (ROOT / "README.md", ROOT / "docs/performance.md"):
        page.write_text(
            re.sub(r"(?s)<!-- (?!end)(.+?) -->\n.*?(?=<!-- end)", summed_up, page.read_text())
        )
    speeds = {f"{f.what}\nbeside {f.rival}": f.speeds(measured) for f in summary.TABLES["headline"]}
    chart.draw(speeds, ROOT / "docs/speed.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="one that nobody has tuned on")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--traces", nargs="+", type=Path, default=[], help="Spatter's JSON files")
    parser.add_argument("--resume", action="store_true", help="keep what the last run measured")
    args, application_flags = parser.parse_known_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    if not args.resume:
        build()
        shutil.rmtree(MEASURED, ignore_errors=True)
    MEASURED.mkdir(exist_ok=True)
    sections = Sections(ROOT / "build", args.threads, args.seed, args.traces, application_flags)
    for name in NAMES:
        if not (MEASURED / name).exists():
            (MEASURED / name).write_text(getattr(sections, name)())
    measured = {name: (MEASURED / name).read_text() for name in NAMES}
    write_results(measured)
    write_summaries(measured)


if __name__ == "__main__":
    main()
