"""The operators on NumPy arrays. `strew.torch._tensors` has the same functions for tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from strew import _arrays, _core
from strew._arrays import Array, readable
from strew._options import Operand, Options
from strew._planned import Planned


def _writable(operand: Operand, name: str) -> Array:
    """The array itself or, if strew cannot use it in place, a copy for `_write_back`."""
    if not isinstance(operand, np.ndarray):
        raise TypeError(f"{name} is written, so it must be an array, and not a {type(operand)}")
    if not operand.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return readable(operand)


def _write_back(operand: Array, written: Array) -> Array:
    if written is not operand and not _arrays.is_usable(operand):
        operand[...] = written
    return operand


def _indices(indices: list[Operand] | Planned) -> Any:
    if isinstance(indices, Planned):
        return indices.selector
    return [None if entry is None else _arrays.index(entry) for entry in indices]


def _new_result(options: Options, indices: Any, selection: Any, table: Array) -> Array:
    if isinstance(indices, Planned):
        return np.empty(indices.result_shape(table.shape), table.dtype)
    return np.empty(_core.result_shape(options, selection, table), table.dtype)


def gather(options: Options, indices: list[Operand] | Planned, input: Operand) -> Array:
    input, selection = readable(input), _indices(indices)
    result = _new_result(options, indices, selection, input)
    _core.gather(options, selection, result, input)
    return result


def _reduce(
    options: Options, selection: Any, result: Array, src: Array, weights: Operand, winners: Operand
) -> Array:
    if weights is not None:
        weights = _arrays.values(weights, result.dtype, "weights")
    positions = None if winners is None else _writable(winners, "winners")
    _core.scatter(options, selection, result, src, weights, positions)
    if positions is not None:
        _write_back(winners, positions)
    return result


def scatter(
    options: Options,
    indices: list[Operand] | Planned,
    input: Operand,
    src: Operand,
    weights: Operand,
    winners: Operand,
    in_place: bool,
) -> Array:
    result = _writable(input, "input") if in_place else readable(input).copy("K")
    src = _arrays.values(src, result.dtype, "src")
    _reduce(options, _indices(indices), result, src, weights, winners)
    return _write_back(input, result) if in_place else result


def reduce_bags(
    options: Options,
    indices: list[Operand] | Planned,
    table: Operand,
    weights: Operand,
    winners: Operand,
) -> Array:
    table, selection = readable(table), _indices(indices)
    result = _new_result(options, indices, selection, table)
    return _reduce(options, selection, result, table, weights, winners)


def plan(
    options: Options, indices: list[Operand], use: str, table: Operand, extents: tuple[int, ...]
) -> Planned:
    extents = extents if table is None else readable(table).shape
    kept = [None if entry is None else _arrays.private_copy(entry) for entry in _indices(indices)]
    return Planned(_core.plan(options, kept, use, extents), options, kept)


def nonzero(input: Operand) -> Array:
    input = readable(input)
    result = np.empty(_core.nonzero_shape(input), np.int64)
    _core.nonzero(result, input)
    return result


def bucketize(input: Operand, boundaries: Operand, right: bool) -> Array:
    input = readable(input)
    result = np.empty(input.shape, np.int64)
    _core.bucketize(result, input, readable(boundaries), right)
    return result


def argsort(keys: Operand) -> Array:
    keys = _arrays.index(keys)
    order = np.empty(keys.shape, np.int64)
    _core.argsort(order, keys)
    return order


def unique(input: Operand) -> tuple[Array, Array, Array]:
    _arrays.refuse_own_arithmetic(input)
    input = _arrays.index(input)
    found, counts = np.empty(input.size, input.dtype), np.empty(input.size, np.int64)
    inverse = np.empty(input.shape, np.int64)
    count = _core.unique(found, inverse, counts, input)
    return found[:count].copy(), inverse, counts[:count].copy()


def total(src: Operand, weights: Operand, order: str) -> Any:
    src = readable(src)
    if weights is not None:
        weights = _arrays.values(weights, src.dtype, "weights")
    return src.dtype.type(_core.total(src, weights, order))
