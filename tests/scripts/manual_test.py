"""The manual's links lead somewhere, and what it lists is what the source has."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]
SOURCE_FOLDERS = ".ci apps benchmarks cmake examples framework include ops python scripts tests"


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def source():
    files = (path for folder in SOURCE_FOLDERS.split() for path in (ROOT / folder).rglob("*"))
    return "\n".join(path.read_text(errors="replace") for path in files if path.is_file())


class Manual(unittest.TestCase):
    def test_every_link_has_its_file_and_heading(self):
        links = [
            (page, *link)
            for page in PAGES
            for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))
        ]
        self.assertGreater(len(links), 100)
        for page, path, anchor in links:
            with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        for page in ROOT.glob("docs/*.md"):
            self.assertIn(f"](docs/{page.name}) |", (ROOT / "README.md").read_text())

    def test_comments_name_only_pages_that_exist(self):
        named = set(re.findall(r"(?<![\w/])docs/\w+\.md", source()))
        self.assertTrue(named)
        self.assertEqual([page for page in named if not (ROOT / page).exists()], [])

    def test_one_table_has_every_environment_variable(self):
        reading = r'(?:getenv\("|envname\("|environ\.get\("|\$\{(?=\w+:-))(STREW_\w+)'
        set_by_the_tests = {"STREW_COMMAND", "STREW_LAUNCHER", "STREW_FUZZ"}
        set_by_the_tests |= {"STREW_SKIPPED", "STREW_USUAL_RUN"}
        table = prose(ROOT / "docs/installing.md").split("## Environment variables")[1]
        self.assertEqual(
            set(re.findall(reading, source())) - set_by_the_tests,
            set(re.findall(r"`(STREW_\w+)`", table)),
        )

    def test_the_version_is_the_same_everywhere(self):
        version = re.search(r"project\(strew VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[
            1
        ]
        self.assertIn(f'\nversion = "{version}"\n', (ROOT / "pyproject.toml").read_text())
        self.assertIn(f"\n## {version}\n", (ROOT / "CHANGELOG.md").read_text())


if __name__ == "__main__":
    unittest.main()
