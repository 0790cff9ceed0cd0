"""Make, change and read one Delta or Iceberg table at a time, with the format's own library.

Each line of the input is a JSON list: a method of Table and its arguments. Each is answered by a line.
"""
import json
import os
import random
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from deltalake import DeltaTable, Field, write_deltalake
from deltalake.schema import PrimitiveType
from pyiceberg import transforms
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.table.snapshots import Operation, Summary
from pyiceberg.table.update.snapshot import _OverwriteFiles
from pyiceberg.typedef import EMPTY_DICT
from pyiceberg.types import LongType

Row = dict[str, Any]

SCHEMA = pa.schema({
    "id": pa.int64(), "ts": pa.timestamp("us", "UTC"), "day": pa.date32(), "shop": pa.string(), "amount": pa.int64(),
})
SHOPS = ["north", "a b/c%"]
# Midnight in New York, whose clocks change on the next day.
FIRST = datetime(2024, 3, 9, 5, tzinfo=UTC)
HOURS = 4 * 24 - 1


def matching(rows: list[Row]) -> str:
    return " OR ".join(f"id = {row['id']}" for row in rows)


class Table(ABC):
    def __init__(self) -> None:
        self.random = random.Random(0)
        self.last_id = 0
        self.last_column = 0

    @abstractmethod
    def schema(self) -> Any: ...

    @abstractmethod
    def delete_where(self, condition: str) -> None: ...

    @abstractmethod
    def read(self) -> Any:
        """Return all the rows, as Arrow."""

    @abstractmethod
    def write(self, rows: list[Row]) -> None: ...

    @abstractmethod
    def changes(self) -> list[Callable[[], None]]:
        """Return what may be done to the table next."""

    def seed(self, seed: int) -> None:
        """Get ready for steps. The first row outlasts them all, lest the days after it count as expired."""
        self.random.seed(seed)
        self.add(8, SHOPS[0], 0)

    def add(self, day: int, shop: str, amount: int) -> None:
        """Append one row, at noon of a day in March 2024."""
        self.write([self.new_row(datetime(2024, 3, day, 17, tzinfo=UTC)) | {"shop": shop, "amount": amount}])

    def rows(self) -> list[Row]:
        return list(self.read().to_pylist())

    def step(self) -> str:
        """Do something at random, and return its name."""
        change = self.random.choice(self.changes()) if len(self.rows()) > 1 else self.append
        change()
        return change.__name__

    def new_row(self, at: datetime) -> Row:
        self.last_id += 1
        row = {name: self.random.choice([None, 1, 2]) for name in self.extra_columns()}
        return row | {"id": self.last_id, "ts": at, "day": at.date(), "shop": self.random.choice(SHOPS), "amount": 0}

    def extra_columns(self) -> list[str]:
        return [name for name in self.schema().names if name not in SCHEMA.names]

    def new_column(self) -> str:
        self.last_column += 1
        return f"extra_{self.last_column}"

    def arrow(self, rows: list[Row]) -> Any:
        return pa.Table.from_pylist(rows, self.schema())

    def some_time(self, first_hour: int, hours: int) -> datetime:
        """Return a time that is often the first or the last microsecond of an hour."""
        hour = min(first_hour + self.random.randrange(hours), HOURS - 1)
        return FIRST + timedelta(hours=hour, microseconds=self.random.choice([0, 1234567, 3599999999]))

    def some_new_rows(self) -> list[Row]:
        first, hours = self.random.randrange(HOURS), self.random.choice([1, 8, 50])
        return [self.new_row(self.some_time(first, hours)) for _ in range(self.random.randint(1, 6))]

    def some_rows(self) -> list[Row]:
        rows = sorted(self.rows(), key=lambda row: row["id"])[1:]
        return self.random.sample(rows, min(len(rows), self.random.randint(1, 2)))

    def some_edited_rows(self) -> list[Row]:
        rows = self.some_rows()
        rows[0]["amount"] += 1
        if self.random.random() < 0.4:
            at = self.some_time(0, HOURS)
            rows[-1] |= {"ts": at, "day": at.date()}
        return rows

    def append(self) -> None:
        self.write(self.some_new_rows())

    def delete(self) -> None:
        self.delete_where(matching(self.some_rows()))

    def delete_day(self) -> None:
        self.delete_where(f"day = '{self.some_rows()[0]['day']}'")


class Delta(Table):
    def __init__(self, location: str, partitions: list[str], settings: dict[str, str]) -> None:
        super().__init__()
        # Old commits go when they are told to, and no sooner.
        settings |= {"delta.logRetentionDuration": "interval 0 seconds", "delta.enableExpiredLogCleanup": "false"}
        self.table = DeltaTable.create(location, SCHEMA, partition_by=partitions or None, configuration=settings)
        self.oldest = 1  # of the versions that can still be restored

    def schema(self) -> Any:
        return pa.schema(self.table.schema().to_arrow())

    def read(self) -> Any:
        return self.table.to_pyarrow_table(engine="datafusion").cast(self.schema())

    def write(self, rows: list[Row]) -> None:
        write_deltalake(self.table, self.arrow(rows), mode="append")

    def changes(self) -> list[Callable[[], None]]:
        changes = [self.append] * 4 + [self.delete, self.delete_day, self.update, self.merge, self.compact, self.cluster]
        changes += [self.checkpoint, self.expire, self.vacuum, self.add_column]
        if self.oldest < self.table.version():
            changes.append(self.roll_back)
        if self.extra_columns():
            changes.append(self.drop_column)
        return changes

    def delete_where(self, condition: str) -> None:
        self.table.delete(condition)

    def update(self) -> None:
        self.table.update({"amount": "amount + 1"}, predicate=f"id = {self.some_rows()[0]['id']}")

    def merge(self) -> None:
        source = self.arrow(self.some_edited_rows() + self.some_new_rows()[:1])
        merger = self.table.merge(source, "s.id = t.id", source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def compact(self) -> None:
        self.table.optimize.compact()

    def cluster(self) -> None:
        self.table.optimize.z_order(["ts"])

    def checkpoint(self) -> None:
        self.table.create_checkpoint()

    def expire(self) -> None:
        self.table.create_checkpoint()
        self.table.cleanup_metadata()
        self.oldest = self.table.version()

    def vacuum(self) -> None:
        self.table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
        self.oldest = self.table.version()

    def roll_back(self) -> None:
        self.table.restore(self.random.randrange(max(self.oldest, self.table.version() - 4), self.table.version()))

    def add_column(self) -> None:
        self.table.alter.add_columns(Field(self.new_column(), PrimitiveType("long")))

    def drop_column(self) -> None:
        rows = self.read().drop_columns(self.extra_columns()[0])
        partitions = self.table.metadata().partition_columns or None
        write_deltalake(self.table, rows, mode="overwrite", schema_mode="overwrite", partition_by=partitions)


class Replace(_OverwriteFiles):
    """PyIceberg has no compaction, so this commits an overwrite under that name."""

    def _summary(self, snapshot_properties: dict[str, str] = EMPTY_DICT) -> Summary:
        return Summary(Operation.REPLACE, **super()._summary(snapshot_properties).additional_properties)


TRANSFORMS: dict[str, tuple[str, Any]] = {
    "day": ("day", transforms.IdentityTransform()), "shop": ("shop", transforms.IdentityTransform()),
    "days": ("ts", transforms.DayTransform()), "hours": ("ts", transforms.HourTransform()),
    "months": ("ts", transforms.MonthTransform()), "bucket": ("id", transforms.BucketTransform(2)),
}


class Iceberg(Table):
    def __init__(self, location: str, partitions: list[str], settings: dict[str, str]) -> None:
        """The location is a REST catalog's address, in which the table is shop.sales, or else the table's own."""
        super().__init__()
        options = {"type": "sql", "uri": "sqlite:///:memory:", "warehouse": location}
        own: str | None = location
        if location.startswith("http"):
            options, own = {"type": "rest", "uri": location}, None
        if "AWS_ENDPOINT_URL" in os.environ:
            options["s3.endpoint"] = os.environ["AWS_ENDPOINT_URL"]
            options["s3.region"] = os.environ["AWS_REGION"]
            options["s3.access-key-id"] = os.environ["AWS_ACCESS_KEY_ID"]
            options["s3.secret-access-key"] = os.environ["AWS_SECRET_ACCESS_KEY"]
        catalog = load_catalog("test", **options)
        catalog.create_namespace("shop")
        self.table = catalog.create_table("shop.sales", SCHEMA, own, properties=settings)
        with self.table.update_spec() as spec:
            for name in partitions:
                spec.add_field(*TRANSFORMS[name])

    def schema(self) -> Any:
        return pa.schema((field.name, field.type) for field in self.table.schema().as_arrow())

    def read(self) -> Any:
        return self.table.scan().to_arrow()

    def write(self, rows: list[Row]) -> None:
        self.table.append(self.arrow(rows))

    def changes(self) -> list[Callable[[], None]]:
        changes = [self.append] * 4 + [self.delete, self.delete_day, self.update, self.merge, self.compact, self.compact]
        changes += [self.expire, self.vacuum, self.add_column]
        if self.table.format_version > 1:  # PyIceberg cannot write to the specs that this leaves in format 1
            changes.append(self.repartition)
        if len(self.table.snapshots()) > 1:
            changes += [self.roll_back] * 2
        if self.extra_columns():
            changes += [self.drop_column, self.rename_column]
        return changes

    def delete_where(self, condition: str) -> None:
        self.table.delete(condition)

    def replace_rows(self, rows: list[Row]) -> None:
        self.table.overwrite(self.arrow(rows), matching(rows))

    def update(self) -> None:
        self.replace_rows(self.some_edited_rows())

    def merge(self) -> None:
        self.replace_rows(self.some_edited_rows() + self.some_new_rows()[:1])

    def compact(self) -> None:
        old, rows = [task.file for task in self.table.scan().plan_files()], self.read()
        io = self.table.io
        with self.table.transaction() as transaction, Replace(Operation.OVERWRITE, transaction, io) as replace:
            for file in old:
                replace.delete_data_file(file)
            for file in _dataframe_to_data_files(self.table.metadata, rows, io):
                replace.append_data_file(file)

    def other_snapshots(self) -> list[int]:
        current = self.table.metadata.current_snapshot_id
        return [s.snapshot_id for s in self.table.snapshots() if s.snapshot_id != current]

    def expire(self) -> None:
        others = self.other_snapshots()
        if others:
            self.table.maintenance.expire_snapshots().by_ids(others[:self.random.randint(1, len(others))]).commit()

    def reachable(self) -> set[str]:
        paths = set()
        for snapshot in self.table.snapshots():
            paths.add(snapshot.manifest_list)
            for manifest in snapshot.manifests(self.table.io):
                paths.add(manifest.manifest_path)
                paths.update(entry.data_file.file_path for entry in manifest.fetch_manifest_entry(self.table.io))
        return paths

    def vacuum(self) -> None:
        before = self.reachable()
        self.expire()
        for path in before - self.reachable():
            self.table.io.delete(path)

    def roll_back(self) -> None:
        """Go to any recent snapshot, even one that an earlier rollback undid."""
        others = self.other_snapshots()
        self.table.manage_snapshots().set_current_snapshot(self.random.choice(others[-4:])).commit()

    def repartition(self) -> None:
        with self.table.update_spec() as spec:
            for field in self.table.spec().fields:
                spec.remove_field(field.name)
        with self.table.update_spec() as spec:
            spec.add_field(*self.random.choice(list(TRANSFORMS.values())))

    def add_column(self) -> None:
        self.table.update_schema().add_column(self.new_column(), LongType()).commit()

    def rename_column(self) -> None:
        self.table.update_schema().rename_column(self.extra_columns()[0], self.new_column()).commit()

    def drop_column(self) -> None:
        self.table.update_schema().delete_column(self.extra_columns()[0]).commit()


def main() -> None:
    table: Table | None = None
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            result = None
            if method == "delta":
                table = Delta(*arguments)
            elif method == "iceberg":
                table = Iceberg(*arguments)
            else:
                result = getattr(table, method)(*arguments)
            answer = {"result": result}
        except Exception:  # noqa: BLE001 - the test shows it
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer, default=lambda value: value.isoformat()), flush=True)


if __name__ == "__main__":
    main()
