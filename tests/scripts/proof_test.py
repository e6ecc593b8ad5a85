"""The parts of scripts/prove_gpu.py, on stub programs."""

import contextlib
import fcntl
import io
import json
import os
import subprocess
import sys
import time

from stubs import ROOT, StubCase

sys.path.insert(0, str(ROOT / "scripts"))
from proof.build import Build  # noqa: E402
from proof.checks import Check, judge_exit_code, judge_python_tests  # noqa: E402
from proof.parts import Proof  # noqa: E402
from proof.results import Results  # noqa: E402
from proof.runner import KEPT_BYTES, has_failure, run_part  # noqa: E402

STREW = """case $1 in
info) printf 'backend: cuda\\ndevice: a card\\n' ;;
run) echo 'step | expect met' ;;
esac"""
TESTS = """case $1 in
--gtest_list_tests) printf '%s\\n  A\\n' Families/Property. Sums. 'Typed/0.  # TypeParam = int' ;;
*) echo '[  PASSED  ] 2 tests.' ;;
esac"""


class Parts(StubCase):
    def setUp(self):
        super().setUp()
        self.stub("bin/strew", STREW)
        for name in ("operator", "command", "application"):
            self.stub(f"bin/strew_{name}_tests", TESTS)
        self.summary = self.folder / "proof/summary.txt"

    def start(self, *flags):
        return subprocess.Popen(
            [sys.executable, ROOT / "scripts/prove_gpu.py", self.folder, *flags],
            env={**os.environ, "PATH": f"{self.folder / 'path'}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def prove(self, code, *flags):
        with self.start(*flags) as process:
            output = process.communicate()[0]
        self.assertEqual(process.returncode, code, output)
        return output

    def assert_verdict(self, verdict, check):
        self.assertRegex(self.summary.read_text(), rf"(?m)^{verdict} +\d+ s  {check}")

    def test_a_failing_part_stops_no_other_and_a_rerun_replaces_only_its_own(self):
        self.stub("bin/strew", f"case $2 in *fused*) echo other bits; exit 1; esac\n{STREW}")
        self.prove(1, "--part", "golden", "tests")
        self.assert_verdict("FAILED", "tests/golden/fused.toml +exit code 1")
        self.assert_verdict("passed", "inputs/quickstart.toml")
        self.assertIn("other bits", (self.folder / "proof/golden.log").read_text())
        self.stub("bin/strew", STREW)
        self.prove(0, "--part", "golden")
        self.assertNotIn("FAILED", self.summary.read_text())
        self.assertRegex(self.summary.read_text(), r"(?s)Sums.*Typed/0.*Property")
        files = sorted(os.listdir(self.folder / "proof"))
        self.assertEqual(files, ["golden.log", "summary.txt", "tests.log"])

    def test_doing_nothing_is_a_failure(self):
        self.stub("bin/strew", STREW.replace("expect met", ""))
        self.stub("bin/strew_operator_tests", "echo '[  PASSED  ] 0 tests.'")
        self.stub("bin/strew_benchmarks", ": >benchmarks.json")
        self.prove(1, "--part", "golden", "tests", "accumulator")
        for note in ("no result was compared", "it has no checks", "no test ran", "no benchmark"):
            self.assert_verdict("FAILED", f".*{note}")
        self.assertNotIn("passed", self.summary.read_text())

    def test_missing_programs_are_skipped_with_the_reason(self):
        self.stub("bin/strew-embed", "")
        self.prove(0, "--part", "accumulator", "applications")
        self.assert_verdict("SKIPPED", "a deposit +the build has no strew_benchmarks")
        self.assert_verdict("SKIPPED", r"\*gcn\* +the build has no strew-gcn.*Kokkos Kernels")
        self.assert_verdict("passed", r"\*embed\*")
        self.prove(0, "--part", "training", "python", "ranks")
        self.assert_verdict("SKIPPED", "training steps +the build has no Python package")
        self.assert_verdict("SKIPPED", "PyTorch's samples +the build has no Python package")
        self.assert_verdict("SKIPPED", "the distributed tests, on two ranks +it needs .*STREW_MPI")

    def test_python_tests_that_are_all_skipped_fail(self):
        for output, verdict in (("Ran 1 test\nOK (skipped=1)", "FAILED"), ("Ran 1 test", "passed")):
            self.assertEqual(judge_python_tests(output, self.folder).verdict, verdict)

    def test_two_ranks_must_give_a_cpus_bits(self):
        self.write("cpu_results/md.h5", "")
        self.stub("path/mpirun", 'export RANKS=$2; shift 2; exec "$@"')
        colours = "[ $2 = --gtest_color=no ] || printf '\\033[0;32m'"
        self.stub("bin/strew_distributed_tests", f"{colours}\n{TESTS}")
        self.stub("bin/strew-md", '[ "$RANKS" != 2 ]')
        self.prove(1, "--part", "ranks")
        self.assert_verdict("passed", "the distributed tests, on two ranks")
        self.assert_verdict("FAILED", "md has a CPU's bits, on two ranks +exit code 1")

    def test_a_cpu_build_for_another_processor_is_not_timed(self):
        self.stub("cpu/bin/strew", "echo 'it needs AVX-512' >&2; exit 4")
        cpu = Build(self.folder / "cpu")
        for check in Proof(Build(self.folder), True, False, cpu).scaling():
            self.assertEqual(check.lacks, "the CPU build does not start: it needs AVX-512")

    def test_a_benchmark_is_tabulated_unless_its_results_are_wrong(self):
        def benchmark(code, **run):
            runs = json.dumps({"benchmarks": [{"name": "deposit/16_sorted/7", **run}]})
            self.stub("bin/strew_benchmarks", f"echo '{runs}' >benchmarks.json")
            return self.prove(code, "--part", "accumulator")

        output = benchmark(0, Accumulator=2000, atomic_add=3000, ScatterView=1000)
        self.assertRegex(output, r"16_sorted +2.000 \(1.50\) +3.000 +1.000")
        benchmark(1, error_occurred=True, error_message="loses charge")
        self.assert_verdict("FAILED", "a deposit .*loses charge")

    def test_other_bits_than_a_cpus_fail(self):
        self.write("cpu_results/start.h5", "")
        self.stub("bin/strew-pic", "")
        self.stub("bin/strew", f"case $3 in *exact.h5:/field) exit 1; esac\n{STREW}")
        self.prove(1, "--part", "applications")
        self.assert_verdict("passed", "pic has a CPU's bits, fixed")
        self.assert_verdict("FAILED", "pic has a CPU's bits, exact")

    def test_a_gpu_is_not_compared_with_itself(self):
        self.stub("bin/strew-pic", "")
        self.assertIn("is no CPU build", self.prove(1, "--cpu-build", self.folder))

    def test_the_sanitizer_can_fail_a_program_that_passes(self):
        script = 'tool=$2 code=$4; shift 4; "$@"; [ $tool = memcheck ] || exit $code'
        self.stub("path/compute-sanitizer", script)
        self.prove(1, "--part", "sanitizer")
        self.assert_verdict("passed", "memcheck Teams")
        self.assert_verdict("FAILED", "racecheck Teams.*exit code 9")

    def test_a_rehearsal_emulates_a_gpu(self):
        emulates = '[ "$STREW_EMULATE" != h100 ] || echo "expect met"'
        self.stub("bin/strew", f"echo 'device: cpu'; {emulates}")
        self.prove(0, "--rehearse", "--part", "golden")
        self.assertIn("a rehearsal", self.summary.read_text())

    def test_the_device_must_open_and_be_the_right_kind(self):
        self.assertIn("a GPU build cannot", self.prove(1, "--rehearse"))
        self.stub("bin/strew", "echo 'device: cpu, 2 threads'")
        self.assertIn("can only --rehearse", self.prove(1))
        self.stub("bin/strew", "echo no driver >&2; exit 4")
        self.prove(1, "--logs", self.folder / "elsewhere")
        self.assertIn("no driver", (self.folder / "elsewhere/summary.txt").read_text())

    def test_a_run_that_is_cut_off_has_left_its_results(self):
        hang = f'echo last words; touch "{self.folder}/hangs"; sleep 30'
        self.stub("bin/strew", f"case $2 in *gathers*) {hang}; esac\n{STREW}")
        with self.start() as process:
            while not (self.folder / "hangs").exists() and process.poll() is None:
                time.sleep(0.01)
            self.assert_verdict("passed", "tests/golden/fused.toml")
            self.assert_verdict("CUT OFF", "tests/golden/gathers.toml")
            self.assertIn("last words", (self.folder / "proof/golden.log").read_text())
            process.terminate()
        self.assertEqual(process.returncode, 143)


class Limits(StubCase):
    def run_scripts(self, seconds, *scripts_and_limits):
        checks = [
            Check("a check", [["sh", "-c", script]], judge_exit_code, limit)
            for script, limit in scripts_and_limits
        ]
        with contextlib.redirect_stdout(io.StringIO()):
            return run_part("part", lambda: checks, Results(self.folder), seconds)

    def test_a_check_that_hangs_is_ended_with_its_children_and_the_next_runs(self):
        lock = self.write("lock", "")
        verdicts = self.run_scripts(60, (f"flock '{lock}' sleep 30 & wait", 0.3), ("true", 60))
        self.assertEqual(verdicts, ["TIMED OUT", "passed"])
        begin = time.monotonic()
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
        self.assertLess(time.monotonic() - begin, 15)

    def test_a_program_that_does_not_start_stops_no_other_check(self):
        programs = (self.folder / "missing", "true")
        checks = [Check("a check", [[program]], judge_exit_code, 60) for program in programs]
        with contextlib.redirect_stdout(io.StringIO()):
            verdicts = run_part("part", lambda: checks, Results(self.folder))
        self.assertEqual(verdicts, ["FAILED", "passed"])

    def test_a_part_keeps_to_its_time(self):
        verdicts = self.run_scripts(0.3, ("sleep 30", 60), ("true", 60))
        self.assertEqual(verdicts, ["TIMED OUT", "NOT RUN"])
        for verdict in verdicts:
            self.assertTrue(has_failure([verdict]))

    def test_a_flood_of_output_keeps_its_ends(self):
        self.run_scripts(60, ("seq 1000000", 60), ("expr 6 '*' 7", 60))
        log = (self.folder / "part.log").read_text()
        self.assertLess(len(log), KEPT_BYTES + 100)
        self.assertRegex(log, r"(?s)\n1\n2\n.*\n1000000\n\$ .*\n42\n$")
