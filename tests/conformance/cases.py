"""Random test cases: a deck step for one operator, with the results that reference.py expects.

A case depends only on the state of its random generator, so a seed names it. Adding or reordering
draws changes the cases of every seed.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import reference
from decks import Step, View

REALS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
TYPES = [*REALS, *REALS, "bool", *INTEGERS, "complex64", "complex128"]
EXTENTS = [1, 2, 3, 4, 5, 8, 17, 31, 32, 33, 64, 65, 129, 257]
INDEX_COUNTS = [0, 1, 7, 100, 255, 256, 257, 1000, 5000, 70_000, 200_001]
LARGE_SHAPES = [[3_000_017], [700_001, 3], [30_000, 70]]
SPECIAL_VALUES = [-0.0, -0.0, 0.0, 1e-40, 1e-7, np.nan, np.inf, -np.inf]
# Each scatter, and the gather that takes the same index operands.
GATHER_OF = {
    "scatter": "gather",
    "index_reduce": "index_select",
    "index_put": "index",
    "put": "take",
    "scatter_nd": "gather_nd",
}
FUSED = ["segment_reduce", "embedding_bag", "gather_scatter"]
STRICT = ["gather", "index_select", "scatter", "index_reduce", *FUSED[1:]]
OPERATORS = [*GATHER_OF.values(), *GATHER_OF, "masked_select", "masked_scatter", *FUSED]


@dataclass
class Case:
    """One step of a deck, and the datasets that it must write."""

    step: Step
    expected: dict[str, np.ndarray]  # by path below the step's name
    bit_for_bit: bool  # in fixed order; otherwise within a tolerance


class CaseMaker:
    """Draws one case: of an operator's result or, with `backward`, of its gradients."""

    def __init__(self, rng: np.random.Generator, backward: bool, exact: bool = False) -> None:
        self.rng, self.backward, self.exact = rng, backward, exact
        self.has_negative_indices = False
        self.dtype: str = self.pick(["float32", "float64"] if backward else TYPES)
        banned = {"bool": ["mean"], "complex64": ["amin", "amax"], "complex128": ["amin", "amax"]}
        choices = ["sum", "sum", "sum", "mean", "prod", "amin", "amax", "assign"]
        self.reduce: str = self.pick([r for r in choices if r not in banned.get(self.dtype, [])])
        if exact and self.reduce == "prod" and ("float" in self.dtype or "complex" in self.dtype):
            self.reduce = "sum"

    def pick(self, choices: list[Any]) -> Any:
        return choices[self.rng.integers(len(choices))]

    def shape(self, rank: int) -> list[int]:
        if self.rng.random() < 0.05:
            return list(self.pick(LARGE_SHAPES))
        while np.prod(shape := [self.pick(EXTENTS) for _ in range(rank)]) > 20_000:
            pass
        return shape

    def index_count(self, width: int) -> int:
        """A number of indices, few enough for `width` elements to be moved for each."""
        return int(self.pick([n for n in INDEX_COUNTS if n * width <= 1_000_000 or n < 2]))

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """The values in the case's element type."""
        if self.dtype == "bfloat16":
            return reference.to_bfloat16(values)
        return values.astype(self.dtype)

    def values(self, shape: Any) -> np.ndarray:
        """Data that suits the reduction: factors near 1 for products, ties for extremes."""
        drawn = self.rng.standard_normal(shape)
        if self.dtype == "bool":
            return np.asarray(drawn > 0)
        if "int" in self.dtype:
            most = self.pick([100, 100, 2**63 - 1]) if self.reduce == "mean" else 100
            return np.asarray(self.rng.integers(-most, most, shape)).astype(self.dtype)
        if "complex" in self.dtype:
            drawn = drawn + 1j * self.rng.standard_normal(shape)
        if self.reduce == "prod":
            drawn = (1 + drawn / 512) * (self.rng.random(shape) > self.pick([0, 0, 0.1]))
        if self.reduce in ("amin", "amax"):
            drawn = np.round(drawn * self.pick([0.2, 4]))  # ties, and zeros of both signs
        if self.exact and not self.backward and self.rng.random() < 0.5:
            widest = 1000 if self.dtype in ("float64", "complex128") else 120
            spread = 12 if self.dtype == "float16" else self.pick([30, widest])
            drawn = drawn * 2.0 ** self.rng.integers(-spread, spread, shape)
        if self.dtype in REALS and not self.backward and self.rng.random() < 0.15:
            is_special = self.rng.random(shape) < 0.05
            drawn = np.where(is_special, self.rng.choice(SPECIAL_VALUES, shape), drawn)
        return self.rounded(np.asarray(drawn))

    def indices(self, shape: Any, extent: int) -> np.ndarray:
        """Uniform, sorted or mostly equal indices into `extent`, at times negative."""
        index = self.rng.integers(self.pick([0, 0, -extent]), extent, shape)
        kind = self.pick(["uniform", "uniform", "hot", "sorted"])
        if kind == "hot":
            index[self.rng.random(shape) < 0.9] = self.rng.integers(extent)
        if kind == "sorted":
            index = np.sort(index.ravel() % extent).reshape(shape)
        self.has_negative_indices |= bool(index.min(initial=0) < 0)
        other_types = ["int16" if extent < 2**15 else "int32"]
        if index.min(initial=0) >= 0:
            other_types.append("uint64")
        return index.astype(self.pick(["int64", "int64", "int32", self.pick(other_types)]))

    def random_view(self, value: np.ndarray, is_data: bool = True) -> View:
        """`value` as a contiguous, permuted, spaced or reversed view."""
        keys: dict[str, Any] = {"dtype": "bfloat16"} if is_data and self.dtype == "bfloat16" else {}
        if value.size <= 1:
            return View(value, keys)
        kind = self.pick(["contiguous", "contiguous", "permuted", "stepped"])
        if kind == "permuted":
            axes = self.rng.permutation(value.ndim)
            stored = value.transpose(np.argsort(axes)).copy()
            return View(stored, {**keys, "permute": axes.tolist()})
        if kind == "stepped":
            steps = [self.pick([1, 2, -1, -2]) for _ in value.shape]
            stored = np.ones([n * abs(s) for n, s in zip(value.shape, steps)], value.dtype)
            stored[tuple(slice(None, None, s) for s in steps)] = value
            return View(stored, {**keys, "slice": ", ".join(f"::{s}" for s in steps)})
        return View(value, keys)

    def index_view(self, index: np.ndarray) -> View:
        return self.random_view(index, is_data=False)

    def selection(self, op: str, batched: bool) -> tuple[Step, list[int], np.ndarray]:
        """A gather's index operands, its input's shape, and the flat positions that it reads."""
        shape = self.shape(self.pick([1, 1, 2, 2, 2, 2, 3, 3, 4, 6]))
        rank, size = len(shape), int(np.prod(shape))
        flat = np.arange(size).reshape(shape)
        dim = int(self.rng.integers(-rank, rank))
        if op == "index_select":
            n = self.index_count(size // shape[dim])
            index = self.indices(self.pick([[n], [n], [2, n // 2]]), shape[dim])
            positions = flat.take(index.astype(int), dim)
            return {"dim": dim, "index": self.index_view(index)}, shape, positions
        if op == "gather":
            extents = [self.pick([n, n, max(1, n - 1)]) for n in shape]
            extents[dim] = self.index_count(size // shape[dim])
            if self.pick([False, False, True]):
                along_dim = [n if d == dim % rank else 1 for d, n in enumerate(extents)]
                index = self.indices(along_dim, shape[dim])
                operand, index = View(index, {"expand": extents}), np.broadcast_to(index, extents)
            else:
                index = self.indices(extents, shape[dim])
                operand = self.index_view(index)
            grid = list(np.indices(extents, sparse=True))
            grid[dim] = index.astype(int)
            return {"dim": dim, "index": operand}, shape, flat[tuple(grid)]
        if op == "take":
            index = self.indices([self.index_count(1)], size)
            return {"index": self.index_view(index)}, shape, flat.take(index.astype(int))
        if op == "gather_nd":
            batch = int(batched and rank > 1 and self.pick([False, True]))
            depth = int(self.rng.integers(1, rank - batch + 1))
            indexed = shape[batch : batch + depth]
            leading = [*shape[:batch], self.index_count(size // int(np.prod(indexed)))]
            columns = [self.indices(leading, n).astype(int) for n in indexed]
            rows = [np.arange(shape[0])[:, None]] * batch
            step: Step = {"index": self.index_view(np.stack(columns, -1))}
            if batch:
                step["batch_dims"] = 1
            return step, shape, flat[tuple(rows + columns)]
        if op == "masked_select":
            mask = self.rng.random(shape[self.rng.integers(rank) :]) < self.pick([0, 0.1, 0.9])
            return {"mask": self.index_view(mask)}, shape, flat[np.broadcast_to(mask, shape)]
        # That leaves "index", which is NumPy's advanced indexing.
        chosen = [d for d in range(rank) if d == dim % rank or self.pick([False, True])]
        n = self.index_count(3 * size // int(np.prod([shape[d] for d in chosen])))
        parts = {d: self.indices(self.pick([[n], [n], [3, 1]]), shape[d]) for d in chosen}
        if len(chosen) == 1 and self.pick([False, False, True]):
            parts = {chosen[0]: self.rng.random(shape[chosen[0]]) < 0.5}
        entries = [self.index_view(parts[d]) if d in parts else ":" for d in range(max(chosen) + 1)]
        positions = flat[tuple(parts.get(d, slice(None)) for d in range(rank))]
        return {"indices": entries}, shape, positions

    def gather(self, op: str) -> Case:
        step, shape, positions = self.selection(op, batched=True)
        table = self.values(shape)
        step["input"] = self.random_view(table)
        if not self.backward:
            return Case(step, {"": table.ravel()[positions]}, bit_for_bit=True)
        self.dtype = self.pick(REALS)
        table, grad = self.values(shape), self.values(positions.shape)
        step.update(input=self.random_view(table), grad=self.random_view(grad))
        for_table = reference.scatter(np.zeros_like(table), positions, grad, exact=self.exact)
        return Case(step, {"/input": for_table}, bit_for_bit=True)

    def scatter(self, op: str) -> Case:
        step, shape, positions = self.selection(GATHER_OF.get(op, "masked_select"), batched=False)
        if op == "masked_scatter":
            self.reduce, include_self = "assign", True
        else:
            include_self = self.pick([True, True, False])
            step.update(reduce=self.reduce, include_self=include_self)
            if op == "index_reduce" and self.reduce == "sum" and include_self:
                del step["reduce"], step["include_self"]
        target, src = self.values(shape), self.values(positions.shape)
        step.update(input=self.random_view(target), src=self.random_view(src))
        if op == "index_put" and not self.backward and self.pick([False, True]):
            row = self.values(positions.shape[-1:])
            step["src"], src = self.random_view(row), np.broadcast_to(row, positions.shape)
        if not self.backward:
            result = reference.scatter(
                target, positions, src, self.reduce, include_self, self.exact
            )
            return self.forward(step, result)
        step["grad"] = self.random_view(grad := self.values(shape))
        for_target, for_src = reference.scatter_gradients(
            target, positions, src, self.reduce, include_self, grad
        )
        return Case(step, {"/input": for_target, "/src": for_src}, bit_for_bit=False)

    def fused(self, op: str) -> Case:
        """A case of an operator that reads rows of a table and reduces them into other rows."""
        self.reduce = "sum" if self.reduce == "assign" else self.reduce
        width, rows, table_rows = self.pick(EXTENTS), self.pick(EXTENTS), self.pick(EXTENTS)
        n = self.index_count(width)
        step: Step = {"reduce": self.reduce}
        table_key = "input" if op == "embedding_bag" else "src"
        src_index = self.indices([n], table_rows)
        if op == "segment_reduce":
            src_index, table_rows = np.arange(n), n
        if op == "gather_scatter":
            index, target = self.indices([n], rows), self.values([rows, width])
            include_self = self.pick([True, False])
            step["input"] = self.random_view(target)
            step.update(index=index, src_index=src_index, include_self=include_self)
        else:
            offsets = np.concatenate([[0], np.sort(self.rng.integers(0, n + 1, rows - 1)), [n]])
            index, include_self = np.repeat(np.arange(rows), np.diff(offsets)), False
            target = np.zeros_like(self.values([rows, width]))
            step.update(offsets=offsets, **({"index": src_index} if op == "embedding_bag" else {}))
        step[table_key] = self.random_view(table := self.values([table_rows, width]))
        table_positions = np.arange(table.size).reshape(table.shape)[src_index]
        positions = np.arange(target.size).reshape(target.shape)[index]
        src = taken = reference.to_accumulator(table.ravel()[table_positions])
        weights = np.ones(n)
        takes_weights = op != "segment_reduce" and self.dtype in REALS and self.reduce == "sum"
        if takes_weights and self.pick([False, True]):
            step["weights"] = self.random_view(weights := self.values([n]))
            src = reference.to_accumulator(weights)[:, None] * taken
        if not self.backward:
            result = reference.scatter(
                target, positions, src, self.reduce, include_self, self.exact
            )
            return self.forward(step, result)
        step["grad"] = self.random_view(grad := self.values(target.shape))
        for_target, for_src = reference.scatter_gradients(
            target, positions, src, self.reduce, include_self, grad
        )
        for_taken = for_src * weights[:, None]
        for_table = reference.scatter(np.zeros(table.shape), table_positions, for_taken)
        expected = {f"/{table_key}": for_table}
        if op == "gather_scatter":
            expected["/input"] = for_target
        if "weights" in step:
            expected["/weights"] = (for_src * taken).sum(1)
        return Case(step, expected, bit_for_bit=False)

    def forward(self, step: Step, result: np.ndarray) -> Case:
        needs_tolerance = "complex" in self.dtype and self.reduce in ("mean", "prod")
        return Case(step, {"": result}, bit_for_bit=not needs_tolerance)

    def case(self, op: str) -> Case:
        if op in FUSED:
            case = self.fused(op)
        elif op in GATHER_OF or op == "masked_scatter":
            case = self.scatter(op)
        else:
            case = self.gather(op)
        case.expected = {path: self.rounded(value) for path, value in case.expected.items()}
        case.step = {"op": op, **case.step}
        if op in STRICT and self.has_negative_indices:
            case.step["bounds"] = "error"
        return case
