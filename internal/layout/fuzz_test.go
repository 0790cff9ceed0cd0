package layout

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

func FuzzEveryPartitionIsFoundWhereItWasPut(f *testing.F) {
	units := []calendar.Unit{calendar.Hour, calendar.Minute, calendar.Day, calendar.Week, calendar.Month, calendar.Quarter, calendar.Year}
	f.Add("out/{a}_{b}/{date}T{hour}.csv", "x_y", "../%41", uint8(0), uint32(7))
	f.Add("%Y%M%D%H{minute}/{a}/{b}", ".partita-1", "_x\n", uint8(1), uint32(60000))
	f.Add("s3://b/a={a}/b={b}/{year}/{day_of_year}", "", "é", uint8(2), uint32(365))
	f.Add("/{week_year}-W{week}/{a}-{b}/{*}{a}", "1", "2-", uint8(3), uint32(52))
	f.Add("{a}/{b}/{year}/{month}/x_{date}_*.csv", "a", "b", uint8(4), uint32(11))
	f.Add("{year}Q{quarter}/*/{a}.{b}", "a.b", ".", uint8(5), uint32(3))
	f.Fuzz(func(t *testing.T, text, a, b string, unit uint8, n uint32) {
		cal := calendar.DefaultFrame.Calendar(units[int(unit)%len(units)].Grain())
		template, err := Parse(text, cal, []string{"a", "b"})
		if err != nil || a == NullValue || b == NullValue {
			return
		}
		first, end := cal.AtWall(calendar.Date(1990, 1, 1)), cal.AtWall(calendar.Date(2100, 1, 1))
		keys, ordinal := []string{a, b}, first+int64(n)%(end-first)
		below := template.Render(keys, ordinal)
		names := strings.Split(below, "/")
		if len(names) != template.Depth() || slices.Contains(names, "..") {
			t.Fatalf("%q left its place", below)
		}
		if below == template.Render(keys, ordinal+1) || a != b && below == template.Render([]string{b, a}, ordinal) {
			t.Fatalf("%q is the place of two partitions", below)
		}
		checkCovers(t, template, text, keys, ordinal)

		declared := func(key int, value string, _ bool) (string, bool) {
			if value == NullValue {
				value = ""
			}
			return value, value == keys[key]
		}
		m, place, verdict := template.Matcher(span.One(ordinal), declared), Place{}, Wanted
		for level := 0; level < len(names) && verdict == Wanted; level++ {
			place, verdict = m.Step(place, level, names[level])
		}
		if template.HasStar() { // a name may then fit in several ways, and the first is taken
			return
		}
		if verdict != Wanted || place.Respelled || place.Ordinal != ordinal || !slices.Equal(place.Keys, keys) {
			t.Fatalf("%q: got verdict %d, %+v", below, verdict, place)
		}
	})
}

// checkCovers holds a partition's path against all that claims to cover it.
func checkCovers(t *testing.T, template *Template, text string, keys []string, ordinal int64) {
	below := template.Render(keys, ordinal)
	prefixes := template.Prefixes(span.Range{Lo: ordinal, Hi: ordinal + 1}, [][]string{{keys[0]}, {keys[1]}})
	if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(below, prefix) }) {
		t.Fatalf("%q begins with none of %q", below, prefixes)
	}
	for _, values := range []map[string][]string{{"a": nil, "b": nil}, {"a": {keys[0]}, "b": {keys[1]}}} {
		p := Loosely(text, values)
		if p.Root != template.Root() || !p.Admits(strings.Split(below, "/")) || !strings.HasPrefix(below, p.Start()) {
			t.Fatalf("%q in %q does not fit %+v", below, template.Root(), p)
		}
	}
	if strings.ContainsAny(template.Root()+below, "{%*") {
		return // a template would take those for its own
	}
	whole := path.Join(template.Root(), below)
	if strings.HasPrefix(text, "s3://") {
		whole = template.Root() + "/" + below
	}
	one, err := Parse(whole, nil, nil)
	if err == nil && (!template.Overlaps(one) || !one.Overlaps(template) || !Overlap(text, whole)) {
		t.Fatalf("it does not overlap its own %q", whole)
	}
}
