"""Random slices of chunked and virtual datasets, against what h5py reads."""

import os
import shutil

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t
from sandbox import Sandbox, copy_step

SEED = int(os.environ.get("STREW_SEED", "0"))
CASES = 150
FILL = -1


def random_slices(rng, shape):
    slices = []
    for extent in shape:
        first, last = sorted(rng.integers(0, extent + 1, 2).tolist())
        step = int(rng.choice([1, 1, 2, 3, 7, -1, -2]))
        whole, part = slice(None, None, step), slice(first, last, abs(step))
        slices.append(whole if rng.random() < 0.6 else part)
    return tuple(slices)


def random_axis(rng, size):
    """The start, count, stride and block of a hyperslab that has `size` coordinates."""
    block = int(rng.choice([n for n in range(1, size + 1) if size % n == 0]))
    return int(rng.integers(3)), size // block, block + int(rng.integers(3)), block


def end_of(axis):
    start, count, stride, block = axis
    return start + (count - 1) * stride + block


def space_with(shape, *hyperslabs, grows=False):
    most = (h5s.UNLIMITED, *shape[1:]) if grows else None
    space = h5s.create_simple(tuple(shape), most)
    for number, axes in enumerate(hyperslabs):
        space.select_hyperslab(*zip(*axes), op=h5s.SELECT_OR if number else h5s.SELECT_SET)
    return space


class Selections(Sandbox):
    def setUp(self):
        super().setUp()
        self.rng = np.random.default_rng(SEED)

    def source(self, file, name, shape, **options):
        values = self.rng.integers(0, 30_000, shape).astype(self.rng.choice(["<i4", ">i2"]))
        with self.file(file) as opened:
            opened.create_dataset(name, data=values, **options)
        return values.astype("i4")

    def virtual(self, name, shape, mappings, file="v.h5", grows=False):
        properties = h5p.create(h5p.DATASET_CREATE)
        properties.set_fill_value(np.int32([FILL]))
        for filled, source_file, source_name, taken in mappings:
            properties.set_virtual(filled, source_file.encode(), source_name.encode(), taken)
        with self.file(file) as opened:
            space = space_with(shape, grows=grows)
            h5d.create(opened.id, name.encode(), h5t.NATIVE_INT32, space, dcpl=properties)

    def check_every_dataset(self, file):
        steps, expected = [], []
        with self.file(file, "r") as opened:
            for name, dataset in opened.items():
                # Where mappings overlap, HDF5 may forget to fill the gaps.
                values = np.full(dataset.shape, dataset.fillvalue, dataset.dtype.newbyteorder("="))
                dataset.read_direct(values)
                for slices in (slice(None),), random_slices(self.rng, values.shape):
                    text = ", ".join(f"{s.start}:{s.stop}:{s.step}" for s in slices)
                    keys = f"slice = '{text.replace('None', '')}'"
                    steps.append(copy_step(f"s{len(steps)}", f"{file}:/{name}", keys))
                    expected.append(values[slices])
        done = self.run_deck("".join(steps))
        self.assertEqual(done.returncode, 0, done.stderr)
        for number, values in enumerate(expected):
            self.assert_same(self.output(f"s{number}"), values, steps[number])

    def test_chunks(self):
        with self.file("c.h5") as file:
            for case in range(CASES):
                rank = int(self.rng.integers(1, 4))
                shape = self.rng.integers(1, [0, 300_000, 600, 70][rank], rank)
                chunks = np.maximum(shape // self.rng.choice([1, 2, 5, 30], rank), 1)
                dataset = file.create_dataset(
                    str(case),
                    tuple(shape),
                    self.rng.choice(["u1", "i2", "f4", "f8", "c16"]),
                    chunks=tuple(chunks) if case % 4 else None,
                    compression="gzip" if case % 4 == 1 else None,
                )
                written = len(dataset) if case % 3 else len(dataset) // 2
                values = self.rng.integers(0, 200, (written, *shape[1:]))
                dataset[:written] = values.astype(dataset.dtype)
        self.check_every_dataset("c.h5")

    def random_mapping(self, name, sizes, filled, shape):
        """From a new source, which may have another rank and shape than what it fills."""
        kind = self.rng.choice(["same", "same", "padded", "reshaped", "whole", "nested"])
        if kind == "padded":
            sizes = np.insert(sizes, self.rng.integers(len(sizes) + 1), 1).tolist()
        if kind == "reshaped":
            sizes = sizes[::-1] if self.rng.random() < 0.5 else [int(np.prod(sizes))]
        taken = [random_axis(self.rng, size) for size in sizes]
        extents = tuple(sizes if kind == "whole" else map(end_of, taken))
        self.source("s.h5", name, extents, chunks=True if self.rng.random() < 0.5 else None)
        if kind == "nested":
            inner = space_with(extents), "s.h5", name, space_with(extents)
            self.virtual(name, extents, [inner], "n.h5")
        selection = space_with(extents) if kind == "whole" else space_with(extents, taken)
        return space_with(shape, filled), "n.h5" if kind == "nested" else "s.h5", name, selection

    def test_hyperslabs(self):
        for case in range(CASES):
            rank = int(self.rng.integers(1, 4))
            parts = [self.rng.integers(1, 13, rank).tolist() for _ in range(case % 3 + 1)]
            filled = [[random_axis(self.rng, size) for size in sizes] for sizes in parts]
            shape = np.max([[end_of(axis) for axis in axes] for axes in filled], axis=0) + case % 2
            mappings = [
                self.random_mapping(f"{case}.{part}", sizes, filled[part], shape)
                for part, sizes in enumerate(parts)
            ]
            self.virtual(str(case), shape, mappings)
        self.check_every_dataset("v.h5")

    def test_irregular_selections(self):
        corner = [(0, 1, 1, 2), (0, 1, 1, 5)], [(2, 1, 1, 3), (1, 1, 1, 2)]
        self.source("s.h5", "square", (6, 6))
        self.source("s.h5", "line", (16,))
        for name, shape, taken in ("square", (6, 6), corner), ("line", (16,), ()):
            mapping = space_with((7, 5), *corner), "s.h5", name, space_with(shape, *taken)
            self.virtual(name, (7, 5), [mapping])
        self.check_every_dataset("v.h5")

    def interleave(self, name, lengths, block):
        """Sources that can grow, and take turns along the first dimension."""
        mappings = []
        for turn, length in enumerate(lengths):
            self.source("s.h5", f"{name}.{turn}", (length, 3), maxshape=(None, 3))
            rows = turn * block, h5s.UNLIMITED, len(lengths) * block, block
            filled = space_with((0, 3), [rows, (0, 1, 1, 3)], grows=True)
            taken = space_with((0, 3), [(0, 1, 1, h5s.UNLIMITED), (0, 1, 1, 3)], grows=True)
            mappings.append((filled, "s.h5", f"{name}.{turn}", taken))
        self.virtual(name, (0, 3), mappings, grows=True)

    def test_sources_that_grow(self):
        self.interleave("even", [40, 40, 40], 1)
        self.interleave("first_ahead", [41, 41, 40], 1)
        self.interleave("in_a_block", [12, 10, 8], 4)
        self.check_every_dataset("v.h5")

    def test_a_source_that_lags_is_refused(self):
        self.interleave("x", [10, 7], 1)
        self.assert_refused("v.h5:/x", r"needs more of its source .*x\.1 than the shape \[7, 3\]")

    def series(self, length):
        parts = [self.source(f"part{number}.h5", "x", (2, 3)) for number in range(length)]
        filled = space_with((0, 3), [(0, h5s.UNLIMITED, 2, 2), (0, 1, 1, 3)], grows=True)
        self.virtual("x", (0, 3), [(filled, "part%b.h5", "x", space_with((2, 3)))], grows=True)
        return np.concatenate(parts)

    def test_a_numbered_series_is_read_whole_or_not_at_all(self):
        values = self.series(100)
        self.assert_reads("v.h5:/x", values, launcher=["prlimit", "--nofile=32"])
        (self.folder / "part50.h5").unlink()
        self.assert_refused("v.h5:/x", "part50.h5")

    def test_a_source_that_has_shrunk_is_refused(self):
        self.source("s.h5", "x", (4,))
        for name, taken in ("whole", ()), ("part", ([(0, 1, 1, 6)],)):
            self.virtual(name, (6,), [(space_with((6,)), "s.h5", "x", space_with((6,), *taken))])
            self.assert_refused(f"v.h5:/{name}", r"needs more of its source .*\[4\]")

    def test_sources_are_found_through_the_prefix(self):
        values = self.source("data/parts/s.h5", "x", (4,))
        self.virtual("x", (4,), [(space_with((4,)), "s.h5", "x", space_with((4,)))], "data/v.h5")
        self.assert_refused("data/v.h5:/x", "a source cannot be read")
        for prefix in "${ORIGIN}/parts", "nowhere:${ORIGIN}/parts", "data/parts":
            self.assert_reads("data/v.h5:/x", values, HDF5_VDS_PREFIX=prefix)
        shutil.rmtree(self.folder / "data" / "parts")
        self.assert_refused("data/v.h5:/x", "s.h5", HDF5_VDS_PREFIX="${ORIGIN}/parts")

    def test_a_reshaped_source_that_is_larger_than_a_slab(self):
        shape = 3, 20_000_000
        with self.file("s.h5") as file:
            source = file.create_dataset("x", shape, "i4", chunks=(1, 100_000))
            source[:, ::4_000_000] = values = np.arange(15, dtype="i4").reshape(3, 5)
        taken = space_with(shape, [(0, 1, 1, 3), (0, 5, 4_000_000, 1)])
        self.virtual("x", (5, 3), [(space_with((5, 3)), "s.h5", "x", taken)])
        self.assert_reads("v.h5:/x", values.reshape(5, 3))

    def test_many_pieces_need_little_memory(self):
        values = np.arange(400_000, dtype="i4")
        with self.file("c.h5") as file:
            file.create_dataset("x", data=values, chunks=(4,))
        layout = h5py.VirtualLayout((1000, 400), "i4")
        for number, row in enumerate(values.reshape(layout.shape)):
            self.store(f"{number}.h5", "x", row)
            layout[number] = h5py.VirtualSource(f"{number}.h5", "x", row.shape)
        with self.file("v.h5") as file:
            file.create_virtual_dataset("x", layout)
        reshaped = space_with((500, 800)), "c.h5", "x", space_with(values.shape)
        self.virtual("reshaped", (500, 800), [reshaped])
        launcher = ["prlimit", f"--data={150 << 20}"]
        self.assert_reads("c.h5:/x", values, launcher=launcher)
        self.assert_reads("v.h5:/reshaped", values.reshape(500, 800), launcher=launcher)
        self.assert_reads("v.h5:/x", values.reshape(layout.shape), launcher=launcher)
