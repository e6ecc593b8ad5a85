"""Steps on data that exceeds their memory must give what they give with enough of it."""

import math
import os
import unittest

import numpy as np
from sandbox import Sandbox, step

REDUCTIONS = ["assign", "sum", "mean", "prod", "amin", "amax"]


class OutOfCore(Sandbox):
    def assert_same_within(self, memory, deck, how, **variables):
        """Every step must run out of core, as `how` shows, and have the bits of a plain run."""
        (self.folder / "deck.toml").write_text(deck)
        plain = self.strew("run", "deck.toml", "--output", "plain.h5")
        self.assertEqual(plain.returncode, 0, plain.stderr)
        self.assertNotIn(how, plain.stdout)
        done = self.assert_runs(deck, "--memory", memory, "--expect", "plain.h5", **variables)
        self.assertEqual(done.stdout.count(how), deck.count("[[step]]"), done.stdout)


class Streaming(OutOfCore):
    def values(self, rng, dtype, shape):
        if np.dtype(dtype).kind in "fc":
            values = 1 + rng.standard_normal(shape) / 300
            return (values * np.exp(1j * values) if dtype[0] == "c" else values).astype(dtype)
        return rng.integers(-99, 99, shape).astype(dtype)

    def test_every_reduction_and_type(self):
        rng = np.random.default_rng(0)
        count = 70_000
        # Lists of every kind: empty, short, and of two and three levels.
        index = np.where(rng.random(count) < 0.95, 3, rng.integers(0, 30, count) ** 2 // 100)
        self.store("in.h5", "index", index.astype("i4"))
        self.store("in.h5", "offsets", [0, 0, 1, 256, 512, 512, 769, 66_305, count, count])
        deck = ""
        for dtype in ["f2", "f4", "f8", "c8", "i1", "u8", "?"]:
            self.store("in.h5", f"src{dtype}", self.values(rng, dtype, (count, 2)))
            self.store("in.h5", f"input{dtype}", self.values(rng, dtype, (10, 2)))
            for n, reduce in enumerate(REDUCTIONS):
                if (dtype[0] == "c" and reduce[:2] == "am") or (dtype, reduce) == ("?", "mean"):
                    continue
                src = {"from": f"in.h5:/src{dtype}", "slice": ":, 0" if n % 2 else ":"}
                table = {**src, "from": f"in.h5:/input{dtype}"}
                deck += step(
                    f"i{reduce}{dtype}",
                    "index_reduce",
                    input=table,
                    index="in.h5:/index",
                    src=src,
                    reduce=reduce,
                    include_self=len(deck) % 2 == 0,
                )
                if reduce != "assign":
                    deck += step(
                        f"s{reduce}{dtype}",
                        "segment_reduce",
                        src={**src, "slice": ":" if n == 2 else ":, 1"},
                        offsets="in.h5:/offsets",
                        reduce=reduce,
                    )
        self.assert_same_within("100K", deck, "piecewise")

    def test_exact_sums(self):
        rng = np.random.default_rng(2)
        count = 30_000
        self.store("in.h5", "index", rng.integers(-1, 9, count))
        self.store("in.h5", "offsets", [0, 0, 1, 20_000, count])
        deck = ""
        for dtype, spread in [("f2", 8), ("f4", 100), ("f8", 3), ("c16", 1020)]:
            values = self.values(rng, dtype, (count + 10, 2)) * rng.choice([-1, 1], (count + 10, 2))
            values = (values * 2.0 ** rng.integers(-spread, spread, values.shape)).astype(dtype)
            self.store("in.h5", f"src{dtype}", values[10:])
            self.store("in.h5", f"input{dtype}", values[:10])
            for reduce in ("sum", "mean"):
                keys = {"src": f"in.h5:/src{dtype}", "reduce": reduce, "order": "exact"}
                deck += step(
                    f"s{reduce}{dtype}", "segment_reduce", offsets="in.h5:/offsets", **keys
                )
                keys |= {"input": f"in.h5:/input{dtype}", "index": "in.h5:/index", "bounds": "skip"}
                deck += step(
                    f"i{reduce}{dtype}", "index_reduce", include_self=dtype != "f8", **keys
                )
        self.assert_same_within("50K", deck, "piecewise")

    def test_exact_sums_that_need_further_passes(self):
        rng = np.random.default_rng(3)
        large = rng.random((9000, 2)) * 2.0 ** rng.integers(0, 600, (9000, 2))
        bins = rng.integers(0, 300, 9000)
        large[bins % 3 == 0, 1] = 0
        small = rng.random((9000, 2))
        small[:40, 0] = [np.inf, -np.inf, np.nan, 1e308] * 10
        self.store("in.h5", "src", np.concatenate([large, small, -large]))
        self.store("in.h5", "index", np.tile(bins, 3))
        self.store("in.h5", "input", rng.random((300, 2)))
        keys = {name: f"in.h5:/{name}" for name in ("input", "index", "src")}
        deck = "".join(
            step(reduce, "index_reduce", reduce=reduce, order="exact", **keys)
            for reduce in ("sum", "mean")
        )
        self.assert_same_within("100K", deck, "piecewise", OMP_NUM_THREADS="3")

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "the sanitizer needs a large address space")
    def test_exact_sums_of_wide_weights_keep_the_budget(self):
        rng = np.random.default_rng(4)
        bins, count = 1 << 20, 1 << 22
        index, weights = rng.integers(0, bins, count), np.exp(-0.5 * (30 * rng.random(count)) ** 2)
        self.store("in.h5", "index", index)
        self.store("in.h5", "src", weights)
        table = {"shape": [bins], "dtype": "float64"}
        deck = step(
            "x", "index_reduce", input=table, index="in.h5:/index", src="in.h5:/src", order="exact"
        )
        self.assert_runs(deck, "--memory", "60M", launcher=["prlimit", f"--as={300 << 20}"])
        for where, got in enumerate(self.output("x")[:20]):
            self.assertEqual(got, math.fsum(weights[index == where]))

    def test_joined_chunked_and_adjusted_operands_on_several_threads(self):
        rng = np.random.default_rng(1)
        for n, count in enumerate([30_001, 0, 7, 50_000]):
            with self.file(f"snap.{n}.h5") as file:
                cells = np.minimum(
                    rng.integers(-9, 5000, (count, 2)), rng.integers(0, 2000, (count, 2))
                )
                file.create_dataset("cells", data=cells.astype("f4"))
                file.create_dataset(
                    "x",
                    data=rng.standard_normal((count, 2)),
                    maxshape=(None, 2),
                    chunks=(777, 1),
                    compression="gzip",
                )
        cells, x = {"join": "snap.*.h5:/cells"}, {"join": "snap.*.h5:/x"}
        table = {"shape": [1500], "dtype": "float64", "fill": 0.1}
        deck = ""
        for bounds in ("skip", "wrap", "clamp"):
            deck += step(
                bounds,
                "index_reduce",
                input=table,
                src=x,
                bounds=bounds,
                index={"from": cells, "index_base": 1},
            )
        deck += step(
            "count", "index_reduce", input=table, index=cells, src=0.1, bounds="skip", repeat=2
        )
        deck += step(
            "turned",
            "index_reduce",
            input={**table, "dtype": "float32"},
            bounds="skip",
            index={"from": cells, "slice": "::-1"},
            src={"from": x, "dtype": "float32", "slice": ":, ::-1"},
        )
        ends = [1, *sorted(rng.integers(1, 80_009, 1000).tolist()), 80_009]
        deck += step(
            "segments",
            "segment_reduce",
            src={"from": x, "slice": ":, 1"},
            offsets={"from": ends, "index_base": 1},
        )
        self.assert_same_within(
            "400K", deck, "piecewise", OMP_NUM_THREADS="4", OMP_WAIT_POLICY="passive"
        )
        self.assertEqual(
            self.strew("check", "deck.toml", "--memory", "400K").stdout.count("streamed"), 6
        )

    def test_errors_are_those_of_a_run_in_memory(self):
        index = np.zeros((50_000, 2))
        index[[41_234, 45_000], 1] = 7
        self.store("in.h5", "bad", index)
        self.store("in.h5", "broken", index / 2)
        for deck in (
            step("x", "index_reduce", input=[0.0], index="in.h5:/bad", src=1),
            step("x", "index_reduce", input=[0.0], index="in.h5:/broken", src=1),
            step("x", "segment_reduce", src="in.h5:/bad", offsets=[0, 9]),
        ):
            plain = self.run_deck(deck)
            self.assertEqual(plain.returncode, 3)
            self.assertEqual(self.run_deck(deck, "--memory", "100K").stderr, plain.stderr)

    def test_the_budget_counts_conversions_and_what_a_loop_keeps(self):
        self.store("in.h5", "x", np.ones(50_000))
        narrow = {"from": "in.h5:/x", "dtype": "int8"}
        deck = step("x", "segment_reduce", src=narrow, offsets=[0, 50_000], reduce="amax")
        self.assert_same_within("300K", deck, "piecewise")

        deck = step("x", "loop", input=[0.0, 0.0], times=2)
        for name, last in zip("abcd", "xabc", strict=True):
            deck += step(
                name, "index_reduce", "step.body", input=last, index=narrow, src="in.h5:/x"
            )
        for memory, planned in {"1G": 4, "5M": 1, "200K": 0}.items():
            done = self.assert_runs(deck, "--memory", memory)
            self.assertEqual(done.stdout.count("planned once"), planned, memory)
            self.assert_same(self.output("x"), [0.0, 400_000])
        deck = step("x", "loop", input="in.h5:/x", times=0) + step(
            "y", "sqrt", "step.body", input="x"
        )
        self.assert_fails(deck, 4, "needs at least", "--memory", "200K")

    def test_what_cannot_be_streamed_is_refused(self):
        self.store("in.h5", "x", np.zeros(50_000))
        deck = step("x", "sqrt", input="in.h5:/x")
        self.assert_fails(
            deck, 4, "needs at least 781.2 KiB, and --memory is 512.0 KiB", "--memory", "0.5MiB"
        )
        for size in ("500", "-1G", "lots"):
            self.assert_fails(deck, 2, "must be a size", f"--memory={size}")

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "the sanitizer needs a large address space")
    def test_the_budget_comes_from_the_limits(self):
        with self.file("in.h5") as file:
            file.create_dataset("x", (1 << 26,), "f8", chunks=(1 << 16,), fillvalue=0.5)
        deck = step("x", "segment_reduce", src="in.h5:/x", offsets=[0, 1 << 26])
        self.assert_runs(deck, launcher=["prlimit", f"--as={400 << 20}"])
        self.assertEqual(self.output("x"), 1 << 25)


class Picking(OutOfCore):
    def test_every_gather_under_every_bounds(self):
        rng = np.random.default_rng(2)
        for n in range(3):
            with self.file(f"{n}.h5") as file:
                file.create_dataset(
                    "x", data=rng.random((3000, 3, 2)), chunks=(100, 2, 2) if n else None
                )
        joined = {"join": "?.h5:/x"}
        turned = {"from": joined, "slice": "::-2", "permute": [1, 0, 2]}
        deck = ""
        for bounds in ("error", "skip", "wrap", "clamp"):
            reach = 4500 if bounds == "error" else 12_000
            i = rng.integers(-reach, reach, 12)
            for n, (op, keys) in enumerate(
                [
                    ("index_select", {"input": joined, "index": i.reshape(3, 4).tolist()}),
                    ("index_select", {"input": turned, "index": int(i[0]), "dim": -2}),
                    ("index_select", {"input": joined, "index": []}),
                    (
                        "index_select",
                        {"input": joined, "index": {"from": [1, 9000], "index_base": 1}},
                    ),
                    ("gather", {"input": joined, "index": i.reshape(6, 2, 1).tolist()}),
                    ("take", {"input": turned, "index": (5 * i).tolist()}),
                    ("gather_nd", {"input": joined, "index": np.c_[i, i % 3 - 1].tolist()}),
                    (
                        "gather_nd",
                        {"input": turned, "index": i.reshape(3, 4, 1).tolist(), "batch_dims": 1},
                    ),
                    ("index", {"input": turned, "indices": [":", i.tolist(), [1]]}),
                    (
                        "index",
                        {"input": joined, "indices": [(np.arange(9000) % 1001 == 5).tolist()]},
                    ),
                    (
                        "embedding_bag",
                        {"input": joined, "index": i.tolist(), "offsets": [0, 5, 12]},
                    ),
                    (
                        "gather_scatter",
                        {
                            "input": {"shape": [2, 3, 2], "dtype": "float64"},
                            "src": joined,
                            "index": (i % 2).tolist(),
                            "src_index": i.tolist(),
                        },
                    ),
                ]
            ):
                deck += step(f"{bounds}{n}", op, bounds=bounds, **keys)
        self.assert_same_within("300K", deck, " rows of ")

    def test_only_the_chunks_that_are_needed_are_read(self):
        with self.file("in.h5") as file:
            table = file.create_dataset(
                "x", data=np.arange(1 << 18), chunks=(1024,), compression="gzip"
            )
            for chunk in set(range(256)) - {0, 2, 3, 200}:
                table.id.write_direct_chunk((1024 * chunk,), b"not a chunk")
        rows = [1023, 2048, 4095, 200 * 1024 + 5, 0, 2048]
        done = self.assert_runs(step("x", "index_select", input="in.h5:/x", index=rows))
        self.assertIn("read 5 of the 262144 rows of input", done.stdout)
        self.assert_same(self.output("x"), rows)
        self.assert_fails(
            step("x", "index_select", input="in.h5:/x", index=[1024]), 3, "cannot read it"
        )

    def test_a_broadcast_table_is_never_spelt_out(self):
        self.store("in.h5", "x", np.arange(200_000))
        table = {"from": "in.h5:/x", "expand": [1, 1_000_000, 200_000]}
        self.assert_runs(step("x", "take", input=table, index=[200_007, 5], expect=[7, 5]))

    def test_a_bad_index_into_a_huge_table(self):
        with self.file("in.h5") as file:
            file.create_dataset("x", (1 << 38, 4), "f4", chunks=(1024, 4))
        for op, keys in {"index_select": {}, "embedding_bag": {"offsets": [0, 2]}}.items():
            self.assert_fails(
                step("x", op, input="in.h5:/x", index=[0, 1 << 38], **keys),
                3,
                f"{op}: index has the value {1 << 38} at position 1.* extent {1 << 38}",
            )
