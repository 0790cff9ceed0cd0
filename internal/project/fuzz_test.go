package project

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/yamldoc"
)

const fuzzHead = `start: 2024-01-01
vars: {rate: 2}
connections:
  pg: "${DB}"
  duck: "duckdb:w.duckdb"
  snow: {adbc: snowflake, url: "etl:secret@acme/shop/sales", options: {role: r}}
  rest: {url: "http://catalog.invalid", options: {token: abcd}}
notify: [{webhook: "https://hooks.invalid/a", owner: ann}, "https://hooks.invalid/b"]
environments: {path: "envs/{env}", schema: "dev_{env}", required: true}
datasets:
`

// fuzzSettings are whole settings, which a fuzzer would seldom reach byte by byte.
var fuzzSettings = strings.Split(`grain: day
run: ./a.sh $(cat x) > out
inputs: [a]
inputs: [b]
inputs: {c: {time: previous}}
made_by: a
path: "{dataset}/{date}"
checks: [{not_null: [id]}, {unique: [a, b]}, {values: {s: [x, 1]}, severity: warn}, {rows: {min: 50%, of: 3}}]
checks: [{sql: "from b", name: q}, {run: ./a.sh}]
grain: 6h
grain: 2w
grain: month
grain: none
timezone: America/New_York
day_start: "02:30"
start: 2024-02-15
end: 2024-02
schedule: "30 2 * * mon-fri"
schedule: "0 0 LW * *"
schedule: "@hourly"
data_window: {max_delay: 1mo, amount: 2d}
data_window: {ahead: 1d}
window: {size: 24h, offset: -24h, truncate_to: d}
window: {version: 3, size: 1M, location: Pacific/Apia}
expect: {days: [1, last], except: holidays.txt}
keys: {k: [x, y]}
keys: {k: discover}
keys: {k: {x: {end: 2024-02}, z: {start: 2024-03}}, shop: {file: shops.csv}}
inputs: {a: {time: {from: 7d, to: 1d}, allow_missing: 10%}, b: {time: {last: 3}}}
inputs: {b: {time: latest, on_change: ignore}, c: {time: {as_of: 5d}}}
inputs: {a: {clip: true, wait: false}}
inputs: {a: {time: {from: 1mo, to: 1d after, align: false}, clip: true}}
inputs: {c: {time: {since: month}, keys: {k: latest}}}
inputs: {x: {dataset: a, time: {values: 2024-01}, keys: {k: {map: {x: [y]}}}}}
inputs: {a: {time: all}, b: {time: {from: start, to: 1d}}}
inputs: {b: {python: a.sh}}
members: [a, b]
members: {a: {end: 2024-01}, c: {start: 2024-02, where: {k: x}}}
made_by: b
sql: select {{rate}} from a join b using (id)
sql: from c
path: "{dataset}/{k}/{date}/{hour}.csv"
path: "s3://bucket/{dataset}/{date}/*.parquet"
path: one.csv
file: rows.csv
table: t
delta: lake/t
iceberg: shop.t
druid: events
probe: ./a.sh
connection: pg
connection: duck
connection: snow
connection: rest
time_column: t
schema: {id: integer, t: timestamp}
header: false
marker: _OK
empty: ok
retention: 30d
retention: forever
protect: true
deadline: 2h
open: true
refresh: [1d, 1mo]
auto_rebuild: 7d
catch_up: false
on_job_change: forward
on_altered: rebuild
writes: direct
batch: 30
watch: auto
exclusive: true
each_day: true
in_environments: true
owner: ann
env: {TOKEN: "${DB}"}`, "\n")

// datasetsOf deals settings to the datasets a, b and c in turn. A byte that stands for none skips a turn.
func datasetsOf(picks []byte) string {
	entries := []string{"  a:\n", "  b:\n", "  c:\n"}
	for i, pick := range picks[:min(len(picks), 30)] {
		if n := int(pick % 128); n < len(fuzzSettings) {
			entry := &entries[i%len(entries)]
			key, _, _ := strings.Cut(fuzzSettings[n], " ")
			if !strings.Contains(*entry, "    "+key) {
				*entry += "    " + fuzzSettings[n] + "\n"
			}
		}
	}
	return strings.Join(entries, "")
}

// picksOf is the inverse of datasetsOf. It takes the start of each setting, with | between them.
func picksOf(datasets ...string) []byte {
	picks := slices.Repeat([]byte{127}, 30)
	for i, settings := range datasets {
		for turn, start := range strings.Split(settings, "|") {
			picks[3*turn+i] = byte(slices.IndexFunc(fuzzSettings, func(s string) bool { return strings.HasPrefix(s, start) }))
		}
	}
	return picks
}

var soundPicks = [][]byte{
	picksOf("grain|run|inputs: {c|path|checks", "grain|run|inputs: [a", "grain|run|inputs: [b|open|refresh"),
	picksOf("grain|run|path|retention|protect", "made_by|path|checks: [{sql", "grain: 2w|members"),
	picksOf("grain|delta|time_column|checks", "grain|iceberg|connection: rest|time_column", "grain: month|sql|path|owner"),
	picksOf("grain|file|time_column|schema", "grain|table|connection: snow|time_column", "grain|sql|inputs: {a: {clip"),
	picksOf("schedule|window|run", "schedule: \"0|data_window|run|inputs: [a|catch_up", "grain|keys|expect|inputs: {a: {time"),
	picksOf("grain|keys|timezone", "grain: 6h|keys: {k: d|run|watch|inputs: {x", "grain: none|run|inputs: {a: {time: all|env"),
}

func TestTheFuzzersSeedsAreSoundProjects(t *testing.T) {
	for _, picks := range soundPicks {
		load(t, fuzzHead+datasetsOf(picks), fuzzFiles())
	}
}

func fuzzFiles() files {
	all := files{"a.sh": "#!/bin/sh"}
	for name, content := range fullFiles {
		all[name] = content
	}
	return all
}

var outsidePath = regexp.MustCompile(`\.\.|:-\}|(^|[^\w}*:/])/`)

// leavesTheProject reports whether any text might name a file outside it, which loading would then read.
func leavesTheProject(n *yaml.Node) bool {
	return n != nil && (outsidePath.MatchString(n.Value) || slices.ContainsFunc(n.Content, leavesTheProject))
}

func FuzzLoad(f *testing.F) {
	f.Add(fullProject, []byte{})
	for _, c := range badProjects {
		f.Add(c.text, []byte{})
	}
	for _, picks := range soundPicks {
		f.Add("", picks)
		f.Add(fuzzHead+datasetsOf(picks), []byte{})
	}
	dir := writeProject(f, "", fuzzFiles())
	getenv := func(name string) (string, bool) {
		if name == "DATA" {
			return "data", true
		}
		return getenv(name)
	}
	f.Fuzz(func(t *testing.T, text string, picks []byte) {
		texts := []string{text}
		if len(picks) > 0 {
			texts = append(texts, fuzzHead+datasetsOf(picks))
		}
		for _, text := range texts {
			if root, _ := yamldoc.Parse([]byte(text)); leavesTheProject(root) {
				continue
			}
			t.Log(text)
			p, err := LoadEdited(dir, getenv, map[string][]byte{FileName: []byte(text)})
			if err != nil {
				var located *fault.Error
				if !errors.As(err, &located) || located.Kind != fault.Usage || located.Where == "" {
					t.Fatalf("not a usage error with a place: %v", err)
				}
				continue
			}
			p.Warnings()
			if _, err := p.InEnvironment("dev"); err != nil && fault.KindOf(err) != fault.Usage {
				t.Fatalf("not a usage error: %v", err)
			}
			checkItCanBePlanned(t, p.Model)
		}
	})
}

// checkItCanBePlanned plans a project from nothing. Each partition of a job that is due gets one verdict.
func checkItCanBePlanned(t *testing.T, model *graph.Model) {
	readsNothing := func(_ string, ids []string) ([][]string, error) { return make([][]string, len(ids)), nil }
	g, err := model.Bind(graph.Binding{Now: int64(calendar.Date(2024, 3, 12)), Custom: readsNothing})
	if err != nil {
		t.Fatal(err)
	}
	var targets []plan.Target
	for _, d := range g.Datasets {
		if d.Begun().Count() > 5000 {
			return // a rule that visits each would slow the fuzzer
		}
		targets = append(targets, plan.Target{Dataset: d, Selected: d.Due(), Named: d.Due()})
	}
	w := state.NewWorld(g, make([]state.Identity, len(g.Datasets)))
	p := plan.New(w, targets, plan.Reach(g, targets), plan.Options{})
	for _, d := range g.Datasets {
		s, due := p.Steps[d.Index], d.Due()
		all := partition.Union(s.Build, s.Blocked, s.Waiting)
		if d.HasJob && (!due.Subtract(all).Empty() || all.Count() != s.Build.Count()+s.Blocked.Count()+s.Waiting.Count()) {
			t.Fatalf("of %s, %v is due, %v built, %v blocked and %v waiting", d.Name, due, s.Build, s.Blocked, s.Waiting)
		}
	}
}

var cronTerm = regexp.MustCompile(`^(?:(\*|\?)|([a-z]{3}|0|[1-9]\d?)(?:-([a-z]{3}|0|[1-9]\d?))?)(?:/([1-9]\d?))?$`)

// cronField is the naive twin of the parser, for the plain terms of one field.
type cronField struct {
	least, most int
	names       string
}

var cronFields = []cronField{
	{0, 59, ""}, {0, 23, ""}, {1, 31, ""}, {1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, {0, 6, "sun mon tue wed thu fri sat"},
}

func (f cronField) number(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if i := slices.Index(strings.Fields(f.names), text); i >= 0 {
		return f.least + i
	}
	return -1
}

// read returns the values that a field matches, and whether it leaves them all open.
func (f cronField) read(text string) (values uint64, open, ok bool) {
	for term := range strings.SplitSeq(text, ",") {
		m := cronTerm.FindStringSubmatch(term)
		if m == nil {
			return 0, false, false
		}
		star, from, to, step := m[1] != "", f.number(m[2]), f.number(m[3]), max(f.number(m[4]), 1)
		most, isWeekday := f.most, f.most == 6
		if isWeekday && from == 7 && to != 7 {
			from = 0
		}
		if isWeekday && (to == 7 || m[3] == "sun" && from > 0) {
			to, most = 7, 7
		}
		switch {
		case star:
			from, to, open = f.least, f.most, open || step == 1
		case m[3] == "" && m[4] != "":
			to = f.most
		case m[3] == "":
			to = from
		}
		if from < f.least || to < from || to > most {
			return 0, false, false
		}
		for n := from; n <= to; n += step {
			values |= 1 << (n % (f.most + 1))
		}
	}
	return values, open, true
}

func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{
		"0 2 * * mon-fri", "*/15 0-12/3 1,15 jan-jun 5-7", "5/20 * ? * 7", "0 0 */2 * fri-sun/2", "0 0 15,L,LW * 5L,1#2",
		"@weekly", "TZ=UTC * * * *", "@every 5m", "0 0 30 2 *", "59 23 31 12 7-7",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseSchedule(text)
		if err != nil && fault.KindOf(err) != fault.Usage {
			t.Fatalf("not a usage error: %v", err)
		}
		if got.Minutes>>60|got.Hours>>24|got.Days&1|got.Days>>32|got.Months&1|got.Months>>13|got.Weekdays>>7 != 0 {
			t.Fatalf("%q has values out of range: %+v", text, got)
		}
		parts := strings.Fields(strings.ToLower(text))
		if len(parts) != len(cronFields) {
			return
		}
		var values [5]uint64
		var open [5]bool
		for i, field := range cronFields {
			var ok bool
			values[i], open[i], ok = field.read(parts[i])
			if !ok {
				return
			}
		}
		want := calendar.Cron{
			Minutes: values[0], Hours: values[1], Days: values[2], Months: values[3], Weekdays: values[4], EitherDay: !open[2] && !open[4],
		}
		if got != want {
			t.Fatalf("%q is %+v (%v), want %+v", text, got, err, want)
		}
	})
}
