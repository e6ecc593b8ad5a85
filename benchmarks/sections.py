"""The sections of results.md. Each method measures one, and its docstring heads it."""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

import floor
import numpy as np
import other_operators
import other_shapes
import pitfalls
import race
import random_meshes
import simulation
import sweep
import torch
from steal_time import undisturbed
from tables import table
from timing import wait_for_idle_threads
from tuning import tune

HERE = Path(__file__).resolve().parent
RANDOM_JOBS = 100


@cache
def bandwidth() -> float:
    return undisturbed(floor.bandwidth)


@dataclass
class Sections:
    build: Path  # it holds the presets openmp and mpi
    threads: int
    seed: int
    traces: list[Path] = field(default_factory=list)
    application_flags: list[str] = field(default_factory=list)

    @property
    def _strew(self) -> str:
        return str(self.build / "openmp/bin/strew")

    def _output_of(self, *command: str | Path, **variables: str) -> str:
        environment = {**os.environ, "OMP_NUM_THREADS": str(self.threads), **variables}
        wait_for_idle_threads()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{command[0]} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def _script(self, name: str, *flags: str, **variables: str) -> str:
        """The table that a script prints."""
        output = self._output_of(sys.executable, HERE / name, *flags, **variables)
        print(output, flush=True)
        return "\n".join(line for line in output.splitlines() if line.startswith("|"))

    def _deck_script(self, name: str) -> str:
        return self._script(name, self._strew, f"--threads={self.threads}")

    def _suite(self, pattern: str) -> Iterator[tuple[str, Any]]:
        """The name of each of the C++ benchmarks that match, and its counters."""
        flags = ("--benchmark_format=json", f"--benchmark_filter=^({pattern})/")
        output = self._output_of(self.build / "openmp/bin/strew_benchmarks", *flags)
        for run in json.loads(output)["benchmarks"]:
            if run.get("error_occurred"):
                sys.exit(f"wrong results in {run['name']}")
            yield run["name"].split("/")[1].replace("_", " "), run

    def _beside_loops(self, jobs: simulation.Jobs, modes: list[str]) -> str:
        def row(name: str) -> list[Any]:
            job = jobs[name]()
            loop, time, found = undisturbed(simulation.race, self._strew, job, modes, self.threads)
            return [name, loop, time * 1e3, *(found.get(mode, "") for mode in modes)]

        return table(f"job | best loop | its ms | {' | '.join(modes)}", map(row, jobs), texts=2)

    def _beside_pytorch(self, jobs: race.Jobs) -> str:
        def row(name: str) -> list[Any]:
            step = jobs[name]()
            peer, time, found = undisturbed(race.race, self._strew, step, self.threads, 5)
            share = floor.least_bytes(step) / bandwidth() / (time / found["fixed"])
            return [name, f"`{peer}`", time * 1e3, *found.values(), f"{share:.0%}"]

        header = "job | fastest rival | its ms | fixed | any | planned | of the floor"
        return table(header, map(row, jobs), texts=2)

    def machine(self) -> str:
        """The machine"""
        info = dict(
            line.split(": ", 1) for line in self._output_of(self._strew, "info").splitlines()
        )
        models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        vectors = torch.backends.cpu.get_cpu_capability()
        facts = {
            "processor": f"{os.cpu_count()} cores of {(*models, 'an unnamed one')[0]}, {vectors}",
            "L2 cache of a core": info["cache per thread"],
            "memory bandwidth": f"{bandwidth() / 1e9:.0f} GB/s",
            "threads": self.threads,
            "strew": f"{info['version']}, commit {info['commit']}",
            "built with": f"{info['compiler']}, Kokkos {info['kokkos']}, {info['backend']}",
            "rivals": f"PyTorch {torch.__version__}, NumPy {np.__version__}",
            "seed of the random jobs": self.seed,
        }
        return table("what | which", facts.items(), texts=2)

    def random_meshes(self) -> str:
        """Random meshes and particles, beside a hand-written loop

        `random_meshes.py` draws these jobs. `COUNTxWIDTH` is about COUNT indices of rows of that
        width, `f4` and `f8` are floats and doubles, and `columns` means LayoutLeft. Indices are
        32-bit. `cloud` is particles that have drifted from their order, `atoms` neighbour lists,
        and `tallies` those of Monte Carlo codes.

        The rival is the best of the OpenMP loops in `loops.c`: serial, with atomics, with a copy of
        the table for each thread as in `ScatterView` or, against a plan, with the transposed
        connectivity. They know the width when they are compiled. Times are medians of 7, or of 101
        for short calls.
        """
        jobs = random_meshes.jobs(self.seed, RANDOM_JOBS)
        return self._beside_loops(jobs, ["fixed", "planned", "exact"])

    def meshes(self) -> str:
        """Chosen meshes and particles, beside a hand-written loop

        The jobs of `simulation.py`, on which the heuristics were tuned, against the same loops. The
        number in a name is the width of a row, or the bins of `tallies`. Rows are doubles unless
        the name says `float`. `slab` is a few layers of a large mesh, and `left` has the cells'
        corners in LayoutLeft too.

        `crowded` is one call in fixed order beside the best parallel loop, when both have 64
        threads on this machine's cores, with `OMP_WAIT_POLICY=passive` and `OMP_PROC_BIND=false`.
        The loop's copies then take up to 3 GB. Both times include waking the threads, about half a
        millisecond for each kernel, so short jobs have no figure.
        """
        return self._beside_loops(simulation.JOBS, list(simulation.MODES))

    def variants(self) -> str:
        """Other options and layouts

        `mesh_variants.py` varies one sum and one gather on a mesh of 512,000 bricks, with rows of 3
        doubles. Times are medians of 15.
        """
        return self._deck_script("mesh_variants.py")

    def exact_costs(self) -> str:
        """Exact order beside the fixed order

        The jobs of `exact_costs.py`. Values are doubles unless the name says `float`. In `range`,
        four million of them go into 80,000 rows, and their magnitudes spread over that factor.
        """
        return self._deck_script("exact_costs.py")

    def deposits(self) -> str:
        """Sums inside a kernel

        The kernels of `suite/deposit.cpp` with an `Accumulator`, beside Kokkos' `ScatterView` and
        `atomic_add`. Times include resetting and `contribute`, and are medians of seven. The
        accumulator was tuned on these jobs.

        - `16^3` to `128^3`: cloud-in-cell charge of four million particles on a periodic grid.
        - `charge`, `cubic`: linear and cubic shapes, for 2 and 0.5 million particles in 48^3 cells.
        - `current-float`, `12-decades`, `bunch`: twelve currents for each of 2 million particles.
          Their weights span 6 decades in floats, 12 decades, or a Gaussian out to 10 deviations.
        - `lennard-jones`: forces from a half neighbour list of 64,000 atoms.
        """

        def row(name: str, us: Any) -> list[Any]:
            ours = (us["ScatterView"] / us[mode] for mode in ("Accumulator", "resolution"))
            name = re.sub(r"^(\d+) ", r"\1^3 ", name)
            return [name, us["ScatterView"] / 1e3, *ours, us["atomic_add"] / us["Accumulator"]]

        header = "job | `ScatterView`, ms | exact | with a resolution | exact, beside `atomic_add`"
        return table(header, (row(*run) for run in self._suite("deposit")))

    def molecules(self) -> str:
        """Molecular dynamics

        `md.py` times `strew-md` beside the same program with plain forces: a register for each
        atom's own sum, Kokkos' `ScatterView`, and `MPI_Sendrecv`. Both migrate and make their lists
        alike. `forces` counts only the forces and their messages. Times are medians of seven.
        """
        return self._script("md.py", f"--programs={self.build}/mpi/bin", f"--cores={self.threads}")

    def ranks(self) -> str:
        """Over two MPI ranks

        `strew_rank_benchmarks`, with one thread on each rank. Times are medians of 31. The ranks
        share memory, so a network would hide more of the differences.

        - `total` and `dot` have a million doubles on each rank. Their rivals end in
          `MPI_Allreduce`.
        - A job of `N rows` has so many ghosts of three doubles, and four times as many owned rows;
          `4 each` sends every exported row four times.
          `by hand` packs them for `MPI_Sendrecv`, and `alone` is the accumulator's own
          `contribute`.
        - In the last jobs each rank has a cube of elements, with about two million entries.
          `PetscSF` reduces into the owners' nodes and then broadcasts; it runs if `pkg-config`
          finds PETSc.
        """
        program = self.build / "mpi/bin/strew_rank_benchmarks"
        times: dict[str, dict[str, float]] = {}
        output = self._output_of("mpirun", "-n", "2", program, OMP_NUM_THREADS="1")
        for job, call, ms in re.findall(r"^(.{40})(.{24}) *([\d.]+) ms$", output, re.MULTILINE):
            times.setdefault(job.strip(), {})[call.strip()] = float(ms) * 1e3

        def rows() -> Iterator[list[Any]]:
            for job, calls in times.items():
                rivals = [call for call in calls if re.search("loop|by hand|Petsc", call)]
                rival = min(rivals, key=calls.__getitem__, default="")
                for call in (call for call in calls if call not in rivals):
                    yield [job, call, rival, calls[call], rival and calls[rival] / calls[call]]

        return table("job | call | beside | microseconds | speed", rows(), texts=3)

    def kokkos(self) -> str:
        """Beside other Kokkos code

        A job "COUNTxWIDTH into ROWS" sums COUNT float32 rows of that width into a table of ROWS
        rows. The rival is the better of `atomic_add` and `ScatterView` and, against a plan, Kokkos
        Kernels' `spmv` too. Their copies and their matrix are made ahead of time, and they check
        nothing. Times are medians of seven, here and in the next five tables.
        """

        def row(name: str, us: Any) -> list[Any]:
            once = min(us["atomic_add"], us["ScatterView"])
            times = [us[rival] / 1e3 for rival in ("atomic_add", "ScatterView", "spmv")]
            best = min(once, us["spmv"])
            return [name, *times, once / us["fixed"], once / us["any"], best / us["planned"]]

        header = "job | `atomic_add`, ms | `ScatterView`, ms | `spmv`, ms | fixed | any | planned"
        return table(header, (row(*run) for run in self._suite("rivals")))

    def sorts(self) -> str:
        """Sorting particles by cell

        `argsort` beside the making of `Kokkos::BinSort`'s permutation.
        """
        runs = self._suite("sorts")
        rows = ([name, us["BinSort"] / 1e3, us["BinSort"] / us["argsort"]] for name, us in runs)
        return table("job | `BinSort`, ms | `argsort`", rows)

    def plans(self) -> str:
        """What a plan costs"""

        def row(name: str, us: Any) -> list[Any]:
            times = [us[call] / 1e3 for call in ("making", "one_call", "planned")]
            saved = us["one_call"] - us["planned"]
            uses = math.ceil(us["making"] / saved) if saved > 0 else "never"
            return [name, *times, uses, us["bytes_per_index"]]

        header = "job | making, ms | one call, ms | planned, ms | uses to pay | bytes per index"
        return table(header, (row(*run) for run in self._suite("plans")))

    def small_calls(self) -> str:
        """Small calls

        Microseconds for each call. "Its loop" does the same job, and checks its indices.
        """
        calls = ("gather", "gather_loop", "sum", "sum_planned", "sum_loop")
        rows = ([name, *(us[call] for call in calls)] for name, us in self._suite("small"))
        return table("job | gather | gather's loop | sum | planned sum | sum's loop", rows)

    def patterns(self) -> str:
        """Sorted and equal indices

        Some libraries slow down on these. The rival is strew itself, with random indices. The last
        two rows are from `pitfalls.py`.
        """
        rows = [
            [name.removesuffix(" uniform"), us["random"] / us["sorted"], us["random"] / us["equal"]]
            for name, us in self._suite("patterns")
        ]
        times = [pitfalls.milliseconds(self._strew, job(), self.threads) for job in pitfalls.JOBS]
        equal, rising = (random / special for special, random in times)
        rows.append(["backward of `x[:, i]`, with `x` of (3, 40000)", "", equal])
        rows.append(["4 million float16 into 1024", rising, ""])
        return table("job | sorted | all equal", rows)

    def growth(self) -> str:
        """Growth

        Each job is timed as named, and then grown. `tenfold` has ten times the indices and the
        rows. `thousandfold` has the same indices into a billion elements. The workspace is the
        grown job's.
        """

        def row(name: str, us: Any) -> list[Any]:
            each = [us[size] * 1e3 / us[f"{size}_count"] for size in ("small", "large")]
            factor = us["name"].split("/")[0]
            return [name, factor, *each, us["large_workspace"] / us["large_count"]]

        header = "job | grown | ns per index | grown, ns per index | workspace, bytes per index"
        return table(header, (row(*run) for run in self._suite("tenfold|thousandfold")), texts=2)

    def random_shapes(self) -> str:
        """Random shapes, beside PyTorch and NumPy

        `sweep.py` draws these jobs. A name has the operation, the kind of index, `COUNTxWIDTH`, the
        table's rows, the type, and `left` for LayoutLeft. The rival is the fastest call of PyTorch
        or NumPy. Against a plan it may use a prebuilt sparse matrix, so that column can be lower
        although strew is faster. Times are medians of five.

        The *floor* is the time that memory bandwidth alone allows: reading the indices and each
        element that is needed, and writing each that changes, once. The last column divides it by
        the time in fixed order. That is low where single elements are fetched at random, each with
        a whole cache line, and can exceed 100% where the data stays in cache.
        """
        return self._beside_pytorch(sweep.jobs(self.seed, RANDOM_JOBS))

    def large(self) -> str:
        """Large jobs, beside PyTorch and NumPy

        The jobs of `race.py`, on which the heuristics were tuned. `rows-N` has rows of N elements.
        """
        return self._beside_pytorch(race.JOBS)

    def other_shapes(self) -> str:
        """Other shapes, beside PyTorch and NumPy

        The odd widths, small calls and banded or sparse indices of `other_shapes.py`. The
        heuristics were tuned on these too.
        """
        return self._beside_pytorch(other_shapes.JOBS)

    def other_operators(self) -> str:
        """Other operators and gradients, beside PyTorch

        The rival is PyTorch's usual call, or autograd's backward pass, not the fastest of several.
        It allocates its results, which favours strew. Results are compared within a tolerance.
        """

        def row(name: str) -> list[Any]:
            _, time, found = undisturbed(other_operators.compare, self._strew, name, self.threads)
            return [name, time * 1e3, *found.values()]

        return table("job | PyTorch's ms | fixed | planned", map(row, other_operators.JOBS))

    def python(self) -> str:
        """From Python

        `python_race.py` runs the large jobs through the package. In `new` both sides allocate their
        result, and in `in_place` scatters update their input. `routed` is PyTorch's own call after
        `enable()`. Times are medians of seven.
        """
        return self._script("python_race.py", f"--threads={self.threads}")

    def small_python(self) -> str:
        """Small calls from Python

        Microseconds for a call on 16 rows.
        """
        return self._script("python_race.py", f"--threads={self.threads}", "--small")

    def models(self) -> str:
        """Unchanged PyTorch models

        `python_models.py` times a training step with and without `enable()`, and takes the fastest
        of nine. The graph networks are PyTorch Geometric's, with two layers, 50,000 nodes, a
        million random edges and 64 features. The recommender takes 4,096 histories of 20 items from
        each of four tables of 500,000 by 64.

        Much of a plain step can go into page faults, since strew asks for huge pages for results of
        4 MiB or more and PyTorch by default does not. So both sides have `THP_MEM_ALLOC_ENABLE=1`.
        """
        return self._script(
            "python_models.py", f"--threads={self.threads}", THP_MEM_ALLOC_ENABLE="1"
        )

    def applications(self) -> str:
        """The applications, beside PyTorch and NumPy

        `application_peers.py` has each computation in two ways, and the rival is the faster. A time
        is for one step, without the set-up, and is the median of five runs. The difference is the
        largest between the two sides' results, as a share of the dataset's largest value.

        Public inputs, which are not part of strew: Andrej Karpathy's Tiny Shakespeare (204,000
        words), the Cora citation graph of McCallum and others (2,708 papers), and a mesh of the
        FESTIM workshop (106,966 tetrahedra).
        """
        programs = f"--programs={self.build}/openmp/bin"
        return self._script("applications.py", programs, *self.application_flags)

    def streaming(self) -> str:
        """Data larger than memory

        `streaming.py` reduces 1 GB in eight joined files, or a third of that if compressed, with
        `--memory 250M`. The rival is h5py, which only reads the operands into one buffer. Values
        are float64 and indices int64. Times are medians of five, and vary up to twofold between
        runs.
        """
        return self._deck_script("streaming.py")

    def spatter(self) -> str:
        """Spatter's application traces

        Harmonic means over each trace's patterns, with the default flags of `strew spatter`, beside
        a plain OpenMP loop. `capped` counts the patterns that were shortened to fit the limits.
        """

        def rows(path: Path) -> Iterator[list[Any]]:
            log = self._output_of(self._strew, "spatter", path)
            entries = [line.split() for line in log.splitlines()[2:]]
            for kernel in sorted({entry[1] for entry in entries}):
                own = [entry for entry in entries if entry[1] == kernel]
                ours, loop = (harmonic_mean(float(entry[at]) for entry in own) for at in (5, 6))
                capped = sum("capped" in entry for entry in own)
                yield [f"{path.stem} {kernel}", len(own), capped, loop, ours / loop]

        header = "job | patterns | capped | the loop's GB/s | speed"
        return table(header, (row for path in self.traces for row in rows(path)))

    def tuning(self) -> str:
        """The heuristic beside the tuned best

        The large jobs and the other shapes in fixed order, beside the best that `strew tune` finds.
        """
        strew = f"env OMP_NUM_THREADS={self.threads} {shlex.quote(self._strew)}"
        jobs = (race.JOBS | other_shapes.JOBS).items()
        return table("job | speed", ([name, tune(strew, make())[0]] for name, make in jobs))


NAMES = [name for name in vars(Sections) if not name.startswith("_")]
