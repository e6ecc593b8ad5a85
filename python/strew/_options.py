"""The operators' keyword arguments, and the `Options` tuple that the extension module takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, TypeVar

from strew._arrays import refuse_own_arithmetic

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor

Array = TypeVar("Array", "NDArray[Any]", "Tensor")
Operand = Any
"""An array, a tensor, a number or nested lists of numbers."""

Bounds = Literal["error", "strict", "clamp", "wrap", "skip"]
Order = Literal["fixed", "exact", "any"]
Reduce = Literal["assign", "sum", "mean", "prod", "amin", "amax"]
Use = Literal["all", "gather", "reduce"]


class Keywords(TypedDict, total=False):
    bounds: Bounds
    order: Order
    strategy: str


class GatherKeywords(Keywords, total=False):
    fill: complex


class BagKeywords(Keywords, total=False):
    reduce: Reduce
    winners: Operand


class ScatterKeywords(BagKeywords, total=False):
    include_self: bool


class PutKeywords(ScatterKeywords, total=False):
    accumulate: bool


class Options(NamedTuple):
    family: str
    """How the indices pick elements. A scatter has the family of its matching gather."""
    dim: int = 0
    """For the family gather_nd, this holds `batch_dims`."""
    reduce: str = "assign"
    include_self: bool = True
    bounds: str = "default"
    """With "default", the operator's or the plan's own mode applies."""
    fill: complex = 0
    order: str = "fixed"
    strategy: str = "auto"


def with_plain_fields(options: Options) -> Options:
    """Converts NumPy scalars and 0-d arrays or tensors to Python numbers."""
    refuse_own_arithmetic(options)
    fields: tuple[Any, ...] = options
    return Options(*[each.item() if getattr(each, "ndim", 1) == 0 else each for each in fields])


def _refuse(unknown: dict[str, Any]) -> TypeError:
    return TypeError(f"this operator has no option {next(iter(unknown))!r}")


def gather_options(
    family: str,
    dim: int = 0,
    /,
    bounds: str = "default",
    fill: complex = 0,
    order: str = "fixed",
    strategy: str = "auto",
    **unknown: Any,
) -> Options:
    if unknown:
        raise _refuse(unknown)
    options = Options(family, dim, "assign", True, bounds, fill, order, strategy)
    is_plain = type(dim) is int and type(fill) in (int, float)
    return options if is_plain else with_plain_fields(options)


LINEAR = ("assign", "sum", "mean")
FUSED_FAMILIES = ("segment_reduce", "embedding_bag", "gather_scatter")
SUMMING_FAMILIES = ("index_select", *FUSED_FAMILIES)


def scatter_options(
    family: str,
    dim: int = 0,
    /,
    reduce: str | None = None,
    include_self: bool = True,
    bounds: str = "default",
    order: str = "fixed",
    strategy: str = "auto",
    **unknown: Any,
) -> Options:
    if family == "index" and unknown.pop("accumulate", False):
        if reduce not in (None, "sum"):
            raise ValueError(f"index_put: accumulate means 'sum', but reduce is {reduce!r}")
        reduce = "sum"
    if unknown:
        raise _refuse(unknown)
    if reduce is None:
        reduce = "sum" if family in SUMMING_FAMILIES else "assign"
    options = Options(family, dim, reduce, include_self, bounds, 0, order, strategy)
    is_plain = type(dim) is int and type(include_self) is bool
    return options if is_plain else with_plain_fields(options)
