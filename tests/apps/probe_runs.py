"""Runs probe.cpp in a sandbox. STREW_LAUNCHER, such as "mpirun -n", adds the MPI tests."""

import json
import os
import subprocess

from sandbox import STREW, Sandbox

OUT = ("--output", "out.h5")
ONE_STEP = (*OUT, "--resume", "--time-limit", "0")
CHECKPOINT = "out.h5.resume/checkpoint.h5"
LAUNCHER = os.environ.get("STREW_LAUNCHER", "").split()


class Probe(Sandbox):
    program = STREW.with_name("strew_probe")

    def ends(self, code, *flags, says="^", **options):
        done = self.strew(*flags, **options)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        self.assertRegex(done.stdout + done.stderr, says)
        return done

    def start(self, *flags, wait=True, **options):
        process = self.spawn(*flags, **options)
        while wait and (line := process.stdout.readline()) and "going" not in line:
            pass
        return process

    def names(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))

    def checkpoint_step(self):
        with self.file(CHECKPOINT, "r") as file:
            return json.loads(file.attrs["checkpoint"].splitlines()[0])["step"]

    def assert_same_series(self, folder):
        for name in sorted((self.folder / folder).iterdir()):
            if name.is_dir():
                continue
            if name.suffix in (".xdmf", ".csv"):
                self.assertEqual((self.folder / name.name).read_text(), name.read_text())
            else:
                done = subprocess.run(
                    [STREW, "diff", name, self.folder / name.name], capture_output=True
                )
                self.assertEqual(done.returncode, 0, done.stdout)

    def assert_rows_migrate(self, **options):
        self.ends(0, *OUT, "--fault", "migrate", **options)
        self.assert_same(self.output("reversed"), self.output("table")[::-1])
        self.assert_same(self.output("arrived"), self.output("tracers"))

    def plain_run(self, *flags, **options):
        (self.folder / "plain").mkdir()
        self.ends(0, "--output", "plain/out.h5", *flags, **options)

    def changes_nothing(self, code, *flags, **options):
        before = self.contents()
        done = self.ends(code, *flags, **options)
        self.assertEqual(self.contents(), before)
        return done
