"""An application that is started again: it goes on, and destroys nothing unasked."""

import os
import shutil
import signal
import subprocess
import time
import unittest

from probe_runs import CHECKPOINT, LAUNCHER, ONE_STEP, OUT, Probe
from sandbox import STREW, step

RESUME = (*OUT, "--resume")
CHOICES = "--resume.*--overwrite"


class NothingIsLost(Probe):
    def test_a_forgotten_resume_is_refused(self):
        self.ends(75, *ONE_STEP)
        self.changes_nothing(2, *OUT, says=f"checkpoint.h5 is the checkpoint.*{CHOICES}")
        (self.folder / "deck.toml").write_text(step("x", "sqrt", input=[4.0]))
        for flags in (), ("--resume",), ("--resume", "--overwrite"):
            command = [STREW, "run", "deck.toml", *OUT, *flags]
            deck = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            self.assertEqual(deck.returncode, 2)
            self.assertIn("is the checkpoint", deck.stderr)
            self.assertIn(CHECKPOINT, self.names())

    def test_a_series_goes_only_with_overwrite_and_then_whole(self):
        self.ends(0, *OUT)
        self.store("out.12345.h5", "mine", [1])
        self.changes_nothing(2, *OUT, says=f"out.00000.h5 is a snapshot.*{CHOICES}")
        self.changes_nothing(2, *OUT, "--overwrite", "--start", "out.00001.h5:/table", says="reads")
        (self.folder / "out.00002.h5").write_text("damaged")
        self.ends(75, *OUT, "--overwrite", "--time-limit", "0")
        kept = ["out.12345.h5", "out.h5.resume", CHECKPOINT, "out.history.csv"]
        self.assertEqual(self.names(), kept)
        self.ends(0, *RESUME)
        for number in range(3):
            (self.folder / f"out.0000{number}.h5").unlink()
        self.changes_nothing(2, *OUT, says="out.history.csv is the history")
        (self.folder / "out.history.csv").unlink()
        self.ends(0, *OUT, "--rate", "1")

    def test_a_file_of_another_kind_is_not_replaced(self):
        flags = (*OUT, "--report", "r.json", "--junit", "r.xml")
        for name in ["out.h5", "out.xdmf", "out.history.csv", "out.00002.h5", "r.json", "r.xml"]:
            (self.folder / name).write_text("mine")
            self.changes_nothing(2, *flags, says=f"{name} would be replaced.*{CHOICES}")
            self.ends(0, *flags, "--overwrite")
            self.assertNotEqual((self.folder / name).read_bytes(), b"mine")
            for path in self.contents():
                path.unlink()
        (self.folder / "r.json").write_text("mine")
        self.changes_nothing(2, "--report", "r.json")

    def test_an_xdmf_file_is_replaced_only_if_some_release_of_strew_wrote_it(self):
        xdmf = self.folder / "out.xdmf"
        xdmf.write_text('<?xml version="1.0"?>\n<Xdmf Version="3.0">\n  <Domain>\n')
        self.changes_nothing(2, *OUT, says="out.xdmf would be replaced")
        xdmf.write_text("<?xml version='1.0' encoding='UTF-8'?>\n<Xdmf Version='3.0'><Domain>\n")
        self.ends(0, *OUT)
        for path in set(self.contents()) - {xdmf}:
            path.unlink()
        self.ends(0, *OUT)

    def test_a_program_without_a_series_does_not_mind_its_names(self):
        self.program = STREW.with_name("strew-pic")
        for name in "out.xdmf", "out.00001.h5", "out.history.csv":
            (self.folder / name).write_text("mine")
        self.ends(0, *OUT, "--particles", "100", "--steps", "2")
        self.assertEqual(list(self.contents().values()).count(b"mine"), 3)

    def test_a_run_in_place_of_a_finished_one_can_be_resumed_after_an_early_stop(self):
        self.program = STREW.with_name("strew-pic")
        self.ends(0, *OUT, "--particles", "100", "--steps", "2")
        process = self.start(*OUT, "--steps", "100000", wait=False)
        while "step 1:" not in process.stdout.readline():
            self.assertIsNone(process.poll())
        process.kill()
        process.wait()
        self.ends(75, *ONE_STEP, "--steps", "100000")

    def test_a_run_that_fails_before_it_writes_leaves_the_earlier_one(self):
        self.ends(0, *OUT)
        self.store("in.h5", "x", [1.0])
        self.changes_nothing(3, *OUT, "--overwrite", "--start", "in.h5:/x")

    def test_a_run_that_was_killed_before_its_first_checkpoint_starts_again(self):
        flags = ("--warm-up", "0", "--fault", "slow")
        self.plain_run(*flags)
        process = self.start(*RESUME, *flags, "--steps", "9999")
        while not (self.folder / "out.00000.h5").exists():
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        process.kill()
        process.wait()
        self.changes_nothing(2, *RESUME, *flags, "--rate", "1", says="snapshot of an earlier run")
        self.ends(0, *RESUME, *flags)
        self.assert_same_series("plain")

    def test_a_second_interrupt_kills(self):
        process = self.start(*OUT, "--fault", "hang")
        while "hanging" not in process.stdout.readline():
            self.assertIsNone(process.poll())
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.15)
        self.assertEqual(process.returncode, -signal.SIGINT)


class GoingOn(Probe):
    def test_a_finished_run_ends_as_it_did(self):
        self.plain_run("--rate", "1")
        self.ends(0, *OUT)
        (self.folder / "out.h5").chmod(0o444)
        self.changes_nothing(0, *ONE_STEP, says="has finished already")
        self.changes_nothing(1, *RESUME, "--expect", "plain/out.h5", says="/table: .* differ")
        self.changes_nothing(2, *RESUME, "--rate", "1", says="--rate was 0.25")
        self.changes_nothing(2, *RESUME, "--steps", "7", says="out.h5 is write-protected")
        self.ends(1, *OUT, "--overwrite", "--fault", "check")
        self.changes_nothing(1, *RESUME, "--fault", "check", says="with exit code 1")

    def test_an_output_that_was_changed_moved_or_has_lost_its_folder_stays_finished(self):
        self.ends(0, *OUT)
        self.store("out.h5", "mine", [1])
        self.changes_nothing(0, *RESUME)
        (self.folder / "out.h5").rename(self.folder / "moved.h5")
        self.changes_nothing(0, *RESUME, says="out.h5 is gone")
        (self.folder / "moved.h5").rename(self.folder / "out.h5")
        shutil.rmtree(self.folder / "out.h5.resume")
        self.changes_nothing(0, *RESUME, says="has finished already")

    def test_what_the_last_step_leaves_besides_the_state_survives_a_late_failure(self):
        flags = ("--fault", "prologue")
        self.plain_run(*flags)
        self.ends(3, *OUT, *flags, "--checkpoint-every", "0", FAIL="1")
        self.changes_nothing(2, *RESUME, *flags, "--steps", "5", says="cannot go on to 5")
        self.ends(0, *RESUME, *flags, says="resuming after step 5")
        self.assert_same_series("plain")

    def test_a_snapshot_that_the_end_has_replaced_is_taken_again(self):
        self.plain_run("--fault", "retake", "--steps", "7")
        self.ends(0, *OUT, "--fault", "retake", "--steps", "4")
        self.ends(0, *RESUME, "--fault", "retake", "--steps", "7")
        self.assert_same_series("plain")

    def test_more_steps_give_the_files_of_one_long_run(self):
        flags = ("--fault", "wrap-up")
        self.plain_run(*flags, "--steps", "9")
        self.ends(0, *OUT, *flags, "--steps", "2")
        self.ends(75, *ONE_STEP, *flags, "--steps", "5", says="resuming after step 2")
        self.changes_nothing(2, *OUT, *flags, says="has not finished")
        self.ends(0, *RESUME, *flags, "--steps", "7", says="resuming after step 3")
        self.changes_nothing(2, *RESUME, *flags, says="done 7 steps, and cannot go on to 6")
        self.ends(0, *RESUME, *flags, "--steps", "9", says="resuming after step 7")
        self.assert_same_series("plain")
        self.assertNotIn("out.00004.h5", self.names())

    def test_a_loop_that_has_ended_itself_stays_ended(self):
        self.plain_run("--fault", "quit", "--steps", "9")
        self.ends(0, *OUT, "--fault", "quit", "--steps", "1")
        self.ends(0, *RESUME, "--fault", "quit", "--steps", "9", says="for 1 steps")
        self.assert_same_series("plain")

    def test_after_a_longer_first_loop_the_second_runs_again(self):
        self.plain_run("--warm-up", "3")
        self.ends(0, *OUT)
        self.changes_nothing(2, *RESUME, "--warm-up", "1", says="cannot go on to 1")
        self.ends(0, *RESUME, "--warm-up", "3", says="for 6 steps")
        self.assert_same_series("plain")

    def test_the_shipped_applications_go_on(self):
        for name, flags, codes in [
            ("pic", ("--particles", "500"), (0, 0)),
            ("md", ("--atoms", "100"), (0, 0)),
            ("gcn", ("--nodes", "200"), (0, 0)),
            ("embed", ("--batch", "64"), (0, 0)),
            ("fem", ("--divisions", "8"), (1, 0)),
        ]:
            self.setUp()
            self.program = STREW.with_name(f"strew-{name}")
            if name in ("gcn", "fem") and not self.program.exists():
                continue  # they need Kokkos Kernels
            self.plain_run(*flags, "--steps", "57")
            self.ends(codes[0], *OUT, *flags, "--steps", "7")
            self.ends(codes[1], *RESUME, *flags, "--steps", "57", says=r"resuming after \w+ 7")
            self.assert_same_series("plain")


class Checkpoints(Probe):
    def test_damage_is_named(self):
        for _ in range(2):
            self.ends(75, *ONE_STEP)
        path = self.folder / CHECKPOINT
        whole = path.read_bytes()
        with self.file(CHECKPOINT) as file:
            file["table"][3, 1] += 1e-9
        self.changes_nothing(3, *ONE_STEP, says="its state 'table' is damaged")
        for content, cause in {
            whole.replace(b'"step":1', b'"step":2'): "it is damaged",
            whole.replace(b'"format":2', b'"format":3'): "a later strew wrote it",
            whole[:1000]: "cannot open it",
        }.items():
            path.write_bytes(content)
            self.changes_nothing(3, *ONE_STEP, says=f"cannot resume from .*{cause}")

    def test_a_sector_that_sends_hdf5_in_circles(self):
        self.ends(75, *ONE_STEP)
        path = self.folder / CHECKPOINT
        data = bytearray(path.read_bytes())
        start = (data.find(b"GCOL") // 512 + 1) * 512
        data[start : start + 512] = bytes(512)
        path.write_bytes(data)
        self.changes_nothing(3, *ONE_STEP, says="it is damaged")

    def peak_bytes(self, *flags):
        process = self.start(*flags, wait=False)
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(os.waitstatus_to_exitcode(status), 75 if flags[0] == "--output" else 0)
        return usage.ru_maxrss * 1024

    def test_the_state_is_never_in_memory_twice(self):
        rows = 4_000_000
        flags = ("--rows", str(rows), "--steps", "3", "--warm-up", "0", "--fault", "unseen")
        least = self.peak_bytes(*flags)
        for _ in range(2):
            self.assertLess(self.peak_bytes(*ONE_STEP, *flags) - least, rows * 24 / 2)


@unittest.skipUnless(LAUNCHER, "there is no STREW_LAUNCHER")
class GoingOnRanks(Probe):
    def test_a_finished_run_goes_on_with_other_ranks(self):
        flags = ("--fault", "wrap-up", "--rows", "1500000")  # more than a block on each rank
        self.plain_run(*flags, "--steps", "3")
        self.ends(0, *OUT, *flags, "--steps", "2", launcher=[*LAUNCHER, "3"])
        self.changes_nothing(2, *OUT, *flags, launcher=[*LAUNCHER, "2"], says="is a snapshot")
        self.ends(0, *RESUME, *flags, "--steps", "3", launcher=[*LAUNCHER, "2"])
        self.changes_nothing(0, *RESUME, *flags, "--steps", "3", launcher=[*LAUNCHER, "2"])
        self.assert_same_series("plain")
