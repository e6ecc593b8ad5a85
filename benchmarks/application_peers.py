"""What the applications compute, with their default settings, in PyTorch and NumPy.

Each of these peers is a generator of the datasets that the application would write. It yields once
after its set-up, and then after each step.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

Array = NDArray[Any]
Datasets = dict[str, Any]
Steps = Iterator[Datasets]


def bits(seed: Any, i: Any) -> Array:
    """As in strew/app/random.hpp."""
    seed, i = np.asarray(seed, np.uint64), np.asarray(i, np.uint64)
    with np.errstate(over="ignore"):
        z = seed + (i + 1) * 0x9E3779B97F4A7C15
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def below(seed: Any, i: Any, limit: int) -> Array:
    return ((bits(seed, i) >> 32) * limit >> 32).astype(np.int64)


def random_weights(rows: int, columns: int, limit: Any, seed: Any) -> torch.Tensor:
    draws = bits(bits(seed, np.arange(rows))[:, None], np.arange(columns)) >> 40
    return torch.from_numpy(np.float32(limit) * (draws.astype(np.float32) * 2**-23 - 1))


def embed(tokens: Array, steps: int, by_hand: bool) -> Steps:
    """With autograd and sparse gradients or, by hand, with index_add_ into the tables."""
    batch, width, window, negatives, rate = 512, 64, 4, 5, 0.05
    words = int(tokens.max()) + 1
    table, predictors = (random_weights(words, width, 0.1, bits(0, i)) for i in (1, 2))
    around = np.r_[-window:0, 1 : window + 1]
    batches = []
    for step in range(steps):
        seeds = bits(bits(bits(0, 3), step), np.arange(batch))[:, None]
        centres = window + below(seeds, 0, len(tokens) - 2 * window)
        others = below(seeds, np.arange(1, negatives + 1), len(tokens))
        places = (centres + around, np.hstack([centres, others]))
        batches.append([torch.from_numpy(tokens[at]).long() for at in places])
    signs = torch.tensor([-1.0] + [1.0] * negatives)
    losses: list[float] = []
    results = {"embeddings": table.numpy(), "loss": losses}
    sgd = torch.optim.SGD([t.requires_grad_(not by_hand) for t in (table, predictors)], rate)
    yield results
    for neighbours, candidates in batches:
        means = functional.embedding_bag(neighbours, table, mode="mean", sparse=True)
        rows = functional.embedding(candidates, predictors, sparse=True)
        misses = signs * (rows * means[:, None]).sum(2)
        loss = functional.softplus(misses).sum()
        if by_hand:
            slopes = (-rate * signs * misses.sigmoid())[:, :, None]
            shares = ((slopes * rows).sum(1) / (2 * window)).repeat_interleave(2 * window, 0)
            table.index_add_(0, neighbours.ravel(), shares)
            predictors.index_add_(0, candidates.ravel(), (slopes * means[:, None]).flatten(0, 1))
        else:
            sgd.zero_grad()
            loss.backward()
            sgd.step()
        losses.append(loss.item() / batch)
        yield results


class SymmetricProduct(torch.autograd.Function):
    """Spares autograd from transposing the matrix in every step."""

    @staticmethod
    def forward(ctx: Any, matrix: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        ctx.matrix = matrix
        return matrix @ rows

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, ctx.matrix @ grad


def gcn(edges: Array, features: Array, labels: Array, steps: int, as_matrix: bool) -> Steps:
    """With index_add of the gathered rows, or with a sparse matrix that is made ahead."""
    nodes, hidden = len(labels), 16
    loops = np.arange(nodes).repeat(2).reshape(-1, 2)
    pairs = torch.from_numpy(np.unique(np.vstack([edges, edges[:, ::-1], loops]), axis=0).T.copy())
    to, source = pairs
    degrees = torch.bincount(to).float()
    weights = (degrees[to] * degrees[source]).rsqrt()
    with warnings.catch_warnings(action="ignore"):
        matrix = torch.sparse_coo_tensor(pairs, weights).to_sparse_csr()

    def neighbours(rows: torch.Tensor) -> torch.Tensor:
        if as_matrix:
            return SymmetricProduct.apply(matrix, rows)
        sent = weights[:, None] * rows.index_select(0, source)
        return torch.zeros_like(rows).index_add_(0, to, sent)

    widths = [features.shape[1], hidden, int(labels.max()) + 1]
    first, second = (
        random_weights(n, m, np.sqrt(np.float32(6) / (n + m)), bits(0, 2 + layer))
        for layer, (n, m) in enumerate(zip(widths, widths[1:]))
    )
    drawn = below(bits(0, 1), np.arange(nodes), 100) < 10
    trained = torch.from_numpy(np.flatnonzero(drawn & (labels >= 0)))
    held_out = torch.from_numpy(~drawn & (labels >= 0))
    x, y = torch.from_numpy(features), torch.from_numpy(labels).long()
    losses: list[float] = []
    results = {"weights1": first.numpy(), "weights2": second.numpy(), "loss": losses}
    adam = torch.optim.Adam([first.requires_grad_(), second.requires_grad_()], 0.01)
    for step in range(steps + 1):
        if step > 0:
            adam.step()
        scores = neighbours(neighbours(x @ first).relu() @ second)
        loss = functional.cross_entropy(scores[trained], y[trained])
        losses.append(loss.item())
        ((scores.max(1).indices == y) & held_out).sum().item()  # the accuracy is part of a step
        adam.zero_grad()
        loss.backward()
        yield results | {"scores": scores.detach().numpy()}


def fem(points: Array, cells: Array, with_torch: bool) -> Steps:
    """Yields after each iteration of conjugate gradients, until they converge."""
    count = len(points)
    affine = np.concatenate([np.ones((len(cells), 4, 1)), points[cells] - points[cells[:, :1]]], 2)
    volumes = np.abs(np.linalg.det(affine)) / 6
    gradients = np.linalg.inv(affine)[:, 1:]
    stiffness = volumes[:, None, None] * gradients.transpose(0, 2, 1) @ gradients
    flat = cells.ravel().astype(np.int64)
    mass = np.bincount(flat, volumes.repeat(4) / 4, count)
    jacobi = 1 / np.bincount(flat, stiffness.diagonal(0, 1, 2).ravel(), count)
    corners = [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]
    faces, uses = np.unique(np.sort(cells)[:, corners].reshape(-1, 3), axis=0, return_counts=True)
    jacobi[faces[uses == 1]] = 0
    solution = np.zeros(count)
    results = {"solution": solution, "lumped_mass": mass}
    wrap: Any = torch.from_numpy if with_torch else np.asarray
    k, index, inverse, u, r = map(wrap, (stiffness, flat, jacobi, solution, mass.copy()))

    def apply(p: Any) -> Any:
        if not with_torch:
            forces = np.einsum("cab,cb->ca", k, p.take(index).reshape(-1, 4))
            return np.bincount(index, forces.ravel(), count)
        forces = k @ p.index_select(0, index).view(-1, 4, 1)
        return torch.zeros_like(p).scatter_add_(0, index, forces.ravel())

    p = inverse * r
    first = rz = r @ p
    yield results
    while rz > 1e-20 * first:
        q = apply(p)
        length = rz / (p @ q)
        u += length * p
        r -= length * q
        z = inverse * r
        last, rz = rz, r @ z
        p = z + rz / last * p
        yield results


def pic(particles: int, steps: int, with_torch: bool) -> Steps:
    """NumPy deposits with bincount, and PyTorch with scatter_add_."""
    cells, length, dt = 128, 10.0, 0.1
    share = (2 * (np.arange(particles) // 2) + 1) / particles
    xp: Any = torch if with_torch else np
    x = xp.asarray(length * (share + 1e-6 * np.sin(2 * np.pi * share)))
    v = xp.asarray(1 - 2.0 * (np.arange(particles) % 2))

    def deposit(cell: Any, weights: Any) -> Array:
        if not with_torch:
            return np.bincount(cell, weights, cells)
        return torch.zeros(cells, dtype=x.dtype).scatter_add_(0, cell, weights).numpy()

    def gather(values: Array, cell: Any) -> Any:
        return torch.from_numpy(values).index_select(0, cell) if with_torch else values.take(cell)

    amplitudes: list[float] = []
    yield {}
    for step in range(steps):
        right = x * (cells / length)
        cell = xp.asarray(right, dtype=xp.int64).clip(0, cells - 1)
        right -= cell
        electrons = deposit(cell, 1 - right) + np.roll(deposit(cell, right), 1)
        charge = length / cells - electrons * length / particles
        field = np.cumsum(charge) - charge / 2
        field -= field.mean()
        amplitudes.append(2 * abs(np.fft.rfft(field)[1]) / cells)
        kick = field * (dt / 2 if step == 0 else dt)
        v -= gather(kick, cell) + right * gather(np.roll(kick, -1) - kick, cell)
        x += dt * v
        x -= length * xp.floor(x / length)
        yield {"field": field, "amplitude": amplitudes}
