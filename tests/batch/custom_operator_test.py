"""The operators that custom_command.cpp registers."""

import json

import numpy as np
from sandbox import STREW, Sandbox, step

TABLE = [[1.0, 2], [3, 4]]


class CustomOperators(Sandbox):
    program = STREW.with_name("strew_custom_command")

    def test_options_views_and_repeats(self):
        table = {"from": TABLE, "slice": "::-1", "permute": [1, 0]}
        deck = step("x", "Row_Sums", table=table, repeat=2, expect=[4.0, 6])
        deck += step("y", "row_sums", table=table, scale=2, negate=True, dim=1)
        self.assert_runs(deck, "--report", "r.json")
        self.assert_same(self.output("y"), [-2.0, -4.0])
        report = json.loads((self.folder / "r.json").read_text())
        self.assertEqual([entry["status"] for entry in report["steps"]], ["ok", "ok"])
        with self.file("out.h5") as file:
            self.assertRegex(file.attrs["deck"], "negate = false\nnote = 'a:/b'")
        changed = self.strew("run", "deck.toml", "--expect", "out.h5", "--set", "y.scale=3")
        self.assertEqual(changed.returncode, 1)

    def test_several_results_of_which_one_is_cut_short(self):
        self.assert_runs(step("x", "leading", index=1, expect={"flag": False}))
        self.assert_same(self.output("x/rows"), np.int8([[7, 0]]))
        self.assertIn("[5, 2] or less", self.strew("check", "deck.toml").stdout)
        self.assert_fails(step("x", "leading", index=6), 3, "leading: it cannot keep 6 of 5 rows")

    def test_resuming_skips_them(self):
        deck = step("x", "row_sums", table=TABLE) + step("y", "add", input="x", other=1)
        self.assertEqual(self.run_deck(deck, "--time-limit", "0").returncode, 75)
        self.assertIn("| resumed", self.assert_runs(deck, "--resume").stdout)
        self.assert_same(self.output("y"), [4.0, 8.0])

    def test_check_finds_what_a_run_would(self):
        for keys, code, cause in [
            (
                {"table": [1.0]},
                3,
                r"row_sums: table is float64 \[1\], but must be float64 of rank 2",
            ),
            ({"table": TABLE, "note": "refuse"}, 3, "row_sums: it was told to refuse"),
            ({"table": TABLE, "scale": "2"}, 2, "'scale' must be a number"),
            ({"table": TABLE, "scal": 2}, 2, "did you mean 'scale'"),
            ({}, 2, "needs the key 'table'"),
        ]:
            self.assert_fails(step("x", "row_sums", **keys), code, cause)
            self.assertRegex(self.strew("check", "deck.toml").stderr, cause)

    def test_a_bad_registration_is_refused(self):
        for name, cause in {
            "add": "one of that name",
            "Add": "lower case",
            "new": "'repeat'",
        }.items():
            self.assert_fails(step("x", "sqrt", input=1.0), 2, cause, CLASH=name)
