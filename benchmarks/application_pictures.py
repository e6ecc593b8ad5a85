"""Pictures of what the applications write with their default settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from application_peers import Datasets
from matplotlib.figure import Figure


def panels(left: dict[str, Any], right: dict[str, Any]) -> tuple[Figure, Any, Any]:
    figure = Figure(figsize=(9, 3.4), dpi=90, layout="constrained")
    return figure, figure.add_subplot(121, **left), figure.add_subplot(122, **right)


def embed(data: Datasets, path: Path) -> None:
    figure, loss, words = panels(
        {"xlabel": "step", "ylabel": "loss per example"},
        {"title": "similarity of embeddings", "xlabel": "the 20 commonest words of each topic"},
    )
    loss.plot(data["loss"], linewidth=0.7)
    rows = data["embeddings"][np.arange(160).reshape(20, 8).T.ravel()]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    figure.colorbar(words.imshow(rows @ rows.T, cmap="RdBu_r", vmin=-1, vmax=1), label="cosine")
    words.set(xticks=[], yticks=[])
    figure.savefig(path)


def gcn(data: Datasets, path: Path) -> None:
    figure, curves, nodes = panels(
        {"xlabel": "epoch"},
        {"title": "held-out nodes by true class", "xlabel": "score 0 - 2", "ylabel": "score 1 - 3"},
    )
    curves.plot(data["loss"], label="loss")
    curves.plot(data["accuracy"], label="held-out accuracy")
    curves.legend()
    held_out = data["held_out"] > 0
    labels = data["input/labels"][held_out]
    scores = data["scores"][held_out].T
    nodes.scatter(*(scores[:2] - scores[2:]), s=3, c=[f"C{c}" for c in labels])
    figure.savefig(path)


def fem(data: Datasets, path: Path) -> None:
    figure, residual, cut = panels(
        {"xlabel": "iteration", "ylabel": "relative residual", "yscale": "log"},
        {"title": "the solution at z = 0.5", "xlabel": "x", "ylabel": "y", "aspect": 1},
    )
    residual.plot(data["residual"])
    middle = data["points"][:, 2] == 0.5
    x, y, _ = data["points"][middle].T
    figure.colorbar(cut.tricontourf(x, y, data["solution"][middle], 12), label="u")
    figure.savefig(path)


def pic(data: Datasets, path: Path) -> None:
    figure, growth, phases = panels(
        {"xlabel": "time", "ylabel": "amplitude of the field", "yscale": "log"},
        {"title": "the two beams at the end", "xlabel": "position", "ylabel": "velocity"},
    )
    amplitude = data["amplitude"]
    times = 0.1 * np.arange(len(amplitude))
    kv = 2 * np.pi / 10
    rate = np.sqrt(np.sqrt(2 * kv**2 + 0.25) - kv**2 - 0.5)
    growth.plot(times, amplitude, label="strew-pic")
    line = amplitude[200] * np.exp(rate * (times - times[200]))
    growth.plot(times[50:350], line[50:350], "--", label="the slope of linear theory")
    growth.legend()
    for beam in (0, 1):
        phases.plot(data["positions"][beam::2], data["velocities"][beam::2], ",")
    figure.savefig(path)


DRAW = {"embed": embed, "gcn": gcn, "fem": fem, "pic": pic}
