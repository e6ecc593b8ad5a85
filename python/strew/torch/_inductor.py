"""Makes `torch.compile` emit calls to PyTorch's scatter kernels, which `_routing` has replaced.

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
    # Tag the key of the disk cache, so code compiled without routing is not reused.
    settings = torch.compiler.config
    own_tag = settings.cache_key_tag.removesuffix(_CACHE_TAG)
    settings.cache_key_tag = own_tag + _CACHE_TAG if _keeps_order else own_tag
    if _keeps_order:
        _wrap_lowerings()


def _clear_other_callbacks() -> None:
    _clear_callbacks()
    torch._dynamo.on_compile_start(_before_compiling)


# `torch.compiler.reset()` clears all callbacks, but ours must survive.
_callbacks.clear = _clear_other_callbacks  # type: ignore[method-assign, unused-ignore]


def _set_marked_mode(mode: bool, *, warn_only: bool = False) -> None:
    """Keeps `warn_only` set while routing is on and deterministic mode is off.

    The flag then has no effect, but Dynamo guards on it, so toggling routing recompiles functions.
    """
    _set_mode(mode, warn_only=warn_only or not mode)


def keep_order(is_kept: bool) -> None:
    global _keeps_order
    torch._C._set_deterministic_algorithms = _set_marked_mode if is_kept else _set_mode
    if is_kept != _keeps_order and not torch.are_deterministic_algorithms_enabled():
        _set_mode(False, warn_only=is_kept)
    _keeps_order = is_kept
