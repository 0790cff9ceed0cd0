"""partita.airflow, in an environment that has Airflow. It listens on loopback alone, and reports no usage."""

import asyncio
import atexit
import contextlib
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import partita
from support import SLOW_JOB, Case, eventually, write

# Airflow reads its settings when it is imported.
_home = tempfile.TemporaryDirectory()
atexit.register(_home.cleanup)
HOME = Path(_home.name)
for _name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[_name]
os.environ.update(
    AIRFLOW_HOME=str(HOME),
    AIRFLOW__CORE__LOAD_EXAMPLES="False",
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
    AIRFLOW__CORE__PARALLELISM="2",
    AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="240",
    AIRFLOW__CORE__HOSTNAME_CALLABLE="socket.gethostname",
    AIRFLOW__API_AUTH__JWT_SECRET="a-secret-of-this-test-" * 3,
    AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL="2",
    AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT="60",
    AIRFLOW__USAGE_DATA_COLLECTION__ENABLED="False",
    SCARF_ANALYTICS="false",
    DO_NOT_TRACK="1",
    NO_PROXY="127.0.0.1",
)

from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, TaskDeferred

from partita.airflow import PartitaOperator, PartitaSensor, PartitaTrigger

NEW_YORK = ZoneInfo("America/New_York")
YAML = f"""
timezone: America/New_York
start: 2024-03-01
datasets:
  raw: {{grain: hour, path: "raw/{{date}}/{{hour}}.csv"}}
  daily: {{grain: day, path: "daily/{{date}}.csv", sql: select count(*) as hours from raw}}
  sent: {{grain: day}}
  workdays: {{grain: day, expect: {{days: mon-fri}}}}
  customers: {{keys: {{name: discover}}}}
  slow: {{grain: day, run: "{SLOW_JOB}"}}
"""

# The one run is of a day of 23 hours.
DAGS = """
import os
import pendulum
from airflow.sdk import DAG, CronDataIntervalTimetable
from partita.airflow import PartitaOperator, PartitaSensor

root = os.environ["PROJECT"]
day = pendulum.datetime(2024, 3, 10, tz="America/New_York")
once = dict(start_date=day, end_date=day, catchup=True)

with DAG("late", schedule=CronDataIntervalTimetable("@daily", "America/New_York"), **once):
    in_folder = PartitaSensor(task_id="in_folder", dataset="raw", project=root, poke_interval=1)
    on_server = PartitaSensor(task_id="on_server", dataset="raw", conn_id="partita", poke_interval=1)
    build = PartitaOperator(task_id="build", dataset="daily", project=root)
    mark = PartitaOperator(task_id="mark", dataset="sent", action="mark", conn_id="partita")
    [in_folder, on_server] >> build >> mark
    PartitaOperator(task_id="slow", dataset="slow", project=root)

with DAG("plain_cron", schedule="@daily", **once):
    PartitaSensor(task_id="no_interval", dataset="raw", project=root)
"""


def land(root, day, hours):
    for hour in hours:
        write(root / f"raw/{day}/{hour:02}.csv", "n\n1\n")


class ARealAirflow(Case):
    def test_a_sensor_defers_until_a_late_partition_lands(self):
        root = self.folder(YAML)
        land(root, "2024-03-10", [0, 1, *range(3, 23)])
        self.start_airflow(root)

        self.await_states(in_folder="deferred", on_server="deferred", no_interval="failed")
        self.assertIn("data interval has no length", self.log_of("no_interval"))
        for sensor in ("in_folder", "on_server"):
            self.until(
                lambda s=sensor: "raw 2024-03-10-23 is missing" in self.log_of(s, ".trigger*"), "a trigger looks"
            )

        # This is what the page's "mark as failed" does. Airflow then kills the task.
        self.until((root / "started").exists, "the slow job starts")
        self.sql("update task_instance set state = 'failed' where task_id = 'slow'")
        self.until((root / "stopped").exists, "the slow job stops")

        self.assertEqual(
            [self.states()[task] for task in ("in_folder", "on_server", "build")], ["deferred"] * 2 + [None]
        )
        self.assertFalse((root / "daily").exists())
        land(root, "2024-03-10", [23])
        self.await_states(in_folder="success", on_server="success", build="success", mark="success")
        self.assertEqual((root / "daily/2024-03-10.csv").read_text(), "hours\n23\n")
        status = partita.Project(root).status("daily,sent")
        self.assertEqual([list(dataset.fresh) for dataset in status.values()], [["2024-03-10"]] * 2)

    def start_airflow(self, root):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        env = {
            **os.environ,
            "PROJECT": str(root),
            "AIRFLOW_CONN_PARTITA": self.serve(root).replace("http://", "http://:write@"),
            "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        }
        write(HOME / "dags/dags.py", DAGS)
        airflow = [sys.executable, "-m", "airflow"]
        self.parts = {}

        def run(*arguments):
            done = subprocess.run([*airflow, *arguments], env=env, capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

        def start(name, *flags):
            part = self.start([*airflow, name, *flags], HOME / f"{name}.out", env=env, start_new_session=True)
            self.addCleanup(self.kill_group, part.pid)
            self.parts[name] = part

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        run("db", "migrate")
        start("api-server", "--apps", "execution", "--host", "127.0.0.1", "--port", str(port), "--workers", "1")
        run("dags", "reserialize")
        self.until(listens, "the API listens")
        start("triggerer", "--skip-serve-logs")
        start("scheduler", "--skip-serve-logs")

    def kill_group(self, leader):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGKILL)

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(HOME / "airflow.db", timeout=60)) as database, database:
            return database.execute(statement).fetchall()

    def states(self):
        return dict(self.sql("select task_id, state from task_instance"))

    def await_states(self, **wanted):
        def reached():
            states = self.states()
            for task, state in wanted.items():
                self.assertIn(states.get(task), [state, None, "scheduled", "queued", "running", "deferred"], task)
            return wanted.items() <= states.items()

        self.until(reached, f"the tasks are {wanted}")

    def until(self, condition, what):
        def holds():
            for name, part in self.parts.items():
                self.assertIsNone(part.poll(), f"the {name} has ended")
            return condition()

        try:
            eventually(holds, what)
        except AssertionError as error:
            logs = [f"{path}:\n{path.read_text()[-3000:]}" for path in [*HOME.glob("*.out"), *HOME.rglob("attempt*")]]
            raise AssertionError("\n".join([*logs, str(self.states()), str(error)])) from None

    def log_of(self, task, suffix=""):
        return "".join(path.read_text() for path in HOME.glob(f"logs/**/task_id={task}/attempt=1.log{suffix}"))


def interval(*start, **length):
    begins = datetime(*start, tzinfo=NEW_YORK)
    return {"data_interval_start": begins, "data_interval_end": begins + timedelta(**length)}


class Intervals(Case):
    def setUp(self):
        self.root = self.folder(YAML)

    def sensor(self, dataset="raw", **arguments):
        return PartitaSensor(task_id="sensor", dataset=dataset, project=self.root, **arguments)

    def mark(self, dataset, context):
        return PartitaOperator(task_id="mark", dataset=dataset, action="mark", project=self.root).execute(context)

    def test_an_interval_is_half_open(self):
        land(self.root, "2024-03-05", [10, 11])
        self.assertTrue(self.sensor().poke(interval(2024, 3, 5, 10, hours=2)))
        self.assertTrue(self.sensor().poke(interval(2024, 3, 5, 10, 30, microseconds=1)))
        self.assertFalse(self.sensor().poke(interval(2024, 3, 5, 10, hours=2, microseconds=1)))
        self.assertFalse(self.sensor().poke(interval(2024, 3, 5, 9, 59, 59, hours=2)))

    def test_another_zone_means_the_same_instants(self):
        land(self.root, "2024-03-05", [10])
        in_tokyo = {k: t.astimezone(ZoneInfo("Asia/Tokyo")) for k, t in interval(2024, 3, 5, 10, hours=1).items()}
        self.assertIsNone(self.sensor().execute(in_tokyo))

    def test_it_never_passes_because_nothing_was_asked(self):
        for context in [{}, {"data_interval_start": None, "data_interval_end": None}, interval(2024, 3, 5, days=0)]:
            with self.assertRaisesRegex(AirflowFailException, "names no partition"):
                self.sensor().execute(context)
        saturday = interval(2024, 3, 2, days=1)
        for sensor, message in [
            (self.sensor("workdays"), "has no partition"),
            (self.sensor(spec=""), "spec is empty"),
            (self.sensor("customers"), "not partitioned by time"),
        ]:
            with self.assertRaisesRegex(partita.UsageError, message):
                sensor.execute(saturday)
        with self.assertRaises(AirflowSkipException):
            self.sensor("workdays", soft_fail=True).execute(saturday)

    def test_a_trigger_waits_out_a_store_and_fails_on_a_bad_project(self):
        (self.root / "raw").symlink_to("raw")
        sensor = self.sensor(spec="2024-03-05-10", poke_interval=0.05)
        with self.assertRaises(TaskDeferred) as deferred:
            sensor.execute({})
        trigger = PartitaTrigger(**deferred.exception.trigger.serialize()[1])
        write(self.root / "partita.yaml", "datasets: {other: {}}")
        event = asyncio.run(asyncio.wait_for(anext(trigger.run()), 240))
        with self.assertRaisesRegex(partita.UsageError, 'no dataset "raw"'):
            sensor.execute_complete({}, event.payload)

    def test_mark_takes_only_whole_partitions_that_are_there(self):
        for part in [interval(2024, 3, 5, hours=1), interval(2024, 3, 5, 2, days=1), interval(2024, 3, 5, 23, hours=1)]:
            with self.assertRaisesRegex(AirflowFailException, "only a part of sent 2024-03-05"):
                self.mark("sent", part)
        with self.assertRaisesRegex(partita.UsageError, "not partitioned by time"):
            self.mark("customers", interval(2024, 3, 5, days=1))
        self.assertEqual(self.mark("sent", interval(2024, 3, 5, days=2)), {"sent": 2})
        land(self.root, "2024-03-05", [10])
        with self.assertRaisesRegex(partita.UnmetError, "raw 2024-03-05-11 is still missing"):
            self.mark("raw", interval(2024, 3, 5, 10, hours=2))
