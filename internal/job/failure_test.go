package job

import (
	"strings"
	"testing"
)

func TestABadInputFailsOnlyItsReaders(t *testing.T) {
	f := newFixture(t, `
	raw: {grain: day, path: "raw/{date}.parquet"}
	rows: {grain: day, file: rows.csv, time_column: day}
	query: {grain: day, path: "query/{date}.csv", sql: select count(*) as n from raw}
	other: {grain: day, path: "other/{date}.csv", sql: from rows}
	command: {grain: day, inputs: [raw, rows], run: "true"}`,
		"raw/2024-03-01.parquet", "PAR1 and no more", "rows.csv", "day\n\"cut off")
	reading := func(dataset, source string, day int) Task {
		return f.task(dataset, f.march(dataset, day, day), input(source, f.march(source, day, day)))
	}
	f.fails(reading("query", "raw", 1), "raw/2024-03-01.parquet")
	f.fails(reading("query", "raw", 2), "raw/2024-03-02.parquet")
	f.fails(reading("command", "raw", 2), "raw/2024-03-02.parquet")
	f.fails(reading("other", "rows", 1), "rows.csv")
	f.fails(reading("command", "rows", 1), "rows.csv")
	f.build("query", f.march("query", 3, 3), input("raw")) // it reads no file
}

func TestAnImpossiblePlaceFailsOnlyItsTask(t *testing.T) {
	f := newFixture(t, `
	d: {grain: day, keys: {k: discover}, path: "d/{k}/{date}.txt", run: 'echo > "$PARTITA_OUT"'}
	direct: {grain: day, keys: {k: discover}, path: "direct/{k}/{date}", writes: direct, run: "true"}
	table: {grain: day, keys: {k: discover}, table: t, time_column: day, connection: c, sql: select 1 as n}
connections: {c: "sqlite:shop.db"}`, "d/file", "", "direct/file", "")
	for _, dataset := range []string{"d", "direct"} {
		f.fails(f.task(dataset, f.march(dataset, 1, 1, strings.Repeat("x", 300))), "xxx", "too long")
		f.fails(f.task(dataset, f.march(dataset, 1, 1, "a\x00b")), `"a\x00b"`)
		f.fails(f.task(dataset, f.march(dataset, 1, 1, "file")), "file/2024-03-01")
	}
	f.fails(f.task("table", f.march("table", 1, 1, "a\x00b")), `"a\x00b"`)
	f.build("d", f.march("d", 1, 1, "fine"))
}

func TestAnOutputMustSurviveItsPublishing(t *testing.T) {
	for command, survives := range map[string]bool{
		`ln -s ../../raw.txt a`:                              false,
		`echo new > b; ln -s "$PARTITA_OUT/b" a`:             false,
		`echo new > .b; ln -s "$PARTITA_OUT/.b" .a; >a`:      false,
		`ln -s "$ROOT/out/2024/2024-03-01/a" a`:              false,
		`echo new > b; ln -s nowhere a`:                      false,
		`cd ..; rmdir "$OLDPWD"; ln -s ../raw.txt "$OLDPWD"`: false,
		`echo new > b; ln -s b a`:                            true,
		`ln -s "$ROOT/raw.txt" a`:                            true,
	} {
		t.Run("", func(t *testing.T) {
			f := newFixture(t, "\n\td: {grain: day, path: 'out/{year}/{date}', run: sh job.sh}",
				"job.sh", `ROOT=$PWD; cd "$PARTITA_OUT"; `+command, "raw.txt", "new\n", "out/2024/2024-03-01/a", "old\n")
			want := "new\n"
			if survives {
				f.build("d", f.march("d", 1, 1))
			} else {
				f.fails(f.task("d", f.march("d", 1, 1)), "a link to")
				want = "old\n"
			}
			f.has("out/2024/2024-03-01/a", want)
			f.lists("out", "2024")
		})
	}
}

func TestARelativeLinkThatStillHoldsIsPublished(t *testing.T) {
	f := newFixture(t, `
	d: {grain: day, path: "out/{date}.txt", run: 'ln -s ../raw.txt "$PARTITA_OUT"'}`, "raw.txt", "x")
	f.build("d", f.march("d", 1, 1))
	f.write("raw.txt", "y")
	f.has("out/2024-03-01.txt", "y")
}

func TestReadersSeeWhatAJobWroteToAFile(t *testing.T) {
	f := newFixture(t, `
	rows: {grain: day, file: rows.csv, time_column: day, writes: direct, run: 'echo $PARTITA_PARTITION >> rows.csv'}
	d: {grain: day, path: "out/{date}.csv", sql: select count(*) as n from rows}`, "rows.csv", "day\n")
	for day := 1; day <= 2; day++ {
		written := f.build("rows", f.march("rows", day, day))
		if written[0].Rows != 1 {
			t.Errorf("it wrote %d rows", written[0].Rows)
		}
		f.build("d", f.march("d", day, day), input("rows", f.march("rows", day, day)))
	}
	f.has("out/2024-03-02.csv", "n\n1\n")
}
