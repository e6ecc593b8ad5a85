"""Gather, scatter and their gradients, with the same bits on any number of threads.

The operators take NumPy arrays or PyTorch tensors of any strides, and return the kind of their
first operand. On tensors they are differentiable. `strew.torch` routes PyTorch's own indexing
through them.

Options are keywords:

- `reduce`, for scatters: "assign", "sum", "mean", "prod", "amin" or "amax".
- `include_self`, for scatters: whether an element's old value joins the reduction. True by default.
- `bounds`: "strict" (an index outside 0 to n - 1 is an error), "error" (the same, but a negative
  one counts from the end), "clamp", "wrap" or "skip". `index`, `take`, `gather_nd` and their
  scatters have "error" by default, as in NumPy, and the others "strict", as in PyTorch.
- `fill`, for gathers: the result for an index that `bounds` skips. 0 by default.
- `order`: "fixed" (the default), "exact" (the true sum, rounded once) or "any" (not repeatable).
- `winners`, for "amin" and "amax": an int64 array of the result's shape, which gets the position of
  each contribution that won, or -1.
- `strategy`: forces a kernel by name.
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
