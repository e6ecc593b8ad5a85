"""The operators of `_library` under `torch.func` and in forward mode.

Neither uses a derivative from `register_autograd`, and tangents would be dropped silently.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew._options import Options
from strew.torch import _batches
from strew.torch._derivatives import DERIVATIVES
from strew.torch._second_derivatives import second_derivatives
from strew.torch._selection import TRANSFORMABLE, Selection, call

Tensors = Sequence[Any]

_library = torch.library.Library("strew", "IMPL")


def _gather_jvp(selection: Selection, operands: Tensors, tangents: Tensors) -> Tensor:
    return selection.gather(tangents[0])


def _gather_backward_jvp(selection: Any, operands: Tensors, tangents: Tensors) -> Tensor:
    return selection.gather_backward(tangents[0], selection.shape)


def _scatter_jvp(selection: Selection, operands: Tensors, tangents: Tensors) -> tuple[Any, None]:
    # The backward pass is linear in `grad`, so differentiating it for `grad` gives the JVP.
    grad = torch.zeros_like(selection.scatter(*operands) if operands[0] is None else operands[0])
    return second_derivatives(selection, grad, operands, tangents)[0], None


def _scatter_backward_jvp(selection: Selection, operands: Tensors, tangents: Tensors) -> Tensors:
    # The Hessian is symmetric, so the reverse-mode second derivatives work in forward mode too.
    grad, *rest = operands
    second_order = second_derivatives(selection, grad, rest, tangents[1:])[1:]
    linear = selection.scatter_backward(tangents[0], rest, [each is not None for each in rest])
    return [one if other is None else one + other for one, other in zip(linear, second_order)]


def _total_jvp(order: str, operands: Tensors, tangents: Tensors) -> Tensor:
    src, weights = operands
    tangent = call("total", tangents[0], weights, order)
    return tangent if weights is None else tangent + call("total", src, tangents[1], order)


def _function(name: str, operand_count: int, jvp_rule: Callable[..., Any]) -> Any:
    operator = getattr(torch.ops.strew, name).default
    differentiate, setup = DERIVATIVES[name]
    field_count = len(Options._fields)

    class Transformable(torch.autograd.Function):
        @staticmethod
        def forward(*arguments: Any) -> Any:
            return operator(*arguments)

        @staticmethod
        def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
            setup(ctx, inputs, output)
            ctx.save_for_forward(*inputs[:operand_count])
            ctx.selection = inputs[-1]  # `total` has no selection, only its order
            if name != "total":
                indices, plan, shape = inputs[-field_count - 3 : -field_count]
                ctx.selection = Selection(indices, plan, shape, ctx.options)

        backward = staticmethod(differentiate)

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            tangent = jvp_rule(ctx.selection, ctx.saved_tensors, tangents[:operand_count])
            if name != "scatter_backward":
                return tangent
            nothing = tangents[0].new_empty([0])
            return tuple(each if wants else nothing for each, wants in zip(tangent, ctx.wanted))

        @staticmethod
        def vmap(info: Any, dims: Sequence[Any], *arguments: Any) -> Any:
            return _batches.run(name, info.batch_size, dims, arguments), 0

    return Transformable


for _name, _count, _jvp_rule in (
    ("gather", 1, _gather_jvp),
    ("gather_backward", 1, _gather_backward_jvp),
    ("scatter", 3, _scatter_jvp),
    ("scatter_backward", 4, _scatter_backward_jvp),
    ("total", 2, _total_jvp),
):
    TRANSFORMABLE[_name] = _function(_name, _count, _jvp_rule)
    _library.impl(_name, TRANSFORMABLE[_name].apply, "FuncTorchDynamicLayerFrontMode")
