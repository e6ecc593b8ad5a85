"""The operators of `_library` under `torch.func` and in forward mode.

PyTorch gives a registered derivative to neither, and would drop a tangent without a word.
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


def _push_gather(selection: Selection, operands: Tensors, tangents: Tensors) -> Tensor:
    return selection.gather(tangents[0])


def _push_gather_backward(selection: Any, operands: Tensors, tangents: Tensors) -> Tensor:
    return selection.gather_backward(tangents[0], selection.shape)


def _push_scatter(selection: Selection, operands: Tensors, tangents: Tensors) -> tuple[Any, None]:
    # The gradients are linear in `grad`, so their derivative for it is the scatter's own.
    grad = torch.zeros_like(selection.scatter(*operands) if operands[0] is None else operands[0])
    return second_derivatives(selection, grad, operands, tangents)[0], None


def _push_scatter_backward(selection: Selection, operands: Tensors, tangents: Tensors) -> Tensors:
    # Second derivatives are symmetric, so they serve in this direction too.
    grad, *rest = operands
    curved = second_derivatives(selection, grad, rest, tangents[1:])[1:]
    linear = selection.scatter_backward(tangents[0], rest, [each is not None for each in rest])
    return [one if other is None else one + other for one, other in zip(linear, curved)]


def _push_total(order: str, operands: Tensors, tangents: Tensors) -> Tensor:
    src, weights = operands
    pushed = call("total", tangents[0], weights, order)
    return pushed if weights is None else pushed + call("total", src, tangents[1], order)


def _function(name: str, operand_count: int, push: Callable[..., Any]) -> Any:
    operator = getattr(torch.ops.strew, name).default
    differentiate, remember = DERIVATIVES[name]
    field_count = len(Options._fields)

    class Transformable(torch.autograd.Function):
        @staticmethod
        def forward(*arguments: Any) -> Any:
            return operator(*arguments)

        @staticmethod
        def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
            remember(ctx, inputs, output)
            ctx.save_for_forward(*inputs[:operand_count])
            ctx.selection = inputs[-1]  # a total has only its order
            if name != "total":
                indices, plan, shape = inputs[-field_count - 3 : -field_count]
                ctx.selection = Selection(indices, plan, shape, ctx.options)

        backward = staticmethod(differentiate)

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            pushed = push(ctx.selection, ctx.saved_tensors, tangents[:operand_count])
            if name != "scatter_backward":
                return pushed
            nothing = tangents[0].new_empty([0])
            return tuple(each if wants else nothing for each, wants in zip(pushed, ctx.wanted))

        @staticmethod
        def vmap(info: Any, dims: Sequence[Any], *arguments: Any) -> Any:
            return _batches.run(name, info.batch_size, dims, arguments), 0

    return Transformable


for _name, _count, _push in (
    ("gather", 1, _push_gather),
    ("gather_backward", 1, _push_gather_backward),
    ("scatter", 3, _push_scatter),
    ("scatter_backward", 4, _push_scatter_backward),
    ("total", 2, _push_total),
):
    TRANSFORMABLE[_name] = _function(_name, _count, _push)
    _library.impl(_name, TRANSFORMABLE[_name].apply, "FuncTorchDynamicLayerFrontMode")
