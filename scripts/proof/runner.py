"""Runs the checks of one part within its time, and records each as it ends."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from .checks import CUT_OFF, FAILED, NOT_RUN, PASSED, SKIPPED, TIMED_OUT, Check, Command, Outcome
from .results import Results

PART_SECONDS = 285
# The limit on one check's output, so that a flood of failures leaves a log small enough to copy.
KEPT_BYTES = 256 << 10


def run_command(command: Command, folder: str, log: BinaryIO, deadline: float) -> Outcome | None:
    """What went wrong, if anything."""
    log.write(f"$ {shlex.join(map(str, command))}\n".encode())
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=os.setpgrp,
        )
    except OSError as error:
        return Outcome(FAILED, str(error))
    with process:
        try:
            code = process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            return Outcome(TIMED_OUT)
        finally:
            with suppress(ProcessLookupError):  # its children would go on holding the card
                os.killpg(process.pid, signal.SIGKILL)
    if code == 0:
        return None
    return Outcome(FAILED, f"exit code {code}" if code > 0 else f"signal {-code}")


def shorten_output(log: BinaryIO, start: int) -> str:
    """Cuts the middle out of what follows `start`, if that is long, and returns what is left."""
    if (end := log.seek(0, os.SEEK_END)) - start > KEPT_BYTES:
        log.seek(end - KEPT_BYTES // 2)
        tail = log.read()
        log.truncate(start + KEPT_BYTES // 2)
        log.write(b"\n[...]\n" + tail)
    log.seek(start)
    return log.read().decode(errors="replace")


def run_check(check: Check, log: BinaryIO, deadline: float) -> Outcome:
    if check.lacks:
        log.write(f"{check.name}: skipped, because {check.lacks}\n".encode())
        return Outcome(SKIPPED, check.lacks)
    if time.monotonic() >= deadline:
        return Outcome(NOT_RUN, "the part's time was up")
    deadline = min(deadline, time.monotonic() + check.limit)
    start = log.seek(0, os.SEEK_END)
    with tempfile.TemporaryDirectory() as folder:
        faults = (run_command(command, folder, log, deadline) for command in check.commands)
        fault = next(filter(None, faults), None)
        output = shorten_output(log, start)
        outcome = fault or check.judge(output, Path(folder))
    if check.quotes_output:
        outcome.table = "\n".join(output.splitlines()[1:][-60:])
    return outcome


def describe(name: str, outcome: Outcome, seconds: float) -> str:
    line = f"{outcome.verdict:10}{seconds:4.0f} s  {name:40}{outcome.note}".rstrip()
    return "\n".join(filter(None, [line, textwrap.indent(outcome.table, "    ")]))


def run_part(
    name: str, plan: Callable[[], Iterable[Check]], results: Results, seconds: float = PART_SECONDS
) -> list[str]:
    """The verdicts of the checks that `plan` lists."""
    deadline = time.monotonic() + seconds
    print(f"== {name}", flush=True)
    results.record(name, [CUT_OFF])
    results.log(name).unlink(missing_ok=True)
    with results.log(name).open("ab+", buffering=0) as log:
        try:
            checks, problem = list(plan()), "it has no checks"
        except (OSError, subprocess.SubprocessError) as error:
            checks, problem = [], str(error)
            log.write(f"{error}\n{getattr(error, 'stderr', '')}\n".encode())
        if not checks:
            print(line := describe(name, Outcome(FAILED, problem), 0))
            results.record(name, [line])
            return [FAILED]

        lines = [describe(check.name, Outcome(CUT_OFF), 0) for check in checks]
        verdicts = []
        for place, check in enumerate(checks):
            results.record(name, lines)
            begin = time.monotonic()
            outcome = run_check(check, log, deadline)
            verdicts.append(outcome.verdict)
            lines[place] = describe(check.name, outcome, time.monotonic() - begin)
            print(lines[place], flush=True)
    results.record(name, lines)
    return verdicts


def has_failure(verdicts: Iterable[str]) -> bool:
    return any(verdict not in (PASSED, SKIPPED) for verdict in verdicts)
