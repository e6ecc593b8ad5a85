"""The operators on NumPy arrays. `strew.torch._tensors` has the same functions for tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from strew import _core
from strew._options import Operand, Options
from strew._planned import Planned

Array = NDArray[Any]


def _refuse_masked(operand: Operand) -> None:
    if isinstance(operand, np.ndarray) and hasattr(operand, "filled"):
        raise TypeError("strew would ignore the mask of a masked array; pass its filled() or data")


def readable(operand: Operand) -> Array:
    """The operand as an array, which is a copy only if its bytes are swapped or unaligned."""
    if type(operand) is not np.ndarray:
        _refuse_masked(operand)
        operand = np.asarray(operand)
    if operand.dtype.isnative and operand.flags.aligned:
        return operand
    return operand.astype(operand.dtype.newbyteorder("="))


def _writable(operand: Operand, name: str) -> Array:
    if type(operand) is not np.ndarray:
        if not isinstance(operand, np.ndarray):
            raise TypeError(f"{name} is written, so it must be an array, and not a {type(operand)}")
        _refuse_masked(operand)
    return operand


def _index(operand: Operand) -> Array:
    if isinstance(operand, (list, tuple, range)) and np.size(operand) == 0:
        return np.empty(np.shape(operand), np.int64)  # NumPy would make it of floats
    return readable(operand)


def _indices(indices: list[Operand] | Planned) -> Any:
    if isinstance(indices, Planned):
        return indices.selection
    return [None if entry is None else _index(entry) for entry in indices]


def values(operand: Operand, like: Array, name: str) -> Array:
    """An array as it is. Numbers, and lists of them, take the type of `like`."""
    array = readable(operand)
    if array.dtype == like.dtype or not isinstance(
        operand, (int, float, complex, np.generic, list, tuple)
    ):
        return array
    if np.can_cast(array.dtype, like.dtype, "same_kind") and like.dtype.kind in "fc":
        return array.astype(like.dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} is {array.dtype}, but input is {like.dtype}")
    with np.errstate(invalid="ignore"):
        converted = array.astype(like.dtype)
    if not np.array_equal(converted, array):
        raise ValueError(f"{name} has a value that does not fit {like.dtype}")
    return converted


def result_shape(options: Options, indices: list[Operand], table: Operand) -> tuple[int, ...]:
    return _core.result_shape(options, _indices(indices), readable(table))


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
        weights = values(weights, result, "weights")
    if winners is not None:
        winners = _writable(winners, "winners")
    _core.scatter(options, selection, result, src, weights, winners)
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
    src = values(src, result, "src")
    return _reduce(options, _indices(indices), result, src, weights, winners)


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
    options: Options, indices: list[Operand], use: str, table: Operand, extents: tuple[int, int]
) -> _core.Selection:
    table = None if table is None else readable(table)
    return _core.plan(options, _indices(indices), use, table, extents)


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
    keys = _index(keys)
    order = np.empty(keys.shape, np.int64)
    _core.argsort(order, keys)
    return order


def unique(input: Operand) -> tuple[Array, Array, Array]:
    input = _index(input)
    found, counts = np.empty(input.size, input.dtype), np.empty(input.size, np.int64)
    inverse = np.empty(input.shape, np.int64)
    count = _core.unique(found, inverse, counts, input)
    return found[:count].copy(), inverse, counts[:count].copy()


def total(src: Operand, weights: Operand, order: str) -> Any:
    src = readable(src)
    if weights is not None:
        weights = values(weights, src, "weights")
    return src.dtype.type(_core.total(src, weights, order))
