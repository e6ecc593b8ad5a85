"""strew.torch's functions, against torch_scatter's conventions written as loops over slots."""

import itertools
import math
import unittest
from unittest import mock

import strew.torch as st
import torch
from strew.torch import _order, _slots
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

INDEX = torch.tensor([0, 0, 0, 2, 2, 4])
INDPTR = torch.tensor([0, 3, 3, 5, 5, 6])
SLOTS = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": torch.amin,
    "max": torch.amax,
}


def values(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.double)


def by_slot(src, dim, reduce, empty=0, slots=5):
    parts = [src.index_select(dim, (slot == INDEX).nonzero()[:, 0]) for slot in range(slots)]
    blank = torch.full_like(src.select(dim, 0), empty)
    return torch.stack([reduce(part, dim) if part.numel() else blank for part in parts], dim)


class Served(unittest.TestCase):
    def test_reductions_along_each_dimension(self):
        for src, dim in (
            (values(6), -1),
            (values(6, 3), 0),
            (values(2, 6, 3), 1),
            (values(2, 6), -1),
        ):
            for name, reduce in SLOTS.items():
                with self.subTest(name, shape=src.shape):
                    expected = by_slot(src, dim, reduce, empty=int(name == "mul"))
                    assert_close(st.scatter(src, INDEX, dim, reduce=name), expected)
                    leading = [1] * (dim % src.ndim)
                    assert_close(
                        st.segment_coo(src, INDEX.view(*leading, 6), reduce=name), expected
                    )
                    assert_close(
                        st.segment_csr(src, INDPTR.view(*leading, 6), reduce=name), expected
                    )
            assert_close(
                st.scatter_add(src, INDEX, dim, dim_size=7), by_slot(src, dim, torch.sum, slots=7)
            )
            assert_close(st.scatter_logsumexp(src, INDEX, dim), by_slot(src, dim, torch.logsumexp))
            spread = by_slot(src, dim, lambda x, d: x.std(d, correction=min(x.shape[d] - 1, 1)))
            assert_close(st.scatter_std(src, INDEX, dim), spread, rtol=1e-6, atol=0)
            shares = torch.cat([part.softmax(dim) for part in src.split([3, 2, 1], dim)], dim)
            assert_close(st.scatter_softmax(src, INDEX, dim), shares)
            assert_close(st.scatter_log_softmax(src, INDEX, dim), shares.log())

    def test_an_index_for_each_element_and_none_at_all(self):
        src, index = torch.tensor([[1, 2, 4], [-3, -4, 8]]), torch.tensor([[0, 2, 2], [1, 1, 0]])
        self.assertEqual(st.scatter_mean(src, index).tolist(), [[1, 0, 3], [8, -4, 0]])
        self.assertEqual(st.scatter(torch.ones(0, 2), INDEX[:0], 0, reduce="max").shape, (0, 2))
        best, where = st.scatter_max(torch.ones(0), INDEX[:0], dim_size=2)
        self.assertEqual((best.tolist(), where.tolist()), ([0, 0], [0, 0]))

    def test_the_first_winner_is_reported_and_gets_the_gradient(self):
        src = torch.tensor([1.0, 5, 5, -2, -2, -7], requires_grad=True)
        best, where = st.scatter_max(src, INDEX)
        self.assertEqual((best.tolist(), where.tolist()), ([5, 0, -2, 0, -7], [1, 6, 3, 6, 5]))
        best.sum().backward()
        self.assertEqual(src.grad.tolist(), [0, 1, 0, 1, 0, 1])
        self.assertEqual(st.scatter_min(src, INDEX)[1].tolist(), [0, 6, 3, 6, 5])

    def test_out(self):
        src = torch.tensor([1.0, 5, 3, -2, -4, 2])
        for name, expected in {
            "sum": [11, 2, -4, 2, 4],
            "mul": [30, 2, 16, 2, 4],
            "mean": [11 / 3, 2, -2, 2, 4],
            "max": [5, 2, 2, 2, 2],
        }.items():
            out = torch.full([5], 2.0)
            self.assertIs(st.scatter(src, INDEX, out=out, reduce=name), out)
            assert_close(out, torch.tensor(expected, dtype=out.dtype))
        self.assertEqual(
            st.scatter_max(src, INDEX, out=torch.full([5], 2.0))[1].tolist(), [1, 6, 6, 6, 6]
        )
        joined = st.scatter_logsumexp(torch.zeros(6), INDEX, out=torch.zeros(5))
        assert_close(joined.exp(), torch.tensor([4.0, 1, 3, 1, 2]))
        out = torch.full([2], 9.0)
        self.assertEqual(st.segment_csr(src, torch.tensor([1, 3, 3]), out).tolist(), [8, 0])

    def test_large_and_infinite_scores(self):
        src = torch.tensor([1000, 1000, -math.inf, -math.inf, -math.inf, 3])
        self.assertEqual(st.scatter_softmax(src, INDEX)[:3].tolist(), [0.5, 0.5, 0])
        assert_close(
            st.scatter_logsumexp(src, INDEX), torch.tensor([1000 + math.log(2), 0, 0, 0, 3])
        )

    def test_a_slot_of_masked_scores_is_empty(self):
        best, where = st.scatter_max(torch.tensor([-math.inf, -math.inf, -1]), INDEX[2:5])
        self.assertEqual((best.tolist(), where.tolist()), ([0, 0, -1], [3, 3, 2]))
        src = torch.tensor([math.inf, math.inf, 1])
        self.assertEqual(st.scatter(src, INDEX[2:5], reduce="min").tolist(), [0, 0, 1])
        self.assertEqual(st.segment_csr(-src, INDEX[2:4], reduce="max").tolist(), [0])
        self.assertEqual(st.scatter_log_softmax(-src, INDEX[2:5]).tolist(), [-math.inf] * 2 + [0])

    def test_logsumexp_accumulates_in_parts(self):
        out = torch.full([2], -math.inf)
        for slot in (0, 1):
            st.scatter_logsumexp(torch.tensor([-5.0]), torch.tensor([slot]), out=out)
        assert_close(out, torch.full([2], -5.0))

    def test_integer_means_of_segments_round_towards_zero(self):
        src = torch.tensor([-3, -4])
        self.assertEqual(st.segment_coo(src, INDEX[:2], reduce="mean").item(), -3)
        self.assertEqual(st.segment_csr(src, torch.tensor([0, 2]), reduce="mean").item(), -3)

    def test_each_reduction_of_segments_has_its_own_function(self):
        src = values(6, 3)
        for name in ("sum", "add", "mean", "min", "max"):
            expected = getattr(st, f"scatter_{name}")(src, INDEX, 0)
            for form, index in (("coo", INDEX), ("csr", INDPTR)):
                function = getattr(st, f"segment_{name}_{form}")
                assert_close(function(src, index), expected)
                out = torch.full([5, 3], 9.0 if form == "csr" else 0.0, dtype=src.dtype)
                found = function(src, index, out)
                self.assertIs(found[0] if name in ("min", "max") else found, out)
                if form == "csr" or name not in ("min", "max"):
                    assert_close(found, expected)
        self.assertEqual(len(st.__all__), 25 + 3)

    def test_gathers_of_segments(self):
        src = values(2, 5, 3)
        for gather, index in ((st.gather_coo, INDEX), (st.gather_csr, INDPTR)):
            assert_close(gather(src[0], index), src[0, INDEX])
            for rows in (1, 2):
                out = torch.empty(2, 6, 3, dtype=src.dtype)
                self.assertIs(gather(src, index.expand(rows, -1), out), out)
                assert_close(out, src[:, INDEX])
            self.assertTrue(gradcheck(gather, (src[0].requires_grad_(), index)))
            self.assertEqual(gather(src[0, :0], index[:0]).shape, (0, 3))
        pair, inner = torch.tensor([7, 8]), torch.tensor([1, 2, 4])
        self.assertEqual(st.gather_csr(pair, inner).tolist(), [0, 7, 8, 8])
        self.assertEqual(st.gather_csr(pair, inner, torch.full([5], 9)).tolist(), [9, 7, 8, 8, 9])

    def test_narrow_types(self):
        count = 3000
        ends = torch.tensor([0, count], dtype=torch.int16)
        for dtype, index_type in itertools.product(
            (torch.float16, torch.bfloat16), (torch.uint8, torch.int8, torch.uint16)
        ):
            index = torch.zeros(count, dtype=index_type)
            src = torch.tensor([0.0, 600.0], dtype=dtype).repeat(count // 2)
            flat = src * 0
            for found, expected in (
                (st.scatter_mean(src, index), 300),
                (st.scatter_mean(src, index, out=flat[:1].clone()), 300),
                (st.segment_mean_coo(src, index), 300),
                (st.segment_mean_csr(src[None], ends[None])[0], 300),
                (st.scatter_std(src, index, unbiased=False), 300),
            ):
                assert_close(found, torch.tensor([expected], dtype=dtype), rtol=0, atol=0)
            flat, index = flat.repeat(30), torch.zeros(count * 30, dtype=index_type)
            assert_close(st.scatter_softmax(flat, index), flat.softmax(0), rtol=1e-2, atol=0)
            assert_close(st.scatter_log_softmax(flat, index), flat.float().log_softmax(0).to(dtype))
            assert_close(st.scatter_logsumexp(flat, index)[0], flat.float().logsumexp(0).to(dtype))
        for dtype in (torch.int8, torch.uint8, torch.int32):
            for value in (torch.iinfo(dtype).min, torch.iinfo(dtype).max):
                src, index = torch.full([count], value, dtype=dtype), torch.zeros(count).byte()
                for reduce in ("mean", "min", "max"):
                    self.assertEqual(st.scatter(src, index, reduce=reduce).tolist(), [value])
                    self.assertEqual(st.segment_csr(src, ends, reduce=reduce).tolist(), [value])
                self.assertEqual(st.scatter_std(src, index).tolist(), [0])

    def test_bad_offsets_are_refused_by_every_reduction_and_shape(self):
        for offsets, reduce, lead in itertools.product(
            ([0, 5, 3, 6], [-1, 6], [0, 7]), SLOTS, ([], [2])
        ):
            indptr = torch.tensor(offsets).expand(*lead, -1)
            for src in (values(*lead, 6), values(*lead, 6).long()):
                with self.assertRaisesRegex(ValueError, "offsets has the value (3|-1|7) at"):
                    st.segment_csr(src, indptr, reduce=reduce)
        with self.assertRaisesRegex(ValueError, "must not fall"):
            st.gather_csr(values(2), torch.tensor([0, 5, 3]))
        with self.assertRaisesRegex(ValueError, "out has shape"):
            st.segment_csr(values(6), INDPTR[:2], values(4))

    def test_a_deviation_of_zero_has_a_gradient(self):
        src = torch.ones(6, requires_grad=True)
        self.assertEqual(torch.autograd.grad(st.scatter_std(src, INDEX).sum(), src)[0].sum(), 0)

    def test_two_derivatives(self):
        calls = [lambda s, r=name: st.scatter(s, INDEX, 0, reduce=r) for name in SLOTS]
        calls += [lambda s, r=name: st.segment_csr(s, INDPTR, reduce=r) for name in ("mean", "max")]
        calls += [lambda s, f=f: f(s, INDEX, 0) for f in (st.scatter_softmax, st.scatter_logsumexp)]
        calls += [lambda s: st.scatter_std(s, torch.arange(6) // 3, 0)]
        for number, call in enumerate(calls):
            with self.subTest(number):
                src = values(6, 2).requires_grad_()
                self.assertTrue(gradcheck(call, src) and gradgradcheck(call, src))

    def test_bad_arguments(self):
        with self.assertRaises((IndexError, RuntimeError)):
            st.scatter(values(6), INDEX - 1)
        with self.assertRaisesRegex(ValueError, "'amax', but must be"):
            st.scatter(values(6), INDEX, reduce="amax")
        with self.assertRaisesRegex(ValueError, "floating"):
            st.scatter_softmax(INDEX, INDEX)


class OnADeviceThatStaysWithPyTorch(Served):
    def setUp(self):
        self.enterContext(mock.patch.object(_slots, "is_served", lambda tensor: False))
        self.enterContext(mock.patch.object(_order, "fallback", True))

    def test_sums_of_floats_need_the_fallback(self):
        _order.fallback = False
        for function in (st.scatter_sum, st.scatter_mean, st.scatter_softmax, st.segment_coo):
            self.assertRaisesRegex(RuntimeError, "fallback=True", function, values(6), INDEX)
        self.assertEqual(st.scatter_sum(INDEX, INDEX).tolist(), [0, 0, 4, 0, 4])
        self.assertEqual(st.scatter_max(INDEX.float(), INDEX)[0].tolist(), [0, 0, 2, 0, 4])


class WideSums(unittest.TestCase):
    def test_means_of_the_largest_integers(self):
        for sign, added in itertools.product((1, -1), (0, 5, 2**62)):
            items = [sign * (2**63 - 1), sign * (2**63 - 3), sign * 2**62]
            total, src, index = sum(items) + added, torch.tensor(items), INDEX[:3]
            down = st.scatter_mean(src, index, out=torch.tensor([added]) if added else None)
            inwards = st.segment_mean_coo(src, index, torch.tensor([added]) if added else None)
            self.assertEqual((down.item(), inwards.item()), (total // 3, abs(total) // 3 * sign))

    def test_they_follow_the_order_of_routing(self):
        src = torch.tensor([1, 1e-20, -1])
        with st.enabled(order="exact"):
            self.assertEqual(st.scatter_sum(src, INDEX[:3]), src[1])
            self.assertEqual(st.segment_sum_csr(src, INDPTR[:2]), src[1])
        self.assertEqual(st.scatter_sum(src, INDEX[:3]), 0)


class Mapped(unittest.TestCase):
    def test_every_function(self):
        indices = torch.stack([INDEX, INDEX // 2, INDEX * 0])
        offsets = torch.stack([INDPTR, INDPTR // 2, INDPTR.clamp(min=1)])
        for name in set(st.__all__) - {"enable", "enabled", "disable"}:
            index = offsets if name.endswith("csr") else indices
            src = values(3, 5 if name.startswith("gather") else 6, 2)

            def call(src, index, name=name):
                options = {"dim": 0} if name.startswith("scatter") else {}
                if name == "gather_csr":
                    options["out"] = torch.zeros_like(src[[0] * 6])
                elif not name.endswith("csr") and name != "gather_coo":
                    options["dim_size"] = 5
                result = getattr(st, name)(src, index, **options)
                return result if isinstance(result, tuple) else (result,)

            with self.subTest(name):
                expected = [torch.stack(each) for each in zip(*map(call, src, index))]
                assert_close(torch.vmap(call)(src, index), expected)
                self.assertEqual(
                    torch.vmap(call)(src[:0], index[:0])[0].shape, expected[0][:0].shape
                )


class Compiled(unittest.TestCase):
    def test_one_graph(self):
        def everything(src):
            parts = [st.scatter(src, INDEX, 0, dim_size=5, reduce=name) for name in SLOTS]
            functions = st.scatter_softmax, st.scatter_logsumexp, st.scatter_std
            parts += [function(src, INDEX, 0, dim_size=5) for function in functions]
            return torch.cat([*parts, st.scatter(src, INDEX, 0), st.segment_csr(src, INDPTR)])

        src = values(6, 2).requires_grad_()
        compiled = torch.compile(everything, fullgraph=True, backend="aot_eager")
        assert_close(compiled(src), everything(src))
