"""What a check is, and how each kind of program shows that it passed.

Exit code 0 is never enough for a program that takes a filter, as it also means "nothing matched".
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
PASSED, SKIPPED = "passed", "SKIPPED"
FAILED, TIMED_OUT, NOT_RUN, CUT_OFF = "FAILED", "TIMED OUT", "NOT RUN", "CUT OFF"
BENCHMARK_FILE = "benchmarks.json"


@dataclass
class Outcome:
    verdict: str
    note: str = ""
    table: str = ""


# Decides a check from its output and working folder, once all its commands have exited with 0.
Judge = Callable[[str, Path], Outcome]


@dataclass
class Check:
    name: str
    commands: list[Command]  # run in turn, in one fresh folder
    judge: Judge
    limit: float  # in seconds
    lacks: str = ""  # why it has to be skipped
    quotes_output: bool = False  # copy its output into the summary, whatever the verdict


def judge_exit_code(output: str, folder: Path) -> Outcome:
    return Outcome(PASSED)


def judge_deck(output: str, folder: Path) -> Outcome:
    if met := output.count("expect met"):
        return Outcome(PASSED, f"{met} compared")
    return Outcome(FAILED, "no result was compared")


def judge_tests(output: str, folder: Path) -> Outcome:
    passed, skipped = (
        sum(map(int, re.findall(rf"^\[ +{word} +\] (\d+) test", output, re.MULTILINE)))
        for word in ("PASSED", "SKIPPED")
    )
    if passed:
        return Outcome(PASSED, f"{passed} passed" + (f", {skipped} skipped" if skipped else ""))
    if skipped:
        return Outcome(SKIPPED, "every test skips itself; the log says why")
    return Outcome(FAILED, "no test ran")


def judge_python_tests(output: str, folder: Path) -> Outcome:
    ran, skipped = (sum(map(int, re.findall(p, output))) for p in (r"Ran (\d+)", r"skipped=(\d+)"))
    if ran > skipped:
        return Outcome(PASSED, f"{ran - skipped} passed")
    return Outcome(FAILED, "no test ran")


def judge_benchmarks(candidates: list[str], rivals: list[str]) -> Judge:
    """Tabulates the times of those that ran, and the candidates' speed-ups over the first rival."""

    def judge(output: str, folder: Path) -> Outcome:
        file = folder / BENCHMARK_FILE
        if not file.exists() or not file.stat().st_size:
            return Outcome(FAILED, "no benchmark ran")
        runs = json.loads(file.read_text())["benchmarks"]
        if wrong := [run for run in runs if run.get("error_occurred")]:
            return Outcome(FAILED, "; ".join(f"{r['name']}: {r['error_message']}" for r in wrong))
        ours = [name for name in candidates if name in runs[0]]
        header = "".join(f"{name:>18}" for name in [*ours, *rivals])
        lines = [f"{f'ms (speed-up over {rivals[0]})':34}{header}"]
        for run in runs:
            cells = [f"{run[n] / 1e3:.3f} ({run[rivals[0]] / run[n]:.2f})" for n in ours]
            cells += [f"{run[name] / 1e3:.3f}" for name in rivals]
            lines.append(f"{run['name'].split('/')[1]:34}" + "".join(f"{c:>18}" for c in cells))
        return Outcome(PASSED, "all agree; no time is judged", "\n".join(lines))

    return judge
