"""Serves fakesnow on loopback, with what it lacks of Snowflake, or as a stand-in for BigQuery.

As BigQuery it keeps only Snowflake's protocol. sqlglot parses each script as BigQuery's, and DuckDB runs it.
"""

from __future__ import annotations

import asyncio
import gzip
import importlib
import json
import re
import sys
import time
import uuid
from base64 import b64encode
from collections import defaultdict
from typing import Any

import duckdb
import pyarrow as pa
import sqlglot
import uvicorn
from fakesnow.arrow import to_ipc, to_sf
from fakesnow.rowtype import describe_as_rowtype
from sqlglot import exp
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

server = importlib.import_module("fakesnow.server")  # a function of that name hides it
described = importlib.import_module("fakesnow.transforms.transforms").SQL_DESCRIBE_TABLE
described.template = described.template.replace('NULL::VARCHAR AS "comment"', 'COMMENT AS "comment"')
DIALECT, PORT = sys.argv[1], int(sys.argv[2])
statements: list[dict[str, str]] = []
users: dict[str, str] = {}  # by token
jobs: dict[str, tuple[str, Any]] = {}  # the text and the connection of each that runs
turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by token
partitioned: dict[str, str] = {}  # a column, by table

BIGQUERY_TYPES = {
    "BIGINT": "INT64",
    "INTEGER": "INT64",
    "HUGEINT": "INT64",
    "DOUBLE": "FLOAT64",
    "VARCHAR": "STRING",
    "BLOB": "BYTES",
    "BOOLEAN": "BOOL",
    "TIMESTAMP": "DATETIME",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
    "DECIMAL(38,9)": "NUMERIC",
    "DECIMAL(38,20)": "BIGNUMERIC",
    '"NULL"': "INT64",
}


async def body_of(request: Request) -> dict[str, Any]:
    body = await request.body()
    return json.loads(gzip.decompress(body) if request.headers.get("Content-Encoding") == "gzip" else body)


def duck_of(request: Request) -> Any:
    return server.to_conn(server.to_token(request))._duck_conn


async def login(request: Request) -> JSONResponse:
    response = await server.login_request(request)
    users[json.loads(response.body)["data"]["token"]] = (await body_of(request))["data"]["LOGIN_NAME"]
    return response


async def query(request: Request) -> JSONResponse:
    body = await body_of(request)
    text = body["sqlText"]
    statements.append({"text": text, "tag": (body.get("parameters") or {}).get("QUERY_TAG", "")})
    duck, job = duck_of(request), str(uuid.uuid4())
    jobs[job] = text, duck
    try:
        if DIALECT == "bigquery":
            return await run_in_threadpool(run_bigquery, duck, text)
        if match := re.search(r"SYSTEM\$LAST_CHANGE_COMMIT_TIME\('(.*)'\)", text):
            return answer(duck, f"SELECT concat(count(*), sum(hash(t))) FROM {match[1]} t")
        return await run_snowflake(request, duck, body)
    finally:
        del jobs[job]


async def run_snowflake(request: Request, duck: Any, body: dict[str, Any]) -> JSONResponse:
    text = body["sqlText"]
    if text.startswith("COPY INTO IDENTIFIER(?)"):  # fakesnow forgets the format of a stage
        table = body.pop("bindings")["1"]["value"]
        body["sqlText"] = text.replace("IDENTIFIER(?)", table) + " FILE_FORMAT = (TYPE = PARQUET)"
        request._body = json.dumps(body).encode()
    async with turns[server.to_token(request)]:  # a load sends several statements at once
        response = await server.query_request(request)
    if table := re.match(r"(?:CREATE TABLE IF NOT EXISTS|ALTER TABLE) (\S+)", text):
        for column, comment in re.findall(r'("\w+") \S+ COMMENT (\'.*?\')', text):
            duck.execute(f"COMMENT ON COLUMN {table[1]}.{column} IS {comment}")
    return response


async def abort(request: Request) -> JSONResponse:
    if DIALECT == "snowflake":  # BigQuery's driver sends no such thing
        await run_in_threadpool(interrupt, duck_of(request))
    return JSONResponse({"success": True})


def interrupt(duck: Any) -> None:
    while any(duck is own for _, own in list(jobs.values())):  # its statement may be yet to start
        duck.interrupt()
        time.sleep(0.05)


async def expire(request: Request) -> JSONResponse:
    """Ends a user's sessions, as Snowflake does once they have been idle."""
    for token, user in users.items():
        if user == request.query_params["user"] and token in server.sessions:
            await run_in_threadpool(server.sessions.pop(token)._duck_conn.close)
    return JSONResponse(None)


async def take_statements(_: Request) -> JSONResponse:
    taken = statements[:]
    statements.clear()
    return JSONResponse(taken)


async def running(_: Request) -> JSONResponse:
    return JSONResponse([text for text, _ in jobs.values()])


def answer(duck: Any, select: str) -> JSONResponse:
    rowtype = describe_as_rowtype(duck.execute("DESCRIBE " + select).fetchall())
    rows = duck.execute(select).to_arrow_table()
    in_utc = [f.with_type(pa.timestamp("us", "UTC")) if getattr(f.type, "tz", None) else f for f in rows.schema]
    data = {"rowtype": [], "total": rows.num_rows, "queryResultFormat": "arrow", "rowsetBase64": ""}
    if rows.num_rows:  # BigQuery's driver gives an empty result no columns
        encoded = to_ipc(to_sf(rows.cast(pa.schema(in_utc)), rowtype))
        data |= {"rowtype": rowtype, "rowsetBase64": b64encode(encoded).decode()}
    return JSONResponse({"data": data, "success": True})


def run_bigquery(duck: Any, script: str) -> JSONResponse:
    duck.execute("CREATE TEMP MACRO IF NOT EXISTS farm_fingerprint(t) AS (hash(t) >> 1)::BIGINT")
    try:
        *first, last = [s for s in sqlglot.parse(script, read="bigquery") if s]
        for statement in first:
            duck.execute(translate(duck, statement))
        return answer(duck, translate(duck, last))
    except (duckdb.Error, sqlglot.errors.SqlglotError) as e:
        message = f"googleapi: Error 400: {e}, invalidQuery"
        return JSONResponse({"data": {"sqlState": "42000"}, "code": "1003", "message": message, "success": False})


def translate(duck: Any, statement: exp.Expr) -> str:
    text = statement.sql("bigquery", comments=False)
    if match := re.fullmatch(r"SET @@(time_zone|query_label) = ('.*')", text):
        return f"SET TimeZone = {match[2]}" if match[1] == "time_zone" else "SELECT 1"
    if match := re.fullmatch(r"CALL BQ.JOBS.CANCEL\('(.*)'\)", text):
        interrupt(jobs[match[1]][1])
        return "SELECT 1"
    if isinstance(statement, exp.Command):
        raise sqlglot.errors.ParseError("sqlglot does not know " + text)
    if layout := statement.find(exp.Properties):
        if by := layout.find(exp.PartitionedByProperty):
            partitioned[statement.find(exp.Table).name] = by.find(exp.Identifier).name
        layout.pop()
    for kind in statement.find_all(exp.DataType):
        if kind.is_type("decimal") and not kind.expressions:
            kind.replace(exp.DataType.build("DECIMAL(38, 9)"))
        elif kind.is_type("bigdecimal"):
            kind.replace(exp.DataType.build("DECIMAL(38, 20)"))
    for seconds in list(statement.find_all(exp.UnixSeconds)):  # sqlglot would round
        seconds.replace(exp.func("floor", exp.Anonymous(this="epoch", expressions=[seconds.this])))
    for table in list(statement.find_all(exp.Table)):
        if table.name.startswith("INFORMATION_SCHEMA."):
            view = "fake_" + table.name.split(".")[1].lower()
            duck.register(view, catalog(duck, view, table.db or "public", re.search(r"table_name = '(.*?)'", text)))
            table.replace(exp.table_(view, alias=table.alias or view))
    return statement.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def catalog(duck: Any, view: str, dataset: str, named: re.Match[str] | None) -> pa.Table:
    """Returns a view of INFORMATION_SCHEMA, for the one table that is asked about where that matters."""
    table = named[1] if named else ""
    if view == "fake_jobs_by_user":
        select = "SELECT unnest($1) job_id, unnest($2) query, 'RUNNING' state, now() creation_time"
        now = dict(jobs)
        return duck.execute(select, [list(now), [text for text, _ in now.values()]]).to_arrow_table()
    if not duck.execute("FROM duckdb_schemas() WHERE schema_name ILIKE $1", [dataset]).fetchall():
        raise duckdb.CatalogException("Not found: Dataset " + dataset)
    if view == "fake_tables":
        select = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema ILIKE $1"
        return duck.execute(select, [dataset]).to_arrow_table()
    if view == "fake_columns":
        select = """
            SELECT table_name, column_name, column_index ordinal_position, 'NO' is_hidden, column_default,
                coalesce(map($1, $2)[data_type], replace(replace(data_type, 'DECIMAL', 'NUMERIC'), ',', ', ')) data_type,
                if(column_name = $3, 'YES', 'NO') is_partitioning_column
            FROM duckdb_columns() WHERE table_name = $4 AND schema_name ILIKE $5"""
        values = [list(BIGQUERY_TYPES), list(BIGQUERY_TYPES.values()), partitioned.get(table, ""), table, dataset]
        return duck.execute(select, values).to_arrow_table()
    day = "NULL::VARCHAR"
    if column := partitioned.get(table):
        day = f"""coalesce(strftime(make_timestamp(epoch_us("{column}")), '%Y%m%d'), '__NULL__')"""
    # A digest of the rows stands for the time of their last change.
    select = f"""
        SELECT '{table}' table_name, {day} partition_id, count(*) total_rows,
            to_timestamp(sum(hash(t)) % 1000000000) last_modified_time
        FROM "{dataset}"."{table}" t GROUP BY ALL"""
    return duck.execute(select).to_arrow_table()


routes = [
    Route("/session/v1/login-request", login, methods=["POST"]),
    Route("/queries/v1/query-request", query, methods=["POST"]),
    Route("/queries/v1/abort-request", abort, methods=["POST"]),
    Route("/test/expire", expire),
    Route("/test/statements", take_statements),
    Route("/test/running", running),
]
uvicorn.run(Starlette(routes=routes + server.routes), host="127.0.0.1", port=PORT, log_level="warning")
