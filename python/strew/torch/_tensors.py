"""The operators on PyTorch tensors. `strew._numpy` has the same functions for arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from strew import _arrays, _core
from strew._options import LINEAR, Operand, Options
from strew._planned import Planned, for_every_plan
from strew.torch import _kernels, _transforms  # noqa: F401 (the second registers derivatives)
from strew.torch._selection import Selection, call, may_get_gradient


def _checked(tensor: Tensor) -> Tensor:
    if not tensor.is_cpu and tensor.device.type not in (*_kernels.DEVICES, "meta"):
        raise ValueError(f"strew was built for {_core.backend}, and cannot use {tensor.device}")
    if tensor.layout != torch.strided:
        raise TypeError(f"strew takes dense tensors, and not {tensor.layout}")
    if tensor.dtype not in _kernels.TYPES:
        raise TypeError(f"strew does not take elements of {tensor.dtype}")
    return tensor


def _from_array(array: _arrays.Array) -> Tensor:
    # from_numpy supports no read-only memory, negative or fractional strides, or np.ulonglong.
    if not array.flags.writeable or any(s < 0 or s % array.itemsize for s in array.strides):
        array = array.copy()
    return torch.from_numpy(array.view(np.uint64) if array.dtype.type is np.ulonglong else array)


def _tensor(operand: Operand, beside: Tensor) -> Tensor:
    if isinstance(operand, Tensor):
        return _checked(operand)
    if torch.compiler.is_compiling():
        return torch.as_tensor(operand, device=beside.device)
    return _from_array(_arrays.readable(operand)).to(beside.device)


def _index(operand: Operand, beside: Tensor) -> Tensor:
    if not isinstance(operand, Tensor) and not torch.compiler.is_compiling():
        operand = _arrays.index(operand)
    index = _tensor(operand, beside)
    return index.long() if isinstance(operand, (list, tuple)) and index.numel() == 0 else index


def _values(operand: Operand, like: Tensor, name: str) -> Tensor:
    """Converts numbers, and lists of them, to the type of `like`. Tensors keep their own."""
    if not isinstance(operand, (int, float, complex, np.generic, list, tuple)):
        return _tensor(operand, like)
    if not torch.compiler.is_compiling():
        _arrays.refuse_own_arithmetic(operand)
        if not (like.is_floating_point() or like.is_complex()):
            dtype = np.dtype(str(like.dtype).removeprefix("torch."))
            return _tensor(_arrays.values(operand, dtype, name), like)  # refuses what does not fit
    return torch.tensor(operand, dtype=like.dtype, device=like.device)


def selection_of(options: Options, indices: list[Operand] | Planned, table: Tensor) -> Selection:
    if not torch.compiler.is_compiling():
        _core.check_options(options)  # for a clearer error than the dispatcher's
    if isinstance(indices, Planned):
        token, *entries = indices.tensors
        return Selection(
            entries, token, indices.result_shape(table.shape), indices.completed(options)
        )
    entries = [None if entry is None else _index(entry, table) for entry in indices]
    return Selection(entries, None, None, options)


def _add_tensors(planned: Planned) -> None:
    """Converts before any call, because a strict `torch.export` loses NumPy arrays' values."""
    with _disable_current_modes(), torch._C._DisableFuncTorch(), torch.inference_mode(False):
        planned.tensors = [
            _from_array(each) if isinstance(each, np.ndarray) else each
            for each in (planned.token, *planned.indices)
        ]


for_every_plan(_add_tensors)


def gather(options: Options, indices: list[Operand] | Planned, input: Tensor) -> Tensor:
    return selection_of(options, indices, _checked(input)).gather(input)


def _reduced(
    selection: Selection,
    input: Tensor | None,
    src: Tensor,
    weights: Tensor | None,
    winners: Operand,
) -> Tensor:
    if winners is None:
        return selection.scatter(input, src, weights)
    if not isinstance(winners, Tensor) or winners.dtype != torch.int64:
        raise TypeError("winners must be a tensor of int64")
    result, positions = selection.scatter_with_winners(input, src, weights)
    if winners.shape != result.shape:
        raise ValueError(
            f"winners has shape {list(winners.shape)}, but must have {list(result.shape)}"
        )
    winners.copy_(positions)
    return result


def scatter(
    options: Options,
    indices: list[Operand] | Planned,
    input: Tensor,
    src: Operand,
    weights: Operand,
    winners: Operand,
    in_place: bool,
) -> Tensor:
    selection = selection_of(options, indices, _checked(input))
    src = _values(src, input, "src")
    weights = None if weights is None else _values(weights, input, "weights")
    if not in_place:
        return _reduced(selection, input, src, weights, winners)
    is_recorded = may_get_gradient(input, src, weights)
    is_lazy = not torch.compiler.is_compiling() and (input.is_conj() or input.is_neg())
    if not (is_recorded or is_lazy or winners is not None):
        torch.ops.strew.scatter_.default(input, src, weights, *selection.arguments())
        return input
    # The gradient of a product or an extreme needs the values that are about to be overwritten.
    before = input if options.reduce in LINEAR or not is_recorded else input.clone()
    return input.copy_(_reduced(selection, before, src, weights, winners))


def reduce_bags(
    options: Options,
    indices: list[Operand] | Planned,
    table: Tensor,
    weights: Operand,
    winners: Operand,
) -> Tensor:
    selection = selection_of(options, indices, _checked(table))
    weights = None if weights is None else _values(weights, table, "weights")
    return _reduced(selection, None, table, weights, winners)


def _private_copy(index: Tensor) -> Tensor:
    """A plain copy, even of a subclass or of a `torch.func` wrapper, which has no storage."""
    plain = torch.func.debug_unwrap(index)
    if plain.ndim != index.ndim:
        raise ValueError("a plan is for one index, and not for a batch of vmap; call the operator")
    with torch._C._DisableFuncTorch(), torch.inference_mode(False):
        once = _kernels.without_broadcast(plain)
        copy = torch.empty(once.shape, dtype=once.dtype, device=once.device)
        return _kernels.with_huge_pages(copy).copy_(once).expand(plain.shape)


@torch.compiler.disable
def plan(
    options: Options,
    indices: list[Operand],
    use: str,
    table: Tensor | None,
    extents: tuple[int, ...],
) -> Planned:
    beside = _checked(next(each for each in (table, *indices) if isinstance(each, Tensor)))
    entries = selection_of(options, indices, beside).indices
    kept = [None if entry is None else _private_copy(entry) for entry in entries]
    extents = extents if table is None else tuple(table.shape)
    with torch._C._DisableFuncTorch():
        selector = _kernels.run(
            beside, _core.plan, options, _kernels.index_capsules(kept), use, extents
        )
        return Planned(selector, options, kept)


def nonzero(input: Tensor) -> Tensor:
    return torch.ops.strew.nonzero.default(_checked(input).detach())


def bucketize(input: Tensor, boundaries: Operand, right: bool) -> Tensor:
    if not isinstance(boundaries, Tensor) and torch.compiler.is_compiling():
        boundaries = np.asarray(boundaries)  # PyTorch would round floats to float32
    edges = _tensor(boundaries, input).detach()
    return torch.ops.strew.bucketize.default(_checked(input).detach(), edges, right)


def argsort(keys: Tensor) -> Tensor:
    return torch.ops.strew.argsort.default(_checked(keys).detach())


def unique(input: Tensor) -> Any:
    return torch.ops.strew.unique.default(_checked(input).detach())


def total(src: Tensor, weights: Operand, order: str) -> Tensor:
    weights = None if weights is None else _values(weights, src, "weights")
    return call("total", _checked(src), weights, order)
