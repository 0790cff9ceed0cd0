package optimus

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/project"
)

func migrate(t *testing.T, text string) (*Migration, string) {
	t.Helper()
	dir := writeFiles(t, map[string]string{project.FileName: text, "a/query.sql": ""})
	m, err := Migrate(load(t, dir), os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Write(); err != nil {
		t.Fatal(err)
	}
	after, err := os.ReadFile(filepath.Join(dir, project.FileName))
	if err != nil {
		t.Fatal(err)
	}
	return m, string(after)
}

const head = "start: 2024-01-01\ndatasets:\n"

func TestMigrateWindows(t *testing.T) {
	for _, c := range []struct{ schedule, before, after string }{
		{"0 2 * * *", "window: {size: 24h, offset: 0, truncate_to: d}", "data_window: {max_delay: 2h, amount: 1d}, start: 2023-12-31"},
		{"0 22 * * *", "window: {size: 24h, offset: 24h, truncate_to: d}", "data_window: {ahead: 2h, amount: 1d}"},
		{"0 2 * * *", "window: {size: 168h, offset: -24h, truncate_to: d}, end: 2024-06", "data_window: {max_delay: 1d2h, amount: 7d}, start: 2023-12-30, end: 2024-06-28"},
		{"30 5 * * *", "window: {version: 1}", `data_window: {amount: 1d}, day_start: "05:30", start: 2023-12-31`},
		{"0 3 * * 3", "window: {size: 168h, truncate_to: w, version: 1}", "data_window: {ahead: 3d21h, amount: 7d}, week_start: sunday"},
		{"0 4 5 * *", "window: {size: 3M, offset: -1M, truncate_to: M}", "data_window: {max_delay: 1mo4d4h, amount: 3mo}, start: 2023-11"},
		{"10 */6 * * *", "window: {size: 6h, truncate_to: h}", "data_window: {max_delay: 10min, amount: 6h}, start: 2023-12-31-18"},
		{"0 1,2,3 * * *", "window: {size: 1h, offset: -1h}", "data_window: {max_delay: 1h, amount: 1h}"},
		{"0 0 * * *", "path: 'o/{date}', window: {size: 24h, offset: 24h}", "path: 'o/{date}', data_window: {ahead: 1d, amount: 1d}"},
		{
			"30 2 * * *", "timezone: America/New_York, window: {version: 3, size: 1d, location: America/New_York}",
			"timezone: America/New_York, data_window: {max_delay: 2h30min, amount: 1d}, start: 2023-12-31",
		},
	} {
		entry := head + "  d: {schedule: '" + c.schedule + "', "
		m, after := migrate(t, entry+c.before+"}\n")
		expect(t, c.before, after, entry+c.after+"}\n")
		expect(t, c.before, m.Kept, "[]")
	}
}

func TestMigrateKeepsWhatWouldChange(t *testing.T) {
	const jakarta = "schedule: 0 19 * * *, window: {version: 3, size: 1d, location: Asia/Jakarta}"
	const day = "schedule: 0 2 * * *, window: {size: 24h, truncate_to: d}"
	for datasets, want := range map[string]string{
		"d: {timezone: Europe/Paris, schedule: 0 12 * * *, window: {size: 24h, truncate_to: d}}": "the run at 2024-04-01T12:00:00+02:00 reads",
		"d: {schedule: 0 2 * * *, window: {size: 1M, truncate_to: d}}":                           "the run at 2024-03-30T02:00:00Z reads 2024-03-01T00:00:00Z/",
		"d: {schedule: 0 2 * * *, window: {size: 24h, truncate_to: w}}":                          "the run at 2024-01-02T02:00:00Z",
		"d: {schedule: 0 2 * * *, window: {size: 24h, offset: 72h, truncate_to: d}}":             "more than one partition after",
		"d: {schedule: 0 2 * * *, window: {truncate_to: d}}":                                     "the run at 2024-01-01T02:00:00Z",
		"d: {" + day + ", path: 'o/{date}'}":                                                     "stored as 2024-01-01, which would change place to 2023-12-31",
		"d: {" + day + ", file: f.csv, time_column: t}":                                          "change place",
		"d: {" + day + ", inputs: {r: {time: {from: 1d}}}}\n  r: {grain: day}":                   "it reads r by a rule of its own",
		"d: {" + day + "}\n  r: {grain: day, inputs: {d: {time: previous}}}":                     "r reads it by a rule of its own",
		"d: {" + day + "}\n  r: {grain: hour, inputs: {d: {time: {from: 30h}}}}":                 "would not load",
		"d: {schedule: '0 1,2 * * *', window: {size: 9h}, inputs: [r]}\n  r: {grain: hour}":      "irregular",
		"d: {" + jakarta + ", assets: a, run: x}":                                                "dates in Asia/Jakarta",
		"d: {" + day + "}\ndefaults: {grain: month}":                                             "another grain from defaults",
		"d_${each}: {for_each: [a], " + day + "}":                                                "for_each",
		"d: &d {" + day + "}\n  e: *d":                                                           "anchor",
	} {
		text := head + "  " + datasets + "\n"
		m, after := migrate(t, text)
		if after != text || m.Diff != "" || len(m.Kept) == 0 {
			t.Errorf("%s became\n%s", datasets, after)
			continue
		}
		mentions(t, m.Kept[0].Reason, want)
	}
}

func TestMigrateKeepsCommentsAndLayout(t *testing.T) {
	const before = "\uFEFF" + `# Nightly
start: 2024-01-01
x-day: &day {size: 24h, truncate_to: d}
datasets:
  café: {owner: é, schedule: '@daily', start: "2024-02-01", window: *day} # inline

  block:
      schedule: 0 2 * * *
      window:   # old
          version: 2
          # a week
          size: "168h"  # seven days
          truncate_to: d  # midnight
          offset: 0
      run:  'true'
  short:
    schedule: 0 2 * * *
    window:
      size: 1d
      version: 3`
	const want = "\uFEFF" + `# Nightly
start: 2024-01-01
x-day: &day {size: 24h, truncate_to: d}
datasets:
  café: {owner: é, schedule: '@daily', start: 2024-01-31, data_window: {amount: 1d}} # inline

  block:
      schedule: 0 2 * * *
      data_window:   # old
          # a week
          amount: 7d  # seven days
          # midnight
          max_delay: 2h
      start: 2023-12-31
      run:  'true'
  short:
    schedule: 0 2 * * *
    data_window:
      amount: 1d
      max_delay: 2h
    start: 2023-12-31`
	for _, newline := range []string{"\n", "\r\n"} {
		m, after := migrate(t, strings.ReplaceAll(before, "\n", newline))
		expect(t, "the file", after, strings.ReplaceAll(want, "\n", newline))
		mentions(t, m.Diff, "--- a/partita.yaml", "+          max_delay: 2h")
	}
}

func TestMigrateTheExample(t *testing.T) {
	p, _ := importFrom(t, exampleProject(t), "true")
	m, err := Migrate(p, os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "migrated", m.Migrated, "[finance.weekly-summary sales.orders sales.revenue sales.running-total]")
	expect(t, "kept", []string{m.Kept[0].Dataset, m.Kept[0].Tick}, "[finance.month-end 2024-02-01T08:00:00Z]")
	expect(t, "the same runs", m.After.Datasets["sales.orders"].Marks, "{2024-01-01 2024-02-04}")
	if load(t, p.Root).Datasets["sales.orders"].Legacy == nil {
		t.Error("the file changed before Write")
	}
}
