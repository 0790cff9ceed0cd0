"""For Airflow 3: a sensor that waits for the partitions of a run's data interval, and an operator that makes them."""

import asyncio
import os
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any, Literal

from airflow.sdk import BaseHook, BaseOperator, BaseSensorOperator, Connection, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from airflow.triggers.base import BaseTrigger, TriggerEvent

from ._client import Client, Where, filters
from ._errors import Error, ServerError, StoreError, UnmetError, UsageError
from ._project import Project
from ._server import Server
from ._sets import describe
from ._text import read_time, time_spec

__all__ = ["PartitaOperator", "PartitaSensor"]

_TEMPLATE_FIELDS = ("dataset", "spec", "where", "project", "conn_id", "env")


class PartitaSensor(BaseSensorOperator):
    """Waits until the partitions of `dataset` that overlap the run's data interval are due, there, checked and fresh.

    It asks the `project` in a folder, or the server of the connection `conn_id`. A `spec` replaces the data interval.
    While it waits it holds no worker, unless `deferrable` is False.
    """

    template_fields = _TEMPLATE_FIELDS

    def __init__(
        self,
        *,
        dataset: str,
        spec: str | None = None,
        where: Where = None,
        project: str | os.PathLike[str] | None = None,
        conn_id: str | None = None,
        env: str | None = None,
        deferrable: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        _check_source(project, conn_id, env)
        self.dataset = dataset
        self.spec = spec
        self.where = where
        self.project = None if project is None else os.fspath(project)
        self.conn_id = conn_id
        self.env = env
        self.deferrable = deferrable
        self._client: Client | None = None
        self._killed = False

    def poke(self, context: Context) -> bool:
        if self._killed:
            raise UnmetError("interrupted")
        self._client = _connect(self.project, self.env, _connection(self.conn_id))
        spec = _spec_of(self.spec, context)
        if self.spec is None:
            _require_time(self._client, self.dataset, context)
        awaited = _look(self._client, self.dataset, spec, filters(self.where))
        self.log.info("%s", awaited or f"{self.dataset} {spec} is ready")
        return awaited is None

    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        try:
            if self.poke(context):
                return None
        except (Error, AirflowFailException) as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise
        trigger = PartitaTrigger(
            dataset=self.dataset,
            spec=_spec_of(self.spec, context),
            where=filters(self.where),
            project=None if self.project is None else os.path.abspath(self.project),
            conn_id=self.conn_id,
            # The triggerer's own PARTITA_ENV may be another than the worker's.
            env=self.env or os.environ.get("PARTITA_ENV") or "production",
            poke_interval=self.poke_interval,
        )
        self.defer(trigger=trigger, method_name="execute_complete", timeout=timedelta(seconds=self.timeout))

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        if not event["ready"]:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(event["error"])
            raise UsageError(event["error"])
        self.log.info("%s %s is ready", self.dataset, event["spec"])

    def on_kill(self) -> None:
        self._killed = True
        if self._client is not None:
            self._client._stop()


class PartitaTrigger(BaseTrigger):
    """The sensor's wait, in the triggerer. Airflow stores its arguments, so they hold no token."""

    def __init__(
        self,
        *,
        dataset: str,
        spec: str,
        where: list[str],
        project: str | None,
        conn_id: str | None,
        env: str,
        poke_interval: float,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.dataset = dataset
        self.spec = spec
        self.where = where
        self.project = project
        self.conn_id = conn_id
        self.env = env
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return "partita.airflow.PartitaTrigger", {
            name: getattr(self, name) for name in [*_TEMPLATE_FIELDS, "poke_interval"]
        }

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            await self._wait()
            outcome = {"ready": True, "spec": self.spec}
        except Error as error:
            outcome = {"ready": False, "error": str(error)}
        yield TriggerEvent(outcome)  # type: ignore[no-untyped-call]

    async def _wait(self) -> None:
        connection = None if self.conn_id is None else await BaseHook.aget_connection(self.conn_id)
        client = _connect(self.project, self.env, connection)
        told = None
        try:
            while awaited := await asyncio.to_thread(_look, client, self.dataset, self.spec, self.where):
                if awaited != told:
                    self.log.info("%s", awaited)
                    told = awaited
                await asyncio.sleep(self.poke_interval)
        finally:
            client._stop()  # cancelling does not reach a look in its thread


class PartitaOperator(BaseOperator):
    """Builds or marks the partitions of `dataset` that overlap the run's data interval.

    It takes `spec`, `where`, `project`, `conn_id` and `env` as the sensor does, and `options` for `Project.build`.
    It returns how many partitions it built or marked, by dataset.
    """

    template_fields = _TEMPLATE_FIELDS

    def __init__(
        self,
        *,
        dataset: str,
        action: Literal["build", "mark"] = "build",
        spec: str | None = None,
        where: Where = None,
        project: str | os.PathLike[str] | None = None,
        conn_id: str | None = None,
        env: str | None = None,
        options: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        _check_source(project, conn_id, env)
        if action not in ("build", "mark"):
            raise ValueError(f"the action must be 'build' or 'mark', not {action!r}")
        if options and action == "mark":
            raise ValueError("options are for a build, and mark takes none")
        self.dataset = dataset
        self.action = action
        self.spec = spec
        self.where = where
        self.project = None if project is None else os.fspath(project)
        self.conn_id = conn_id
        self.env = env
        self.options = options or {}
        self._client: Client | None = None
        self._killed = False

    def execute(self, context: Context) -> dict[str, int]:
        spec = _spec_of(self.spec, context)
        self._client = client = _connect(self.project, self.env, _connection(self.conn_id))
        if self._killed:
            raise UnmetError("interrupted")
        if self.action == "build":
            done = client.build(self.dataset, spec, where=self.where, **self.options).built
        else:
            if self.spec is None:
                _require_whole_partitions(client, self.dataset, context)
            done = client.mark(self.dataset, spec, where=self.where)
            self._require_all_marked(client, spec)
        for partitions in done.values():
            self.log.info("%s %s", "built" if self.action == "build" else "marked", describe(partitions))
        return {dataset: len(partitions) for dataset, partitions in done.items()}

    def _require_all_marked(self, client: Client, spec: str) -> None:
        # `mark` only warns of what the store lacks, as long as it holds some.
        missing = client.status(self.dataset, spec, where=self.where)[self.dataset].missing
        if missing:
            raise UnmetError(f"{describe(missing)} is still missing, since its store does not hold it")

    def on_kill(self) -> None:
        self._killed = True
        if self._client is not None:
            self._client._stop()


def _check_source(project: object, conn_id: str | None, env: str | None) -> None:
    if (project is None) == (conn_id is None):
        raise ValueError("give either project, a folder, or conn_id, the connection of a server")
    if conn_id is not None and env is not None:
        raise ValueError("a server works in the environment that it was started in, so env cannot go with conn_id")


def _connection(conn_id: str | None) -> Connection | None:
    return None if conn_id is None else BaseHook.get_connection(conn_id)


def _connect(project: str | None, env: str | None, connection: Connection | None) -> Client:
    if connection is None:
        if not project:
            raise UsageError("the project's folder is empty text\n    check its template")
        return Project(project, env=env)
    # As Airflow's HTTP hook reads a connection. The password is the token.
    url = connection.host or ""
    if "://" not in url:
        scheme = connection.schema or ("https" if connection.conn_type == "https" else "http")
        url = f"{scheme}://{url}"
    if connection.port:
        url = f"{url.rstrip('/')}:{connection.port}"
    return Server(url, token=connection.password)


def _look(client: Client, dataset: str, spec: str, where: list[str]) -> str | None:
    """Return what is still awaited, or None if nothing is. A store or a server that is down is waited out."""
    try:
        client.wait(dataset, spec, where=where, timeout=0)
    except UnmetError as error:
        if error.answer is None:
            raise
        return f"waiting: {dataset} {error.answer['waiting_for']}"
    except (StoreError, ServerError) as error:
        return f"waiting, and cannot tell for what: {error}"
    return None


def _spec_of(spec: str | None, context: Context) -> str:
    # A native template may have rendered 2024 as a number.
    return time_spec(*_data_interval(context)) if spec is None else str(spec)


def _data_interval(context: Context) -> tuple[datetime, datetime]:
    start, end = context.get("data_interval_start"), context.get("data_interval_end")
    instead = "or give the task a spec, such as spec='{{ macros.ds_add(ds, -1) }}'"
    if start is None or end is None:
        raise AirflowFailException(
            "this run has no data interval, so it names no partition\n"
            "    trigger it with a logical date, or give the task a spec, such as spec='{{ params.day }}'"
        )
    if end.timestamp() <= start.timestamp():
        raise AirflowFailException(
            f"this run's data interval has no length ({start.isoformat()}), so it names no partition\n"
            f"    schedule the DAG with CronDataIntervalTimetable, {instead}"
        )
    return start, end


def _require_time(client: Client, dataset: str, context: Context) -> None:
    """Refuse a dataset without time, which would take the interval for key values."""
    start, _ = _data_interval(context)
    try:
        client._periods(dataset, time_spec(start, start + timedelta.resolution))
    except (StoreError, ServerError):
        pass  # the look that follows says so, and waits


def _require_whole_partitions(client: Client, dataset: str, context: Context) -> None:
    """Refuse to declare a partition present for a run that covers only a part of it."""
    start, end = _data_interval(context)
    for edge in (start, end):
        [period] = client._periods(dataset, time_spec(edge, edge + timedelta.resolution))
        if read_time(period["start"]).timestamp() != edge.timestamp():
            raise AirflowFailException(
                f"the data interval {start.isoformat()}/{end.isoformat()} covers only a part of "
                f"{dataset} {period['id']}, which is {period['start']}/{period['end']}\n"
                "    give the DAG the dataset's grain and time zone, or give the task a spec"
            )
