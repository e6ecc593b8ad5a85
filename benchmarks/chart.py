"""The chart of speed-ups."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure


def draw(speedups: dict[str, float], threads: int, path: Path) -> None:
    names = sorted(speedups, key=speedups.__getitem__)
    values = [speedups[name] for name in names]
    figure = Figure(figsize=(7.5, 0.9 + 0.2 * len(names)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a6f97" if value >= 1 else "#c8553d" for value in values]
    bars = axes.barh(names, [value - 1 for value in values], left=1, color=colours, height=0.7)
    axes.bar_label(bars, [f"{value:.2f}" for value in values], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 4, 8, 16]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(min(0.9, min(values) / 1.25), max(values) * 1.25)
    axes.set_ylim(-0.7, len(names) - 0.3)
    axes.minorticks_off()
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(
        f"speed-up over the fastest PyTorch or NumPy call (fixed order, {threads} threads)",
        fontsize=9,
    )
    figure.savefig(path, dpi=110, metadata={"Software": None})
