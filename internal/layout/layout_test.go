package layout

import (
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

var (
	days  = calendar.DefaultFrame.Calendar(calendar.Day.Grain())
	hours = calendar.DefaultFrame.Calendar(calendar.Hour.Grain())
)

func parse(t *testing.T, text string, cal *calendar.Calendar, keys ...string) *Template {
	t.Helper()
	template, err := Parse(text, cal, keys)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func find(t *Template, periods span.Set, path string) (place Place, verdict Verdict) {
	m := t.Matcher(periods, func(_ int, value string, _ bool) (string, bool) { return value, true })
	for level, name := range strings.Split(path, "/") {
		if place, verdict = m.Step(place, level, name); verdict != Wanted {
			break
		}
	}
	return place, verdict
}

func TestRender(t *testing.T) {
	march5 := days.AtWall(calendar.Date(2024, 3, 5))
	for _, c := range []struct{ template, value, root, path, extension string }{
		{"raw/k={k}/dt={date}", "a:b+c", "raw", "k=a%3Ab+c/dt=2024-03-05", ""},
		{"./a b/%Y/%M/%D/%{k}.csv.gz", "o'neil", "a b", "2024/03/05/o%27neil.csv.gz", ".csv.gz"},
		{"/{k}/{year}-Q{quarter}/{date}/", "..", "/", "%2E%2E/2024-Q1/2024-03-05", ""},
		{"s3://b/p/{k}/{date}.v1.2", "../x", "s3://b/p", "..%2Fx/2024-03-05.v1.2", ""},
		{"{date}/{k}", "", ".", "2024-03-05/" + NullValue, ""},
	} {
		template := parse(t, c.template, days, "k")
		if root, path, ext := template.Root(), template.Render([]string{c.value}, march5), template.Extension(); root != c.root || path != c.path || ext != c.extension {
			t.Errorf("%s: got %q, %q, %q", c.template, root, path, ext)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"out/{a}/{b}/{date}":           "lacks {hour}",
		"out/{a}":                      "lacks {date}, {hour}, {b}",
		"out/{a}{b}/{date}/{hour}":     "nothing parts {a} from {b}",
		strings.Repeat("a/", 2049):     "longer than the limit of 4096 bytes",
		"out/{dat}":                    "unknown placeholder {dat}",
		"out/{date":                    "never closes",
		"out/%Y/%m":                    "%m is not a placeholder",
		"gs://b/{date}":                "neither local nor in S3",
		"s3://{a}/{b}/{date}/{hour}":   "needs a bucket",
		"out/{a}/{b}/{date}/{hour}/..": "lacks {hour}",
	} {
		if _, err := Parse(text, hours, []string{"a", "b"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestMatch(t *testing.T) {
	march := span.Between(days.AtWall(calendar.Date(2024, 3, 1)), days.AtWall(calendar.Date(2024, 4, 1)))
	for _, c := range []struct {
		template, path string
		want           Verdict
		respelled      bool
	}{
		{"y={year}/m={month}/d={day}", "y=2024/m=03/d=05", Wanted, false},
		{"y={year}/m={month}/d={day}", "y=2024/m=3/d=5", Wanted, true},
		{"y={year}/m={month}/d={day}", "y=2024/m=4", Unwanted, true},
		{"{year}{month}{day}", "2024035", NearMiss, false},
		{"{year}/{date}", "2024/2023-03-05", NearMiss, false},
		{"dt={date}", "dt=2024-3-5x", NearMiss, true},
		{"dt={date}", "dt=2024-02-30", NearMiss, false},
		{"dt={date}", "README", Foreign, false},
	} {
		if place, got := find(parse(t, c.template, days), march, c.path); got != c.want || place.Respelled != c.respelled {
			t.Errorf("%s in %s: got verdict %d, %+v", c.path, c.template, got, place)
		}
	}
}

func TestTicksKeepTheirOwnPlacesWhenTheClockJumps(t *testing.T) {
	zone, err := calendar.LoadZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	ticks := zone.Ticks(calendar.Cron{Minutes: 1 << 30, Hours: 1<<24 - 1, Days: 1<<32 - 2, Months: 1<<13 - 2, Weekdays: 1<<7 - 1})
	template := parse(t, "{date}/{hour}", ticks)
	first := ticks.AtWall(calendar.Date(2024, 3, 10))
	for ordinal := first; ordinal < first+30; ordinal++ {
		path := template.Render(nil, ordinal)
		if place, verdict := find(template, span.One(ordinal), path); verdict != Wanted {
			t.Errorf("%s, at %s, was read as %s", ticks.ID(ordinal), path, ticks.ID(place.Ordinal))
		}
	}
}

func TestOverlaps(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"out/{date}/{k}", "./out/{date}/{k}", true},
		{"out/{k}/{date}", "out/x/{date}/more/{k}", true},
		{"out/{k}/{date}", "out/total/{date}/{k}", false},
		{"out/a_{date}/{k}", "out/a_b_{date}/{k}", false},
		{"out/{k}{date}.csv", "out/{k}{date}.txt", false},
		{"out/{date}/{k}", "/out/{date}/{k}", false},
	} {
		a, b := parse(t, c.a, days, "k"), parse(t, c.b, days, "k")
		a.Declare("k", []string{"x", "y"})
		if a.Overlaps(b) != c.want || b.Overlaps(a) != c.want {
			t.Errorf("%s and %s: want %v", c.a, c.b, c.want)
		}
	}
}

func TestPrefixesHoldEverySpelling(t *testing.T) {
	for _, c := range []struct {
		template string
		from, to calendar.Wall
		value    string
		want     []string
	}{
		{"raw/k={k}/dt={date}/h={hour}", calendar.Date(2024, 11, 15), calendar.Date(2024, 11, 16), "a", []string{"k=a/dt=2024-11-15/h="}},
		{"raw/k={k}/dt={date}/h={hour}", calendar.Date(2024, 11, 15), calendar.Date(2024, 11, 16), "a b", []string{"k=a"}},
		{"raw/{year}/{month}/{day}/{hour}/{k}", calendar.Date(2024, 3, 15), calendar.Date(2024, 3, 16), "a", []string{"2024/03/15/", "2024/3/15/"}},
		{"raw/dt={date}/{hour}/{k}", calendar.Date(2023, 11, 15), calendar.Date(2024, 11, 16), "a", []string{"dt="}},
		{"raw/{hour}/{date}/{k}", calendar.Date(2024, 11, 15), calendar.Date(2024, 11, 16) + 3600, "a", []string{""}},
	} {
		got := parse(t, c.template, hours, "k").Prefixes(span.Range{Lo: hours.AtWall(c.from), Hi: hours.AtWall(c.to)}, [][]string{{c.value}})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.template, got, c.want)
		}
	}
}

// Each of these would take years if every way were tried.
func TestManyPlaceholdersDoNotMultiply(t *testing.T) {
	name := strings.Repeat("a_", 100)
	for _, part := range []string{"*_", "{k}_"} {
		text := strings.Repeat(part, 40) + "{k}-{date}"
		template := parse(t, text, days, "k")
		if _, verdict := find(template, span.All.Set(), name); verdict != Foreign || Loosely(text, nil).Admits([]string{name}) {
			t.Errorf("%s fits %s", name, text)
		}
		if !template.Overlaps(template) {
			t.Errorf("%s does not overlap itself", text)
		}
	}
	march5 := days.AtWall(calendar.Date(2024, 3, 5))
	prefixes := parse(t, strings.Repeat("{date}/", 40), days).Prefixes(span.Range{Lo: march5, Hi: march5 + 1}, nil)
	if len(prefixes) > mostPrefixes {
		t.Errorf("there are %d prefixes", len(prefixes))
	}
}
