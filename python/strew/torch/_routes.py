"""Routes: implementations of ATen's gathers and scatters that call strew.

A route has the signature of its ATen operator. It returns None if PyTorch is faster and gives the
same bits. For arguments that it does not support, it raises before writing; see `_routing`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew._options import Options
from strew.torch import _kernels
from strew.torch._order import ORDERED, options

MIN_ELEMENTS = 1 << 15
"""A call that moves fewer elements is faster in PyTorch, and stays there if the bits agree."""
_VECTOR_ELEMENTS = 32
"""Some of PyTorch's kernels move this many elements of a row for about the cost of one."""

_ROUTED_TYPES = _kernels.TYPES - {torch.bool, torch.uint16, torch.uint32, torch.uint64}
INDEX_TYPES = (torch.int64, torch.int32)


def require(is_known: bool) -> None:
    if not is_known:
        raise ValueError("it does not know this form of the arguments")


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def _should_route(input: Tensor, moved: int, reduce: str = "assign") -> bool:
    if reduce in ORDERED and is_inexact(input.dtype):
        return moved > 0 and input.numel() > 0
    return moved >= MIN_ELEMENTS and input.dtype in _ROUTED_TYPES


def _should_route_rows(input: Tensor, moved: int, rows: int) -> bool:
    return _should_route(input, max(rows, moved // _VECTOR_ELEMENTS))


def _unexpanded_size(index: Tensor, dim: int) -> int:
    """A cheap estimate of the index's size before it was expanded."""
    return index.numel() if 0 not in index.stride() else index.shape[dim]


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor | None:
    if index.ndim != 1 or not -input.ndim <= dim < input.ndim or index.dtype not in INDEX_TYPES:
        return None
    shape = list(input.shape)
    rows, shape[dim] = shape[dim], index.numel()
    if not _should_route_rows(input, input.numel() // max(rows, 1) * shape[dim], shape[dim]):
        return None
    return _kernels.gather(options("index_select", dim), [index], input, shape)


def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor | None:
    if index.dtype not in INDEX_TYPES or input.ndim == 0 or index.numel() == 0:
        return None
    if not _should_route_rows(input, index.numel(), _unexpanded_size(index, dim)):
        return None
    return _kernels.gather(options("gather", dim), [index], input, index.shape)


def index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor | None:
    # In other cases PyTorch's result may not be contiguous.
    entries = [i for i in indices if i is not None and i.dtype in INDEX_TYPES and i.is_contiguous()]
    if not entries or len(entries) < len(indices) or not input.is_contiguous():
        return None
    moved = max(entry.numel() for entry in entries) * input.shape[len(entries) :].numel()
    if not _should_route(input, moved):
        return None
    return _kernels.gather(options("index", 0), entries, input)


def _pytorch_sees_overlap(written: Tensor, read: Any) -> bool:
    """Whether PyTorch would refuse these as overlapping. It only checks dense tensors."""
    if not isinstance(read, Tensor) or read.untyped_storage() is not written.untyped_storage():
        return False
    if read is written:
        return True
    for each in (written, read):
        if sum((n - 1) * step for n, step in zip(each.shape, each.stride())) + 1 != each.numel():
            return False
    return -read.nbytes < read.data_ptr() - written.data_ptr() < written.nbytes


def _refuse_overlap(written: Tensor, *read: Any) -> None:
    require(not any(_pytorch_sees_overlap(written, each) for each in read))


def _scatter(
    in_place: bool, how: Options, indices: Sequence[Tensor | None], input: Tensor, src: Tensor
) -> Tensor:
    if in_place:
        _refuse_overlap(input, src, *indices)
    else:
        input = _kernels.with_huge_pages(input.new_empty(input.shape)).copy_(input)
    return _kernels.scatter_(how, indices, input, src)


def into_out(route: Callable[..., Tensor | None]) -> Callable[..., Tensor | None]:
    """Makes the `out=` overload of a scatter's route."""

    def routed(input: Tensor, *arguments: Any, out: Tensor, **keywords: Any) -> Tensor | None:
        if out is input:
            return route(True, input, *arguments, **keywords)
        result = route(False, input, *arguments, **keywords)
        if result is None:
            return None
        require(out.dtype == input.dtype and out.device == input.device)
        _refuse_overlap(out, *arguments)
        return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)

    return routed


def _reduce_rows(
    in_place: bool, input: Tensor, index: Tensor, source: Tensor, how: Options
) -> Tensor:
    require(index.ndim <= 1 and index.dtype in INDEX_TYPES and input.ndim == source.ndim)
    indices = [index.view([]) if input.ndim == 0 and index.numel() == 1 else index.flatten()]
    require(source.ndim > 0 or indices[0].ndim == 0)
    return _scatter(in_place, how, indices, input, source)


def index_add(
    in_place: bool, input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: complex = 1
) -> Tensor | None:
    if not _should_route(input, source.numel(), "sum"):
        return None
    if alpha != 1:
        require(is_inexact(source.dtype))
        if in_place:
            _refuse_overlap(input, source)
        is_real = isinstance(alpha, complex) and alpha.imag == 0
        source = source * (alpha.real if is_real else alpha)
    return _reduce_rows(in_place, input, index, source, options("index_select", dim, "sum"))


def index_reduce(
    in_place: bool,
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor | None:
    if not _should_route(input, source.numel(), reduce):
        return None
    require(reduce not in ("sum", "assign") and not input.is_complex())
    how = options("index_select", dim, reduce, include_self)
    return _reduce_rows(in_place, input, index, source, how)


def scatter_reduce(
    in_place: bool,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str = "sum",
    *,
    include_self: bool = True,
) -> Tensor | None:
    moved = index.numel()
    if reduce in ("amin", "amax") and moved > 0:
        moved = _unexpanded_size(index, dim)
    if not _should_route(input, moved, reduce):
        return None
    require(reduce != "assign" and index.dtype in INDEX_TYPES)
    if src.ndim == 0 or index.ndim == 0:
        # PyTorch treats these as one-element vectors, whereas strew would broadcast a scalar src.
        src, index = torch.atleast_1d(src, index)
    return _scatter(in_place, options("gather", dim, reduce, include_self), [index], input, src)


def scatter(
    in_place: bool, input: Tensor, dim: int, index: Tensor, src: Tensor | complex, *, reduce: str
) -> Tensor | None:
    require(reduce in ("add", "multiply"))
    if not isinstance(src, Tensor):
        src = input.new_full([], src).expand(index.shape)
    return scatter_reduce(in_place, input, dim, index, src, "sum" if reduce == "add" else "prod")


def _should_route_put(input: Tensor, values: Tensor, moved: int, accumulate: bool) -> bool:
    # PyTorch parallelises even small assignments, so the winner among duplicates is arbitrary.
    if not accumulate and values.numel() > 1:
        moved = MIN_ELEMENTS
    return _should_route(input, moved, "sum" if accumulate else "assign")


def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor | None:
    if not _should_route_put(input, source, index.numel(), accumulate):
        return None
    require(index.dtype == torch.int64 and source.numel() == index.numel())
    _refuse_overlap(input, source, index)
    how = options("take", 0, "sum" if accumulate else "assign")
    return _kernels.scatter_(how, [index.flatten()], input, source.flatten())


def index_put(
    input: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor | None:
    require(isinstance(values, Tensor))
    entries = [entry for entry in indices if entry is not None]
    masks = [entry for entry in entries if entry.dtype in (torch.bool, torch.uint8)]
    # Masks select no element twice, so PyTorch's assignment is already deterministic.
    if len(masks) == len(entries) and not (accumulate and masks and masks[0].ndim > 0):
        return None
    moved = max(each.numel() for each in (values, *entries))
    if not _should_route_put(input, values, moved, accumulate):
        return None
    if masks or not input.is_cpu:
        require(all(mask.ndim > 0 for mask in masks))
        indices = [i if i is None or i.dtype != torch.uint8 else i.bool() for i in indices]
        # A GPU's tensor may be given indices, or a scalar, that are on the host.
        indices = [i if i is None or not i.is_cpu else i.to(input.device) for i in indices]
        values = values.to(input.device) if values.ndim == 0 else values
    require(all(i is None or i.dtype in (*INDEX_TYPES, torch.bool) for i in indices))
    how = options("index", 0, "sum" if accumulate else "assign")
    if values.shape[:1] == (1,):  # unlike PyTorch, strew accepts extra leading 1s
        require(values.ndim <= len(_kernels.result_shape(how, indices, input)))
    return _scatter(True, how, indices, input, values)


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor | None:
    if weights is None or input.numel() == 0:
        return None
    require(input.ndim == 1 and input.shape == weights.shape and minlength >= 0)
    require(input.dtype in _ROUTED_TYPES and not is_inexact(input.dtype))
    require(not weights.is_complex())
    weights = weights if weights.dtype == torch.float32 else weights.double()
    bins = weights.new_zeros(max(int(input.max()) + 1, minlength))
    return _kernels.scatter_(options("take", 0, "sum", bounds="strict"), [input], bins, weights)
