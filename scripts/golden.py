"""The data and the expected results of the decks in tests/golden, from the rules in plain NumPy."""

from __future__ import annotations

from collections import defaultdict
from functools import reduce as left_fold
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Datasets = dict[str, Array]
RUN = 256
OWN = -1  # stands for a destination's old value among the positions in `src`


def fold(items: list[Any], combine: Any) -> Any:
    runs = [left_fold(combine, items[i : i + RUN]) for i in range(0, len(items), RUN)]
    return runs[0] if len(runs) == 1 else fold(runs, combine)


def reduced(items: list[Any], how: str) -> Any:
    if how == "assign":
        return items[-1]
    combine = {"prod": np.multiply, "amin": np.minimum, "amax": np.maximum}.get(how, np.add)
    result = fold(items, combine)
    return result / type(result)(len(items)) if how == "mean" else result


def shares(items: list[Any], grad: Any, how: str) -> list[Any]:
    """Each item's gradient. The data holds no zeros, so a product needs no special case."""
    result, real = reduced(items, how), type(grad)
    if how == "assign":
        return [0] * (len(items) - 1) + [grad]
    if how == "prod":
        return [grad * (result / x) for x in items]
    if how in ("amin", "amax"):
        return [grad / real(items.count(result)) if x == result else 0 for x in items]
    return [grad / real(len(items)) if how == "mean" else grad] * len(items)


class Scatter:
    """`where` holds the flat position in `table` that each element of `src` goes to."""

    def __init__(self, table: Array, where: Array, src: Array, how: str, own: bool = True) -> None:
        members: dict[int, list[int]] = defaultdict(lambda: [OWN] * own)
        for member, place in enumerate(where.flat):
            members[place].append(member)
        self.table, self.src, self.how = table, src, how
        self.lists = [
            (place, group, [table.flat[place] if m == OWN else src.flat[m] for m in group])
            for place, group in members.items()
        ]

    def result(self) -> Array:
        result = self.table.copy()
        for place, _, items in self.lists:
            result.flat[place] = reduced(items, self.how)
        return result

    def winners(self) -> Array:
        """Flat positions in `src`."""
        result = np.full(self.table.shape, OWN, np.int64)
        for place, group, items in self.lists:
            result.flat[place] = group[items.index(reduced(items, self.how))]
        return result

    def gradients(self, grad: Array) -> tuple[Array, Array]:
        for_table, for_src = grad.copy(), np.zeros(self.src.shape, grad.dtype)
        for place, group, items in self.lists:
            for_table.flat[place] = 0
            for member, share in zip(group, shares(items, grad.flat[place], self.how)):
                if member == OWN:
                    for_table.flat[place] = share
                else:
                    for_src.flat[member] = share
        return for_table, for_src


def places(like: Array) -> Array:
    return np.arange(like.size).reshape(like.shape)


def summed_into_zeros(like: Array, where: Array, src: Array) -> Array:
    return Scatter(np.zeros_like(like), where, src, "sum").result()


def row_sums(rows: Array) -> Array:
    return np.array([reduced(list(row), "sum") for row in rows])


def data() -> Datasets:
    rng = np.random.RandomState(1)

    def floats(*shape: int) -> Array:
        return (1 + rng.standard_normal(shape) / 16).astype(np.float32)

    def integers(limit: int, *shape: int) -> Array:
        return rng.randint(0, limit, shape).astype(np.int32)

    return {
        "table": floats(6, 5),
        "grad": floats(6, 5),
        "rows": floats(900, 5),
        "levels": integers(4, 900, 5).astype(np.float32),
        "weights": floats(900),
        "hot": integers(6, 900) // 4 * 3,  # two rows, each with a list of several runs
        "picks": integers(6, 900),
        "cells": integers(5, 6, 5),
        "pairs": integers(5, 5, 2),
        "mask": rng.random_sample((6, 5)) < 0.4,
        "offsets": np.array([0, 3, 3, 600, 601, 880, 900], np.int64),
    }


def gathers(d: Datasets) -> Datasets:
    table, cells, mask = d["table"], d["cells"], d["mask"]
    dense = summed_into_zeros(table, places(table)[d["hot"]], d["rows"])
    elements = np.take_along_axis(places(table), cells, 1)
    return {
        "gather": table.flat[elements],
        "gather_grad": summed_into_zeros(table, elements, d["grad"]),
        "index": table[mask[:, 0], :],
        "take": table.T.take(cells),
        "gather_nd": table[tuple(d["pairs"].T)],
        "gather_nd_batched": table[np.arange(6), cells[:, 0]],
        "masked_select": table[mask],
        "nonzero": np.argwhere(mask).astype(np.int64),
        "dense": dense,
        "sparse_sums": dense[np.unique(d["hot"])],
    }


def scatters(d: Datasets) -> Datasets:
    table, at, mask = d["table"], places(d["table"]), d["mask"]
    column = np.broadcast_to(d["weights"][:, None], (900, 5))
    cases = {
        "scatter": Scatter(table, np.take_along_axis(at, d["cells"], 1), d["grad"], "assign"),
        "sum": Scatter(table, at[d["hot"]], d["rows"], "sum"),
        "prod": Scatter(table, at[d["hot"]], d["rows"], "prod"),
        "amax": Scatter(table, at[d["hot"]], d["levels"], "amax"),
        "index_put": Scatter(table, at[d["hot"]], column, "mean", own=False),
        "put": Scatter(table, d["picks"], d["weights"], "amin"),
        "scatter_nd": Scatter(table, at[tuple(d["pairs"].T)], d["grad"][0], "assign"),
        "masked_scatter": Scatter(table, at[mask], d["grad"], "assign"),
    }
    found = {"winners": cases["amax"].winners() // 5}
    for name, case in cases.items():
        for_table, for_src = case.gradients(d["grad"])
        found[name], found[f"{name}_input"] = case.result(), for_table
        found[f"{name}_src"] = row_sums(for_src)[:, None] if name == "index_put" else for_src
    return found


def fused(d: Datasets) -> Datasets:
    table, at, weights = d["table"], places(d["table"]), d["weights"][:, None]
    bags, zeros = at[np.repeat(np.arange(6), np.diff(d["offsets"]))], np.zeros_like(table)
    taken = table[d["picks"]]
    segments = Scatter(zeros, bags, d["rows"], "mean", own=False)
    found = {"segments": segments.result(), "segments_src": segments.gradients(d["grad"])[1]}
    for name, case in {
        "bags": Scatter(zeros, bags, weights * taken, "sum", own=False),
        "messages": Scatter(table, at[d["hot"]], weights * taken, "mean"),
    }.items():
        for_own, for_rows = case.gradients(d["grad"])
        found[name] = case.result()
        found[f"{name}_table"] = summed_into_zeros(table, at[d["picks"]], weights * for_rows)
        found[f"{name}_weights"] = row_sums(for_rows * taken)
    return {**found, "messages_input": for_own}


def files() -> dict[str, Datasets]:
    d = data()
    return {"data.h5": d, "golden.h5": {**gathers(d), **scatters(d), **fused(d)}}
