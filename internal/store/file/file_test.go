package file_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/file"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestSavingAFileAnotherWayChangesNoPartition(t *testing.T) {
	f := storetest.New(t)
	f.Declare("grain: day, file: d.csv, time_column: day", "")
	f.Write("d.csv", "day,unit_price\n2024-03-13,1.5\n2024-03-13,2\n2024-03-14,4\n")
	before := f.Expect("2024-03-13", "2024-03-14")
	f.Write("d.csv", "\ufeffMarch\r\n\r\nUnit Price ; Day\r\n4,00;14.03.2024\r\n2;13.03.2024\r\n1,50;13.03.2024\r\nmany;Total\r\n")
	if after := f.Expect("2024-03-13", "2024-03-14"); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("got %v, want %v", after, before)
	}
	f.Mentions(strings.Join(f.Warnings, "\n"), "1 row", "d.csv:7", "Total")
	got := f.Query(store.Selection{Slices: []store.Slice{{Periods: f.March(13, 13)}}}, "sum(unit_price)")
	if got != "3.5" {
		t.Errorf("got %s", got)
	}
}

func TestEveryFormatPlacesRowsAlike(t *testing.T) {
	f := storetest.New(t)
	f.Write("d.csv", "at,shop,n\n2024-03-11T03:59:00Z,007,1\n2024-03-11T00:00:00-04:00,007,20\n2024-03-11T12:00:00Z,other,300\n,007,4000\n")
	f.Write("d.json", `{"at": "2024-03-11T03:59:00Z", "shop": "007", "n": 1}
		{"at": "2024-03-11T00:00:00-04:00", "shop": "007", "n": 20}
		{"at": "2024-03-11T12:00:00Z", "shop": "other", "n": 300}
		{"shop": "007", "n": 4000}`)
	f.Duck(`COPY (SELECT "at"::TIMESTAMPTZ AS "at", shop, n FROM './d.csv') TO './d.parquet'`)
	for _, name := range []string{"d.csv", "d.json", "d.parquet"} {
		f.Warnings = nil
		f.Declare("grain: day, keys: {shop: ['007']}, time_column: at, file: "+name, "")
		f.Expect("2024-03-10|007", "2024-03-11|007")
		f.Mentions(strings.Join(f.Warnings, "\n"), "readable time", "undeclared", "other")
		got := f.Query(store.Selection{Slices: []store.Slice{{Keys: []string{"007"}, Periods: f.March(10, 10)}}}, `string_agg(concat_ws(' ', "at", shop, n))`)
		if got != "2024-03-10 23:59:00-04 007 1" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAKeyValueWithANulIsReadBesideOthers(t *testing.T) {
	f := storetest.New(t)
	f.Write("d.json", `{"shop": "a", "n": 1} {"shop": "a\u0000b", "n": 20} {"shop": "b", "n": 300}`)
	f.Declare("keys: {shop: discover}, file: d.json", "")
	whole := span.Range{Hi: 1}
	sel := store.Selection{Slices: []store.Slice{{Keys: []string{"a\x00b"}, Periods: whole}, {Keys: []string{"b"}, Periods: whole}}}
	if got := f.Query(sel, "sum(n)"); got != "320" {
		t.Errorf("got %s", got)
	}
}

func TestAGlobIsOneTable(t *testing.T) {
	f := storetest.New(t)
	f.Write("in/a.csv", "day,n\n2024-03-01,1\n2024-03-20,300\n")
	f.Write("in/more/b.csv", "N;Day;note;blank\n2,5;2024-03-02 10:00;x;\n")
	f.Write("in/empty.csv", "")
	f.Write("in/.c.csv", "day,n\n2024-04-01,1\n")
	f.Declare("grain: month, file: 'in/**/*.csv', time_column: day", "")
	f.Expect("2024-03")
	cal, march := f.Project.Datasets["d"].Calendar, f.March(1, 31)
	clip := span.Between(span.Min, cal.Start(march.Lo)+10*86400)
	sel := store.Selection{Slices: []store.Slice{{Periods: march}}, Clip: clip}
	if got := f.Query(sel, "concat_ws(' ', sum(n), max(day), count(note), sum(blank), bool_or(blank = 'x'))"); got != "3.5 2024-03-02 10:00:00 1" {
		t.Errorf("got %q", got)
	}
}

func TestADateNamesItsDayWhereDaysStartLate(t *testing.T) {
	f := storetest.New(t)
	f.Write("d.csv", "at\n2024-03-05\n2024-03-08 05:59\n")
	f.Declare("grain: day, day_start: '06:00', file: d.csv, time_column: at", "")
	f.Expect("2024-03-05", "2024-03-07")
}

func TestOnlyTheFilesThatChangedAreReadAgain(t *testing.T) {
	f := storetest.New(t)
	f.Write("in/a.csv", "day,n\n2024-03-01,1.50\nsoon,0\n")
	f.Write("in/b.json", `{"day": "2024-03-02", "n": 2}`)
	f.Duck("COPY (SELECT DATE '2024-03-03' AS day, 3 AS n) TO './in/c.parquet'")
	f.Declare("grain: day, file: 'in/*', time_column: day", "")
	q := store.Query{Periods: f.March(1, 31).Set(), Known: &store.Memo{}}
	look := func(want string) {
		t.Helper()
		f.Warnings = nil
		_, s := f.Open()
		opened := file.Opened(s, q.Known)
		groups, err := s.Scan(t.Context(), q)
		f.Must(err)
		f.Mentions(strings.Join(f.Warnings, "\n"), "soon")
		_, afresh := f.Open()
		whole, err := afresh.Scan(t.Context(), store.Query{Periods: q.Periods})
		if got := opened(); err != nil || got != want || fmt.Sprint(groups) != fmt.Sprint(whole) {
			t.Errorf("it read %q, want %q, and gave %v for %v: %v", got, want, groups, whole, err)
		}
	}
	look("in/a.csv in/b.json in/c.parquet")
	look("")
	f.Write("in/d.csv", "day,n\n2024-03-01,4\n")
	look("in/d.csv")
	f.Write("in/d.csv", "day,n\n2024-03-04,many\n") // which makes 1.50 text, and so changes the first day's digest
	look("in/d.csv")
}

// These are the signatures that the first release gave. Were they to move, an upgrade would make partitions stale.
func TestSignaturesAreThoseThatLedgersHold(t *testing.T) {
	f := storetest.New(t)
	f.Write("a.csv", "Day;shop;n;x;ok;note;at;code;month\r\n13.03.2024 10:00;007;1;1.200,50;TRUE;\"a\r\nb\";9:05 PM;01;March 2024\r\n"+
		"2024-03-13T10:00:00Z;007;NA;0,30000000000000004;false;;10:00;2;April 2024\r\n")
	f.Write("a.json", `{"day": "2024-03-13T10:00:00+01:00", "shop": "007", "n": 1, "s": {"a": [1.5], "t": "2024-01-01T10:00:00Z"}, "m": 1, "d": "3/13/2024"}
		{"day": "2024-03-13", "shop": "007", "n": 2.5, "m": "x", "e": null, "big": 18446744073709551615, "at": "10:00:00"}`)
	f.Duck(`COPY (SELECT TIMESTAMPTZ '2024-03-13 10:00:07Z' AS day, '007' AS shop, 1 AS n) TO './a.parquet';
		COPY (SELECT TIMESTAMPTZ '2024-03-13 11:00:00Z' AS day, 2.5::DOUBLE AS n, '007' AS shop, [1] AS l) TO './b.parquet'`)
	f.Write("b.csv", "day,shop,born,x\n2024-03-13,007,3/13/55,0.10000000000000001\n2024-03-13,007,NA,2\n")
	f.Write("b.json", `{"day": "2024-03-13", "shop": "007", "born": "3/13/55", "x": 0.10000000000000001, "l": [0.10000000000000001]}`)
	released := map[string]uint64{
		"a.csv": 1700045326112765510, "a.json": 11144871535132952445, "*.parquet": 1852422738960672004,
		"b.csv": 11986220664992141846, "b.json": 10860385389475979408,
	}
	for pattern, want := range released {
		f.Declare(fmt.Sprintf("grain: day, keys: {shop: discover}, time_column: day, file: '%s'", pattern), "")
		if got := f.Expect("2024-03-13|007")["2024-03-13|007"]; got != want {
			t.Errorf("%s: got %d, want %d", pattern, got, want)
		}
	}
}

func TestFileRefusals(t *testing.T) {
	f := storetest.New(t)
	f.Declare("grain: day, file: d.csv, time_column: day", "")
	f.Refusal("d.csv", "no such file")
	f.Write("d.csv", "date,n\n2024-03-01,1\n")
	f.Refusal("no column day", "date, n")
	f.Write("d.csv", "day,n\n03/04/2024,1\n")
	f.Refusal("d.csv:2", "time_format")
	f.Declare("grain: day, file: d.csv, time_column: day, time_format: '%m/%d/%Y'", "")
	f.Expect("2024-03-04")
}

func TestOldCopiesOfAFileGoWithTheirLastReader(t *testing.T) {
	f := storetest.New(t)
	f.Declare("grain: day, file: d.csv, time_column: day", "")
	set, s := f.Open()
	// read returns a session that has a view of the file, as it is with a new amount.
	read := func(amount string) (*duck.Session, string) {
		f.Write("d.csv", "day,amount\n2024-03-01,"+amount+"\n")
		session, err := set.Duck().Session(t.Context(), "UTC")
		f.Must(err)
		rows, err := s.(store.Readable).Rows(t.Context(), session, store.Selection{Slices: []store.Slice{{Periods: f.March(1, 1)}}, Owner: amount})
		f.Must(err)
		return session, rows
	}
	number := func(session *duck.Session, query string) (n int) {
		f.Must(session.QueryRowContext(t.Context(), query).Scan(&n))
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
	inScratch, err := set.Scratch().NewPath("")
	f.Must(err)
	left, err := filepath.Glob(filepath.Join(filepath.Dir(inScratch), "*"))
	if err != nil || len(left) != 1 {
		t.Errorf("the scratch folder has %q: %v", left, err)
	}
}

func TestANarrowScanOfAFileCostsLittle(t *testing.T) {
	f := storetest.New(t)
	f.Declare("grain: day, keys: {a: discover, b: discover}, file: d.csv, time_column: day", "")
	text := []byte("day,a,b\n")
	for i := range 5000 {
		text = fmt.Appendf(text, "2024-03-01,%d,%d\n", i/2, i%2)
	}
	f.Write("d.csv", string(text))
	_, s := f.Open()
	for want, keys := range map[string][][]string{
		"[17 1][9 1]": {{"17", "9", "none"}, {"1"}},
		"[5 0][5 1]":  {{"5"}, nil},
	} {
		groups, err := s.Scan(t.Context(), store.Query{Periods: f.March(1, 1).Set(), Keys: keys})
		f.Must(err)
		got := ""
		for _, g := range groups {
			got += fmt.Sprint(g.Keys)
		}
		if got != want || cap(groups) > 10 {
			t.Errorf("got %s in room for %d, want %s", got, cap(groups), want)
		}
	}
}
