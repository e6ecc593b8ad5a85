"""strew::io::write on a file that exists, and the program's own use of HDF5, through probe.cpp."""

import random
import time

import numpy as np
from probe_runs import Probe

APPEND = ("--fault", "append", "--warm-up", "1")


class Appending(Probe):
    def assert_holds(self, count):
        with self.file("many.h5", "r") as file:
            self.assert_same(file["mine"][()], np.arange(50_000))
            self.assertGreaterEqual(len(file["series"]), count)
            for name, values in file["series"].items():
                self.assertEqual(set(values[()]), {int(name)})

    def test_no_kill_costs_what_was_there(self):
        moments = random.Random(0)
        for _ in range(15):
            with self.file("many.h5", "w") as file:
                file["mine"] = np.arange(50_000)
            process = self.start(*APPEND, "--steps", "100000")
            time.sleep(moments.uniform(0, 0.1))
            process.kill()
            self.assert_holds(1 + process.stdout.read().count("going"))
        self.ends(0, *APPEND, "--steps", "3")
        self.assertEqual(self.names(), ["many.h5"])

    def test_the_bytes_written_grow_only_with_the_datasets(self):
        flags = ("--fault", "append", "--warm-up", "12", "--steps", "100000", "--rows", "10000")
        process = self.start(*flags)
        while "going 600" not in process.stdout.readline():
            self.assertIsNone(process.poll())
        with open(f"/proc/{process.pid}/io") as counters:
            written = int(dict(line.split(":") for line in counters)["wchar"])
        process.kill()
        process.wait()
        self.assertLess(written, 4 * sum(file.stat().st_size for file in self.folder.glob("*.h5")))

    def test_a_file_that_the_program_leaves_open_is_closed_at_its_exit(self):
        self.ends(0, "--output", "out.h5", "--fault", "own file")
        with self.file("own.h5", "r") as file:
            self.assertEqual(file["x"][()], 7)

    def test_a_file_that_is_protected_or_open_is_left_alone(self):
        self.store("many.h5", "mine", [1])
        with self.file("many.h5", "r"):
            self.changes_nothing(4, *APPEND, says="it is open elsewhere")
        (self.folder / "many.h5").chmod(0o444)
        self.changes_nothing(4, *APPEND, says="it is write-protected")
