"""A project in a folder, reached by running the commands."""

import json
import math
import os
import tempfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from ._binary import find_binary
from ._client import Client, Request
from ._errors import Error, StoreError, UnmetError, UsageError
from ._process import Process

_ERRORS = {1: UnmetError, 2: UsageError, 3: StoreError}


class Project(Client):
    """The project in a folder. `env` and `now` are the commands' --env and --now."""

    def __init__(
        self, root: str | os.PathLike[str] = ".", *, env: str | None = None, now: str | datetime | None = None
    ) -> None:
        super().__init__(now)
        self._root = Path(root).absolute()
        self._env = env
        self._running: set[Process] = set()

    def __repr__(self) -> str:
        return f"Project({str(self._root)!r}, env={self._env!r}, now={self._now!r})"

    def _send(self, request: Request) -> Any:
        code, message, text = self._run(self._arguments(request))
        try:
            answer = json.loads(text, parse_float=Decimal if request.command == "query" else float)
        except ValueError:  # there is none, or a query failed midway
            answer = None
        if code == 0 and answer is not None:
            return answer
        if code in _ERRORS:
            raise _ERRORS[code](message, answer)
        ending = f"was ended by signal {-code}" if code < 0 else f"exited with {code} and gave no answer"
        raise Error(f"partita {request.command} {ending}\n{message}".strip())

    def _run(self, arguments: list[str]) -> tuple[int, str, bytes]:
        # With the answer in a file, one thread can follow stderr and no pipe fills.
        with tempfile.TemporaryFile() as out:
            process = Process(arguments, out)
            self._running.add(process)
            try:
                if self._stopped:
                    process.stop()
                code, message = process.finish()
            finally:
                self._running.discard(process)
            out.seek(0)
            return code, message, out.read()

    def _stop(self) -> None:
        super()._stop()
        for process in list(self._running):
            process.stop()

    def _arguments(self, request: Request) -> list[str]:
        options = {"directory": self._root, "env": self._env, "now": self._now, "json": True, **request.options}
        if "timeout" in options:
            options["timeout"] = f"{math.ceil(options['timeout'])}s"
        arguments = [find_binary(), request.command]
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            if value is not None:
                arguments.append(flag if value is True else f"{flag}={value}")
        arguments += [f"--where={text}" for text in request.where]
        # After --, what begins with a dash is still an argument.
        arguments.append("--")
        if request.spec is not None:
            return [*arguments, request.target or "", request.spec]
        if request.target is not None:
            return [*arguments, request.target]
        return arguments
