"""The commands' answers, typed. Each keeps the whole of its JSON in `json`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from ._sets import AskPeriods, PartitionSet, read_set, read_sets
from ._text import read_time

# By dataset. Empty sets are left out.
Sets = dict[str, PartitionSet]


@dataclass(frozen=True)
class Status:
    """What is there of one dataset. `missing` includes `rejected` and `unavailable`."""

    fresh: PartitionSet
    stale: PartitionSet
    kept: PartitionSet
    missing: PartitionSet
    rejected: PartitionSet
    unavailable: PartitionSet
    late: PartitionSet
    running: PartitionSet
    failed: PartitionSet
    available_intervals: list[tuple[datetime, datetime]]
    missing_intervals: list[tuple[datetime, datetime]]
    paused: bool
    json: dict[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Reason:
    """Why some partitions are to be built, or are not."""

    verdict: str
    partitions: PartitionSet
    reason: str


@dataclass(frozen=True)
class Plan:
    """What a build would do."""

    build: Sets
    blocked: Sets
    waiting: Sets
    absent: Sets
    rejected: Sets
    overwrites: Sets
    reasons: list[Reason]
    tasks: int
    json: dict[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Failure:
    """A task that failed. `partitions` is a spec."""

    dataset: str
    partitions: str
    error: str
    log: str


@dataclass(frozen=True)
class Build:
    """What a build did, and why it left the rest."""

    built: Sets
    failed: Sets
    blocked: Sets
    waiting: Sets
    absent: Sets
    rejected: Sets
    reasons: list[Reason]
    failures: list[Failure]
    json: dict[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Cause:
    """One link in the chain that explains a partition's state."""

    dataset: str
    partition: str
    state: str
    reason: str
    causes: list["Cause"]
    json: dict[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Rows:
    """A query's result, which has a `len` and iterates over its rows, and what it lacks."""

    columns: list[str]
    types: list[str]
    rows: list[tuple[Any, ...]] = field(repr=False)
    missing: Sets
    rejected: Sets
    stale: Sets
    not_due: Sets
    unchecked: Sets
    json: dict[str, Any] = field(repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)


def read_status(dataset: str, answer: Any, ask: AskPeriods) -> Status:
    states = ["fresh", "stale", "kept", "missing", "rejected", "unavailable", "late", "running", "failed"]
    return Status(
        **{state: read_set(dataset, answer[state], ask) for state in states},
        available_intervals=[_read_interval(text) for text in answer["available_intervals"]],
        missing_intervals=[_read_interval(text) for text in answer["missing_intervals"]],
        paused=answer.get("paused", False),
        json=answer,
    )


def _read_interval(text: str) -> tuple[datetime, datetime]:
    start, end = text.split("/")
    return read_time(start), read_time(end)


def read_plan(answer: Any, ask: AskPeriods) -> Plan:
    verdicts = ["build", "blocked", "waiting", "absent", "rejected", "overwrites"]
    return Plan(
        **{verdict: read_sets(answer[verdict], ask) for verdict in verdicts},
        reasons=_read_reasons(answer, ask),
        tasks=answer["tasks"],
        json=answer,
    )


def read_build(answer: Any, ask: AskPeriods) -> Build:
    outcomes = ["built", "failed", "blocked", "waiting", "absent", "rejected"]
    failures = [
        Failure(task["dataset"], task["partitions"], task.get("error", ""), task.get("log", ""))
        for task in answer.get("failures", [])
    ]
    return Build(
        **{outcome: read_sets(answer[outcome], ask) for outcome in outcomes},
        reasons=_read_reasons(answer, ask),
        failures=failures,
        json=answer,
    )


def _read_reasons(answer: Any, ask: AskPeriods) -> list[Reason]:
    return [
        Reason(reason["verdict"], read_set(reason["dataset"], reason["partitions"], ask), reason["reason"])
        for reason in answer["reasons"] or []
    ]


def read_cause(answer: Any) -> Cause:
    causes = [read_cause(cause) for cause in answer.get("causes", [])]
    return Cause(answer["dataset"], answer["partition"], answer["state"], answer.get("reason", ""), causes, answer)


def read_rows(answer: Any, ask: AskPeriods) -> Rows:
    lacks = ["missing", "rejected", "stale", "not_due", "unchecked"]
    types = answer["types"]
    return Rows(
        **{lack: read_sets(answer[lack], ask) for lack in lacks},
        columns=answer["columns"],
        types=types,
        rows=[tuple(map(_read_value, types, row)) for row in answer["rows"]],
        json=answer,
    )


def _read_value(column_type: str, value: Any) -> Any:
    """Give all the numbers of a column one type: JSON spells 2.0 as 2, and nan as text."""
    if value is None:
        return None
    if column_type in ("FLOAT", "DOUBLE"):
        return float(value)
    if column_type.startswith("DECIMAL(") and column_type.endswith(")"):
        return Decimal(value)
    return value
