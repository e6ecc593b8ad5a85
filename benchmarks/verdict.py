"""The flag --need and the last line of a race, which race.py and simulation.py share."""

from __future__ import annotations

import argparse
import math
import statistics


def add_need_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--need",
        nargs=3,
        action="append",
        default=[],
        metavar=("MODE", "MEAN", "WORST"),
        help="fail unless this mode reaches this geometric mean and this worst speed-up",
    )


def judge(speedups: dict[str, list[float]], broken: int, needs: list[list[str]]) -> bool:
    """Prints each mode's mean and worst. True if no job is broken and every need is met."""
    mean = {m: statistics.geometric_mean(row) if row else math.nan for m, row in speedups.items()}
    worst = {m: min(row, default=math.nan) for m, row in speedups.items()}
    print(
        f"{broken} jobs failed;",
        "; ".join(f"{m}: mean {mean[m]:.2f}, worst {worst[m]:.2f}" for m in speedups),
    )
    met = all(mean[m] >= float(a) and worst[m] >= float(b) for m, a, b in needs)
    return broken == 0 and met
