#!/usr/bin/env python3
"""Turn an edge list into the input of strew-gcn, or a text into that of strew-embed."""

from __future__ import annotations

import argparse
import csv
import re
import sys
import unicodedata
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Datasets = dict[str, Any]


def strings(values: list[str]) -> Any:
    return np.array(values, dtype=h5py.string_dtype())


def is_number(name: str) -> bool:
    return re.fullmatch(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?", name) is not None


def edges_of(content: str, has_header: bool | None) -> Datasets:
    """Nodes are numbered in the order of their names: by value if all are numbers."""
    lines = [(number, line.strip()) for number, line in enumerate(content.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",;") and line[0] not in "#%"]
    if len(lines) <= bool(has_header):
        raise ValueError("it has no edges")
    delimiter = next((mark for mark in "\t;," if mark in lines[0][1]), " ")
    follows_comment = content.lstrip().startswith(("#", "%"))
    if has_header and follows_comment and is_number(lines[0][1].split(delimiter)[0]):
        raise ValueError(f"line {lines[0][0]} looks like an edge; a comment needs no --header")
    pairs = []
    for number, line in lines[bool(has_header) :]:
        row = next(csv.reader([line.rstrip(delimiter)], delimiter=delimiter, skipinitialspace=True))
        names = [name.strip() for name in row]
        if len(names) != 2 or not all(names):
            raise ValueError(f"line {number} is not two names of nodes: {line!r}")
        pairs.append(names)
    later = {name for pair in pairs[1:] for name in pair}
    if has_header is None and not any(name in later or is_number(name) for name in pairs[0]):
        raise ValueError(f"{pairs[0]} may be a heading or an edge; give --header or --no-header")
    names = sorted(later.union(pairs[0]))
    if all(map(is_number, names)):
        names.sort(key=Decimal)
    numbers = {name: number for number, name in enumerate(names)}
    edges = np.array([[numbers[name] for name in pair] for pair in pairs], np.int32)
    return {"edges": edges, "names": strings(names)}


def tokens_of(content: str) -> Datasets:
    """Words are lower-cased, and numbered from the most frequent one on."""
    plain = content.lower().replace("\u2019", "'")
    marks = "".join({c for c in set(plain) if unicodedata.category(c).startswith("M")})
    letters = rf"[\w{marks}]+"
    words = re.findall(rf"{letters}(?:'{letters})*", plain)
    if not words:
        raise ValueError("it has no words")
    numbers = {word: number for number, (word, _) in enumerate(Counter(words).most_common())}
    tokens = np.array([numbers[word] for word in words], np.int32)
    return {"tokens": tokens, "words": strings(list(numbers))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["edges", "text"])
    parser.add_argument("source", type=Path, help="a text, or two names of nodes on each line")
    parser.add_argument("output", type=Path, help="a new HDF5 file")
    parser.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="the first line is no edge"
    )
    parser.add_argument("--encoding", default="utf-8", help="of the source")
    args = parser.parse_args()
    try:
        saved = args.source.read_text(args.encoding).removeprefix("\ufeff")
        content = unicodedata.normalize("NFC", saved)
        if "\0" in content:
            raise UnicodeError("it has null characters")
        datasets = edges_of(content, args.header) if args.kind == "edges" else tokens_of(content)
        if args.output.exists():
            sys.exit(f"{args.output} exists already")
        with h5py.File(args.output, "x") as file:
            file.update(datasets)
    except UnicodeError as error:
        sys.exit(f"{args.source} is not {args.encoding} ({error}); name its --encoding")
    except (ValueError, LookupError, csv.Error) as error:
        sys.exit(f"{args.source}: {error}")
    except OSError as error:
        sys.exit(str(error))
    for name, values in datasets.items():
        print(f"{args.output}:/{name} {list(values.shape)}")


if __name__ == "__main__":
    main()
