"""The figures of the manual and the README, each of which sums up a column of results.md."""

from __future__ import annotations

import re
from statistics import geometric_mean
from typing import NamedTuple

from tables import rows_of, table


class Figure(NamedTuple):
    what: str
    rival: str
    section: str
    column: str
    rows: str = ""  # a regular expression that a row's cells, joined by "|", must hold

    def speeds(self, sections: dict[str, str]) -> list[float]:
        rows = rows_of(sections[self.section])
        cells = (row[self.column] for row in rows if re.search(self.rows, "|".join(row.values())))
        return [float(cell) for cell in cells if cell]


LOOP, TORCH = "the best OpenMP loop", "the fastest PyTorch or NumPy call"
SUMS, GATHERS = "-sum-|^tallies-[0-9]", "-gather-"

ONE_SUM = Figure("a sum, one call", LOOP, "random_meshes", "fixed", SUMS)
PLANNED_SUM = Figure("a sum with a plan", LOOP, "random_meshes", "planned", SUMS)
EXACT_SUM = Figure("an exact sum, one call", LOOP, "random_meshes", "exact", SUMS)
GATHER = Figure("a gather", LOOP, "random_meshes", "fixed", GATHERS)
IN_KERNEL = Figure("exact sums in your kernel", "Kokkos' `ScatterView`", "deposits", "exact")
OVER_ATOMICS = Figure(IN_KERNEL.what, "`atomic_add`", "deposits", "exact, beside `atomic_add`")
ANY_SHAPE = Figure("gathers, scatters and gradients", TORCH, "random_shapes", "fixed")
LARGE = Figure("large gathers, scatters and gradients", TORCH, "large", "fixed")

# Each replaces the text between <!-- NAME --> and <!-- end -->.
TABLES = {
    "headline": [ONE_SUM, PLANNED_SUM, GATHER, ANY_SHAPE, LARGE, OVER_ATOMICS, IN_KERNEL],
    "untuned": [
        ONE_SUM,
        PLANNED_SUM,
        EXACT_SUM,
        GATHER,
        ANY_SHAPE,
        Figure("the same in any order", TORCH, "random_shapes", "any"),
        Figure("the same with a plan", "those, or a prebuilt matrix", "random_shapes", "planned"),
    ],
    "tuned": [
        Figure("a sum, one call", LOOP, "meshes", "fixed", SUMS),
        Figure("a sum with a plan", LOOP, "meshes", "planned", SUMS),
        Figure("a sum on 64 crowded threads", LOOP, "meshes", "crowded", SUMS),
        Figure("a large sum, one call", "`ScatterView` or `atomic_add`", "kokkos", "fixed"),
        LARGE,
        Figure("small and odd jobs", TORCH, "other_shapes", "fixed"),
        Figure("large jobs from Python", TORCH, "python", "new"),
        Figure("large jobs after `enable()`", TORCH, "python", "routed"),
        Figure("training steps after `enable()`", "plain PyTorch", "models", "speed"),
        Figure("steps of the applications", "PyTorch or NumPy", "applications", "speed"),
        Figure("`argsort`", "`Kokkos::BinSort`", "sorts", "`argsort`"),
        Figure("exact means, bags and sparse sums", "fixed order", "exact_costs", "exact", "^[^r]"),
        Figure("a streamed sum", "only reading from disk", "streaming", "disk: speed"),
        Figure("Spatter's traces", "a plain loop", "spatter", "speed"),
        Figure("the heuristics", "the best of `strew tune`", "tuning", "speed"),
    ],
    "in a simulation": [
        OVER_ATOMICS,
        IN_KERNEL,
        Figure("the same with a resolution", IN_KERNEL.rival, "deposits", "with a resolution"),
        Figure("a step of `strew-md`", "the same with `ScatterView`", "molecules", "exact"),
        Figure("the same with a resolution", "the same", "molecules", "with a resolution"),
        Figure("gathering ghosts", "packing by hand", "ranks", "speed", r"^gather.*\|split"),
        Figure(
            "exact sums through ghosts", "rounding twice", "ranks", "speed", "^contr.*over ranks"
        ),
        Figure(
            "exact `total` and `dot`",
            "a loop and `MPI_Allreduce`",
            "ranks",
            "speed",
            r"^(total|dot).*strew",
        ),
    ],
}


def summed_up(figures: list[Figure], sections: dict[str, str]) -> str:
    """A figure that has no jobs, as Spatter's without traces, is left out."""
    found = ((figure, figure.speeds(sections)) for figure in figures)
    rows = (
        [figure.what, figure.rival, f"**{geometric_mean(speeds):.2f}**", min(speeds), max(speeds)]
        for figure, speeds in found
        if speeds
    )
    return table("strew | beside | speed | worst | best", rows, texts=2)
