"""Members of records, joined datasets, and what `strew inspect` shows of records and text."""

import h5py
import numpy as np
from sandbox import Sandbox, copy_step, step

STATE = np.dtype([("mass", ">f8"), ("x", "f4", 3), ("alive", "?")])
PARTICLE = np.dtype(
    [
        ("id", "u8"),
        ("name", h5py.string_dtype()),
        ("state", STATE),
        ("a.b", "i1"),
        ("z", "c8"),
        ("kids", [("age", "i2")], 2),
    ]
)


def particles(count):
    records = np.zeros(count, PARTICLE)
    records["id"] = 2**63 + np.arange(count, dtype="u8")
    records["name"] = "p"
    records["state"]["mass"] = np.arange(count) / 3
    records["state"]["x"] = np.arange(3 * count).reshape(count, 3)
    records["state"]["alive"] = np.arange(count) % 2
    records["a.b"] = -np.arange(count)
    records["z"] = 1j * np.arange(count)
    records["kids"]["age"] = np.arange(2 * count).reshape(count, 2)
    return records


class Records(Sandbox):
    def test_a_field_is_read_at_any_depth(self):
        records = particles(5)
        self.store("in.h5", "p", records)
        for field, expected in {
            "id": records["id"],
            "state.mass": records["state"]["mass"].astype("f8"),
            "state.x": records["state"]["x"],
            "state.alive": records["state"]["alive"],
            "a.b": records["a.b"],
            "z": records["z"],
            "kids.age": records["kids"]["age"],
        }.items():
            self.assert_reads("in.h5:/p", expected[::-2], f"field = '{field}', slice = '::-2'")

    def test_a_field_of_a_virtual_dataset(self):
        records = particles(4)["state"].astype(STATE)
        self.store("source.h5", "p", records)
        layout = h5py.VirtualLayout((4,), STATE)
        layout[:] = h5py.VirtualSource("source.h5", "p", (4,))
        with self.file("in.h5") as file:
            file.create_virtual_dataset("p", layout)
        self.assert_reads("in.h5:/p", records["x"][:, 1], "field = 'x', slice = ':, 1'")

    def test_errors_list_the_members(self):
        self.store("in.h5", "p", particles(1))
        self.store("in.h5", "x", [1])
        members = r"id \(uint64\), name \(text\), state.mass \(float64\), state.x \(float32\[3\]\)"
        self.assert_refused("in.h5:/p", members + ".*field = NAME")
        for field in ("mass", "name", "state"):
            self.assert_refused("in.h5:/p", "no such member.*" + members, f"field = '{field}'")
        self.assert_refused("in.h5:/x", "no records", "field = 'id'")

    def test_inspect_shows_text_and_members(self):
        self.store("in.h5", "p", particles(3))
        self.store("in.h5", "title", 'a "run"\n\x1b[2J é')
        self.store("in.h5", "units", np.array([[b"kg", b"m"], [b"s  ", b"K"]]))
        listed = self.strew("inspect", "in.h5").stdout
        self.assertIn("/p: records [3] of id (uint64), name (text), state.mass (float64)", listed)
        self.assertIn('/title: text []: "a \\"run\\"\\n\\u001b[2J é"\n', listed)
        self.assertIn('/units: text [2, 2]: "kg", "m", "s" and 1 more\n', listed)
        self.assertIn('"s", "K"\n', self.strew("inspect", "in.h5:/units").stdout)
        self.assertIn("range: -2 to 0", self.strew("inspect", "in.h5:/p", "--field", "a.b").stdout)


class Joins(Sandbox):
    def test_files_are_joined_in_the_order_of_their_numbers(self):
        parts = [np.arange(3.0 * (n % 4)).reshape(-1, 3) + 100 * n for n in range(12)]
        for n, part in enumerate(parts):
            self.store(
                f"run [1]/out{n // 2}/snap.{9 + n % 2}.h5", "x", part if len(part) else np.int8([])
            )
        whole = np.concatenate(parts)
        joined = {"join": "run [1]/out*/snap.*.h5:/x"}
        self.assert_reads(joined, whole)
        self.assert_reads(joined, whole[-2:0:-3, 1:].T, "slice = '-2:0:-3, 1:', permute = [1, 0]")
        self.assert_reads(joined, whole[4, 1], "slice = '4, 1'")
        self.assert_reads(joined, whole[:0], "slice = ':0'")

    def test_more_files_than_can_be_open(self):
        for n in range(100):
            self.store(f"t{n}.h5", "time", n / 2)
        self.assert_reads(
            {"join": "t*.h5:/time"}, np.arange(100) / 2, launcher=["prlimit", "--nofile=30"]
        )

    def test_any_operands_can_be_parts(self):
        self.store("in.h5", "x", np.float32([[1, 2], [3, 4]]))
        parts = [
            [[0.1, 0]],
            "first",
            {"from": "in.h5:/x", "permute": [1, 0]},
            {"join": [{"shape": [1, 2], "dtype": "float32", "fill": 9}]},
        ]
        self.assert_runs(copy_step("first", "in.h5:/x") + copy_step("x", {"join": parts}))
        self.assert_same(
            self.output("x"), np.float32([[0.1, 0], [1, 2], [3, 4], [1, 3], [2, 4], [9, 9]])
        )
        self.assert_reads({"join": [[1], [0.5]]}, [1, 0.5])

    def test_field_and_decode_apply_to_each_file(self):
        for n in (1, 2):
            self.store(f"{n}.h5", "p", particles(n))
            self.store(f"{n}.h5", "x", np.int16([4]), scale_factor=0.5 * n)
        self.assert_reads({"join": "?.h5:/p"}, np.int8([0, 0, -1]), "field = 'a.b'")
        self.assert_reads({"join": "?.h5:/x"}, [2.0, 4.0], "decode = true")

    def test_faults_are_named(self):
        self.store("a.h5", "x", [[1, 2]])
        self.store("b.h5", "x", [[1, 2, 3]])
        self.assert_refused({"join": "snap*.h5:/x"}, r"no file matches snap\*.h5")
        self.assert_refused({"join": "?.h5:/x"}, r"b.h5:/x, which is int64 \[1, 3\], to a.h5:/x")
        self.assert_refused({"join": "?.h5:/y"}, "a.h5:/y")
        self.assert_refused({"join": []}, "joins nothing", code=2)
        self.assert_refused({"join": "?.h5:/x", "slice": ":1"}, "stands alone", code=2)
        index = {"join": [{"from": [1], "index_base": 1}]}
        self.assert_fails(step("x", "take", input=[1], index=index), 2, "outside of a join")
        self.store("out.h5", "x", [1])
        self.assert_refused({"join": "o*.h5:/x"}, "the run reads that file", code=2)


class Comparing(Sandbox):
    def test_records_are_compared_by_their_members(self):
        kind = [("name", "S4"), ("state", [("mass", "f8"), ("x", "i2", 2)])]
        self.store("a.h5", "p", np.array([("a", (1.5, (1, 2)))], kind))
        self.store("b.h5", "p", np.array([("a", (1.5, (1, 3)))], kind))
        self.store("c.h5", "p", np.array([((1.5,),)], [("state", [("mass", "f8")])]))
        self.assertEqual(self.strew("diff", "a.h5", "a.h5").returncode, 0)
        for other, cause in ("b.h5", "state.x: 1 of 2 elements"), ("c.h5", "no such member"):
            done = self.strew("diff", "a.h5", other)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stdout)
