"""Replaces the kernels of PyTorch's indexing operators with routes.

Routes sit below autograd, so PyTorch keeps its gradient conventions, and its backward passes arrive
as calls of these same operators. A call that its route refuses goes to PyTorch's kernel, which
raises its own error if the call is invalid. A valid one that sums floats would lose the requested
order, so it is undone and raises, unless falling back is allowed.
"""

from __future__ import annotations

import collections
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from strew import _core
from strew.torch import _bag_routes, _kernels, _order, _routes

Arguments = Sequence[Any]


class _Operator(NamedTuple):
    route: Callable[..., Any]
    sums_floats: Callable[[Arguments], bool] | None = None


def _is_inexact(arguments: Arguments) -> bool:
    return _routes.is_inexact(arguments[0].dtype)


def _if_argument(place: int, summing: Sequence[Any], default: Any = None) -> Callable[..., bool]:
    def sums_floats(arguments: Arguments) -> bool:
        given = arguments[place] if place < len(arguments) else default
        return given in summing and _is_inexact(arguments)

    return sums_floats


def _has_weights(arguments: Arguments) -> bool:
    return len(arguments) > 1 and arguments[1] is not None


def _forms(names: str, route: Callable[..., Any], sums_floats: Any) -> dict[str, _Operator]:
    """`names` lists the functional, in-place and `out=` overloads, in that order."""
    routes: list[Any] = [partial(route, False), partial(route, True), _routes.into_out(route)]
    return {name: _Operator(each, sums_floats) for name, each in zip(names.split(), routes)}


_of_bags = _if_argument(4, (_bag_routes.SUM, _bag_routes.MEAN), _bag_routes.SUM)
_of_reductions = _if_argument(4, _order.ORDERED)
_OPERATORS = {
    "index_select": _Operator(_routes.index_select),
    "gather": _Operator(_routes.gather),
    "index.Tensor": _Operator(_routes.index),
    **_forms("index_add index_add_ index_add.out", _routes.index_add, _is_inexact),
    **_forms("index_reduce index_reduce_ index_reduce.out", _routes.index_reduce, _of_reductions),
    **_forms("scatter_add scatter_add_ scatter_add.out", _routes.scatter_reduce, _is_inexact),
    **_forms(
        "scatter_reduce.two scatter_reduce_.two scatter_reduce.two_out",
        _routes.scatter_reduce,
        _of_reductions,
    ),
    **_forms("scatter.reduce scatter_.reduce scatter.reduce_out", _routes.scatter, _is_inexact),
    **_forms(
        "scatter.value_reduce scatter_.value_reduce scatter.value_reduce_out",
        _routes.scatter,
        _is_inexact,
    ),
    "put_": _Operator(_routes.put, _if_argument(3, [True])),
    "_index_put_impl_": _Operator(_routes.index_put, _if_argument(3, [True])),
    "bincount": _Operator(_routes.bincount, _has_weights),
    "segment_reduce": _Operator(_bag_routes.segment_reduce, _if_argument(1, _order.ORDERED)),
    "embedding_dense_backward": _Operator(_bag_routes.embedding_backward, _is_inexact),
    "_embedding_bag": _Operator(partial(_bag_routes.embedding_bag, True), _of_bags),
    "_embedding_bag_forward_only": _Operator(partial(_bag_routes.embedding_bag, False), _of_bags),
    "_embedding_bag_dense_backward": _Operator(_bag_routes.embedding_bag_backward, _is_inexact),
    "_embedding_bag_per_sample_weights_backward": _Operator(
        _bag_routes.per_sample_weights_backward, _is_inexact
    ),
}

# Keeps kernels alive after routing ends: another thread may be in one, waiting for the GIL.
_recent_kernels: collections.deque[Any] = collections.deque(maxlen=10_000)


def _try_and_undo(call: Callable[[], Any], written: Tensor | None) -> None:
    if written is None:
        call()
        return
    elements = _kernels.without_broadcast(written)
    before = elements.clone()
    try:
        call()
    finally:
        elements.copy_(before)


def _kernel(name: str, operator: _Operator, replaced: Any) -> Callable[..., Any]:
    route, sums_floats = operator
    is_in_place = name.partition(".")[0].endswith("_")

    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        result = cause = None
        try:
            result = route(*arguments, **keywords)
        except (IndexError, TypeError, ValueError) as error:
            cause = str(error)
        if result is not None:
            return result
        if cause is None or not sums_floats or _order.may_fall_back() or not sums_floats(arguments):
            return replaced.call_boxed(keys, *arguments, **keywords)
        written = arguments[0] if is_in_place else keywords.get("out")
        _try_and_undo(lambda: replaced.call_boxed(keys, *arguments, **keywords), written)
        raise _order.order_error(name, cause)

    return torch.compiler.disable(kernel)


def _guard(name: str, sums_floats: Any, device: str, replaced: Any) -> Callable[..., Any]:
    """The kernel for a device that strew was not built for."""

    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        if not _order.may_fall_back() and sums_floats(arguments):
            raise _order.order_error(
                name, f"it was built for {_core.backend}, and cannot use {device}"
            )
        return replaced.call_boxed(keys, *arguments, **keywords)

    return torch.compiler.disable(kernel)


def override() -> torch.library.Library:
    """Replaces PyTorch's kernels, for as long as the library that it returns lives."""
    library = torch.library.Library("aten", "IMPL")
    accelerator = torch.accelerator.current_accelerator() or torch.device("cpu")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for device in {"cpu", accelerator.type}:
            key = torch._C._dispatch_key_for_device(device)
            for name, operator in _OPERATORS.items():
                is_served = device in _kernels.DEVICES
                has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key
                if not (is_served or operator.sums_floats) or not has_kernel(f"aten::{name}", key):
                    continue
                replaced = torch.library.get_kernel(f"aten::{name}", key)
                if is_served:
                    kernel = _kernel(name, operator, replaced)
                else:
                    kernel = _guard(name, operator.sums_floats, device, replaced)
                library.impl(name, kernel, key, with_keyset=True)
                _recent_kernels.append(torch.library.get_kernel(f"aten::{name}", key))
    return library
