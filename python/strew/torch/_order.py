"""The settings of `enable`: the order of sums, and whether a call may fall back to PyTorch."""

from __future__ import annotations

from strew._options import Options, Order

ORDERED = ("sum", "mean", "prod")
"""The reductions whose floating-point result depends on the order."""

order: Order = "fixed"
fallback = False


def order_of(reduce: str) -> Order:
    return "fixed" if reduce == "prod" and order == "exact" else order  # no product is exact


def options(
    family: str,
    dim: int,
    reduce: str = "assign",
    include_self: bool = True,
    bounds: str = "default",
) -> Options:
    return Options(family, dim, reduce, include_self, bounds, 0, order_of(reduce), "auto")


def may_fall_back() -> bool:
    return fallback or order == "any"


def order_error(call: str, cause: object) -> RuntimeError:
    return RuntimeError(
        f"strew cannot keep the {order} order of this {call}: {cause}. To leave such calls to "
        "PyTorch, pass fallback=True to strew.torch.enable() or enabled()"
    )
