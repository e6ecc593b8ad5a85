#!/usr/bin/env python3
"""Run seeded random decks through strew and compare each result with NumPy's, bit for bit.

Gradients of scatters and of fused operators, and complex means and products, are compared within
a tolerance; in fixed and exact order they must still have the same bits at every thread count. With
`--order any`, all floating-point results are compared within a tolerance.

A family is an operator, or its gradients as OPERATOR-backward. If a family fails, its deck is kept
and the path is printed.
"""

from __future__ import annotations

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import OPERATORS, Case, CaseMaker
from decks import View, run_deck, write_deck

FAULTS_SHOWN = 3  # per family


def tolerance_for(case: Case, want: np.ndarray, fixed_order: bool) -> float:
    """The error allowed where bits are not compared, relative to the largest expected value."""
    has_bfloat16 = any(isinstance(v, View) and "dtype" in v.keys for v in case.step.values())
    if want.dtype == np.float16 or has_bfloat16:
        return 1e-2
    if want.dtype in (np.float64, np.complex128):
        return 1e-9
    return 2e-4 if fixed_order else 1e-3


def difference(
    got: np.ndarray, want: np.ndarray, bit_for_bit: bool, tolerance: float
) -> str | None:
    """How `got` differs from `want`, if it does. All NaNs count as equal."""
    if got.shape != want.shape:
        return f"shape {got.shape}, expected {want.shape}"
    if got.dtype != want.dtype:
        return f"type {got.dtype}, expected {want.dtype}"
    if bit_for_bit or want.dtype.kind in "biu":
        bad = got != want
        if want.dtype.kind == "f":
            bad |= np.signbit(got) != np.signbit(want)
    else:
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        bad = ~np.isclose(got, want, rtol=0, atol=tolerance * max(1.0, float(largest)))
    if want.dtype.kind in "fc":
        bad &= ~(np.isnan(got) & np.isnan(want))
    if not bad.any():
        return None
    at = tuple(np.argwhere(bad)[0].tolist())
    return f"{bad.sum()} of {bad.size} differ, first at {at}: {got[at]!r}, expected {want[at]!r}"


def find_faults(
    strew: str, folder: Path, cases: list[Case], thread_counts: list[int], fixed_order: bool
) -> dict[str, str]:
    """Run the cases as one deck. Returns the first fault of each failing case, by step name."""
    deck = write_deck(folder, [case.step for case in cases])
    faults: dict[str, str] = {}
    first_bits: dict[str, bytes] = {}
    for threads in thread_counts:
        run = run_deck(strew, deck, threads)
        unreported = {"status": f"exit {run.code}", "error": run.stderr.strip()[-200:]}
        for case in cases:
            name = case.step["name"]
            report = run.steps.get(name, unreported)
            if report["status"] != "ok":
                faults.setdefault(name, f"{report['status']}: {report.get('error')}")
                continue
            for path, want in case.expected.items():
                got = run.read(name + path)
                tolerance = tolerance_for(case, want, fixed_order)
                fault = difference(got, want, case.bit_for_bit and fixed_order, tolerance)
                bits = np.where(got == got, got, 0).tobytes()  # without the NaNs
                if fixed_order and first_bits.setdefault(name + path, bits) != bits:
                    fault = fault or f"other bits than with {thread_counts[0]} threads"
                if fault:
                    faults.setdefault(name, f"{path} with {threads} threads: {fault}")
        if run.code != 0 and not faults:
            fault = f"{unreported['status']}: {unreported['error']}"
            faults = {case.step["name"]: fault for case in cases}
    return faults


def draw_cases(args: argparse.Namespace, family_number: int, op: str, backward: bool) -> list[Case]:
    """A family's cases. Each has its own generator, so --only and --cases do not change it."""
    cases = []
    for k in range(args.cases):
        rng = np.random.default_rng([args.seed, family_number, k])
        case = CaseMaker(rng, backward, args.order == "exact").case(op)
        case.step = {"name": f"case{k}", **case.step}
        if args.plan:
            case.step["plan"] = True
        # In any order an assign has no single right answer.
        if args.order != "fixed" and case.step.get("reduce") != "assign":
            case.step["order"] = args.order
        cases.append(case)
    return cases


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("strew", help="the command: build/openmp/bin/strew, or 'mpirun -n 3 build/mpi/bin/strew'")
    add("--only", default=".*", help="families, as a regular expression: gather|index.*-backward")
    add("--cases", type=int, default=40, help="cases per family (default 40)")
    add("--seed", type=int, default=0, help="another seed gives other cases (default 0)")
    add("--threads", type=int, nargs="+", default=[1, 2, 5], help="thread counts (default 1 2 5)")
    add(
        "--order",
        choices=["fixed", "any", "exact"],
        default="fixed",
        help="the order (default fixed)",
    )
    add("--plan", action="store_true", help="set plan = true on every step")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    np.seterr(all="ignore")  # the cases hold NaNs and infinities on purpose

    families = [(op, backward) for op in OPERATORS for backward in (False, True)]
    ran = failed = 0
    for number, (op, backward) in enumerate(families):
        family = f"{op}-backward" if backward else op
        if not re.fullmatch(args.only, family):
            continue
        cases = draw_cases(args, number, op, backward)
        folder = Path(tempfile.mkdtemp(prefix=f"strew-{family}-"))
        faults = find_faults(args.strew, folder, cases, args.threads, args.order != "any")
        ran, failed = ran + len(cases), failed + len(faults)
        kept_deck = folder / "deck.toml" if faults else ""
        print(f"{family:26} {len(cases) - len(faults)}/{len(cases)}", kept_deck, flush=True)
        for name, fault in list(faults.items())[:FAULTS_SHOWN]:
            print(f"    {name}: {fault}")
        if not faults:
            shutil.rmtree(folder)
    print(f"{ran - failed} passed, {failed} failed")
    return int(failed > 0 or ran == 0)


if __name__ == "__main__":
    sys.exit(main())
