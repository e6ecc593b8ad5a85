"""Writes the HDF5 file for the reader's tests: the types, filters and links of other programs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import h5py
import numpy as np

RAMP = np.arange(600, dtype="i4").reshape(20, 30) % 50


def add_types(file: h5py.File) -> None:
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    for name in ["bool", *integers, "float16", "float32", "float64", "complex64", "complex128"]:
        values = np.array([0, 1, 100 - 2j if "complex" in name else 100]).astype(name)
        file[f"little/{name}"] = values.astype(values.dtype.newbyteorder("<"))
        file[f"big/{name}"] = values.astype(values.dtype.newbyteorder(">"))
    file["words"] = np.array([b"one", b"two"])
    file["matlab"] = np.array([(1, -2)], dtype=[("real", "f8"), ("imag", "f8")])
    file["swapped"] = np.array([(-2, 1)], dtype=[("i", "f4"), ("r", "f4")])
    file["colours"] = np.array([7, 0], h5py.enum_dtype({"RED": 0, "BLUE": 7}, basetype=">i2"))
    file["null"] = h5py.Empty("f4")
    file.create_dataset("vectors", (2,), "(3,)f4")[...] = [[1, 2, 3], [4, 5, 6]]
    file["wide"] = np.array([0.1, -np.inf, np.nan, -0.0], np.longdouble)
    file["too_wide"] = np.array([1], np.longdouble) / 3


def add_storage(file: h5py.File) -> None:
    options: dict[str, Any] = {"data": RAMP, "chunks": (8, 16), "shuffle": True}
    for compression in ("gzip", "lzf"):
        file.create_dataset(compression, compression=compression, fletcher32=True, **options)
    unknown = file.create_dataset(
        "unknown", (4,), "u1", chunks=(4,), compression=40_000, allow_unknown_filter=True
    )
    unknown.id.write_direct_chunk((0,), b"1234")
    file.create_dataset("raw", (4,), "f4", external=[("gone.bin", 0, 16)])
    huge = file.create_dataset("huge", (2**30, 2**10), "i8", chunks=(4, 8), fillvalue=-1)
    huge[2**29, 8] = 5
    huge[-1, -2:] = [6, 7]


def add_links(file: h5py.File) -> None:
    file["link"] = h5py.ExternalLink("linked.h5", "/x")
    file["onward"] = h5py.ExternalLink("middle.h5", "/link")
    file["dangling"] = h5py.SoftLink("/nowhere")
    sources = {
        "virtual": [h5py.VirtualSource("part.h5", "x", shape=(3,))],
        "joined": [
            h5py.VirtualSource(".", "little/float32", shape=(3,)),
            h5py.VirtualSource("part.h5", "x", shape=(5,))[2:],
        ],
        "nested": [h5py.VirtualSource(".", "virtual", shape=(3,))],
        "circular": [h5py.VirtualSource(".", "circular", shape=(3,))],
    }
    for name, parts in sources.items():
        layout = h5py.VirtualLayout(shape=(3 * len(parts),), dtype="f4")
        for k, part in enumerate(parts):
            layout[3 * k : 3 * k + 3] = part
        file.create_virtual_dataset(name, layout)


def add_series(file: h5py.File) -> None:
    """One element from each of the files block0.h5, block1.h5 and so on."""
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_obj_track_times(False)
    properties.set_virtual(space, b"block%b.h5", b"x", h5py.h5s.create_simple((1,)))
    h5py.h5d.create(file.id, b"series", h5py.h5t.IEEE_F32LE, space, dcpl=properties)


def write(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        add_types(file)
        add_storage(file)
        add_links(file)
        add_series(file)
