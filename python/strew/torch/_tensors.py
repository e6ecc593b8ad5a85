"""The operators on PyTorch tensors. `strew._numpy` has the same functions for arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from strew import _core, _numpy
from strew._options import Operand, Options
from strew._planned import Planned
from strew.torch import _kernels, _transforms  # noqa: F401 (the second registers derivatives)
from strew.torch._second_derivatives import LINEAR
from strew.torch._selection import Selection, call, is_transformed


def _served(tensor: Tensor) -> Tensor:
    if not tensor.is_cpu and tensor.device.type not in (*_kernels.DEVICES, "meta"):
        raise ValueError(f"strew was built for {_core.backend}, and cannot use {tensor.device}")
    if tensor.layout != torch.strided:
        raise TypeError(f"strew takes dense tensors, and not {tensor.layout}")
    return tensor


def _tensor(operand: Operand, beside: Tensor) -> Tensor:
    if isinstance(operand, Tensor):
        return _served(operand)
    if not isinstance(operand, np.ndarray):
        return torch.tensor(operand, device=beside.device)
    if not torch.compiler.is_compiling():
        operand = _numpy.readable(operand)
        # PyTorch has neither kind of view.
        if not operand.flags.writeable or min(operand.strides, default=0) < 0:
            operand = operand.copy()
    return torch.as_tensor(operand, device=beside.device)


def _index(operand: Operand, beside: Tensor) -> Tensor:
    index = _tensor(operand, beside)
    return index.long() if isinstance(operand, (list, tuple)) and index.numel() == 0 else index


def _values(operand: Operand, like: Tensor, name: str) -> Tensor:
    """A tensor or array as it is. Numbers, and lists of them, take the type of `like`."""
    if isinstance(operand, (Tensor, np.ndarray)):
        return _tensor(operand, like)
    if not (like.is_floating_point() or like.is_complex() or torch.compiler.is_compiling()):
        model = torch.empty(0, dtype=like.dtype).numpy()
        return _tensor(_numpy.values(operand, model, name), like)  # it refuses what does not fit
    return torch.tensor(operand, dtype=like.dtype, device=like.device)


def _selection(options: Options, indices: list[Operand] | Planned, table: Tensor) -> Selection:
    if not torch.compiler.is_compiling():
        _core.check_options(options)  # PyTorch would refuse a wrong type in its own words
    if isinstance(indices, Planned):
        shape = indices.result_shape(table.shape)
        return Selection([], torch.from_numpy(indices.token), shape, options)
    entries = [None if entry is None else _index(entry, table) for entry in indices]
    return Selection(entries, None, None, options)


def gather(options: Options, indices: list[Operand] | Planned, input: Tensor) -> Tensor:
    return _selection(options, indices, _served(input)).gather(input)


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
    arguments = selection.arguments()
    result, positions = call("scatter", input, src, weights, True, *arguments)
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
    selection = _selection(options, indices, _served(input))
    src = _values(src, input, "src")
    weights = None if weights is None else _values(weights, input, "weights")
    if not in_place:
        return _reduced(selection, input, src, weights, winners)
    needs_grad = any(each is not None and each.requires_grad for each in (input, src, weights))
    is_recorded = (needs_grad and torch.is_grad_enabled()) or is_transformed()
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
    selection = _selection(options, indices, _served(table))
    weights = None if weights is None else _values(weights, table, "weights")
    return _reduced(selection, None, table, weights, winners)


def result_shape(options: Options, indices: list[Operand], table: Tensor) -> tuple[int, ...]:
    return _kernels.result_shape(options, _selection(options, indices, table).indices, table)


def plan(
    options: Options,
    indices: list[Operand],
    use: str,
    table: Tensor | None,
    extents: tuple[int, int],
) -> _core.Selection:
    beside = _served(next(each for each in (table, *indices) if isinstance(each, Tensor)))
    entries = _kernels.lent_indices(_selection(options, indices, beside).indices)
    return _kernels.run(beside, _core.plan, options, entries, use, _kernels.lent(table), extents)


def nonzero(input: Tensor) -> Tensor:
    return torch.ops.strew.nonzero.default(_served(input).detach())


def bucketize(input: Tensor, boundaries: Operand, right: bool) -> Tensor:
    if not isinstance(boundaries, Tensor):
        boundaries = np.asarray(boundaries)  # PyTorch would round floats to float32
    edges = _tensor(boundaries, input).detach()
    return torch.ops.strew.bucketize.default(_served(input).detach(), edges, right)


def argsort(keys: Tensor) -> Tensor:
    return torch.ops.strew.argsort.default(_served(keys).detach())


def unique(input: Tensor) -> Any:
    return torch.ops.strew.unique.default(_served(input).detach())


def total(src: Tensor, weights: Operand, order: str) -> Tensor:
    weights = None if weights is None else _values(weights, src, "weights")
    return call("total", _served(src), weights, order)
