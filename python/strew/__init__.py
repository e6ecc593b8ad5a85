"""Gather, scatter and their gradients, with the same bits on any number of threads.

The operators take NumPy arrays or PyTorch tensors of any strides, and return the kind of their
first operand. On tensors, those with floating-point results are differentiable. `strew.torch`
routes PyTorch's own indexing through them.

Options are keywords:

- `reduce`, for scatters, bags and segments: "assign", "sum", "mean", "prod", "amin" or "amax".
- `include_self`, for scatters: whether an element's old value joins the reduction. True by default.
- `bounds`: "strict" (an index outside 0 to n - 1 is an error), "error" (the same, but a negative
  one counts from the end), "clamp", "wrap" or "skip". `index`, `take`, `gather_nd` and their
  scatters have "error" by default, as in NumPy, and the others "strict", as in PyTorch.
- `fill`, for gathers: the result for an index that `bounds` skips. 0 by default.
- `order`: "fixed" (the default), "exact" (the true sum, rounded once) or "any" (not repeatable).
- `winners`, for "amin" and "amax": an int64 array of the result's shape, which gets the position of
  each contribution that won, or -1.
- `strategy`: forces an algorithm by name. The default is "auto".

A plan keeps its own copy of the indices and never changes, so threads may share it. It serves
arrays and tensors alike. Its methods take the options of their operators, but `bounds` is fixed
when it is made.

For the forward mode of a program from `torch.export`, use `torch.func.jvp`. Such a program refuses
dual tensors.

If another thread changes an index during a call, the result is undefined. Most calls still stay
inside their operands' memory, because they read each index once or copy it first. These may crash
the process:

- calls on a GPU's tensors;
- a scatter, or the gradient of a gather, if its index exceeds 8 KiB and it moves less than 32 bytes
  for each byte of the index. A copy would slow such a call too much.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from strew import _core
from strew._operators import (
    argsort,
    bucketize,
    dot,
    embedding_bag,
    gather,
    gather_nd,
    gather_scatter,
    gather_scatter_,
    index,
    index_put,
    index_put_,
    index_reduce,
    index_reduce_,
    index_select,
    masked_scatter,
    masked_scatter_,
    masked_select,
    nonzero,
    put,
    put_,
    scatter,
    scatter_,
    scatter_nd,
    scatter_nd_,
    segment_reduce,
    take,
    total,
    unique,
)
from strew._plans import BagPlan, EdgePlan, IndexPlan, Plan

__all__ = [
    "BagPlan",
    "EdgePlan",
    "IndexPlan",
    "Plan",
    "backend",
    "argsort",
    "bucketize",
    "dot",
    "embedding_bag",
    "gather",
    "gather_nd",
    "gather_scatter",
    "gather_scatter_",
    "index",
    "index_put",
    "index_put_",
    "index_reduce",
    "index_reduce_",
    "index_select",
    "masked_scatter",
    "masked_scatter_",
    "masked_select",
    "nonzero",
    "put",
    "put_",
    "release_workspace",
    "scatter",
    "scatter_",
    "scatter_nd",
    "scatter_nd_",
    "segment_reduce",
    "take",
    "total",
    "unique",
]

__version__: str = _core.version
backend: str = _core.backend
"""What the package was built for: "openmp", "serial", "cuda" or "hip"."""


def release_workspace() -> None:
    """Frees the scratch memory that this thread's calls keep for later ones."""
    _core.release_contexts()


if TYPE_CHECKING:
    from strew import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        # PyTorch is optional and slow to import, so `strew.torch` waits for its first use.
        if name == "torch":
            return import_module("strew.torch")
        raise AttributeError(f"module 'strew' has no attribute {name!r}")
