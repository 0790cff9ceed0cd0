package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/fault"
)

// head takes the first three lines, so that a case's own begin on line 4.
const head = "start: 2024-01-01\ndatasets:\n  raw: {grain: day, keys: {shop: [a, b]}}\n"

// badProjects gives, for each error in order, words that it must hold, joined by " … ".
var badProjects = []struct {
	text  string
	want  []string
	files files
}{
	{text: "", want: []string{"partita.yaml:1:1: the project has no datasets"}},
	{text: head + "  d: {probe: x, run: x, on_altered: rebuild}", want: []string{"nothing can be set aside"}},
	{text: head + "ledger: sqlite:a.db", want: []string{"nor a file's path"}},
	{text: head + "ledger: host=db dbname=x", want: []string{"nor a file's path"}},
	{text: head + "ledger: .", want: []string{"ledger names a folder"}},
	{text: head + "  d: {path: out, run: x}\nledger: out/l.db", want: []string{"would replace the ledger"}},
	{text: head + "  a: {}\n  b: {}\ndefaults: {retries: many, grian: day}", want: []string{`:6:21: raw: retries cannot be "many"`, `:6:27: unknown key "grian" in defaults`}},
	{text: head + "defaults: {path: 'x/{dataset}/{date}', keys: {}}\ninclude: b.yaml", files: files{"b.yaml": "defaults: {path: '{hour}'}\ndatasets: {b: }"}, want: []string{"partita.yaml:4:18: raw … {shop}", "b.yaml:1:18: b: … not partitioned by time"}},
	{text: head + "  d: {for_each: [a]}\n  e_${each}: {}", want: []string{"4:3: d: … name it d_${each}", "5:3: e_${each} has no for_each"}},
	{text: head + "  d_${each}: {for_each: [a, a, b/c]}\n  d_a: {}\n  e_${each}: {for_each: []}", want: []string{`4:29: … "a" twice`, `4:32: … "b/c" cannot`, "duplicate dataset d_a", "lists nothing"}},
	{text: head + "  d_${each}: {for_each: [a, b], inputs: ['raw_${each}'], grain: dya}", want: []string{`d_a: unknown input "raw_a"`, `d_b: unknown input "raw_b"`, "d_a: grain"}},
	{text: head + "  d_${each}: {for_each: [a], sql: 'select * from raw_${each}'}", want: []string{"write {{each}}"}},
	{text: head + "  d_${each}: {for_each: [a], run: 'echo ${each}'}", want: []string{"4:35: d_a: … write ${PARTITA_VAR_EACH}"}},
	{text: head + "  d_${each}: {for_each: [a], path: x, checks: [{run: 'test ${each}'}]}", want: []string{"write ${PARTITA_VAR_EACH}"}},
	{text: head + "vars: {a b: 1, start: 2, c: '${NOPE}', C: [1]}", want: []string{"var's name", "a time of the partition", "${NOPE}", "twice", "one value"}},
	{text: head + "  d: {run: x, env: {1A: x, B: '${NOPE}'}}", want: []string{"variable's name", "B uses ${NOPE}"}},
	{text: head + "  d: {sql: 'select {{rate}}'}\nvars: &shared {rate: 1}", want: []string{"unknown macro {{rate}}"}},
	{text: head + "  d: {grain: week, inputs: {raw: {clip: true}}, run: x}", want: []string{"4:41: d: … a command gets whole partitions … clip: false"}},
	{text: head + "  c: {grain: day, members: [raw]}\n  d: {grain: week, inputs: {c: {clip: true}}, sql: from c}", want: []string{"5:39: d: … raw has none"}},
	{text: head + "  d: {grain: week, inputs: {raw: {clip: true, time: latest}}}", want: []string{"with latest … no span"}},
	{text: head + "  s: {}\n  d: {inputs: {s: {clip: true}, raw: {time: all, clip: maybe}}}", want: []string{"not partitioned by time", `clip cannot be "maybe"`}},
	{text: head + "  d_${each}: {for_each: [a], inputs: [r_${each}]}", want: []string{`4:39: … put it in quotes: "r_${each}"`}},
	{text: head + "  d_${each}:\n    inputs: {r_${each}: {time: all}}", want: []string{`5:14: … put it in quotes: "r_${each}"`}},
	{text: "- a", want: []string{"1:1: the file must be a mapping"}},
	{text: head + "  d: {grian: day, inputs: [raw]}", want: []string{`partita.yaml:4:7: d: unknown key "grian" … did you mean grain?`}},
	{text: head + "  d: {command: x}", want: []string{"did you mean run?"}},
	{text: head + "  d: {grain:day}", want: []string{"space after the colon"}},
	{text: head + "  d: {schedule: 0 1,2 * * *}", want: []string{"not five fields", "a comma ends a value"}},
	{text: head + "  d: {grain: day, grain: hour}\n  raw: {}", want: []string{`4:19: duplicate key "grain"`, `5:3: duplicate key "raw": it is already on line 3`}},
	{text: head + "  a/b: {}", want: []string{`"a/b" cannot be a dataset's name`}},
	{
		text: head + "  a: {grain: dya, inputs: {raw: {time: equals}}}\n  b: {grain: day, inputs: [rwa, a], retries: many}\n  c: {grain: day, inputs: [d]}\n  d: {grain: day, inputs: [c]}\n  e: {grain: day, inputs: {raw: {time: {from: 6h}}}}",
		want: []string{`:4:14: a: grain: unknown grain "dya"`, `:5:28: b: unknown input "rwa" … did you mean raw?`, ":5:46: b: retries", "cycle", ":8:47: … raw"},
	},
	{text: head + "  d: {inputs: {raw: {time: {from: -7d}}}}", want: []string{"before … after"}},
	{text: head + "  d: {grain: day, inputs: {raw: {from: 7d}}}", want: []string{"write {time: {from:"}},
	{text: head + "  d: {grain: day, inputs: {raw: latest}}", want: []string{"{time: latest}"}},
	{text: head + "  d: {grain: day, inputs: {raw: {time: lastest}}}", want: []string{"did you mean latest?"}},
	{text: head + "  d: {grain: day, inputs: {raw: {time: {since: week, to: 1d}}}}", want: []string{"since and to exclude each other"}},
	{text: head + "  d: {grain: day, inputs: {raw: {allow_missing: 120%}}}", want: []string{`allow_missing cannot be "120%"`}},
	{text: head + "  d: {grain: day, inputs: {raw: {python: deps.py}}}", want: []string{"cannot read deps.py: no such file"}},
	{text: head + "  d: {grain: day, inputs: [raw, raw]}", want: []string{"inputs lists raw twice"}},
	{text: head + "  d: {run: x, keys: {a-b: [x], a_b: [x]}}", want: []string{"PARTITA_KEY_A_B"}},
	{text: head + "  d: {grain: day, members: [raw], run: x}", want: []string{"a composite cannot have run"}},
	{text: head + "  d: {keys: {k: [a, b, a], j: []}}", want: []string{`4:24: d: the key k lists "a" twice`, "the key j has no list of values"}},
	{text: head + "  d: {grain: day, start: 1850-01-01, end: yesterday}", want: []string{"1900 to 2200", "moves with the clock"}},
	{text: head + "  d: {grain: day, deadline: 30m, day_start: 25:00}", want: []string{"ambiguous … min", "not a time of day"}},
	{text: head + "  d: {schedule: '0 25 * * *'}\n  e: {schedule: 'TZ=UTC'}\n  f: {schedule: '@every 5m'}", want: []string{"above maximum", "timezone", "five fields"}},
	{text: head + "  d: {schedule: '0 0 15W * *'}\n  e: {schedule: '0 0 * * 1#6'}\n  f: {schedule: '0 0 * * L'}", want: []string{"15W … LW", "1#6 … 1#5", "5L"}},
	{text: head + "  d: {schedule: '@hourly', window: {version: 3, size: 1M, location: Pacific/Apia}, inputs: [d]}", want: []string{"would need itself"}},
	{text: head + "  d: {grain: day, expect: {days: [mon, last]}}", want: []string{"mixes"}},
	{text: head + "  d: {schedule: '@daily', window: {size: 1d, shift_by: 1d}}", want: []string{"version 2 has no shift_by"}},
	{text: head + "  d: {schedule: '@daily', data_window: {max_delay: -2h}}", want: []string{"ahead: 2h"}},
	{text: head + "  d: {grain: day, expect: {days: mon-fry, except: h.txt}}", files: files{"h.txt": "2024-01-01\n31/12/2024"}, want: []string{`"fry" is not a day`, "h.txt:2:1: "}},
	{text: head + "  d: {grain: day, keys: {k: {file: k.csv}}}", files: files{"k.csv": "k,start\na,soon"}, want: []string{`k.csv:2:1: start: cannot read "soon"`}},
	{text: head + "  d: {path: '${NOPE}/x', run: 'echo ${NOPE}'}", want: []string{"path uses ${NOPE}, which is not set"}},
	{text: head + "  d: {grain: day, file: a.csv}\n  e: {table: t}\n  f: {marker: _OK}", want: []string{"needs a time_column", "needs a connection", "only with path:"}},
	{text: head + "  d: {path: a, file: b, run: x, sql: y}", want: []string{"path and file exclude", "run and sql exclude"}},
	{text: head + "  d: {sql: 'select {{strat}}'}", want: []string{"unknown macro {{strat}}"}},
	{text: head + "  d:\n    sql: select * from raw", want: []string{":5:5: … raw"}},
	{text: head + "  d: {grain: hour, path: 'out/{date}', run: x}", want: []string{"4:26: d: … {hour}"}},
	{text: head + "  d: {path: partita.yaml, run: x}", want: []string{"the project's own files"}},
	{
		text: head + "  a: {grain: day, path: 'out/{date}', run: x}\n  b: {grain: day, path: './out/%Y-%M-%D/b', run: x}\n  c: {path: src, run: x}\n  d: {grain: day, path: 'src/{date}'}",
		want: []string{"5:25: b: its path overlaps that of a (partita.yaml:4)", "d: its path overlaps that of c"},
	},
	{text: "connections: {w: '${DB}'}\n" + head + "  a: &t {table: t, connection: w, sql: select 1}\n  b: *t\n  c: {table: t, connection: ww}", want: []string{"same table as a", "did you mean w?"}},
	{text: "ledger: 'mysql://u:hunter2@h'\nnotify: hunter2\n" + head, want: []string{"not a PostgreSQL URL", "not a webhook"}},
	{text: "timezone: Europe/Pariss\n" + head, want: []string{"did you mean Europe/Paris?"}},

	{text: "include: a.yaml\n" + head, files: files{"a.yaml": "include: b.yaml", "b.yaml": "include: ['a.*']"}, want: []string{"b.yaml:1:11: … a.yaml → b.yaml → a.yaml"}},
	{text: "include: '*.yaml'\n" + head, files: files{"a.yaml": "start: 2020\ndatasets: {raw: {}}"}, want: []string{"a.yaml:1:1: … belongs in partita.yaml", "a.yaml:2:12: duplicate dataset raw: it is already at partita.yaml:4"}},
	{text: "include: a.yaml\n" + head + "  d: {inputs: [there]}", want: []string{"cannot read a.yaml"}},

	{text: head + "  d:\n\tgrain: day\n", want: []string{"5:1: … tab … spaces"}},
	{text: head + "  d:\n    schedule: @daily # night\n  e:\n    schedule: */5 * * * *\n", want: []string{`5:15: … quotes: "@daily"`, `7:15: … quotes: "*/5 * * * *"`}},
	{text: head + "  d: {schedule: @daily, run: x}", want: []string{`4:17: … "@daily"`}},
	{text: head + "  d: {schedule: * * * * *}", want: []string{`"* * * * *"`}},
	{text: head + "  d:\n    path: {date}.csv", want: []string{`5:11: … "{date}.csv"`}},
	{text: head + "  d:\n    path: {date}", want: []string{"5:11: … quotes"}},
	{text: head + "  d: {grain: day, path: out/dt={date}/x, run: x}", want: []string{`4:25: … "out/dt={date}/x"`}},
	{text: head + "  d:\n    run: echo a: b\n", want: []string{`5:10: … "echo a: b"`}},
	{text: head + "  d: {watch: [*.sh]}", want: []string{`"*.sh"`}},
	{text: head + "  d: *job", want: []string{"4:1: … &job"}},
	{text: head + "  d: {run: !env x}", want: []string{"tag"}},
	{text: head + "  d: {owner: caf\xe9}", want: []string{":4:1: … UTF-8"}},
	{text: head + "---\ndatasets: {}", want: []string{"second YAML document"}},
	{text: "datasets: &a {d: *a}", want: []string{"inside its own anchor"}},
	{text: "datasets: " + strings.Repeat("[", 500) + strings.Repeat("]", 500), want: []string{"nested deeper"}},
	{text: aliasBomb(), want: []string{"aliases expand"}},
}

func aliasBomb() string {
	text := "x-0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func TestErrors(t *testing.T) {
	for _, c := range badProjects {
		_, err := Load(writeProject(t, c.text, c.files), getenv)
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok || len(joined.Unwrap()) != len(c.want) || fault.KindOf(err) != fault.Usage || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.400s\ngave: %v\nwant: %q", c.text, err, c.want)
			continue
		}
		for i, got := range joined.Unwrap() {
			for words := range strings.SplitSeq(c.want[i], " … ") {
				if !strings.Contains(got.Error(), words) {
					t.Errorf("%.400s\nerror %d lacks %q: %v", c.text, i, words, got)
				}
			}
		}
	}
}
