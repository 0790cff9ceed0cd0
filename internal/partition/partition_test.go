package partition

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

type cell [2]int64

func randomSet(r *rand.Rand) (Set, map[cell]bool) {
	var pile Pile
	twin := map[cell]bool{}
	for range r.IntN(9) {
		key, period := r.Int64N(12), r.Int64N(20)
		keys, periods := span.Between(key, min(key+r.Int64N(6), 12)), span.Between(period, period+r.Int64N(9))
		pile.Add(Of(keys, periods))
		for k := range keys.Values() {
			for p := range periods.Values() {
				twin[cell{k, p}] = true
			}
		}
	}
	return pile.Set(), twin
}

func TestAlgebraMatchesAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		a, inA := randomSet(r)
		b, inB := randomSet(r)
		keys := b.Keys()
		for name, c := range map[string]struct {
			got  Set
			want func(cell) bool
		}{
			"union":     {a.Union(b), func(c cell) bool { return inA[c] || inB[c] }},
			"intersect": {a.Intersect(b), func(c cell) bool { return inA[c] && inB[c] }},
			"subtract":  {a.Subtract(b), func(c cell) bool { return inA[c] && !inB[c] }},
			"with keys": {a.WithKeys(keys), func(c cell) bool { return inA[c] && keys.Contains(c[0]) }},
			"before":    {a.Before(9), func(c cell) bool { return inA[c] && c[1] < 9 }},
		} {
			// Built one tuple at a time, the twin is canonical by construction.
			var want Set
			for key := range int64(12) {
				var periods span.Builder
				for period := range int64(30) {
					if c.want(cell{key, period}) {
						periods.Add(period, period+1)
					}
				}
				want = want.Append(span.Range{Lo: key, Hi: key + 1}, periods.Set())
			}
			if !c.got.Equal(want) {
				t.Fatalf("%s of %v and %v: got %v, want %v", name, a, b, c.got, want)
			}
		}
	}
}

func TestAPileLeavesItsEarlierAnswersAlone(t *testing.T) {
	var pile Pile
	first := One(0, 5)
	pile.Add(first)
	before := pile.Set()
	pile.Add(One(1, 5))
	if !before.Equal(One(0, 5)) || !first.Equal(One(0, 5)) || pile.Set().Count() != 2 {
		t.Errorf("after a second step, the first is %v, the pile was %v, and it is %v", first, before, pile.Set())
	}
	if lacking := pile.Lacks(Of(span.Between(0, 3), span.One(5))); !lacking.Equal(One(2, 5)) {
		t.Errorf("it lacks %v", lacking)
	}
}

func TestProductAndProject(t *testing.T) {
	space := NewSpace([]string{"a", "b", "c"}, [][]string{{"1", "2", "3"}, {"x", "y"}, {"p", "q", "r", "s"}})
	r := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		digits := make([]span.Set, 3)
		for key := range digits {
			n := int64(len(space.Values[key]))
			digits[key] = span.One(r.Int64N(n)).Union(span.Between(r.Int64N(n), r.Int64N(n+1)))
		}
		tuples := space.Product(digits)
		for tuple := range space.All().Set().Values() {
			want := true
			for key := range digits {
				want = want && digits[key].Contains(space.Digit(tuple, key))
			}
			if tuples.Contains(tuple) != want {
				t.Fatalf("product of %v is wrong about %v", digits, space.Tuple(tuple))
			}
		}
		for key := range digits {
			if got := space.Project(key, tuples); !got.Equal(digits[key]) {
				t.Fatalf("key %d of %v projects to %v", key, digits, got)
			}
		}
	}
}

var (
	days = Grid{calendar.DefaultFrame.Calendar(calendar.Day.Grain()), NewSpace([]string{"shop"}, [][]string{{"*", "007", "a|b/c,d%"}})}
	now  = int64(calendar.Date(2024, 3, 15)) + 3600
)

func TestSpecs(t *testing.T) {
	for spec, want := range map[string]string{
		"2024-03|007":                      "2024-03-01/2024-03-31|007",
		"2024-Q1/2024-04-02|007":           "2024-01-01/2024-04-02|007",
		"2024-W10|007":                     "2024-03-04/2024-03-10|007",
		"20240305|%2A,2024-03-06T13|%2A":   "2024-03-05/2024-03-06|%2A",
		"2024-03-05 13:00|007":             "2024-03-05|007",
		"2024-03-05T23:30:00-05:00|007":    "2024-03-06|007",
		"yesterday/today|a%7Cb%2Fc%2Cd%25": "2024-03-14/2024-03-15|a%7Cb%2Fc%2Cd%25",
		"PREVIOUS_MONTH|007":               "2024-02-01/2024-02-29|007",
		"03/05/2024":                       "ambiguous",
		"2024/03/05":                       "2024-03-05",
		"2024-02-30":                       "real date",
		"2024-05/2024-03":                  "ends before it starts",
		"2024|07":                          "did you mean 007?",
		"2024|007|x":                       "TIME|SHOP",
		"2024,":                            "stray comma",
		"9999":                             "outside the years",
	} {
		selection, err := days.Select(spec, calendar.DefaultFrame, now)
		var got []string
		for tuple, periods := range selection.Named.Runs() {
			got = append(got, days.Spec(tuple, periods))
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(got, ",") != want {
			t.Errorf("%s: got %v, %v; want %s", spec, got, err, want)
		}
	}
}

func TestSummariesMatchAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	space := NewSpace([]string{"a", "b"}, [][]string{{"1", "2", "3", "4"}, {"x", "y", "z"}})
	other := NewSpace(space.Names, [][]string{{"0", "2", "3", "4"}, {"x", "z"}})
	for range 1000 {
		s, inS := randomSet(r)
		some := span.One(r.Int64N(12)).Union(span.Between(r.Int64N(12), r.Int64N(13)))
		var keys, time, timeOver, digits span.Set
		var adopted Set
		for c := range inS {
			keys, time = keys.Union(span.One(c[0])), time.Union(span.One(c[1]))
			digits = digits.Union(span.One(space.Digit(c[0], 1)))
			if some.Contains(c[0]) {
				timeOver = timeOver.Union(span.One(c[1]))
			}
			if tuple, found := other.Index(space.Tuple(c[0])); found {
				adopted = adopted.Union(One(tuple, c[1]))
			}
		}
		for name, agrees := range map[string]bool{
			"Count":    s.Count() == int64(len(inS)),
			"Keys":     s.Keys().Equal(keys),
			"Time":     s.Time().Equal(time),
			"TimeOver": s.TimeOver(some).Equal(timeOver),
			"Bounds":   s.Bounds() == time.Bounds(),
			"Project":  space.Project(1, keys).Equal(digits),
			"Adopt":    other.Adopt(s, space).Equal(adopted),
		} {
			if !agrees {
				t.Fatalf("%s is wrong about %v", name, s)
			}
		}
	}
}

func TestASpecCoversTheDaysOfWhichItNamesEachHour(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	hours := Grid{calendar.DefaultFrame.Calendar(calendar.Hour.Grain()), days.Space}
	for range 300 {
		var specs []string
		var named span.Set
		for range 1 + r.IntN(5) {
			lo := r.Int64N(5 * 24)
			periods := span.Range{Lo: lo, Hi: lo + 1 + r.Int64N(40)}
			specs, named = append(specs, hours.TimeSpec(periods)), named.Union(periods.Set())
		}
		selection, err := days.Select(strings.Join(specs, ","), calendar.DefaultFrame, now)
		for day := range int64(8) {
			count := named.Intersect(span.Between(24*day, 24*day+24)).Count()
			if selection.Named.Contains(0, day) != (count > 0) || selection.Covered.Contains(0, day) != (count == 24) {
				t.Fatalf("%v has %d hours of day %d, but selects %+v, %v", specs, count, day, selection, err)
			}
		}
	}
}
