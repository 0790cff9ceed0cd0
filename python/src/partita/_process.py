"""Running the program, so that it is stopped in good order and does not outlive its caller."""

import logging
import re
import subprocess
from collections import deque
from collections.abc import Iterable
from typing import IO

from ._errors import UsageError

log = logging.getLogger("partita")

# How the messages begin that a command tells on its way. All else on stderr is its error.
_WARNING = re.compile(r"warning: |failed: |more \w+ have failed|checks have found more")
_PROGRESS = re.compile(r"waiting: |[\d,]+ of [\d,]+ partition")
_KEPT_LINES = 200

# How long the program has to end its jobs and record what finished, once it is told to stop.
_GRACE_SECONDS = 30


class Process:
    """One run of the program.

    A second signal would end it before its jobs. So it has a session of its own, where neither Ctrl-C nor a signal to
    the caller's group reaches it, and is sent one SIGTERM: by `stop`, or by a guard if the caller dies.
    """

    def __init__(self, arguments: list[str], out: IO[bytes]) -> None:
        try:
            self._program = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise UsageError(f"cannot run {arguments[0]}: {error.strerror}") from error
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r line; kill -s TERM "$1"', "guard", str(self._program.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._stopped = False

    def finish(self) -> tuple[int, str]:
        """Wait for the exit code and the error's message. If the wait is interrupted, the program is ended first."""
        with self._guard, self._program:
            try:
                message = _follow(self._program.stderr or [])
                return self._program.wait(), message
            except BaseException:
                self._end()
                raise
            finally:
                self._guard.kill()

    def stop(self) -> None:
        """Tell the program to stop, and return at once."""
        if not self._stopped:
            self._stopped = True
            self._guard.kill()
            self._program.terminate()

    def _end(self) -> None:
        self.stop()
        try:
            self._program.communicate(timeout=_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            log.warning("partita did not stop within %d seconds, and is killed", _GRACE_SECONDS)
        finally:
            self._program.kill()


def _follow(stderr: Iterable[str]) -> str:
    """Log warnings and progress as they come, and return the rest."""
    error: deque[str] = deque(maxlen=_KEPT_LINES)
    level = None
    for line in stderr:
        if _WARNING.match(line):
            level = logging.WARNING
        elif _PROGRESS.match(line):
            level = logging.INFO
        elif not line[0].isspace():  # an indented line belongs to the message before it
            level = None
        if level is None:
            error.append(line)
        else:
            log.log(level, "%s", line.rstrip())
    return "".join(error).strip()
