"""What a job is given: the file that PARTITA_CONTEXT names, typed."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from ._errors import UsageError
from ._text import read_time

Place = str | os.PathLike[str]


class Window(NamedTuple):
    """The half-open stretch of time that a job is to read: `dstart` and `dend`."""

    start: datetime
    end: datetime


@dataclass(init=False)
class Partition:
    """One partition that a task writes. `start` and `end` are half-open.

    `out` is where to write it: a path, an s3:// URL or a table's name. `outs` has the same for each dataset that is
    `made_by` this one. In a test, times may be RFC 3339 text, and the window is by default the partition's own span.
    """

    id: str
    start: datetime
    end: datetime
    window: Window
    outs: dict[str, str]
    _out: str | None

    def __init__(
        self,
        id: str,
        start: datetime | str,
        end: datetime | str,
        *,
        out: Place | None = None,
        outs: Mapping[str, Place] | None = None,
        window: tuple[datetime | str, datetime | str] | None = None,
    ) -> None:
        self.id = id
        self.start = _instant(start)
        self.end = _instant(end)
        self.window = _window(window or (start, end))
        self.outs = {dataset: os.fspath(place) for dataset, place in (outs or {}).items()}
        self._out = None if out is None else os.fspath(out)

    @property
    def out(self) -> str:
        if self._out is None:
            raise UsageError(f"the partition {self.id} has no place to be written\n    its dataset needs a store")
        return self._out


@dataclass(init=False)
class Task:
    """One run of a job: one partition, or a batch of adjacent ones with the same key values.

    `inputs` lists, by input, the paths or URLs of what is needed, or its ids where it has no files.
    """

    dataset: str
    partitions: list[Partition]
    window: Window
    keys: dict[str, str]
    vars: dict[str, str]
    inputs: dict[str, list[str]]
    assets: str | None
    env: str | None

    def __init__(
        self,
        dataset: str,
        partitions: Iterable[Partition],
        *,
        inputs: Mapping[str, Iterable[Place]] | None = None,
        keys: Mapping[str, str] | None = None,
        vars: Mapping[str, str] | None = None,
        window: tuple[datetime | str, datetime | str] | None = None,
        assets: Place | None = None,
        env: str | None = None,
    ) -> None:
        self.dataset = dataset
        self.partitions = list(partitions)
        if not self.partitions:
            raise ValueError("a task needs at least one partition")
        windows = [partition.window for partition in self.partitions]
        self.window = _window(window or (min(w.start for w in windows), max(w.end for w in windows)))
        self.keys = dict(keys or {})
        self.vars = dict(vars or {})
        self.inputs = {name: _places(name, places) for name, places in (inputs or {}).items()}
        self.assets = None if assets is None else os.fspath(assets)
        self.env = env

    @property
    def start(self) -> datetime:
        return self.partitions[0].start

    @property
    def end(self) -> datetime:
        return self.partitions[-1].end

    @property
    def out(self) -> str:
        """Where to write. In a batch whose partitions each have their own place, it raises UsageError."""
        if len({partition.out for partition in self.partitions}) > 1:
            raise self._in_a_batch("out")
        return self.partitions[0].out

    @property
    def outs(self) -> dict[str, str]:
        """`out` for each dataset that is `made_by` this one."""
        if any(partition.outs != self.partitions[0].outs for partition in self.partitions):
            raise self._in_a_batch("outs")
        return self.partitions[0].outs

    def _in_a_batch(self, name: str) -> UsageError:
        return UsageError(
            f"this task is a batch of {len(self.partitions)} partitions, each with a place of its own\n"
            f"    write to partition.{name} for each partition in task.partitions"
        )

    @contextlib.contextmanager
    def as_current(self) -> Iterator["Task"]:
        """For a job's tests: within the block, `partita.task()` returns this task."""
        _made_current.append(self)
        try:
            yield self
        finally:
            _made_current.pop()


_made_current: list[Task] = []


def task() -> Task:
    """Return the task that Partita started this process for."""
    if _made_current:
        return _made_current[-1]
    path = os.environ.get("PARTITA_CONTEXT")
    if not path:
        raise UsageError(
            "PARTITA_CONTEXT is not set, so this process is no job of Partita's\n"
            "    run it by `partita build` or `partita preview`; in a test, use partita.Task(…).as_current()"
        )
    with open(path, "rb") as file:
        context = json.load(file)
    return Task(
        context["dataset"],
        [_read_partition(partition) for partition in context["partitions"]],
        inputs=context["inputs"],
        keys=context["keys"],
        vars=context.get("vars"),
        window=(context["dstart"], context["dend"]),
        assets=context.get("assets"),
        env=os.environ.get("PARTITA_ENV") or None,
    )


def _read_partition(fields: Any) -> Partition:
    return Partition(
        fields["id"],
        fields["start"],
        fields["end"],
        out=fields.get("out"),
        outs=fields.get("outs"),
        window=(fields["dstart"], fields["dend"]),
    )


def _instant(time: datetime | str) -> datetime:
    instant = read_time(time) if isinstance(time, str) else time
    if instant.tzinfo is None:
        raise ValueError(f"{time} has no offset, as a real task's times do; write it as 2024-03-05T00:00:00Z")
    return instant


def _window(ends: tuple[datetime | str, datetime | str]) -> Window:
    return Window(_instant(ends[0]), _instant(ends[1]))


def _places(name: str, places: Iterable[Place]) -> list[str]:
    if isinstance(places, str | os.PathLike):
        raise TypeError(f"the input {name} must be a list of places")
    return [os.fspath(place) for place in places]
