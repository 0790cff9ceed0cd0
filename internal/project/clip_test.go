package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWarningsOfOverhang(t *testing.T) {
	const inputs = `
start: 2024-01-01
datasets:
  hours: {grain: hour}
  days: {grain: day}
  weeks: {grain: week, run: x}
  ended: {grain: week, end: 2024-01-20}
  late: {grain: week, start: 2030-01-07}
  months: {grain: month}
  models: {grain: week, members: [weeks]}
  runs: {schedule: "0 2 * * 1", run: x}
  out: `
	for reader, want := range map[string]string{
		"grain: month, inputs: [weeks]":                                                  "out 2024-01 (month in UTC) gets all of weeks 2024-01-29",
		"grain: day, timezone: Asia/Tokyo, inputs: [days]":                               "counted twice",
		"grain: day, timezone: Europe/London, inputs: [days]":                            "out 2024-04-03",
		"grain: day, timezone: Asia/Kolkata, inputs: [hours]":                            "counted twice",
		"grain: day, day_start: '06:00', inputs: [days]":                                 "counted twice",
		"grain: day, inputs: [months]":                                                   "as for a lookup, add `clip: false`",
		"grain: day, inputs: {weeks: {time: as_of}}":                                     "time: previous",
		"grain: day, inputs: {models: {time: {as_of: 2w}}}":                              "time: previous",
		"grain: month, inputs: {weeks: {clip: false}}":                                   "",
		"grain: month, inputs: [days, hours, months]":                                    "",
		"grain: day, end: 2024-02-01, timezone: Europe/London, inputs: [days]":           "",
		"grain: month, inputs: [ended]":                                                  "",
		"grain: month, inputs: [late]":                                                   "out 2030-01 (month in UTC) gets all of late 2030-01-28",
		"grain: 2w, inputs: [days, weeks]":                                               "",
		"grain: day, timezone: America/New_York, inputs: [hours]":                        "",
		"grain: day, inputs: {days: {time: {from: start}}}":                              "",
		"grain: day, inputs: {days: {time: {since: month}}}":                             "",
		"grain: day, inputs: {months: {time: {from: 1mo, to: 1mo}}}":                     "",
		"grain: day, inputs: {months: {time: as_of}, weeks: {time: previous}}":           "",
		"grain: day, inputs: {runs: {time: as_of}}":                                      "",
		"grain: week, inputs: {weeks: {time: as_of}}":                                    "",
		"grain: day, data_window: {amount: 7d}, inputs: [days]":                          "",
		"schedule: '0 2 * * *', inputs: {days: {time: {from: 7d}}}":                      "",
		"inputs: {weeks: {time: as_of}, months: {time: {from: 1mo}}, days: {time: all}}": "",
	} {
		var got string
		for _, warning := range load(t, inputs+"{run: x, "+reader+"}", nil).Warnings() {
			got += warning.Error()
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", reader, got, want)
		}
	}
}

// loadFailure returns the errors of a project, as text.
func loadFailure(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir, os.LookupEnv); err != nil {
		return err.Error()
	}
	return ""
}

func TestARunIsNotClippedToItsTick(t *testing.T) {
	const project = `
start: 2024-01-01
datasets:
  raw: {grain: day, file: raw.csv, time_column: seen}
  out: {schedule: "0 0 * * *", sql: from raw, inputs: {raw: {clip: true, time: RULE}}}`
	for rule, want := range map[string]string{
		"latest":                           "no span to clip",
		"overlap":                          "the instant of the run",
		"{from: 0}":                        "the instant of the run",
		"{from: 1d, to: 1d, align: false}": "the instant of the run",
		"{from: 1d, align: false}":         "",
		"{from: 1d, to: 1d}":               "",
		"{from: start}":                    "",
		"{since: month}":                   "",
	} {
		if got := loadFailure(t, strings.Replace(project, "RULE", rule, 1)); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}

func TestATimeThatIsFilledInCannotBeClipped(t *testing.T) {
	const project = `
start: 2024-01-01
connections: {db: data.duckdb}
datasets:
  raw: {grain: day, file: raw.csv, time_column: seen}
  sums: {grain: week, table: sums, connection: db, time_column: seen, sql: select sum(v) as v from raw}
  rows: {grain: week, table: kept, connection: db, time_column: seen, sql: select distinct on (v) * from raw}
  days: {grain: week, table: days, connection: db, time_column: day, sql: "select seen as day, count(*) from raw group by 1"}
  both: {grain: week, members: [rows, sums]}
  out: {sql: select 1, `
	for reader, want := range map[string]string{
		"grain: month, inputs: {sums: {clip: true}}": "out clips sums, whose query gives no time column",
		"grain: month, inputs: {both: {clip: true}}": "out clips sums, whose query gives no time column",
		"grain: 2w, inputs: {sums: {clip: true}}":    "",
		"grain: month, inputs: {rows: {clip: true}}": "",
		"grain: month, inputs: {days: {clip: true}}": "",
	} {
		if got := loadFailure(t, project+reader+"}"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", reader, got, want)
		}
	}
	for input, want := range map[string]string{"sums": "have the query of sums give each row's own time", "rows": "if its job gives each row's own time"} {
		warnings := load(t, project+"grain: month, inputs: ["+input+"]}", nil).Warnings()
		if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), want) {
			t.Errorf("%s: got %q, want %q", input, warnings, want)
		}
	}
}
