"""The building blocks of torch_scatter's functions. A slot is an output position along `dim`.

`index` has the rank of `src` and broadcasts to it. On a device that strew was not built for,
PyTorch does the work, unless that would lose the order of a sum.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from strew import _core
from strew.torch import _kernels, _order, _tensors


def is_served(tensor: Tensor) -> bool:
    return tensor.device.type in (*_kernels.DEVICES, "meta")


def is_integral(values: Tensor) -> bool:
    return not (values.is_floating_point() or values.is_complex())


def widened(values: Tensor) -> Tensor:
    """Floats in the type in which strew accumulates them."""
    return values.float() if values.dtype in (torch.float16, torch.bfloat16) else values


def reduce_into(
    slots: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool = True,
    in_place: bool = False,
) -> Tensor:
    index = index.expand(src.shape)
    if is_served(src):
        options = _order.options("gather", dim, reduce, include_self)
        return _tensors.scatter(options, [index], slots, src, None, None, in_place)
    if reduce in _order.ORDERED and not is_integral(src) and not _order.may_fall_back():
        cause = f"it was built for {_core.backend}, and cannot use {src.device}"
        raise _order.order_error(reduce, cause)
    start, terms = (each.long() if is_integral(each) else widened(each) for each in (slots, src))
    result = start.scatter_reduce(dim, index.long(), terms, reduce, include_self=include_self)
    return slots.copy_(result) if in_place else result.to(slots.dtype)


def reduced(
    initial: float, size: int, dim: int, index: Tensor, src: Tensor, reduce: str, **options: Any
) -> Tensor:
    """Reduces `src` into `size` new slots that start at `initial`."""
    shape = list(src.shape)
    shape[dim] = size
    return reduce_into(src.new_full([], initial).expand(shape), dim, index, src, reduce, **options)


def gathered(slots: Tensor, dim: int, index: Tensor, may_miss: bool = False) -> Tensor:
    """The value of each index's slot. With `may_miss`, an index one past either end gives 0."""
    shape = list(slots.shape)
    shape[dim] = index.shape[dim]
    index = index.expand(shape)
    if is_served(slots):
        bounds = "skip" if may_miss else "strict"
        return _tensors.gather(_order.options("gather", dim, bounds=bounds), [index], slots)
    if may_miss:
        shape[dim] = 1
        slots, index = (
            torch.cat([slots, slots.new_zeros(shape)], dim),
            index % (slots.shape[dim] + 1),
        )
    return slots.gather(dim, index.long())


def counts(size: int, dim: int, index: Tensor) -> Tensor:
    """How many values each slot gets, but at least 1. It broadcasts to the slots."""
    ones = index.new_ones([], dtype=torch.int64).expand(index.shape)
    return reduced(0, size, dim, index, ones, "sum").clamp(min=1)


def means(
    size: int, dim: int, index: Tensor, src: Tensor, added: Tensor | None, rounds_down: bool
) -> Tensor:
    """`added` joins each slot's sum, but not its count. Integers round down, or towards 0."""
    if added is not None and not is_integral(src):
        sums = reduce_into(widened(added), dim, index, widened(src), "sum")
        return (sums / counts(size, dim, index)).to(src.dtype)
    floors = reduced(0, size, dim, index, src, "mean", include_self=False)
    if added is None and (rounds_down or not is_integral(src) or not src.dtype.is_signed):
        return floors
    # The sum may overflow 64 bits, but the remainder of the division still comes out right.
    lengths, floors = counts(size, dim, index), floors.long()
    left = reduced(0, size, dim, index, src.long(), "sum") - floors * lengths
    if added is not None:
        left = left + added.long() % lengths
        floors, left = floors + added.long() // lengths + left // lengths, left % lengths
    return (floors if rounds_down else floors + ((floors < 0) & (left > 0))).to(src.dtype)


def zero_empty_(extremes: Tensor, reduce: str) -> Tensor:
    """Sets -inf maxima or +inf minima to 0, in place: such slots count as empty."""
    if is_integral(extremes):
        return extremes
    return extremes.masked_fill_(extremes == (-torch.inf if reduce == "amax" else torch.inf), 0)


def _winners(
    start: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_start: bool
) -> Tensor:
    """Where along `dim` the first extreme of each slot is, or -1 if there is none."""
    if is_served(src):
        options = _order.options("gather", dim, reduce, include_start)
        selection = _tensors.selection_of(options, [index.expand(src.shape)], start)
        return selection.scatter_with_winners(start, src)[1]
    best = reduce_into(start, dim, index, src, reduce, include_start)
    count = src.shape[dim]
    places = torch.arange(count, device=src.device).view(count, *[1] * (src.ndim - dim - 1))
    places = torch.where((src == gathered(best, dim, index)) | src.isnan(), places, count)
    winners = reduced(count, start.shape[dim], dim, index, places, "amin")
    return winners.masked_fill((winners == count) | ((best == start) & include_start), -1)


def extremes(
    size: int, dim: int, index: Tensor, src: Tensor, reduce: str, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Each slot's extreme, and its place along `dim`.

    If no value of `src` wins, these are the slot's value in `out` or else 0, and `src.size(dim)`.
    """
    shape = list(src.shape)
    shape[dim] = size
    # A float must beat the initial infinity, so masked scores never win. Any integer may win.
    worst = 0 if is_integral(src) else -torch.inf if reduce == "amax" else torch.inf
    start = src.new_full([], worst).expand(shape) if out is None else out.detach()
    include_start = out is not None or not is_integral(src)
    winners = _winners(start, dim, index, src.detach(), reduce, include_start)
    is_empty = winners < 0
    values = gathered(src, dim, winners, may_miss=True)  # so the winner alone gets the gradient
    values = values if out is None else torch.where(is_empty, out, values)
    return values, winners.masked_fill(is_empty, src.shape[dim])
