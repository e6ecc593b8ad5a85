"""Markdown tables, in which the benchmarks print their results and the report reads them back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

Row = dict[str, str]


def table(header: str, rows: Iterable[Iterable[Any]], texts: int = 1) -> str:
    """Also prints each line as it comes. The first `texts` columns are aligned to the left."""
    columns = header.count("|") + 1
    lines = [f"| {header} |", "|" + "---|" * texts + "--:|" * (columns - texts)]
    print(*lines, sep="\n", flush=True)
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def rows_of(text: str) -> list[Row]:
    """The rows of the one table in the text, with their cells by heading."""
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("|")
    )
    return [dict(zip(header, row, strict=True)) for row in rows]
