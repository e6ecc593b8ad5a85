"""Write a deck from NumPy operands, run it with strew, and read back what it produced."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Step = dict[str, Any]


@dataclass
class View:
    """A stored array with the deck's `dtype`, `slice`, `permute` or `expand` keys applied to it."""

    stored: np.ndarray
    keys: dict[str, Any]


@dataclass
class Run:
    """A finished run: its exit code, its report's steps by name, and its result file."""

    code: int
    stderr: str
    steps: dict[str, dict[str, Any]]
    output: Path

    def read(self, name: str) -> np.ndarray:
        with h5py.File(self.output) as file:
            return np.asarray(file[name][()])


def write_deck(folder: Path, steps: list[Step]) -> Path:
    """Store each distinct array once in data.h5, and write deck.toml beside it."""
    stored: dict[int, str] = {}
    with h5py.File(folder / "data.h5", "w") as data:

        def toml(value: Any) -> str:
            if isinstance(value, np.ndarray):
                if id(value) not in stored:
                    stored[id(value)] = f"a{len(stored)}"
                    data[stored[id(value)]] = value
                return f'"data.h5:/{stored[id(value)]}"'
            if isinstance(value, View):
                return toml({"from": value.stored, **value.keys})
            if isinstance(value, dict):
                return "{ " + ", ".join(f"{k} = {toml(v)}" for k, v in value.items()) + " }"
            if isinstance(value, (list, tuple)):
                return "[" + ", ".join(map(toml, value)) + "]"
            return json.dumps(value)

        blocks = ["[[step]]\n" + "".join(f"{k} = {toml(v)}\n" for k, v in s.items()) for s in steps]
    deck = folder / "deck.toml"
    deck.write_text('output = "result.h5"\n\n' + "\n".join(blocks))
    return deck


def run_deck(strew: str, deck: Path, threads: int) -> Run:
    """`strew` is a command line, so it may start with a launcher such as mpirun."""
    output, report = deck.with_name("result.h5"), deck.with_name("report.json")
    partial = deck.with_name("result.h5.partial")
    for stale in (output, partial, report):
        stale.unlink(missing_ok=True)
    done = subprocess.run(
        [*shlex.split(strew), "run", str(deck), "--output", str(output), "--report", str(report)],
        env={**os.environ, "OMP_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
    )
    steps = json.loads(report.read_text())["steps"] if report.exists() else []
    return Run(
        done.returncode,
        done.stderr,
        {step["name"]: step for step in steps},
        output if output.exists() else partial,
    )
