"""The pipeline as Dagster's assets: pipeline.py START END missing, or pipeline.py START END run FIRST LAST.

It runs in one process, with no daemon or web server, and each asset builds its whole range in one query.
"""

import json
import sys
from pathlib import Path

import dagster as dg
import duckdb

DAYS = dg.DailyPartitionsDefinition(start_date=sys.argv[1], end_date=sys.argv[2])


def make_asset(name: str, inputs: list[str], query: str) -> dg.AssetsDefinition:
    @dg.asset(name=name, deps=inputs, partitions_def=DAYS, backfill_policy=dg.BackfillPolicy.single_run())
    def build(context: dg.AssetExecutionContext, db: dg.ResourceParam[duckdb.DuckDBPyConnection]) -> None:
        window = context.partition_time_window
        bounds = {"start": window.start.date(), "end": window.end.date()}
        db.execute(f"create table if not exists {name} (day date, shop text, amount bigint)")
        db.begin()
        db.execute(f"delete from {name} where day >= $start and day < $end", bounds)
        db.execute(f"insert into {name} {query}", bounds)
        db.commit()

    return build


def run(instance: dg.DagsterInstance, assets: list[dg.AssetsDefinition], first: str, last: str) -> None:
    with duckdb.connect("db.duckdb") as db:
        dg.materialize(
            assets,
            instance=instance,
            resources={"db": db},
            tags={"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last},
            run_config={"loggers": {"console": {"config": {"log_level": "ERROR"}}}},
        )


def print_missing(instance: dg.DagsterInstance, assets: list[dg.AssetsDefinition]) -> None:
    days = set(DAYS.get_partition_keys())
    for asset in assets:
        print(asset.key.to_user_string(), sorted(days - instance.get_materialized_partitions(asset.key)))


def main() -> None:
    assets = [make_asset(name, **model) for name, model in json.loads(Path("models.json").read_text()).items()]
    with dg.DagsterInstance.from_config(str(Path.cwd())) as instance:
        if sys.argv[3] == "run":
            run(instance, assets, sys.argv[4], sys.argv[5])
        else:
            print_missing(instance, assets)


main()
