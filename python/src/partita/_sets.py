"""Sets of partitions, which stay ranges until they are iterated."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ._errors import Error
from ._text import escape, read_time, time_spec

# Asks Partita for `periods DATASET TIME`.
AskPeriods = Callable[[str, str], list[dict[str, str]]]

# An iteration remembers about this many periods, which the slices of all key values share.
_REMEMBERED = 200_000
_SHOWN_SLICES = 4


@dataclass(frozen=True)
class Slice:
    """Adjacent partitions with the same key values. `first` and `last` are time ids; `start` and `end` are half-open.

    In a dataset without time, those four are None.
    """

    keys: Mapping[str, str]
    count: int
    first: str | None
    last: str | None
    start: datetime | None
    end: datetime | None

    @property
    def spec(self) -> str:
        """The spec that names these partitions."""
        return _join(self.first if self.count == 1 else f"{self.first}/{self.last}", self.keys)


@dataclass(frozen=True, repr=False)
class PartitionSet:
    """Some partitions of one dataset. `len` counts them, and iterating gives their ids, by key values and then time."""

    dataset: str
    slices: tuple[Slice, ...]
    _ask_periods: AskPeriods = field(compare=False)

    @property
    def spec(self) -> str:
        """The spec that names these partitions. An empty set's is empty, which every call refuses."""
        return ",".join(piece.spec for piece in self.slices)

    def __len__(self) -> int:
        return sum(piece.count for piece in self.slices)

    def __iter__(self) -> Iterator[str]:
        calendar = _Calendar(self)
        for piece in self.slices:
            for time_id in calendar.ids(piece):
                yield _join(time_id, piece.keys)

    def __repr__(self) -> str:
        return f"<PartitionSet of {len(self)}: {describe(self)}>"


class _Calendar:
    """The time ids between a slice's ends. Only Partita knows a dataset's calendar, so they are asked of it."""

    def __init__(self, partitions: PartitionSet) -> None:
        self._dataset = partitions.dataset
        self._ask = partitions._ask_periods
        self._end = max((piece.end for piece in partitions.slices if piece.end), default=None)
        # The id and the end of each period, by its start.
        self._known: dict[datetime, tuple[str, datetime]] = {}

    def ids(self, piece: Slice) -> Iterator[str | None]:
        if piece.start is None or piece.end is None or piece.count <= 2:
            yield from (piece.first, piece.last)[: piece.count]
            return
        at = piece.start
        for number in range(1, piece.count + 1):
            time_id, at = self._period(at)
            if number == 1 and time_id != piece.first or (number == piece.count) != (at >= piece.end):
                raise self._changed()
            yield time_id

    def _period(self, start: datetime) -> tuple[str, datetime]:
        if start not in self._known and self._end:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            for period in self._ask(self._dataset, time_spec(start, self._end)):
                self._known[read_time(period["start"])] = period["id"], read_time(period["end"])
        if start not in self._known:
            raise self._changed()
        return self._known[start]

    def _changed(self) -> Error:
        return Error(f"the calendar of {self._dataset} has changed since this set was made\n    ask for the set again")


def _join(time_part: str | None, keys: Mapping[str, str]) -> str:
    parts = [escape(value) for value in keys.values()]
    if time_part is not None:
        parts.insert(0, time_part)
    return "|".join(parts) if parts else "NP"


def describe(partitions: PartitionSet) -> str:
    """Return the dataset's name and the first few slices, for people."""
    specs = [piece.spec for piece in partitions.slices[:_SHOWN_SLICES]]
    if len(partitions.slices) > _SHOWN_SLICES:
        specs.append("…")
    return f"{partitions.dataset} {','.join(specs)}".rstrip()


def read_set(dataset: str, answer: Any, ask: AskPeriods) -> PartitionSet:
    return PartitionSet(dataset, tuple(_read_slice(piece) for piece in answer["slices"]), ask)


def read_sets(answer: Any, ask: AskPeriods) -> dict[str, PartitionSet]:
    return {dataset: read_set(dataset, partitions, ask) for dataset, partitions in (answer or {}).items()}


def _read_slice(piece: Any) -> Slice:
    if "first" not in piece:
        return Slice(piece["keys"], piece["count"], None, None, None, None)
    start, end = read_time(piece["start"]), read_time(piece["end"])
    return Slice(piece["keys"], piece["count"], piece["first"], piece["last"], start, end)
