"""The chart of speeds: a row for each comparison, with a dot for each job."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean

import numpy as np
from matplotlib.figure import Figure

FASTER, SLOWER = "#2a6f97", "#c8553d"


def draw(speeds: dict[str, list[float]], path: Path) -> None:
    figure = Figure(figsize=(8, 0.8 + 0.5 * len(speeds)), layout="constrained")
    axes = figure.subplots()
    for row, jobs in enumerate(speeds.values()):
        heights = row + np.linspace(-0.2, 0.2, len(jobs))  # so that equal dots stay apart
        colours = [FASTER if speed >= 1 else SLOWER for speed in jobs]
        axes.scatter(jobs, heights, s=14, c=colours, alpha=0.75, linewidths=0)
        axes.vlines(geometric_mean(jobs), row - 0.33, row + 0.33, color="black", linewidth=2)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(speeds)), [label.replace("`", "") for label in speeds])
    axes.invert_yaxis()
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("the rival's time over strew's; a dot is a job, a bar their mean", fontsize=9)
    figure.savefig(path, dpi=110, metadata={"Software": None})
