"""The commit that a build records, for each way in which the source can arrive."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = "cmake/WriteCommit.cmake"


@unittest.skipUnless(shutil.which("git") and shutil.which("cmake"), "it needs git and cmake")
class Commit(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.output = self.folder / "commit.cpp"
        self.checkout = self.folder / "checkout"
        (self.checkout / "cmake").mkdir(parents=True)
        for name in SCRIPT, ".gitattributes":
            shutil.copy(ROOT / name, self.checkout / name)
        if "$Format:" not in (ROOT / SCRIPT).read_text():
            self.skipTest("this source is itself from an archive")
        self.git("init")
        self.git("add", ".")
        self.git("commit", "-m", "First")
        self.head = self.git("rev-parse", "HEAD")

    def git(self, *arguments):
        settings = ["user.name=test", "user.email=test@example.org", "commit.gpgsign=false"]
        command = ["git", *(word for each in settings for word in ("-c", each)), *arguments]
        done = subprocess.run(
            command, cwd=self.checkout, capture_output=True, text=True, check=True
        )
        return done.stdout.strip()

    def recorded(self, root):
        command = ["cmake", f"-DROOT={root}", f"-DOUTPUT={self.output}", "-P", root / SCRIPT]
        subprocess.run(command, check=True)
        return self.output.read_text().split('"')[1]

    def test_a_checkout_has_its_head_and_says_when_it_differs(self):
        self.assertEqual(self.recorded(self.checkout), self.head)
        (self.checkout / ".gitattributes").write_text("")
        self.assertEqual(self.recorded(self.checkout), self.head + "-dirty")

    def test_the_same_commit_causes_no_rebuild(self):
        self.recorded(self.checkout)
        written = self.output.stat().st_mtime_ns
        self.recorded(self.checkout)
        self.assertEqual(self.output.stat().st_mtime_ns, written)

    def test_an_archive_keeps_its_commit(self):
        self.git("archive", "--output", self.folder / "source.zip", "HEAD")
        shutil.unpack_archive(self.folder / "source.zip", self.folder / "source")
        self.assertEqual(self.recorded(self.folder / "source"), self.head)

    def test_a_copy_does_not_take_the_commit_of_the_project_around_it(self):
        shutil.copytree(self.checkout / "cmake", self.checkout / "strew/cmake")
        self.assertEqual(self.recorded(self.checkout / "strew"), "unknown")


if __name__ == "__main__":
    unittest.main()
