"""Makes the code of `torch.compile` call PyTorch's scatters, and so their routes.

Its compiler, Inductor, would generate atomic additions, unless PyTorch is in deterministic mode.
That mode changes much else, so it is set only while a scatter is compiled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

_CACHE_TAG = "+strew"
_SCATTERS = ("index_put", "scatter")
_keeps_order = False
_set_mode = torch._C._set_deterministic_algorithms
_callbacks = torch._dynamo.callback_handler
_clear_callbacks = _callbacks.clear


def _in_order(lowering: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(lowering)
    def lower(*arguments: Any, **keywords: Any) -> Any:
        if not _keeps_order or torch.are_deterministic_algorithms_enabled():
            return lowering(*arguments, **keywords)
        warns = torch.is_deterministic_algorithms_warn_only_enabled()
        _set_mode(True, warn_only=True)
        try:
            return lowering(*arguments, **keywords)
        finally:
            _set_mode(False, warn_only=warns)

    return lower


@functools.cache
def _wrap_lowerings() -> None:
    from torch._inductor.lowering import lowerings  # slow to import

    for operator, lowering in lowerings.items():
        if any(word in getattr(operator, "__name__", "") for word in _SCATTERS):
            lowerings[operator] = _in_order(lowering)


@torch._dynamo.on_compile_start
def _before_compiling(arguments: object) -> None:
    # The cache on disk must not give code that was compiled without routing.
    settings = torch.compiler.config
    own_tag = settings.cache_key_tag.removesuffix(_CACHE_TAG)
    settings.cache_key_tag = own_tag + _CACHE_TAG if _keeps_order else own_tag
    if _keeps_order:
        _wrap_lowerings()


def _clear_other_callbacks() -> None:
    _clear_callbacks()
    torch._dynamo.on_compile_start(_before_compiling)


# `torch.compiler.reset()` calls it.
_callbacks.clear = _clear_other_callbacks  # type: ignore[method-assign, unused-ignore]


def _set_marked_mode(mode: bool, *, warn_only: bool = False) -> None:
    """Outside deterministic mode, `warn_only` does nothing but make functions compile again.

    So it marks the code that was compiled under routing, and stays on until routing ends.
    """
    _set_mode(mode, warn_only=warn_only or not mode)


def keep_order(is_kept: bool) -> None:
    global _keeps_order
    torch._C._set_deterministic_algorithms = _set_marked_mode if is_kept else _set_mode
    if is_kept != _keeps_order and not torch.are_deterministic_algorithms_enabled():
        _set_mode(False, warn_only=is_kept)
    _keeps_order = is_kept
