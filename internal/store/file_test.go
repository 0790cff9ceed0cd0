package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/span"

	"github.com/partita-dev/partita/internal/duck"
)

func TestSavingAFileAnotherWayChangesNoPartition(t *testing.T) {
	f := newFixture(t)
	f.declare("grain: day, file: d.csv, time_column: day", "")
	f.write("d.csv", "day,unit_price\n2024-03-13,1.5\n2024-03-13,2\n2024-03-14,4\n")
	before := f.expect("2024-03-13", "2024-03-14")
	f.write("d.csv", "\ufeffMarch\r\n\r\nUnit Price ; Day\r\n4,00;14.03.2024\r\n2;13.03.2024\r\n1,50;13.03.2024\r\nmany;Total\r\n")
	if after := f.expect("2024-03-13", "2024-03-14"); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("got %v, want %v", after, before)
	}
	f.mentions(strings.Join(f.warnings, "\n"), "1 row", "d.csv:7", "Total")
	if got := f.query(Selection{Slices: []Slice{{nil, f.march(13, 13)}}}, "sum(unit_price)"); got != "3.5" {
		t.Errorf("got %s", got)
	}
}

func TestEveryFormatPlacesRowsAlike(t *testing.T) {
	f := newFixture(t)
	f.write("d.csv", "at,shop,n\n2024-03-11T03:59:00Z,007,1\n2024-03-11T00:00:00-04:00,007,20\n2024-03-11T12:00:00Z,other,300\n,007,4000\n")
	f.write("d.json", `{"at": "2024-03-11T03:59:00Z", "shop": "007", "n": 1}
		{"at": "2024-03-11T00:00:00-04:00", "shop": "007", "n": 20}
		{"at": "2024-03-11T12:00:00Z", "shop": "other", "n": 300}
		{"shop": "007", "n": 4000}`)
	f.duck(`COPY (SELECT "at"::TIMESTAMPTZ AS "at", shop, n FROM './d.csv') TO './d.parquet'`)
	for _, name := range []string{"d.csv", "d.json", "d.parquet"} {
		f.warnings = nil
		f.declare("grain: day, keys: {shop: ['007']}, time_column: at, file: "+name, "")
		f.expect("2024-03-10|007", "2024-03-11|007")
		f.mentions(strings.Join(f.warnings, "\n"), "readable time", "undeclared", "other")
		got := f.query(Selection{Slices: []Slice{{[]string{"007"}, f.march(10, 10)}}}, `string_agg(concat_ws(' ', "at", shop, n))`)
		if got != "2024-03-10 23:59:00-04 007 1" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAGlobIsOneTable(t *testing.T) {
	f := newFixture(t)
	f.write("in/a.csv", "day,n\n2024-03-01,1\n2024-03-20,300\n")
	f.write("in/more/b.csv", "N;Day;note;blank\n2,5;2024-03-02 10:00;x;\n")
	f.write("in/empty.csv", "")
	f.write("in/.c.csv", "day,n\n2024-04-01,1\n")
	f.declare("grain: month, file: 'in/**/*.csv', time_column: day", "")
	f.expect("2024-03")
	cal, march := f.project.Datasets["d"].Calendar, f.march(1, 31)
	sel := Selection{Slices: []Slice{{nil, march}}, Clip: span.Between(span.Min, cal.Start(march.Lo)+10*86400)}
	if got := f.query(sel, "concat_ws(' ', sum(n), max(day), count(note), sum(blank), bool_or(blank = 'x'))"); got != "3.5 2024-03-02 10:00:00 1" {
		t.Errorf("got %q", got)
	}
}

func TestADateNamesItsDayWhereDaysStartLate(t *testing.T) {
	f := newFixture(t)
	f.write("d.csv", "at\n2024-03-05\n2024-03-08 05:59\n")
	f.declare("grain: day, day_start: '06:00', file: d.csv, time_column: at", "")
	f.expect("2024-03-05", "2024-03-07")
}

func TestAMemoSparesParsing(t *testing.T) {
	f := newFixture(t)
	f.write("d.csv", "day\n2024-03-01\nsoon\n")
	f.declare("grain: day, file: d.csv, time_column: day", "")
	q := Query{Periods: f.march(1, 31).Set(), Known: &Memo{}}
	look := func() (entries int, parsed bool) {
		_, s := f.open()
		groups, err := s.Scan(t.Context(), q)
		f.must(err)
		return len(groups[0].Entries), s.(*fileStore).current != nil
	}
	look()
	if entries, parsed := look(); entries != 1 || parsed || len(f.warnings) != 2 {
		t.Errorf("got %d entries, parsed %v, with %q", entries, parsed, f.warnings)
	}
	f.write("d.csv", "day\n2024-03-01\n2024-03-02\n")
	if entries, _ := look(); entries != 2 {
		t.Errorf("got %d entries after a change", entries)
	}
}

func TestFileRefusals(t *testing.T) {
	f := newFixture(t)
	f.declare("grain: day, file: d.csv, time_column: day", "")
	f.refusal("d.csv", "no such file")
	f.write("d.csv", "date,n\n2024-03-01,1\n")
	f.refusal("no column day", "date, n")
	f.write("d.csv", "day,n\n03/04/2024,1\n")
	f.refusal("d.csv:2", "time_format")
	f.declare("grain: day, file: d.csv, time_column: day, time_format: '%m/%d/%Y'", "")
	f.expect("2024-03-04")
}

func TestOldRowsOfAFileLeaveMemoryWithTheirLastReader(t *testing.T) {
	f := newFixture(t)
	f.declare("grain: day, file: d.csv, time_column: day", "")
	set, s := f.open()
	// read returns a session that has a view of the file, as it is with a new amount.
	read := func(amount string) (*duck.Session, string) {
		f.write("d.csv", "day,amount\n2024-03-01,"+amount+"\n")
		session, err := set.Duck().Session(t.Context(), "UTC")
		f.must(err)
		rows, err := s.(Readable).Rows(t.Context(), session, Selection{Slices: []Slice{{Periods: f.march(1, 1)}}, Owner: amount})
		f.must(err)
		return session, rows
	}
	number := func(session *duck.Session, query string) (n int) {
		f.must(session.QueryRowContext(t.Context(), query).Scan(&n))
		return n
	}
	slow, oldRows := read("1")
	quick, _ := read("22")
	quick.Release()
	if amount := number(slow, "SELECT amount::INTEGER FROM ("+oldRows+")"); amount != 1 {
		t.Errorf("the first reader now sees %d", amount)
	}
	set.Unpin("1")
	slow.Release()
	last, err := set.Duck().Session(t.Context(), "UTC")
	f.must(err)
	defer last.Release()
	if tables := number(last, "SELECT count(*) FROM duckdb_tables()"); tables != 1 {
		t.Errorf("%d tables are in memory", tables)
	}
}
