"""strew inside PyTorch.

`enable()` routes PyTorch's own indexing through strew. The other functions are torch_scatter's,
with its signatures and conventions.

A *slot* is a position of the result along `dim`. `index` broadcasts to `src`, and a slot that
nothing goes to is 0, or 1 for a product. The result has `dim_size` slots or, by default, as many as
the largest index needs. If `out` is given, its values join the reduction, and it is updated and
returned.

Segments lie along the last dimension of their index. In the form `coo`, a sorted `index` gives the
segment of each value. In the form `csr`, a segment lies between two neighbours in `indptr`, what is
outside all of them is left out, and `out` is overwritten. A segment's mean of integers rounds
towards 0.
"""

from strew.torch._segments import (
    gather_coo,
    gather_csr,
    segment_add_coo,
    segment_add_csr,
    segment_coo,
    segment_csr,
    segment_max_coo,
    segment_max_csr,
    segment_mean_coo,
    segment_mean_csr,
    segment_min_coo,
    segment_min_csr,
    segment_sum_coo,
    segment_sum_csr,
)
from strew.torch._switch import disable, enable, enabled
from strew.torch._torch_scatter import (
    scatter,
    scatter_add,
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_softmax,
    scatter_std,
    scatter_sum,
)

__all__ = [
    "disable",
    "enable",
    "enabled",
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]
