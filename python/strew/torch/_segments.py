"""torch_scatter's functions for segments. `strew.torch` has their rules."""

from __future__ import annotations

import torch
from torch import Tensor

from strew.torch import _order, _slots, _tensors, _torch_scatter
from strew.torch._selection import may_get_gradient
from strew.torch._torch_scatter import aligned, check_out, layout, to_out


def _last_dim(index: Tensor, src: Tensor) -> int:
    if not 0 < index.ndim <= src.ndim:
        raise ValueError(f"the index has shape {list(index.shape)}, but src has {list(src.shape)}")
    return index.ndim - 1


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces each segment by "sum" or "add", "mul", "mean", "min" or "max"."""
    dim = _last_dim(index, src)
    if reduce != "mean":
        return _torch_scatter.scatter(src, index, dim, out, dim_size, reduce)
    slots = layout(src, index, dim, out, dim_size)
    return to_out(_slots.means(*slots, src, out, rounds_down=False), out)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The sum of each segment."""
    return segment_coo(src, index, out, dim_size, "sum")


segment_add_coo = segment_sum_coo
"""Another name for `segment_sum_coo`."""


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The mean of each segment."""
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As `scatter_min`."""
    return _torch_scatter.scatter_min(src, index, _last_dim(index, src), out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`."""
    return _torch_scatter.scatter_max(src, index, _last_dim(index, src), out, dim_size)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """For each index, the value that its segment has in `src`."""
    dim = _last_dim(index, src)
    if out is not None:
        check_out(out, src, dim, index.shape[dim])
    return to_out(_slots.gathered(src, dim, aligned(index, src, dim)), out)


def _padded(indptr: Tensor, count: int) -> Tensor:
    """Checked offsets, with one more segment at each end for what `indptr` leaves out."""
    if indptr.shape[-1] == 0:
        indptr = torch.nn.functional.pad(indptr, (0, 1))
    return torch.ops.strew.padded_offsets.default(indptr, count, False)


def _segment_numbers(offsets: Tensor, count: int) -> Tensor:
    """The segment of each of `count` positions."""
    starts = offsets[..., 1:-1]
    ones = starts.new_ones([]).expand(starts.shape)
    return _slots.reduced(0, count + 1, starts.ndim - 1, starts, ones, "sum")[..., :-1].cumsum(-1)


def _inner(padded: Tensor, dim: int) -> Tensor:
    return padded.narrow(dim, 1, padded.shape[dim] - 2).contiguous()


def reduced(src: Tensor, indptr: Tensor, reduce: str, initial: float | None = None) -> Tensor:
    """`segment_csr`, with an optional starting value that acts like `out` in `segment_coo`."""
    dim = _last_dim(indptr, src)
    offsets = _padded(indptr, src.shape[dim])
    # For 1-D offsets, use strew's segment_reduce wherever its conventions match torch_scatter's.
    same = {"sum": "sum", "add": "sum"}
    if not _slots.is_integral(src):
        same["mean"] = "mean"
    if not may_get_gradient(src):
        same |= {"min": "amin", "max": "amax"}
    if reduce in same and dim == 0 and initial is None and _slots.is_served(src):
        options = _order.options("segment_reduce", 0, same[reduce])
        result = _inner(_tensors.reduce_bags(options, [offsets], src, None, None), 0)
        return _slots.zero_empty_(result, same[reduce]) if reduce in ("min", "max") else result
    size = offsets.shape[-1] - 1
    shape = [*src.shape[:dim], size, *src.shape[dim + 1 :]]
    start = None if initial is None else src.new_full(shape, initial)
    index = _segment_numbers(offsets, src.shape[dim])
    return _inner(segment_coo(src, index, start, size, reduce), dim)


def _check_csr_out(out: Tensor | None, src: Tensor, indptr: Tensor) -> None:
    if out is not None:
        check_out(out, src, _last_dim(indptr, src), max(indptr.shape[-1] - 1, 0))


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces each segment by "sum" or "add", "mul", "mean", "min" or "max"."""
    _check_csr_out(out, src, indptr)
    return to_out(reduced(src, indptr, reduce), out)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sum of each segment."""
    return segment_csr(src, indptr, out, "sum")


segment_add_csr = segment_sum_csr
"""Another name for `segment_sum_csr`."""


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The mean of each segment."""
    return segment_csr(src, indptr, out, "mean")


def _extremes_csr(
    reduce: str, src: Tensor, indptr: Tensor, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    dim = _last_dim(indptr, src)
    _check_csr_out(out, src, indptr)
    offsets = _padded(indptr, src.shape[dim])
    index = aligned(_segment_numbers(offsets, src.shape[dim]), src, dim)
    values, places = _slots.extremes(offsets.shape[-1] - 1, dim, index, src, reduce, None)
    return to_out(_inner(values, dim), out), _inner(places, dim)


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest value of each segment and its place, as in `scatter_min`."""
    return _extremes_csr("amin", src, indptr, out)


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The largest value of each segment and its place, as in `scatter_max`."""
    return _extremes_csr("amax", src, indptr, out)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats each value of `src` through its segment. Outside them, `out` is kept, or else 0."""
    dim = _last_dim(indptr, src)
    size = src.shape[dim]
    if size > 0 and size != indptr.shape[-1] - 1:
        raise ValueError(
            f"src has {size} values along dimension {dim}, "
            f"but indptr has {indptr.shape[-1]} offsets"
        )
    if out is not None:
        check_out(out, src, dim)
        count = out.shape[dim]
    else:
        count = max(int(indptr[..., -1].long().max()), 0) if size > 0 and indptr.numel() else 0
    index = aligned(_segment_numbers(_padded(indptr, count), count) - 1, src, dim)
    values = _slots.gathered(src, dim, index, may_miss=True)
    return values if out is None else out.copy_(values.where((index >= 0) & (index < size), out))
