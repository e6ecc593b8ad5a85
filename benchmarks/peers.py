"""The PyTorch and NumPy calls that do the job of a deck's step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from decks import Step, View
from timing import Calls


def tensor(operand: Any, wide: bool) -> Any:
    """A private copy of an operand with the deck's layout; with `wide`, in float64."""
    if isinstance(operand, list):
        return [tensor(entry, wide) for entry in operand]
    if not isinstance(operand, (np.ndarray, View)):
        return operand
    view = operand if isinstance(operand, View) else View(operand, {})
    result = torch.from_numpy(view.stored.copy())
    if "dtype" in view.keys:
        result = result.to(getattr(torch, view.keys["dtype"]))
    if wide and result.is_floating_point():
        result = result.double()
    if "slice" in view.keys:
        parts = [part.strip().split(":") for part in view.keys["slice"].split(",")]
        result = result[tuple(slice(*(int(n) if n else None for n in part)) for part in parts)]
    return result.permute(view.keys["permute"]) if "permute" in view.keys else result


def tensors(step: Step, wide: bool = False) -> Step:
    """The step with tensors for operands, which the functions below take as `t`."""
    return {key: tensor(value, wide) for key, value in step.items()}


def along(index: torch.Tensor, dim: int, shape: Sequence[int]) -> torch.Tensor:
    """Expands a 1-D index along `dim` to `shape`, as `gather` and `scatter` need it."""
    return index.view([-1 if d == dim else 1 for d in range(len(shape))]).expand(shape)


def gathers(t: Step, preallocate: bool) -> Calls:
    x, dim = t["input"], t.get("dim", 0)
    if t["op"] == "index":
        indices = tuple(t["indices"])
        arrays = tuple(entry.numpy() for entry in indices)
        return {"index": lambda: x[indices], "numpy": lambda: x.numpy()[arrays]}
    index = t["index"]
    if t["op"] == "embedding_bag":
        bags = torch.nn.functional.embedding_bag
        return {"embedding_bag": lambda: bags(index, x, t["offsets"][:-1], mode="sum")}
    if t["op"] == "gather":
        out = x.gather(dim, index) if preallocate else None
        return {"gather": lambda: torch.gather(x, dim, index, out=out)}
    shape = [len(index) if d == dim else extent for d, extent in enumerate(x.shape)]
    array = x.index_select(dim, index).numpy().copy() if preallocate else None
    out = torch.from_numpy(array) if preallocate else None
    return {
        "index_select": lambda: torch.index_select(x, dim, index, out=out),
        "gather": lambda: torch.gather(x, dim, along(index, dim, shape), out=out),
        "numpy": lambda: np.take(x.numpy(), index.numpy(), dim, out=array, mode="clip"),
    }


def scatters(t: Step, start: Callable[[], torch.Tensor], preallocate: bool = False) -> Calls:
    """Each updates the table that `start` returns."""
    index, dim, src = t["index"], t.get("dim", 0), t["grad" if "grad" in t else "src"]
    if t["op"] == "scatter":
        return {"scatter_add": lambda: start().scatter_add_(dim, index, src)}
    if t["op"] == "gather_scatter":
        rows = src[t["src_index"]] if preallocate else None
        return {
            "index_add": lambda: start().index_add_(
                0, index, torch.index_select(src, 0, t["src_index"], out=rows)
            )
        }
    spread = along(index, dim, src.shape)
    if t.get("reduce", "sum") != "sum":
        return {
            "scatter_reduce": lambda: start().scatter_reduce_(dim, spread, src, t["reduce"]),
            "index_reduce": lambda: start().index_reduce_(dim, index, src, t["reduce"]),
        }
    found: Calls = {
        "index_add": lambda: start().index_add_(dim, index, src),
        "scatter_add": lambda: start().scatter_add_(dim, spread, src),
        "index_put": lambda: torch.ops.aten.index_put_(start(), [None] * dim + [index], src, True),
    }
    if src.ndim == 1:
        found["numpy"] = lambda: np.add.at(start().numpy(), index.numpy(), src.numpy())
    elif "grad" in t and dim == 0:
        backward = torch.ops.aten.embedding_dense_backward
        found["embedding"] = lambda: backward(src, index, len(t["input"]), -1, False)
    return found


def sparse_product(t: Step) -> Calls:
    """A sum of rows as the product with a prebuilt CSR matrix; nothing for other scatters."""
    x, index, src = t["input"], t["index"], t["grad" if "grad" in t else "src"]
    sums_rows = t["op"] != "scatter" and t.get("dim", 0) == 0 and t.get("reduce", "sum") == "sum"
    if not sums_rows or x.dtype == torch.bfloat16:
        return {}
    entries = torch.stack([index, t.get("src_index", torch.arange(len(index)))])
    ones = torch.ones(len(index), dtype=x.dtype)
    matrix = torch.sparse_coo_tensor(entries, ones, (len(x), len(src))).to_sparse_csr()
    product = torch.addmv if x.ndim == 1 else torch.addmm
    return {"csr": lambda: product(x, matrix, src, beta=int("grad" not in t), out=x)}


def preallocated(t: Step, with_csr: bool = True) -> Calls:
    """The peers that write into preallocated memory."""
    if not t.keys() & {"src", "grad"}:
        return gathers(t, preallocate=True)
    start = t["input"].zero_ if "grad" in t else lambda: t["input"]
    return scatters(t, start, preallocate=True) | (sparse_product(t) if with_csr else {})


def in_float64(step: Step) -> torch.Tensor:
    """The step's result, from the first of its peers."""
    first, *_ = preallocated(tensors(step, wide=True), with_csr=False).values()
    return first()
