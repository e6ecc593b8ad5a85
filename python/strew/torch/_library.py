"""The operators `torch.ops.strew.*`: their kernels, and their shapes for `torch.compile`.

They are not for users. `gather` stands for every gather, and `scatter` for every scatter and fused
operator. Each takes `indices`, perhaps with the token of a `plan` of them and the `shape` that it
selects, and ends with the fields of `Options`. Exported programs hold these signatures.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from strew import _core
from strew._options import Options
from strew._planned import find_selector
from strew.torch import _kernels
from strew.torch._kernels import capsule, run, with_huge_pages

Indices = Sequence[Tensor | None]
Shape = Sequence[int] | None

_library = torch.library.Library("strew", "DEF")
_SELECTION = (
    "Tensor?[] indices, Tensor? plan, SymInt[]? shape, str family, int dim, str reduce, "
    "bool include_self, str bounds, Scalar fill, str order, str strategy"
)


def _define(
    schema: str, kernel: Callable[..., Any], fake: Callable[..., Any], everywhere: bool = False
) -> None:
    name = _library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    for key in ["CompositeExplicitAutograd"] if everywhere else map(str.upper, _kernels.DEVICES):
        _library.impl(name, torch.compiler.disable(kernel), key)
    torch.library.register_fake(f"strew::{name}", fake, lib=_library)


def _refuse_tangents(*operands: Tensor | None) -> None:
    """A kernel would drop forward-mode tangents. They only get here from exported programs."""
    if forward_ad._current_level < 0:
        return
    with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ADInplaceOrView, False):
        if any(
            each is not None and forward_ad.unpack_dual(each)[1] is not None for each in operands
        ):
            raise RuntimeError("strew's exported calls take no dual tensors; use torch.func.jvp")


def _selection(indices: Indices, plan: Tensor | None) -> _kernels.Indices:
    if plan is None:
        return indices
    planned = find_selector(int(plan))
    if planned is None and not indices:
        raise RuntimeError("this program was saved without its plan's indices; export it again")
    return planned or indices


def _gather(
    input: Tensor, indices: Indices, plan: Tensor | None, shape: Shape, *fields: Any
) -> Tensor:
    _refuse_tangents(input)
    return _kernels.gather(Options(*fields), _selection(indices, plan), input, shape)


def _fake_gather(
    input: Tensor, indices: Any, plan: Tensor | None, shape: Shape, *fields: Any
) -> Tensor:
    return input.new_empty(
        selected_shape(Options(*fields), indices, input) if shape is None else shape
    )


def selected_shape(options: Options, indices: Any, table: Tensor) -> Sequence[Any]:
    """What `_kernels.result_shape` gives, from shapes alone."""
    family, dim = options.family, options.dim
    if family == "index":
        entries = [i if i is None or i.dtype == torch.bool else i.long() for i in indices]
        has_index = any(entry is not None for entry in entries)
        return torch.ops.aten.index(table, entries).shape if has_index else table.shape
    index = indices[0]
    if family == "masked_select":
        return [torch.library.get_ctx().new_dynamic_size()]
    if family == "index_select":
        dim %= max(table.ndim, 1)
        return [*table.shape[:dim], *index.shape, *table.shape[dim + 1 :]]
    if family == "gather_nd":
        return [*index.shape[:-1], *table.shape[dim + int(index.shape[-1]) :]]
    if family in ("segment_reduce", "embedding_bag"):
        return [indices[-1].shape[0] - 1, *table.shape[1:]]
    return index.shape


_define(f"gather(Tensor input, {_SELECTION}) -> Tensor", _gather, _fake_gather)


def _gather_backward(
    grad: Tensor, indices: Indices, plan: Tensor | None, shape: Any, *fields: Any
) -> Tensor:
    return _kernels.gather_backward(Options(*fields), _selection(indices, plan), grad, shape)


# Here `shape` is that of the gather's input.
_define(
    f"gather_backward(Tensor grad, {_SELECTION}) -> Tensor",
    _gather_backward,
    lambda grad, indices, plan, shape, *fields: grad.new_empty(shape),
)


def _scatter_results(
    input: Tensor | None, src: Tensor, shape: Any, has_winners: bool
) -> tuple[Tensor, Tensor]:
    result = src.new_empty(shape) if input is None else torch.empty_like(input)
    return result, result.new_empty(result.shape if has_winners else [0], dtype=torch.int64)


def _scatter(
    input: Tensor | None,
    src: Tensor,
    weights: Tensor | None,
    has_winners: bool,
    indices: Indices,
    plan: Tensor | None,
    shape: Shape,
    *fields: Any,
) -> tuple[Tensor, Tensor]:
    _refuse_tangents(input, src, weights)
    options = Options(*fields)
    if input is None and shape is None:
        shape = _kernels.result_shape(options, indices, src)
    result, winners = map(with_huge_pages, _scatter_results(input, src, shape, has_winners))
    if input is not None:
        result.copy_(input)
    selection = _selection(indices, plan)
    _kernels.scatter_(options, selection, result, src, weights, winners if has_winners else None)
    return result, winners


def _fake_scatter(
    input: Tensor | None,
    src: Tensor,
    weights: Tensor | None,
    has_winners: bool,
    indices: Indices,
    plan: Tensor | None,
    shape: Shape,
    *fields: Any,
) -> tuple[Tensor, Tensor]:
    if input is None and shape is None:
        shape = selected_shape(Options(*fields), indices, src)
    return _scatter_results(input, src, shape, has_winners)


# Bags and segments have no `input`, and `src` is their table.
_define(
    f"scatter(Tensor? input, Tensor src, Tensor? weights, bool has_winners, {_SELECTION})"
    " -> (Tensor, Tensor)",
    _scatter,
    _fake_scatter,
)


def _scatter_in_place(
    input: Tensor,
    src: Tensor,
    weights: Tensor | None,
    indices: Indices,
    plan: Tensor | None,
    shape: Shape,
    *fields: Any,
) -> None:
    _kernels.scatter_(Options(*fields), _selection(indices, plan), input, src, weights)
    torch.autograd.graph.increment_version(input)


_define(
    f"scatter_(Tensor(a!) input, Tensor src, Tensor? weights, {_SELECTION}) -> ()",
    _scatter_in_place,
    lambda *arguments: None,
)


def _new_gradients(
    grad: Tensor, input: Any, src: Tensor, weights: Any, wanted: Sequence[bool], *selection: Any
) -> tuple[Tensor, ...]:
    pairs = zip((input, src, weights), wanted)
    return tuple(grad.new_empty(operand.shape if wants else [0]) for operand, wants in pairs)


def _scatter_backward(
    grad: Tensor,
    input: Tensor | None,
    src: Tensor,
    weights: Tensor | None,
    wanted: Sequence[bool],
    indices: Indices,
    plan: Tensor | None,
    shape: Shape,
    *fields: Any,
) -> tuple[Tensor, ...]:
    gradients = tuple(map(with_huge_pages, _new_gradients(grad, input, src, weights, wanted)))
    written = [gradient if wants else None for gradient, wants in zip(gradients, wanted)]
    selection = _selection(indices, plan)
    _kernels.scatter_backward(Options(*fields), selection, written, (input, src, weights), grad)
    return gradients


# A gradient that is not wanted comes back empty.
_define(
    "scatter_backward(Tensor grad, Tensor? input, Tensor src, Tensor? weights, bool[3] wanted, "
    f"{_SELECTION}) -> (Tensor, Tensor, Tensor)",
    _scatter_backward,
    _new_gradients,
)


def _nonzero(input: Tensor) -> Tensor:
    shape = run(input, _core.nonzero_shape, capsule(input))
    result = with_huge_pages(input.new_empty(shape, dtype=torch.int64))
    run(input, _core.nonzero, capsule(result), capsule(input))
    return result


def _fake_nonzero(input: Tensor) -> Tensor:
    count = torch.library.get_ctx().new_dynamic_size()
    return input.new_empty([count, input.ndim], dtype=torch.int64)


_define("nonzero(Tensor input) -> Tensor", _nonzero, _fake_nonzero)


def _new_positions(input: Tensor, *others: Any) -> Tensor:
    return input.new_empty(input.shape, dtype=torch.int64)


def _bucketize(input: Tensor, boundaries: Tensor, right: bool) -> Tensor:
    result = with_huge_pages(_new_positions(input))
    run(input, _core.bucketize, capsule(result), capsule(input), capsule(boundaries), right)
    return result


_define(
    "bucketize(Tensor input, Tensor boundaries, bool right) -> Tensor", _bucketize, _new_positions
)


def _argsort(keys: Tensor) -> Tensor:
    order = with_huge_pages(_new_positions(keys))
    run(keys, _core.argsort, capsule(order), capsule(keys))
    return order


_define("argsort(Tensor keys) -> Tensor", _argsort, _new_positions)


def _new_unique(input: Tensor, count: int | torch.SymInt) -> tuple[Tensor, Tensor, Tensor]:
    counts = input.new_empty([count], dtype=torch.int64)
    return input.new_empty([count]), _new_positions(input), counts


def _unique(input: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    values, inverse, counts = _new_unique(input, input.numel())
    count = run(
        input, _core.unique, capsule(values), capsule(inverse), capsule(counts), capsule(input)
    )
    return values[:count].clone(), inverse, counts[:count].clone()


_define(
    "unique(Tensor input) -> (Tensor, Tensor, Tensor)",
    _unique,
    lambda input: _new_unique(input, torch.library.get_ctx().new_dynamic_size()),
)


def _new_padded(offsets: Tensor, *others: Any) -> Tensor:
    return offsets.new_empty([*offsets.shape[:-1], offsets.shape[-1] + 2], dtype=torch.int64)


def _padded_offsets(offsets: Tensor, count: int, must_cover: bool) -> Tensor:
    if offsets.is_floating_point() or offsets.is_complex() or offsets.dtype == torch.bool:
        raise TypeError(f"offsets must hold integers, but is {offsets.dtype}")
    padded = _new_padded(offsets)
    padded[..., 0], padded[..., 1:-1], padded[..., -1] = 0, offsets, count
    falls = padded[..., 1:] < padded[..., :-1]
    if falls.any():
        *row, place = falls.nonzero()[0].tolist()
        position = (*row, min(place, offsets.shape[-1] - 1))
        raise ValueError(
            f"offsets has the value {offsets[position].item()} at position {list(position)}, "
            f"but must not fall, nor leave the range from 0 to {count}"
        )
    if must_cover and ((padded[..., 1] != 0) | (padded[..., -2] != count)).any():
        raise ValueError(f"offsets must run from 0 to {count}")
    return padded


# Checks each row of offsets, and returns it as int64 with 0 prepended and `count` appended.
_define(
    "padded_offsets(Tensor offsets, SymInt count, bool must_cover) -> Tensor",
    _padded_offsets,
    _new_padded,
    everywhere=True,
)


def _total(src: Tensor, weights: Tensor | None, order: str) -> Tensor:
    _refuse_tangents(src, weights)
    return src.new_full([], run(src, _core.total, capsule(src), capsule(weights), order))


_define(
    "total(Tensor src, Tensor? weights, str order) -> Tensor",
    _total,
    lambda src, weights, order: src.new_empty([]),
)
