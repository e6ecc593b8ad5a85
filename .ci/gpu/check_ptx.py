#!/usr/bin/env python3
"""Assemble the kernels' PTX, and check what only the generated code can show.

No hot kernel spills registers or has a stack; an aligned gather or fold moves 16 bytes at a time;
no kernel has a fused multiply-add; only the kernel for `order = "any"` and an accumulator's exact
additions have floating-point atomics.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

START = r"^(?:\.\w+ +)*\.(?:entry|func) +(?:\([^)]*\) *)?([\w$]+)"
HOT = (
    r"MoveWords<|FoldRows<|FoldScalars<|JoinLevel<|ScatterAtomically<|WriteSortPairs"
    r"|VisitMemberPoints<WriteSource|FoldRunPoints<|MarkNonzeros<|PlaceMarked|add_to_corners"
)
ALIGNED = r"MoveWords<(with_gpu::)?Word<16>|FoldRows<.*\(FoldKernel\)4"
IN_NO_ORDER = r"ScatterAtomically<|CellsHandle::|AddToCells<"
ADDS_ITEM = "CellsHandle::add_item<"
SIXTEEN_BYTES = r"(v4\.[bsuf]32|v2\.[bsuf]64)"
# ptxas may fuse a sum and a product unless they name their rounding.
FUSED = r"\b((fma|mad)\.[\w.]*|(add|sub|mul)\.(ftz\.)?)f(32|64)\b"
FLOAT_ATOMIC = r"\b(atom|red)\.[\w.]*\bb?f(16|32|64)"
INTEGER_ATOMIC = r"\batom\.[\w.]*add\.[\w.]*u64"


@dataclass
class Function:
    name: str
    code: str
    stack_bytes: int


def demangled(names: list[str]) -> list[str]:
    done = subprocess.run(
        ["c++filt"], input="\n".join(names), capture_output=True, text=True, check=True
    )
    return re.sub(r"strew::(detail::)?|\(anonymous namespace\)::", "", done.stdout).splitlines()


def functions_of(ptx: Path) -> list[Function]:
    log = subprocess.run(
        ["ptxas", "-v", "-arch=sm_90", "--fmad=false", str(ptx), "-o", os.devnull],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    stacks = dict(re.findall(r"Function properties for (\S+)\s+(\d+) bytes stack frame", log))
    _, *parts = re.split(START, ptx.read_text(), flags=re.MULTILINE)
    # A function's definition comes after its declaration, and replaces it.
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))
    names = demangled(list(bodies))
    return [
        Function(plain, code, int(stacks.get(name, 0)))
        for plain, (name, code) in zip(names, bodies.items(), strict=True)
    ]


def spills(function: Function) -> bool:
    return bool(re.search(HOT, function.name)) and function.stack_bytes > 0


def moves_narrow_words(function: Function) -> bool:
    """A gather stores nothing else, but a fold also stores partial results."""
    if not re.search(ALIGNED, function.name):
        return False
    loads = re.findall(rf"\bld\.global\.[\w.]*{SIXTEEN_BYTES}", function.code)
    stores = re.findall(rf"\bst\.global\.[\w.]*{SIXTEEN_BYTES}", function.code)
    is_gather = "MoveWords" in function.name
    return not loads or not stores or (is_gather and len(loads) != len(stores))


def fuses(function: Function) -> bool:
    return bool(re.search(FUSED, function.code))


def adds_in_no_order(function: Function) -> bool:
    return bool(re.search(FLOAT_ATOMIC, function.code)) and not re.search(
        IN_NO_ORDER, function.name
    )


def counts_in_a_loop(function: Function) -> bool:
    """An accumulator adds both doubles and, with a resolution, integers."""
    return ADDS_ITEM in function.name and not re.search(INTEGER_ATOMIC, function.code)


def leaves_lanes_alone(function: Function) -> bool:
    return ADDS_ITEM in function.name and "match.any.sync" not in function.code


CHECKS: dict[str, Callable[[Function], bool]] = {
    "spills registers, or has a stack": spills,
    "does not move 16 bytes at a time": moves_narrow_words,
    "has a fused multiply-add": fuses,
    "has a floating-point atomic": adds_in_no_order,
    "has no atomic addition of integers": counts_in_a_loop,
    "does not combine the lanes that share a cell": leaves_lanes_alone,
}


def faults(functions: list[Function], controls: list[Function]) -> Iterator[str]:
    for complaint, check in CHECKS.items():
        if not any(map(check, controls)):
            yield f"the check misses a control that {complaint}"
        yield from (f"{function.name} {complaint}" for function in filter(check, functions))
    for pattern in [*HOT.split("|"), *ALIGNED.split("|"), ADDS_ITEM]:
        if not any(re.search(pattern, function.name) for function in functions):
            yield f"no kernel is named {pattern}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controls", type=Path, help="PTX in which every check must find a fault")
    parser.add_argument("kernels", type=Path, nargs="+")
    args = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        controls, *files = pool.map(functions_of, [args.controls, *args.kernels])
    functions = [function for file in files for function in file]
    found = list(faults(functions, controls))
    hot = sum(bool(re.search(HOT, function.name)) for function in functions)
    print(*found, f"{len(functions)} functions, {hot} hot, {len(found)} faults", sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
