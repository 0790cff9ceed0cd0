"""A set's ids must be those that the program gives its jobs."""

import itertools
import json
from unittest import mock

import partita
from support import Case, write

AWKWARD = ["a|b", "c/d", "e,f", "100%", "%41", "*", "tab\there", "new\nline", "é ü", "-1", "NP"]

# The zone, the first and last day, and the rest of the definition.
CALENDARS = {
    "spring": ("America/New_York", "2024-03-09", "2024-03-11", "grain: hour"),
    "autumn": ("America/New_York", "2024-11-02", "2024-11-04", "grain: 15min"),
    "half_hour_shift": ("Australia/Lord_Howe", "2024-10-05", "2024-10-06", "grain: 20min"),
    "two_hours": ("America/New_York", "2024-03-09", "2024-03-11", "grain: 2h"),
    "lost_day": ("Pacific/Apia", "2011-12-27", "2012-01-03", "grain: day"),
    "lost_midnight": ("America/Sao_Paulo", "2018-11-01", "2018-11-07", "grain: day"),
    "odd_offset": ("Africa/Monrovia", "1972-01-03", "1972-01-10", "grain: day"),
    "late_days": ("Europe/Paris", "2024-03-28", "2024-04-02", "grain: day, day_start: '06:00'"),
    "weeks": ("UTC", "2023-12-01", "2024-02-01", "grain: week, week_start: sunday"),
    "fortnights": ("UTC", "2023-12-06", "2024-03-01", "grain: 2w"),
    "months": ("Asia/Kathmandu", "2023-01-01", "2024-06-01", "grain: 2mo"),
    "quarters": ("UTC", "2022-01-01", "2024-06-01", "grain: quarter"),
    "years": ("UTC", "2019-01-01", "2023-06-01", "grain: year"),
    "workdays": ("UTC", "2024-03-01", "2024-03-20", "grain: day, expect: {days: mon-fri}"),
    "runs": ("America/New_York", "2024-03-08", "2024-03-12", "schedule: '30 2,7,8 * * *'"),
    "keyed": ("UTC", "2024-03-01", "2024-03-04", f"grain: day, keys: {{z: {json.dumps(AWKWARD)}, a: [x, y]}}"),
}


class Ids(Case):
    def test_ids_are_those_that_jobs_are_given(self):
        yaml = "datasets:\n"
        for name, (zone, start, end, rest) in CALENDARS.items():
            yaml += f"  {name}: {{timezone: {zone}, start: {start}, end: {end}, {rest}, batch: 1000, run: &{name} "
            yaml += 'cp "$PARTITA_CONTEXT" "$(mktemp contexts/XXXXXX)"}\n'
        yaml += f"  only_keys: {{keys: {{k: {json.dumps(AWKWARD)}}}, run: *keyed}}\n  nothing: {{run: *keyed}}\n"
        root = self.folder(yaml)
        (root / "contexts").mkdir()
        project = partita.Project(root, now="2025-06-01")
        built = project.build().built
        given = {}
        for path in (root / "contexts").iterdir():
            context = json.loads(path.read_bytes())
            for partition in context["partitions"]:
                order = (list(context["keys"].items())[::-1], partita._text.read_time(partition["start"]))
                given.setdefault(context["dataset"], []).append((order, partition["id"]))
        self.assertEqual(len(given), len(CALENDARS) + 2)
        server = partita.Server(self.serve(root, "--now", "2025-06-01"), token="read").status()
        for name, partitions in built.items():
            with self.subTest(name):
                want = [id for _, id in sorted(given[name])]
                self.assertEqual(list(partitions), want)
                self.assertEqual(len(partitions), len(want))
                self.assertEqual(list(server[name].fresh), want)
                self.assertEqual(project.status(name, partitions.spec)[name].fresh, partitions)

    def test_an_id_whose_label_the_clock_skips_names_its_partition(self):
        root = self.folder("datasets:\n  raw: {grain: 2h, timezone: America/New_York, start: 2024-03-10}\n")
        project = partita.Project(root, now="2024-03-10T04:00:00-04:00")
        missing = project.status()["raw"].missing
        self.assertEqual(list(missing), ["2024-03-10-00", "2024-03-10-02"])
        self.assertEqual(project.status("raw", missing.spec)["raw"].missing, missing)
        self.assertEqual(list(project.mark("raw", "2024-03-10-02")["raw"]), ["2024-03-10-02"])

    def test_a_long_set_is_spelled_out_only_as_far_as_it_is_read(self):
        root = self.folder("datasets:\n  ticks: {grain: 1min, start: 2015-01-01, keys: {k: [a, b, c]}}\n")
        with mock.patch.object(partita.Project, "_periods", autospec=True, side_effect=partita.Project._periods) as ask:
            project = partita.Project(root, now="2025-01-01")
            decade = project.status("ticks")["ticks"].missing
            self.assertEqual(len(decade), 3 * 3653 * 24 * 60)
            self.assertEqual(ask.call_count, 0)
            self.assertEqual(list(itertools.islice(decade, 2)), ["2015-01-01-00-00|a", "2015-01-01-00-01|a"])
            self.assertEqual(ask.call_count, 1)
            # A month takes three answers, which the key values share.
            ids = list(project.status("ticks", "2024-01")["ticks"].missing)
            self.assertEqual(ask.call_count, 4)
        minutes = itertools.product("abc", range(1, 32), range(24), range(60))
        self.assertTrue(ids == [f"2024-01-{d:02}-{h:02}-{m:02}|{k}" for k, d, h, m in minutes])

    def test_a_changed_calendar_is_refused(self):
        yaml = "datasets:\n  raw: {start: 2024-03-01, grain: hour}\n"
        root = self.folder(yaml)
        hours = partita.Project(root, now="2024-03-03").status()["raw"].missing
        for edit in ["day", "2h", "30min", "hour, timezone: Asia/Kolkata", "hour, timezone: Asia/Tokyo"]:
            write(root / "partita.yaml", yaml.replace("hour", edit))
            with self.subTest(edit), self.assertRaisesRegex(partita.Error, "calendar of raw has changed"):
                list(hours)
