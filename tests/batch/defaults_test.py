"""What a deck does where it says nothing, and that no key of a step is ignored."""

import numpy as np
from sandbox import Sandbox, step

ZEROS = {"shape": [2], "dtype": "float64"}
TERMS = {"index": [0, 0, 0], "src": [1.0, 1e-20, -1.0]}


class NegativeIndices(Sandbox):
    def test_only_the_forms_of_numpy_and_onnx_count_from_the_end(self):
        table, last = {"input": [1.0, 2.0]}, {"index": [-1]}
        strict = {
            "gather": last,
            "index_select": last,
            "scatter": {**last, "src": [5]},
            "index_reduce": {**last, "src": [5]},
            "embedding_bag": {**last, "offsets": [0, 1]},
            "gather_scatter": {"index": [0], "src": [5], "src_index": [-1]},
        }
        lenient = {
            "index": {"indices": [[-1]]},
            "take": last,
            "gather_nd": {"index": [[-1]]},
            "index_put": {"indices": [[-1]], "src": [5]},
            "put": {**last, "src": [5]},
            "scatter_nd": {"index": [[-1]], "src": [5]},
        }
        for plan in False, True:
            for op, keys in strict.items():
                keys = {**table, **keys, "plan": plan}
                self.assert_fails(step("x", op, **keys), 3, "value -1 .*skip.*error if it counts")
                self.assert_runs(step("x", op, **keys, bounds="error"))
            for op, keys in lenient.items():
                self.assert_runs(step("x", op, **table, **keys, plan=plan))
                self.assertIn(self.output("x").tolist(), ([2], [1, 5]))


class UnchosenZeros(Sandbox):
    def assert_gives(self, deck, expected):
        """So does the deck that the output stores."""
        for _ in range(2):
            self.assert_runs(deck)
            self.assertEqual(self.output("x").tolist(), expected)
            with self.file("out.h5", "r") as file:
                deck = file.attrs["deck"]

    def test_they_join_only_a_sum(self):
        for reduce, keys, expected in [
            ("mean", {"input": ZEROS}, [3, 0]),
            ("prod", {"input": {"from": ZEROS, "dtype": "float32"}}, [9, 0]),
            ("amin", {"input": {"join": [ZEROS]}}, [3, 0]),
            ("mean", {"input": {**ZEROS, "fill": 0}}, [2, 0]),
            ("mean", {"input": ZEROS, "include_self": True}, [2, 0]),
        ]:
            deck = step("x", "scatter", reduce=reduce, index=[0, 0], src=3, **keys)
            self.assert_gives(deck, expected)

    def test_a_loop_leaves_them_out_of_its_first_iteration(self):
        product = {"reduce": "prod", "index": [0, 0], "src": 3}
        for start, times, keys, expected in [
            (ZEROS, 1, {"input": "x"}, 9),
            (ZEROS, 3, {"input": "x"}, 9**3),
            (ZEROS, 2, {"input": {"join": ["x"]}, "plan": True}, 9**2),
            (ZEROS, 2, {"input": "x", "include_self": True}, 0),
            ({**ZEROS, "fill": 0}, 2, {"input": "x"}, 0),
        ]:
            loop = step("x", "loop", input=start, times=times)
            body = step("y", "scatter", "step.body", **product, **keys)
            self.assert_gives(loop + body, [expected, 0])
        loops = step("x", "loop", input=ZEROS, times=2)
        loops += step("inner", "loop", "step.body", input="x", times=3)
        for value, expected in ("inner", 9**6), ("x", 9**2):
            body = step("y", "scatter", "step.body.body", input=value, **product)
            self.assert_gives(loops + body, [expected, 0])


class Keys(Sandbox):
    def test_a_loop_passes_its_options_on(self):
        inner = step("inner", "loop", "step.body", input="x", times=1)
        keys = {"input": "inner", "index": [0, 0, 0, 9], "src": [1.0, 1e-20, -1.0, 5.0]}
        for own, expected in ({}, 1e-20), ({"order": "fixed"}, 0.0):
            self.assert_runs(
                step("x", "loop", input=[0.0], times=1.0, order="exact", bounds="skip", plan=True)
                + inner
                + step("sum", "index_reduce", "step.body.body", **keys, **own)
            )
            self.assert_same(self.output("x"), [expected])

    def test_one_that_could_do_nothing_is_refused(self):
        table, mask = {"input": [1.0, 2.0]}, {"mask": [True, False]}
        for op, keys, code, cause in [
            ("take", {"index": [0], "fill": 7}, 2, "needs bounds = skip"),
            ("take", {"index": [0], "fill": 7, "bounds": "clamp"}, 2, "needs bounds = skip"),
            ("sqrt", {"bounds": "skip"}, 2, "has no index"),
            ("masked_select", {**mask, "bounds": "wrap"}, 2, "has no index"),
            ("masked_scatter", {**mask, "src": [1], "reduce": "sum"}, 3, "assign"),
            ("nonzero", {"strategy": "binned"}, 3, "strategy"),
            ("index_reduce", {**TERMS, "winners": "w"}, 3, "winners"),
            ("index", {"indices": [{"from": mask["mask"], "index_base": 1}]}, 3, "base"),
        ]:
            self.assert_fails(step("x", op, **table, **keys), code, cause)
        loop = step("x", "loop", **table, times=1, bounds="wrap")
        self.assert_fails(loop + step("y", "sqrt", "step.body", input="x"), 2, "has no index")


class NothingCompared(Sandbox):
    def test_a_golden_dataset_that_the_deck_no_longer_makes(self):
        first, second = (step(name, "sqrt", input=[4.0]) for name in "ab")
        self.assert_runs(first + second)
        (self.folder / "out.h5").rename(self.folder / "golden.h5")
        golden = ("--expect", "golden.h5")
        self.assert_runs(first + second, *golden, "--shard", "0/2")
        self.assert_runs(first + second + "save = false", *golden)
        self.assert_fails(first, 1, "it has /b, which the run does not make", *golden)

    def test_a_run_that_saves_nothing(self):
        self.store("golden.h5", "in", [4.0])
        deck = step("a", "sqrt", input="golden.h5:/in", save=False)
        self.assert_fails(deck, 1, "golden.h5': the run saves nothing", "--expect", "golden.h5")

    def test_files_without_numbers(self):
        self.file("empty.h5").close()
        self.store("text.h5", "x", np.bytes_("same"))
        for name in "empty.h5", "text.h5":
            done = self.strew("diff", name, name)
            self.assertEqual(done.returncode, 1)
            self.assertIn("nothing was compared", done.stderr)
