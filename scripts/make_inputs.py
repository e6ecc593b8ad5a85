#!/usr/bin/env python3
"""Write the project's HDF5 inputs and golden values, with NumPy and h5py alone."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import golden
import h5py
import numpy as np
import samples
from numpy.typing import NDArray

Datasets = dict[str, NDArray[Any]]


def write(path: Path, datasets: Datasets) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, track_times=False)


def add_at(target: NDArray[Any], index: NDArray[Any], src: NDArray[Any]) -> NDArray[Any]:
    """`np.add.at` on a copy. It matches the fixed order for up to 255 additions per element."""
    if np.bincount(index.ravel()).max() > 255:
        raise ValueError("too many contributions to one element")
    result = target.copy()
    np.add.at(result, index, src)
    return result


def quickstart(folder: Path) -> None:
    rng = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    table = rng.standard_normal((200, 24)).astype(np.float32)
    tokens = rng.randint(0, 200, (8, 16)).astype(np.int64)
    upstream = rng.standard_normal((8, 16, 48)).astype(np.float32)
    cells = rng.randint(0, 64, 2000).astype(np.int32)
    particles = rng.standard_normal((2000, 2))
    write(
        folder / "quickstart.h5",
        {
            "table": table,
            "tokens": tokens,
            "upstream": upstream,
            "cells": cells,
            "particles": particles,
        },
    )
    write(
        folder / "quickstart_golden.h5",
        {
            "rows": table[tokens],
            "charge": add_at(np.zeros(64), cells, particles[:, 1]),
            "table_grad": add_at(np.zeros_like(table), tokens, upstream[:, :, ::2]),
        },
    )


def analysis(folder: Path) -> None:
    rng = np.random.RandomState(1)
    particles = np.zeros(800, [("halo", "u8"), ("energy", "f8"), ("weight", "f8")])
    particles["halo"] = rng.choice(rng.randint(0, 2**64, 12, np.uint64), len(particles))
    energy = particles["energy"] = 6 * rng.random_sample(800) * rng.random_sample(800)
    particles["weight"] = rng.random_sample(800)
    sources = np.concatenate([np.arange(300), rng.randint(0, 300, 1200)]).astype(np.int32)
    targets = np.minimum(*rng.randint(0, 300, (2, len(sources)))).astype(np.int32)
    write(
        folder / "analysis.h5", {"particles": particles, "links/from": sources, "links/to": targets}
    )

    bins = np.searchsorted([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5], energy, "right")
    halos, member, counts = np.unique(particles["halo"], return_inverse=True, return_counts=True)
    mean = add_at(np.zeros(len(halos)), member, energy) / counts
    deviation = energy - mean[member]
    rank = np.ones(300)
    for _ in range(100):
        rank = add_at(np.full(300, 0.15), targets, (rank * (0.85 / np.bincount(sources)))[sources])
    write(
        folder / "analysis_golden.h5",
        {
            "histogram": add_at(np.zeros(9), bins, particles["weight"]),
            "halos": halos,
            "mean": mean,
            "variance": add_at(np.zeros(len(halos)), member, deviation * deviation) / counts,
            "rank": rank,
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parent.parent)
    root: Path = parser.parse_args().root
    quickstart(root / "inputs")
    analysis(root / "inputs")
    samples.write(root / "tests" / "data" / "from_h5py.h5")
    for name, datasets in golden.files().items():
        write(root / "tests" / "golden" / name, datasets)


if __name__ == "__main__":
    main()
