"""The operators. The package's docstring lists their options."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from strew._calls import impl_for, reduce_bags, required, subscript, update
from strew._options import Array, Operand, Order, gather_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from strew._options import BagKeywords, GatherKeywords, PutKeywords, ScatterKeywords


def gather(
    input: Array, dim: int = 0, index: Operand = None, **options: Unpack[GatherKeywords]
) -> Array:
    """result[i][j] = input[index[i][j]][j], for `dim` 0, as `torch.gather`."""
    return impl_for(input).gather(gather_options("gather", dim, **options), required(index), input)


def index_select(
    input: Array, dim: int = 0, index: Operand = None, **options: Unpack[GatherKeywords]
) -> Array:
    """result[i][j] = input[index[i]][j], for `dim` 0, as `numpy.take`. `index` has any rank."""
    return impl_for(input).gather(
        gather_options("index_select", dim, **options), required(index), input
    )


def index(input: Array, indices: Sequence[Operand], **options: Unpack[GatherKeywords]) -> Array:
    """input[indices], by NumPy's rules. Each entry is an index, a bool mask or ":"."""
    return impl_for(input).gather(gather_options("index", **options), subscript(indices), input)


def take(input: Array, index: Operand, **options: Unpack[GatherKeywords]) -> Array:
    """The elements at `index` of the input, flattened in row-major order."""
    return impl_for(input).gather(gather_options("take", **options), [index], input)


def gather_nd(
    input: Array, index: Operand, batch_dims: int = 0, **options: Unpack[GatherKeywords]
) -> Array:
    """ONNX's GatherND: the last dimension of `index` holds coordinates."""
    return impl_for(input).gather(
        gather_options("gather_nd", batch_dims, **options), [index], input
    )


def masked_select(input: Array, mask: Operand, **options: Unpack[GatherKeywords]) -> Array:
    """A vector of the elements where `mask` is true. The two broadcast against each other."""
    return impl_for(input).gather(gather_options("masked_select", **options), [mask], input)


def nonzero(input: Array) -> Array:
    """A row of int64 coordinates for each element that is not zero, as `numpy.argwhere`."""
    return impl_for(input).nonzero(input)


def scatter(
    input: Array,
    dim: int = 0,
    index: Operand = None,
    src: Operand = None,
    **options: Unpack[ScatterKeywords],
) -> Array:
    """A copy of `input` with src[i][j] at [index[i][j]][j], for `dim` 0. Assigns by default."""
    return update("gather", dim, required(index), input, src, None, False, options)


def scatter_(
    input: Array,
    dim: int = 0,
    index: Operand = None,
    src: Operand = None,
    **options: Unpack[ScatterKeywords],
) -> Array:
    """`scatter` in place. Returns `input`."""
    return update("gather", dim, required(index), input, src, None, True, options)


def index_reduce(
    input: Array,
    dim: int = 0,
    index: Operand = None,
    src: Operand = None,
    **options: Unpack[ScatterKeywords],
) -> Array:
    """A copy of `input` with src[i] sent to row index[i], for `dim` 0. Sums by default."""
    return update("index_select", dim, required(index), input, src, None, False, options)


def index_reduce_(
    input: Array,
    dim: int = 0,
    index: Operand = None,
    src: Operand = None,
    **options: Unpack[ScatterKeywords],
) -> Array:
    """`index_reduce` in place. Returns `input`."""
    return update("index_select", dim, required(index), input, src, None, True, options)


def index_put(
    input: Array, indices: Sequence[Operand], src: Operand, **options: Unpack[PutKeywords]
) -> Array:
    """A copy of `input` with `src`, which broadcasts, sent to [indices].

    Assigns by default; `accumulate=True` sums.
    """
    return update("index", 0, subscript(indices), input, src, None, False, options)


def index_put_(
    input: Array, indices: Sequence[Operand], src: Operand, **options: Unpack[PutKeywords]
) -> Array:
    """`index_put` in place. Returns `input`."""
    return update("index", 0, subscript(indices), input, src, None, True, options)


def put(input: Array, index: Operand, src: Operand, **options: Unpack[ScatterKeywords]) -> Array:
    """A copy of `input` with src[i] sent to the row-major place index[i]. Assigns by default."""
    return update("take", 0, [index], input, src, None, False, options)


def put_(input: Array, index: Operand, src: Operand, **options: Unpack[ScatterKeywords]) -> Array:
    """`put` in place. Returns `input`."""
    return update("take", 0, [index], input, src, None, True, options)


def scatter_nd(
    input: Array, index: Operand, src: Operand, **options: Unpack[ScatterKeywords]
) -> Array:
    """ONNX's ScatterND, on a copy of `input`. Assigns by default."""
    return update("gather_nd", 0, [index], input, src, None, False, options)


def scatter_nd_(
    input: Array, index: Operand, src: Operand, **options: Unpack[ScatterKeywords]
) -> Array:
    """`scatter_nd` in place. Returns `input`."""
    return update("gather_nd", 0, [index], input, src, None, True, options)


def masked_scatter(
    input: Array, mask: Operand, src: Operand, **options: Unpack[ScatterKeywords]
) -> Array:
    """A copy of `input` that has the first elements of `src` where `mask` is true."""
    return update("masked_select", 0, [mask], input, src, None, False, options)


def masked_scatter_(
    input: Array, mask: Operand, src: Operand, **options: Unpack[ScatterKeywords]
) -> Array:
    """`masked_scatter` in place. Returns `input`."""
    return update("masked_select", 0, [mask], input, src, None, True, options)


def gather_scatter(
    input: Array,
    index: Operand,
    src: Operand,
    src_index: Operand,
    weights: Operand = None,
    **options: Unpack[ScatterKeywords],
) -> Array:
    """A copy of `input` with weights[i] * src[src_index[i]] sent to row index[i]. Sums by default.

    This is message passing along the edges of a graph, and it never stores the messages.
    """
    return update("gather_scatter", 0, [index, src_index], input, src, weights, False, options)


def gather_scatter_(
    input: Array,
    index: Operand,
    src: Operand,
    src_index: Operand,
    weights: Operand = None,
    **options: Unpack[ScatterKeywords],
) -> Array:
    """`gather_scatter` in place. Returns `input`."""
    return update("gather_scatter", 0, [index, src_index], input, src, weights, True, options)


def segment_reduce(src: Array, offsets: Operand, **options: Unpack[BagKeywords]) -> Array:
    """Row k reduces src[offsets[k] : offsets[k + 1]], or is 0 if that is empty. Sums by default."""
    return reduce_bags("segment_reduce", [offsets], src, None, options)


def embedding_bag(
    input: Array,
    index: Operand,
    offsets: Operand,
    weights: Operand = None,
    **options: Unpack[BagKeywords],
) -> Array:
    """`segment_reduce` of weights * input[index], without storing the gathered rows.

    `offsets` ends with the number of indices.
    """
    return reduce_bags("embedding_bag", [index, offsets], input, weights, options)


def bucketize(input: Array, boundaries: Operand, right: bool = False) -> Array:
    """How many `boundaries` are below each element or, with `right`, not above it."""
    return impl_for(input).bucketize(input, boundaries, bool(right))


def argsort(keys: Array) -> Array:
    """The positions that sort a vector of integers. Equal keys stay in their order."""
    return impl_for(keys).argsort(keys)


def unique(input: Array) -> tuple[Array, Array, Array]:
    """The distinct integers in rising order, each element's place among them, and their counts."""
    return impl_for(input).unique(input)


def total(src: Operand, *, order: Order = "fixed") -> Any:
    """The sum of all elements of a real floating array, as a scalar of its type."""
    return impl_for(src).total(src, None, order)


def dot(src: Operand, weights: Operand, *, order: Order = "fixed") -> Any:
    """The `total` of the products of two real floating arrays of one shape."""
    return impl_for(src).total(src, weights, order)
