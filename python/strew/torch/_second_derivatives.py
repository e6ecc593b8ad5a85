"""The derivatives of a scatter's gradients.

Those gradients are functions of `grad` and of the operands: input, src and weights. Given a tangent
for each gradient, the functions here return the derivatives for `grad` and the three operands.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew._options import FUSED_FAMILIES, LINEAR, Options
from strew.torch._selection import Selection, may_get_gradient


def second_derivatives(
    selection: Selection, grad: Tensor, operands: Sequence[Any], tangents: Sequence[Any]
) -> list[Tensor | None]:
    tangents = [
        torch.zeros_like(operand) if tangent is None and operand is not None else tangent
        for operand, tangent in zip(operands[:2], tangents)
    ] + [tangents[2]]
    if selection.options.reduce in LINEAR:
        return _of_linear(selection, grad, operands, tangents)
    input, src, _ = operands
    family = selection.options.family
    if family in FUSED_FAMILIES or (
        (family == "index" or src.ndim == 0) and src.shape != selection.gather(input).shape
    ):
        return _through_plain_scatter(selection, grad, operands, tangents)
    return _of_nonlinear(selection, grad, operands, tangents)


def _of_linear(
    selection: Selection, grad: Tensor, operands: Sequence[Any], tangents: Sequence[Any]
) -> list[Tensor | None]:
    (input, src, weights), (input_tangent, src_tangent, weights_tangent) = operands, tangents
    for_grad = selection.scatter(input_tangent, src_tangent, weights)
    for_src = for_weights = None
    if weights_tangent is not None:
        zeros = None if input is None else torch.zeros_like(input)
        for_grad = for_grad + selection.scatter(zeros, src, weights_tangent)
        swapped = input, src, weights_tangent
        for_src = selection.scatter_backward(grad, swapped, [False, True, False])[1]
    if weights is not None and (weights.requires_grad or may_get_gradient()):
        swapped = input, src_tangent, weights
        for_weights = selection.scatter_backward(grad, swapped, [False, False, True])[2]
    return [for_grad, None, for_src, for_weights]


def _of_nonlinear(
    selection: Selection, grad: Tensor, operands: Sequence[Any], tangents: Sequence[Any]
) -> list[Tensor | None]:
    """For a scatter in which each element of input and src affects at most one result element."""
    slopes = selection.scatter_backward(torch.ones_like(grad), operands, [True, True, False])
    adding = selection.with_options(reduce="sum", include_self=True)
    for_grad = adding.scatter(slopes[0] * tangents[0], slopes[1] * tangents[1])
    if selection.options.reduce != "prod":
        return [for_grad, None, None, None]  # min and max are piecewise linear
    return [for_grad, *_of_products(selection, grad, operands[:2], tangents[:2]), None]


def _of_products(
    selection: Selection, grad: Tensor, items: Sequence[Tensor], tangents: Sequence[Tensor]
) -> list[Tensor]:
    """For each item, the derivative along `tangents` of the product of its co-factors."""
    adding = selection.with_options(reduce="sum")

    def to_items(of_lists: Tensor) -> list[Tensor]:
        return adding.scatter_backward(of_lists, [*items, None], [True, True, False])[:2]

    def sums_of_others(parts: Sequence[Tensor]) -> list[Tensor]:
        return [whole - own for whole, own in zip(to_items(adding.scatter(*parts)), parts)]

    is_zero = [item == 0 for item in items]
    factors = [item.masked_fill(zero, 1) for item, zero in zip(items, is_zero)]
    products = to_items(grad * selection.scatter(*factors))
    zeros = sums_of_others([zero.to(grad.dtype) for zero in is_zero])
    ratios = [tangent / factor for tangent, factor in zip(tangents, factors)]
    with_no_zero = sums_of_others(ratios)
    with_one_zero = sums_of_others([ratio * zero for ratio, zero in zip(ratios, is_zero)])
    return [
        product / factor * torch.where(count == 0, none, torch.where(count == 1, one, 0))
        for product, factor, count, none, one in zip(
            products, factors, zeros, with_no_zero, with_one_zero
        )
    ]


def _plain_scatter(selection: Selection, grad: Tensor, operands: Sequence[Any]) -> Tensor:
    """The same result from an unfused scatter, with `src` gathered or broadcast beforehand."""
    input, src, weights = operands
    options = selection.options
    if options.family not in FUSED_FAMILIES:
        shape = selection.gather(input).shape
        return selection.scatter(
            input, src.reshape(src.shape[-len(shape) :] if shape else []).expand(shape)
        )
    indices: Any = selection.indices
    if options.family == "gather_scatter":
        to, rows = indices
    else:
        to = torch.repeat_interleave(indices[-1].long().diff())
        rows = indices[0] if options.family == "embedding_bag" else None
        input, options = torch.zeros_like(grad), options._replace(include_self=False)
    if rows is not None:
        to = to.reshape(rows.shape)
        if options.bounds == "skip":
            to = torch.where((rows.long() >= 0) & (rows.long() < len(src)), to.long(), -1)
        gathering = Options("index_select", bounds=options.bounds, order=options.order)
        src = Selection([rows], None, None, gathering).gather(src)
    if weights is not None:
        src = src * weights.reshape(*to.shape, *[1] * (src.ndim - to.ndim))
    return Selection([to], None, None, options._replace(family="index_select")).scatter(input, src)


def _through_plain_scatter(
    selection: Selection, grad: Tensor, operands: Sequence[Any], tangents: Sequence[Any]
) -> list[Tensor | None]:
    present = {n: operand for n, operand in enumerate(operands) if operand is not None}
    moved = {n: tangents[n] for n in present if tangents[n] is not None}

    def gradients(grad: Tensor, variables: dict[int, Tensor]) -> dict[int, Tensor]:
        def scatter(variables: dict[int, Tensor]) -> Tensor:
            return _plain_scatter(selection, grad, [variables.get(n) for n in range(len(operands))])

        (first,) = torch.func.vjp(scatter, variables)[1](grad)
        return {n: first[n] for n in moved}

    for_grad, second = torch.func.vjp(gradients, grad, present)[1](moved)
    return [for_grad, *map(second.get, range(len(operands)))]
