"""Projects and servers for the tests. They need the program on PATH."""

import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PATIENCE = 240


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.05)
    return result


def write(path, text="x\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    # Whole or not at all, since a sensor may be looking.
    partial = path.with_name("." + path.name)
    partial.write_text(text, encoding="utf-8")
    partial.rename(path)


# A job that runs until it is told to stop, and takes a moment over that, which a second signal would cut short.
# It also ends with its folder, so a test that fails leaves nothing running.
SLOW_JOB = "trap 'sleep 0.5; touch stopped; exit 1' TERM; touch started; while [ -e partita.yaml ]; do sleep 0.1; done"


class Case(unittest.TestCase):
    def folder(self, yaml=None):
        holder = tempfile.TemporaryDirectory()
        self.addCleanup(holder.cleanup)
        root = Path(holder.name).resolve()
        if yaml is not None:
            write(root / "partita.yaml", yaml)
        return root

    def start(self, arguments, log, **options):
        """Start a process that is ended with the test."""
        with open(log, "wb") as out:
            process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=out, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def serve(self, root, *flags):
        """Start a server with the tokens "write" and "read", and return its URL."""
        log = self.folder() / "serve.log"
        tokens = {**os.environ, "PARTITA_TOKEN": "write", "PARTITA_READ_TOKEN": "read"}
        arguments = ["partita", "-C", root, "serve", "--no-build", "--listen", "127.0.0.1:0", *flags]
        server = self.start(arguments, log, env=tokens)

        def address():
            self.assertIsNone(server.poll(), log.read_text())
            return re.search(r" on (http://\S+)\n", log.read_text())

        return eventually(address, "the server listens")[1]
