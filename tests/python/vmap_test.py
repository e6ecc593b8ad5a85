"""torch.vmap: a batch is one call, in which each member gets the bits that it would get alone."""

import itertools
import unittest

import strew
import torch
from served import served_calls

SIZE = 3
GENERATOR = torch.Generator().manual_seed(0)


def floats(*shape):
    return torch.randn(SIZE, *shape, generator=GENERATOR)


def below(count, *shape):
    return torch.randint(count, (SIZE, *shape), generator=GENERATOR)


def offsets(count):
    inner = below(count + 1, 3).sort().values
    return torch.nn.functional.pad(torch.nn.functional.pad(inner, (1, 0)), (0, 1), value=count)


CUBE, MASK = floats(4, 3, 2), torch.rand(4, 3, generator=GENERATOR) < 0.5
BAG_PLAN = strew.BagPlan([3, 0, 3, 1], 4, [0, 3, 3, 4])
EDGE_PLAN = strew.EdgePlan([3, 0, 3, 1], 4, [0, 0, 2, 1], 4)
LONG = 600  # so that a list has several runs

# Each has a batch for each operand.
GATHERS = {
    "gather": (lambda x, i: strew.gather(x, -2, i), CUBE, below(3, 3, 5, 2)),
    "index_select": (lambda x, i: strew.index_select(x, 1, i), CUBE, below(3, LONG, 2)),
    "of a scalar": (lambda x, i: strew.index_select(x, 0, i), floats(), below(1, 2)),
    "take": (lambda x, i: strew.take(x, i - 30, bounds="wrap"), CUBE, below(90, 5)),
    "skip": (lambda x, i: strew.take(x, i, bounds="skip", fill=7), CUBE, below(40, 5)),
    "adjacent": (lambda x, i, j: strew.index(x, [":", i, j]), CUBE, below(3, 5, 1), below(2, 4)),
    "apart": (lambda x, i, j: strew.index(x[None], [":", i, ":", j]), CUBE, below(4, 5), below(2)),
    "gather_nd": (lambda x, i: strew.gather_nd(x, i, 1), CUBE, below(2, 4, 5, 2)),
    "mask": (lambda x: strew.index(x, [MASK]), CUBE),
    "masked_select": (lambda x: strew.masked_select(x, MASK), floats(3)),
    "plan": (strew.Plan([2, 2, 0], 3, dim=1).gather, CUBE),
    "total": (strew.total, floats(LONG, 2)),
    "dot": (lambda x, w: strew.dot(x, w, order="exact"), floats(LONG), floats(LONG)),
    "masked_scatter": (lambda x, s: strew.masked_scatter(x, MASK, s), floats(4, 3), floats(6, 2)),
}
SCATTERS = {
    "scatter": (strew.scatter, [1], CUBE, below(3, 3, LONG, 2), floats(4, LONG, 2)),
    "a scalar": (strew.scatter, [1], CUBE, below(3, 3, 4, 2), floats()),
    "index_reduce": (strew.index_reduce, [1], CUBE, below(3, 5, 2), floats(4, 5, 2, 2)),
    "put": (strew.put, [], CUBE, below(24, 30), floats(30)),
    "scatter_nd": (strew.scatter_nd, [], CUBE, below(3, 9, 2), floats(9, 2)),
    "index_put": (
        lambda x, i, j, s, **o: strew.index_put(x, [i, ":", j], s, **o),
        *([], CUBE, below(4, 5, 1), below(2, 4), floats(4, 1)),
    ),
    "gather_scatter": (
        lambda *operands, **o: strew.gather_scatter(*operands, bounds="skip", **o),
        *([], CUBE, below(5, 9), floats(6, 3, 2), below(7, 9), floats(9)),
    ),
    "edge plan": (EDGE_PLAN.reduce, [], CUBE, floats(4, 3, 2), floats(4)),
    "segment_reduce": (strew.segment_reduce, [], floats(LONG, 2), offsets(LONG)),
    "embedding_bag": (strew.embedding_bag, [], CUBE, below(4, 9), offsets(9), floats(9)),
    "bag plan": (BAG_PLAN.reduce, [], CUBE, floats(4)),
}


def with_gradients(function):
    def both(*operands):
        real = [n for n, each in enumerate(operands) if each.is_floating_point()]

        def of_floats(*values):
            given = dict(zip(real, values))
            return function(*[given.get(n, each) for n, each in enumerate(operands)])

        result, pull_back = torch.func.vjp(of_floats, *[operands[n] for n in real])
        return result, *pull_back(result + result)

    return both


class Batches(unittest.TestCase):
    def check(self, function, *batches, is_one_call=True):
        """With each choice of the operands that members share. `function` returns a tuple."""
        for dims in itertools.product((-1, None), repeat=len(batches)):
            if -1 not in dims:
                continue

            def mapped(size, dims=dims):
                operands = [
                    b[0] if d is None else b[:size].movedim(0, d) for b, d in zip(batches, dims)
                ]
                with served_calls() as calls:
                    return torch.vmap(function, dims)(*operands), len(calls)

            members = [
                [b[0 if d is None else n] for b, d in zip(batches, dims)] for n in range(SIZE)
            ]
            expected = [torch.stack(each) for each in zip(*[function(*each) for each in members])]
            counts = {}
            for size in (SIZE, 2, 1, 0):
                with self.subTest(dims=dims, size=size):
                    found, counts[size] = mapped(size)
                    wanted = [each[:size] for each in expected]
                    torch.testing.assert_close(found, wanted, rtol=0, atol=0)
            if is_one_call:
                self.assertEqual(counts.get(SIZE), counts.get(2))

    def test_gathers_and_their_gradients(self):
        for name, (function, *batches) in GATHERS.items():
            with self.subTest(name):
                self.check(with_gradients(function), *batches)

    def test_reductions_their_gradients_and_their_winners(self):
        for name, (operator, dim, *batches) in SCATTERS.items():

            def reduce(x, *rest, operator=operator, dim=dim, **options):
                return operator(x, *dim, *rest, **options)

            def winners(*operands, reduce=reduce):
                found = torch.zeros_like(reduce(*operands), dtype=torch.int64)
                return reduce(*operands, reduce="amax", winners=found), found

            with self.subTest(name):
                self.check(with_gradients(lambda *o, f=reduce: f(*o, reduce="mean")), *batches)
                self.check(winners, *batches)

    def test_masks_that_differ(self):
        masks = below(2, 4, 3) == 0
        scatter = with_gradients(strew.masked_scatter)
        self.check(scatter, floats(4, 3), masks, floats(12), is_one_call=False)

    def test_operators_that_have_no_indices(self):
        self.check(lambda keys: (strew.argsort(keys),), below(4, 9))
        edges = floats(4).sort().values
        self.check(lambda x, edges: (strew.bucketize(x, edges),), CUBE, edges, is_one_call=False)

    def test_nested_batches(self):
        for function, *batches in (
            GATHERS["apart"],
            (strew.embedding_bag, *SCATTERS["embedding_bag"][2:]),
        ):
            self.check(
                lambda x, *rest, f=function: (torch.vmap(f, (0, *[None] * len(rest)))(x, *rest),),
                torch.stack([batches[0], batches[0] * 2], 1),
                *batches[1:],
            )

    def test_a_shared_table_gets_one_gradient(self):
        table = torch.zeros(1).expand(10**6).requires_grad_()
        index = torch.arange(10**5)[:, None]  # a table for each member would take 400 GB
        rows = torch.vmap(lambda i: strew.index_select(table, 0, i))(index)
        self.assertEqual(torch.autograd.grad(rows.sum(), table)[0].sum(), 10**5)

    def test_a_member_cannot_reach_into_another(self):
        x, one = floats(4), torch.ones(SIZE, 1)
        bad = torch.tensor([[4], [0], [0]])
        for error, function in (
            (IndexError, lambda x, i: strew.take(x, i)),
            (IndexError, lambda x, i: strew.index_select(x, 0, -i.sign())),
            (IndexError, lambda x, i: strew.gather_scatter(x, i, x, i * 0)),
            (IndexError, lambda x, i: strew.embedding_bag(x, i, [0, 1])),
            (ValueError, lambda x, i: strew.segment_reduce(x, torch.cat([i, i * 0 + 4]))),
            (ValueError, lambda x, i: strew.index_select(x, 1, i * 0)),
            (ValueError, lambda x, i: strew.put(x, torch.cat([i, i]) * 0, one[0])),
            (ValueError, lambda x, i: strew.masked_scatter(x, torch.ones(4) > 0, x[:1])),
            (ValueError, lambda x, i: strew.gather(torch.ones(4, 3), 0, i * 0)),
            (ValueError, lambda x, i: strew.Plan([5], 3, bounds="wrap").gather(x)),
        ):
            self.assertRaises(error, torch.vmap(function), x, bad)
