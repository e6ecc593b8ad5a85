"""Packing with scripts/prove_gpu.py. The stub programs are compiled, as they need libraries."""

import random
import shutil
import subprocess
import sys

from stubs import ROOT, StubCase

sys.path.insert(0, str(ROOT / "scripts"))
from proof.build import REQUIRED, Build  # noqa: E402
from proof.bundle import MIB, compress, pack  # noqa: E402

PROGRAM = """#include <stdio.h>
const char* words(void);
int unstripped_name(void) { return puts(words()) < 0; }
int main(void) { return unstripped_name(); }"""
LIBRARY = r'const char* words(void) { return "device: cpu\nexpect met"; }'
STAND_IN = "from unittest.mock import Mock\n__getattr__ = Mock()"


class Bundle(StubCase):
    def run_here(self, code, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def build(self, *libraries):
        self.write("build/bin/main.c", PROGRAM)
        self.write("build/library.c", LIBRARY)
        for name in libraries:
            self.run_here(0, "cc", "-shared", "-fPIC", "-o", f"build/{name}", "build/library.c")
        links = ["-Wl,--no-as-needed,-rpath,$ORIGIN/..", "-Lbuild", *(f"-l:{n}" for n in libraries)]
        self.run_here(0, "cc", "-o", "build/bin/strew", "build/bin/main.c", *links)
        for name in (*REQUIRED[1:], "strew-pic"):
            shutil.copy(self.folder / "build/bin/strew", self.folder / "build/bin" / name)

    def pack(self, code, cpu_build="cpu"):
        self.write("cpu/bin/main.c", PROGRAM + LIBRARY)
        self.run_here(0, "cc", "-o", "cpu/bin/strew", "cpu/bin/main.c")
        self.stub("cpu/bin/strew-pic", 'for last; do :; done; touch "$last"')
        flags = ["--pack", "out/proof.tar.xz", "--cpu-build", cpu_build]
        return self.run_here(code, sys.executable, ROOT / "scripts/prove_gpu.py", "build", *flags)

    def unpack(self):
        shutil.rmtree(self.folder / "build")
        self.run_here(0, sys.executable, "-m", "tarfile", "-e", "out/proof.tar.xz")
        return self.folder / "strew-proof"

    def test_runs_once_the_build_and_its_libraries_are_gone(self):
        self.build("libwords.so.1")
        self.assert_mentions(self.pack(0), "left out: the build has no strew-fem", "with glibc 2.")
        bundle = self.unpack()
        self.assertNotIn(b"unstripped_name", (bundle / "bin/strew").read_bytes())
        script = [sys.executable, "-E", bundle / "scripts/prove_gpu.py", bundle, "--rehearse"]
        output = self.run_here(0, *script, "--part", "golden", "applications")
        self.assertRegex(output, "passed .* tests/golden/fused.toml")
        self.assertRegex(output, "passed .* pic has a CPU's bits")
        self.assertTrue((bundle / "tests/golden/apps/pic.h5").exists())
        self.assertIn("device: cpu", self.run_here(0, bundle / "cpu/bin/strew"))

        # The race finds its own modules in the bundle. The node's packages have stand-ins.
        for package in ("torch", "numpy", "h5py", "tomli_w"):
            self.write(f"strew-proof/benchmarks/{package}.py", STAND_IN)
        self.run_here(0, sys.executable, "-ES", bundle / "benchmarks/gpu.py", "--help")

    def test_the_python_package_goes_whole_but_leaves_pytorch_its_own_libraries(self):
        self.build("libwords.so.1", "libgomp.so.1")
        link = self.folder / "build/site/strew/__init__.py"
        link.parent.mkdir(parents=True)
        link.symlink_to(self.write("build/source.py", "import ctypes"))
        links = ["-Wl,--no-as-needed,-rpath,$ORIGIN/../..", "-l:libwords.so.1", "-l:libgomp.so.1"]
        module = ["-shared", "-fPIC", "-o", "build/site/strew/_core.abi3.so", "build/bin/main.c"]
        self.run_here(0, "cc", *module, "-Lbuild", *links)
        self.assertNotIn("no Python package", self.pack(0))
        bundle = Build(self.unpack())
        libraries = [file.name for file in (bundle.site / "libraries").iterdir()]
        self.assertEqual(libraries, ["libwords.so.1"])
        load = f"import strew; strew.ctypes.CDLL({str(bundle.module())!r}).unstripped_name()"
        self.assertIn("expect met", self.run_here(0, *bundle.python(), "-c", load))

    def test_carries_neither_the_driver_nor_glibc(self):
        self.build("libcudart.so.12", "libcuda.so.1", "libnvidia-ml.so.1")
        (self.folder / "build/libnvidia-ml.so.1").unlink()
        self.pack(0)
        libraries = [file.name for file in (self.unpack() / "libraries").iterdir()]
        self.assertEqual(libraries, ["libcudart.so.12"])

    def test_refuses_what_is_missing(self):
        self.build("libwords.so.1")
        self.assertIn("nowhere has no bin/strew", self.pack(1, "nowhere"))
        (self.folder / "build/libwords.so.1").unlink()
        self.assertIn("needs libwords.so.1, which is not found", self.pack(1))
        (self.folder / "build/bin/strew_operator_tests").unlink()
        self.assertIn("strew_operator_tests is missing", self.pack(1))

    def test_refuses_two_libraries_of_one_name(self):
        self.build("libwords.so.1")
        shutil.copy(self.folder / "build/libwords.so.1", self.folder / "libwords.so.1")
        link = ["-Wl,-rpath,$ORIGIN/../..", "-L.", "-l:libwords.so.1"]
        self.run_here(0, "cc", "-o", "build/bin/strew-gcn", "build/bin/main.c", *link)
        self.assertIn("but another program loads", self.pack(1))

    def test_refuses_an_archive_that_is_too_large(self):
        self.build("libwords.so.1")
        archive = self.folder / "proof.tar.xz"
        with self.assertRaisesRegex(SystemExit, "must stay under 0.25.*libwords"):
            pack(Build(self.folder / "build"), None, archive, MIB // 4)
        self.assertFalse(archive.exists())

    def test_what_programs_share_is_stored_once(self):
        # Farther apart than the 8 MiB that xz looks back by default.
        kernels, between = random.Random(0).randbytes(MIB // 2), bytes(9 * MIB)
        for name in REQUIRED[:2]:
            self.write(f"bin/{name}", "").write_bytes(name.encode() + kernels + between)
        compress(self.folder / "bin", self.folder / "packed", len(kernels + between))
        self.assertLess((self.folder / "packed").stat().st_size, 1.2 * len(kernels))
