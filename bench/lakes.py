"""Makes and lists the tables of the lake workloads: lakes.py FORMAT make|append|import|list

Each has 100,000 files over 1,000 days, from 100 commits. Only their metadata is written, since listing opens none.
"""

import datetime
import json
import os
import sys
from collections.abc import Iterator

FIRST = datetime.datetime(2022, 4, 7, tzinfo=datetime.UTC)
COMMITS, DAYS_IN_COMMIT, FILES_IN_DAY = 100, 10, 100
Files = list[tuple[str, datetime.datetime]]


def commits(action: str) -> Iterator[Files]:
    """Yields each commit's files: a name, and the time of the first row. A file spans a minute."""
    if action == "append":
        yield [(f"late-{os.urandom(8).hex()}.parquet", FIRST)]
        return
    for commit in range(COMMITS):
        days = range(commit * DAYS_IN_COMMIT, (commit + 1) * DAYS_IN_COMMIT)
        starts = [FIRST + datetime.timedelta(days=day, minutes=n) for day in days for n in range(FILES_IN_DAY)]
        yield [(f"part-{os.urandom(16).hex()}.parquet", start) for start in starts]


def delta(action: str) -> None:
    from deltalake import DeltaTable, Field, Schema
    from deltalake.schema import PrimitiveType
    from deltalake.transaction import AddAction, RemoveAction

    if action == "list":
        print(len(DeltaTable("delta").file_uris()))
    if action not in ("make", "append"):
        return
    types = {"day": "date", "at": "timestamp", "amount": "long"}
    schema = Schema([Field(name, PrimitiveType(kind)) for name, kind in types.items()])
    table = DeltaTable.create("delta", schema, partition_by=["day"], mode="ignore")
    for files in commits(action):
        adds: list[AddAction | RemoveAction] = []
        for name, start in files:
            end = start + datetime.timedelta(seconds=59)
            stats = {
                "numRecords": 1000,
                "minValues": {"at": f"{start:%FT%T}Z", "amount": 1},
                "maxValues": {"at": f"{end:%FT%T}Z", "amount": 999},
                "nullCount": {"at": 0, "amount": 0},
            }
            day = f"{start:%F}"
            adds.append(AddAction(f"day={day}/{name}", 9000, {"day": day}, 0, True, json.dumps(stats)))
        table.create_write_transaction(adds, "append", schema, ["day"])
        table.update_incremental()
    if action == "make":
        table.create_checkpoint()


def iceberg(action: str) -> None:
    if action in ("import", "list"):
        from pyiceberg.table import StaticTable

        if action == "list":
            newest = max(name for name in os.listdir("iceberg/metadata") if name.endswith(".metadata.json"))
            print(sum(1 for _ in StaticTable.from_metadata("iceberg/metadata/" + newest).scan().plan_files()))
        return
    write_iceberg(action)


def write_iceberg(action: str) -> None:
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.partitioning import PartitionField, PartitionSpec
    from pyiceberg.schema import Schema
    from pyiceberg.transforms import DayTransform
    from pyiceberg.typedef import Record
    from pyiceberg.types import LongType, NestedField, TimestamptzType

    def bounds(seconds: int, amount: int) -> dict[int, bytes]:
        return {1: (seconds * 10**6).to_bytes(8, "little"), 2: amount.to_bytes(8, "little")}

    location = os.path.abspath("iceberg")
    catalog = SqlCatalog("bench", uri="sqlite:///catalog.db")
    catalog.create_namespace_if_not_exists("bench")
    schema = Schema(NestedField(1, "at", TimestamptzType()), NestedField(2, "amount", LongType()))
    spec = PartitionSpec(PartitionField(1, 1000, DayTransform(), "day"))
    table = catalog.create_table_if_not_exists("bench.events", schema, location, spec)
    for files in commits(action):
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            for name, start in files:
                seconds = int(start.timestamp())
                file = DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=f"{location}/data/day={start:%F}/{name}",
                    file_format=FileFormat.PARQUET,
                    partition=Record(seconds // 86400),
                    record_count=1000,
                    file_size_in_bytes=9000,
                    null_value_counts={1: 0, 2: 0},
                    lower_bounds=bounds(seconds, 1),
                    upper_bounds=bounds(seconds + 59, 999),
                )
                file.spec_id = table.spec().spec_id
                append.append_data_file(file)


{"delta": delta, "iceberg": iceberg}[sys.argv[1]](sys.argv[2])
