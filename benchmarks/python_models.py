#!/usr/bin/env python3
"""Time the training steps of unchanged PyTorch models, with and without strew.torch.enable().

For each it prints the share of a plain step that indexing takes, and the speed-up. Two routed
trainings must end with the same bits. It needs PyTorch Geometric.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable

import strew.torch
import torch
import torch_geometric.nn
from patterns import zipf
from tables import table
from timing import seconds
from torch import nn

NODES, EDGES, FEATURES, CLASSES = 50_000, 1_000_000, 64, 16
TABLES, TABLE_ROWS, BATCH, HISTORY = 4, 500_000, 4096, 20
ITEMS = [torch.from_numpy(zipf(TABLE_ROWS, BATCH * HISTORY)).view(BATCH, -1) for _ in range(TABLES)]
INDEXING = {
    f"aten::{name}"
    for name in (
        "index_select",
        "index",
        "gather",
        "index_add",
        "index_add_",
        "scatter_add",
        "scatter_add_",
        "scatter_reduce",
        "scatter_reduce_",
        "_index_put_impl_",
        "embedding_dense_backward",
    )
}
Training = tuple[Iterable[nn.Parameter], Callable[[], torch.Tensor]]


def graph_network(first: nn.Module, second: nn.Module) -> Training:
    edges = torch.randint(NODES, (2, EDGES))
    features, labels = torch.randn(NODES, FEATURES), torch.randint(CLASSES, (NODES,))

    def loss() -> torch.Tensor:
        return nn.functional.cross_entropy(second(first(features, edges).relu(), edges), labels)

    return [*first.parameters(), *second.parameters()], loss


def gcn() -> Training:
    layer = torch_geometric.nn.GCNConv
    return graph_network(layer(FEATURES, FEATURES), layer(FEATURES, CLASSES))


def gat() -> Training:
    layer = torch_geometric.nn.GATConv
    return graph_network(layer(FEATURES, FEATURES // 4, heads=4), layer(FEATURES, CLASSES))


def recommender() -> Training:
    """Averages a history of items from each of several tables, for a small dense network."""
    tables = nn.ModuleList(nn.Embedding(TABLE_ROWS, FEATURES) for _ in range(TABLES))
    head = nn.Sequential(nn.Linear(TABLES * FEATURES, 256), nn.ReLU(), nn.Linear(256, 2))
    clicks = torch.randint(2, (BATCH,))
    items = [each.to(clicks.device) for each in ITEMS]

    def loss() -> torch.Tensor:
        pooled = torch.cat([table(each).mean(1) for table, each in zip(tables, items)], 1)
        return nn.functional.cross_entropy(head(pooled), clicks)

    return [*tables.parameters(), *head.parameters()], loss


MODELS = {"GCN": gcn, "GAT": gat, "recommender": recommender}


def start(model: Callable[[], Training]) -> tuple[list[nn.Parameter], Callable[[], None]]:
    """The parameters, and a function that makes one step."""
    torch.manual_seed(0)
    found, loss = model()
    parameters = list(found)
    optimiser = torch.optim.SGD(parameters, lr=0.1)

    def step() -> None:
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()

    return parameters, step


def profile_step(step: Callable[[], None]) -> tuple[float, float]:
    """The step's seconds, and the share of them that indexing takes."""
    with torch.profiler.profile() as profile:
        time = seconds(step)

    def is_outermost(event: torch.autograd.profiler_util.FunctionEvent) -> bool:
        parent = event.cpu_parent
        return parent is None or (parent.name not in INDEXING and is_outermost(parent))

    events = [event for event in profile.events() if event.name in INDEXING and is_outermost(event)]
    return time, sum(event.cpu_time_total for event in events) * 1e-6 / time


def is_repeatable(model: Callable[[], Training], steps: int) -> bool:
    trained = []
    with strew.torch.enabled():
        for _ in range(2):
            parameters, step = start(model)
            for _ in range(steps):
                step()
            trained.append([each.detach().view(torch.int32) for each in parameters])
    return all(map(torch.equal, *trained))


def table_row(name: str, steps: int) -> list[str | float]:
    _, step = start(MODELS[name])
    step()
    turns = []
    for _ in range(steps):
        plain = seconds(step)
        with strew.torch.enabled():
            turns.append((plain, seconds(step)))
    # A step maps gigabytes afresh, which can stall it on a virtual machine: take the fastest.
    plain, routed = map(min, zip(*turns))
    _, share = min(profile_step(step) for _ in range(steps))
    if not is_repeatable(MODELS[name], 3):
        sys.exit(f"two routed trainings of {name} ended with different bits")
    return [name, f"{plain * 1e3:.0f}", f"{share:.0%}", plain / routed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--steps", type=int, default=9)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    rows = (table_row(name, args.steps) for name in MODELS)
    table("model | plain step, ms | indexing's share | speed", rows)


if __name__ == "__main__":
    main()
