"""Calls the extension module on real tensors, below autograd. They are passed by DLPack."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from strew import _core
from strew._options import LINEAR, Options

Indices = Sequence[Tensor | None] | _core.Selector

_IS_FOR_GPU = _core.backend == ("hip" if torch.version.hip else "cuda")
DEVICES = ("cpu", "cuda") if _IS_FOR_GPU else ("cpu",)
TYPES = {
    torch.bool,
    *(torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}
_HUGE_BYTES = 4 << 20  # enough to contain a whole 2 MiB page at any alignment


def _is_aligned(tensor: Tensor) -> bool:
    return tensor.data_ptr() % tensor.itemsize == 0


def capsule(tensor: Tensor | None) -> Any:
    """Its DLPack capsule. An unaligned tensor, as `torch.frombuffer` may give, is copied."""
    if tensor is None:
        return None
    return to_dlpack(tensor if _is_aligned(tensor) else tensor.clone())


def without_broadcast(tensor: Tensor) -> Tensor:
    """A view with an extent of 1 wherever the stride is 0."""
    return tensor[(*(slice(None if step else 1) for step in tensor.stride()), ...)]


def _parts(tensors: Sequence[Tensor | None], is_complex: bool) -> list[Sequence[Any]]:
    """The gradient kernels are real, so complex tensors run as real and imaginary parts."""
    if not is_complex:
        return [tensors]
    return [[t if t is None else part(t) for t in tensors] for part in (torch.real, torch.imag)]


def index_capsules(indices: Indices) -> Any:
    return indices if isinstance(indices, _core.Selector) else [capsule(entry) for entry in indices]


def run(beside: Tensor, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the extension module on that tensor's device: for a GPU, on the current stream."""
    if beside.is_cpu:
        return function(*arguments)
    with torch.cuda.device(beside.device):
        _core.use_stream(beside.device.index, torch.cuda.current_stream().cuda_stream)
        try:
            return function(*arguments)
        finally:
            _core.use_host()


def with_huge_pages(empty: Tensor) -> Tensor:
    """Asks for huge pages for a new, dense tensor, before its first touch."""
    if empty.nbytes >= _HUGE_BYTES and empty.is_cpu:
        _core.prefer_huge_pages(to_dlpack(empty))
    return empty


def result_shape(options: Options, indices: Indices, table: Tensor) -> tuple[int, ...]:
    return run(table, _core.result_shape, options, index_capsules(indices), capsule(table))


def gather(
    options: Options, indices: Indices, input: Tensor, shape: Sequence[int] | None = None
) -> Tensor:
    shape = result_shape(options, indices, input) if shape is None else shape
    result = with_huge_pages(input.new_empty(shape))
    run(input, _core.gather, options, index_capsules(indices), capsule(result), capsule(input))
    return result


def gather_backward(
    options: Options, indices: Indices, grad: Tensor, shape: Sequence[int]
) -> Tensor:
    result = with_huge_pages(grad.new_empty(shape))
    for to, part in _parts([result, grad], grad.is_complex()):
        run(
            grad,
            _core.gather_backward,
            options,
            index_capsules(indices),
            capsule(to),
            capsule(part),
        )
    return result


def scatter_(
    options: Options,
    indices: Indices,
    input: Tensor,
    src: Tensor,
    weights: Tensor | None = None,
    winners: Tensor | None = None,
) -> Tensor:
    written = input if _is_aligned(input) else input.clone()
    operands = to_dlpack(written), capsule(src), capsule(weights), capsule(winners)
    run(input, _core.scatter, options, index_capsules(indices), *operands)
    return input if written is input else input.copy_(written)


def scatter_backward(
    options: Options,
    indices: Indices,
    gradients: Sequence[Tensor | None],
    operands: Sequence[Tensor | None],
    grad: Tensor,
) -> None:
    """`gradients` and `operands` each hold `input`, `src` and `weights`, in that order."""
    is_split = grad.is_complex() and options.reduce in LINEAR and operands[2] is None
    for part in _parts([*gradients, *operands, grad], is_split):
        capsules = [capsule(each) for each in part]
        run(
            grad,
            _core.scatter_backward,
            options,
            index_capsules(indices),
            capsules[:3],
            *capsules[3:],
        )
