"""A plan's state, which a call takes in place of its index operands."""

from __future__ import annotations

import secrets
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from strew import _core
from strew._options import FUSED_FAMILIES, Operand, Options

_selectors: dict[int, _core.Selector] = {}
_plans: weakref.WeakSet[Planned] = weakref.WeakSet()
_observers: list[Callable[[Planned], None]] = []


def for_every_plan(observer: Callable[[Planned], None]) -> None:
    """Calls `observer` for every existing plan, and for each one made later."""
    _observers.append(observer)
    for planned in list(_plans):
        observer(planned)


def find_selector(number: int) -> _core.Selector | None:
    """None if the plan is gone, or was made by another process."""
    return _selectors.get(number)


class Planned:
    """A plan, and a private copy of the indices that it was made from.

    PyTorch operators take only tensors and numbers, which may be copied or saved. So they get the
    indices, which alone determine the result, and a token for looking up the plan, which only adds
    speed. A tensor that shares the token's memory keeps the plan alive for a backward pass.
    """

    def __init__(
        self, selector: _core.Selector, options: Options, indices: Sequence[Operand]
    ) -> None:
        self.selector = selector
        self.options = options
        self.indices = list(indices)
        # A result has the table's shape with `extents` replacing `dim`; if that is None, `extents`.
        serves_any_rows = options.family == "index_select" or options.family in FUSED_FAMILIES
        self.dim = options.dim if serves_any_rows else None
        self.extents = selector.planned_shape()
        number = secrets.randbits(63)  # random, so another process's token matches no plan
        self.token = np.array([number])
        _selectors[number] = selector
        weakref.finalize(self.token, _selectors.pop, number)
        self.tensors: list[Operand] = []
        """The token and the indices as tensors; filled once `strew.torch` has been imported."""
        _plans.add(self)
        for observer in _observers:
            observer(self)

    def result_shape(self, table: Sequence[int]) -> tuple[int, ...]:
        if self.dim is None:
            return self.extents
        dim = self.dim % max(len(table), 1)
        return (*table[:dim], *self.extents, *table[dim + 1 :])

    def completed(self, options: Options) -> Options:
        """A call's options, with the plan's `dim` and, by default, its `bounds`."""
        bounds = self.options.bounds if options.bounds == "default" else options.bounds
        return options._replace(dim=self.options.dim, bounds=bounds)

    def __deepcopy__(self, memo: object) -> Planned:
        return self  # it never changes

    def __reduce__(self) -> str:
        raise TypeError("a plan cannot be pickled; store its indices, and make it again")
