package layout

import (
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

var year2024 = span.Between(days.AtWall(calendar.Date(2024, 1, 1)), days.AtWall(calendar.Date(2025, 1, 1)))

func TestStarMatches(t *testing.T) {
	for _, c := range []struct{ template, path, want string }{
		{"o_{date}_*.csv", "o_2024-03-05_8f3a.csv", "2024-03-05"},
		{"o_{date}_*.csv", "o_2024-03-05_2024-04-01.csv", "2024-03-05"},
		{"o_{date}*.csv", "o_2024-03-05.csv", "2024-03-05"},
		{"o_{date}_*.csv", "o_2024-03-05_8f3a.csv.crc", ""},
		{"*_{date}.csv", "2024-01-01_2024-03-05.csv", "2024-03-05"},
		{"*_{date}_*.csv", "a_2024-01-01_2024-03-05_b.csv", "2024-01-01 ambiguous"},
		{"{year}{month}{day}*.csv", "20240305123000.csv", "2024-03-05"},
		{"*{year}{month}{day}*", "123401019999_20240305_x", "2024-03-05"},
		{"{year}/{month}/*{day}.csv", "2024/03/x15.csv", "2024-03-15"},
		{"{year}/{month}/*{day}.csv", "2024/03/x45.csv", ""},
		{"{date}/*.csv", "2024-03-05/._a.csv", ""},
		{"*/{date}", "_temporary/2024-03-05", ""},
		{"{*}{date}", "*2024-03-05", "2024-03-05"},
		{"{*}{date}", "x2024-03-05", ""},
	} {
		got := ""
		if place, verdict := find(parse(t, c.template, days), year2024, c.path); verdict == Wanted {
			got = days.ID(place.Ordinal)
			if place.Ambiguous {
				got += " ambiguous"
			}
		}
		if got != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.path, c.template, got, c.want)
		}
	}
}

func TestAFileHasOneKeyValueWhateverIsAsked(t *testing.T) {
	for _, c := range []struct {
		template, name string
		declared       []string
		want           string
	}{
		{"{date}_{k}_*.csv", "2024-03-05_new_york_1.csv", []string{"new", "new_york"}, "new_york"},
		{"{date}_{k}_*.csv", "2024-03-05_new_york_1.csv", nil, "new"},
		{"{date}_*_{k}.csv", "2024-03-05_1_new_york.csv", []string{"york", "new_york"}, "new_york"},
		{"{date}_*_{k}.csv", "2024-03-05_1_new_york.csv", []string{"york"}, "york"},
		{"{k}_{date}_*.csv", "new_york_2024-03-05_1.csv", nil, "new_york"},
	} {
		template := parse(t, c.template, days, "k")
		template.Declare("k", c.declared)
		for _, asked := range []string{"new", "york", "new_york"} {
			m := template.Matcher(year2024, func(_ int, value string, _ bool) (string, bool) { return value, value == asked })
			if _, verdict := m.Step(Place{}, 0, c.name); (verdict == Wanted) != (asked == c.want) {
				t.Errorf("%s in %s, asked for %s: got verdict %d", c.name, c.template, asked, verdict)
			}
		}
	}
}

func TestStarEndsTheRootAndThePrefixes(t *testing.T) {
	template := parse(t, "a{*}/b/*/{date}", days)
	if template.Root() != "a*/b" || Loosely("a{*}/b/*/{date}", nil).Root != "a*/b" {
		t.Errorf("got the root %q", template.Root())
	}
	day := days.AtWall(calendar.Date(2024, 11, 15))
	got := parse(t, "x/o_{date}_*_z.csv", days).Prefixes(span.Range{Lo: day, Hi: day + 1}, nil)
	if !slices.Equal(got, []string{"o_2024-11-15_"}) {
		t.Errorf("got %q", got)
	}
	if _, err := Parse("x/**/{date}", days, nil); err == nil || !strings.Contains(err.Error(), "within one name") {
		t.Errorf("got %v", err)
	}
}

func TestStarOverlaps(t *testing.T) {
	for other, want := range map[string]bool{"x/{date}.csv": true, "x/{date}_sum.csv": true, "x/{date}.json": false, "x/sum_{date}.csv": false} {
		const source = "x/{date}*.csv"
		if parse(t, source, days).Overlaps(parse(t, other, days)) != want || Overlap(source, other) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
	if Loosely(WithPlainStars("x/{date}*.csv"), nil).Holds("x/2024-03-05_theirs.csv") {
		t.Error("a plain * stands only for itself")
	}
}
