#!/usr/bin/env python3
"""Check that strew reads every numeric dataset below a folder to the values that h5py reads.

strew may refuse other datasets, but only with a one-line error and exit code 3. Datasets that use a
writer's convention (MATLAB's or netCDF's, say) are skipped, because h5py does not decode those.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tomli_w
from numpy.typing import NDArray

MOST_ELEMENTS, TAIL = 10_000_000, 1000
CONVENTION_ATTRIBUTES = ("MATLAB_empty", "MATLAB_object_decode", "_Unsigned", "dtype", "value_type")


def dataset_paths(group: h5py.Group, prefix: str = "", depth: int = 0) -> Iterator[str]:
    """The paths of all datasets below the group, including broken links."""
    for name in group:
        member = group.get(name)
        if isinstance(member, h5py.Group) and depth < 10:
            yield from dataset_paths(member, f"{prefix}/{name}", depth + 1)
        elif not isinstance(member, h5py.Group | h5py.Datatype):
            yield f"{prefix}/{name}"


def has_convention(file: h5py.File, path: str) -> bool:
    """Whether one of the writers' conventions in docs/files.md may apply to the dataset."""
    dataset = file.get(path)
    if dataset is None:
        return False
    marks = dataset.attrs
    is_bit_field = dataset.id.get_type().get_class() == h5py.h5t.BITFIELD
    return (
        any(name in marks for name in CONVENTION_ATTRIBUTES)
        or marks.get("MATLAB_class") == b"logical"
        or (is_bit_field and "PYTABLES_FORMAT_VERSION" in file.attrs)
        or "not a netCDF variable" in str(marks.get("NAME"))
    )


def numbers_in(file: h5py.File, path: str) -> tuple[NDArray[Any] | None, bool]:
    """The values, and whether they are only the last rows of a huge dataset."""
    try:
        dataset = file[path]
        is_huge = (dataset.size or 0) > MOST_ELEMENTS
        values = np.asarray(
            np.empty(0, dataset.dtype)
            if dataset.shape is None
            else dataset[-TAIL:]
            if is_huge
            else dataset[()]
        )
    except (KeyError, OSError, TypeError, ValueError):
        return None, False
    if values.dtype.names == ("real", "imag"):
        values = values["real"] + 1j * values["imag"]
    fits = values.dtype.kind in "biuf" or (values.dtype.kind == "c" and values.itemsize <= 16)
    return (values if fits else None), is_huge


def fault_of(strew: str, source: str, expected: NDArray[Any] | None, is_huge: bool) -> str | None:
    with tempfile.TemporaryDirectory() as name:
        deck, output = Path(name) / "deck.toml", Path(name) / "out.h5"
        tail = {"slice": f"-{TAIL}:"} if is_huge else {}
        operand = {"from": source, "decode": False, **tail}
        step = {"name": "x", "op": "index", "indices": [], "input": operand}
        deck.write_text(tomli_w.dumps({"step": [step]}), "utf-8")
        done = subprocess.run(
            [strew, "run", deck, "--output", output], capture_output=True, text=True
        )
        if done.returncode != 0:
            is_clean = done.returncode == 3 and done.stderr.count("\n") == 1
            return None if expected is None and is_clean else done.stderr.strip()
        if expected is None:
            print(f"{source}: only strew reads it")
            return None
        with h5py.File(output) as file:
            got = np.asarray(file["x"][()])
    is_same = got.dtype.kind == expected.dtype.kind and np.array_equal(
        got, expected, equal_nan=True
    )
    return None if is_same else f"strew reads {got!r}, and h5py {expected!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strew")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    read = others = faults = 0
    for path in sorted(args.folder.resolve().rglob("*")):
        if not path.is_file() or not h5py.is_hdf5(path):
            continue
        with h5py.File(path) as file:
            for name in dataset_paths(file):
                if has_convention(file, name):
                    others += 1
                    continue
                expected, is_huge = numbers_in(file, name)
                if fault := fault_of(args.strew, f"{path}:{name}", expected, is_huge):
                    print(f"{path}:{name}: {fault}")
                    faults += 1
                elif expected is None:
                    others += 1
                else:
                    read += 1
    print(f"{read} datasets read alike, {others} others, {faults} faults")
    return int(faults > 0 or read == 0)


if __name__ == "__main__":
    sys.exit(main())
