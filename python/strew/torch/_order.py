"""What `enable` asked for: the order of sums, and whether PyTorch may stand in for strew."""

from __future__ import annotations

from strew._options import Options, Order

ORDERED = ("sum", "mean", "prod")
"""The reductions whose bits depend on the order, if they are of floats."""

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


def may_be_lost() -> bool:
    return fallback or order == "any"


def lost(call: str, cause: object) -> RuntimeError:
    return RuntimeError(
        f"strew cannot keep the {order} order of this {call}: {cause}. To leave such calls to "
        "PyTorch, pass fallback=True to strew.torch.enable() or enabled()"
    )
