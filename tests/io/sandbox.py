"""A fresh folder in which to run the strew command on files that h5py writes."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np

BUILT = Path(__file__).resolve().parents[2] / "build" / "openmp" / "bin" / "strew"
STREW = Path(os.environ.get("STREW_COMMAND", BUILT)).resolve()


def copy_step(name, source, keys=""):
    """A step whose result is the operand itself."""
    operand = f"{{ from = {json.dumps(source)}{keys and ', '}{keys} }}"
    return f"[[step]]\nname = '{name}'\nop = 'index'\nindices = []\ninput = {operand}\n"


class Sandbox(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def file(self, name, mode="a", **options):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return h5py.File(self.folder / name, mode, **options)

    def store(self, file, name, values, **attributes):
        with self.file(file) as opened:
            opened.create_dataset(name, data=values).attrs.update(attributes)

    def strew(self, *arguments, launcher=(), **variables):
        return subprocess.run(
            [*launcher, STREW, *arguments],
            cwd=self.folder,
            env={**os.environ, "OMP_NUM_THREADS": "1", **variables},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )

    def run_deck(self, steps, *flags, **options):
        (self.folder / "deck.toml").write_text(steps)
        return self.strew("run", "deck.toml", "--output", "out.h5", *flags, **options)

    def output(self, name):
        with self.file("out.h5", "r") as file:
            return np.asarray(file[name][()])

    def assert_same(self, got, expected, what=""):
        np.testing.assert_array_equal(got, np.asarray(expected), err_msg=what, strict=True)

    def assert_reads(self, source, expected, keys="", warning=None, **options):
        done = self.run_deck(copy_step("x", source, keys), **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assert_same(self.output("x"), expected, source)
        if warning is None:
            self.assertEqual(done.stderr, "")
        else:
            self.assertRegex(done.stderr, f"warning: .*{warning}")

    def assert_refused(self, source, cause, keys="", code=3, **options):
        done = self.run_deck(copy_step("x", source, keys), **options)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (code, 1), done.stderr)
        self.assertRegex(done.stderr, cause)
