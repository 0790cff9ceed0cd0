"""The calls, each on a project in a folder and on a server."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from unittest import mock

import partita
from support import SLOW_JOB, Case, eventually, write

NOW = "2024-03-06T12:00:00Z"
YAML = f"""
start: 2024-03-01
datasets:
  raw: {{grain: day, path: "raw/{{date}}.csv"}}
  daily: {{grain: day, path: "daily/{{date}}.csv", sql: select sum(n) as n from raw}}
  pairs: {{grain: day, inputs: {{recent: {{dataset: raw, time: {{from: 2d}}}}}}, run: "true"}}
  shops: {{grain: day, keys: {{shop: [a, "-b", "c,d", "e f+g"]}}}}
  by_key: {{keys: {{name: ["-x", "--help"]}}}}
  broken: {{run: echo out of cheese; exit 7}}
  slow: {{run: "{SLOW_JOB}"}}
  checked: {{grain: day, path: "checked/{{date}}.csv", checks: [{{not_null: [n]}}]}}
"""


class Calls:
    """What holds for both clients."""

    def setUp(self):
        self.root = self.folder(YAML)
        for day in (1, 2, 3, 5):
            write(self.root / f"raw/2024-03-0{day}.csv", f"n\n{day}\n")
        self.client = self.connect()

    def test_status(self):
        raw = self.client.status("raw")["raw"]
        self.assertEqual(list(raw.fresh), ["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-05"])
        self.assertEqual((len(raw.fresh), len(raw.fresh.slices)), (4, 2))
        self.assertIn("2024-03-04", raw.missing)
        self.assertFalse(raw.stale)
        fourth = datetime(2024, 3, 4, tzinfo=timezone.utc)
        self.assertEqual(raw.missing_intervals, [(fourth, fourth + timedelta(days=1))])
        self.assertEqual(set(self.client.status("+daily,raw+", "2024-03-01")), {"raw", "daily", "pairs"})

    def test_late_data(self):
        self.assertEqual(self.client.plan("daily", "2024-03-01/2024-03-03").tasks, 3)
        self.assertEqual(len(self.client.build("daily", "2024-03-01/2024-03-03").built["daily"]), 3)
        self.assertEqual(self.client.build("daily", "2024-03-01/2024-03-03").built, {})
        self.assertEqual(list(self.client.plan("daily", "2024-03-01", only=True).build["daily"]), ["2024-03-01"])
        self.assertEqual(list(self.client.restate("raw", "2024-03-02")["raw"]), ["2024-03-02"])
        why = self.client.why("daily", "2024-03-02")
        self.assertEqual((why.state, why.causes[0].dataset), ("stale", "raw"))
        stale = self.client.status("daily")["daily"].stale
        self.assertEqual(self.client.build("daily", stale.spec).built, {"daily": stale})

    def test_deps_and_impact(self):
        recent = self.client.deps("pairs", "2024-03-05")["recent"]
        self.assertEqual((recent.dataset, list(recent)), ("raw", ["2024-03-03", "2024-03-04", "2024-03-05"]))
        impact = self.client.impact("raw", "2024-03-02")
        self.assertEqual({name: len(read) for name, read in impact.items()}, {"daily": 1, "pairs": 3})

    def test_key_values_stay_text(self):
        marked = self.client.mark("shops", "2024-03-01", where={"shop": ["c,d", "e f+g"]})
        self.assertEqual(list(marked["shops"]), ["2024-03-01|c%2Cd", "2024-03-01|e f+g"])
        self.assertEqual(self.client.status("shops", marked["shops"].spec)["shops"].fresh, marked["shops"])
        others = self.client.status("shops", "2024-03-01", where="shop!=a")["shops"]
        self.assertEqual(list(others.missing), ["2024-03-01|-b"])
        self.assertEqual(list(self.client.mark("by_key", "--help")["by_key"]), ["--help"])
        with self.assertRaisesRegex(partita.UsageError, 'no dataset "--force"'):
            self.client.build("--force")

    def test_nothing_never_means_everything(self):
        nothing = self.client.status("daily")["daily"].stale.spec
        for arguments in [("daily", nothing), ("", None), (" ", "2024-03-01")]:
            with self.assertRaisesRegex(partita.UsageError, "is empty"):
                self.client.build(*arguments)
        with self.assertRaises(partita.UsageError):
            self.client.mark("shops", "2024-03-01", where={"shop": []})
        with self.assertRaisesRegex(partita.UsageError, "None for the key shop"):
            self.client.mark("shops", "2024-03-01", where={"shop": None})
        self.assertFalse((self.root / "daily").exists())

    def test_a_blocked_build_says_what_it_built(self):
        with self.assertRaisesRegex(partita.UnmetError, "blocked: daily 2024-03-04") as raised:
            self.client.build("daily")
        self.assertEqual(len(raised.exception.answer.built["daily"]), 4)
        self.assertEqual(list(raised.exception.answer.absent["raw"]), ["2024-03-04"])
        copy = pickle.loads(pickle.dumps(raised.exception))
        self.assertEqual((str(copy), copy.answer), (str(raised.exception), raised.exception.answer))

    def test_a_failed_job_shows_its_output(self):
        with self.assertRaisesRegex(partita.UnmetError, r"status 7\n +\| out of cheese") as raised:
            self.client.build("broken")
        self.assertEqual(raised.exception.answer.failures[0].partitions, "NP")

    def test_errors_carry_the_message_and_the_fix(self):
        with self.assertRaisesRegex(partita.UsageError, 'no dataset "dialy"\n.*daily'):
            self.client.status("dialy")
        with self.assertRaisesRegex(partita.UnmetError, "does not hold 2024-03-04"):
            self.client.mark("raw", "2024-03-04")
        shutil.rmtree(self.root / "raw")
        (self.root / "raw").symlink_to("raw")
        with self.assertRaisesRegex(partita.StoreError, "raw"):
            self.client.status("raw")

    def test_wait(self):
        with self.assertRaisesRegex(partita.UnmetError, "raw 2024-03-04 is missing") as raised:
            self.client.wait("raw", "2024-03-03/2024-03-05", timeout=0)
        self.assertIs(raised.exception.answer["ready"], False)
        with self.assertRaisesRegex(partita.UnmetError, "is not due"):
            self.client.wait("raw", "2024-04-01", timeout=timedelta(seconds=0.2))
        with self.assertRaisesRegex(partita.UsageError, "no partition"):
            self.client.wait("raw", "2023", timeout=0)
        with self.assertLogs("partita", "INFO") as logs, ThreadPoolExecutor() as pool:
            waiting = pool.submit(self.client.wait, "raw", "2024-03-04", timeout=240)
            eventually(lambda: logs.output or waiting.done(), "it waits")
            self.assertFalse(waiting.done())
            write(self.root / "raw/2024-03-04.csv", "n\n4\n")
            waiting.result()

    def test_wait_checks_a_source(self):
        write(self.root / "checked/2024-03-01.csv", "m,n\n1,\n2,3\n")
        with self.assertRaisesRegex(partita.UnmetError, "is rejected"):
            self.client.wait("checked", "2024-03-01", timeout=0)

    def test_an_interrupted_caller_stops_its_build(self):
        def interrupt():
            eventually((self.root / "started").exists, "the job starts")
            self.await_following()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, signal.default_int_handler))
        threading.Thread(target=interrupt).start()
        with self.assertRaises(KeyboardInterrupt):
            self.client.build("slow")
        eventually((self.root / "stopped").exists, "the job stops")

    def test_another_thread_stops_a_build(self):
        with ThreadPoolExecutor() as pool:
            building = pool.submit(self.client.build, "slow")
            eventually((self.root / "started").exists, "the job starts")
            self.client._stop()
            self.assertIsInstance(building.exception(), partita.UnmetError)
        self.assertRegex(str(building.exception()), "interrupted|cancelled")
        self.assertTrue((self.root / "stopped").exists())

    def await_following(self):
        """Wait until the main thread follows its build, and is past starting it."""

        def following():
            frame = sys._current_frames()[threading.main_thread().ident]
            while frame and frame.f_code.co_name != "_follow":
                frame = frame.f_back
            return frame

        eventually(following, "the client follows the build")


class OnAProject(Calls, Case):
    def connect(self):
        return partita.Project(self.root, now=NOW)

    def test_now(self):
        earlier = partita.Project(self.root, now=datetime(2024, 3, 3, 1, tzinfo=timezone(timedelta(hours=2))))
        self.assertEqual(list(earlier.status("raw")["raw"].fresh), ["2024-03-01"])

    def test_an_environment_leaves_production_alone(self):
        dev = partita.Project(self.root, env="dev", now=NOW)
        dev.build("daily", "2024-03-01/2024-03-03", jobs=1)
        self.assertEqual(len(list(dev.status("daily")["daily"].fresh)), 3)
        self.assertFalse(self.client.status("daily")["daily"].fresh)
        with self.assertRaisesRegex(partita.UsageError, "--env is empty"):
            partita.Project(self.root, env="").build("daily")

    def test_query_keeps_digits(self):
        rows = self.client.query("""-- a comment first
            select 12345678901234567890.123456789012345678, 1.10, 5::decimal(9, 0), 170141183460469231731687303715884105727,
                   0.1::double, 2::double, 'inf'::double, null::double, '007', date '2024-03-01', true, [1.25]""")
        [row] = rows
        want = [Decimal("12345678901234567890.123456789012345678"), Decimal("1.10"), Decimal(5), 2**127 - 1]
        want += [0.1, 2.0, float("inf"), None, "007", "2024-03-01", True, [Decimal("1.25")]]
        self.assertEqual(repr(list(row)), repr(want))

    def test_query_says_what_it_lacks(self):
        with self.assertLogs("partita", "WARNING") as logs:
            rows = self.client.query("select sum(n) as total from raw")
            with self.assertRaisesRegex(partita.UnmetError, "^the answer would not be complete") as raised:
                self.client.query("select sum(n) from raw", complete=True)
        self.assertEqual((rows.columns, list(rows), list(rows.missing["raw"])), (["total"], [(11,)], ["2024-03-04"]))
        self.assertEqual(raised.exception.answer.missing, rows.missing)
        self.assertIn("2024-03-04 is missing", logs.output[0])
        with self.assertRaisesRegex(partita.UnmetError, "too far") as raised:
            self.client.query("select if(i < 300000, i, error('too far')) from range(400000) t(i)")
        self.assertIsNone(raised.exception.answer)

    def test_a_killed_caller_stops_its_build(self):
        script = "import partita; partita.Project().build('slow')"
        for number in (signal.SIGINT, signal.SIGKILL):
            with subprocess.Popen(
                [sys.executable, "-c", script], cwd=self.root, start_new_session=True, stderr=subprocess.DEVNULL
            ) as caller:
                eventually((self.root / "started").exists, "the job starts")
                os.killpg(caller.pid, number)
            eventually((self.root / "stopped").exists, "the job stops")
            eventually(lambda: not self.client.status("slow")["slow"].running, "the build ends")
            (self.root / "started").unlink()
            (self.root / "stopped").unlink()

    def test_no_program(self):
        with mock.patch.dict(os.environ, PATH=""), self.assertRaisesRegex(partita.UsageError, "cannot find"):
            self.client.status()


class OnAServer(Calls, Case):
    def connect(self):
        self.url = self.serve(self.root, "--now", NOW)
        return partita.Server(self.url, token="write")

    def test_tokens(self):
        with self.assertRaisesRegex(partita.UsageError, "token"):
            partita.Server(self.url).status()
        reader = partita.Server(self.url + "/", token="read\n")
        reader.wait("raw", "2024-03-01", timeout=0)
        with self.assertRaisesRegex(partita.UsageError, "token"):
            reader.build("daily")
        self.assertNotIn("write", repr(self.client))

    def test_what_a_server_cannot_do(self):
        earlier = partita.Server(self.url, token="write", now="2024-03-02")
        self.assertEqual(list(earlier.status("raw")["raw"].fresh), ["2024-03-01"])
        for call, message in [
            (lambda: self.client.query("select 1"), "runs no SQL"),
            (lambda: self.client.restate("raw", "2024-03-01", allow_loss=True), "allow_loss"),
            (lambda: self.client.build("daily", jobs=2), "own -j"),
            (lambda: earlier.build("daily"), "leave off now"),
            (lambda: earlier.mark("shops", "2024-03-01"), "leave off now"),
            (lambda: partita.Server("localhost:7420"), "http://HOST:PORT"),
        ]:
            with self.assertRaisesRegex(partita.UsageError, message):
                call()

    def test_a_relative_spec_keeps_its_meaning_during_a_wait(self):
        fields = {"target": "raw", "spec": "yesterday"}
        first = partita.Server(self.url, token="read", now="2024-03-05T23:59:59Z")._ask("ready", fields)
        later = self.client._ask("ready", {**fields, "asked": first["asked"]})
        self.assertEqual(later["waiting_for"], "2024-03-04 is missing")
        self.assertTrue(self.client._ask("ready", fields)["ready"])

    def test_a_server_that_has_gone(self):
        self.doCleanups()
        with self.assertRaisesRegex(partita.ServerError, "cannot reach"):
            self.client.status()
