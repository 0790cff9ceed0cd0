"""partita.task(), in real builds and in a job's own tests."""

import json
import os
import pickle
import sys
from datetime import timedelta
from unittest import mock

import partita
from support import Case, write

JOB = """
import pathlib, pickle, partita
task = partita.task()
pathlib.Path(task.dataset + ".pickle").write_bytes(pickle.dumps(task))
if task.dataset == "good":
    for partition in task.partitions:
        pathlib.Path(partition.out).write_text(partition.id)
        pathlib.Path(partition.outs["rejects"]).write_text("none of " + partition.id)
elif task.dataset == "single":
    pathlib.Path(task.out).write_text(task.env)
"""
YAML = f"""
timezone: America/New_York
start: 2024-03-09
datasets:
  raw: {{grain: day, path: "raw/{{date}}.csv"}}
  good:
    grain: day
    keys: {{shop: ["a,b"]}}
    vars: {{rate: 1.10}}
    inputs: {{days: {{dataset: raw}}}}
    batch: 2
    path: good/{{shop}}/{{date}}.txt
    run: &job {json.dumps(sys.executable + " job.py")}
  rejects: {{made_by: good, path: "rejects/{{shop}}/{{date}}.txt"}}
  windowed: {{grain: day, schedule: 0 2 * * *, data_window: {{amount: 3d}}, run: *job}}
  single: {{path: single.txt, run: *job}}
"""


class Tasks(Case):
    def build(self, dataset, spec=None, env=None):
        self.root = self.folder(YAML)
        write(self.root / "job.py", JOB)
        for day in ("09", "10"):
            write(self.root / f"raw/2024-03-{day}.csv")
        partita.Project(self.root, env=env, now="2024-03-20").build(dataset, spec)
        return pickle.loads((self.root / f"{dataset}.pickle").read_bytes())

    def test_a_batch_with_two_outputs(self):
        task = self.build("good", "2024-03-09/2024-03-10")
        self.assertEqual([p.id for p in task.partitions], ["2024-03-09|a%2Cb", "2024-03-10|a%2Cb"])
        self.assertEqual((task.keys, task.vars, task.env), ({"shop": "a,b"}, {"rate": "1.10"}, None))
        self.assertEqual(task.inputs, {"days": [str(self.root / f"raw/2024-03-{day}.csv") for day in ("09", "10")]})
        self.assertEqual(task.start.isoformat(), "2024-03-09T00:00:00-05:00")
        self.assertEqual(task.end - task.start, timedelta(hours=47))
        self.assertEqual(task.window, (task.start, task.end))
        [rejects] = self.root.glob("rejects/*/2024-03-10.txt")
        self.assertEqual(rejects.read_text(), "none of 2024-03-10|a%2Cb")
        for name in ("out", "outs"):
            with self.assertRaisesRegex(partita.UsageError, "batch of 2"):
                getattr(task, name)

    def test_a_window_and_no_store(self):
        task = self.build("windowed", "2024-03-15")
        self.assertEqual(task.window, (task.end - timedelta(days=3), task.end))
        with self.assertRaisesRegex(partita.UsageError, "no place"):
            _ = task.out

    def test_no_time_in_an_environment(self):
        task = self.build("single", env="dev")
        self.assertEqual((task.partitions[0].id, task.env), ("NP", "dev"))
        self.assertFalse((self.root / "single.txt").exists())

    def test_a_task_made_by_a_test(self):
        out = self.folder() / "out.txt"
        day = partita.Partition("2024-03-05", "2024-03-05T00:00:00Z", "2024-03-06T00:00:00Z", out=out)
        with partita.Task("daily", [day], inputs={"raw": [out.parent]}).as_current():
            task = partita.task()
        self.assertEqual((task.out, task.inputs), (str(out), {"raw": [str(out.parent)]}))
        self.assertEqual(task.window.end - task.window.start, timedelta(days=1))
        with mock.patch.dict(os.environ, PARTITA_CONTEXT=""), self.assertRaisesRegex(partita.UsageError, "no job"):
            partita.task()
        with self.assertRaisesRegex(ValueError, "no offset"):
            partita.Partition("2024-03-05", "2024-03-05", "2024-03-06")
        with self.assertRaisesRegex(TypeError, "list"):
            partita.Task("daily", [day], inputs={"raw": "raw.csv"})
