"""Converts operands to NumPy arrays, and refuses conversions that would lose information."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

_FLOAT64_EXACT_LIMIT = 2**53
_PLAIN = {bool, int, float, complex, np.ndarray}


def refuse_own_arithmetic(operand: Any) -> None:
    """Refuses classes that override arithmetic (for units, masks or labels): strew bypasses it."""
    if isinstance(operand, (list, tuple)):
        if not _PLAIN.issuperset(map(type, operand)):
            for item in operand:
                refuse_own_arithmetic(item)
        return
    kind = type(operand)
    if getattr(
        kind, "__array_ufunc__", np.ndarray.__array_ufunc__
    ) is not np.ndarray.__array_ufunc__ or (
        issubclass(kind, np.ndarray) and kind.__add__ is not np.ndarray.__add__
    ):
        raise TypeError(
            f"a {kind.__name__} has its own arithmetic, whose units, mask or labels strew would "
            "ignore; pass a plain array of its values"
        )


def _may_have_rounded_integers(array: Array) -> bool:
    return array.dtype == object or (
        array.dtype == np.float64 and bool((abs(array) >= _FLOAT64_EXACT_LIMIT).any())
    )


def _as_integers(items: Array, dtype: DTypeLike, name: str) -> Array:
    """Converts an object array item by item, so large integers are not rounded through float64."""
    limits: np.iinfo[Any] = np.iinfo(np.dtype(dtype).name)
    numbers = [np.asarray(item).item() for item in items.flat]
    if not all(limits.min <= each <= limits.max and each == int(each) for each in numbers):
        raise ValueError(f"{name} has a value that does not fit {limits.dtype}")
    return np.array([int(each) for each in numbers], dtype).reshape(items.shape)


def _array(operand: Any) -> Array:
    array = np.asarray(operand)
    if isinstance(operand, (int, list, tuple, range)) and _may_have_rounded_integers(array):
        items = np.array(operand, object)
        if all(isinstance(item, (int, np.integer)) for item in items.flat):
            return _as_integers(items, np.int64 if items.min() < 0 else np.uint64, "a list")
    return array


def is_usable(array: Array) -> bool:
    """Whether no copy is needed. A complex field of records may have a stride of half elements."""
    dtype = array.dtype
    return (
        dtype.isnative
        and array.flags.aligned
        and (dtype.kind != "c" or not any(step % dtype.itemsize for step in array.strides))
    )


def readable(operand: Any) -> Array:
    """The operand as an array, which is a copy only if strew cannot use it in place."""
    if type(operand) is not np.ndarray:
        refuse_own_arithmetic(operand)
        operand = _array(operand)
    return operand if is_usable(operand) else operand.astype(operand.dtype.newbyteorder("="))


def index(operand: Any) -> Array:
    if type(operand) is not np.ndarray:
        if isinstance(operand, (list, tuple, range)):
            if np.size(operand) == 0:
                return np.empty(np.shape(operand), np.int64)  # NumPy would default to float64
        elif not isinstance(operand, np.ma.MaskedArray):
            operand = np.asarray(operand)  # an index may safely lose its units or labels
    return readable(operand)


def values(operand: Any, dtype: np.dtype[Any], name: str) -> Array:
    """Converts numbers, and lists of them, to `dtype`. An array keeps its own type."""
    if not isinstance(operand, (int, float, complex, np.generic, list, tuple)):
        return readable(operand)
    refuse_own_arithmetic(operand)
    array = np.asarray(operand)
    if array.dtype == dtype:
        return readable(array)
    if array.dtype == object and all(isinstance(item, (int, float)) for item in array.flat):
        array = array.astype(np.float64)  # some integers have more than 64 bits
    if np.can_cast(array.dtype, dtype, "same_kind") and dtype.kind in "fc":
        return array.astype(dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} is {array.dtype}, but input is {dtype}")
    if dtype.kind in "iu" and _may_have_rounded_integers(array):
        return _as_integers(np.array(operand, object), dtype, name)
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype)
    if not np.array_equal(converted, array):
        raise ValueError(f"{name} has a value that does not fit {dtype}")
    return converted


def private_copy(array: Array) -> Array:
    """A copy that keeps zero strides, so broadcast dimensions take no memory."""
    once = array[(*(slice(None if step else 1) for step in array.strides), ...)].copy("K")
    strides = [new if old else 0 for old, new in zip(array.strides, once.strides)]
    return np.lib.stride_tricks.as_strided(once, array.shape, strides)
