"""Tells autograd the derivatives of the operators of `_library`, and of their gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew._options import LINEAR, Options
from strew.torch import _library  # noqa: F401 (it defines the operators)
from strew.torch._second_derivatives import second_derivatives
from strew.torch._selection import Selection


def _save(ctx: Any, operands: Sequence[Tensor | None], arguments: Sequence[Any]) -> None:
    """`arguments` are those of `Selection.arguments`."""
    indices, plan, ctx.shape, *fields = arguments
    # A strategy that suits a call seldom suits its gradient, and a constant `fill` has none.
    ctx.options = Options(*fields)._replace(strategy="auto", fill=0)
    ctx.operand_count = len(operands)
    ctx.save_for_backward(*operands, plan, *indices)


def _saved(ctx: Any) -> tuple[list[Any], Selection]:
    saved = ctx.saved_tensors
    plan, *indices = saved[ctx.operand_count :]
    return list(saved[: ctx.operand_count]), Selection(indices, plan, ctx.shape, ctx.options)


def _for_every_argument(ctx: Any, gradients: Sequence[Tensor | None]) -> tuple[Any, ...]:
    rest = ctx.needs_input_grad[len(gradients) :]
    return *gradients, *([None] * len(need) if isinstance(need, list) else None for need in rest)


def _setup_gather(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    _save(ctx, [], inputs[1:])
    ctx.operand_shape = inputs[0].shape


def _differentiate_gather(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    _, selection = _saved(ctx)
    return _for_every_argument(ctx, [selection.gather_backward(grad, ctx.operand_shape)])


def _differentiate_gather_backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    _, selection = _saved(ctx)
    return _for_every_argument(ctx, [selection._replace(shape=ctx.operand_shape).gather(grad)])


def _setup_scatter(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    input, src, weights = inputs[:3]
    ctx.shapes = [None if operand is None else operand.shape for operand in inputs[:3]]
    # Save only what the gradients need, so the caller may free the rest or change it in place.
    if Options(*inputs[7:]).reduce in LINEAR:
        input, src = None, src if weights is not None and weights.requires_grad else None
    _save(ctx, [input, src, weights], inputs[4:])


def _differentiate_scatter(ctx: Any, grad: Tensor, winners_grad: Any) -> tuple[Any, ...]:
    saved, selection = _saved(ctx)
    operands = [
        grad.new_zeros([]).expand(shape) if operand is None and shape is not None else operand
        for operand, shape in zip(saved, ctx.shapes)
    ]
    wanted = list(ctx.needs_input_grad[:3])
    passes_through = wanted[0] and ctx.options.reduce == "sum" and ctx.options.include_self
    wanted[0] = wanted[0] and not passes_through
    gradients = selection.scatter_backward(grad, operands, wanted) if any(wanted) else [None] * 3
    if passes_through:
        gradients[0] = grad
    return _for_every_argument(ctx, gradients)


def _setup_scatter_backward(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.wanted = inputs[4]
    _save(ctx, inputs[:4], inputs[5:])


def _differentiate_scatter_backward(ctx: Any, *incoming: Tensor) -> tuple[Any, ...]:
    (grad, *operands), selection = _saved(ctx)
    tangents = [tangent if wants else None for tangent, wants in zip(incoming, ctx.wanted)]
    return _for_every_argument(ctx, second_derivatives(selection, grad, operands, tangents))


def _setup_total(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    src, weights, ctx.order = inputs
    ctx.shape = src.shape
    ctx.save_for_backward(None if weights is None else src, weights)


def _differentiate_total(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    src, weights = ctx.saved_tensors
    grad = grad.expand(ctx.shape)
    if weights is None:
        return grad, None, None
    return grad * weights, grad * src if ctx.needs_input_grad[1] else None, None


DERIVATIVES: dict[str, tuple[Callable[..., Any], Callable[..., None]]] = {
    "gather": (_differentiate_gather, _setup_gather),
    "gather_backward": (_differentiate_gather_backward, _setup_gather),
    "scatter": (_differentiate_scatter, _setup_scatter),
    "scatter_backward": (_differentiate_scatter_backward, _setup_scatter_backward),
    "total": (_differentiate_total, _setup_total),
}
for _name, (_differentiate, _setup) in DERIVATIVES.items():
    torch.library.register_autograd(f"strew::{_name}", _differentiate, setup_context=_setup)
