"""A deck that is run again: what it may replace, and how it goes on."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

from sandbox import Sandbox, step

ROOT = step("x", "sqrt", input=[4.0])
ONE_STEP = ("--resume", "--time-limit", "0")


class Replacing(Sandbox):
    def assert_left_alone(self, cause, *flags):
        (self.folder / "deck.toml").write_text(ROOT)
        before = self.contents()
        self.assert_fails(ROOT, 2, f"{cause}.*--resume.*--overwrite", *flags)
        self.assertEqual(self.contents(), before)

    def test_only_a_file_of_the_same_kind_is_replaced(self):
        flags = ("--report", "r.json", "--junit", "r.xml")
        for _ in range(2):
            self.assert_runs(ROOT, *flags)
        self.assert_left_alone("r.xml would be replaced", "--report", "r.xml")
        self.assert_left_alone("r.json would be replaced", "--junit", "r.json")
        self.assertEqual(self.strew("diff", "out.h5", "out.h5", "--junit", "r.json").returncode, 2)
        for name in "out.h5", "out.h5.partial":
            (self.folder / name).unlink(missing_ok=True)
            self.store(name, "measured", [1])
            self.assert_left_alone(f"{name} would be replaced")
            self.assertEqual(self.strew("check", "deck.toml", "--output", "out.h5").returncode, 2)
            self.assert_runs(ROOT, "--overwrite")

    def test_a_write_protected_file_needs_overwrite(self):
        for name in "r.json", "out.h5":
            self.assert_runs(ROOT, "--report", "r.json")
            (self.folder / name).chmod(0o444)
            self.assert_left_alone(f"{name} is write-protected", "--report", "r.json")
            self.assert_runs(ROOT, "--report", "r.json", "--overwrite")

    def test_an_empty_file_and_a_stream_hold_nothing_to_lose(self):
        (self.folder / "out.h5").touch()
        self.assertIn('"steps"', self.assert_runs(ROOT, "--report", "/dev/stdout").stdout)

    def test_overwrite_forgets_the_finished_steps(self):
        deck = ROOT + step("y", "sqrt", input="x")
        self.assert_fails(deck, 75, "stopped early", *ONE_STEP)
        self.assert_fails(step("z", "sqrt", input="gone.h5:/x"), 3, "gone.h5", "--overwrite")
        self.assertEqual(list(self.contents()), [self.folder / "deck.toml"])


class Loops(Sandbox):
    DECK = (
        step("unsaved", "sqrt", input=[2.0, 3.0], save=False)
        + step("outer", "loop", input=[1.0, 2.0], times=3)
        + step("fixed", "add", "step.body", input="unsaved", other=1)
        + step("before", "multiply", "step.body", input="outer", other="fixed")
        + step("inner", "loop", "step.body", input="before", times=3)
        + step("root", "sqrt", "step.body.body", input="inner")
        + step("root", "add", "step.body", input="inner", other="before")
        + step("last", "add", input="outer", other="unsaved")
    )

    def test_one_iteration_at_a_time_gives_the_same_bits(self):
        self.assert_runs(self.DECK)
        (self.folder / "out.h5").rename(self.folder / "golden.h5")
        flags = (*ONE_STEP, "--expect", "golden.h5")
        codes = [self.run_deck(self.DECK, *flags).returncode for _ in range(11)]
        self.assertEqual(codes, [75] * 10 + [0])

    def test_a_loop_that_has_changed_starts_again(self):
        for _ in range(5):
            self.run_deck(self.DECK, *ONE_STEP)
        changed = self.DECK.replace("other = 1", "other = 2")
        self.assert_runs(changed, "--resume")
        resumed = self.output("last")
        self.assert_runs(changed)
        self.assert_same(resumed, self.output("last"))

    def test_a_run_without_resume_does_not_cost_what_was_reached(self):
        deck = step("x", "loop", input=0, times=9) + step(
            "y", "add", "step.body", input="x", other=1
        )
        for flags in ONE_STEP, ONE_STEP, ONE_STEP, ONE_STEP[1:]:
            self.assert_fails(deck, 75, "stopped early", *flags)
        self.assertIn("goes on after iteration 3", self.assert_runs(deck, "--resume").stdout)
        self.assert_same(self.output("x"), 9)

    def test_timed_repeats_do_not_keep_a_run_from_ending(self):
        deck = step("x", "loop", input=0, times=2, repeat=10**6)
        deck += step("next", "add", "step.body", input="x", other=1)
        self.assertEqual([self.run_deck(deck, *ONE_STEP).returncode for _ in range(2)], [75, 0])
        self.assert_same(self.output("x"), 2)

    def test_signals_stop_an_endless_loop(self):
        (self.folder / "deck.toml").write_text(
            ROOT
            + step("count", "loop", input=0, times=10**15)
            + step("next", "add", "step.body", input="count", other=1)
        )
        command = ("run", "deck.toml", "--output", "out.h5", "--resume")
        for number in signal.SIGTERM, signal.SIGINT:
            process = self.spawn(*command, stderr=subprocess.PIPE)
            while not process.stdout.readline().startswith("x:"):
                self.assertIsNone(process.poll())
            try:
                process.wait(0.2)
            except subprocess.TimeoutExpired:
                process.send_signal(number)
            self.assertIn(f"stopped early by {number.name}", process.communicate(timeout=60)[1])
            self.assertEqual(process.returncode, 75)


class StoredJournals(Sandbox):
    """Each folder has what its release left of the deck, which has no input file, after a stop."""

    def resumed_steps(self, version):
        stored = Path(__file__).parents[1] / "data"
        shutil.copytree(stored / f"journal_{version}", self.folder, dirs_exist_ok=True)
        deck = (stored / "journal.toml").read_text()
        self.run_deck(deck, "--resume", "--report", "r.json")
        steps = json.loads((self.folder / "r.json").read_text())["steps"]
        return {each["name"] for each in steps if each["resumed"]}

    def test_format_1_serves_where_the_result_is_the_same(self):
        same = {"sums", "from_the_end", "order", "sorted", "positions", "picked", "loop"}
        self.assertEqual(self.resumed_steps(1), same)

    def test_format_2(self):
        self.assertIn("after_mean", self.resumed_steps(2))
        with self.file("out.h5.partial", "r") as file:
            self.assert_same(file["unfinished"][()], 1000)


class FirstFormats(Sandbox):
    """An output, a report and tuning records, as their first release wrote them."""

    def setUp(self):
        super().setUp()
        stored = Path(__file__).parents[1] / "data/formats_1"
        shutil.copytree(stored, self.folder, dirs_exist_ok=True)
        self.deck = (stored / "deck.toml").read_text()

    def test_the_output_is_a_golden_file_and_its_deck_still_runs(self):
        (self.folder / "out.h5").rename(self.folder / "old.h5")
        with self.file("old.h5", "r") as file:
            recorded = file.attrs["deck"]
        for deck in self.deck, recorded:
            self.assertEqual(
                self.assert_runs(deck, "--expect", "old.h5").stdout.count("expect met"), 2
            )

    def test_a_new_report_replaces_the_old_and_has_all_its_members(self):
        old = json.loads((self.folder / "r.json").read_text())
        self.assert_runs(self.deck, "--report", "r.json")
        new = json.loads((self.folder / "r.json").read_text())
        self.assertLessEqual(old.keys(), new.keys())
        self.assertLessEqual(old["steps"][0].keys(), new["steps"][0].keys())

    def test_tuning_keeps_the_records(self):
        path = self.folder / "deck.tuning"
        old = path.read_text().replace("threads=1", "threads=1000")  # so that it is not this device
        path.write_text(old)
        self.assertEqual(self.strew("tune", "deck.toml").returncode, 0)
        self.assertLess(set(old.splitlines()), set(path.read_text().splitlines()))
