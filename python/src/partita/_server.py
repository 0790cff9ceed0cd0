"""A project behind `partita serve`, reached by its HTTP API."""

import contextlib
import http.client
import json
import time
import urllib.error
import urllib.parse
import urllib.request
from datetime import datetime
from typing import Any

from ._client import Client, Request
from ._errors import Error, ServerError, StoreError, UnmetError, UsageError
from ._process import log

_ERRORS = {409: UnmetError, 429: ServerError, 500: StoreError, 503: ServerError}
_DECLARATIONS = {"mark": "marks", "restate": "restatements"}

# A server answers within a minute, or says that it cannot.
_ANSWER_SECONDS = 120
# A build goes on while its server is out of reach, so it is followed through a short outage.
_OUTAGE_SECONDS = 60
_FIRST_PAUSE = 0.1
_LONGEST_BUILD_PAUSE = 1
_LONGEST_WAIT_PAUSE = 30


class Server(Client):
    """The project that a server serves, in the environment that it was started in. `now` is for questions only."""

    def __init__(self, url: str, *, token: str | None = None, now: str | datetime | None = None) -> None:
        super().__init__(now)
        parts = urllib.parse.urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
            raise UsageError("cannot read the server's URL\n    write it as http://HOST:PORT, and give the token apart")
        self._url = url.rstrip("/")
        self._token = (token or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise UsageError("the token has characters that a header cannot hold")

    def __repr__(self) -> str:
        return f"Server({self._url!r}, now={self._now!r})"

    def _send(self, request: Request) -> Any:
        self._refuse_what_no_route_does(request)
        if self._stopped:
            raise UnmetError("interrupted")
        fields = {"target": request.target, "spec": request.spec, "where": request.where, **request.options}
        fields = {name: value for name, value in fields.items() if value is not None}
        if request.command == "build":
            return self._build(fields)
        if request.command in _DECLARATIONS:
            answer = self._call(_DECLARATIONS[request.command], fields)
            for warning in answer.get("warnings", []):
                log.warning("warning: %s", warning)
            return answer
        if request.command == "wait":
            return self._wait(fields)
        return self._ask(request.command, fields)

    def _refuse_what_no_route_does(self, request: Request) -> None:
        instead = "\n    use partita.Project on a machine that has the project"
        if request.command == "query":
            raise UsageError("a server runs no SQL that is sent to it" + instead)
        if request.command == "restate" and "allow_loss" in request.options:
            raise UsageError("a server does not restate with allow_loss" + instead)
        if "jobs" in request.options:
            raise UsageError("a server's builds share its own -j\n    leave off jobs")
        if self._now is not None and (request.command == "build" or request.command in _DECLARATIONS):
            raise UsageError(f"a server does not {request.command} at another time than its own\n    leave off now")

    def _build(self, fields: dict[str, Any]) -> Any:
        build = self._call("builds", fields)
        try:
            build = self._follow(build)
        except Error:
            raise
        except BaseException:  # Ctrl-C, or a scheduler's timeout
            with contextlib.suppress(Error):
                self._cancel(build)
            raise
        result = build.get("result")
        if build["state"] == "succeeded" and result is not None:
            return result
        summary = f"build {build['id']} ended as {build['state']}"
        if result is None:
            summary += ", but its result is too large to send, or the server no longer has it"
        if build["state"] == "succeeded":
            raise Error(summary + "\n    ask for the status of its partitions")
        if build["state"] == "failed" and build.get("error"):  # and not just a job
            raise StoreError(f"{summary}: {build['error']}", result)
        raise UnmetError(f"{summary}\n{build.get('error', '')}".strip(), result)

    def _follow(self, build: Any) -> Any:
        pause, heard, cancelled = _FIRST_PAUSE, time.monotonic(), False
        while build["state"] == "running":
            time.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_BUILD_PAUSE)
            try:
                if self._stopped and not cancelled:
                    self._cancel(build)
                    cancelled = True
                build = self._call(f"builds/{build['id']}")
                heard = time.monotonic()
            except ServerError as error:
                if time.monotonic() - heard > _OUTAGE_SECONDS:
                    raise ServerError(f"build {build['id']} may still be running: {error}") from error
        return build

    def _cancel(self, build: Any) -> None:
        with contextlib.suppress(UnmetError):  # it has just ended
            self._call(f"builds/{build['id']}/cancel", {})

    def _wait(self, fields: dict[str, Any]) -> Any:
        timeout = fields.pop("timeout", float("inf"))
        deadline, pause = time.monotonic() + timeout, _FIRST_PAUSE
        while True:
            answer = self._ask("ready", fields)
            if answer["ready"]:
                return answer
            awaited = f"{fields['target']} {answer['waiting_for']}"
            left = deadline - time.monotonic()
            if left <= 0:
                raise UnmetError(f"gave up after {timeout:g}s: {awaited}", answer)
            log.info("waiting: %s", awaited)
            fields["asked"] = answer["asked"]
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, _LONGEST_WAIT_PAUSE)

    def _ask(self, route: str, fields: dict[str, Any]) -> Any:
        query = {name: "true" if value is True else value for name, value in fields.items()}
        if self._now is not None:
            query["now"] = self._now
        return self._call(route + "?" + urllib.parse.urlencode(query, doseq=True, quote_via=urllib.parse.quote))

    def _call(self, route: str, body: dict[str, Any] | None = None) -> Any:
        """GET a route, or POST a body to it."""
        request = urllib.request.Request(f"{self._url}/api/v1/{route}")
        if body is not None:
            request.data = json.dumps(body).encode()
            request.add_header("Content-Type", "application/json")
        if self._token:
            request.add_header("Authorization", "Bearer " + self._token)
        try:
            with urllib.request.build_opener(_NoRedirects).open(request, timeout=_ANSWER_SECONDS) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            with refusal:
                raise self._error_of(refusal) from None
        except (OSError, http.client.HTTPException) as error:
            raise ServerError(f"cannot reach {self._url}: {getattr(error, 'reason', error)}") from error
        except ValueError as error:
            raise UsageError(f"{self._url} does not answer as partita serve does\n    check the URL") from error

    def _error_of(self, refusal: urllib.error.HTTPError) -> Error:
        try:
            problem = json.load(refusal)
            message = f"{problem['error']}\n    {problem.get('fix', '')}".strip()
        except (ValueError, KeyError, TypeError, OSError, http.client.HTTPException):  # a proxy's answer
            kind = ServerError if refusal.code >= 500 or refusal.code == 429 else UsageError
            return kind(f"{self._url} answered {refusal.code} {refusal.reason}")
        return _ERRORS.get(refusal.code, UsageError)(message)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token to another host, and turn a POST into a GET."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None
