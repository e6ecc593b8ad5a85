"""What the package does with NumPy's odd arrays, Python's literals and bad arguments."""

import ast
import copy
import pathlib
import pickle
import re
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

    def test_swapped_and_unaligned_arrays_and_members_of_records(self):
        def member(of):
            def spoil(values):
                records = np.zeros(values.shape, [("other", of), ("value", values.dtype)])
                records["value"] = values
                return records["value"]

            return spoil

        def swapped(values):
            return values.astype(values.dtype.newbyteorder())

        for spoil in (swapped, unaligned, member("i1"), member("f8")):
            for dtype in (np.float64, np.complex128):
                table, index = spoil(self.table.astype(dtype)), spoil(np.array([2, 0]))
                assert_array_equal(strew.take(table, index), [30, 10])
                assert_array_equal(strew.put(table, index, table[:2], reduce="sum"), [30, 20, 40])
                with self.assertRaises(IndexError):
                    strew.put_(table, [0, 3], 1)
                self.assertIs(strew.put_(table, index, table[:2], reduce="sum"), table)
                assert_array_equal(table, [30, 20, 40])
            winners = spoil(np.zeros(3, np.int64))
            strew.put(self.table, [0, 0], [5, 50], reduce="amax", winners=winners)
            assert_array_equal(winners, [1, -1, -1])

    def test_other_element_types_are_refused_by_name(self):
        for dtype in map(
            np.dtype, (object, "U2", "datetime64[s]", "m8[s]", np.longdouble, "i4,i4")
        ):
            message = "input must hold .* but holds " + re.escape(str(dtype))
            with self.subTest(dtype), self.assertRaisesRegex(TypeError, message):
                strew.take(np.zeros(3, dtype), [0])

    def test_what_has_its_own_arithmetic_is_refused(self):
        class Length(np.ndarray):
            def __array_ufunc__(self, *arguments, **keywords):
                return NotImplemented

        class Column:
            __array_ufunc__ = Length.__array_ufunc__

            def __array__(self, dtype=None, copy=None):
                return np.zeros(3, int)

        x, metre = self.table, np.array(1.0).view(Length)
        for odd in (x.view(Length), np.ma.masked_equal(x, 10), Column(), [metre] * 3):
            for call in (
                lambda odd=odd: strew.take(odd, [0]),
                lambda odd=odd: strew.put_(x, [0, 1, 2], odd),
                lambda odd=odd: strew.dot(x, odd),
                lambda odd=odd: strew.unique(odd),
                lambda odd=odd: strew.bucketize(x, odd),
            ):
                self.assertRaisesRegex(TypeError, "has its own arithmetic", call)
        self.assertRaisesRegex(TypeError, "a Length has", strew.put_, x.view(Length), [0], 1)
        self.assertRaisesRegex(TypeError, "a Length has", strew.take, x, [0], fill=metre)
        assert_array_equal(strew.take(x, Column()), [10] * 3)
        self.assertEqual(strew.put_(x.view(np.recarray), [0], 1)[0], 1)

    def test_large_integers_keep_their_digits(self):
        big = [2**63 + 1, 1]
        self.assertEqual(strew.put(np.zeros(2, "u8"), [0, 1], big).tolist(), big)
        self.assertEqual(strew.put(np.zeros(2, "i8"), [0, 1], [2**53 + 1, 1.0])[0], 2**53 + 1)
        self.assertEqual(strew.take(big, [0, 1]).tolist(), big)
        self.assertEqual(strew.take(np.arange(10), big, bounds="wrap").tolist(), [9, 1])
        self.assertEqual(strew.unique([2**63, *big])[0].tolist(), [1, 2**63, 2**63 + 1])
        self.assertEqual(strew.put(np.zeros(1), [0], 2**70)[0], 2.0**70)
        for call in (
            lambda: strew.put(np.zeros(2, "i8"), [0, 1], big),
            lambda: strew.put(np.zeros(1, "u8"), [0], 2**64),
            lambda: strew.take([2**63 + 1, -1], [0]),
        ):
            self.assertRaisesRegex(ValueError, "does not fit", call)

    def test_numpys_scalars_are_options(self):
        x, zero = self.table, np.int8(0)
        self.assertEqual(strew.index_reduce(x, zero, [0], 2, include_self=np.False_)[0], 2)
        self.assertEqual(strew.index_put(x, [[0]], 2, accumulate=np.True_)[0], 12)
        for fill in (np.float16(1), np.True_, np.array(1), np.complex64(1)):
            self.assertEqual(strew.take(x, [5], bounds=np.str_("skip"), fill=fill)[0], 1)
        self.assertEqual(strew.Plan([1], np.uint8(3), dim=zero).gather(x)[0], 20)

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
