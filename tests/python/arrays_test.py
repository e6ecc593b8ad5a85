"""What the package does with NumPy's odd arrays, Python's literals and bad arguments."""

import ast
import copy
import pathlib
import pickle
import tracemalloc
import unittest

import numpy as np
import strew
from numpy.testing import assert_array_equal


def unaligned(values):
    result = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    result[:] = values
    return result


class Arrays(unittest.TestCase):
    def setUp(self):
        self.table = np.array([10.0, 20.0, 30.0])

    def test_a_scatter_returns_a_new_array_and_its_other_form_does_not(self):
        assert_array_equal(strew.index_reduce(self.table, 0, [2, 2], [1, 2]), [10, 20, 33])
        assert_array_equal(self.table, [10, 20, 30])
        self.assertIs(strew.index_put_(self.table, [[0, 0]], 1, accumulate=True), self.table)
        assert_array_equal(self.table, [12, 20, 30])

    def test_views_are_read_and_written_in_place(self):
        whole = np.zeros((2000, 1000))
        tracemalloc.start()
        strew.index_reduce_(whole.T[::-2], 0, [0], np.broadcast_to(1.0, (1, 2000)))
        row = strew.index_select(whole[::-1].T, 0, 999)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, whole.nbytes / 100)
        self.assertEqual((row.sum(), whole.sum()), (2000, 2000))

    def test_a_new_array_keeps_the_layout_of_input(self):
        self.assertTrue(strew.put(np.zeros((3, 4), order="F"), [1], 5).flags.f_contiguous)

    def test_a_read_only_array_is_read_but_never_written(self):
        self.table.flags.writeable = False
        assert_array_equal(strew.put(self.table, [0], 1), [1, 20, 30])
        with self.assertRaisesRegex(ValueError, "input is read-only"):
            strew.put_(self.table, [0], 1)
        assert_array_equal(self.table, [10, 20, 30])

    def test_swapped_and_unaligned_arrays_are_read_and_refused_as_destinations(self):
        for spoil, cause in (
            (lambda x: x.astype(x.dtype.newbyteorder()), "byte-swapped"),
            (unaligned, "not aligned"),
        ):
            table, index = spoil(self.table), spoil(np.array([2, 0]))
            assert_array_equal(strew.take(table, index), [30, 10])
            assert_array_equal(strew.put(table, index, table[:2], reduce="sum"), [30, 20, 40])
            with self.assertRaisesRegex(ValueError, cause):
                strew.put_(table, index, 1)
            assert_array_equal(table, [10, 20, 30])

    def test_fields_of_records(self):
        packed = np.array([(1, 2.5), (3, 4.5)], "i1,f8")
        assert_array_equal(strew.take(packed["f1"], [1, 0]), [4.5, 2.5])
        with self.assertRaisesRegex(ValueError, "stride of 9 bytes"):
            strew.put_(packed["f1"], [0], 1)
        complexes = np.array([(1, 2j), (3, 4j)], "f8,c16")
        with self.assertRaisesRegex(ValueError, "stride of 24 bytes"):
            strew.take(complexes["f1"], [1, 0])

    def test_other_element_types_are_refused(self):
        for dtype in (object, "U2", "datetime64[s]", np.longdouble, "i4,i4"):
            with self.subTest(dtype), self.assertRaisesRegex(TypeError, "input must hold"):
                strew.take(np.zeros(3, dtype), [0])
        with self.assertRaisesRegex(TypeError, "masked array"):
            strew.take(np.ma.masked_equal(self.table, 10), [0])

    def test_literals_take_the_type_of_input_if_they_fit(self):
        self.assertEqual(strew.put(np.zeros(1, np.float32), [0], 0.1)[0], np.float32(0.1))
        self.assertEqual(strew.put(np.zeros(1, np.uint64), [0], 2**64 - 1)[0], 2**64 - 1)
        largest = 2**63 - 1
        self.assertEqual(strew.take(np.arange(1), [5], bounds="skip", fill=largest)[0], largest)
        self.assertEqual(strew.take(self.table, []).shape, (0,))
        for value in (1.5, 300, -1, np.nan):
            with self.assertRaisesRegex(ValueError, "does not fit uint8"):
                strew.put(np.zeros(1, np.uint8), [0], value)

    def test_subscripts(self):
        grid = np.arange(12).reshape(3, 4)
        assert_array_equal(strew.index(grid, [":", [3, 0]]), grid[:, [3, 0]])
        assert_array_equal(strew.index(grid, np.s_[:, -1]), grid[:, -1])
        assert_array_equal(strew.index(grid, [grid > 6]), grid[grid > 6])
        for bad in (np.array([0, 1]), np.s_[None, 0], np.s_[..., 0], np.s_[1:, 0]):
            with self.assertRaisesRegex(TypeError, "indices"):
                strew.index(grid, bad)

    def test_errors_have_pythons_types_and_strews_messages(self):
        x = self.table
        for error, message, call in (
            (
                IndexError,
                "take: index has the value 3 at position 1",
                lambda: strew.take(x, [0, 3]),
            ),
            (IndexError, "value -1", lambda: strew.put_(x, [0, -1], 5, bounds="strict")),
            (IndexError, "set bounds to skip", lambda: strew.index_reduce_(x, 0, [-1], 5)),
            (IndexError, "set bounds to skip", lambda: strew.gather(x, 0, [-1])),
            (IndexError, "set bounds to skip", lambda: strew.Plan([-1], 3)),
            (TypeError, "must hold integers", lambda: strew.take(x, x)),
            (TypeError, "src is int64, but", lambda: strew.put_(x, [0], np.arange(1))),
            (TypeError, "mask must be bool", lambda: strew.masked_select(x, x)),
            (TypeError, "no option 'reduce'", lambda: strew.take(x, [0], reduce="sum")),
            (TypeError, "'index' is missing", lambda: strew.gather(x, [0])),
            (TypeError, "dim is 0.5", lambda: strew.gather(x, 0.5, [0])),
            (TypeError, "must be an array", lambda: strew.put_([1.0], [0], 5)),
            (ValueError, "'max', but must be one of", lambda: strew.put(x, [0], 1, reduce="max")),
            (ValueError, "has shape", lambda: strew.index_reduce_(x, 0, [0], x)),
            (ValueError, "at most 8", lambda: strew.take(np.zeros([1] * 9), [0])),
            (ValueError, "not legal", lambda: strew.take(x, [0], strategy="binned")),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                call()
        assert_array_equal(x, [10, 20, 30])

    def test_winners(self):
        winners = np.empty(3, np.int64)
        best = strew.index_reduce(
            self.table, 0, [0, 0, 1], [11, 12, 5], reduce="amax", winners=winners
        )
        assert_array_equal([best, winners], [[12, 20, 30], [1, -1, -1]])

    def test_operators_that_have_no_indices(self):
        rng = np.random.default_rng(0)
        labels = rng.integers(-3, 4, (5, 40))
        assert_array_equal(strew.nonzero(labels), np.argwhere(labels))
        assert_array_equal(strew.bucketize(labels, [0, 2]), np.searchsorted([0, 2], labels))
        assert_array_equal(strew.bucketize(labels, [0], True), labels >= 0)
        assert_array_equal(strew.argsort(labels[:, 3]), np.argsort(labels[:, 3], kind="stable"))
        assert_array_equal(strew.argsort([2, -1, 2, 0]), [1, 3, 0, 2])
        values, inverse, counts = strew.unique(labels)
        assert_array_equal([values, counts], np.unique(labels, return_counts=True))
        assert_array_equal(values[inverse], labels)
        cancelling = np.array([1e30, 1, -1e30], np.float32)
        self.assertEqual((strew.total(cancelling), strew.total(cancelling, order="exact")), (0, 1))
        self.assertEqual(strew.dot(self.table, [1, 0, 2]), 70)

    def test_a_plan_keeps_its_indices_and_its_bounds(self):
        index = np.array([2, 7])
        plan = strew.Plan(index, 3, bounds="skip")
        index[:] = 0
        strew.release_workspace()
        assert_array_equal(copy.deepcopy(plan).gather(self.table, fill=-1), [30, -1])
        with self.assertRaisesRegex(ValueError, "rows|extent"):
            plan.gather(np.zeros(4))
        with self.assertRaisesRegex(TypeError, "cannot be pickled"):
            pickle.dumps(plan)


class Stubs(unittest.TestCase):
    def test_the_extension_has_the_functions_and_arguments_of_its_stub(self):
        def argument_counts(text):
            functions = [n for n in ast.parse(text).body if isinstance(n, ast.FunctionDef)]
            return {each.name: len(each.args.posonlyargs) for each in functions}

        stub = pathlib.Path(strew.__file__).with_name("_core.pyi").read_text()
        built = [
            f"{each.__nb_signature__[0][0]}: ..."
            for each in vars(strew._core).values()
            if hasattr(each, "__nb_signature__")
        ]
        self.assertEqual(argument_counts(stub), argument_counts("\n".join(built)))
