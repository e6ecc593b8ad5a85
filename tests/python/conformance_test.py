"""The conformance tool's random cases, through the package: on arrays, tensors and plans."""

import unittest

import numpy as np
import strew
import torch
from cases import GATHER_OF, OPERATORS, CaseMaker
from conformance import difference, tolerance_for
from decks import View

CASES = 8


def array(operand):
    """The operand in the layout that the case gives it."""
    if isinstance(operand, list):
        return [array(entry) for entry in operand]
    if not isinstance(operand, View):
        return operand
    result, keys = operand.stored, operand.keys
    if "slice" in keys:
        steps = [int(part.split(":")[-1]) for part in keys["slice"].split(",")]
        result = result[tuple(slice(None, None, step) for step in steps)]
    if "permute" in keys:
        result = result.transpose(keys["permute"])
    return np.broadcast_to(result, keys["expand"]) if "expand" in keys else result


def tensor(operand):
    if isinstance(operand, list):
        return [tensor(entry) for entry in operand]
    values = array(operand)
    if not isinstance(values, np.ndarray):
        return values
    if not values.flags.writeable or min(values.strides, default=0) < 0:
        values = values.copy()
    is_bfloat16 = isinstance(operand, View) and "dtype" in operand.keys
    return torch.from_numpy(values).bfloat16() if is_bfloat16 else torch.from_numpy(values)


def on_gpu(operand):
    if isinstance(operand, list):
        return [on_gpu(entry) for entry in operand]
    values = tensor(operand)
    return values.cuda() if isinstance(values, torch.Tensor) else values


def unplanned(op, step):
    return getattr(strew, op)(**step)


def planned(op, step):
    step = dict(step)
    bounds = {"bounds": step.pop("bounds")} if "bounds" in step else {}
    if op in ("segment_reduce", "embedding_bag"):
        table = step.pop("src" if op == "segment_reduce" else "input")
        plan = strew.BagPlan(step.pop("index", None), len(table), step.pop("offsets"), **bounds)
        return plan.reduce(table, **step)
    if op == "gather_scatter":
        extents = len(step["input"]), len(step["src"])
        plan = strew.EdgePlan(
            step.pop("index"), extents[0], step.pop("src_index"), extents[1], **bounds
        )
        return plan.reduce(**step)
    family = {**GATHER_OF, "masked_scatter": "masked_select"}.get(op, op)
    where = {k: step.pop(k) for k in ("dim", "index", "indices", "mask", "batch_dims") if k in step}
    if family == "index_select":
        plan = strew.Plan(extent=step["input"].shape[where.get("dim", 0)], **where, **bounds)
    else:
        plan = getattr(strew.IndexPlan, f"for_{family}")(step["input"], **where, **bounds)
    return plan.gather(**step) if op == family else plan.reduce(**step)


def results(case, convert, call):
    step = {key: convert(value) for key, value in case.step.items()}
    op, grad = step.pop("op"), step.pop("grad", None)
    if grad is None:
        result = call(op, step)
        assert isinstance(result, np.ndarray if convert is array else torch.Tensor)
        return {"": result}
    operands = [step[path[1:]].requires_grad_() for path in case.expected]
    return dict(zip(case.expected, torch.autograd.grad(call(op, step), operands, grad)))


class Conformance(unittest.TestCase):
    def check(self, seed, convert, call, backward=False, order="fixed"):
        for number, op in enumerate(OPERATORS):
            for k in range(CASES):
                with self.subTest(op=op, case=k), np.errstate(all="ignore"):
                    rng = np.random.default_rng([seed, number, k])
                    maker = CaseMaker(rng, backward, order == "exact")
                    if maker.dtype == "bfloat16" and convert is array:
                        continue
                    case = maker.case(op)
                    case.step["order"] = order
                    for path, got in results(case, convert, call).items():
                        got = got.cpu() if convert is on_gpu else got
                        got = got.float() if got.dtype is torch.bfloat16 else got
                        want = case.expected[path]
                        tolerance = tolerance_for(case, want, fixed_order=True)
                        self.assertIsNone(
                            difference(np.asarray(got), want, case.bit_for_bit, tolerance)
                        )

    def test_arrays(self):
        self.check(0, array, unplanned)

    def test_arrays_with_plans_in_exact_order(self):
        self.check(1, array, planned, order="exact")

    def test_tensors(self):
        self.check(2, tensor, unplanned)

    def test_tensors_with_plans(self):
        self.check(3, tensor, planned)

    def test_gradients(self):
        self.check(4, tensor, unplanned, backward=True)

    def test_gradients_with_plans(self):
        self.check(5, tensor, planned, backward=True)

    @unittest.skipUnless(strew.backend == "cuda", "the package was not built for CUDA")
    def test_cuda_tensors_on_either_kind_of_stream(self):
        for seed, stream in ((6, torch.cuda.default_stream()), (7, torch.cuda.Stream())):
            with torch.cuda.stream(stream):
                self.check(seed, on_gpu, unplanned)
                self.check(seed, on_gpu, planned, order="exact")
                self.check(seed, on_gpu, unplanned, backward=True)
                self.check(seed, on_gpu, planned, backward=True)
