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
import tomli_w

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

    def seconds(self, step: str) -> float:
        return float(self.steps[step]["seconds"])

    def read(self, name: str) -> np.ndarray:
        with h5py.File(self.output) as file:
            return np.asarray(file[name][()])


def write_deck(folder: Path, steps: list[Step]) -> Path:
    """Store each distinct array once in data.h5, and write deck.toml beside it."""
    deck = folder / "deck.toml"
    with h5py.File(folder / "data.h5", "w") as data:
        datasets: dict[int, str] = {}

        def store_arrays(value: Any) -> Any:
            """The value, with each array in it replaced by its dataset's name."""
            if isinstance(value, np.ndarray):
                if id(value) not in datasets:
                    datasets[id(value)] = data.create_dataset(f"a{len(datasets)}", data=value).name
                return f"data.h5:{datasets[id(value)]}"
            if isinstance(value, View):
                value = {"from": value.stored, **value.keys}
            if isinstance(value, dict):
                return {key: store_arrays(entry) for key, entry in value.items()}
            return list(map(store_arrays, value)) if isinstance(value, list) else value

        deck.write_text(tomli_w.dumps({"output": "result.h5", "step": store_arrays(steps)}))
    return deck


def run_deck(strew: str, deck: Path, threads: int, *flags: str) -> Run:
    """`strew` is a command line, so it may start with a launcher such as mpirun."""
    output, report = deck.with_name("result.h5"), deck.with_name("report.json")
    partial = deck.with_name("result.h5.partial")
    for stale in (output, partial, report):
        stale.unlink(missing_ok=True)
    done = subprocess.run(
        [*shlex.split(strew), "run", deck, "--output", output, "--report", report, *flags],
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
