"""The operators on tensors: two derivatives, PyTorch's checks of operators, and torch.compile."""

import functools
import gc
import io
import itertools
import math
import pickle
import unittest
from unittest import mock

import numpy as np
import strew
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

REDUCTIONS = ["assign", "sum", "mean", "prod", "amin", "amax"]
ROWS = torch.tensor([3, 0, 3, 3, 0])
PADDED = torch.tensor([3, 9, -1, 3, 0])
SOURCES = torch.tensor([0, 1, 2, 1, 0], dtype=torch.int32)
ELEMENTS = torch.tensor([[3, 0], [3, 1], [0, 1]])
OFFSETS = torch.tensor([0, 3, 3, 5])
MASK = torch.tensor([[True, False], [False, False], [True, True], [False, True]])
TABLE = (4, 2)

ROW_PLAN = strew.Plan(PADDED, 4, bounds="skip")
TUPLE_PLAN = strew.IndexPlan.for_index(torch.empty(TABLE), [ROWS])
BATCH_PLAN = strew.IndexPlan.for_gather_nd(np.empty(TABLE), [[[1], [1]]] * 4, 1)
BAG_PLAN = strew.BagPlan(ROWS, 4, OFFSETS)
EDGE_PLAN = strew.EdgePlan(ROWS, 4, SOURCES, 3)

GATHERS = {
    "gather": lambda x: strew.gather(x, 0, ELEMENTS),
    "index_select": lambda x: strew.index_select(x, -2, PADDED, bounds="skip", fill=2),
    "index": lambda x: strew.index(x, [":", [1, 1, 0]]),
    "take": lambda x: strew.take(x, ELEMENTS, order="exact"),
    "gather_nd": lambda x: strew.gather_nd(x, ELEMENTS),
    "plan": ROW_PLAN.gather,
    "total": lambda x: strew.total(x) * strew.dot(x, x.flip(0)),
}
MASKED = {
    "masked_select": (lambda x: strew.masked_select(x, MASK), [TABLE]),
    "mask": (lambda x: strew.index(x, [MASK]), [TABLE]),
    "masked_scatter": (lambda x, s: strew.masked_scatter(x, MASK, s), [TABLE, (6,)]),
}
# Each has the shapes of its operands.
SCATTERS = {
    "scatter": (lambda x, s, **o: strew.scatter(x, 0, ELEMENTS, s, **o), [TABLE, (4, 2)]),
    "index_reduce": (lambda x, s, **o: strew.index_reduce(x, 0, ROWS, s, **o), [TABLE, (5, 2)]),
    "index_put": (lambda x, s, **o: strew.index_put(x, [ROWS], s, **o), [TABLE, (5, 1)]),
    "put": (lambda x, s, **o: strew.put(x, ROWS, s, **o), [TABLE, ()]),
    "scatter_nd": (lambda x, s, **o: strew.scatter_nd(x, ELEMENTS, s, **o), [TABLE, (3,)]),
    "in place": (lambda x, s, **o: strew.put_(x * 1, ROWS, s, **o), [TABLE, (5,)]),
    "plan": (ROW_PLAN.reduce, [TABLE, (5, 2)]),
    "index plan": (TUPLE_PLAN.reduce, [TABLE, (5, 1)]),
    "plan with batch_dims": (BATCH_PLAN.reduce, [TABLE, (4, 2)]),
    "gather_scatter": (
        lambda x, s, w, **o: strew.gather_scatter(x, ROWS, s, PADDED, w, bounds="skip", **o),
        [TABLE, TABLE, (5,)],
    ),
    "edge plan": (EDGE_PLAN.reduce, [TABLE, (3, 2), (5,)]),
}
BAGS = {
    "segment_reduce": (lambda s, **o: strew.segment_reduce(s, OFFSETS, **o), [(5, 2)]),
    "embedding_bag": (
        lambda x, w, **o: strew.embedding_bag(x, ROWS, OFFSETS, w, **o),
        [TABLE, (5,)],
    ),
    "bag plan": (BAG_PLAN.reduce, [TABLE, (5,)]),
}


def operands(shapes):
    generator = torch.Generator().manual_seed(0)
    return [
        torch.randn(s, generator=generator, dtype=torch.double).requires_grad_() for s in shapes
    ]


def everything(x, rows):
    """Many operators in one function, for the tests that are slow to start."""
    parts = [gather(x) for gather in GATHERS.values()]
    for call, shapes in (*SCATTERS.values(), *BAGS.values()):
        values = [rows.flatten()[: math.prod(shape)].view(shape) for shape in shapes]
        parts += [call(*values, reduce="sum"), call(*values, reduce="amax")]
    parts.append(strew.index_reduce_(torch.zeros_like(x), 0, ROWS, rows.detach()))
    parts.append(strew.bucketize(x, rows[:1, 0]))
    return torch.cat([part.flatten() for part in parts])


class RecordedCalls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "strew":
            self.calls.append((op, args))
        return op(*args, **(kwargs or {}))


class Derivatives(unittest.TestCase):
    def check(self, call, values):
        self.assertTrue(gradcheck(call, values) and gradgradcheck(call, values))

    def test_gathers_and_masks(self):
        cases = {**{name: (call, [TABLE]) for name, call in GATHERS.items()}, **MASKED}
        for name, (call, shapes) in cases.items():
            with self.subTest(name):
                self.check(call, operands(shapes))

    def test_reductions(self):
        for (name, (call, shapes)), reduce in itertools.product(
            {**SCATTERS, **BAGS}.items(), REDUCTIONS
        ):
            for own in [{}] if name in BAGS else [{}, {"include_self": False}]:
                with self.subTest(name, reduce=reduce, **own):
                    options = {"reduce": reduce, **own}
                    self.check(lambda *v, c=call, o=options: c(*v, **o), operands(shapes))

    def test_forward_mode_and_torch_func(self):
        cases = [(name, call, [TABLE]) for name, call in GATHERS.items()]
        cases += [(name, *case) for name, case in MASKED.items()]
        for (name, (call, shapes)), reduce in itertools.product(
            {**SCATTERS, **BAGS}.items(), REDUCTIONS
        ):
            cases.append((f"{name} {reduce}", functools.partial(call, reduce=reduce), shapes))
        for name, call, shapes in cases:
            with self.subTest(name):
                values, every = tuple(operands(shapes)), tuple(range(len(shapes)))
                self.assertTrue(gradcheck(call, values, check_forward_ad=True))

                def energy(*values, call=call):
                    return call(*values).sin().sum()

                expected = torch.autograd.functional.hessian(energy, values)
                plain = [value.detach() for value in values]
                for outer in (torch.func.jacfwd, torch.func.jacrev):
                    found = outer(torch.func.grad(energy, every), every)(*plain)
                    torch.testing.assert_close(found, expected)

    def test_complex_gathers_and_sums(self):
        table, src = (
            torch.randn(s, dtype=torch.cdouble, requires_grad=True) for s in (TABLE, (5, 2))
        )
        self.check(GATHERS["gather"], [table])
        self.check(lambda x, s: strew.index_reduce(x, 0, ROWS, s, reduce="mean"), [table, src])

    def test_products_with_zeros(self):
        for zeros, own in itertools.product(([0], [0, 2], [0, 2, 3]), (True, False)):
            table, src = operands([(4,), (5,)])
            src.data[zeros] = table.data[0] = 0
            self.check(
                lambda x, s, own=own: strew.put(x, ROWS, s, reduce="prod", include_self=own),
                [table, src],
            )

    def test_a_plan_lives_until_the_backward_pass_and_no_longer(self):
        (table,) = operands([(4,)])
        held = len(strew._planned._selectors)
        result = strew.Plan(ROWS, 4).gather(table)
        gc.collect()
        result.sum().backward()
        self.assertEqual(table.grad.tolist(), [2, 0, 0, 3])
        del result
        gc.collect()
        self.assertEqual(len(strew._planned._selectors), held)

    def test_autograd_sees_a_change_in_place(self):
        (factor,) = operands([(4,)])
        other = torch.ones(4, dtype=torch.double)
        product = factor * other
        strew.put_(other, [0], 5)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            product.sum().backward()


class Wrapper(torch.Tensor):
    """Like PyTorch Geometric's `EdgeIndex`, it has no memory of its own."""

    def __new__(cls, data):
        self = torch.Tensor._make_wrapper_subclass(cls, data.shape, dtype=data.dtype)
        self.wrapped = data
        return self

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return op(*tree_map_only(cls, lambda each: each.wrapped, args), **(kwargs or {}))


class Plans(unittest.TestCase):
    def test_an_exported_program_holds_the_indices_of_its_plans(self):
        class Everything(torch.nn.Module):
            def forward(self, x, rows):
                return everything(x, rows)

        values = tuple(each.detach() for each in operands([TABLE, (5, 2)]))
        expected = everything(*values)
        for strict in (False, True):
            saved = io.BytesIO()
            torch.export.save(torch.export.export(Everything(), values, strict=strict), saved)
            with mock.patch.dict(strew._planned._selectors, clear=True):
                another_process = torch.export.load(io.BytesIO(saved.getvalue())).module()
                self.assertTrue(torch.equal(another_process(*values), expected))

    def test_exported_and_compiled_programs_can_be_transformed(self):
        class Picking(torch.nn.Module):
            def forward(self, x):
                rows = strew.index_select(x, 0, torch.tensor([1, 1]))
                return strew.index_reduce_(x[:1].clone(), 0, torch.tensor([0, 0]), rows)

        x = torch.arange(3.0)
        exported = torch.export.export(Picking(), (x,)).module()
        for program, wrap in (
            (exported, lambda f: f),
            (Picking(), functools.partial(torch.compile, backend="aot_eager")),
        ):
            pushed = wrap(lambda x, f=program: torch.func.jvp(f, (x,), (x + 4,)))(x)[1]
            self.assertEqual(pushed.tolist(), [14])
            gradients = wrap(torch.vmap(torch.func.grad(lambda x, f=program: f(x).square().sum())))
            self.assertEqual(gradients(torch.stack([x, -x])).tolist(), [[4, 8, 0], [-4, -8, 0]])
        with forward_ad.dual_level(), self.assertRaisesRegex(RuntimeError, "use torch.func.jvp"):
            exported(forward_ad.make_dual(x, x + 4))
        x.requires_grad_()
        self.assertEqual(torch.autograd.grad(exported(x), x)[0].tolist(), [1, 2, 0])

    def test_a_program_that_holds_only_a_number_is_refused(self):
        options = strew._options.Options("index_select")
        with self.assertRaisesRegex(RuntimeError, "export it again"):
            torch.ops.strew.gather(torch.ones(4), [], torch.tensor([0]), [5], *options)

    def test_gradients_outlive_the_plan_under_hooks_that_copy(self):
        values = operands([TABLE, (5, 2)])
        expected = torch.autograd.grad(everything(*values).sin().sum(), values)
        copying = torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: pickle.dumps(tensor.detach()), pickle.loads
        )
        with copying:
            energy = everything(*values).sin().sum()
        with mock.patch.dict(strew._planned._selectors, clear=True):
            found = torch.autograd.grad(energy, values)
        torch.testing.assert_close(found, expected, rtol=0, atol=0)

    def test_a_plan_keeps_its_own_indices(self):
        index = ROWS.clone()
        plan = strew.Plan(index, 4)
        index.zero_()
        table = torch.arange(8.0).view(2, 4)
        self.assertTrue(torch.equal(torch.vmap(plan.gather)(table), table[:, ROWS]))

    def test_indices_that_have_no_memory_or_no_autograd(self):
        def counts(make_plan):
            return torch.func.grad(lambda x: make_plan(x).gather(x).sum())(torch.ones(4)).tolist()

        with torch.inference_mode():
            for_inference = strew.Plan(ROWS + 0, 4)
        wrapped = strew.Plan(Wrapper(ROWS), 4)
        for make_plan in (
            lambda x: for_inference,
            lambda x: wrapped,
            lambda x: strew.Plan(ROWS + x.long()[0] - 1, 4),
            lambda x: strew.IndexPlan.for_take(x, ROWS.tolist()),
        ):
            self.assertEqual(counts(make_plan), [2, 0, 0, 3])
        with self.assertRaisesRegex(ValueError, "batch of vmap"):
            torch.vmap(lambda index: strew.Plan(index, 4).gather(ROWS[:4]))(ELEMENTS)


class Tensors(unittest.TestCase):
    def test_lazy_conjugates_and_negatives_are_applied(self):
        values = torch.tensor([1 + 2j, 3 + 4j])
        self.assertEqual(strew.take(values.conj(), [1]).item(), 3 - 4j)
        self.assertEqual(strew.take(values.conj().imag, [1]).item(), -4)
        strew.put_(values.conj(), [0], 5j)
        self.assertEqual(values[0].item(), -5j)

    def test_unaligned_tensors(self):
        def unaligned(values):
            memory = bytearray(values.nbytes + 1)
            return torch.frombuffer(memory, dtype=values.dtype, offset=1).copy_(values)

        table, index = unaligned(torch.arange(4.0)), unaligned(ROWS)
        self.assertEqual(strew.take(table, index).tolist(), [3, 0, 3, 3, 0])
        strew.put_(table, index, 1, reduce="sum")
        self.assertEqual(table.tolist(), [2, 1, 2, 6])

    def test_literals_and_numpys_scalars(self):
        big = [2**63 + 1, 1]
        self.assertEqual(strew.put(torch.zeros(2, dtype=torch.uint64), [0, 1], big).tolist(), big)
        self.assertEqual(strew.take(torch.arange(10), big, bounds="wrap").tolist(), [9, 1])
        self.assertEqual(strew.take(ROWS, [9], bounds="skip", fill=np.float32(7)).item(), 7)
        ones = torch.ones(1)
        self.assertEqual(strew.index_reduce(ones, np.int8(0), [0], 2, include_self=np.False_), 2)

    def test_arrays_that_pytorch_would_not_convert(self):
        large = [2**63 + 1, 2**63 + 3]
        self.assertEqual(
            strew.put(torch.zeros(2, dtype=torch.uint64), [0, 1], large).tolist(), large
        )
        self.assertEqual(
            strew.Plan(large, 10, bounds="wrap").gather(torch.arange(10)).tolist(), [9, 1]
        )
        record = np.ones(1, [("x", "f8"), ("kind", "i1")])
        self.assertEqual(strew.put(torch.zeros(2).double(), [1], record["x"]).tolist(), [0, 1])

    def test_the_first_operand_decides_the_kind(self):
        self.assertIsInstance(strew.take(np.zeros(4), ROWS), np.ndarray)
        self.assertEqual(strew.take(torch.arange(4), np.arange(4)[::-1]).tolist(), [3, 2, 1, 0])

    def test_errors(self):
        table = torch.zeros(3, dtype=torch.int8)
        for error, message, call in (
            (IndexError, "value 3 at position 0", lambda: strew.take(table, ROWS)),
            (TypeError, "src is int64", lambda: strew.put(table, ROWS, ROWS)),
            (TypeError, "dim is 0.5", lambda: strew.gather(table, 0.5, ROWS)),
            (TypeError, "float8_e5m2", lambda: strew.take(table.to(torch.float8_e5m2), [0])),
            (TypeError, "dense", lambda: strew.take(table.to_sparse(), [0])),
            (ValueError, "does not fit int8", lambda: strew.put(table, [0], 0.5)),
            (ValueError, "overlap", lambda: strew.put_(table[:1].expand(3), [0], 1)),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                call()

    def test_operators_that_have_no_indices(self):
        self.assertTrue(torch.equal(strew.nonzero(MASK), MASK.nonzero()))
        self.assertEqual(strew.bucketize(ROWS, [0, 3], right=True).tolist(), [2, 1, 2, 2, 1])
        self.assertEqual(strew.argsort(ROWS).tolist(), [1, 4, 0, 2, 3])
        found = [part.tolist() for part in strew.unique(ROWS)]
        self.assertEqual(found, [[0, 3], [1, 0, 1, 1, 0], [2, 3]])

    def test_opcheck_of_every_call_that_the_operators_make(self):
        with RecordedCalls() as recorded:
            everything(*operands([TABLE, (5, 2)])).sum().backward()
            for call, shapes in MASKED.values():
                call(*operands(shapes))
            strew.nonzero(MASK), strew.unique(ROWS), strew.argsort(ROWS)
        kinds = {
            (op, *(a for a in args if isinstance(a, str))): (op, args)
            for op, args in reversed(recorded.calls)
        }
        self.assertEqual(len({op for op, _ in kinds.values()}), 10)
        for kind, (op, args) in kinds.items():
            is_recorded = op is not torch.ops.strew.scatter_.default and "bucketize" not in str(op)
            fresh = [
                a.detach().clone().requires_grad_(is_recorded and a.is_floating_point())
                if isinstance(a, torch.Tensor)
                else a
                for a in args
            ]
            # A gradient's own derivative may read its indices, which a trace cannot.
            checks = ["test_schema", "test_autograd_registration", "test_faketensor"]
            checks += [] if "backward" in str(op) else ["test_aot_dispatch_dynamic"]
            with self.subTest(kind[:3]):
                torch.library.opcheck(op, fresh, test_utils=checks)

    def test_compiled_in_one_graph_with_the_same_bits(self):
        values = operands([TABLE, (5, 2)])
        eager = everything(*values)
        compiled = torch.compile(everything, fullgraph=True)(*values)
        self.assertTrue(torch.equal(compiled, eager))
        grad = torch.rand_like(eager)
        torch.testing.assert_close(
            torch.autograd.grad(compiled, values, grad), torch.autograd.grad(eager, values, grad)
        )
