"""A build folder, or an unpacked bundle, whose programs are to be proved."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REQUIRED = ("strew", "strew_operator_tests", "strew_command_tests")
APPLICATIONS = ("pic", "md", "embed", "gcn", "fem")
_NEEDS_APPLICATIONS = "STREW_BUILD_APPLICATIONS"
OPTIONAL = {  # and what each needs in order to be built
    "strew_benchmarks": "STREW_BUILD_BENCHMARKS, Google Benchmark and Kokkos Kernels",
    "strew_application_tests": _NEEDS_APPLICATIONS,
    "strew-pic": _NEEDS_APPLICATIONS,
    "strew-md": _NEEDS_APPLICATIONS,
    "strew-embed": _NEEDS_APPLICATIONS,
    "strew-gcn": f"{_NEEDS_APPLICATIONS} and Kokkos Kernels",
    "strew-fem": f"{_NEEDS_APPLICATIONS} and Kokkos Kernels",
}
NO_PACKAGE = "the build has no Python package, which needs STREW_BUILD_PYTHON"


def _search_path(variable: str, *first: Path) -> str:
    folders = filter(None, [*map(str, first), os.environ.get(variable)])
    return f"{variable}={':'.join(folders)}"


@dataclass
class Build:
    folder: Path

    def program(self, name: str) -> Path:
        return self.folder / "bin" / name

    def lacks(self, *names: str) -> str:
        """A message about the first of these optional programs that is missing, or else ""."""
        for name in names:
            if not self.program(name).exists():
                return f"the build has no {name}, which needs {OPTIONAL[name]}"
        return ""

    @property
    def bundled_libraries(self) -> Path:
        return self.folder / "libraries"

    @property
    def bundled_cpu_results(self) -> Path:
        return self.folder / "cpu_results"

    @property
    def bundled_cpu_build(self) -> Path:
        return self.folder / "cpu"

    @property
    def site(self) -> Path:
        """The folder that holds the Python package."""
        return self.folder / "site"

    def module(self) -> Path | None:
        return next(self.site.glob("strew/_core.*.so"), None)

    def python(self, *more_folders: Path) -> list[str]:
        """The command for a Python that imports this build's package."""
        path = _search_path("PYTHONPATH", self.site, *more_folders)
        libraries = Build(self.site).bundled_libraries
        return ["env", path, _search_path("LD_LIBRARY_PATH", libraries), sys.executable]

    def command(self, name: str, *launcher: str) -> list[str]:
        """Only strew's programs get the bundled libraries: they could be too old for PyTorch."""
        line = [*launcher, str(self.program(name))]
        if not self.bundled_libraries.is_dir():
            return line
        return ["env", _search_path("LD_LIBRARY_PATH", self.bundled_libraries), *line]
