package tabular

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
)

func column(values ...string) *Table {
	t := &Table{Name: "f.csv", Header: []string{"c"}}
	for i, v := range values {
		t.Rows = append(t.Rows, Row{Line: i + 2, Fields: []string{v}})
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
	if err != nil || times.Values[0].At.Month() != time.April || times.Unreadable != 1 {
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

func TestAZoneThatAFormatSpellsOut(t *testing.T) {
	for _, c := range []struct{ zone, format, want string }{
		{"Asia/Tokyo", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%z"},
		{"Europe/London", "%F %T.000Z", "%F %T.000%z"},
		{"Asia/Tokyo", "%b %d %T UTC %Y", "%b %d %T %z %Y"},
		{"UTC", "%F %H:%M+09:00", "%F %H:%M%z"},
		{"Asia/Tokyo", "%F %H:%M+09:00", ""},
		{"UTC", "%FT%TZ", ""},
		{"Asia/Tokyo", "%F-%H-00", ""},
		{"Asia/Tokyo", "%FT00:00:00Z", ""},
		{"Asia/Tokyo", "%F %T %Z", ""},
	} {
		zone, err := calendar.LoadZone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		if got := WithZoneDirective(c.format, zone); got != cmp.Or(c.want, c.format) {
			t.Errorf("%s in %s: got %s", c.format, c.zone, got)
		}
	}
}
