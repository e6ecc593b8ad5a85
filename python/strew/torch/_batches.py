"""The `torch.vmap` rules of the operators in `_library`: one call handles the whole batch.

Here every tensor has the batch as its first dimension, of size 1 if the tensor is not batched.
Each member of the batch keeps its order of summation, so it gets the bits of an unbatched call.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from strew._options import FUSED_FAMILIES, Options
from strew.torch._library import selected_shape
from strew.torch._selection import Selection, call

Shape = Sequence[int]


class _Layout(NamedTuple):
    """How an operand's batch dimension is folded into the operand of the single call."""

    dim: int | None = 0
    """Where the batch dimension goes. With None, the members are concatenated along dimension 0."""
    shape: Shape | None = None
    """What each member is reshaped to first."""

    def join(self, members: Tensor, size: int) -> Tensor:
        if self.shape is not None:
            members = members.reshape(len(members), *self.shape)
        members = members.expand(size, *members.shape[1:])
        return members.flatten(0, 1) if self.dim is None else members.movedim(0, self.dim)

    def split(self, joined: Tensor, size: int, shape: Shape) -> Tensor:
        return joined.movedim(self.dim or 0, 0).reshape(size, *shape)


class _Batch(NamedTuple):
    """The single call: its selection, and the layouts of the indexed and the dense operand."""

    selection: Selection
    table: _Layout = _Layout()
    dense: _Layout = _Layout()
    positions: int | None = None
    """The source positions per member, if `winners` must be mapped back from the whole batch's."""
    position_step: int = 1
    """The stride of those positions in the whole batch's numbering."""


def _unplanned(options: Options, indices: Sequence[Tensor | None], **changes: Any) -> Selection:
    return Selection(indices, None, None, options._replace(strategy="auto", **changes))


def _coordinates(shape: Shape, beside: Tensor) -> list[Any]:
    """For each dimension, an unbatched `arange` along it that broadcasts to `shape`."""
    return [
        torch.arange(extent, device=beside.device).view(
            1, *[1] * d, extent, *[1] * len(shape[d + 1 :])
        )
        for d, extent in enumerate(shape)
    ]


def _checked_dim(dim: int, table: Shape) -> int:
    if not -max(len(table), 1) <= dim < max(len(table), 1):
        raise ValueError(f"dim {dim} is out of range for an input of shape {list(table)}")
    return dim % max(len(table), 1)


def _as_subscript(options: Options, indices: Any, table: Shape) -> tuple[list[Any], Shape]:
    """The same selection in the family "index", and the shape of the table that it indexes."""
    family, dim, index = options.family, options.dim, indices[0]
    if family == "index":
        return indices, table
    if family == "take":
        return indices, [math.prod(table)]
    if family == "masked_select":
        places = torch.arange(math.prod(table), device=index.device).view(table)
        return [_unplanned(options, [index[0]]).gather(places)[None]], [places.numel()]
    if family == "gather_nd":
        return [*_coordinates(index.shape[1:-1], index)[:dim], *index.unbind(-1)], table
    dim = _checked_dim(dim, table)
    if family == "index_select":
        return [*[None] * dim, index], table or [1]
    entries = _coordinates(index.shape[1:], index)
    return [*entries[:dim], index, *entries[dim + 1 :]], table


def _batch_subscript(
    size: int, selection: Selection, table: Shape, src: Shape | None, shares_table: bool
) -> _Batch:
    """Batches by advanced indexing, with the batch just before the first indexed dimension."""
    options = selection.options
    entries, table = _as_subscript(options, selection.indices, table)
    given = [entry for entry in entries if entry is not None]
    places = [n for n, entry in enumerate(entries) if entry is not None]
    first = places[0]
    # By NumPy's rule, the indices' dimensions come first unless they are adjacent.
    is_adjacent = places[-1] - first < len(places)
    common_rank = max(1 if each.dtype == torch.bool else each.ndim - 1 for each in given)
    indexed = sum(each.ndim - 1 if each.dtype == torch.bool else 1 for each in given)
    positions = None
    if all(len(each) == 1 for each in given) and not shares_table:
        entries = [None if entry is None else entry[0] for entry in entries]
        entries.insert(first, None)
        dense_dim = first if is_adjacent else common_rank + first
    else:
        entries = [
            None
            if entry is None
            else entry[(slice(None), *[None] * (common_rank + 1 - entry.ndim))]
            for entry in entries
        ]
        if not shares_table:
            members = torch.arange(size, device=given[0].device)
            entries.insert(first, members.view(size, *[1] * common_rank))
        dense_dim = first if is_adjacent else 0
        positions = math.prod(torch.broadcast_shapes(*[each.shape[1:] for each in given]))
    step = 1
    if options.family == "gather":  # whose winners count along `dim` alone
        shape = list[Any](selection.indices)[0].shape[1:]
        positions, *inner = shape[_checked_dim(options.dim, table) :]
        step = math.prod(inner)
    if src is not None:
        dense_rank = len(table) - indexed + common_rank
        src = [*[1] * dense_rank, *src][len(src) :]
    is_strict = options.bounds == "default" and options.family in ("gather", "index_select")
    bounds = "strict" if is_strict else options.bounds
    whole = _unplanned(options, entries, family="index", dim=0, bounds=bounds)
    return _Batch(whole, _Layout(first, table), _Layout(dense_dim, src), positions, step)


def _batch_unfused(
    size: int,
    selection: Selection,
    table: Shape,
    src: Shape | None = None,
    shares_table: bool = False,
) -> _Batch:
    """Batches a gather or its scatter. `table` and `src` are the shapes for one member."""
    options, index = selection.options, selection.indices[0]
    if options.family == "gather" and index is not None and index.ndim - 1 != len(table):
        shape = list(index.shape[1:])
        raise ValueError(f"index has shape {shape}, but must have the rank of input, {len(table)}")
    if options.family == "gather" and index is not None and src != () and not shares_table:
        dim = _checked_dim(options.dim, table) + 1
        return _Batch(_unplanned(options, [_Layout().join(index, size)], dim=dim))
    if src and index is not None and options.family in ("index_select", "take", "gather_nd"):
        # Check the shape here, because the family "index" would broadcast a wrong one.
        shapes = [torch.empty(shape, device="meta") for shape in (index.shape[1:], table)]
        wanted = list(selected_shape(options, shapes[:1], shapes[1]))
        if list(src) != wanted:
            raise ValueError(f"src has shape {list(src)}, but must be a scalar or have {wanted}")
    return _batch_subscript(size, selection, table, src, shares_table)


def _rows(size: int, options: Options, index: Tensor, table: Tensor) -> Tensor:
    """Maps each index to its row in the members' concatenated tables, or to -1 if skipped."""
    numbers = torch.arange(table.shape[:2].numel(), device=index.device).view(table.shape[:2])
    picking = Options("gather", 1, bounds=options.bounds, fill=-1)
    flat = _Layout(0, [index.shape[1:].numel()]).join(index, size)
    return _unplanned(picking, [flat]).gather(numbers.expand(size, -1)).flatten()


def _batch_fused(
    size: int, selection: Selection, input: Any, src: Tensor, has_own_weights: bool
) -> _Batch:
    options, indices = selection.options, list[Any](selection.indices)
    if all(len(each) == 1 for each in indices) and not has_own_weights:
        shape = selection.shape and [selection.shape[0], size, *selection.shape[1:]]
        whole = Selection([each[0] for each in indices], selection.plan, shape, options)
        return _Batch(whole, _Layout(1), _Layout(1))
    count = src.shape[1] if options.family == "segment_reduce" else indices[0].shape[1:].numel()
    if options.family == "gather_scatter":
        tables = _Layout().join(input, size), src
        indices = [_rows(size, options, *pair) for pair in zip(indices, tables)]
    else:
        offsets = torch.ops.strew.padded_offsets(indices.pop(), count, True)
        starts = offsets[:, 1:-2] + torch.arange(size, device=src.device)[:, None] * count
        indices = [_rows(size, options, index, src) for index in indices]
        indices.append(torch.nn.functional.pad(starts.flatten(), (0, 1), value=size * count))
    return _Batch(_unplanned(options, indices, bounds="skip"), _Layout(None), _Layout(None), count)


def _gather(size: int, selection: Selection, input: Tensor) -> Tensor:
    is_shared = len(input) != size  # if expanded, its gradient would be batch-sized
    batch = _batch_unfused(size, selection, input.shape[1:], shares_table=is_shared)
    table = input.reshape(batch.table.shape or []) if is_shared else batch.table.join(input, size)
    return batch.selection.gather(table).movedim(batch.dense.dim or 0, 0)


def _gather_backward(size: int, selection: Any, grad: Tensor) -> Tensor:
    batch = _batch_unfused(size, selection, selection.shape)
    shape = batch.table.join(torch.empty([1, *selection.shape], device="meta"), size).shape
    sums = batch.selection.gather_backward(batch.dense.join(grad, size), shape)
    return batch.table.split(sums, size, selection.shape)


def _batch_scatter(
    size: int, selection: Selection, operands: Sequence[Any], wanted: Sequence[bool]
) -> tuple[_Batch, list[Any]]:
    """Returns the call and its joined input, src and weights; `wanted` marks their gradients."""
    input, src, weights = operands
    family = selection.options.family
    members = size
    if family in FUSED_FAMILIES:
        has_own_weights = weights is not None and (len(weights) != 1 or wanted[2])
        if wanted[1] or family == "segment_reduce":
            src = _Layout().join(src, size)
        batch = _batch_fused(size, selection, input, src, has_own_weights)
        if batch.dense.dim is None:
            members = len(src)  # a shared table is not repeated
        if weights is not None:
            weights = weights[0] if batch.dense.dim else _Layout().join(weights, size).flatten()
    else:
        if family == "masked_select" and src.ndim > 1:
            mask: Any = selection.indices[0]
            count = int(mask[0].expand(input.shape[1:]).count_nonzero())
            src = src.flatten(1)[:, :count]
            if src.shape[1] < count:
                raise ValueError(f"src has {src.shape[1]} values, but the mask selects {count}")
        batch = _batch_unfused(size, selection, input.shape[1:], src.shape[1:])
    table = None if input is None else batch.table.join(input, size)
    return batch, [table, batch.dense.join(src, members), weights]


def _scatter(
    size: int, selection: Any, input: Any, src: Tensor, weights: Any, has_winners: bool
) -> Any:
    batch, operands = _batch_scatter(size, selection, [input, src, weights], [False] * 3)
    result, winners = call("scatter", *operands, has_winners, *batch.selection.arguments())
    shape = (
        input.shape[1:]
        if input is not None
        else [selection.indices[-1].shape[1] - 1, *src.shape[2:]]
    )
    if has_winners and batch.positions:
        step = max(batch.position_step, 1)
        winners = torch.where(winners < 0, winners, winners // step % batch.positions)
    winners = batch.table.split(winners, size, shape) if has_winners else winners.expand(size, 0)
    return batch.table.split(result, size, shape), winners


def _scatter_backward(size: int, selection: Selection, grad: Tensor, *rest: Any) -> Any:
    *operands, wanted = rest
    batch, joined = _batch_scatter(size, selection, operands, wanted)
    gradients = batch.selection.scatter_backward(batch.table.join(grad, size), joined, wanted)
    if wanted[1] and selection.options.family == "masked_select" and operands[1].ndim > 1:
        unused = operands[1].shape[1:].numel() - gradients[1].shape[1]
        gradients[1] = torch.nn.functional.pad(gradients[1], (0, unused))
    return tuple(
        grad.new_empty([size, 0]) if each is None else place.split(each, size, operand.shape[1:])
        for each, operand, place in zip(gradients, operands, (batch.table, batch.dense, _Layout()))
    )


def _total(size: int, src: Tensor, weights: Tensor | None, order: str) -> Tensor:
    if not src.is_floating_point():
        raise TypeError(f"src is {src.dtype}, but must have a real floating type")
    terms = _Layout().join(src, size).flatten()
    offsets = torch.arange(size + 1, device=src.device) * src.shape[1:].numel()
    summing = Options("segment_reduce", reduce="sum", order=order)
    if weights is None:
        return _unplanned(summing, [offsets]).scatter(None, terms)
    if weights.shape[1:] != src.shape[1:]:
        raise ValueError(f"weights must have the shape of src, {list(src.shape[1:])}")
    each = torch.arange(len(terms), device=src.device)
    bags = _unplanned(summing, [each, offsets], family="embedding_bag")
    return bags.scatter(None, terms, _Layout().join(weights, size).flatten())


def _one_by_one(function: Callable[..., Any], size: int, arguments: Any) -> Any:
    def member(number: int) -> Any:
        def part(tensor: Tensor) -> Tensor:
            if len(tensor) == 0:
                return tensor.new_zeros(tensor.shape[1:])
            return tensor[number if len(tensor) > 1 else 0]

        return function(*tree_map_only(Tensor, part, arguments))

    results = [member(number) for number in range(max(size, 1))]
    if isinstance(results[0], Tensor):
        return torch.stack(results)[:size]
    return tuple(torch.stack(each)[:size] for each in zip(*results))


def _fits_one_call(selection: Selection) -> bool:
    """False for batched masks, whose counts may differ, and for indices into no dimension."""
    family = selection.options.family
    given = [each for each in selection.indices if each is not None]
    masks = [each for each in given if each.dtype == torch.bool]
    if masks and any(len(each) != 1 for each in given):
        return False
    if not given or (family == "gather_nd" and given[0].shape[-1] == 0):
        return False
    # An outer `vmap` may batch a mask too.
    return all(
        each.ndim > 1 and torch.func.debug_unwrap(each).ndim == each.ndim for each in masks
    ) and not (family == "gather" and given[0].ndim == 1)


def _batch_first(argument: Any, dim: Any) -> Any:
    if isinstance(argument, Tensor):
        return argument[None] if dim is None else argument.movedim(dim, 0)
    if isinstance(argument, list) and dim is not None:
        return [_batch_first(*pair) for pair in zip(argument, dim)]
    return argument


_RULES: dict[str, Callable[..., Any]] = {
    "gather": _gather,
    "gather_backward": _gather_backward,
    "scatter": _scatter,
    "scatter_backward": _scatter_backward,
}


def run(name: str, size: int, dims: Sequence[Any], arguments: Sequence[Any]) -> Any:
    """Calls the operator for a batch. Its results have the batch first."""
    arguments = [_batch_first(*pair) for pair in zip(arguments, dims)]
    if name == "total":
        return _total(size, *arguments)
    fields = len(Options._fields)
    *operands, indices, plan, shape = arguments[:-fields]
    plan = None if plan is None else plan[0]
    selection = Selection(indices, plan, shape, Options(*arguments[-fields:]))
    if not _fits_one_call(selection):
        return _one_by_one(lambda *member: call(name, *member), size, arguments)
    if plan is not None and selection.options.bounds in ("clamp", "wrap", "skip"):
        # The batched call may drop the plan, so run one member to check the plan's extents.
        _one_by_one(lambda *member: call(name, *member), min(size, 1), arguments)
    return _RULES[name](size, selection, *operands)


@torch.library.register_vmap("strew::padded_offsets")
def _padded_offsets(info: Any, dims: Any, offsets: Tensor, *rest: Any) -> Any:
    return torch.ops.strew.padded_offsets(offsets.movedim(dims[0], 0), *rest), 0


@torch.library.register_vmap("strew::bucketize")
def _bucketize(info: Any, dims: Any, *arguments: Any) -> Any:
    input, boundaries, right = map(_batch_first, arguments, dims)
    if dims[1] is None:
        return torch.ops.strew.bucketize(input, boundaries[0], right), 0
    return _one_by_one(torch.ops.strew.bucketize, info.batch_size, (input, boundaries, right)), 0


@torch.library.register_vmap("strew::argsort")
def _argsort(info: Any, dims: Any, keys: Tensor) -> Any:
    keys = keys.movedim(dims[0], 0)
    if keys.ndim != 2:
        raise ValueError(f"argsort: keys has shape {list(keys.shape[1:])}, but must be a vector")
    count = max(keys.shape[1], 1)
    by_key = torch.ops.strew.argsort(keys.flatten())
    return (by_key[torch.ops.strew.argsort(by_key // count)] % count).view(keys.shape), 0
