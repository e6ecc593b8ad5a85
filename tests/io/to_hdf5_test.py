"""scripts/to_hdf5.py, on files as people save them."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import h5py

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "to_hdf5.py"


def convert(kind, content, *flags):
    """The datasets, or the error."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source"), Path(folder, "out.h5")
        source.write_bytes(content)
        command = [sys.executable, SCRIPT, kind, source, output, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            assert not output.exists() and "Traceback" not in done.stderr, done.stderr
            return done.stderr
        with h5py.File(output) as file:
            return {name: dataset[()].tolist() for name, dataset in file.items()}


class Edges(unittest.TestCase):
    def test_every_way_of_saving_gives_the_same_graph(self):
        graph = {"edges": [[2, 1], [0, 2]], "names": [b"007", b"9", b"10"]}
        for content, *flags in [
            (b"10 9\n007 10",),
            (b"\xef\xbb\xbf10,9\r\n007, 10\r\n\r\n",),
            (b'# a comment\r"10";"9"\r"007";"10"\r',),
            (b"  10    9 \n007 10\n",),
            (b"10,9,\n007,10,\n,,\n",),
            ("10\t9\n007\t10\n".encode("utf-16"), "--encoding", "utf-16"),
            (b"from,to\n10,9\n007,10\n", "--header"),
        ]:
            self.assertEqual(convert("edges", content, *flags), graph, content)

    def test_names_stay_text(self):
        graph = convert("edges", '"Smith, J",Zoe\u0308 K\n'.encode(), "--no-header")
        self.assertEqual(graph["names"], [b"Smith, J", "Zoë K".encode()])

    def test_numbers_are_ordered_by_value(self):
        self.assertEqual(convert("edges", b"1.0e+01 2.0e+00\n")["edges"], [[1, 0]])

    def test_what_is_unclear_is_refused(self):
        self.assertIn("--header", convert("edges", b"from,to\n1,2\n"))
        self.assertIn("no --header", convert("edges", b"# from to\n1 2\n2 3\n", "--header"))
        self.assertIn("line 2", convert("edges", b"1 2\n1 2 0.5\n"))
        self.assertIn("no edges", convert("edges", b"# nothing\n"))
        self.assertIn("--encoding", convert("edges", b"caf\xe9 bar\n"))


class Text(unittest.TestCase):
    def test_words_are_numbered_by_frequency(self):
        expected = {"tokens": [1, 0, 0, 2], "words": ["café".encode(), b"it's", b"1"]}
        for content in ["It's café, CAFÉ 1.", "\ufeffit\u2019s\r\ncafe\u0301 'café' 1"]:
            self.assertEqual(convert("text", content.encode()), expected, content)
        self.assertIn("no words", convert("text", b" ... "))
