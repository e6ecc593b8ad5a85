"""The application framework, through probe.cpp.

STREW_KILLS sets how often a run is killed.
"""

import csv
import json
import os
import random
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from probe_runs import CHECKPOINT, LAUNCHER, ONE_STEP, OUT, Probe
from sandbox import STREW


class Parameters(Probe):
    def test_flags_override_the_file_and_all_is_recorded(self):
        self.store("setup/in.h5", "x", np.ones((5, 3), "i2"))
        (self.folder / "setup/run.toml").write_bytes(
            b'\xef\xbb\xbfrows = 5\r\nsteps = 9\r\nrate = 1\r\nfault = "a \\"b\\"\\n"\r\n'
            b"on_triangles = false\r\nstart = 'in.h5:/x'\r\norder = 'Exact'\r\n"
        )
        self.ends(0, "setup/run.toml", "--steps", "010", *OUT)
        self.assertEqual(len(self.output("log/history")), 10)
        with self.file("out.h5") as file:
            recorded = file.attrs["parameters"]
        self.assertIn(
            'fault = "a \\"b\\"\\n"\non-triangles = false\norder = "exact"\nrate = 1.0\n', recorded
        )
        (self.folder / "setup/again.toml").write_text(recorded)
        self.ends(0, "--parameters", "setup/again.toml", "--expect", "out.h5", says="table meets")

    def test_a_whole_number_may_be_written_as_a_float(self):
        (self.folder / "run.toml").write_text("steps = 1.2e1")
        self.ends(0, "run.toml", "--rows", "1E1", *OUT)
        self.assertEqual((self.output("trail").shape, self.output("table").shape), ((12,), (10, 3)))
        self.ends(2, "--steps", "1e-1", says="is no integer")
        self.ends(2, "--steps", "1e30", says="is no integer")

    def test_help_shows_each_with_its_default(self):
        self.ends(0, "--help", says=r"(?s)--resume.*--rows N ?.?11.? +Of the table")

    def test_faults_name_their_place(self):
        for content, cause in {
            "\nrow = 5": "run.toml:2: unknown parameter 'row'; did you mean 'rows'",
            "rows = 4": "run.toml:1: rows: it must be at least 5",
            "rows = 5.5": "'rows' must be an integer",
            "rows = 9999999999": "out of range",
            "order = 'best'": "best not in.*exact",
            "rate = nan": "must be finite",
            "start = 'in.h5'": "FILE:/DATASET",
            "output = 'x.h5'": "give it as a flag",
            "on-triangles = true\non_triangles = true": "set twice",
            "[time]": "has no sections",
            "rows =": "run.toml:1",
        }.items():
            (self.folder / "run.toml").write_text(content)
            self.ends(2, "run.toml", says=cause)
        self.ends(2, "--rate", "0", says="must be above 0")
        self.ends(2, "--steps", "9" * 20, says="out of range")
        self.ends(2, "--resume", says="needs --output")
        self.ends(2, *OUT, "--checkpoint-every", "often", says="--checkpoint-every is 'often'")
        self.assertEqual(self.names(), ["run.toml"])


class Results(Probe):
    def test_expect_and_the_reports(self):
        self.ends(0, *OUT)
        other = ("--expect", "out.h5", "--rate", "0.2500000001")
        self.ends(1, *other, "--report", "r.json", "--junit", "r.xml", says="FAILED  table differs")
        steps = json.loads((self.folder / "r.json").read_text())["steps"]
        statuses = {step["name"]: step["status"] for step in steps}
        self.assertEqual((statuses["table"], statuses["log/history"]), ("mismatch", "ok"))
        self.assertGreater(next(s for s in steps if s["name"] == "step/advance")["seconds"], 0)
        self.assertTrue(ElementTree.parse(self.folder / "r.xml").findall(".//failure"))
        self.ends(0, *other, "--abs", "255")  # a struct is compared as bytes
        self.ends(3, "--expect", "gone.h5")
        self.ends(2, *OUT, "--expect", "out.h5", says="the run reads that file")

    def test_the_series_describes_its_files(self):
        self.ends(0, *OUT, "--on-triangles", TRIANGLES="1")
        grids = ElementTree.parse(self.folder / "out.xdmf").findall("Domain/Grid/Grid")
        self.assertEqual(
            [grid.find("Time").get("Value") for grid in grids], ["-1", "0.5", "1.5", "2.5"]
        )
        self.assertEqual(grids[3].find("Geometry/DataItem").text, "out.00000.h5:/points")
        kinds = {
            field.get("Name"): field.get("AttributeType") for field in grids[3].iter("Attribute")
        }
        self.assertEqual(kinds, {"a<b": "Scalar", "table": "Vector"})
        with self.file("out.00003.h5") as file:
            self.assert_same(file["a<b"][()], self.output("table")[:, 1])
        self.ends(3, *OUT, "--overwrite", TRIANGLES="1", says="needs a field 'points'")

    def test_a_golden_dataset_that_is_no_longer_saved_is_a_difference(self):
        self.ends(0, *OUT, "--fault", "migrate")
        self.ends(1, "--expect", "out.h5", says="it has /arrived, /reversed, which the run")

    def test_what_will_not_be_written_is_said_at_the_start(self):
        self.ends(0, says="^nothing will be saved.*--output")
        said = "(?s)^out.xdmf will describe.*'points' and 'cells'.*going.*nothing to draw"
        self.ends(0, *OUT, "--fault", "unseen", TRIANGLES="1", says=said)
        self.assertEqual(self.output("table").shape, (11, 3))

    def test_a_description_never_starts_a_name_with_what_vtk_drops(self):
        for name in "étude", " lead":
            self.ends(0, "--output", f"{name}.h5")
            items = ElementTree.parse(self.folder / f"{name}.xdmf").iterfind(".//*[@Format='HDF']")
            self.assertEqual({item.text[:-9].split(".0")[0] for item in items}, {f"./{name}"})

    def test_rows_migrate_and_are_sorted(self):
        self.assert_rows_migrate()

    def test_saving_in_a_step_is_refused(self):
        self.ends(3, *OUT, "--fault", "save", says="use a snapshot")
        self.assertNotIn("out.h5", self.names())

    def test_it_does_not_run_whole_on_each_task_of_a_launcher(self):
        for mark in ({"SLURM_STEP_NUM_TASKS": "4"}, {"PMI_SIZE": "2"}, {"PMIX_RANK": "1"}):
            self.ends(2, *OUT, says="each would do the whole run", **mark)
            self.assertEqual(self.names(), [])
        self.ends(0, SLURM_STEP_NUM_TASKS="1", PMI_RANK="0")
        self.ends(0, SLURM_STEP_NUM_TASKS="4", STREW_NO_MPI="1")


class History(Probe):
    def rows(self):
        with open(self.folder / "out.history.csv", newline="") as file:
            return list(csv.reader(file))

    def test_it_has_a_line_for_each_step_and_a_column_for_each_name(self):
        self.ends(0, *OUT, says="wrote .*out.history.csv")
        heading, *rows = self.rows()
        self.assertEqual(heading, ["loop", "step", "warmth", 'late, "odd"'])
        self.assertEqual(rows[:2], [["0", "0", "3", ""], ["0", "1", "9", ""]])
        self.assertEqual([row[:2] for row in rows[2:]], [["1", str(i)] for i in range(6)])
        self.assert_same(
            np.array([float(row[2]) for row in rows[2:]]), self.output("log/history") / 7
        )
        self.assertEqual([row[3] for row in rows[2:]], ["", "", "-0", "", "", "inf"])
        stored = Path(__file__).parents[1] / "data/history_1.csv"
        self.assertEqual((self.folder / "out.history.csv").read_text(), stored.read_text())

    def test_it_can_be_read_meanwhile_and_is_cut_back_after_a_kill(self):
        flags = ("--fault", "slow", "--steps", "9")
        self.plain_run(*flags)
        for _ in range(2):
            self.ends(75, *ONE_STEP, *flags)
        process = self.start(*OUT, "--resume", *flags)
        while len(self.rows()) < 7:  # by then there is a further column
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        process.kill()
        process.wait()
        with open(self.folder / "out.history.csv", "a") as file:
            file.write("1,8,0.12")
        self.ends(75, *ONE_STEP, *flags)
        self.assertEqual(self.rows()[0], ["loop", "step", "warmth"])
        self.assertEqual([row[1] for row in self.rows()[1:]], ["0", "1", "0", "1"])
        self.ends(0, *OUT, "--resume", *flags)
        self.assert_same_series("plain")

    def test_a_lost_one_is_noticed_and_does_not_stop_the_run(self):
        for _ in range(3):
            self.ends(75, *ONE_STEP)
        (self.folder / "out.history.csv").unlink()
        self.ends(0, *OUT, "--resume", says="warning: .*out.history.csv has lost steps")
        self.assertEqual([row[1] for row in self.rows()[1:]], ["2", "3", "4", "5"])

    def test_one_that_was_saved_again_is_continued_or_kept(self):
        path = self.folder / "out.history.csv"
        for _ in range(3):
            self.ends(75, *ONE_STEP)
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        self.ends(75, *ONE_STEP)
        self.assertEqual([row[1] for row in self.rows()], ["step", "0", "1", "0", "1", "2"])
        path.write_text("loop;step\n")
        self.ends(0, *OUT, "--resume", says="has lost steps")
        self.assertEqual(path.with_suffix(".csv.unrecognised").read_text(), "loop;step\n")

    def test_what_it_could_not_hold_is_refused(self):
        for fault, cause in {
            "record warmth": "twice in one step",
            "record step": "a column 'step' of its own",
            "record =1+1": "formula",
            "record a\nb": "printable",
            "outside": "outside of any step",
        }.items():
            self.ends(3, "--fault", fault, says=cause)


class Resuming(Probe):
    def test_step_by_step_on_any_thread_count(self):
        self.plain_run()
        for threads in "123123":
            self.ends(75, *ONE_STEP, OMP_NUM_THREADS=threads, says="with --resume goes on")
        self.assertNotIn("out.h5", self.names())
        self.ends(0, *ONE_STEP, says="resuming after step 5")
        self.assert_same_series("plain")
        self.assertFalse([name for name in self.names() if name.endswith(".tmp")])

    def test_a_state_that_could_not_be_written_is_refused_at_once(self):
        done = self.ends(3, "--fault", "name", says="one would be a group")
        self.assertNotIn("going", done.stdout)

    def test_a_lost_snapshot_is_named(self):
        for _ in range(4):
            self.ends(75, *ONE_STEP)
        (self.folder / "out.00000.h5").unlink()
        self.ends(0, *OUT, "--resume", says="(?s)out.00000.h5 is missing or damaged.*after step 3")

    def test_a_failed_check_is_not_forgotten(self):
        for _ in range(4):
            self.ends(75, *ONE_STEP, "--fault", "check")
        self.ends(1, *OUT, "--resume", "--fault", "check", says="FAILED  all is well")

    def test_signals_stop_it_and_keep_other_runs_away(self):
        flags = (*OUT, "--resume", "--fault", "slow", "--steps", "9999")
        steps = [0]
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGINT, signal.SIGHUP):
            process = self.start(*flags)
            self.ends(2, *flags, says="another run is writing it")
            process.send_signal(number)
            self.assertIn(f"stopped early by {number.name}", process.stdout.read())
            self.assertEqual(process.wait(), 75)
            steps.append(self.checkpoint_step())
        self.assertEqual(steps, sorted(set(steps)))

    def test_under_nohup_a_hangup_does_not_stop_it(self):
        process = self.start(*OUT, "--fault", "slow", "--steps", "5", ignoring=[signal.SIGHUP])
        process.send_signal(signal.SIGHUP)
        self.assertEqual(process.wait(), 0, process.stdout.read())

    def test_it_stops_before_the_time_limit(self):
        self.ends(75, *OUT, "--fault", "slow", "--steps", "99", "--time-limit", "0.55")
        self.assertLessEqual(self.checkpoint_step(), 5)

    def test_another_run_is_refused_with_the_difference(self):
        self.store("in.h5", "x", np.ones((11, 3)))
        self.store("in.h5", "y", np.eye(11, 3))
        shutil.copy(self.folder / "in.h5", self.folder / "copy.h5")
        start = ("--start", "in.h5:/x")
        for _ in range(2):
            self.ends(75, *ONE_STEP, *start)
        kept = (self.folder / CHECKPOINT).read_bytes()
        self.ends(
            2,
            *ONE_STEP,
            *start,
            "--rate",
            "0.5",
            "--fault",
            "slow",
            says='--fault was "none", and is now "slow"; --rate was 0.25, and is now 0.5',
        )
        self.ends(2, *ONE_STEP, "--start", "in.h5:/y", says="--start had other values")
        self.ends(2, *ONE_STEP, says="--start was given")
        self.store("in.h5", "z", np.ones((11, 3)), scale_factor=10.0)
        self.ends(2, *ONE_STEP, "--start", "in.h5:/z", says="--start had other values")
        self.ends(2, *ONE_STEP, *start, RENAMED="1", says="lacks the state 'heat'")
        pic = subprocess.run(
            [STREW.with_name("strew-pic"), *ONE_STEP],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        self.assertEqual(pic.returncode, 2)
        self.assertIn("it is of the program probe", pic.stderr)
        self.assertEqual((self.folder / CHECKPOINT).read_bytes(), kept)
        self.ends(75, *ONE_STEP, "--start", "copy.h5:/x", says="resuming after step 1")

    def test_stored_checkpoints_of_each_format_still_resume(self):
        self.plain_run()
        (self.folder / CHECKPOINT).parent.mkdir()
        for version in 1, 2:
            stored = Path(__file__).parents[1] / f"data/checkpoint_{version}.h5"
            shutil.copy(stored, self.folder / CHECKPOINT)
            (self.folder / "out.h5.resume/finished").unlink(missing_ok=True)
            self.ends(2, *OUT, "--resume", "--order", "any", says="--order was ")
            self.ends(0, *OUT, "--resume", "--expect", "plain/out.h5", says="resuming after step 3")

    def test_a_full_disk_leaves_the_last_checkpoint(self):
        flags = ("--rows", "20000")
        self.plain_run(*flags)
        for _ in range(3):
            self.ends(75, *ONE_STEP, *flags)
        size = (self.folder / CHECKPOINT).stat().st_size
        for room in (0, 1000, size // 2, size - 5000, size - 1):
            self.ends(
                4, *ONE_STEP, *flags, launcher=["prlimit", f"--fsize={room}"], says="cannot write"
            )
            self.assertEqual(self.checkpoint_step(), 2)
        self.assertFalse([name for name in self.names() if name.endswith(".tmp")])
        self.ends(0, *OUT, "--resume", *flags)
        self.assert_same_series("plain")

    def test_a_disk_that_really_fills_up(self):
        (self.folder / "small").mkdir()
        mount = ["unshare", "-rm", "sh", "-ec"]
        script = "mount -t tmpfs -o size=3m none small\n"
        if subprocess.run([*mount, script], cwd=self.folder, capture_output=True).returncode != 0:
            self.skipTest("no file system can be mounted")
        self.plain_run("--rows", "9000")
        script += """
            for run in 1 2 3; do "$0" "$@" --time-limit 0 || [ $? = 75 ]; done
            cat /dev/zero >small/filler || truncate --size -100K small/filler
            "$0" "$@" --time-limit 0 || echo "exit code $?"
            rm small/filler
            "$0" "$@" --expect plain/out.h5"""
        flags = ("--rows", "9000", "--output", "small/out.h5", "--resume")
        self.ends(
            0,
            *flags,
            launcher=[*mount, script],
            says="(?s)exit code 4.*resuming after step 2.*table meets.*No space left",
        )

    def test_kills_at_random_moments(self):
        kills = int(os.environ.get("STREW_KILLS", "10"))
        flags = ("--rows", "2000", "--steps", str(400 * kills))
        self.plain_run(*flags)
        durations = []  # of a run with one checkpoint, on this machine's disk
        for _ in range(3):
            start = time.monotonic()
            self.ends(75, *ONE_STEP, *flags)
            durations.append(time.monotonic() - start)
        moments = random.Random(0)
        steps = [self.checkpoint_step()]
        for _ in range(kills):
            process = self.start(*OUT, "--resume", "--checkpoint-every", "0", *flags)
            time.sleep(moments.uniform(0, 2 * min(durations)))
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL, process.stdout.read())
            steps.append(self.checkpoint_step())
        self.assertEqual(steps, sorted(steps))
        self.assertGreater(steps[-1], steps[0])
        self.ends(0, *OUT, "--resume", *flags, says=f"resuming after step {steps[-1]}")
        self.assert_same_series("plain")
        self.assertFalse([name for name in self.names() if name.endswith(".tmp")])


class Threads(Probe):
    def test_no_thread_is_left_pinned(self):
        allowed = os.sched_getaffinity(0)
        process = self.start("--fault", "hang", f"--kokkos-num-threads={len(allowed)}")
        for thread in os.listdir(f"/proc/{process.pid}/task"):
            self.assertEqual(os.sched_getaffinity(int(thread)), allowed)


@unittest.skipUnless(LAUNCHER, "there is no STREW_LAUNCHER")
class OnRanks(Probe):
    def test_it_resumes_on_another_number_of_ranks(self):
        self.store("in.h5", "x", np.arange(15).reshape(5, 3))
        flags = ("--rows", "5", "--start", "in.h5:/x", "--on-triangles")
        self.plain_run(*flags, TRIANGLES="1")
        for ranks in "2361":
            self.ends(75, *ONE_STEP, *flags, launcher=[*LAUNCHER, ranks], TRIANGLES="1")
        self.ends(
            0,
            *OUT,
            "--resume",
            *flags,
            "--expect",
            "plain/out.h5",
            launcher=[*LAUNCHER, "2"],
            TRIANGLES="1",
        )
        self.assert_same_series("plain")

    def test_rows_migrate_and_are_sorted(self):
        self.assert_rows_migrate(launcher=[*LAUNCHER, "3"])

    def test_a_fault_on_one_rank_ends_all(self):
        two = [*LAUNCHER, "2"]
        self.ends(0, *OUT, "--fault", "quit", launcher=two, says="for 1 steps")
        self.ends(1, "--fault", "check", launcher=two, says="FAILED  all is well")
        self.ends(
            3,
            *OUT,
            "--overwrite",
            "--checkpoint-every",
            "0",
            "--fault",
            "unshared",
            "--rows",
            "6",
            launcher=two,
            says="table differs between the ranks.*Rows::share",
        )
        self.ends(3, "--fault", "own", launcher=two, says="recorded different names or values")
        # Like srun, the launcher then leaves the other ranks running when one exits.
        patient = {
            "OMPI_MCA_orte_allowed_exit_without_sync": "1",
            "OMPI_MCA_orte_abort_on_non_zero_status": "0",
        }
        says = "rank 1: only this rank fails"
        self.ends(3, "--fault", "lone", launcher=two, says=says, **patient)

    def test_ranks_with_different_jobs_are_refused(self):
        first = [*LAUNCHER, "1", self.program, *OUT, ":", "-n", "1"]
        for flags, says in (
            ((*OUT, "--rate", "0.5"), "rank 1 differs from rank 0 in its parameters"),
            (("--output", "other.h5"), "in its output"),
            ((*OUT, "--parameters", "missing.toml"), "probe: .*missing.toml"),
        ):
            self.changes_nothing(2, *flags, launcher=first, says=says)
