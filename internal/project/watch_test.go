package project

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

var scripts = files{
	"job.sh": "1", "my job.sh": "1", "bare": "1", "tool": "#!/bin/sh", "dir/x.py": "1", "pkg/mod.py": "1", "q.sql": "1",
	"made.sh": "1", "notes.txt": "1", "rates.csv": "1", "ref/a.csv": "1", "ref/b.csv": "1", "raw/a.csv": "1",
	"out/old.sh": "1", "rows.csv": "1", ".venv/bin/python": "1",
}

const neighbours = "datasets:\n  raw: {keys: {k: discover}, path: 'raw/{k}.csv'}\n  rows: {file: 'rows*.csv'}\n"

func jobFiles(p *Project) string {
	var names []string
	for _, file := range p.Datasets["d"].Job.Files {
		names = append(names, strings.TrimPrefix(file.Path, p.Root+"/"))
	}
	return strings.Join(names, ",")
}

func TestWatchAuto(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{"run", `A=1 ./job.sh notes.txt > "$PARTITA_OUT"`, "job.sh"},
		{"run", `sh bare && bash 'my job.sh' | xargs "$PWD/tool"`, "bare,my job.sh,tool"},
		{"run", ".venv/bin/python -u dir/x.py; python3 -m pkg.mod; python -m json.tool", "dir/x.py,pkg/mod.py"},
		{"run", "(cd dir && python x.py); sh -ec '. ./job.sh'", "dir/x.py,job.sh"},
		{"run", `psql --file=q.sql; echo "$(sh job.sh)"`, "job.sh,q.sql"},
		{"run", "psql < q.sql 2>&1 # job.sh\ncat <<END\n./tool\nEND\necho bare", "q.sql"},
		{"run", "gen >made.sh; sh made.sh; gen | tee job.sh; gen -o q.sql; cp bare tool; sh out/old.sh", ""},
		{"sql", "from 'rates.csv', read_csv('ref/*.csv'), 'gone.csv'", "rates.csv,ref/a.csv,ref/b.csv"},
		{"sql", "from 'raw/*.csv', 'rows.csv', 'out/old.sh'", ""},
	} {
		p := load(t, fmt.Sprintf("%s  d: {path: out, watch: auto, %s: %q}", neighbours, c.key, c.text), scripts)
		expect(t, c.text, jobFiles(p), c.want)
	}
}

func TestWatchAutoBesideOtherEntries(t *testing.T) {
	project := func(watch string, others files) *Project {
		return load(t, "datasets: {d: {run: sh job.sh, watch: "+watch+"}}", others)
	}
	auto, named := project("[auto, q.sql]", scripts), project("[q.sql, job.sh]", scripts)
	expect(t, "hash", auto.Datasets["d"].Job.Hash, named.Datasets["d"].Job.Hash)
	expect(t, "a folder named auto", jobFiles(project("auto", files{"job.sh": "1", "auto/a": "1"})), "auto/a")
}

func TestUnwatchedFilesAreWarnedOf(t *testing.T) {
	warnings := func(settings string) string {
		return fmt.Sprint(load(t, "datasets: {d: {run: sh dir/x.py"+settings+"}}", scripts).Warnings())
	}
	got := warnings("")
	if !strings.Contains(got, "dir/x.py") || !strings.Contains(got, "watch: auto") {
		t.Errorf("got %s", got)
	}
	expect(t, "an empty list", warnings(", watch: []"), "[]")
	expect(t, "an asset", warnings(", assets: dir"), "[]")
}

func TestHashWith(t *testing.T) {
	job := func(input, work string) *Job {
		text := fmt.Sprintf("datasets:\n  %s: {}\n  d: {inputs: {%[1]s: {python: dir/x.py}}, %s}", input, work)
		return load(t, text, scripts).Datasets["d"].Job
	}
	for before, after := range map[string]string{
		"sql: select old.x as new from old":                   "sql: select new.x as new from new",
		"run: cat $PARTITA_INPUT_OLD $PARTITA_INPUT_NEW_MORE": "run: cat $PARTITA_INPUT_NEW $PARTITA_INPUT_NEW_MORE",
	} {
		renamed := job("new", after)
		expect(t, after, renamed.HashWith(map[string]string{"new": "old"}), job("old", before).Hash)
		expect(t, "no names", renamed.HashWith(nil), renamed.Hash)
		expect(t, "other names", renamed.HashWith(map[string]string{"y": "z"}), renamed.Hash)
	}
}

func TestJobHashesAreAsReleased(t *testing.T) {
	p := load(t, `
datasets:
  raw: {}
  a: {path: a, format: csv, sql: select 1, watch: [ref], inputs: {raw: {python: dir/x.py}}}
  b: {path: b.txt, run: " sh job.sh ", assets: pkg, watch: "*.sh"}
  c: {path: c, sql: select 1}
`, scripts)
	got := fmt.Sprintf("%x %x %x", p.Datasets["a"].Job.Hash, p.Datasets["b"].Job.Hash, p.Datasets["c"].Job.Hash)
	expect(t, "hashes", got, "275392a5186e0e47 c9397821e5162f95 416a470a8df18819")
}

func TestWhatTheRecordAsksOfADataset(t *testing.T) {
	p := load(t, `
datasets:
  staged: {path: "${DATA}/a", run: x}
  lenient: {path: b, run: x, on_altered: accept}
  direct: {file: c.csv, run: x, writes: direct}
  strict: {path: d, run: x, writes: direct, on_altered: rebuild}
`, nil)
	for name, accepts := range map[string]bool{"staged": false, "lenient": true, "direct": true, "strict": false} {
		expect(t, name, p.Datasets[name].AcceptsAltered, accepts)
		expect(t, name+" holds rows", p.Datasets[name].HoldsRows, name == "direct")
	}
	expect(t, "as typed", p.Datasets["staged"].Store.Written, "${DATA}/a")
}

func TestLedgerPath(t *testing.T) {
	p := load(t, "ledger: ${SUB:-state}/l.db\ndatasets: {d: {run: x, watch: state}}", files{"state/l.db-wal": "1"})
	expect(t, "path", p.Ledger, filepath.Join(p.Root, "state/l.db"))
	expect(t, "watched", jobFiles(p), "")
}
