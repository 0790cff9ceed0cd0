"""What a project and a server have in common: the calls, their arguments and their answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from ._answers import Build, Cause, Plan, Rows, Status, read_build, read_cause, read_plan, read_rows, read_status
from ._errors import Error, UsageError
from ._sets import PartitionSet, describe, read_set, read_sets
from ._text import escape

# Key values by key, or filters as the command line writes them.
Where = Mapping[str, str | Iterable[str]] | str | list[str] | None

_SHOWN_PROBLEMS = 10
_SHOWN_LOG_LINES = 15


@dataclass(frozen=True)
class Request:
    """One command. Its options go by the API's names, and hold only those that are set."""

    command: str
    target: str | None
    spec: str | None
    where: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


class Client(ABC):
    def __init__(self, now: str | datetime | None) -> None:
        self._now = now.isoformat(timespec="seconds") if isinstance(now, datetime) else now
        if self._now == "":
            raise UsageError("now is empty\n    give a time, or None for the clock")
        self._stopped = False

    @abstractmethod
    def _send(self, request: Request) -> Any:
        """Return the command's JSON, or raise an Error that holds it if there is any."""

    def _stop(self) -> None:
        """End the calls that are under way, and any later ones. Another thread or a signal's handler may call it."""
        self._stopped = True

    def status(
        self, target: str | None = None, spec: str | None = None, *, where: Where = None, grain: str | None = None
    ) -> dict[str, Status]:
        """Say what is there, by dataset."""
        answer = self._send(_request("status", target, spec, where, grain=grain))
        return {name: read_status(name, status, self._periods) for name, status in answer["datasets"].items()}

    def plan(
        self,
        target: str | None = None,
        spec: str | None = None,
        *,
        where: Where = None,
        missing: bool = False,
        force: bool = False,
        only: bool = False,
        allow_loss: bool = False,
    ) -> Plan:
        """Say what `build` would do."""
        request = _request("plan", target, spec, where, missing=missing, force=force, only=only, allow_loss=allow_loss)
        return read_plan(self._send(request), self._periods)

    def build(
        self,
        target: str | None = None,
        spec: str | None = None,
        *,
        where: Where = None,
        missing: bool = False,
        force: bool = False,
        only: bool = False,
        allow_loss: bool = False,
        newest_first: bool = False,
        fail_fast: bool = False,
        jobs: int | None = None,
    ) -> Build:
        """Build what is missing or stale, and wait for the end. If it raises, `answer` says what was built."""
        request = _request(
            "build",
            target,
            spec,
            where,
            missing=missing,
            force=force,
            only=only,
            allow_loss=allow_loss,
            newest_first=newest_first,
            fail_fast=fail_fast,
            jobs=jobs,
        )
        try:
            return read_build(self._send(request), self._periods)
        except Error as error:
            if error.answer is None:
                raise
            build = read_build(error.answer, self._periods)
            raise type(error)(_explain(build, str(error)), build) from None

    def deps(self, dataset: str, spec: str | None = None, *, where: Where = None) -> dict[str, PartitionSet]:
        """Say which partitions these read directly, by input. With no spec, it answers for a sample."""
        answer = self._send(_request("deps", dataset, spec, where))
        aliases = answer.get("aliases", {})
        return {name: read_set(aliases.get(name, name), read, self._periods) for name, read in answer["inputs"].items()}

    def impact(self, dataset: str, spec: str, *, where: Where = None) -> dict[str, PartitionSet]:
        """Say which due partitions read these at any depth, by dataset."""
        return read_sets(self._send(_request("impact", dataset, spec, where))["datasets"], self._periods)

    def why(self, dataset: str, partition: str) -> Cause:
        """Explain a partition's state, down to the source."""
        return read_cause(self._send(_request("why", dataset, partition, None)))

    def wait(self, dataset: str, spec: str, *, where: Where = None, timeout: float | timedelta | None = None) -> None:
        """Return once the partitions are due, there, checked and fresh. After `timeout` seconds, raise UnmetError."""
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        if seconds is not None and not 0 <= seconds < float("inf"):
            raise UsageError(f"the timeout is {timeout}\n    give 0 to look once, more to wait, or None for no limit")
        self._send(_request("wait", dataset, spec, where, timeout=seconds))

    def mark(self, dataset: str, spec: str, *, where: Where = None) -> dict[str, PartitionSet]:
        """Declare partitions present and fresh. Return those that it applied to, which their store must hold."""
        return read_sets(self._send(_request("mark", dataset, spec, where))["datasets"], self._periods)

    def restate(
        self, dataset: str, spec: str, *, where: Where = None, allow_loss: bool = False
    ) -> dict[str, PartitionSet]:
        """Declare a source changed, or built partitions stale. Return those that it applied to."""
        answer = self._send(_request("restate", dataset, spec, where, allow_loss=allow_loss))
        return read_sets(answer["datasets"], self._periods)

    def query(self, sql: str, spec: str | None = None, *, where: Where = None, complete: bool = False) -> Rows:
        """Run one SELECT over datasets. With `complete`, raise UnmetError if the answer would lack anything."""
        try:
            return read_rows(self._send(_request("query", sql, spec, where, complete=complete)), self._periods)
        except Error as error:
            if error.answer is not None:
                error.answer = read_rows(error.answer, self._periods)
            raise

    def _periods(self, dataset: str, time: str) -> list[dict[str, str]]:
        periods: list[dict[str, str]] = self._send(Request("periods", dataset, time))["periods"]
        return periods


def _request(command: str, target: str | None, spec: str | None, where: Where, **options: Any) -> Request:
    # Empty text is most often a variable that was not set, and must not come to mean everything.
    for name, value in [("target", target), ("spec", spec)]:
        if value is not None and not isinstance(value, str):
            raise TypeError(f"the {name} must be text, not {type(value).__name__}")
        if value is not None and not value.strip():
            raise UsageError(f"the {'query' if command == 'query' and name == 'target' else name} is empty")
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    return Request(command, target, spec, filters(where), given)


def filters(where: Where) -> list[str]:
    """Return `where` as the command line writes it."""
    if where is None:
        return []
    if isinstance(where, str):
        return [where]
    if not isinstance(where, Mapping):
        return list(where)
    written = []
    for key, values in where.items():
        listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        if any(value is None for value in listed):
            raise UsageError(f"where has None for the key {key}\n    leave the key out to mean all its values")
        written.append(key + "=" + ",".join(escape(str(value)) for value in listed))
    return written


def _explain(build: Build, said: str) -> str:
    """Return the message of a build that did not do all that was asked. `said` is the error that ended it, if any."""
    problems = []
    for failure in build.failures:
        output = [f"\n    | {line}" for line in failure.log.splitlines()[-_SHOWN_LOG_LINES:]]
        problems.append(f"failed: {failure.dataset} {failure.partitions}: {failure.error}" + "".join(output))
    for reason in build.reasons:
        problems.append(f"{reason.verdict}: {describe(reason.partitions)}: {reason.reason}")
    if len(problems) > _SHOWN_PROBLEMS:
        problems[_SHOWN_PROBLEMS:] = [f"… and {len(problems) - _SHOWN_PROBLEMS} more"]
    if build.json.get("interrupted"):
        problems.insert(0, "interrupted; what finished is kept")
    return "\n".join([said, *problems]).strip() or "the build did not do all that was asked"
