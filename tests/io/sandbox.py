"""A fresh folder in which to run the strew command on files that h5py writes."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np

BUILT = Path(__file__).resolve().parents[2] / "build" / "openmp" / "bin" / "strew"
STREW = Path(os.environ.get("STREW_COMMAND", BUILT)).resolve()
LONGEST_RUN = 300  # seconds


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(entry)}" for key, entry in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value)


def step(name, op, header="step", /, **keys):
    lines = "".join(f"{key} = {toml(value)}\n" for key, value in keys.items())
    return f"[[{header}]]\nname = '{name}'\nop = '{op}'\n{lines}"


def copy_step(name, source, keys=""):
    """A step whose result is the operand itself."""
    operand = f"{{ from = {toml(source)}{keys and ', '}{keys} }}"
    return step(name, "index", indices=[]) + f"input = {operand}\n"


class Sandbox(unittest.TestCase):
    program = STREW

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
            [*launcher, self.program, *arguments],
            cwd=self.folder,
            env={**os.environ, "OMP_NUM_THREADS": "1", **variables},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=LONGEST_RUN,
        )

    def spawn(self, *arguments, ignoring=(), stderr=subprocess.STDOUT):
        """Starts the program as a terminal would, even if the tests run under nohup or with &."""

        def set_signals():
            for number in signal.SIGINT, signal.SIGHUP:
                signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)
            signal.alarm(LONGEST_RUN)

        process = subprocess.Popen(
            [self.program, *arguments],
            cwd=self.folder,
            text=True,
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=stderr,
            preexec_fn=set_signals,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def run_deck(self, steps, *flags, **options):
        (self.folder / "deck.toml").write_text(steps)
        return self.strew("run", "deck.toml", "--output", "out.h5", *flags, **options)

    def contents(self):
        files = [path for path in self.folder.rglob("*") if path.is_file()]
        return {path: path.read_bytes() for path in files if path.stat().st_size}

    def output(self, name):
        with self.file("out.h5", "r") as file:
            return np.asarray(file[name][()])

    def assert_same(self, got, expected, what=""):
        np.testing.assert_array_equal(got, np.asarray(expected), err_msg=what, strict=True)

    def assert_runs(self, steps, *flags, **options):
        done = self.run_deck(steps, *flags, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def assert_fails(self, steps, code, cause, *flags, **options):
        done = self.run_deck(steps, *flags, **options)
        self.assertEqual(done.returncode, code, done.stderr)
        self.assertRegex(done.stderr, cause)

    def assert_reads(self, source, expected, keys="", **options):
        done = self.run_deck(copy_step("x", source, keys), **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assert_same(self.output("x"), expected, source)
        self.assertEqual(done.stderr, "")

    def assert_refused(self, source, cause, keys="", code=3, **options):
        done = self.run_deck(copy_step("x", source, keys), **options)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (code, 1), done.stderr)
        self.assertRegex(done.stderr, cause)
