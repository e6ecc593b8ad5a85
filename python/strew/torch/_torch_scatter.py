"""torch_scatter's functions whose names begin with `scatter`. `strew.torch` has their rules."""

from __future__ import annotations

import operator

import torch
from torch import Tensor

from strew.torch import _slots
from strew.torch._selection import may_get_gradient
from strew.torch._slots import gathered, reduced, widened


def aligned(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """`index` with the rank of `src`. A vector lies along `dim`."""
    if index.ndim > src.ndim:
        raise ValueError(f"index has shape {list(index.shape)}, but src has {list(src.shape)}")
    before = dim if index.ndim == 1 else 0
    return index[(*[None] * before, ..., *[None] * (src.ndim - index.ndim - before))]


def check_out(out: Tensor, src: Tensor, dim: int, size: int | None = None) -> None:
    """`out` must match `src` except along `dim`, where its extent must be `size`, if given."""
    if out.dtype != src.dtype:
        raise TypeError(f"out is {out.dtype}, but src is {src.dtype}")
    shape = list(src.shape)
    shape[dim] = out.shape[dim] if size is None and out.ndim == src.ndim else size or 0
    if list(out.shape) != shape:
        raise ValueError(f"out has shape {list(out.shape)}, but must have {shape}")


def layout(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[int, int, Tensor]:
    """The first arguments of `_slots`' functions: the number of slots, `dim` and the index."""
    dim = operator.index(dim)
    if not -src.ndim <= dim < src.ndim:
        raise IndexError(f"dim is {dim}, but src has {src.ndim} dimensions")
    dim %= src.ndim
    if out is not None:
        check_out(out, src, dim)
        dim_size = out.shape[dim]
    elif dim_size is None:
        has_max = index.dtype not in (torch.uint16, torch.uint32, torch.uint64)
        dim_size = (
            max(int((index if has_max else index.long()).max()) + 1, 0) if index.numel() else 0
        )
    index = aligned(index, src, dim)
    return dim_size, dim, index.expand(*index.shape[:dim], src.shape[dim], *index.shape[dim + 1 :])


def _scatter(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Tensor:
    size, dim, index = layout(src, index, dim, out, dim_size)
    if out is None:
        return reduced(int(reduce == "prod"), size, dim, index, src, reduce)
    return _slots.reduce_into(out, dim, index, src, reduce, in_place=True)


def to_out(result: Tensor, out: Tensor | None) -> Tensor:
    return result if out is None else out.copy_(result)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of the values of each slot."""
    return _scatter("sum", src, index, dim, out, dim_size)


scatter_add = scatter_sum
"""Another name for `scatter_sum`."""


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product of the values of each slot."""
    return _scatter("prod", src, index, dim, out, dim_size)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The mean of each slot; integers round down. A value of `out` is added, but not counted."""
    slots = layout(src, index, dim, out, dim_size)
    return to_out(_slots.means(*slots, src, out, rounds_down=True), out)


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
    values, places = _slots.extremes(*layout(src, index, dim, out, dim_size), src, "amax", out)
    return to_out(values, out), places


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`, for the smallest value."""
    values, places = _slots.extremes(*layout(src, index, dim, out, dim_size), src, "amin", out)
    return to_out(values, out), places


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
        # Only a gradient needs the winners, which take most of the time.
        if may_get_gradient(src, out):
            with_places = scatter_min if reduce == "min" else scatter_max
            return with_places(src, index, dim, out, dim_size)[0]
        if out is not None:
            return _scatter("a" + reduce, src, index, dim, out, dim_size)
        slots = layout(src, index, dim, out, dim_size)
        extremes = reduced(0, *slots, src, "a" + reduce, include_self=False)
        return _slots.zero_empty_(extremes, "a" + reduce)
    known = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}
    if reduce not in known:
        raise ValueError(f"reduce is {reduce!r}, but must be sum, add, mul, mean, min or max")
    return known[reduce](src, index, dim, out, dim_size)


def _scores(src: Tensor) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"src is {src.dtype}, but must have a floating type")
    return widened(src)


def _maxima(size: int, dim: int, index: Tensor, scores: Tensor) -> Tensor:
    """Each slot's maximum, to subtract from its values so that `exp` cannot overflow."""
    return reduced(-torch.inf, size, dim, index, scores.detach(), "amax")


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax of the values of each slot, in the shape of `src`."""
    size, dim, index = layout(src, index, dim, None, dim_size)
    scores = _scores(src)
    powers = (scores - gathered(_maxima(size, dim, index, scores), dim, index)).exp()
    return (powers / gathered(reduced(0, size, dim, index, powers, "sum"), dim, index)).to(
        src.dtype
    )


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`, with `eps` added to each sum."""
    size, dim, index = layout(src, index, dim, None, dim_size)
    scores = _scores(src)
    maxima = _slots.zero_empty_(_maxima(size, dim, index, scores), "amax")
    shifted = scores - gathered(maxima, dim, index)
    sums = reduced(0, size, dim, index, shifted.exp(), "sum")
    return (shifted - gathered((sums + eps).log(), dim, index)).to(src.dtype)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of the sum of the exponentials of each slot. Without `out`, -inf gives 0."""
    size, dim, index = layout(src, index, dim, out, dim_size)
    scores = _scores(src)
    maxima = _maxima(size, dim, index, scores)
    if out is not None:
        maxima = torch.maximum(maxima, out.detach())
    shift = maxima.nan_to_num(neginf=0.0, posinf=0.0)
    sums = reduced(0, size, dim, index, (scores - gathered(shift, dim, index)).exp(), "sum")
    if out is not None:
        sums = sums + (out - shift).exp()
    is_empty = maxima == -torch.inf
    result = (sums.masked_fill(is_empty, 1) + eps).log() + shift
    return to_out(result.masked_fill(is_empty, 0 if out is None else -torch.inf).to(src.dtype), out)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each slot. `out` only collects the squared deviations."""
    dtype = torch.get_default_dtype() if _slots.is_integral(src) else src.dtype
    values = src.double() if _slots.is_integral(src) else widened(src)
    size, dim, index = layout(
        src.new_empty([], dtype=dtype).expand(src.shape), index, dim, out, dim_size
    )
    means = _slots.means(size, dim, index, values, None, rounds_down=True)
    squares = (values - gathered(means, dim, index)).square()
    if out is None:
        sums = reduced(0, size, dim, index, squares, "sum")
    else:
        sums = _slots.reduce_into(out.to(values.dtype), dim, index, squares, "sum")
        out.copy_(sums)
    divisors = (_slots.counts(size, dim, index) - int(unbiased)).clamp(min=1)
    variances = sums / (divisors.to(sums.dtype) + 1e-6)  # as in torch_scatter
    is_zero = variances == 0  # where the root's slope is infinite
    return variances.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0).to(dtype)
