#!/usr/bin/env python3
"""Time reductions that stream their operands, against the time h5py takes just to read them.

Each is timed from the disk, and from the page cache, where reading is hardest to keep up with.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from decks import Step, run_deck, write_deck
from harness import JobFailed, checked, make_parser
from numpy.typing import NDArray
from patterns import banded, rng, uniform
from tables import table
from timing import seconds

FILES = 8
BLOCK_BYTES = 4 << 20
Job = tuple[str, Step, dict[str, NDArray[Any]], dict[str, Any]]


def jobs(total_bytes: int) -> Iterator[Job]:
    """Each has a name, a step, the datasets that it streams, and how they are stored."""
    for name, rows, width, storage in [
        ("scalars into 1,000 bins", 1000, 1, {}),
        ("the same, compressed", 1000, 1, {"compression": "gzip", "compression_opts": 1}),
        ("scalars into 4 million rows, banded", 4_000_000, 1, {}),
        ("scalars into 4 million rows, at random", 4_000_000, 1, {}),
        ("rows of 3 into 1 million, banded", 1_000_000, 3, {}),
        ("rows of 32 into 100,000, at random", 100_000, 32, {}),
    ]:
        count = total_bytes // (8 * width + 8) // (3 if storage else 1)
        index = banded(rows, count, 1000) if "banded" in name else uniform(rows, count)
        step = {"op": "index_reduce", "input": {"shape": [rows, width], "dtype": "float64"}}
        yield name, step, {"index": index, "src": rng.random((count, width))}, storage
    count = total_bytes // 4
    step = {"op": "segment_reduce", "offsets": np.linspace(0, count, 1001).astype(np.int64)}
    yield "1,000 segments of float32", step, {"src": rng.random(count, np.float32)}, {}


def drop_from_cache(folder: Path) -> None:
    for path in folder.glob("part.*.h5"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_all(folder: Path) -> None:
    """Block by block into one buffer, which is the fastest way."""
    for path in folder.glob("part.*.h5"):
        with h5py.File(path) as file:
            for dataset in file.values():
                rows = BLOCK_BYTES // (dataset.nbytes // len(dataset))
                buffer = np.empty((rows, *dataset.shape[1:]), dataset.dtype)
                for first in range(0, len(dataset), rows):
                    count = min(rows, len(dataset) - first)
                    dataset.read_direct(buffer, np.s_[first : first + count], np.s_[:count])


def seconds_to_stream(args: argparse.Namespace, deck: Path) -> float:
    """The step's time, which includes its reading."""
    run = checked(run_deck(args.strew, deck, args.threads, f"--memory={args.megabytes // 4}M"))
    if run.steps["x"]["strategy"] != "piecewise":
        raise JobFailed("the step fits in memory, and was not streamed")
    return run.seconds("x")


def compare(args: argparse.Namespace, deck: Path, is_cached: bool) -> list[float]:
    """Two table cells: the time to read, and its ratio to strew's. Medians of five runs."""
    reading, streaming = [], []
    for _ in range(5):
        if not is_cached:
            drop_from_cache(deck.parent)
        reading.append(seconds(lambda: read_all(deck.parent)))
        if not is_cached:
            drop_from_cache(deck.parent)
        streaming.append(seconds_to_stream(args, deck))
    read = statistics.median(reading)
    return [read, read / statistics.median(streaming)]


def table_row(args: argparse.Namespace, job: Job) -> list[str | float]:
    name, step, datasets, storage = job
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for key, values in datasets.items():
            step[key] = {"join": f"part.*.h5:/{key}"}
            for number, part in enumerate(np.array_split(values, FILES)):
                with h5py.File(folder / f"part.{number}.h5", "a") as file:
                    file.create_dataset(key, data=part, **storage)
        deck = write_deck(folder, [{"name": "x", **step}])
        return [name, *compare(args, deck, False), *compare(args, deck, True)]


def main() -> None:
    parser = make_parser(__doc__, "strew")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    header = "job | disk: reading, s | disk: speed | page cache: reading, s | page cache: speed"
    table(header, (table_row(args, job) for job in jobs(args.megabytes << 20)))


if __name__ == "__main__":
    main()
