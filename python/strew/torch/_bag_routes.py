"""Routes for PyTorch's embedding, EmbeddingBag and segment operators; see `_routes`."""

from __future__ import annotations

import torch
from torch import Tensor

from strew.torch import _kernels, _segments
from strew.torch._order import ORDERED, options
from strew.torch._routes import INDEX_TYPES, require
from strew.torch._slots import widened

SUM, MEAN, MAX = range(3)  # ATen's EmbeddingBag modes


def _zero_rows(like: Tensor, count: int) -> Tensor:
    return _kernels.with_huge_pages(like.new_empty([count, like.shape[-1]])).zero_()


def _without_padding(table_grad: Tensor, padding_idx: int) -> Tensor:
    if padding_idx >= 0:
        table_grad[padding_idx] = 0
    return table_grad


def embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    require(indices.dtype in INDEX_TYPES and grad.ndim > 0)
    if grad.shape[:-1] != indices.shape or grad.ndim > 2:
        require(grad.shape[:-1].numel() == indices.numel())
        grad, indices = grad.reshape(indices.numel(), grad.shape[-1]), indices.flatten()
    if scale_grad_by_freq:
        means = options("index_select", 0, "mean", False)
        result = _kernels.scatter_(means, [indices], _zero_rows(grad, num_weights), grad)
    else:
        shape = num_weights, grad.shape[-1]
        result = _kernels.gather_backward(options("index_select", 0), [indices], grad, shape)
    return _without_padding(result, padding_idx)


def _skip_padding(indices: Tensor, padding_idx: int, rows: int) -> tuple[Tensor, str]:
    """The indices with -1 for `padding_idx`, and the `bounds` mode that then skips those."""
    if padding_idx < 0 or indices.numel() == 0:
        return indices, "strict"
    lowest, highest = indices.aminmax()
    require(int(lowest) >= 0 and int(highest) < rows)  # "skip" would hide a bad index
    return indices.masked_fill(indices == padding_idx, -1), "skip"


def _with_end(offsets: Tensor, bags: int, count: int) -> tuple[Tensor, int]:
    """The offsets including the last bag's end, and that end. Indices after it are in no bag."""
    if len(offsets) > bags:
        require(0 <= int(offsets[bags]) <= count)
        return offsets, int(offsets[bags])
    return torch.nn.functional.pad(offsets, (0, 1), value=count), count


def embedding_bag(
    for_backward: bool,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = SUM,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, ...] | None:
    """Returns what ATen's `_embedding_bag` does: output, offset2bag, bag_size and max_indices."""
    bags = offsets.numel() - include_last_offset
    if mode == MAX or bags <= 0:
        return None
    require(weight.ndim == 2 and weight.is_floating_point() and indices.ndim == offsets.ndim == 1)
    require(indices.dtype in INDEX_TYPES and offsets.dtype in INDEX_TYPES)
    require(mode == SUM or (mode == MEAN and per_sample_weights is None))
    dtype = torch.promote_types(indices.dtype, offsets.dtype)
    ends, count = _with_end(offsets, bags, len(indices))
    members, bounds = _skip_padding(indices[:count], padding_idx, len(weight))
    weights = per_sample_weights
    if weights is not None:
        require(weights.shape == indices.shape)
        weights = weights[:count]
    how = options("embedding_bag", 0, "mean" if mode == MEAN else "sum", bounds=bounds)
    output = _kernels.with_huge_pages(weight.new_empty([bags, weight.shape[1]]))
    _kernels.scatter_(how, [members, ends], output, weight, weights)

    sizes = ends.diff().to(dtype)
    # Compiled code expects PyTorch's result shapes, and its fast path leaves offset2bag empty.
    is_fast_path = mode == SUM and padding_idx < 0 and weight.is_cpu and weight.stride(1) == 1
    is_fast_path = is_fast_path and weight.dtype in (torch.float32, torch.float16)
    is_fast_path = is_fast_path and (weights is None or weights.stride(0) == 1)
    owners = (
        sizes.new_empty(0) if is_fast_path else torch.repeat_interleave(sizes, output_size=count)
    )
    if bounds == "skip":
        sizes.index_add_(0, owners, (members < 0).to(dtype), alpha=-1)
    if not is_fast_path and count < len(indices):
        owners = torch.nn.functional.pad(owners, (0, len(indices) - count), value=bags)
    winners = sizes.new_zeros(bags if weight.is_cpu else 0)
    if include_last_offset and not (for_backward and weight.is_cpu):
        sizes = torch.nn.functional.pad(sizes, (0, 1))
    return output, owners, sizes, winners


def embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    maximum_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Tensor | None,
    padding_idx: int = -1,
) -> Tensor:
    require(grad.ndim == 2 and grad.is_floating_point())
    sizes = bag_size[: len(grad), None]
    if mode == MAX:
        winners = maximum_indices[: len(grad)].masked_fill(sizes == 0, -1)
        how = options("gather", 0, bounds="skip")
        return _kernels.gather_backward(how, [winners], grad, (num_weights, grad.shape[1]))
    rows = widened(grad) / sizes.clamp(min=1) if mode == MEAN else grad
    reduce = "mean" if scale_grad_by_freq else "sum"
    # An index beyond the last offset is in no bag.
    how = options("gather_scatter", 0, reduce, not scale_grad_by_freq, "skip")
    result = _zero_rows(rows, num_weights)
    _kernels.scatter_(how, [indices, offset2bag], result, rows, per_sample_weights)
    return _without_padding(result.to(grad.dtype), padding_idx)


def per_sample_weights_backward(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    mode: int,
    padding_idx: int = -1,
) -> Tensor:
    require(mode == SUM and grad.ndim == weight.ndim == 2 and indices.ndim == offsets.ndim == 1)
    ends, count = _with_end(offsets, len(grad), len(indices))
    members, bounds = _skip_padding(indices[:count], padding_idx, len(weight))
    result = grad.new_zeros(indices.shape)
    _kernels.scatter_backward(
        options("embedding_bag", 0, "sum", bounds=bounds),
        [members, ends],
        (None, None, result[:count]),
        (None, weight, grad.new_ones([]).expand(count)),
        grad,
    )
    return result


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor | None:
    if reduce not in ORDERED or data.numel() == 0:
        return None
    given = lengths if offsets is None else offsets
    if given is None or indices is not None or not data.is_floating_point():
        raise ValueError("it needs floats, and lengths or offsets")
    dim = given.ndim - 1
    require(given.dtype in INDEX_TYPES and 0 <= dim < data.ndim and axis in (dim, dim - data.ndim))
    require(given.shape[:-1] == data.shape[:dim])
    if offsets is None:
        offsets = torch.nn.functional.pad(given.cumsum(-1), (1, 0))
        require(unsafe or bool((offsets[..., -1] == data.shape[dim]).all()))
    result = _segments.reduced(data, offsets, "mul" if reduce == "prod" else reduce, initial)
    result = result.clone()  # compiled code expects a storage offset of 0
    if reduce == "mean" and initial is None:
        is_empty = offsets.diff() == 0
        result.masked_fill_(is_empty[(..., *[None] * (data.ndim - offsets.ndim))], torch.nan)
    return result
