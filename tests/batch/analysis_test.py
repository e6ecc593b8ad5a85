"""The element-wise steps, bucketize, unique, argsort and loop, against NumPy."""

import numpy as np
from sandbox import Sandbox, step

FLOATS = ["f2", "f4", "f8"]
INTEGERS = [kind + size for kind in "iu" for size in "1248"]
COMPARISONS = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"]


def samples(rng, dtype, shape):
    """Random bits, among which are the special values and equal pairs."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        return (rng.integers(-2, 3, shape) / 3 + 1j * rng.integers(-2, 3, shape) / 7).astype(dtype)
    values = np.frombuffer(rng.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    special = [0, -0.0, np.inf, -np.inf, np.nan, 1, 3] if dtype.kind == "f" else [0, 1, 3]
    return np.where(rng.random(shape) < 0.3, rng.choice(special, shape).astype(dtype), values)


def product(a, b):
    """NumPy may fuse the parts of a complex product."""
    real, imag = a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real
    return np.stack([real, imag], axis=-1).view(a.dtype)[..., 0]


class Elementwise(Sandbox):
    def test_every_operation_and_type_has_the_bits_of_numpy(self):
        rng = np.random.default_rng(0)
        deck, expected = "", {}
        for dtype in [*FLOATS, *INTEGERS, "?", "c8", "c16"]:
            a, b = samples(rng, dtype, (40, 1, 3)), samples(rng, dtype, (3, 37))
            self.store("in.h5", f"a{dtype}", a)
            self.store("in.h5", f"b{dtype}", b)
            ops = ["add", "multiply", *COMPARISONS[4 if dtype[0] == "c" else 0 :]]
            ops += ["subtract"] * (dtype != "?") + ["divide", "sqrt"] * (dtype in FLOATS)
            for op in ops:
                operands = {"input": f"in.h5:/a{dtype}"}
                if op != "sqrt":
                    operands["other"] = {
                        "from": f"in.h5:/b{dtype}",
                        "slice": "::-1",
                        "permute": [1, 0],
                    }
                deck += step(op + dtype, op, **operands)
                function = product if (op, dtype[0]) == ("multiply", "c") else getattr(np, op)
                with np.errstate(all="ignore"):
                    expected[op + dtype] = function(*[a, b[::-1].T][: len(operands)])
        self.assert_runs(deck, OMP_NUM_THREADS="2")
        for name, values in expected.items():
            got = self.output(name)
            self.assert_same(got, values, name)
            if got.dtype.kind == "f":
                self.assert_same(np.signbit(got)[got == 0], np.signbit(values)[got == 0], name)

    def test_long_operands_are_cut_into_tasks(self):
        a = np.random.default_rng(1).random((70_001, 3))
        self.store("in.h5", "a", a)
        deck = step("square", "multiply", input="in.h5:/a", other="in.h5:/a")
        deck += step("x", "divide", input="square", other={"from": "in.h5:/a", "slice": ":, :1"})
        for flags in ((), ("--emulate", "h100")):
            self.assert_runs(deck, *flags, OMP_NUM_THREADS="2")
            self.assert_same(self.output("x"), a * a / a[:, :1])

    def test_a_literal_takes_the_type_of_the_other_operand(self):
        self.store("in.h5", "a", np.float32([0.1, 4]))
        self.assert_runs(
            step("x", "subtract", input=1, other="in.h5:/a")
            + step("y", "equal", input="in.h5:/a", other=0.1)
            + step("z", "multiply", input=[1, 2], other=0.5)
            + step(
                "b",
                "divide",
                input={"from": 1, "dtype": "bfloat16"},
                other=3,
                expect={"from": 0.333984375, "dtype": "bfloat16"},
            )
        )
        self.assert_same(self.output("x"), 1 - np.float32([0.1, 4]))
        self.assert_same(self.output("y"), [True, False])
        self.assert_same(self.output("z"), [0.5, 1])

    def test_bad_operands_are_named_by_run_and_by_check(self):
        single = {"from": [1], "dtype": "float32"}
        for op, keys, cause in [
            ("add", {"input": single, "other": {"from": 1, "dtype": "int8"}}, "other is int8, but"),
            ("add", {"input": {"from": 1, "dtype": "int8"}, "other": 0.5}, "0.5 does not fit int8"),
            ("divide", {"input": 4, "other": 2}, "not defined for int64"),
            ("less", {"input": {"from": 1, "dtype": "complex64"}, "other": 2}, "for complex64"),
            ("add", {"input": [1, 2], "other": [1, 2, 3]}, "do not broadcast"),
            ("unique", {"input": single}, "must have an integer type"),
            ("argsort", {"keys": [[1]]}, "must be a vector"),
            ("argsort", {"keys": [0.5]}, "an integer type"),
            ("bucketize", {"input": 1, "boundaries": 1}, "must be a vector"),
        ]:
            self.assert_fails(step("x", op, **keys), 3, cause)
            self.assertRegex(self.strew("check", "deck.toml").stderr, cause)
        self.assert_fails(step("x", "sqrt", input=1.0, grad=1.0), 2, "has no gradient")


class Binning(Sandbox):
    def test_bucketize_is_searchsorted_for_every_count_of_boundaries(self):
        rng = np.random.default_rng(2)
        values = np.append(rng.integers(-2, 22, 99) / 2, np.nan).astype("f4").reshape(20, 5)
        self.store("in.h5", "x", values)
        cases = {
            f"{n}{side}": (np.sort(rng.integers(0, 10, n)), side)
            for n in range(12)
            for side in ("left", "right")
        }
        self.assert_runs(
            "".join(
                step(
                    name,
                    "bucketize",
                    input="in.h5:/x",
                    boundaries=edges.tolist(),
                    right=side == "right",
                )
                for name, (edges, side) in cases.items()
            )
        )
        for name, (edges, side) in cases.items():
            self.assert_same(self.output(name), np.searchsorted(edges, values, side), name)

    def test_unique_of_every_integer_type(self):
        rng = np.random.default_rng(3)
        for dtype in INTEGERS:
            self.store("in.h5", dtype, samples(rng, dtype, (50, 7)))
        self.assert_runs(
            "".join(
                step(
                    dtype, "unique", input={"from": f"in.h5:/{dtype}", "permute": [1, 0]}, repeat=2
                )
                for dtype in INTEGERS
            )
        )
        for dtype in INTEGERS:
            with self.file("in.h5") as file:
                ids = file[dtype][()].T
            values, inverse, counts = np.unique(ids, return_inverse=True, return_counts=True)
            self.assert_same(self.output(f"{dtype}/values"), values)
            self.assert_same(self.output(f"{dtype}/inverse"), inverse.reshape(ids.shape))
            self.assert_same(self.output(f"{dtype}/counts"), counts)

    def test_argsort_of_every_integer_type(self):
        rng = np.random.default_rng(4)
        keys = {dtype: rng.choice(samples(rng, dtype, (40,)), 300) for dtype in INTEGERS}
        for dtype, values in keys.items():
            self.store("in.h5", dtype, values)
        self.assert_runs("".join(step(name, "argsort", keys=f"in.h5:/{name}") for name in keys))
        for dtype, values in keys.items():
            self.assert_same(self.output(dtype), np.argsort(values, kind="stable"))

    def test_check_does_not_fail_on_the_sizes_that_it_has_to_guess(self):
        deck = step("id", "unique", input=[7, 7, 9])
        deck += step("many", "greater", input="id/counts", other=[1, 1])
        deck += step("x", "masked_select", input="id/values", mask="many")
        self.assert_runs(deck)
        self.assert_same(self.output("x"), [7])
        checked = self.strew("check", "deck.toml")
        self.assertEqual(checked.returncode, 0, checked.stderr)


class Loops(Sandbox):
    def test_a_loop_has_the_bits_of_its_steps_written_out(self):
        rng = np.random.default_rng(4)
        self.store("in.h5", "x", rng.random(5).astype("f4"))
        self.store("in.h5", "i", rng.integers(0, 5, 3000))

        def body(value, end, table):
            return (
                step(f"j{end}", "subtract", table, input=4, other="in.h5:/i")
                + step(f"g{end}", "take", table, input=value, index=f"j{end}")
                + step(
                    f"s{end}",
                    "index_reduce",
                    table,
                    input=value,
                    index="in.h5:/i",
                    src=f"g{end}",
                    reduce="mean",
                )
            )

        looped = step("x", "loop", input="in.h5:/x", times=3, expect="s2") + body(
            "x", "", "step.body"
        )
        written = body("in.h5:/x", 0, "step") + body("s0", 1, "step") + body("s1", 2, "step")
        done = self.assert_runs(written + looped)
        self.assertIn("3 iterations; 'g' planned once; 's' planned once", done.stdout)
        self.assertEqual(self.strew("check", "deck.toml").returncode, 0)
        with self.file("out.h5") as file:
            self.assertNotIn("g", file)
            (self.folder / "again.toml").write_text(file.attrs["deck"])
        self.assertEqual(self.strew("run", "again.toml", "--expect", "out.h5").returncode, 0)
        for setting in ("x.times=2", "x.body.s.reduce=sum"):
            self.assertEqual(self.strew("run", "deck.toml", "--set", setting).returncode, 1)

    def test_indices_and_shapes_may_change(self):
        jump = step("p", "loop", input=[0, 0, 1, 2, 3, 4], times=2)
        jump += step("next", "take", "step.body", input="p", index="p")
        grow = step("v", "loop", input=[1], times=3)
        grow += step("last", "take", "step.body", input="v", index=[-1])
        grow += step("next", "add", "step.body", input={"join": ["v", "last"]}, other=1)
        self.assertNotIn("p' planned", self.assert_runs(jump + grow).stdout)
        self.assert_same(self.output("p"), [0, 0, 0, 0, 0, 1])
        self.assert_same(self.output("v"), [4, 4, 4, 4])
        self.assertIn("[1] -> [4]", self.strew("check", "deck.toml").stdout)

    def test_loops_nest_and_may_not_run(self):
        deck = step("x", "loop", input=1, times=3, repeat=2)
        deck += step("y", "loop", "step.body", input=0, times=2)
        deck += step("z", "add", "step.body.body", input="y", other="x")
        deck += step("y", "loop", input="x", times=0) + step(
            "z", "add", "step.body", input="y", other=1
        )
        self.assert_runs(deck)
        self.assertEqual((self.output("x"), self.output("y")), (8, 8))

    def test_resuming_notices_a_change_in_what_the_body_reads(self):
        deck = step("x", "loop", input=0, times=2)
        deck += step("y", "add", "step.body", input="x", other="in.h5:/x")
        deck += step("late", "take", input="late.h5:/x", index=0)
        self.store("in.h5", "x", 1)
        self.assertEqual(self.run_deck(deck).returncode, 3)
        self.store("late.h5", "x", [1])
        (self.folder / "in.h5").unlink()
        self.store("in.h5", "x", 5)
        self.assert_runs(deck, "--resume")
        self.assertEqual(self.output("x"), 10)

    def test_faults_are_named(self):
        loop = step("x", "loop", input=[0], times=5)
        add = step("y", "add", "step.body", input="x", other=1)
        for deck, code, cause in [
            (loop, 2, "needs the key 'body'"),
            (loop + "strategy = 'wide'\n" + add, 2, "give it to the steps of its body"),
            (loop + add + "expect = 1\n", 2, "for the loop itself"),
            (loop + step("y", "unique", "step.body", input="x"), 2, "one result"),
            (loop + add + step("z", "sqrt", input="y"), 2, "result of an earlier step"),
            (loop + step("x", "sqrt", "step.body", input="x"), 2, "already a step named 'x'"),
            (
                loop + step("y", "take", "step.body", input=[1, 2], index="x"),
                3,
                "'y', in iteration 3: take: index has the value 2",
            ),
        ]:
            self.assert_fails(deck, code, cause)
