"""The functions of torch_scatter, on strew's operators.

As there, `index` broadcasts to `src`, and a slot that nothing goes to is 0, or 1 for a product.
The result has `dim_size` slots along `dim` or, by default, as many as the largest index needs. If
`out` is given, its values join the reduction, and it is updated and returned.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from strew import _operators
from strew.torch import _kernels


def _is_served(tensor: Tensor) -> bool:
    return tensor.device.type in _kernels.DEVICES


def _reduce_into(out: Tensor, dim: int, index: Tensor, src: Tensor, reduce: Any) -> Tensor:
    if not _is_served(src):
        return out.scatter_reduce_(dim, index, src, reduce)
    return _operators.scatter_(out, dim, index, src, reduce=reduce)


def _reduce(
    initial: float, shape: list[int], dim: int, index: Tensor, src: Tensor, reduce: Any
) -> Tensor:
    start = src.new_full([], initial).expand(shape)
    if not _is_served(src):
        return start.scatter_reduce(dim, index, src, reduce)
    return _operators.scatter(start, dim, index, src, reduce=reduce)


def _gather(slots: Tensor, dim: int, index: Tensor) -> Tensor:
    return _operators.gather(slots, dim, index) if _is_served(slots) else slots.gather(dim, index)


def _winners(start: Tensor, dim: int, index: Tensor, src: Tensor, reduce: Any) -> Tensor:
    """Where along `dim` the first extreme of each slot is, or -1 if nothing beats `start`."""
    winners = index.new_empty(start.shape, dtype=torch.int64)
    if _is_served(src):
        _operators.scatter(start, dim, index, src, reduce=reduce, winners=winners)
        return winners
    best = start.scatter_reduce(dim, index, src, reduce)
    count = src.shape[dim]
    places = _aligned(torch.arange(count, device=src.device), src, dim)
    places = places.masked_fill(src != best.gather(dim, index), count)
    winners.fill_(count).scatter_reduce_(dim, index, places, "amin")
    return winners.masked_fill((winners == count) | (best == start), -1)


def _aligned(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """`index` with the rank of `src`. A vector lies along `dim`."""
    if not -src.ndim <= dim < src.ndim:
        raise IndexError(f"dim is {dim}, but src has {src.ndim} dimensions")
    before = dim % src.ndim if index.ndim == 1 else 0
    return index[(*[None] * before, ..., *[None] * (src.ndim - index.ndim - before))]


def _layout(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, list[int]]:
    """The index in the shape of `src`, and the shape of the result."""
    expanded = _aligned(index, src, dim).expand(src.shape)
    if out is not None:
        return expanded, list(out.shape)
    shape = list(src.shape)
    if dim_size is None:
        dim_size = int(index.max()) + 1 if index.numel() > 0 else 0
    shape[dim] = dim_size
    return expanded, shape


def _counts(src: Tensor, index: Tensor, dim: int, slots: int) -> Tensor:
    """How many values each slot gets, but at least 1. It broadcasts to the result."""
    index = _aligned(index, src, dim)
    shape = list(index.shape)
    shape[dim] = src.shape[dim]
    index = index.expand(shape)
    shape[dim] = slots
    return _reduce(0, shape, dim, index, index.new_ones([]).expand(index.shape), "sum").clamp(min=1)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of the values of each slot."""
    index, shape = _layout(src, index, dim, out, dim_size)
    if out is None:
        return _reduce(0, shape, dim, index, src, "sum")
    return _reduce_into(out, dim, index, src, "sum")


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product of the values of each slot."""
    index, shape = _layout(src, index, dim, out, dim_size)
    if out is None:
        return _reduce(1, shape, dim, index, src, "prod")
    return _reduce_into(out, dim, index, src, "prod")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The mean of each slot; integers round down. A value of `out` is added, but not counted."""
    return _mean("floor", src, index, dim, out, dim_size)


def _mean(
    rounding: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Tensor:
    sums = scatter_sum(src, index, dim, out, dim_size)
    is_whole = not (sums.is_floating_point() or sums.is_complex())
    counts = _counts(src, index, dim, sums.shape[dim])
    means = sums.div(counts, rounding_mode=rounding if is_whole else None)
    return means if out is None else out.copy_(means)


def _extreme(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, Tensor]:
    index, shape = _layout(src, index, dim, out, dim_size)
    limits = torch.finfo(src.dtype) if src.is_floating_point() else torch.iinfo(src.dtype)
    worst = limits.min if reduce == "amax" else limits.max
    start = src.new_full([], worst).expand(shape) if out is None else out.detach()
    winners = _winners(start, dim, index, src.detach(), reduce)
    is_empty = winners < 0
    places = winners.masked_fill(is_empty, src.shape[dim])
    # A gather, so that the gradient goes to the winner alone.
    if _is_served(src):
        values = _operators.gather(src, dim, winners, bounds="skip")
    else:
        padding = src.new_zeros(src.sum(dim, keepdim=True).shape)
        values = torch.cat([src, padding], dim).gather(dim, places)
    return values if out is None else out.copy_(torch.where(is_empty, out, values)), places


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The largest value of each slot, and where along `dim` it first is, or `src.size(dim)`.

    That element gets the whole gradient. A slot of nothing but -inf counts as empty.
    """
    return _extreme("amax", src, index, dim, out, dim_size)


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`, for the smallest value."""
    return _extreme("amin", src, index, dim, out, dim_size)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the values of each slot by "sum" or "add", "mul", "mean", "min" or "max"."""
    if reduce in ("min", "max"):
        return _extreme("a" + reduce, src, index, dim, out, dim_size)[0]
    known = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}
    if reduce not in known:
        raise ValueError(f"reduce is {reduce!r}, but must be sum, add, mul, mean, min or max")
    return known[reduce](src, index, dim, out, dim_size)


def _peaks(src: Tensor, index: Tensor, dim: int, shape: list[int]) -> Tensor:
    """What to take from each slot's values so that their exponentials cannot overflow."""
    if not src.is_floating_point():
        raise ValueError(f"src is {src.dtype}, but must have a floating type")
    return _reduce(-torch.inf, shape, dim, index, src.detach(), "amax")


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax of the values of each slot, in the shape of `src`."""
    index, shape = _layout(src, index, dim, None, dim_size)
    powers = (src - _gather(_peaks(src, index, dim, shape), dim, index)).exp()
    return powers / _gather(_reduce(0, shape, dim, index, powers, "sum"), dim, index)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`, with `eps` added to each sum."""
    index, shape = _layout(src, index, dim, None, dim_size)
    shifted = src - _gather(_peaks(src, index, dim, shape), dim, index)
    sums = _reduce(0, shape, dim, index, shifted.exp(), "sum")
    return shifted - _gather((sums + eps).log(), dim, index)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of the sum of the exponentials of each slot. Without `out`, -inf gives 0."""
    index, shape = _layout(src, index, dim, out, dim_size)
    peaks = _peaks(src, index, dim, shape)
    if out is not None:
        peaks = torch.maximum(peaks, out.detach())
    shift = peaks.nan_to_num(neginf=0.0, posinf=0.0)
    sums = _reduce(0, shape, dim, index, (src - _gather(shift, dim, index)).exp(), "sum")
    if out is not None:
        sums = sums + (out - shift).exp()
    is_empty = peaks == -torch.inf
    result = (sums.masked_fill(is_empty, 1) + eps).log() + shift
    if out is None:
        return result.masked_fill(is_empty, 0)
    return out.copy_(result.masked_fill(is_empty, -torch.inf))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each slot. `out` only collects the squared deviations."""
    expanded, shape = _layout(src, index, dim, out, dim_size)
    counts = _counts(src, index, dim, shape[dim])
    means = _reduce(0, shape, dim, expanded, src, "sum") / counts
    squares = (src - _gather(means, dim, expanded)).square()
    sums = scatter_sum(squares, expanded, dim, out, shape[dim])
    divisors = (counts - 1).clamp(min=1) if unbiased else counts
    return (sums / (divisors.to(sums.dtype) + 1e-6)).sqrt()  # torch_scatter's guard against 0


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` along the last dimension of a sorted `index`. Integer means round towards 0."""
    if reduce == "mean":
        return _mean("trunc", src, index, index.ndim - 1, out, dim_size)
    return scatter(src, index, index.ndim - 1, out, dim_size, reduce)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces `src` between each two neighbours in the last dimension of `indptr`.

    Values before the first and after the last are left out, and `out` is overwritten.
    """
    dim, slots = indptr.ndim - 1, max(indptr.shape[-1] - 1, 0)
    count = src.shape[dim]
    is_plain = reduce in ("sum", "add") or (reduce == "mean" and src.is_floating_point())
    if dim == 0 and is_plain and _is_served(src):
        # Two more segments take what is left out.
        offsets = torch.cat([indptr.new_zeros(1), indptr, indptr.new_full([1], count)])
        kind: Any = "mean" if reduce == "mean" else "sum"
        padded = _operators.segment_reduce(src, offsets, reduce=kind)
    else:
        places = torch.arange(count, device=src.device).expand(*indptr.shape[:-1], count)
        index = torch.searchsorted(indptr.contiguous(), places.contiguous(), right=True)
        padded = segment_coo(src, index, None, slots + 2, reduce)
    result = padded.narrow(dim, 1, slots)
    return result.contiguous() if out is None else out.copy_(result)
