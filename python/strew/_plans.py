"""Plans: indices that are checked and grouped once, for many calls with the same bits."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

from strew._calls import impl_for, reduce_bags, required, subscript, update
from strew._options import Array, Bounds, Operand, Options, Use, gather_options, with_plain_fields
from strew._planned import Planned

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from strew._options import BagKeywords, GatherKeywords, ScatterKeywords


class _GatherScatterPlan:
    """A plan for a gather and its matching scatter."""

    _planned: Planned

    @property
    def _family(self) -> str:
        return self._planned.options.family

    def gather(self, input: Array, **options: Unpack[GatherKeywords]) -> Array:
        """Runs the gather."""
        return impl_for(input).gather(gather_options(self._family, **options), self._planned, input)

    def reduce(self, input: Array, src: Operand, **options: Unpack[ScatterKeywords]) -> Array:
        """Runs the scatter on a copy of `input`."""
        return update(self._family, 0, self._planned, input, src, None, False, options)

    def reduce_(self, input: Array, src: Operand, **options: Unpack[ScatterKeywords]) -> Array:
        """`reduce` in place. Returns `input`."""
        return update(self._family, 0, self._planned, input, src, None, True, options)


class Plan(_GatherScatterPlan):
    """For `index_select` and `index_reduce`, on any input with `extent` rows along `dim`.

    With `use` "gather" or "reduce" it supports only that method, and no gradients. A plan for
    "gather" costs less to make.
    """

    def __init__(
        self,
        index: Operand,
        extent: int,
        *,
        dim: int = 0,
        bounds: Bounds = "strict",
        use: Use = "all",
    ) -> None:
        options = with_plain_fields(Options("index_select", dim, bounds=bounds))
        extents = (operator.index(extent),)
        self._planned = impl_for(index).plan(options, [index], use, None, extents)


class IndexPlan(_GatherScatterPlan):
    """For the other gathers and their scatters, on any input of the shape that it was made for.

    Make it with one of the `for_*` functions. `use` is as in `Plan`.
    """

    def __init__(self, options: Options, indices: list[Operand], input: Operand, use: Use) -> None:
        self._planned = impl_for(input).plan(with_plain_fields(options), indices, use, input, ())

    @property
    def result_shape(self) -> tuple[int, ...]:
        """The shape that `gather` gives."""
        return self._planned.extents

    @staticmethod
    def for_gather(
        input: Operand,
        dim: int = 0,
        index: Operand = None,
        *,
        bounds: Bounds = "strict",
        use: Use = "all",
    ) -> IndexPlan:
        """For `gather` and `scatter`."""
        return IndexPlan(Options("gather", dim, bounds=bounds), required(index), input, use)

    @staticmethod
    def for_index(
        input: Operand, indices: Sequence[Operand], *, bounds: Bounds = "error", use: Use = "all"
    ) -> IndexPlan:
        """For `index` and `index_put`."""
        return IndexPlan(Options("index", bounds=bounds), subscript(indices), input, use)

    @staticmethod
    def for_take(
        input: Operand, index: Operand, *, bounds: Bounds = "error", use: Use = "all"
    ) -> IndexPlan:
        """For `take` and `put`."""
        return IndexPlan(Options("take", bounds=bounds), [index], input, use)

    @staticmethod
    def for_gather_nd(
        input: Operand,
        index: Operand,
        batch_dims: int = 0,
        *,
        bounds: Bounds = "error",
        use: Use = "all",
    ) -> IndexPlan:
        """For `gather_nd` and `scatter_nd`."""
        return IndexPlan(Options("gather_nd", batch_dims, bounds=bounds), [index], input, use)

    @staticmethod
    def for_masked_select(input: Operand, mask: Operand, *, use: Use = "all") -> IndexPlan:
        """For `masked_select` and `masked_scatter`."""
        return IndexPlan(Options("masked_select"), [mask], input, use)


class BagPlan:
    """For `embedding_bag` from `extent` rows or, if `index` is None, their `segment_reduce`."""

    def __init__(
        self, index: Operand, extent: int, offsets: Operand, *, bounds: Bounds = "strict"
    ) -> None:
        self._family = "segment_reduce" if index is None else "embedding_bag"
        indices = [offsets] if index is None else [index, offsets]
        options = Options(self._family, bounds=bounds)
        extents = (operator.index(extent),)
        self._planned = impl_for(offsets).plan(options, indices, "all", None, extents)

    def reduce(
        self, table: Array, weights: Operand = None, **options: Unpack[BagKeywords]
    ) -> Array:
        """Reduces each bag or segment of `table`."""
        return reduce_bags(self._family, self._planned, table, weights, options)


class EdgePlan:
    """For `gather_scatter` from `src_extent` rows into `extent` rows."""

    def __init__(
        self,
        index: Operand,
        extent: int,
        src_index: Operand,
        src_extent: int,
        *,
        bounds: Bounds = "strict",
    ) -> None:
        options = Options("gather_scatter", bounds=bounds)
        extents = (operator.index(extent), operator.index(src_extent))
        self._planned = impl_for(index).plan(options, [index, src_index], "all", None, extents)

    def reduce(
        self,
        input: Array,
        src: Operand,
        weights: Operand = None,
        **options: Unpack[ScatterKeywords],
    ) -> Array:
        """Runs `gather_scatter` on a copy of `input`."""
        return update("gather_scatter", 0, self._planned, input, src, weights, False, options)

    def reduce_(
        self,
        input: Array,
        src: Operand,
        weights: Operand = None,
        **options: Unpack[ScatterKeywords],
    ) -> Array:
        """`reduce` in place. Returns `input`."""
        return update("gather_scatter", 0, self._planned, input, src, weights, True, options)
