"""strew-md, against every pair of atoms in NumPy."""

import csv
from xml.etree import ElementTree

import numpy as np
from sandbox import STREW, Sandbox

CUTOFF = 2.5
DT = 0.005


def forces_and_potential(x, length):
    d = x[:, None] - x[None]
    d -= length * np.rint(d / length)
    r2 = (d**2).sum(axis=2) + np.diag(np.full(len(x), np.inf))
    r6 = np.where(r2 < CUTOFF**2, r2**-3, 0)
    shift = 4 * (CUTOFF**-12 - CUTOFF**-6)
    potential = np.where(r6 > 0, 4 * (r6 * r6 - r6) - shift, 0).sum() / 2
    return ((48 * r6 * (r6 - 0.5) / r2)[..., None] * d).sum(axis=1), potential


class Dynamics(Sandbox):
    program = STREW.with_name("strew-md")

    def run_on(self, x, v, *flags):
        with self.file("in.h5", "w") as file:
            file["x"], file["v"] = x, v
        inputs = ("--positions", "in.h5:/x", "--velocities", "in.h5:/v")
        return self.strew(*inputs, "--output", "out.h5", "--overwrite", *flags, OMP_NUM_THREADS="2")

    def test_it_follows_velocity_verlet_in_small_and_large_boxes(self):
        rng = np.random.default_rng(0)
        for side, spacing, steps in ((4, 1.3, 60), (7, 1.25, 60), (5, 3.0, 50)):
            length = side * spacing
            sites = np.stack(np.mgrid[:side, :side, :side], axis=-1).reshape(-1, 3)
            x = rng.permutation(spacing * sites + rng.uniform(-0.1, 0.1, sites.shape))
            x += length * rng.integers(-2, 3, x.shape)  # any image will do
            v = rng.normal(0, 1.2, x.shape)
            done = self.run_on(x, v, "--length", str(length), "--steps", str(steps))
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

            force, _ = forces_and_potential(x, length)
            for _ in range(steps):
                v += DT / 2 * force
                x += DT * v
                force, potential = forces_and_potential(x, length)
                v += DT / 2 * force
            offset = self.output("positions") - x
            np.testing.assert_allclose(offset - length * np.rint(offset / length), 0, atol=1e-10)
            np.testing.assert_allclose(self.output("velocities"), v, atol=1e-9)
            with open(self.folder / "out.history.csv") as file:
                last = list(csv.DictReader(file))[-1]
            self.assertAlmostEqual(float(last["potential"]), potential, 7)
            self.assertAlmostEqual(float(last["kinetic"]), (v**2).sum() / 2, 7)

    def test_paraview_gets_the_atoms(self):
        self.assertEqual(self.strew("--atoms", "50", "--output", "out.h5").returncode, 0)
        grid = ElementTree.parse(self.folder / "out.xdmf").findall("Domain/Grid/Grid")[-1]
        name, dataset = grid.find("Geometry/DataItem").text.split(":")
        with self.file(name, "r") as file:
            self.assert_same(file[dataset][()], self.output("positions"))

    def test_a_run_that_blows_up_fails_its_check(self):
        done = self.run_on(np.ones((2, 3)), np.zeros((2, 3)))
        self.assertEqual(done.returncode, 1)
        self.assertIn("FAILED  energy", done.stdout)
        self.assertIn("FAILED  energy", self.strew("--atoms", "200", "--dt", "0.1").stdout)

    def test_bad_input_is_named(self):
        x = np.eye(4, 3)
        self.assertIn("must have [4, 3]", self.run_on(x, x[:2]).stderr)
        self.assertIn("two cutoffs", self.run_on(x, x, "--length", "4").stderr)
