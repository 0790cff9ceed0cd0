package tabular

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func utf16LE(s string) string {
	var out []byte
	for _, u := range utf16.Encode([]rune(s)) {
		out = append(out, byte(u), byte(u>>8))
	}
	return string(out)
}

func TestEveryWayOfSavingGivesOneTable(t *testing.T) {
	for name, text := range map[string]string{
		"plain":         "day,shop,amount\n2024-03-13,café,1.5\n2024-03-14,b,1200\n",
		"bom and crlf":  "\ufeffday,shop,amount\r\n2024-03-13,café,1.5\r\n2024-03-14,b,1200",
		"bare cr":       "day,shop,amount\r2024-03-13,café,1.5\r2024-03-14,b,1200\r",
		"utf-16 tabs":   utf16LE("\ufeffday\tshop\tamount\r\n2024-03-13\tcafé\t1.5\r\n2024-03-14\tb\t1200\r\n"),
		"windows-1252":  "day,shop,amount\n2024-03-13,caf\xe9,1.5\n2024-03-14,b,1200\n",
		"german":        "Day ; Shop ; Amount\n13.03.2024;café;1,50\n\n14.03.2024;b;1.200,00\n",
		"title":         "Sales, March\n\nday,shop,amount\n3/13/2024,café,1.5\n,,\n3/14/2024,b,\"1,200\"\n",
		"padded title":  "Sales,,,\nday,shop,amount,\n13 Mar 2024, \"café\" ,1.5,\n\"March 14, 2024\",b,1200,\n",
		"excel's hint":  "sep=|\nday|shop|amount\n20240313|café|1.5\n20240314|b|1200\n",
		"joined files":  "day,shop,amount\n2024-03-13,café,1.5\n\ufeffday,shop,amount\n2024-03-14,b,1200\n",
		"quoted fields": `"day";"shop";"amount"` + "\n" + `"2024-03-13";"café";"1,5"` + "\n" + `"2024-03-14";"b";"1 200"`,
	} {
		for _, expected := range [][]string{nil, {"day"}} {
			table, err := Parse("f.csv", []byte(text), expected...)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if i, _ := table.Column("AMOUNT"); i != 2 || len(table.Header) != 3 || len(table.Rows) != 2 {
				t.Fatalf("%s: got %+v", name, table)
			}
			times, err := table.Times(0, "")
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			_, shops, _ := table.Values(1)
			_, amounts, _ := table.Values(2)
			got := fmt.Sprint(times.Values[0].At.Day(), times.Values[1].At.Day(), shops, amounts)
			if want := "13 14 [café b] [1.5 1200]"; got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestBrokenFilesAreRefusedAtTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n3,\"x\n4,5\n":        "f.csv:3: a quote opens",
		"a,b\n\"1\n1\",2\n3,4\n5,6,7\n": "f.csv:5: the row has 3 fields",
		"PK\x03\x04....":                "save it as CSV",
	} {
		if _, err := Parse("f.csv", []byte(text), "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func column(values ...string) *Table {
	t := &Table{Name: "f.csv", Header: []string{"c"}, delimiter: '\t'}
	for i, v := range values {
		t.Rows = append(t.Rows, Row{i + 2, []string{v}})
	}
	return t
}

func TestSpellingsOfTime(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2024-03-13 00:00:00":         {"2024-03-13", "2024/3/13", "20240313", "13/03/2024", "3/13/24", "13-Mar-24", "Wednesday, March 13th, 2024", "2024年3月13日", "45364"},
		"2024-03-13 21:05:00":         {"2024-03-13 21:05", "2024-03-13T21:05:00.000", "3/13/2024 9:05 PM", "13.03.2024, 21:05", "20240313T210500", "Mar 13, 2024 at 9:05\u202fp.m."},
		"2024-03-13 21:05:00 instant": {"2024-03-13T21:05:00Z", "2024-03-13 16:05:00-05", "2024-03-14 02:35 +0530", "Wed Mar 13 21:05:00 UTC 2024", "13/Mar/2024:22:05:00 +0100", "1710363900", "1710363900000", "2024-03-13 21:05:00 +0000 UTC"},
		"2024-03-13 13:00:00":         {"2024-03-13T13", "2024-03-13 13", "2024-03-13 1 PM", "2024031313"},
		"2024-04-01 00:00:00":         {"2024-04", "Apr 2024", "2024-Q2", "Q2 2024", "2024-W14", "04/2024", "2024-03-31 24:00"},
		"unreadable":                  {"", "soon", "2024-02-30", "31/31/2024", "2024-03-13 25:00", "2024-03-13 10:00 IST", "12:30", "7", "2024-03-13x"},
	} {
		for _, spelling := range spellings {
			times, err := column(spelling).Times(0, "")
			if err != nil {
				t.Errorf("%q: %v", spelling, err)
				continue
			}
			got := "unreadable"
			if v := times.Values[0]; v.Instant {
				got = v.At.Format(time.DateTime) + " instant"
			} else if v.Valid {
				got = v.At.Format(time.DateTime)
			}
			if got != want {
				t.Errorf("%q: got %s, want %s", spelling, got, want)
			}
		}
	}
}

func TestDayAndMonthAreSettledByTheColumn(t *testing.T) {
	times, err := column("03/04/2024", "soon", "13/04/2024").Times(0, "")
	if err != nil || times.Values[0].At.Month() != time.April || times.Unreadable != 1 || times.FirstLine != 3 || times.FirstValue != "soon" {
		t.Errorf("got %+v, %v", times, err)
	}
	for _, values := range [][]string{{"04/04/2024", "03/04/2024"}, {"13/04/2024", "04/13/2024"}, {"2024-03-01", "24-03-13"}} {
		var ambiguous *AmbiguousError
		if _, err := column(values...).Times(0, ""); !errors.As(err, &ambiguous) || ambiguous.Line != 3 || !strings.Contains(err.Error(), "time_format") {
			t.Errorf("%v: got %v", values, err)
		}
	}
	times, err = column("03/04/2024", "3/4/2024 9:05 PM", "2024-03-04").Times(0, "%m/%d/%Y")
	if err != nil || times.Values[0].At.Month() != time.March || times.Values[1].At.Hour() != 21 || times.Unreadable != 1 {
		t.Errorf("got %+v, %v", times, err)
	}
	if _, err := column("x").Times(0, "DD/MM/YYYY"); err == nil {
		t.Error("a format with no directives passed")
	}
}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		fields []string
		kind   Kind
		want   []any
	}{
		{[]string{"1", "NA", "-20"}, Integer, []any{int64(1), nil, int64(-20)}},
		{[]string{"1,234", "0,5"}, Number, []any{1.234, 0.5}},
		{[]string{"1.234", "1e-3"}, Number, []any{1.234, 0.001}},
		{[]string{"1,234"}, Text, []any{"1,234"}},
		{[]string{"007", "8"}, Text, []any{"007", "8"}},
		{[]string{"NA", ""}, Text, []any{"NA", nil}},
		{[]string{"12345678901234567890123"}, Text, []any{"12345678901234567890123"}},
		{[]string{"TRUE", "false"}, Boolean, []any{true, false}},
		{[]string{"2024-03-05", ""}, Date, []any{time.Date(2024, 3, 5, 0, 0, 0, 0, time.UTC), nil}},
		{[]string{""}, Empty, []any{nil}},
	} {
		if kind, got, _ := column(c.fields...).Values(0); kind != c.kind || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%q: got kind %d, %v", c.fields, kind, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("day;n\n13.03.2024 9:05 PM;1,5\n\"a\"\"b\";", "%d.%m.%Y %I:%M %p")
	f.Fuzz(func(t *testing.T, text, format string) {
		table, err := Parse("f.csv", []byte(text))
		if err != nil {
			return
		}
		for i := range table.Header {
			if _, values, _ := table.Values(i); len(values) != len(table.Rows) {
				t.Fatal("values and rows differ in number")
			}
			for _, format := range []string{"", format} {
				if times, err := table.Times(i, format); err == nil && len(times.Values) != len(table.Rows) {
					t.Fatal("times and rows differ in number")
				}
			}
		}
	})
}
