"""Turns `_routing` on and off."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

import torch

from strew import _core
from strew._options import Options, Order
from strew.torch import _inductor, _order, _routing

_lock = threading.Lock()
_library: torch.library.Library | None = None
_requests: dict[object, tuple[Order, bool]] = {}
"""The settings from `enable` and from each open `with` block, in any thread. The latest wins."""


def _request(owner: object, request: tuple[Order, bool] | None) -> None:
    global _library
    with _lock:
        _requests.pop(owner, None)
        if request is not None:
            _requests[owner] = request
        _order.order, _order.fallback = next(reversed(_requests.values()), ("fixed", False))
        _inductor.keep_order(bool(_requests) and _order.order != "any")
        if _requests:
            _library = _library or _routing.override()
        elif _library is not None:
            _library._destroy()  # dropping it would wait for the last reference
            _library = None


def _checked(order: Order) -> Order:
    _core.check_options(Options("gather", order=order))
    return order


def enable(order: Order = "fixed", fallback: bool = False) -> None:
    """Routes PyTorch's indexing operators and their backward passes through strew, in all threads.

    Their sums then follow `order`, as do those of torch_scatter's functions. A sum of floats that
    strew cannot serve raises RuntimeError. With `fallback`, or the order "any", it goes to PyTorch.
    """
    _request(enable, (_checked(order), bool(fallback)))


def disable() -> None:
    """Gives PyTorch its own kernels back, and frees this thread's scratch memory."""
    for owner in list(_requests):
        _request(owner, None)
    _core.release_contexts()


@contextlib.contextmanager
def enabled(order: Order = "fixed", fallback: bool = False) -> Iterator[None]:
    """`enable` for the length of a `with` block. Backward passes must run inside it too."""
    block = object()
    _request(block, (_checked(order), bool(fallback)))
    try:
        yield
    finally:
        _request(block, None)
