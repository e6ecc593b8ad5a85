"""`Selection` binds indices and options, so `_library`'s operators need only the values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from strew._options import Options

TRANSFORMABLE: dict[str, Any] = {}
"""`_transforms` fills it with an `autograd.Function` for each differentiable operator."""


def may_get_gradient(*operands: Tensor | None) -> bool:
    """Whether autograd, `torch.func`, forward mode or a later user of an export may need one."""
    needs_grad = any(each is not None and each.requires_grad for each in operands)
    return (
        (needs_grad and torch.is_grad_enabled())
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or torch.compiler.is_exporting()
    )


def call(name: str, *arguments: Any) -> Any:
    # Under `torch.func` the dispatcher finds the Function, but for plain dual tensors it does not.
    if forward_ad._current_level >= 0 and not torch._C._are_functorch_transforms_active():
        return TRANSFORMABLE[name].apply(*arguments)
    return getattr(torch.ops.strew, name).default(*arguments)


class Selection(NamedTuple):
    indices: Sequence[Tensor | None]
    plan: Tensor | None
    shape: Sequence[int] | None
    """The result's shape if a plan knows it. Otherwise the operators compute it."""
    options: Options

    def arguments(self) -> tuple[Any, ...]:
        return (list(self.indices), self.plan, self.shape, *self.options)

    def with_options(self, **changes: Any) -> Selection:
        return self._replace(options=self.options._replace(**changes))

    def gather(self, input: Tensor) -> Tensor:
        return call("gather", input, *self.arguments())

    def gather_backward(self, grad: Tensor, shape: Sequence[int]) -> Tensor:
        arguments = self._replace(shape=shape).arguments()
        return call("gather_backward", grad, *arguments)

    def scatter(self, input: Tensor | None, src: Tensor, weights: Tensor | None = None) -> Tensor:
        return call("scatter", input, src, weights, False, *self.arguments())[0]

    def scatter_with_winners(
        self, input: Tensor | None, src: Tensor, weights: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        return call("scatter", input, src, weights, True, *self.arguments())

    def scatter_backward(
        self, grad: Tensor, operands: Sequence[Tensor | None], wanted: Sequence[bool]
    ) -> list[Any]:
        """The gradients of `operands`, which are input, src and weights; None if not wanted."""
        arguments = grad, *operands, list(wanted), *self.arguments()
        gradients = call("scatter_backward", *arguments)
        return [gradient if wants else None for gradient, wants in zip(gradients, wanted)]
