"""strew.torch.enable(): PyTorch's operators behave as before, and their sums get strew's bits."""

import collections
import itertools
import unittest
import warnings
from unittest import mock

import strew
import torch
from served import served_calls
from strew.torch import _kernels, _routes
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

ROUTED = {
    "index_select",
    "index_add",
    "index_put",
    "index_reduce",
    "put",
    "gather",
    "scatter",
    "bincount",
    "_segment_reduce",
    "nn.functional.embedding_bag",
    "scatter_add",
    "scatter_reduce",
    "nn.functional.embedding",
    "__getitem__",
}
TYPES = [torch.float32, torch.float64, torch.bfloat16, torch.complex64, torch.int64, torch.bool]


def private_copy(tensor):
    copy = tensor.new_empty_strided(tensor.shape, tensor.stride())
    if 0 in tensor.stride():
        return tensor.detach().requires_grad_(tensor.requires_grad)  # it cannot be written
    return copy.copy_(tensor.detach()).requires_grad_(tensor.requires_grad)


def outcome(function, *arguments, **keywords):
    """The type of its exception, or else its result, that result's strides, and its gradients."""
    arguments, keywords = tree_map_only(torch.Tensor, private_copy, (arguments, keywords))
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*arguments, **keywords)
    except Exception as error:
        return type(error)
    leaves = [t for t in tree_leaves((arguments, keywords)) if getattr(t, "requires_grad", False)]
    if not leaves or not result.requires_grad:
        return result, result.stride()
    grad = torch.linspace(1, 2, result.numel()).view(result.shape).to(result.device, result.dtype)
    gradients = torch.autograd.grad(result, leaves, grad, allow_unused=True)
    return result, result.stride(), [g.to_dense() for g in gradients if g is not None]


def summing_calls(index, src):
    """Ways to add `src` to one zero."""
    embedding, bag = torch.nn.functional.embedding, torch.nn.functional.embedding_bag
    each, rows = torch.arange(len(src)), src[:, None]

    def zero():
        return torch.zeros(1)

    def gradient(gather):
        weight = torch.zeros(1, 1, requires_grad=True)
        return lambda: torch.autograd.grad(gather(weight), weight, rows)[0]

    return [
        gradient(lambda weight: embedding(index, weight)),
        gradient(lambda weight: weight[index]),
        gradient(lambda weight: weight.take(index[:, None])),
        gradient(lambda weight: weight.index_select(0, index)),
        gradient(lambda weight: weight.gather(0, index[:, None])),
        *(gradient(lambda w, m=m: bag(index, w, each, mode=m)) for m in ("sum", "mean", "max")),
        lambda: zero().index_add(0, index, src),
        lambda: zero().cfloat().index_add(0, index, src.cfloat(), alpha=1j).imag,
        lambda: torch.index_add(zero(), 0, index, src, out=torch.empty(0)),
        lambda: zero().scatter_add(0, index, src),
        lambda: zero()[0].scatter_add(0, index, src),
        lambda: torch.scatter_add(zero(), 0, index, src, out=zero()),
        lambda: zero().scatter_reduce(0, index, src, "sum"),
        lambda: torch.scatter_reduce(zero(), 0, index, src, "sum", out=zero()),
        lambda: zero().scatter_(0, index, src, reduce="add"),
        lambda: src[:1].index_reduce(0, index[1:], src[1:], "mean") * len(src),
        lambda: zero().index_put([index], src, True),
        lambda: zero().put_(index, src, True),
        lambda: torch.bincount(index, src),
        lambda: bag(each, rows, index[:1], mode="sum"),
        lambda: bag(index, zero()[None] + 1, index[:1], mode="sum", per_sample_weights=src),
        lambda: torch.segment_reduce(src, "sum", lengths=each[-1:] + 1),
    ]


class Routing(unittest.TestCase):
    def compare(self, function, *arguments, **keywords):
        """Returns whether PyTorch takes the call."""
        expected = outcome(function, *arguments, **keywords)
        with strew.torch.enabled(), mock.patch.object(_routes, "MIN_ELEMENTS", 1):
            found = outcome(function, *arguments, **keywords)
        if isinstance(expected, type) or isinstance(found, type):
            self.assertIs(found, expected)
            return False
        coarse = {"rtol": 0.05, "atol": 0.2} if found[0].dtype == torch.bfloat16 else {}
        torch.testing.assert_close(found, expected, equal_nan=True, **coarse)
        return True

    def test_pytorchs_samples(self):
        self.compare_samples("cpu")

    @unittest.skipUnless(strew.backend == "cuda", "the package was not built for CUDA")
    def test_pytorchs_samples_on_cuda_tensors(self):
        self.compare_samples("cuda")

    def compare_samples(self, device):
        for op in (op for op in op_db if op.name in ROUTED):
            with served_calls() as served:
                for dtype in (dtype for dtype in TYPES if op.supports_dtype(dtype, device)):
                    has_gradients = dtype in op.supported_backward_dtypes(device)
                    for sample in op.reference_inputs(device, dtype, requires_grad=has_gradients):
                        for each in (sample, sample.noncontiguous()):
                            with self.subTest(op.full_name, sample=each.summary()):
                                self.compare(op.op, each.input, *each.args, **each.kwargs)
                                if op.inplace_variant:
                                    in_place = op.inplace_variant
                                    self.compare(
                                        in_place, each.input.detach(), *each.args, **each.kwargs
                                    )
            self.assertTrue(served, op.full_name)

    def test_pytorchs_error_inputs(self):
        count = 0
        for op in (op for op in op_db if op.name in ROUTED and op.error_inputs_func):
            for error in op.error_inputs("cpu"):
                sample, count = error.sample_input, count + 1
                with (
                    strew.torch.enabled(),
                    mock.patch.object(_routes, "MIN_ELEMENTS", 1),
                    self.subTest(op.full_name),
                    self.assertRaisesRegex(error.error_type, error.error_regex),
                ):
                    op(sample.input, *sample.args, **sample.kwargs)
        self.assertGreater(count, 10)

    def test_random_calls_of_which_many_are_wrong(self):
        generator = torch.Generator().manual_seed(0)

        def below(count):
            return int(torch.randint(count, [], generator=generator))

        def shape(like=None):
            if like is not None and below(5) > 0:
                return list(like)
            return [[1, 3, 3, 3, 3, 2, 0][below(7)] for _ in range([0, 1, 1, 2, 2, 2, 3][below(7)])]

        def laid_out(tensor):
            return tensor.mT.contiguous().mT if tensor.ndim > 1 and below(3) == 0 else tensor

        def values(extents):
            dtype = [*[torch.double] * 12, torch.int32, torch.cdouble][below(14)]
            return laid_out(torch.randint(1, 9, extents, generator=generator).to(dtype))

        def index(extents):
            dtype = [*[torch.int64] * 8, torch.int32, torch.int16, torch.uint8, torch.bool][
                below(12)
            ]
            drawn = torch.randint(-(below(6) == 0), 3, extents, generator=generator)
            return laid_out(drawn.to(dtype))

        calls, served = collections.Counter(), collections.Counter()

        def compare(operator, *arguments, **keywords):
            with served_calls() as completed:
                calls[operator] += self.compare(operator, *arguments, **keywords)
            served[operator] += bool(completed)

        for case in range(1500):
            x = values(shape())
            dim, rows, elements = below(4) - 1, index(shape([3])), index(shape(x.shape))
            src = values(shape(x.shape))
            entries = [None if below(4) == 0 else index(shape([3])) for _ in range(1 + below(2))]
            reduce = ["sum", "prod", "mean", "amax", "amin", "assign", "max"][below(7)]
            aten = torch.ops.aten
            with self.subTest(case):
                compare(aten.index_select, x, dim, rows)
                compare(aten.gather, x, dim, elements)
                compare(aten.index, x, entries)
                compare(aten.index_add, x, dim, rows, src, alpha=[1, 2, 0.5][below(3)])
                compare(aten.scatter_add_, x, dim, elements, src)
                compare(aten.scatter_add, x, dim, elements, src)
                compare(
                    aten.scatter_reduce, x, dim, elements, src, reduce, include_self=below(2) == 0
                )
                compare(aten.index_reduce, x, dim, rows, src, reduce, include_self=below(2) == 0)
                old_name = ["add", "multiply", "sum"][below(3)]
                compare(aten.scatter.reduce, x, dim, elements, src, reduce=old_name)
                compare(aten.scatter_.value_reduce, x, dim, elements, 3, reduce=old_name)
                compare(aten.scatter_add.out, x, dim, elements, src, out=values(shape(x.shape)))
                compare(aten.put_, x, elements, src, True)
                compare(aten.index_put, x, entries, values(shape()), True)
                # Which duplicate wins is open in PyTorch.
                compare(aten.index_put, x, entries, values(shape()).fill_(9))
        # PyTorch keeps the valid calls on empty tensors, scalars, masks and narrow indices.
        for operator, valid in calls.items():
            self.assertGreater(served[operator], max(valid / 4, 50), operator)

    def test_sums_follow_the_order_until_routing_ends(self):
        src = torch.tensor([2.0**24] + [1.0] * 1023)
        index = torch.zeros(1024, dtype=torch.int64)
        fixed, exact = (
            strew.put(torch.zeros(1), index, src, reduce="sum", order=o) for o in ("fixed", "exact")
        )

        def sums():
            return {call().item() for call in summing_calls(index, src)}

        own = sums()
        self.assertFalse(own & {fixed.item(), exact.item()} or fixed == exact)
        strew.torch.enable()
        self.addCleanup(strew.torch.disable)
        with strew.torch.enabled(order="exact"):
            self.assertEqual(sums(), {exact.item()})
        self.assertEqual(sums(), {fixed.item()})
        strew.torch.disable()
        self.assertEqual(sums(), own)
        with self.assertRaisesRegex(ValueError, "order is 'sorted'"):
            strew.torch.enable("sorted")
        self.assertEqual(sums(), own)

    def test_a_sum_that_strew_cannot_serve_is_refused(self):
        index = torch.tensor([0, 0])
        table, src = torch.zeros([1] * 9), torch.ones([2] + [1] * 8)
        with strew.torch.enabled():
            with self.assertRaisesRegex(RuntimeError, "at most 8.*fallback=True"):
                table.index_add_(0, index, src)
            self.assertEqual(table.item(), 0)
            self.assertEqual(table.long().index_add(0, index, src.long()).item(), 2)
            for permission in ({"fallback": True}, {"order": "any"}):
                with strew.torch.enabled(**permission):
                    self.assertEqual(table.index_add(0, index, src).item(), 2)

    def test_so_is_every_sum_on_a_device_that_strew_was_not_built_for(self):
        index, src = torch.tensor([0, 0]), torch.tensor([2.0, 0.0])
        with mock.patch.object(_kernels, "DEVICES", ()), strew.torch.enabled():
            for call in summing_calls(index, src):
                self.assertRaisesRegex(RuntimeError, "cannot use cpu.*fallback=True", call)
                with strew.torch.enabled(fallback=True):
                    self.assertEqual(call().item(), 2)
            self.assertEqual(index.index_add(0, index, index + 1).tolist(), [2, 0])
            self.assertEqual(src.scatter_reduce(0, index, src + 1, "amax").tolist(), [3, 0])

    def test_blocks_may_end_in_any_order(self):
        first, second = strew.torch.enabled(), strew.torch.enabled()

        def is_routed():
            with served_calls() as served:
                torch.zeros(1).index_add(0, torch.tensor([0]), torch.ones(1))
            return bool(served)

        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        self.assertTrue(is_routed())
        second.__exit__(None, None, None)
        self.assertFalse(is_routed())

    def test_views_of_one_storage_are_served_unless_pytorch_refuses_them(self):
        values, index = torch.ones(4, 2), torch.tensor([0, 0])
        with strew.torch.enabled(), served_calls() as served:
            values[:2].index_add_(0, index, values[2:])
            values[:2, 0].index_add_(0, index, values[:2, 1])
            with self.assertRaisesRegex(RuntimeError, "single memory location"):
                values[:2].index_add_(0, index, values[1:3])
        self.assertEqual((len(served), values[0].tolist()), (2, [7, 3]))

    def test_a_lack_of_memory_does_not_change_the_bits_in_silence(self):
        with (
            strew.torch.enabled(),
            mock.patch.object(strew._core, "scatter", side_effect=MemoryError),
            self.assertRaises(MemoryError),
        ):
            torch.zeros(1).index_add(0, torch.tensor([0]), torch.ones(1))

    def test_compiled_code_is_routed_though_it_ran_before(self):
        index, grad = torch.randint(5, [50_000]), torch.randn(50_000, 4)
        weight = torch.randn(5, 4, requires_grad=True)
        expected = strew.index_reduce(torch.zeros(5, 4), 0, index, grad, order="exact")

        @torch.compile(fullgraph=True)
        def layer(weight, grad):
            zeros, each = torch.zeros(5, 4), index[:, None].expand(-1, 4)
            bags = torch.nn.functional.embedding_bag(index, weight, index[:1] * 0, mode="sum")
            sums = zeros.index_add(0, index, grad), zeros.scatter_add(0, each, grad)
            return torch.nn.functional.embedding(index, weight) + 0 * bags, *sums

        def results():
            rows, *sums = layer(weight, grad)
            return [
                torch.equal(each, expected)
                for each in (*sums, *torch.autograd.grad(rows, weight, grad))
            ]

        self.assertEqual(results(), [False] * 3)
        with strew.torch.enabled(order="exact"):
            torch.use_deterministic_algorithms(False)
            self.assertEqual(results(), [True] * 3)
        self.assertEqual(torch.get_deterministic_debug_mode(), 0)
        self.assertEqual(results(), [False] * 3)
        with strew.torch.enabled(order="exact"):
            torch.compiler.reset()
            self.assertEqual(results(), [True] * 3)

    def test_compiled_code_takes_routed_segments(self):
        @torch.compile(fullgraph=True)
        def doubled(values, lengths):
            return 2 * torch.segment_reduce(values, "sum", lengths=lengths)

        with strew.torch.enabled(order="exact"):
            found = doubled(torch.tensor([1e30, 1, -1e30, 2]), torch.tensor([3, 1]))
        self.assertEqual(found.tolist(), [2, 4])

    def test_indices_beyond_the_last_offset_are_in_no_bag(self):
        index, offsets = torch.tensor([2, 0, 2, 1, 3]), torch.tensor([0, 2, 3])
        for dtype, mode in itertools.product((torch.float32, torch.float64), ("sum", "mean")):
            table = torch.arange(8, dtype=dtype).view(4, 2).requires_grad_()
            weights = torch.arange(1, 6, dtype=dtype).requires_grad_()

            def results(count, table=table, weights=weights, mode=mode):
                given = {"per_sample_weights": weights[:count]} if mode == "sum" else {}
                bags = torch.nn.functional.embedding_bag(
                    index[:count], table, offsets, mode=mode, include_last_offset=True, **given
                )
                loss = bags.square().sum()
                return bags, *torch.autograd.grad(loss, (table, weights), materialize_grads=True)

            expected = results(3)
            with strew.torch.enabled():
                torch.testing.assert_close(results(5), expected, rtol=0, atol=0)

    def test_small_gathers_stay_with_pytorch(self):
        table = torch.rand(100, 64)
        with strew.torch.enabled(), served_calls() as served:
            table.index_select(0, torch.arange(4))
            self.assertFalse(served)
            table.index_select(0, torch.arange(100_000) % 100)
            self.assertTrue(served)

    def test_training_ends_with_the_same_bits_on_any_number_of_threads(self):
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())

        def train(threads):
            torch.set_num_threads(threads)
            torch.manual_seed(0)
            weight = torch.randn(50, 4, requires_grad=True)
            source, target = torch.randint(50, (2, 100_000))
            for _ in range(3):
                sums = torch.zeros(50, 4).index_put([target], weight[source], accumulate=True)
                (grad,) = torch.autograd.grad(sums, weight, sums.detach() * 1e-7)
                weight.data -= grad
            return weight.detach().numpy().tobytes()

        with strew.torch.enabled():
            self.assertEqual(len({train(threads) for threads in (1, 2, 3, 3)}), 1)
