"""Dispatches a call to the NumPy or the PyTorch implementation, by its first operand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from strew import _numpy
from strew._options import Operand, scatter_options
from strew._planned import Planned

Indices = list[Operand] | Planned


def impl_for(operand: Operand) -> Any:
    if isinstance(operand, np.ndarray) or not hasattr(operand, "__torch_function__"):
        return _numpy
    from strew.torch import _tensors

    return _tensors


def required(index: Operand) -> list[Operand]:
    """`index` follows `dim`, which has a default, so Python cannot require it."""
    if index is None:
        raise TypeError("the argument 'index' is missing; it comes after 'dim'")
    return [index]


def subscript(indices: Sequence[Operand]) -> list[Operand]:
    """The entries of `indices`, with None for each colon."""
    if not isinstance(indices, (list, tuple)):
        raise TypeError(
            "indices must be a list or tuple with an entry for each dimension, "
            f"and not a {type(indices).__name__}"
        )
    entries: list[Operand] = []
    for entry in indices:
        if not isinstance(entry, (str, slice)) and entry is not None and entry is not Ellipsis:
            entries.append(entry)
        elif entry == ":" or entry == slice(None):
            entries.append(None)
        else:
            raise TypeError(f"an entry of indices is {entry!r}, but must be an index, mask or ':'")
    return entries


def update(
    family: str,
    dim: int,
    indices: Indices,
    input: Operand,
    src: Operand,
    weights: Operand,
    in_place: bool,
    keywords: Any,
) -> Any:
    if src is None:
        raise TypeError("the argument 'src' is missing")
    winners = keywords.pop("winners", None)
    options = scatter_options(family, dim, **keywords)
    return impl_for(input).scatter(options, indices, input, src, weights, winners, in_place)


def reduce_bags(
    family: str, indices: Indices, table: Operand, weights: Operand, keywords: Any
) -> Any:
    winners = keywords.pop("winners", None)
    options = scatter_options(family, **keywords)
    return impl_for(table).reduce_bags(options, indices, table, weights, winners)
