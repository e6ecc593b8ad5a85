"""What strew's operators must compute, in plain NumPy.

Every operator is described by `positions`: for each source element, its flat position in the
target. The items that meet at one position form a list (docs/operators.md), which is combined in
the fixed order of docs/reproducibility.md, or summed exactly.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

RUN_LENGTH = 256
COMBINE = {
    "sum": np.add,
    "mean": np.add,
    "prod": np.multiply,
    "amin": np.minimum,
    "amax": np.maximum,
}


def to_bfloat16(values: np.ndarray) -> np.ndarray:
    """Round float32 values to bfloat16, kept in float32 because NumPy has no such type."""
    bits = values.astype(np.float32).view(np.uint32)
    return np.asarray((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000, np.uint32).view(np.float32)


def to_accumulator(values: np.ndarray) -> np.ndarray:
    """The values in the type that combines them: float32 for float16, 64 bits for integers."""
    if values.dtype == np.float16:
        return values.astype(np.float32)
    wide = {"i": np.int64, "u": np.uint64}.get(values.dtype.kind, values.dtype)
    return values.astype(wide)


def fold(keys: np.ndarray, items: np.ndarray, combine: np.ufunc) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and each one's items combined in the fixed order.

    Each pass replaces every run of RUN_LENGTH items with their result, until one item is left.
    """
    order = np.argsort(keys, kind="stable")
    keys, items = keys[order], items[order]
    while not (starts_list := np.diff(keys, prepend=-1) != 0).all():
        place = np.arange(len(keys))
        starts_run = (place - np.maximum.accumulate(place * starts_list)) % RUN_LENGTH == 0
        runs = items[starts_run]
        combine.at(runs, (np.cumsum(starts_run) - 1)[~starts_run], items[~starts_run])
        keys, items = keys[starts_run], runs
    return keys, items


def nearest(whole: int, power: int, dtype: np.dtype) -> float:
    """whole * 2**power, rounded once to `dtype`, with ties to even."""
    info = np.finfo(dtype)
    cut = max(whole.bit_length() - info.nmant - 1, info.minexp - info.nmant - power, 0)
    rounded = round(Fraction(whole, 1 << cut))
    if rounded.bit_length() + cut + power > info.maxexp:
        return math.inf if whole > 0 else -math.inf
    return math.ldexp(rounded, cut + power)


def sum_exactly(keys: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and the true sum of each one's items, formed in Python's integers."""
    if items.dtype.kind == "c":
        distinct, sums = sum_exactly(keys, items.real)
        sums = sums.astype(items.dtype)
        sums.imag = sum_exactly(keys, items.imag)[1]
        return distinct, sums
    distinct, lists, lengths = np.unique(keys, return_inverse=True, return_counts=True)
    # Up to two items, infinities, NaN and the sign of zero are all as in a plain sum.
    plain = np.full(len(distinct), -0.0, items.dtype)
    is_plain = (lengths[lists] <= 2) | (items == 0) | ~np.isfinite(items)
    np.add.at(plain, lists[is_plain], items[is_plain])
    fractions, powers = np.frexp(items[~is_plain].astype(np.float64))
    least = int(powers.min(initial=0))
    significands = (fractions * 2.0**53).astype(np.int64).astype(object)
    wholes = np.zeros(len(distinct), object)
    np.add.at(wholes, lists[~is_plain], significands << (powers - least).astype(object))
    for i in np.unique(lists[~is_plain]):
        if np.isfinite(plain[i]):
            plain[i] = nearest(int(wholes[i]), least - 53, items.dtype)
    return distinct, plain


def list_items(
    target: np.ndarray, positions: np.ndarray, src: np.ndarray, include_self: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """The positions and values of all items, and how many leading ones are the target's own."""
    own = np.unique(positions) if include_self else np.empty(0, np.int64)
    items = np.concatenate([to_accumulator(target.ravel()[own]), to_accumulator(src.ravel())])
    return np.concatenate([own, positions.ravel()]), items, len(own)


def scatter(
    target: np.ndarray,
    positions: np.ndarray,
    src: np.ndarray,
    reduce: str = "sum",
    include_self: bool = True,
    exact: bool = False,
) -> np.ndarray:
    """A copy of `target` with `src` reduced into it."""
    result = target.flatten()
    if reduce == "assign":
        touched, last = np.unique(positions.ravel()[::-1], return_index=True)
        result[touched] = src.ravel()[::-1][last]
        return result.reshape(target.shape)
    keys, items, _ = list_items(target, positions, src, include_self)
    if exact and reduce in ("sum", "mean") and items.dtype.kind in "fc":
        touched, folded = sum_exactly(keys, items)
    else:
        touched, folded = fold(keys, items, COMBINE[reduce])
    if reduce in ("amin", "amax") and items.dtype.kind == "f":  # NumPy does not order the zeros
        best = items.dtype.type(-0.0 if reduce == "amin" else 0.0)
        has_best = np.isin(touched, keys[(items == 0) & (np.signbit(items) == np.signbit(best))])
        folded = np.where(folded == 0, np.where(has_best, best, -best), folded)
    if reduce == "mean":
        length = np.bincount(keys)[touched].astype(folded.dtype)
        if folded.dtype.kind in "iu":
            sums = np.zeros(target.size, object)  # Python's integers do not overflow
            np.add.at(sums, keys, items.astype(object))
            folded = (sums[touched] // length.astype(object)).astype(folded.dtype)
        else:
            folded = folded / length
    result[touched] = folded.astype(result.dtype)
    return result.reshape(target.shape)


def scatter_gradients(
    target: np.ndarray,
    positions: np.ndarray,
    src: np.ndarray,
    reduce: str,
    include_self: bool,
    grad: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of `scatter` for its target and its source, in float64."""
    keys, items, own_count = list_items(target, positions, src, include_self)
    items = items.astype(np.float64)

    def list_total(values: np.ndarray) -> np.ndarray:
        """For each item, the sum of `values` over its list."""
        return np.bincount(keys, values, target.size)[keys]

    if reduce == "assign":
        last = np.zeros(target.size, np.int64)
        np.maximum.at(last, keys, np.arange(len(keys)))
        derivative = 1.0 * (last[keys] == np.arange(len(keys)))
    elif reduce in ("sum", "mean"):
        ones = np.ones(len(keys))
        derivative = ones / list_total(ones) if reduce == "mean" else ones
    elif reduce == "prod":
        zero = items == 0
        nonzero = np.where(zero, 1, items)
        product = np.ones(target.size)
        np.multiply.at(product, keys, nonzero)
        derivative = product[keys] / nonzero * (list_total(zero) == zero)
    else:
        tied = items == scatter(target, positions, src, reduce, include_self).ravel()[keys]
        derivative = tied / list_total(tied)
    for_items = grad.ravel()[keys] * derivative
    for_target = grad.astype(np.float64).flatten()
    for_target[keys] = 0
    for_target[keys[:own_count]] = for_items[:own_count]
    return for_target.reshape(target.shape), for_items[own_count:].reshape(src.shape)
