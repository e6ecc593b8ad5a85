"""Files that cannot be read, or only with care: each message names the cause."""

import gzip
import subprocess

import h5py
import numpy as np
from sandbox import Sandbox, copy_step

NO_LOCKS = """
#include <errno.h>
int flock(int descriptor, int operation) { errno = NUMBER; return -1; }
"""


class Messages(Sandbox):
    def test_other_formats(self):
        np.save(self.folder / "a.npy", [1])
        np.savez(self.folder / "a.npz", x=[1])
        (self.folder / "a.nc").write_bytes(b"CDF\2" + bytes(28))
        (self.folder / "a.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(128))
        (self.folder / "a.gz").write_bytes(gzip.compress(b"\x89HDF"))
        (self.folder / "a.h5").touch()
        for name, cause in {
            "a.npy": "NumPy .npy.*h5py",
            "a.npz": "NumPy .npz",
            "a.nc": "netCDF-3.*nccopy",
            "a.mat": "-v7.3",
            "a.gz": "gunzip",
            "a.h5": "it is empty",
            ".": "it is a folder",
        }.items():
            self.assert_refused(f"{name}:/x", cause)

    def test_a_file_from_a_newer_hdf5(self):
        self.store("a.h5", "x", [1])
        content = bytearray((self.folder / "a.h5").read_bytes())
        content[8] = 9  # the version of the superblock
        (self.folder / "a.h5").write_bytes(content)
        self.assert_refused("a.h5:/x", "a newer HDF5")

    def test_a_missing_plugin(self):
        for number, name in (32001, "Blosc"), (32015, "Zstandard"):
            with self.file("a.h5") as file:
                options = {"chunks": (4,), "compression": number, "allow_unknown_filter": True}
                dataset = file.create_dataset(name, (4,), "u1", **options)
                dataset.id.write_direct_chunk((0,), b"data")
            cause = f"filter {name} .*HDF5_PLUGIN_PATH"
            self.assert_refused(f"a.h5:/{name}", cause, HDF5_PLUGIN_PATH=str(self.folder))

    def store_with_link(self):
        self.store("a.h5", "x", [1, 2])
        with self.file("links.h5") as file:
            file["x"] = h5py.ExternalLink("a.h5", "/x")

    def test_a_file_that_is_being_written(self):
        self.store_with_link()
        with self.file("a.h5"):
            self.assert_refused("a.h5:/x", "another program has it open")
            self.assert_refused("links.h5:/x", "being written")

    def test_file_systems_without_locks(self):
        self.store_with_link()
        for number in 37, 38, 524:
            shim = self.folder / f"no_locks_{number}.so"
            compiler = ["cc", "-shared", "-fPIC", f"-DNUMBER={number}", "-o", shim, "-xc", "-"]
            subprocess.run(compiler, input=NO_LOCKS, text=True, check=True)
            self.assert_reads("a.h5:/x", [1, 2], LD_PRELOAD=str(shim))
            self.assert_reads("links.h5:/x", [1, 2], LD_PRELOAD=str(shim))
        forced = {"LD_PRELOAD": str(shim), "HDF5_USE_FILE_LOCKING": "TRUE"}
        done = self.run_deck(copy_step("x", "a.h5:/x"), **forced)
        self.assertIn("HDF5_USE_FILE_LOCKING", done.stderr)

    def test_deep_groups_are_listed_up_to_the_limit(self):
        with self.file("a.h5") as file:
            group = file["/"]
            for _ in range(32_768):
                # Opened by reference, a group has no long path for HDF5 to copy.
                group = file[group.create_group("g").ref]
            group["x"] = [1]
            bottom = group.ref
        done = self.strew("inspect", "a.h5")
        self.assertEqual(done.stdout.split(":")[0], "/g" * 32_768 + "/x", done.stderr)
        with self.file("a.h5") as file:
            file[bottom].create_group("g")
        done = self.strew("inspect", "a.h5")
        self.assertEqual(done.returncode, 3)
        self.assertIn("more than 32768 deep", done.stderr)
