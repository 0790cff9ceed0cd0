package job

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/partita-dev/partita/internal/fault"
)

func TestAShellJobsVariables(t *testing.T) {
	t.Setenv("PARTITA_KEY_OUTER", "from the job that ran us")
	const shop = "../$(touch hit)"
	f := newFixture(t, `
	raw.sales: {grain: day, path: "raw/{date}.txt"}
	marks: {grain: day, keys: {k: [a/b]}}
	out:
		grain: day
		keys: {shop-id: ["`+shop+`"]}
		inputs: [raw.sales, marks]
		path: out/{shop-id}/{date}.txt
		run: |
			exec > "$PARTITA_OUT"
			echo "$PARTITA_DATASET $PARTITA_PARTITION $PARTITA_KEY_SHOP_ID$PARTITA_KEY_OUTER"
			echo $PARTITA_START $PARTITA_END $PARTITA_DSTART $PARTITA_DEND
			while read -r path; do cat "$path"; done < "$PARTITA_INPUT_RAW_SALES"
			cat "$PARTITA_INPUT_MARKS"; echo chatter >&2`,
		"raw/2024-03-09.txt", "nine\n", "raw/2024-3-10.txt", "ten\n")
	f.build("out", f.march("out", 10, 10, shop), input("raw.sales", f.march("raw.sales", 9, 10)), input("marks", f.march("marks", 10, 10, "a/b")))
	f.has("out/..%2F$(touch hit)/2024-03-10.txt", "out 2024-03-10|"+shop+" "+shop+"\n"+
		"2024-03-10T00:00:00-05:00 2024-03-11T00:00:00-04:00 2024-03-09T00:00:00-05:00 2024-03-11T00:00:00-04:00\nnine\nten\n2024-03-10|a%2Fb\n")
	f.lists(".", "out partita.yaml raw")
	if f.log.String() != "chatter\n" {
		t.Errorf("the log holds %q", &f.log)
	}
}

func TestAPartitionIsReplacedWholeOrNotAtAll(t *testing.T) {
	f := newFixture(t, `
	out: {grain: day, path: "out/{date}", marker: DONE, run: '. ./step'}`, "step", `echo 1 > "$PARTITA_OUT/a"`)
	day := f.march("out", 1, 1)
	first := f.build("out", day)
	if again := f.build("out", day); again[0].Content != first[0].Content {
		t.Error("the same bytes are other content")
	}
	f.write("step", `echo 2 > "$PARTITA_OUT/b"; exit 7`)
	f.fails(f.task("out", day), "status 7")
	f.write("step", `touch "$PARTITA_OUT/.b"`)
	f.fails(f.task("out", day), "PARTITA_OUT empty")
	f.lists("out", "2024-03-01")
	f.lists("out/2024-03-01", "DONE a")
	f.write("step", `echo 1 > "$PARTITA_OUT/b"`)
	if again := f.build("out", day); again[0].Content == first[0].Content {
		t.Error("another file is the same content")
	}
	f.lists("out", "2024-03-01")
	f.lists("out/2024-03-01", "DONE b")
}

func TestABatchIsDescribedInTheContext(t *testing.T) {
	f := newFixture(t, `
	out: {grain: day, keys: {k: [a]}, batch: 5, path: "out/{k}/{date}", writes: direct, run: 'cp "$PARTITA_CONTEXT" context; mkdir -p out/a/2024-03-01; touch out/a/2024-03-01/x'}`)
	f.fails(f.task("out", f.march("out", 1, 2, "a")), "does not show 2024-03-02|a")
	data, err := os.ReadFile(filepath.Join(f.dir, "context"))
	f.must(err)
	var c struct {
		Partition, End string
		Keys           map[string]string
		Partitions     []struct{ ID, Out string }
	}
	f.must(json.Unmarshal(data, &c))
	if c.Partition != "2024-03-01/2024-03-02|a" || c.End != "2024-03-03T00:00:00-05:00" || c.Keys["k"] != "a" ||
		len(c.Partitions) != 2 || c.Partitions[1].ID != "2024-03-02|a" || c.Partitions[1].Out != filepath.Join(f.dir, "out/a/2024-03-02") {
		t.Errorf("got %s", data)
	}
	if written := f.build("out", f.march("out", 1, 1, "a")); written[0].Signature == 0 || written[0].Content == 0 {
		t.Errorf("got %+v", written)
	}
}

func TestTheWholeProcessGroupEnds(t *testing.T) {
	// The child ignores SIGTERM, and holds a pipe open until it is dead.
	const job = `run: '(trap "" TERM; exec > pipe; echo started; sleep 600) & wait'`
	f := newFixture(t, "\n\tslow: {grain: day, timeout: 1s, "+job+"}\n\tstopped: {grain: day, "+job+"}")
	f.must(syscall.Mkfifo(filepath.Join(f.dir, "pipe"), 0o666))
	for dataset, want := range map[string]string{"slow": "timed out after 1s", "stopped": "was stopped"} {
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() {
			_, err := f.runner.Run(ctx, f.task(dataset, f.march(dataset, 1, 1)), io.Discard)
			result <- err
		}()
		pipe, err := os.Open(filepath.Join(f.dir, "pipe"))
		f.must(err)
		if dataset == "stopped" {
			cancel()
		}
		_, err = io.ReadAll(pipe)
		f.must(err)
		f.must(pipe.Close())
		mentions(t, <-result, fault.Unmet, want)
		cancel()
	}
}

func TestAssets(t *testing.T) {
	f := newFixture(t, `
	out: {grain: day, assets: assets, path: "out/{date}.txt", run: '"$PARTITA_ASSETS/bin/run" > "$PARTITA_OUT"'}`,
		"assets/bin/run", "#!/bin/sh\necho '{{ .DSTART | Date }}' {{.DEND}} {{.END_DATE}} {{.SCHEDULE_TIME}}\n")
	f.build("out", f.march("out", 5, 5))
	f.has("out/2024-03-05.txt", "2024-03-04 2024-03-06T00:00:00-05:00 2024-03-06 2024-03-06T00:00:00-05:00\n")
	f.write("assets/query.sql", "\n{{.DSTRAT}}")
	f.fails(f.task("out", f.march("out", 5, 5)), "assets/query.sql:2", "DSTRAT")
}

// fill returns what a template gives for the run of March 5, in a dataset with some settings.
func fill(t *testing.T, settings, text string) *fixture {
	f := newFixture(t, `
	out: {`+settings+`, assets: assets, path: "out/{date}.txt", run: 'cat "$PARTITA_ASSETS/q" >> "$PARTITA_OUT"'}`,
		"assets/q", text)
	f.build("out", f.march("out", 5, 5))
	return f
}

func TestAssetFunctions(t *testing.T) {
	const parsed = `.DEND | toDate "2006-01-02T15:04:05Z07:00"`
	for text, want := range map[string]string{
		`.DSTART | Date | replace "-" ""`:                                "20240304",
		`print (.DSTART | trunc 7) (trunc -1 "abc") (trunc 9 "d")`:       "2024-03abcd",
		`list "a" .SCHEDULE_DATE | join ","`:                             "a,2024-03-06",
		parsed + ` | date_modify "-1h30m" | date "Jan 2 15:04"`:          "Mar 5 22:30",
		parsed + ` | unixEpoch`:                                          "1709701200",
		`toDate "2006-01-02" .END_DATE | unixEpoch`:                      "1709701200",
		`date "2006-01-02" 86400`:                                        "1970-01-01",
		parsed + ` | dateFrom "1" "-3" | date "2006-01-02"`:              "2023-12-01",
		`print (dateFromStr "31" "2" .DEND) (dateFromStr "+1" "" .DEND)`: "2024-03-022024-03-07",
	} {
		fill(t, "grain: day", "{{"+text+"}}").has("out/2024-03-05.txt", want)
	}
	f := fill(t, "grain: day", "text")
	for text, words := range map[string]string{
		`.DEND | date "2006"`: "toDate first", `.DEND | toDate "2006"`: "parsing time",
		parsed + ` | date_modify "1d"`: "unknown unit", `dateFromStr "last" "" .DEND`: "not a day or a month",
	} {
		f.write("assets/q", "{{"+text+"}}")
		f.fails(f.task("out", f.march("out", 5, 5)), words)
	}
}

func TestAssetsPrintAWindowInItsLocation(t *testing.T) {
	const settings = "schedule: 0 0 * * *, window: {version: 3, size: 1d, location: Pacific/Honolulu}"
	fill(t, settings, "{{.DSTART}} {{.DEND | Date}} {{.START_DATE}} {{.END_DATE}} {{.SCHEDULE_TIME}}").
		has("out/2024-03-05.txt", "2024-03-03T19:00:00-10:00 2024-03-05 2024-03-03 2024-03-05 2024-03-06T00:00:00-05:00")
}

func TestExecutionTime(t *testing.T) {
	const text = `{{if eq (Date .EXECUTION_TIME) .SCHEDULE_DATE}}{{.EXECUTION_TIME}}{{else}}the clock's{{end}}`
	scheduled, clock := fill(t, "grain: day, execution_time: scheduled", text), fill(t, "grain: day", text)
	scheduled.has("out/2024-03-05.txt", "2024-03-06 00:00:00")
	clock.has("out/2024-03-05.txt", "the clock's")
	if scheduled.project.Datasets["out"].Job.Hash == clock.project.Datasets["out"].Job.Hash {
		t.Error("the two pass for the same job")
	}
}

func TestEachDay(t *testing.T) {
	const text = "{{.DSTART | Date}} {{.DEND | Date}} {{.START_DATE}}\n"
	split, whole := fill(t, "grain: day, each_day: true", text), fill(t, "grain: day", text)
	split.has("out/2024-03-05.txt", "2024-03-04 2024-03-05 2024-03-04\n2024-03-05 2024-03-06 2024-03-04\n")
	whole.has("out/2024-03-05.txt", "2024-03-04 2024-03-06 2024-03-04\n")
	if split.project.Datasets["out"].Job.Hash == whole.project.Datasets["out"].Job.Hash {
		t.Error("the two pass for the same job")
	}

	f := newFixture(t, `
	out: {grain: day, each_day: true, run: 'echo "$PARTITA_DSTART $PARTITA_DEND" >> days; false'}`)
	f.fails(f.task("out", f.march("out", 5, 5)), "status 1")
	f.has("days", "2024-03-04T00:00:00-05:00 2024-03-05T00:00:00-05:00\n")
}

func BenchmarkTrivialShellTask(b *testing.B) {
	f := newFixture(b, `
	out: {grain: day, path: "out/{date}.txt", run: 'echo x > "$PARTITA_OUT"'}`)
	for day := 1; b.Loop(); day++ {
		f.build("out", f.march("out", day, day))
	}
}
