"""Packs a build, with all that the proof needs, into one archive for a bare node."""

from __future__ import annotations

import lzma
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .build import NO_PACKAGE, OPTIONAL, REQUIRED, ROOT, Build
from .cpu_results import recipe

MIB = 1 << 20
MOST_BYTES = 60 * MIB
TOP_FOLDER = "strew-proof"
SOURCES = (
    "benchmarks/*.py",
    "benchmarks/loops.c",
    "docs/clusters.md",
    "inputs/*",
    "scripts/prove_gpu.py",
    "scripts/proof/*.py",
    "tests/conformance/*.py",
    "tests/data/*.*",
    "tests/golden/**/*.*",
    "tests/python/*.py",
)
# Never packed: the driver's libraries must match the node's kernel, and glibc its loader.
SYSTEM_LIBRARIES = re.compile(
    r"(libcuda|libnvidia-.*|ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl))\.so"
)
# PyTorch loads these too, and may need newer ones, so the Python package goes without them.
PYTORCH_LIBRARIES = re.compile(r"lib(stdc\+\+|gomp|gcc_s)\.so")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed: {done.stdout}{done.stderr}")
    return done.stdout


def libraries_of(program: Path) -> dict[str, Path]:
    """The program's shared libraries that must be packed, by soname."""
    found = {}
    for name, place in re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?\n", output_of("ldd", program)):
        if SYSTEM_LIBRARIES.match(Path(name).name):
            continue
        if place == "not found":
            sys.exit(f"{program} needs {name}, which is not found; add it to LD_LIBRARY_PATH")
        found[name] = Path(place)
    return found


def least_glibc(files: list[Path]) -> str:
    versions = re.findall(r"Name: GLIBC_([\d.]+)", output_of("readelf", "--version-info", *files))
    return max(versions, key=lambda version: [int(part) for part in version.split(".")])


def stage_sources(bundle: Build) -> None:
    for pattern in SOURCES:
        for source in ROOT.glob(pattern):
            copy = bundle.folder / source.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)


def stage_libraries(libraries: dict[str, Path], bundle: Build) -> list[Path]:
    bundle.bundled_libraries.mkdir()
    return [Path(shutil.copy(path, bundle.bundled_libraries / n)) for n, path in libraries.items()]


def stage_programs(build: Build, bundle: Build, wanted: Iterable[str]) -> list[Path]:
    """Like `stage_package`, it returns the binaries that it has put in the bundle."""
    names = [name for name in wanted if build.program(name).exists()]
    bundle.program("strew").parent.mkdir(parents=True)
    libraries: dict[str, Path] = {}
    for name in names:
        output_of("strip", "-o", bundle.program(name), build.program(name))
        for library, path in libraries_of(build.program(name)).items():
            if not libraries.setdefault(library, path).samefile(path):
                sys.exit(f"{name} loads {path}, but another program loads {libraries[library]}")
    return [*map(bundle.program, names), *stage_libraries(libraries, bundle)]


def stage_package(build: Build, bundle: Build) -> list[Path]:
    if not (module := build.module()):
        return []
    shutil.copytree(build.site, bundle.site, ignore=shutil.ignore_patterns("__pycache__"))
    output_of("strip", copy := bundle.site / module.relative_to(build.site))
    libraries = {n: p for n, p in libraries_of(module).items() if not PYTORCH_LIBRARIES.match(n)}
    return [copy, *stage_libraries(libraries, Build(bundle.site))]


def compress(folder: Path, archive: Path, largest_file: int) -> None:
    """All programs hold the same kernels, so LZMA's dictionary must span a whole program."""
    window = min(2 * largest_file + MIB, 1536 * MIB)
    # A thorough search takes several times as long, and saves only an eighth.
    search = {"mf": lzma.MF_HC4, "mode": lzma.MODE_FAST, "depth": 8, "nice_len": 273}
    filters = [{"id": lzma.FILTER_LZMA2, "dict_size": window, **search}]
    with (
        lzma.open(archive, "wb", filters=filters) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        tar.add(folder, TOP_FOLDER)


def pack(build: Build, cpu: Build | None, archive: Path, most_bytes: int = MOST_BYTES) -> None:
    """Runs none of the build's programs, so it needs no GPU."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        bundle, draft = Build(Path(scratch) / TOP_FOLDER), Path(scratch) / "draft.tar.xz"
        stage_sources(bundle)
        binaries = stage_programs(build, bundle, (*REQUIRED, *OPTIONAL))
        binaries += stage_package(build, bundle)
        if cpu:
            timed = ("strew", "strew_benchmarks")
            binaries += stage_programs(cpu, Build(bundle.bundled_cpu_build), timed)
            bundle.bundled_cpu_results.mkdir()
            for command in recipe(cpu, bundle.bundled_cpu_results):
                output_of(*command)
        sizes = sorted(((file.stat().st_size, file.name) for file in binaries), reverse=True)
        compress(bundle.folder, draft, sizes[0][0])
        if (size := draft.stat().st_size) >= most_bytes:
            largest = ", ".join(f"{name} ({length / MIB:.0f})" for length, name in sizes[:12])
            sys.exit(
                f"the archive would have {size / MIB:.1f} MiB, but must stay under "
                f"{most_bytes / MIB:g}. Its largest files, in MiB before compression: {largest}"
            )
        shutil.move(draft, archive)
        glibc = least_glibc(binaries)
    for lack in filter(None, map(build.lacks, OPTIONAL)):
        print(f"left out: {lack}")
    if not build.module():
        print(f"left out: {NO_PACKAGE}")
    if not cpu:
        print("left out: a CPU's programs, and its results of pic and md; see --cpu-build")
    print(f"{archive}: {size / MIB:.1f} MiB. On a node with glibc {glibc} or later:")
    print(f"  python3 -m tarfile -e {archive.name}")
    print(f"  python3 {TOP_FOLDER}/scripts/prove_gpu.py {TOP_FOLDER}")
