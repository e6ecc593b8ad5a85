"""The memory floor of a job: the bytes that it cannot avoid moving, at the machine's bandwidth."""

from __future__ import annotations

import numpy as np
import torch
from decks import Step
from peers import tensors
from timing import median_seconds


def bandwidth() -> float:
    """In bytes per second: the better of reading a large array and of copying it."""
    source = torch.from_numpy(np.ones(128 << 20, "f4"))
    target = torch.from_numpy(np.ones(128 << 20, "f4"))
    reading, copying = (
        median_seconds(source.sum, 7),
        median_seconds(lambda: target.copy_(source), 7),
    )
    return float(source.nbytes / min(reading, copying / 2))


def least_bytes(step: Step) -> int:
    """Counts the indices, the dense operand, and one read and write of what the table needs."""
    t = tensors(step)
    table, dim = t["input"], t.get("dim", 0)
    indices = t.get("indices") or [t["index"]]
    named = torch.zeros(table.shape, dtype=torch.bool)
    if t["op"] == "index":
        named[tuple(indices)] = True
    elif t["op"] in ("gather", "scatter"):
        named.scatter_(dim, t["index"], True)
    else:
        named.index_fill_(dim, t["index"].unique(), True)
    touched = int(named.count_nonzero())
    width = 1 if t["op"] in ("index", "gather", "scatter") else table.numel() // table.shape[dim]
    dense = indices[0].numel() * width
    if "grad" in t:
        elements = dense + table.numel()
    elif "offsets" in t:
        elements = touched + (len(t["offsets"]) - 1) * width
    elif "src_index" in t:
        indices.append(t["src_index"])
        elements = 2 * touched + len(t["src_index"].unique()) * width
    else:
        elements = dense + (2 if "src" in t else 1) * touched
    return int(elements * table.element_size() + sum(index.nbytes for index in indices))
