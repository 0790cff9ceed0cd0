"""The examples of docs/python.md."""

import json
import re
import subprocess
import sys
from pathlib import Path

import partita
from support import Case, write

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")


def block(holding):
    return next(text for text in re.findall(r"(?ms)^```\w+\n(.*?)^```", PAGE) if holding in text)


def run(root, script):
    return subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)


class Manual(Case):
    def test_the_client(self):
        root = self.folder()
        subprocess.check_output(["partita", "init", "--example", "weather"], cwd=root)
        self.assertEqual(run(root, block("partita.Project")), block("<PartitionSet"))

    def test_the_job_and_its_test(self):
        root = self.folder(block("datasets:").replace("python3 count.py", json.dumps(sys.executable + " count.py")))
        write(root / "count.py", block("# count.py"))
        run(root, block("# test_count.py") + "import pathlib; test_count(pathlib.Path())")
        write(root / "raw/2024-03-01.txt", "one two")
        partita.Project(root).build("words", "2024-03-01")
        self.assertEqual((root / "words/2024-03-01.txt").read_text(), "2024-03-01 2\n")
