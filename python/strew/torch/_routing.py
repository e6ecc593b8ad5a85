"""Replaces the kernels of PyTorch's indexing operators.

They sit below autograd, so PyTorch keeps its gradient conventions, and its backward passes come
here as calls of these same operators. A route returns None to leave a call to PyTorch's kernel.
So does an argument that strew refuses: nothing is written, and PyTorch raises its own error.
"""

from __future__ import annotations

import collections
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew._options import Options, Order
from strew.torch import _kernels

MIN_ELEMENTS = 1 << 15
"""A call that moves fewer is faster in PyTorch, and goes there if the bits are the same."""
_VECTOR_ELEMENTS = 32
"""Some of PyTorch's kernels move this many elements of a row for about the cost of one."""

_INEXACT = {
    torch.float16,
    torch.bfloat16,
    torch.float32,
    torch.float64,
    torch.complex64,
    torch.complex128,
}
_SERVED = _INEXACT | {torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
_INDEX_TYPES = (torch.int64, torch.int32)

order: Order = "fixed"
# Another thread may have entered a kernel, and be waiting for the GIL, when routing ends.
_recent_kernels: collections.deque[Any] = collections.deque(maxlen=10_000)


def _options(family: str, dim: int, reduce: str = "assign", include_self: bool = True) -> Options:
    bounds = "error" if family == "index" else "strict"  # only x[i] counts from the end
    own_order = "fixed" if reduce == "prod" and order == "exact" else order
    return Options(family, dim, reduce, include_self, bounds, 0, own_order, "auto")


def _gains(input: Tensor, moved: int, reduce: str = "assign") -> bool:
    if reduce in ("sum", "mean", "prod") and input.dtype in _INEXACT:
        return moved > 0
    return moved >= MIN_ELEMENTS and input.dtype in _SERVED


def _gains_on_rows(input: Tensor, moved: int, rows: int) -> bool:
    return _gains(input, max(rows, moved // _VECTOR_ELEMENTS))


def _distinct(index: Tensor, dim: int) -> int:
    """Its size without broadcasting, as far as that is quickly seen."""
    return index.numel() if 0 not in index.stride() else index.shape[dim]


def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor | None:
    if index.ndim != 1 or not -input.ndim <= dim < input.ndim or index.dtype not in _INDEX_TYPES:
        return None
    shape = list(input.shape)
    rows, shape[dim] = shape[dim], index.numel()
    if not _gains_on_rows(input, input.numel() // max(rows, 1) * shape[dim], shape[dim]):
        return None
    return _kernels.gather(_options("index_select", dim), [index], input, shape)


def _gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor | None:
    if index.dtype not in _INDEX_TYPES or input.ndim == 0 or index.numel() == 0:
        return None
    if not _gains_on_rows(input, index.numel(), _distinct(index, dim)):
        return None
    return _kernels.gather(_options("gather", dim), [index], input, index.shape)


def _index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor | None:
    # In other cases PyTorch's result may not be contiguous.
    entries = [
        i for i in indices if i is not None and i.dtype in _INDEX_TYPES and i.is_contiguous()
    ]
    if not entries or len(entries) < len(indices) or not input.is_contiguous():
        return None
    moved = max(entry.numel() for entry in entries) * input.shape[len(entries) :].numel()
    return _kernels.gather(_options("index", 0), entries, input) if _gains(input, moved) else None


def _pytorch_sees_overlap(written: Tensor, read: Tensor) -> bool:
    """It refuses such a call, which strew would serve. It can only judge tensors without gaps."""
    if read.untyped_storage() is not written.untyped_storage():
        return False
    if read is written:
        return True
    for each in (written, read):
        if sum((n - 1) * step for n, step in zip(each.shape, each.stride())) + 1 != each.numel():
            return False
    return -read.nbytes < read.data_ptr() - written.data_ptr() < written.nbytes


def _scatter(
    in_place: bool, options: Options, indices: Sequence[Tensor | None], input: Tensor, src: Tensor
) -> Tensor | None:
    if not in_place:
        input = _kernels.fresh(input.new_empty(input.shape)).copy_(input)
    elif any(each is not None and _pytorch_sees_overlap(input, each) for each in (src, *indices)):
        return None
    return _kernels.scatter_(options, indices, input, src)


def _index_add(
    in_place: bool, input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: complex = 1
) -> Tensor | None:
    if index.ndim > 1 or index.dtype not in _INDEX_TYPES or not 0 < input.ndim == source.ndim:
        return None
    if not _gains(input, source.numel(), "sum"):
        return None
    if alpha != 1:
        if not source.is_floating_point() or isinstance(alpha, complex):
            return None
        source = source * alpha
    indices = [index if index.ndim == 1 else index[None]]
    return _scatter(in_place, _options("index_select", dim, "sum"), indices, input, source)


def _scatter_reduce(
    in_place: bool,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str = "sum",
    *,
    include_self: bool = True,
) -> Tensor | None:
    if reduce == "assign" or index.dtype not in _INDEX_TYPES or not 0 < input.ndim == src.ndim:
        return None
    moved = index.numel()
    if reduce in ("amin", "amax") and moved > 0:
        moved = _distinct(index, dim)
    if not _gains(input, moved, reduce):
        return None
    return _scatter(in_place, _options("gather", dim, reduce, include_self), [index], input, src)


def _index_put(
    input: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor | None:
    entries = [entry for entry in indices if entry is not None]
    if not entries or any(entry.dtype not in (*_INDEX_TYPES, torch.bool) for entry in entries):
        return None
    if not isinstance(values, Tensor) or any(
        e.dtype == torch.bool and e.ndim == 0 for e in entries
    ):
        return None
    # A mask repeats no element, and PyTorch fills one with a scalar at once.
    if not accumulate and len(entries) == 1 and entries[0].dtype == torch.bool:
        return None
    if input.dtype not in _SERVED or input.numel() == 0:
        return None
    # PyTorch spreads even few assignments over threads, and then any duplicate may win.
    order_matters = input.dtype in _INEXACT if accumulate else values.numel() > 1
    if not order_matters and max(each.numel() for each in (values, *entries)) < MIN_ELEMENTS:
        return None
    options = _options("index", 0, "sum" if accumulate else "assign")
    # strew would drop spare leading dimensions of 1.
    if values.shape[:1] == (1,) and values.ndim > len(
        _kernels.result_shape(options, indices, input)
    ):
        return None
    return _scatter(True, options, indices, input, values)


def _embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor | None:
    if scale_grad_by_freq or indices.dtype not in _INDEX_TYPES or grad.ndim == 0:
        return None
    shape = num_weights, grad.shape[-1]
    result = _kernels.gather_backward(_options("index_select", 0), [indices], grad, shape)
    if padding_idx >= 0:
        result[padding_idx] = 0
    return result


_ROUTES: dict[str, Callable[..., Tensor | None]] = {
    "index_select": _index_select,
    "gather": _gather,
    "index.Tensor": _index,
    "index_add": functools.partial(_index_add, False),
    "index_add_": functools.partial(_index_add, True),
    "scatter_add": functools.partial(_scatter_reduce, False),
    "scatter_add_": functools.partial(_scatter_reduce, True),
    "scatter_reduce.two": functools.partial(_scatter_reduce, False),
    "scatter_reduce_.two": functools.partial(_scatter_reduce, True),
    "_index_put_impl_": _index_put,
    "embedding_dense_backward": _embedding_backward,
}


def _kernel(route: Callable[..., Tensor | None], replaced: Any) -> Callable[..., Tensor]:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Tensor:
        try:
            result = route(*arguments, **keywords)
        except (IndexError, TypeError, ValueError):
            result = None
        return replaced.call_boxed(keys, *arguments, **keywords) if result is None else result

    return torch.compiler.disable(kernel)


def override() -> torch.library.Library:
    """Replaces PyTorch's kernels, for as long as the library that it returns lives."""
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for key in map(str.upper, _kernels.DEVICES):
            for name, route in _ROUTES.items():
                replaced = torch.library.get_kernel(f"aten::{name}", key)
                library.impl(name, _kernel(route, replaced), key, with_keyset=True)
                _recent_kernels.append(torch.library.get_kernel(f"aten::{name}", key))
    return library
